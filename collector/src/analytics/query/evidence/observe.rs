//! What each session of a frame says of a measure.

use hushbeat_schemas::{ErrorKind, LlmScale, Scale, VisualGenScale, Vocabulary};

use super::sample::Observation;
use crate::analytics::query::increases;
use crate::analytics::query::tally::{Contribution, Count};
use crate::analytics::scan::Frame;
use crate::analytics::segment::{Column, Flag, Number};
use crate::analytics::{Counted, Dimension, Group, Phase};
use crate::session::{Edge, Runtime};
use crate::store::StoreError;

/// Shorter times count as this, since nobody notices a change among them.
const SHORTEST_SEC: f64 = 0.001;

/// It may yet fail or go silent.
const RUNNING: Observation = Observation::between(0.0, 1.0, 1.0);

/// Something of which more is worse.
#[derive(Clone, Copy)]
pub(crate) enum Measure {
    /// The share of starts that failed.
    FailedStarts,
    /// The share of serving sessions that ended in a failure.
    FailedExits,
    /// The share of sessions that stopped reporting without an exit. One that was last seen in the
    /// outage, which is given by its first and last millisecond, counts as still running.
    Silence { outage: Option<(i64, i64)> },
    /// The share of requests that had an error of this kind, or of any.
    Errors(Option<ErrorKind>),
    /// The logarithm of a session's percentile, in seconds.
    Latency(Phase, u8),
}

impl Measure {
    /// Whether it is measured on requests. An observation's weight is then their number.
    pub(crate) fn is_of_requests(self) -> bool {
        matches!(self, Self::Errors(_) | Self::Latency(..))
    }
}

/// Visits each position in `rows` whose session has the measure, unless that is a latency.
pub(super) fn sessions(
    frame: &Frame,
    rows: &[u32],
    measure: Measure,
    mut visit: impl FnMut(usize, Observation),
) -> Result<(), StoreError> {
    let errors_of_kind = match measure {
        Measure::Latency(..) => return Ok(()),
        Measure::Errors(Some(kind)) => errors_of(frame, rows, kind)?,
        _ => Vec::new(),
    };
    let (contributions, flags) = (Contribution::of_rows(frame)?, frame.numbers(Number::FLAGS)?);
    let last_seen = frame.numbers(Number::LAST_SEEN)?;
    let outcomes = frame.labels(Dimension::built_in("outcome"))?;
    for (at, row) in rows.iter().map(|row| *row as usize).enumerate() {
        let (session, has) = (&contributions[row], |flag: Flag| flag.is_in(flags[row]));
        let never_served = has(Flag::FailedToStart) || has(Flag::WasStoppedStarting);
        let is_running = session.is(Count::Live) || !frame.is_last(row);
        let event = |happened| Some(Observation::exact(f64::from(u8::from(happened)), 1.0));
        let observation = match measure {
            Measure::FailedStarts if !session.is(Count::Starts) => None,
            Measure::FailedStarts if has(Flag::IsLoading) || has(Flag::WasStoppedStarting) => {
                Some(Observation::UNSEEN)
            }
            Measure::FailedStarts => event(has(Flag::FailedToStart)),
            Measure::FailedExits | Measure::Silence { .. } if never_served => None,
            Measure::FailedExits if has(Flag::IsLoading) => None,
            Measure::FailedExits | Measure::Silence { .. } if is_running => Some(RUNNING),
            Measure::FailedExits => match outcomes.word(row) {
                None | Some("unknown") => Some(Observation::UNSEEN),
                Some(_) => event(has(Flag::ExitedInFailure)),
            },
            Measure::Silence { outage: Some((from, to)) }
                if session.is(Count::Silent) && (from..=to).contains(&last_seen[row]) =>
            {
                Some(RUNNING)
            }
            Measure::Silence { .. } => event(session.is(Count::Silent)),
            Measure::Errors(_) if has(Flag::CountsRequests) && !never_served => {
                error_share(session, errors_of_kind.get(at).copied())
            }
            Measure::Errors(_) | Measure::Latency(..) => None,
        };
        observation.into_iter().for_each(|observation| visit(at, observation));
    }
    Ok(())
}

