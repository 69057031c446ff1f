//! The line that tells the operator that telemetry is on.

use hushbeat_schemas::{Level, SessionId};

use crate::consent::DISABLED_VARIABLE;
use crate::destination::Destination;
use crate::{Config, Status};

pub(crate) fn compose(
    config: &Config,
    status: &Status,
    product: &str,
    id: SessionId,
    to: &Destination,
) -> String {
    let stop = config.consent.host_variables.first().map_or(DISABLED_VARIABLE, String::as_str);
    let mut line = format!(
        "{product}: usage telemetry is on, and goes to {to} as session {id}. Set {stop}=1 to stop it."
    );
    line += match status.level {
        Level::Full => " Its level is full, which HUSHBEAT_LEVEL can lower.",
        Level::Coarse => " Its level is coarse: usage goes only in batches of requests.",
        _ => " Its level is inventory: it holds no usage.",
    };
    if let Some(copy) = &status.copy {
        line += &format!(" {} gets a copy.", copy.display());
    }
    if let Some(url) = &config.privacy_url {
        line += &format!(" What it holds: {url}");
    }
    if matches!(to, Destination::Collector(collector) if collector.exposes_token()) {
        line += " Warning: its token travels over plain HTTP; use an https endpoint.";
    }
    match &status.labels {
        Ok(labels) if labels.is_empty() => {}
        Ok(labels) => line += &format!(" Its labels are {labels}."),
        Err(withheld) => line += &format!(" Warning: {withheld}."),
    }
    line.replace(char::is_control, " ")
}
