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

impl Kind {
    pub(crate) const ALL: [Self; 8] = [
        Self::WorseRelease,
        Self::FailedStarts,
        Self::Errors,
        Self::ReportsStopped,
        Self::ReportsRefused,
        Self::ImplausibleSessions,
        Self::DominantSession,
        Self::UnlistedGrowing,
    ];

    pub(crate) fn label(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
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
        let id = [&[kind.label().as_str()], subject].concat().join(":");
        Self { id, kind, summary, link }
    }

    /// Those that it is about, if any. They begin its subject, and neither can have a colon.
    pub(crate) fn product_and_version(&self) -> (Option<&str>, Option<&str>) {
        let mut subject = self.id.split(':').skip(1);
        match self.kind {
            Kind::WorseRelease => (subject.next(), subject.next()),
            Kind::FailedStarts | Kind::Errors | Kind::ReportsStopped => (subject.next(), None),
            Kind::ReportsRefused
            | Kind::ImplausibleSessions
            | Kind::DominantSession
            | Kind::UnlistedGrowing => (None, None),
        }
    }
}
