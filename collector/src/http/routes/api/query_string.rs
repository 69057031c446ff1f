//! Query strings. No refusal repeats what was sent.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

use axum::extract::{FromRef, FromRequestParts};
use axum::http::request::Parts;
use hushbeat_schemas::Manifests;
use jiff::Timestamp;
use uuid::Uuid;

use super::spelling::suggestion;
use crate::analytics::{Counted, Dimension, Filter, MAX_KEYS};
use crate::http::app_state::AppState;
use crate::http::error::ApiError;
use crate::http::scope::Scope;
use crate::session::{DAY_MS, Day, Days};

/// Far more than a page sends, and far fewer than a database can bind.
const MAX_PARAMETERS: usize = 256;

const LISTED: &str = "/api/v1/fields lists the dimensions";

pub(super) fn bad(field: &str, message: impl Into<Cow<'static, str>>) -> ApiError {
    ApiError::BadQuery { field: Some(field.to_owned().into()), message: message.into() }
}

pub(super) fn bad_query(message: impl Into<Cow<'static, str>>) -> ApiError {
    ApiError::BadQuery { field: None, message: message.into() }
}

/// A handler takes its own parameters, and then all that is left as its filter, which keeps within
/// the limits of the caller's token.
pub(super) struct Query {
    pairs: Vec<(String, String)>,
    /// The names that the handler has asked for, to suggest.
    known: Vec<&'static str>,
    manifests: Arc<Manifests>,
    scope: Scope,
}

impl FromRequestParts<AppState> for Query {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, ApiError> {
        let scope = Scope::from_request_parts(parts, state).await?;
        let text = parts.uri.query().unwrap_or_default();
        Ok(Self {
            pairs: url::form_urlencoded::parse(text.as_bytes()).into_owned().collect(),
            known: Vec::new(),
            manifests: Arc::from_ref(state),
            scope,
        })
    }
}

impl Query {
    pub(super) fn all(&mut self, name: &'static str) -> Result<Vec<String>, ApiError> {
        if self.pairs.len() > MAX_PARAMETERS {
            return Err(bad_query(format!("a query may have {MAX_PARAMETERS} parameters at most")));
        }
        self.known.push(name);
        let named = self.pairs.extract_if(.., |(key, _)| key == name);
        Ok(named.map(|(_, value)| value).collect())
    }

    /// A parameter that may be given once. `expected` ends the sentence "It must be".
    pub(super) fn one<T>(
        &mut self,
        name: &'static str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, ApiError> {
        match self.all(name)?.as_slice() {
            [] => Ok(None),
            [text] => match parse(text) {
                None => Err(bad(name, format!("`{name}` must be {expected}"))),
                parsed => Ok(parsed),
            },
            _ => Err(bad(name, format!("`{name}` may be given only once"))),
        }
    }

    /// Without a `default`, it is required.
    pub(super) fn choice<T, N: AsRef<str>>(
        &mut self,
        name: &'static str,
        choices: impl IntoIterator<Item = (N, T)>,
        default: Option<T>,
    ) -> Result<T, ApiError> {
        let choices = Vec::from_iter(choices);
        let names: Vec<_> = choices.iter().map(|(name, _)| name.as_ref()).collect();
        let expected = format!("one of {}", names.join(", "));
        let find = |text: &str| choices.into_iter().find(|(name, _)| name.as_ref() == text);
        let chosen = self.one(name, &expected, find)?.map(|(_, choice)| choice);
        chosen.or(default).ok_or_else(|| bad(name, format!("`{name}` is required: {expected}")))
    }

