//! The limits of a read token: which sessions it may see, and whether it may see single ones.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{bail, ensure};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use hushbeat_schemas::OperatorLabel;

use crate::analytics::{Dimension, Filter};
use crate::http::error::ApiError;
use crate::http::role::Role;
use crate::session::{LABEL_PREFIX, Session};

const PRODUCT: &str = "product";
const SOURCE: &str = "source";
const AGGREGATES: &str = "aggregates";

/// The default has no limit. A clone is cheap.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Scope {
    /// Each dimension, with the values of which a session must have one.
    limits: Arc<BTreeMap<String, BTreeSet<String>>>,
    aggregates_only: bool,
}

impl Scope {
    /// Whether a word of a token's entry is meant as a limit.
    pub(super) fn is_limit(word: &str) -> bool {
        match word.split_once('=') {
            Some((name, _)) => [PRODUCT, SOURCE].contains(&name) || name.starts_with(LABEL_PREFIX),
            None => word == AGGREGATES,
        }
    }

    /// No error repeats a word, which may be a token in the wrong place.
    pub(super) fn parse<'w>(words: impl IntoIterator<Item = &'w str>) -> anyhow::Result<Self> {
        let (mut limits, mut aggregates_only) = (BTreeMap::<_, BTreeSet<_>>::new(), false);
        for word in words {
            if !Self::is_limit(word) {
                bail!("a limit is product=NAME, source=NAME, label.KEY=VALUE or aggregates");
            }
            let Some((dimension, value)) = word.split_once('=') else {
                aggregates_only = true;
                continue;
            };
            ensure!(!value.is_empty(), "a limit has no value, as when a shell variable is unset");
            if let Some(label) = word.strip_prefix(LABEL_PREFIX) {
                label.parse::<OperatorLabel>()?;
            }
            limits.entry(dimension.to_owned()).or_default().insert(value.to_owned());
        }
        Ok(Self { limits: Arc::new(limits), aggregates_only })
    }

    pub(super) fn limits(&self) -> &BTreeMap<String, BTreeSet<String>> {
        &self.limits
    }

    pub(super) fn is_aggregates_only(&self) -> bool {
        self.aggregates_only
    }

    /// Whether it may see what has these values. `value_of` takes the name of a dimension.
    pub(super) fn covers<V: AsRef<str>>(&self, value_of: impl Fn(&str) -> Option<V>) -> bool {
        self.limits.iter().all(|(dimension, values)| {
            value_of(dimension).is_some_and(|value| values.contains(value.as_ref()))
        })
    }

    /// The session's parts must have been loaded.
    pub(super) fn covers_session(&self, session: &Session) -> bool {
        self.covers(|dimension| match dimension {
            PRODUCT => Some(session.state.product().to_owned()),
            SOURCE => session.state.source.text().map(str::to_owned),
            label => session.label(label.strip_prefix(LABEL_PREFIX)?),
        })
    }

    pub(super) fn covers_product(&self, product: &str) -> bool {
        self.limits.get(PRODUCT).is_none_or(|products| products.contains(product))
    }

    /// Whether it may learn that the collector keeps this label, which may name another team.
    pub(super) fn covers_label(&self, label: &OperatorLabel) -> bool {
        let values = self.limits.get(&format!("{LABEL_PREFIX}{}", label.key()));
        self.limits.is_empty() || values.is_some_and(|values| values.contains(label.value()))
    }

    /// A refused report has a product at most, so no other limit can select among them.
    pub(super) fn covers_refusals(&self) -> bool {
        self.limits.keys().all(|dimension| dimension == PRODUCT)
    }

    pub(super) fn needs_single_sessions(&self) -> Result<(), ApiError> {
        match self.aggregates_only {
            true => Err(ApiError::Limited("aggregates, and sees no single session or deployment")),
            false => Ok(()),
        }
    }

    pub(super) fn needs_whole_fleet(&self) -> Result<(), ApiError> {
        match self.limits.is_empty() {
            true => Ok(()),
            false => Err(ApiError::Limited("some sessions, and this counts all of them")),
        }
    }

    /// Grouping or filtering by deployment gives the ids of single ones.
    pub(super) fn needs_dimension(&self, dimension: &Dimension) -> Result<(), ApiError> {
        match dimension.name == Dimension::deployment().name {
            true => self.needs_single_sessions(),
            false => Ok(()),
        }
    }

    /// Keeps a filter within the limits. One that asks only for what lies outside is refused, since
    /// an empty answer would read as "there are none".
    pub(super) fn narrow(&self, mut filter: Filter) -> Result<Filter, ApiError> {
        filter.terms.iter().try_for_each(|(dimension, _)| self.needs_dimension(dimension))?;
        for (name, allowed) in self.limits.iter() {
            let values = within(allowed, filter.take(name))?;
            let dimension = match name.strip_prefix(LABEL_PREFIX) {
                Some(key) => Dimension::label_key(key),
                None => Dimension::built_in(name).clone(),
            };
            filter.terms.push((dimension, values));
        }
        Ok(filter)
    }

    /// The same for a list of products, in which none means all.
    pub(super) fn narrow_products(&self, asked: Vec<String>) -> Result<Vec<String>, ApiError> {
        match self.limits.get(PRODUCT) {
            Some(allowed) => within(allowed, asked),
            None => Ok(asked),
        }
    }
}

fn within(allowed: &BTreeSet<String>, asked: Vec<String>) -> Result<Vec<String>, ApiError> {
    let both = allowed.iter().filter(|value| asked.is_empty() || asked.contains(value));
    let both = Vec::from_iter(both.cloned());
    match both.is_empty() {
        true => Err(ApiError::Limited("other sessions than the filters ask for")),
        false => Ok(both),
    }
}

/// Admission gives every reader a scope. A request without one is refused, not trusted.
impl<S: Sync> FromRequestParts<S> for Scope {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or(ApiError::Unauthorized(Role::Read))
    }
}
