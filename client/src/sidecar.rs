//! What the command `hushbeat` needs to report for another process. None of it is stable.
//!
//! An [`Observer`] is an ordinary session, whose reports are rewritten to describe the engine. If
//! the engine has this client built in, it takes that session over: see [`Children`].

mod children;
mod observer;

use std::time::Duration;

use hushbeat_schemas::{Level, Vocabulary};

pub use self::children::Children;
pub use self::observer::Observer;
use crate::Config;
use crate::consent::{DISABLED_VARIABLE, LEVEL_VARIABLE};
pub use crate::observation::{Facts, Machine};
use crate::off::Off;
pub use crate::sample::mark as mark_as_sample;

/// The variable that passes an opt-out, or else a lower level, on to the engine.
pub fn consent_for_child(config: &Config) -> Option<(&'static str, &'static str)> {
    match config.consent.level() {
        _ if !config.consent.opt_outs().is_empty() => Some((DISABLED_VARIABLE, "1")),
        Level::Full => None,
        level => Some((LEVEL_VARIABLE, level.label())),
    }
}

/// Whether it is off by choice or by rule, as opposed to a mistake in its settings.
pub fn is_declined(config: &Config) -> bool {
    config.consent.refusals().iter().any(|cause| !matches!(cause, Off::Level))
}

/// The time between heartbeats.
pub fn report_interval(config: &Config) -> Duration {
    config.effective_interval()
}

#[cfg(feature = "send")]
pub use crate::transport::engine_client;
