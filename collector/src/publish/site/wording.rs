//! Figures and dates as a page writes them.

use jiff::civil::Date;

use crate::publish::answers::UNKNOWN;
use crate::publish::figures::{REST, Row};
use crate::publish::week::Week;

/// `2026-11-02` is `Nov 2, 2026`.
pub(super) fn date(week: Week) -> String {
    format_monday(week, "%b %-d, %Y")
}

pub(super) fn short_date(week: Week) -> String {
    format_monday(week, "%b %-d")
}

fn format_monday(week: Week, format: &str) -> String {
    let monday = week.to_string();
    monday.parse::<Date>().map_or(monday, |date| date.strftime(format).to_string())
}

/// `12,345`
pub(super) fn count(number: i64) -> String {
    indicatif::HumanCount(number.unsigned_abs()).to_string()
}

/// A share and its margin in points, as `41.3%` and `± 1.2`. The margin is rounded up.
pub(super) fn share(row: &Row) -> (String, String) {
    let (digits, step) = if row.margin < 0.001 { (2, 100.0) } else { (1, 10.0) };
    let margin = ((row.margin * 100.0 * step).ceil() / step).max(1.0 / step);
    (format!("{:.digits$}%", row.share * 100.0), format!("± {margin:.digits$}"))
}

pub(super) fn value<'a>(table: &str, value: &'a str) -> &'a str {
    match (table, value) {
        (_, REST) => "Rarer values",
        // A machine without a GPU reports no name for it, just as an engine that never said.
        ("gpu", UNKNOWN) => "None or unknown",
        (_, UNKNOWN) => "Unknown",
        ("quantization", "none") => "Not quantized",
        _ => value,
    }
}
