//! On or off, why, and where to: the answer of `telemetry status`.

use std::fmt;
use std::path::PathBuf;

use hushbeat_schemas::{Level, OperatorLabels};

use crate::destination::Destination;
use crate::environment::LabelsWithheld;
use crate::off::Off;

/// Whether a session would send.
///
/// It displays as one line: `on` or `off`, each cause, the level, and the endpoint.
#[derive(Clone, Debug)]
pub struct Status {
    pub(crate) causes: Vec<Off>,
    pub(crate) destination: Option<Destination>,
    pub(crate) copy: Option<PathBuf>,
    pub(crate) level: Level,
    pub(crate) opted_in: bool,
    pub(crate) labels: Result<OperatorLabels, LabelsWithheld>,
}

impl Status {
    /// Returns whether nothing stands in the way of sending.
    pub fn is_on(&self) -> bool {
        self.causes.is_empty()
    }

    /// Returns how much is shared while it is on.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Returns each reason why it is off, in words for the operator.
    pub fn causes(&self) -> Vec<String> {
        self.causes.iter().map(Off::to_string).collect()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.causes.split_first() {
            None if self.opted_in => write!(f, "on (you opted in)")?,
            None => write!(f, "on (no opt-out is set)")?,
            Some((first, others)) => {
                write!(f, "off ({first}")?;
                others.iter().try_for_each(|cause| write!(f, "; {cause}"))?;
                write!(f, ")")?;
            }
        }
        let is_misspelt = self.causes.iter().any(|cause| matches!(cause, Off::Level));
        if self.is_on() || (self.level < Level::Full && !is_misspelt) {
            write!(f, ", level: {}", self.level)?;
        }
        match &self.destination {
            Some(destination) => write!(f, ", endpoint: {destination}")?,
            None => write!(f, ", endpoint: none")?,
        }
        if let Some(copy) = &self.copy {
            write!(f, ", copy: {}", copy.display())?;
        }
        match &self.labels {
            Ok(labels) if labels.is_empty() => Ok(()),
            Ok(labels) => write!(f, ", labels: {labels}"),
            Err(withheld) => write!(f, ". {withheld}"),
        }
    }
}
