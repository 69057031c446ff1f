//! The reasons why nothing is sent.

use std::io;
use std::path::PathBuf;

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
    #[error("HUSHBEAT_LEVEL is none of full, coarse and inventory")]
    Level,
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
    #[error("HUSHBEAT_COPY is empty: name a file, or unset it to send without a copy")]
    EmptyCopy,
    #[error(
        "the file in HUSHBEAT_COPY cannot be written, and nothing is sent without its copy: {0}"
    )]
    UnwritableCopy(io::ErrorKind),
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
