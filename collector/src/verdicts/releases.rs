//! The products' releases, in order, and which two of them to compare.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hushbeat_schemas::Version;
use serde::Serialize;
use utoipa::ToSchema;

use super::contrast::FEWEST_DEPLOYMENTS;
use crate::analytics::{Dimension, Filter, Scan};
use crate::session::FOLDED;
use crate::store::StoreError;

/// The releases of a product that are on offer: those with the most deployments.
const LISTED_RELEASES: usize = 100;

/// The share of a product's deployments from which a pre-release is more than a trial.
const PRE_RELEASE_SHARE: f64 = 0.05;

/// The stages of one release, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Development,
    Alpha,
    Beta,
    Candidate,
    Final,
}

#[derive(Clone, Serialize, ToSchema)]
pub(super) struct Release {
    version: String,
    deployments: u64,
}

/// Each product's releases, newest first.
pub(super) struct Releases(BTreeMap<String, Vec<Release>>);

/// What the caller has chosen. The rest is chosen for them.
#[derive(Clone, Default)]
pub(crate) struct Choice {
    pub(crate) product: Option<String>,
    pub(crate) baseline: Option<String>,
    pub(crate) candidate: Option<String>,
}

impl Releases {
    pub(super) async fn read(scan: Scan, filter: &Filter) -> Result<Self, StoreError> {
        let by = ["product", "version"].map(|name| Dimension::built_in(name).clone());
        let mut products = BTreeMap::<_, Vec<_>>::new();
        for (key, summary) in scan.breakdown(filter, &by).await? {
            if let (Some(product), Some(version)) = (key[0].as_str(), key[1].as_str())
                && version != FOLDED
            {
                let deployments = summary.totals.deployments as u64;
                let release = Release { version: version.to_owned(), deployments };
                products.entry(product.to_owned()).or_default().push(release);
            }
        }
        for releases in products.values_mut() {
            releases.sort_by_cached_key(|one| Reverse((one.deployments, order(&one.version))));
            releases.truncate(LISTED_RELEASES);
            releases.sort_by_cached_key(|release| Reverse(order(&release.version)));
        }
        Ok(Self(products))
    }

    /// Those with two releases or more, the most deployed first.
    pub(super) fn products(&self) -> Vec<String> {
        let mut products = Vec::from_iter(self.0.iter().filter(|(_, all)| all.len() > 1));
        products.sort_by_key(|(_, releases)| Reverse(deployments(releases)));
        products.into_iter().map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn of(&self, product: Option<&str>) -> &[Release] {
        product.and_then(|product| self.0.get(product)).map_or(&[], Vec::as_slice)
    }

    /// Fills in what it can. `filtered` has the versions that a filter names: one is the candidate,
    /// and several are those to choose among.
    pub(super) fn complete(&self, choice: Choice, filtered: &[String]) -> Choice {
        let Choice { product, baseline, candidate } = choice;
        let named = Vec::from_iter(filtered.iter().chain(&baseline).chain(&candidate));
        let product = product.or_else(|| {
            let matches = |product: &String| {
                self.of(Some(product)).iter().filter(|one| named.contains(&&one.version)).count()
            };
            self.products().into_iter().min_by_key(|product| Reverse(matches(product)))
        });
        let all = self.of(product.as_deref());
        let is_established = |release: &&Release| {
            let is_trial = order(&release.version).1 < Stage::Final
                && (release.deployments as f64) < PRE_RELEASE_SHARE * deployments(all) as f64;
            release.deployments >= FEWEST_DEPLOYMENTS && !is_trial
        };
        let offered =
            all.iter().filter(|one| filtered.len() < 2 || filtered.contains(&one.version));
        let offered = Vec::from_iter(offered);
        // One stray session must not take the place of a release that the fleet runs.
        let newest = |fits: &dyn Fn(&str) -> bool| {
            let fitting = || offered.iter().copied().filter(|release| fits(&release.version));
            let found = fitting().find(is_established).or_else(|| fitting().next());
            found.map(|release| release.version.clone())
        };
        let only_filtered = filtered.first().filter(|_| filtered.len() == 1).cloned();
        let candidate = candidate.or(only_filtered.filter(|one| Some(one) != baseline.as_ref()));
        let candidate = candidate.or_else(|| {
            let oldest = offered.last().map(|release| release.version.as_str());
            newest(&|version| Some(version) != baseline.as_deref().or(oldest))
        });
        let baseline = baseline.or_else(|| {
            let candidate = order(candidate.as_ref()?);
            newest(&|version| order(version) < candidate)
        });
        Choice { product, baseline, candidate }
    }
}

fn deployments(releases: &[Release]) -> u64 {
    releases.iter().map(|release| release.deployments).sum()
}

/// Sorts as `1.9.0`, `1.10.0.dev1`, `1.10.0rc2`, `1.10.0rc10`, `1.10.0`, `1.10.0.post1`.
fn order(version: &str) -> (Option<[u32; 4]>, Stage, Vec<u64>, String) {
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    let suffix = version.trim_start_matches('b').trim_start_matches(is_number);
    let stage = match suffix.trim_start_matches('-').chars().next() {
        Some('d') => Stage::Development,
        Some('a') => Stage::Alpha,
        Some('b') => Stage::Beta,
        Some('r') => Stage::Candidate,
        _ => Stage::Final,
    };
    let numbers = suffix.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
    (Version::new(version).release(), stage, numbers.collect(), version.to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_sort_in_the_order_of_their_release() {
        let versions = "unknown 0.9.0.1 1.9.0 1.10.0.dev7 1.10.0a1 1.10.0-beta.2 1.10.0rc2 \
            1.10.0rc10 1.10.0 1.10.0.post1 b999 b1000";
        assert!(versions.split(' ').map(super::order).is_sorted_by(|a, b| a < b));
    }
}
