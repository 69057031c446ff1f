//! What the command `hushbeat` needs to report for another process. None of it is stable.
//!
//! An [`Observer`] is an ordinary session, whose reports are rewritten to describe the engine. If
//! the engine has this client built in, it takes that session over: see [`Children`].

mod children;
mod observer;

use std::time::Duration;

pub use self::children::Children;
pub use self::observer::Observer;
use crate::Config;
use crate::consent::DISABLED_VARIABLE;
pub use crate::observation::{Facts, Machine};

/// The variable that passes an opt-out on to the engine, if there is an opt-out.
pub fn opt_out_for_child(config: &Config) -> Option<(&'static str, &'static str)> {
    (!config.consent.opt_outs().is_empty()).then_some((DISABLED_VARIABLE, "1"))
}

/// Whether it is off by choice or by rule, as opposed to a mistake in its settings.
pub fn is_declined(config: &Config) -> bool {
    !config.consent.refusals().is_empty()
}

/// The time between heartbeats.
pub fn report_interval(config: &Config) -> Duration {
    config.effective_interval()
}

#[cfg(feature = "send")]
pub use crate::transport::engine_client;
