//! One finding, and its kinds.

use serde::Serialize;
use utoipa::ToSchema;

/// The most serious first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FindingKind)]
pub(crate) enum Kind {
    WorseRelease,
    FailedStarts,
    Errors,
    ReportsStopped,
    ReportsRefused,
    ImplausibleSessions,
    DominantSession,
    UnlistedGrowing,
}

/// It never has a session's id, since a webhook takes it elsewhere.
#[derive(Serialize, ToSchema)]
pub(crate) struct Finding {
    /// The same for as long as the finding holds, while its figures change.
    pub(crate) id: String,
    pub(crate) kind: Kind,
    pub(crate) summary: String,
    /// The dashboards' page that shows it, relative to the collector's root.
    pub(crate) link: String,
}

impl Finding {
    pub(crate) fn is_about_refusals(&self) -> bool {
        self.kind == Kind::ReportsRefused
    }

    /// `subject` tells it from the others of its kind.
    pub(super) fn new(kind: Kind, subject: &[&str], summary: String, link: String) -> Self {
        let name = serde_json::to_value(kind).unwrap_or_default();
        let id = Vec::from_iter(name.as_str().into_iter().chain(subject.iter().copied())).join(":");
        Self { id, kind, summary, link }
    }
}
