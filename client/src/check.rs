//! Trying the whole way to the collector: the answer of `telemetry check`.

use std::fmt;
use std::path::Path;

use crate::destination::{Collector, Destination};
use crate::{Config, Status};

/// Whether reports would arrive. See [`Config::check`].
///
/// It displays as one line that starts with `ok`, `off`, `failed` or `unsure`, and names the cause.
#[derive(Debug)]
pub struct Check(Finding);

#[derive(Debug)]
enum Finding {
    Works(Destination),
    Off(Status),
    Fails(Collector, String),
    /// Something accepted the request, but did not say that it is a collector.
    Unconfirmed(Collector),
}

impl Check {
    /// Returns whether reports are known to arrive.
    pub fn is_ok(&self) -> bool {
        matches!(self.0, Finding::Works(_))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Finding::Works(destination) => write!(f, "ok: reports reach {destination}"),
            Finding::Off(status) => write!(f, "{status}. Nothing was tried."),
            Finding::Fails(collector, cause) => write!(f, "failed: {collector}: {cause}"),
            Finding::Unconfirmed(collector) => write!(
                f,
                "unsure: {collector} accepts reports, but does not confirm that it keeps them. \
                 It is an older collector, or another kind of server"
            ),
        }
    }
}

impl Config {
    /// Tries the whole way to the collector: lookup, proxy, TLS, token and manifest.
    ///
    /// It sends one request with the product and its version, from which no collector makes a
    /// session, and waits two seconds at most. When telemetry is off it sends nothing.
    pub fn check(&self) -> Check {
        let status = self.status();
        Check(match status.destination.clone().filter(|_| status.is_on()) {
            None => Finding::Off(status),
            // The status has already tried to write there.
            Some(file @ Destination::File(_)) => Finding::Works(file),
            Some(Destination::Collector(collector)) => {
                match ask(self, collector.clone(), status.copy.as_deref()) {
                    Ok(Some(word)) if word == "ok" => {
                        Finding::Works(Destination::Collector(collector))
                    }
                    Ok(Some(word)) if word == "unknown-product" => {
                        let cause = "it lacks this product's manifest, so it would keep no model or \
                                 setting. Start it with --manifest";
                        Finding::Fails(collector, cause.to_owned())
                    }
                    Ok(_) => Finding::Unconfirmed(collector),
                    Err(cause) => Finding::Fails(collector, cause),
                }
            }
        })
    }
}

#[cfg(feature = "send")]
fn ask(
    config: &Config,
    collector: Collector,
    copy: Option<&Path>,
) -> Result<Option<String>, String> {
    use crate::compose::Composer;
    use crate::state::State;
    use crate::threads;
    use crate::transport::{BoxError, Http, Route, keep_copy};

    let route = Route::new(collector, config).map_err(|cause| cause.to_string())?;
    let envelope = Composer::new(config, State::new(config, config.manifest.clone()?)).check();
    keep_copy(copy, &envelope)
        .map_err(|e| crate::off::Off::UnwritableCopy(e.kind()).to_string())?;
    let post = async || -> Result<_, BoxError> { Ok(Http::new(route)?.check(envelope).await?) };
    // The caller may be inside a runtime of its own, where no other may block.
    let thread = threads::spawn_async("hushbeat-check", post).map_err(|error| error.to_string())?;
    thread.join().map_err(|_| "the check panicked")?.map_err(|error| error.to_string())
}

#[cfg(not(feature = "send"))]
fn ask(_: &Config, _: Collector, _: Option<&Path>) -> Result<Option<String>, String> {
    Err(crate::off::Off::CompiledOut.to_string())
}
