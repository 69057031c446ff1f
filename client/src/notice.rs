//! The line that tells the operator that telemetry is on.

use hushbeat_schemas::SessionId;

use crate::consent::DISABLED_VARIABLE;
use crate::destination::Destination;
use crate::{Config, environment};

pub(crate) fn compose(config: &Config, product: &str, id: SessionId, to: &Destination) -> String {
    let stop = config.consent.host_variables.first().map_or(DISABLED_VARIABLE, String::as_str);
    let mut line = format!(
        "{product}: usage telemetry is on, and goes to {to} as session {id}. Set {stop}=1 to stop it."
    );
    if let Some(url) = &config.privacy_url {
        line += &format!(" What it holds: {url}");
    }
    if matches!(to, Destination::Collector(collector) if collector.exposes_token()) {
        line += " Warning: its token travels over plain HTTP; use an https endpoint.";
    }
    match environment::labels() {
        Ok(labels) if labels.is_empty() => {}
        Ok(labels) => line += &format!(" Its labels are {labels}."),
        Err(withheld) => line += &format!(" Warning: {withheld}."),
    }
    line.replace(char::is_control, " ")
}
