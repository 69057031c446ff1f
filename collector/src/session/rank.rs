//! Which of two values is the newer, whatever order they arrived in.

use serde::{Deserialize, Serialize};

/// Orders the reports of one session. The fields compare in the order written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(super) struct Rank {
    /// An exit's totals and a full report's facts win over any others, however new.
    pub(super) is_definitive: bool,
    /// One more than the sender's count of envelopes; 0 if it keeps none.
    pub(super) ordinal: u64,
    /// One of the `*_STEP` constants.
    pub(super) step: u8,
    pub(super) seq: u32,
    pub(super) duration_sec: u32,
    /// The sender's clock, which only breaks ties.
    pub(super) sent_ms: i64,
}

impl Rank {
    pub(super) const INITIAL_STEP: u8 = 0;
    pub(super) const HEARTBEAT_STEP: u8 = 1;
    pub(super) const EXIT_STEP: u8 = 2;
    /// The usage event comes last in its envelope, and says all that the others do.
    pub(super) const USAGE_STEP: u8 = 3;

    pub(super) fn definitive(self, is_definitive: bool) -> Self {
        Self { is_definitive, ..self }
    }

    pub(super) fn of<T>(self, value: T) -> Newest<T> {
        Newest(Some(Ranked { rank: self, value }))
    }

    pub(super) fn of_known<T>(self, value: Option<T>) -> Newest<T> {
        value.map_or_else(Newest::default, |value| self.of(value))
    }
}

/// A session holds a dozen ranks, so each is stored as a short array.
type Stored = (u8, u64, u8, u32, u32, i64);

impl From<Stored> for Rank {
    fn from((is_definitive, ordinal, step, seq, duration_sec, sent_ms): Stored) -> Self {
        Self { is_definitive: is_definitive != 0, ordinal, step, seq, duration_sec, sent_ms }
    }
}

impl From<Rank> for Stored {
    fn from(rank: Rank) -> Self {
        let Rank { ordinal, step, seq, .. } = rank;
        let is_definitive = rank.is_definitive.into();
        (is_definitive, ordinal, step, seq, rank.duration_sec, rank.sent_ms)
    }
}

/// The value of the highest rank so far. Equal ranks compare their values, so that keeping the
/// greater of two is commutative, associative and idempotent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Newest<T>(Option<Ranked<T>>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Ranked<T> {
    #[serde(rename = "at")]
    rank: Rank,
    #[serde(rename = "is")]
    value: T,
}

impl<T> Newest<T> {
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.as_ref().map(|ranked| &ranked.value)
    }

    pub(super) fn rank(&self) -> Option<Rank> {
        self.0.as_ref().map(|ranked| ranked.rank)
    }
}

impl Newest<String> {
    pub(crate) fn text(&self) -> Option<&str> {
        self.get().map(String::as_str)
    }
}

impl<T> Default for Newest<T> {
    fn default() -> Self {
        Self(None)
    }
}

/// The whole merge is made of this one step.
pub(super) fn keep_greater<T: Ord + Clone>(kept: &mut T, other: &T) {
    if other > kept {
        kept.clone_from(other);
    }
}
