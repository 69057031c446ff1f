//! The bytes that the database keeps of a session: a version, then the value in postcard.
//!
//! Postcard has no field names. So any change to `State`, `Usage` or a type in them needs a new
//! version here, with the old types kept to read the old one. A field can be added without one,
//! as an `InTrailer` that is written after all the rest.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Day, History, Session, State, Usage};

const VERSION: u8 = 1;

/// Room for a VisualGen session with its bins.
const USUAL_BYTES: usize = 1280;

/// Stored bytes that this release cannot read.
#[derive(Debug)]
pub(crate) struct Damaged;

impl From<postcard::Error> for Damaged {
    fn from(_: postcard::Error) -> Self {
        Self
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, Damaged> {
    Ok(postcard::to_extend(&(VERSION, value), Vec::with_capacity(USUAL_BYTES))?)
}

/// The value, and the trailer after it.
fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, Trailer<'_>), Damaged> {
    let Some((&VERSION, bytes)) = bytes.split_first() else {
        return Err(Damaged);
    };
    let (value, trailer) = postcard::take_from_bytes(bytes)?;
    Ok((value, Trailer(trailer)))
}

/// The fields that were added since the first release, in that order. An older record ends sooner.
struct Trailer<'a>(&'a [u8]);

impl Trailer<'_> {
    fn take<T: DeserializeOwned + Default>(&mut self) -> Result<T, Damaged> {
        if self.0.is_empty() {
            return Ok(T::default());
        }
        let (field, rest) = postcard::take_from_bytes(self.0)?;
        self.0 = rest;
        Ok(field)
    }
}

impl Session {
    /// Encodes the state and the newest usage. Earlier days and parts are stored apart.
    pub(crate) fn to_record(&self) -> Result<Vec<u8>, Damaged> {
        let (state, usage) = (&self.state, self.usage());
        encode(&(state, usage, &state.details.0, &usage.declared.0, &state.level.0))
    }

    pub(crate) fn from_record(id: String, record: &[u8]) -> Result<Self, Damaged> {
        let ((mut state, mut usage), mut trailer): ((Box<State>, Box<Usage>), _) = decode(record)?;
        (state.details.0, usage.declared.0) = trailer.take()?;
        state.level.0 = trailer.take()?;
        let is_id = id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_moment = |moment_ms| (0..=Timestamp::MAX.as_millisecond()).contains(&moment_ms);
        if !is_id || !is_moment(state.first_seen_ms) || !is_moment(state.last_seen_ms) {
            return Err(Damaged);
        }
        let history = History::starting(Day::of(state.last_seen_ms), usage);
        Ok(Self { id, state, history, parts: Default::default() })
    }
}

impl Usage {
    pub(crate) fn to_record(&self) -> Result<Vec<u8>, Damaged> {
        encode(&(self, &self.declared.0))
    }

    pub(crate) fn from_record(record: &[u8]) -> Result<Box<Self>, Damaged> {
        let (mut usage, mut trailer): (Box<Self>, _) = decode(record)?;
        usage.declared.0 = trailer.take()?;
        Ok(usage)
    }
}