    pub(super) fn limit(
        &mut self,
        range: RangeInclusive<usize>,
        default: usize,
    ) -> Result<usize, ApiError> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        let parse = |text: &str| text.parse().ok().filter(|limit| range.contains(limit));
        Ok(self.one("limit", &expected, parse)?.unwrap_or(default))
    }

    /// The dimensions to group by, if any.
    pub(super) fn by(&mut self) -> Result<Vec<Dimension>, ApiError> {
        let split = |text: &str| {
            let names: Vec<_> = text.split(',').map(|name| name.trim().to_owned()).collect();
            (names.len() <= MAX_KEYS).then_some(names)
        };
        let names = self.one("by", "one dimension, or two with a comma between", split)?;
        let dimension = |name: String| {
            let dimension = self.dimension(&name).ok_or_else(|| {
                let advice = suggestion(&name, self.dimension_names()).unwrap_or(LISTED.into());
                bad("by", format!("`by` names no known dimension; {advice}"))
            })?;
            self.scope.needs_dimension(&dimension).map(|()| dimension)
        };
        names.into_iter().flatten().map(dimension).collect()
    }

    pub(super) fn days(&mut self) -> Result<Days, ApiError> {
        let mut day = |name| self.one(name, "a day, written YYYY-MM-DD", |t| t.parse::<Day>().ok());
        // A `from` after `to` selects nothing. OpenAPI has no way to forbid it.
        Ok(Days { from: day("from")?, to: day("to")? })
    }

    /// Both ends are inclusive, to the second, as sessions show `firstSeen`.
    fn first_seen(&mut self) -> Result<(Option<i64>, Option<i64>), ApiError> {
        let expected = "a day or a moment, such as 2026-11-04 or 2026-11-04T09:30:00Z";
        let from =
            self.one("firstSeenFrom", expected, |text| Some(*milliseconds(text)?.start()))?;
        Ok((from, self.one("firstSeenTo", expected, |text| Some(*milliseconds(text)?.end()))?))
    }

    /// Everything that the handler has not taken.
    pub(super) fn filter(mut self) -> Result<Filter, ApiError> {
        let (days, first_seen) = (self.days()?, self.first_seen()?);
        let mut filter = Filter { days, first_seen, ..Filter::default() };
        for (name, value) in &self.pairs {
            if name == "counted" {
                filter.counted.push(self.counted(value)?);
                continue;
            }
            let dimension = self.dimension(name);
            let dimension = dimension.ok_or_else(|| self.unknown(name, self.dimension_names()))?;
            let value = sought_value(&dimension, value)?;
            match filter.terms.iter_mut().find(|(known, _)| known.name == *name) {
                Some((_, values)) => values.push(value),
                None => filter.terms.push((dimension, vec![value])),
            }
        }
        self.scope.narrow(filter)
    }

    /// For a route that takes no filter.
    pub(super) fn finish(self) -> Result<(), ApiError> {
        match self.pairs.first() {
            None => Ok(()),
            Some(_) if self.known.is_empty() => Err(bad_query("this route takes no parameters")),
            Some((name, _)) => Err(self.unknown(name, Vec::new())),
        }
    }

    fn unknown(&self, name: &str, mut names: Vec<String>) -> ApiError {
        let filters = if names.is_empty() { String::new() } else { format!(", and {LISTED}") };
        names.extend(self.known.iter().map(|known| known.to_string()));
        let advice = suggestion(name, names)
            .unwrap_or_else(|| format!("this route takes `{}`{filters}", self.known.join("`, `")));
        bad_query(format!("a parameter is unknown; {advice}"))
    }

    fn dimension(&self, name: &str) -> Option<Dimension> {
        Dimension::named(name, &self.manifests)
    }

    fn dimension_names(&self) -> Vec<String> {
        let fixed = Dimension::fixed().iter().map(|known| known.name.clone());
        fixed.chain(Dimension::listed(&self.manifests).map(|listed| listed.name)).collect()
    }

    /// The group of counts in `of`.
    pub(super) fn group_of_counts(&mut self) -> Result<Counted, ApiError> {
        let all = Counted::all(&self.manifests).into_iter();
        self.choice("of", all.map(|counted| (counted.name(), counted)), None)
    }

    /// Reads `GROUP` or `GROUP:LABEL`.
    fn counted(&self, text: &str) -> Result<(Counted, Option<String>), ApiError> {
        let (name, label) = text.split_once(':').map_or((text, None), |(n, l)| (n, Some(l.into())));
        let found = Counted::all(&self.manifests).into_iter().find(|known| known.name() == name);
        let rule = "`counted` must be a value of `usage`'s `of`, with or without `:LABEL`";
        Ok((found.ok_or_else(|| bad("counted", rule.to_owned()))?, label))
    }
}

/// Those of a UTC day, or of a moment's second.
fn milliseconds(text: &str) -> Option<RangeInclusive<i64>> {
    if let Ok(day) = text.parse::<Day>() {
        return Some(day.start_ms()..=day.start_ms() + DAY_MS - 1);
    }
    // The plus of an offset that was not escaped arrives as a space.
    let moment = text.parse::<Timestamp>().or_else(|_| text.replace(' ', "+").parse()).ok()?;
    let start_ms = moment.as_second() * 1000;
    Some(start_ms..=start_ms + 999)
}

/// The value as it would be stored.
fn sought_value(dimension: &Dimension, value: &str) -> Result<String, ApiError> {
    let Dimension { name, values, .. } = dimension;
    if dimension.is_strict && !value.is_empty() && !values.iter().any(|known| known == value) {
        return Err(bad(name, format!("`{name}` must be one of {}", values.join(", "))));
    }
    Ok(match Uuid::try_parse(value) {
        Ok(id) if name == "deployment" => id.hyphenated().to_string(),
        _ => value.to_owned(),
    })
}
