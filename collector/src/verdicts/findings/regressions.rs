//! A release that is worse than the one before, and failures that have risen in the last days.

use hushbeat_schemas::{ErrorKind, Vocabulary};

use super::finding::{Finding, Kind};
use super::window::{RECENT_DAYS, Window};
use crate::analytics::{Batch, Dimension, Measure};
use crate::store::StoreError;
use crate::verdicts::compare::compare_releases;
use crate::verdicts::contrast::{FEWEST_DEPLOYMENTS, Verdict};
use crate::verdicts::releases::{Choice, Releases};
use crate::verdicts::wording::{self, counted};
use crate::verdicts::{judgement, levels};

pub(super) async fn find(window: &Window<'_>) -> Result<Vec<Finding>, StoreError> {
    let mut unversioned = window.whole();
    let versions = unversioned.take("version");
    let (all, [_, recent]) = (unversioned.clone().plausible(), window.split(RECENT_DAYS));
    let (batch, by_product) = (Batch::new(window.store), [Dimension::built_in("product").clone()]);
    let (releases, products) =
        (Releases::read(batch.scan(), &all), batch.scan().breakdown(&recent, &by_product));
    let (releases, products, ()) = tokio::join!(releases, products, batch.run());
    let (releases, mut findings) = (releases?, Vec::new());

    for product in releases.products() {
        let choice = Choice { product: Some(product.clone()), ..Choice::default() };
        let choice = releases.complete(choice, &versions);
        let (Some(baseline), Some(candidate)) = (choice.baseline.clone(), choice.candidate.clone())
        else {
            continue;
        };
        let changes =
            compare_releases(window.store, &unversioned, &releases, choice).await?.changes;
        let worse = changes.into_iter().filter(|change| change.verdict == Verdict::Worse);
        let evidence = Vec::from_iter(worse.filter_map(|change| change.summary));
        if let Some(first) = evidence.first() {
            let more = match evidence.len() as u64 - 1 {
                0 => String::new(),
                more => format!(" Compare shows {}.", counted(more, "more change")),
            };
            let summary = format!("{product} {candidate} is worse than {baseline}. {first}{more}");
            let options = [
                ("view.product", &*product),
                ("view.before", &baseline),
                ("view.after", &candidate),
            ];
            let link = window.link("compare", &options);
            findings.push(Finding::new(Kind::WorseRelease, &[&product, &candidate], summary, link));
        }
    }
    let mut products = products?;
    products.retain(|(_, summary)| summary.totals.deployments as u64 >= FEWEST_DEPLOYMENTS);
    let mut products = Vec::from_iter(products.iter().filter_map(|(key, _)| key[0].as_str()));
    products.sort_unstable();
    for product in products {
        findings.extend(rises(window, product).await?);
    }
    Ok(findings)
}

/// The recent days are judged against the earlier ones, as a release is against its baseline.
async fn rises(window: &Window<'_>, product: &str) -> Result<Vec<Finding>, StoreError> {
    let kinds = ErrorKind::ALL.iter().map(|kind| Measure::Errors(Some(*kind)));
    let measures = Vec::from_iter([Measure::FailedStarts].into_iter().chain(kinds));
    let sides = window.split(RECENT_DAYS).map(|side| side.and("product", [product]).plausible());
    let batch = Batch::new(window.store);
    let [before, after] = sides.each_ref().map(|side| batch.scan().evidence(side, &measures, 0));
    let (before, after, ()) = tokio::join!(before, after, batch.run());
    let sides = levels::even_out(window.store, &sides, &measures, [before?, after?]).await?;
    let tests = judgement::run_tests(&measures, &sides);

    let mut findings: Vec<Finding> = Vec::new();
    for test in judgement::changes(&tests, Verdict::Worse) {
        let (kind, subject) = match test.measure {
            Measure::Errors(Some(kind)) => (Kind::Errors, vec![product, kind.label()]),
            _ => (Kind::FailedStarts, vec![product]),
        };
        let (change, day) = (wording::change(test), window.last);
        let summary = format!("{product}, on {day} and the day before: {change}");
        let mut filters = vec![("product", product)];
        filters.extend(test.part.model.as_deref().map(|model| ("model", model)));
        filters.extend(test.part.gpu.as_deref().map(|gpu| ("gpuName", gpu)));
        let finding = Finding::new(kind, &subject, summary, window.link("reliability", &filters));
        if findings.iter().all(|surer| surer.id != finding.id) {
            findings.push(finding);
        }
    }
    Ok(findings)
}
