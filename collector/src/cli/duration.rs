//! Durations as operators write them: `45s`, `1h 30min`, `6mo`.

use std::time::Duration;

/// Any longer could not be subtracted from a date.
const CENTURY: Duration = Duration::from_hours(24 * 36_525);

pub(super) fn parse(text: &str) -> Result<Duration, &'static str> {
    // humantime has `M` and `month`, and lacks the short form that most people write.
    let duration = humantime::parse_duration(&respell(text, &["mo", "mos"], "months")).ok();
    let duration = duration.filter(|duration| !duration.is_zero() && *duration <= CENTURY);
    duration.ok_or(
        "give a time with its unit, above zero and up to 100y, such as 45s, 30min, 400d or 6mo",
    )
}

/// If `text` has an `m` that may mean either: its spellings for minutes and for months.
pub(super) fn readings(text: &str) -> Option<[String; 2]> {
    // Beside hours or seconds, it can only mean minutes.
    let is_clock_time = runs(text).any(|run| run.starts_with(['h', 's']));
    let is_ambiguous = !is_clock_time && runs(text).any(|run| run == "m");
    is_ambiguous.then(|| ["min", "mo"].map(|unit| respell(text, &["m"], unit)))
}

fn respell(text: &str, units: &[&str], with: &str) -> String {
    runs(text).map(|run| if units.contains(&run) { with } else { run }).collect()
}

/// The units, and what stands between them.
fn runs(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_unit = text.chars().next()?.is_alphabetic();
        let end = text.find(|c: char| c.is_alphabetic() != is_unit).unwrap_or(text.len());
        let run;
        (run, text) = text.split_at(end);
        Some(run)
    })
}
