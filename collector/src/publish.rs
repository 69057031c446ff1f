//! Weekly shares that anyone may see, with differential privacy. `docs/publishing.md` has the
//! argument.
//!
//! ```text
//! sessions ─▶ answers ─▶ census ─▶ noise ─▶ kept weeks ─▶ figures ─▶ site
//!             (bounded)  (exact)            (public from here on)
//! ```
//!
//! `figures` and `site` get only kept weeks and the date, so nothing that they do can leak.

mod answers;
mod census;
mod figures;
mod noise;
#[cfg(test)]
mod simulation;
mod site;
mod week;

use std::collections::BTreeMap;

use anyhow::Context;

use self::answers::Questions;
use self::census::Census;
pub(crate) use self::figures::{Figures, LEAST_ENGINES};
use self::noise::Noise;
pub(crate) use self::site::{Site, SiteFolder};
pub(crate) use self::week::Week;
use crate::analytics::Scan;
use crate::store::{NoisyWeek, Store, WeekDocument};

/// The weeks that have been drawn.
pub(crate) async fn kept_weeks(store: &Store) -> anyhow::Result<BTreeMap<Week, NoisyWeek>> {
    let documents = store.published_weeks().await?.into_iter();
    let weeks = documents.map(|(monday, document)| {
        let week = document.read().with_context(|| format!("cannot read the week of {monday}"))?;
        Ok((Week::of(monday), week))
    });
    weeks.collect()
}

/// Draws these weeks, which are in order, for every product at once, and keeps them.
///
/// A week with no engine is kept too: if it were not, a later import would show whether it had one.
/// Nothing is returned, since only the draw that reached the database first may ever be shown.
pub(crate) async fn draw(store: &Store, weeks: &[Week]) -> anyhow::Result<()> {
    let Some(first) = weeks.first() else { return Ok(()) };
    let questions = Questions::new(store.metric_dimensions().await?);
    let found = Scan::alone(store).runs(first.monday(), questions.dimensions(), census::can_count);
    let found = found.await?;
    let answers = found.profiles.iter().map(|profile| questions.answers(profile)).collect();
    let census = Census { runs: found.runs, answers };

    let noise = Noise::new()?;
    let mut drawn = Vec::new();
    for week in weeks {
        drawn.push((week.monday(), WeekDocument::new(&noise.add_to(census.count(*week))?)));
    }
    store.keep_weeks(&drawn).await.context("cannot keep the new weeks")
}
