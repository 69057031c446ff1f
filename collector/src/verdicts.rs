//! Judgements on the fleet: whether a release is worse than another, and what needs attention.

mod compare;
mod contrast;
mod coverage;
mod findings;
mod judgement;
mod levels;
mod measures;
mod outage;
mod releases;
mod significance;
#[cfg(test)]
mod simulation;
mod webhook;
mod wording;

pub(crate) use self::compare::{Comparison, compare};
pub(crate) use self::findings::{Finding, FindingKind, findings};
pub(crate) use self::releases::Choice;
pub(crate) use self::webhook::Webhook;