fn error_share(session: &Contribution, of_kind: Option<u64>) -> Option<Observation> {
    // A batch has all of its requests' errors, so its share is as true as a full session's.
    if session.is(Count::Inventory) || (session.is(Count::Coarse) && session.requests() == 0) {
        return Some(Observation::HELD_BACK);
    }
    let doubts = [Count::LackErrors, Count::LackRequests, Count::Saturated];
    if doubts.into_iter().any(|doubt| session.is(doubt)) {
        return Some(Observation::UNSEEN);
    }
    // A refused request is an error, and is not counted as a request.
    let attempts = session.requests().max(session.errors()) as f64;
    let errors = of_kind.unwrap_or(session.errors()) as f64;
    (attempts > 0.0).then(|| Observation::exact((errors / attempts).min(1.0), attempts))
}

/// For each of `rows`, in both runtimes.
fn errors_of(frame: &Frame, rows: &[u32], kind: ErrorKind) -> Result<Vec<u64>, StoreError> {
    let mut sums = vec![0; rows.len()];
    for group in Group::all().into_iter().filter(|group| group.key == "errors") {
        increases::for_each_label(frame, rows, &Counted::Group(group), |label, increases| {
            if label == kind.label() {
                sums.iter_mut().zip(increases).for_each(|(sum, more)| *sum += *more as u64);
            }
        })?;
    }
    Ok(sums)
}

/// Visits each position in `rows` whose session added samples to the phase, with their bins.
pub(super) fn bins(
    frame: &Frame,
    rows: &[u32],
    phase: Phase,
    mut visit: impl FnMut(usize, &[(u16, u64)]),
) -> Result<(), StoreError> {
    let column = Column::Bins(phase);
    let [ends, bases] = [&frame.ends, &frame.bases].map(|all| all.only(rows.iter().copied()));
    let loaded = [ends.load(&column)?, bases.load(&column)?];
    let (ends, bases) = (ends.bytes(&loaded[0].decode()?), bases.bytes(&loaded[1].decode()?));
    let mut risen = Vec::new();
    for (at, end) in ends.into_iter().enumerate() {
        risen.clear();
        let base = bases.get(at).copied().unwrap_or_default();
        increases::for_each_bin(end, base, |index, increase| risen.push((index, increase)));
        if !risen.is_empty() {
            visit(at, &risen);
        }
    }
    Ok(())
}

/// `None` without enough samples for one to lie above the percentile, the median aside.
pub(super) fn percentile(phase: Phase, bins: &[(u16, u64)], percent: u8) -> Option<Observation> {
    let bound = |left_out: Edge| {
        let tagged = bins.iter().filter_map(|(tagged, count)| Some((Edge::of(*tagged)?, *count)));
        let mut kept = tagged.filter(|((edge, _), _)| *edge != left_out);
        let samples = kept.clone().map(|(_, count)| count as f64).sum::<f64>();
        let (rank, mut passed) = ((samples * f64::from(percent) / 100.0).ceil(), 0.0);
        let ((_, index), _) = kept.find(|(_, count)| {
            passed += *count as f64;
            passed >= rank
        })?;
        let seconds = match phase.runtime {
            Runtime::Llm => LlmScale::upper_edge_sec(index),
            Runtime::VisualGen => VisualGenScale::upper_edge_sec(index),
        };
        let has_enough = rank < samples || (percent == 50 && samples > 0.0);
        has_enough.then(|| (seconds.max(SHORTEST_SEC).ln(), samples))
    };
    let (high, weight) = bound(Edge::Lower)?;
    let low = bound(Edge::Upper).map_or(SHORTEST_SEC.ln(), |(low, _)| low);
    Some(Observation::between(low, high, weight))
}
