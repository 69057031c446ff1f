//! On or off, why, and where to: the answer of `telemetry status`.

use std::path::PathBuf;
use std::{fmt, io};

use hushbeat_schemas::OperatorLabels;

use crate::destination::Destination;
use crate::environment::LabelsWithheld;

/// Whether a session would send.
///
/// It displays as one line: `on` or `off`, each cause, and the endpoint.
#[derive(Clone, Debug)]
pub struct Status {
    pub(crate) causes: Vec<Off>,
    pub(crate) destination: Option<Destination>,
    pub(crate) opted_in: bool,
    pub(crate) labels: Result<OperatorLabels, LabelsWithheld>,
}

impl Status {
    /// Returns whether nothing stands in the way of sending.
    pub fn is_on(&self) -> bool {
        self.causes.is_empty()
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
        match &self.destination {
            Some(destination) => write!(f, ", endpoint: {destination}")?,
            None => write!(f, ", endpoint: none")?,
        }
        match &self.labels {
            Ok(labels) if labels.is_empty() => Ok(()),
            Ok(labels) => write!(f, ", labels: {labels}"),
            Err(withheld) => write!(f, ". {withheld}"),
        }
    }
}

/// One reason why nothing is sent.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Off {
    #[error("--no-telemetry was given")]
    Flag,
    #[error("the config file opts out under telemetry_config")]
    ConfigFile,
    #[error("the config file cannot be parsed, and may hold an opt-out")]
    UnreadableConfig,
    #[error("{0} is set")]
    Variable(String),
    #[error("{0} exists")]
    File(PathBuf),
    #[error("{0} may exist: {1}")]
    UncheckedFile(PathBuf, io::ErrorKind),
    #[error("you have not opted in")]
    NotOptedIn,
    #[error("{0} is set, so this looks like CI, which HUSHBEAT_FORCE=1 overrides")]
    ContinuousIntegration(&'static str),
    #[error("this is rank {0}, and only rank 0 sends")]
    Rank(u32),
    #[error("{0} is not 1, and this process's rank is unknown")]
    UnknownRank(&'static str),
    #[error("no collector is set: HUSHBEAT_ENDPOINT names one")]
    NoEndpoint,
    #[error("{0} is not an http or https URL without a user, a query or a fragment")]
    Endpoint(&'static str),
    #[error("{0} holds a character that a header cannot")]
    Token(&'static str),
    #[error("{0} is not the URL of an HTTP or SOCKS proxy, and reports do not go around it")]
    Proxy(&'static str),
    #[error("HUSHBEAT_LOCAL is empty: name a file, or unset it to send")]
    EmptyLocal,
    #[error("the file in HUSHBEAT_LOCAL cannot be written: {0}")]
    UnwritableLocal(io::ErrorKind),
    #[error("the host opted out")]
    Host,
    #[error("this process was forked, and the session is its parent's")]
    Forked,
    #[error("the reporter's thread could not start: {0}")]
    NoThread(io::ErrorKind),
    #[error("the product has an {0}")]
    Manifest(String),
    #[error("this build cannot send")]
    CompiledOut,
}

impl Off {
    /// A rank, a fork and a thread are one process's own. Every other cause holds for the workers that it spawns.
    pub(crate) fn binds_workers(&self) -> bool {
        !matches!(self, Self::Rank(_) | Self::UnknownRank(_) | Self::Forked | Self::NoThread(_))
    }
}
