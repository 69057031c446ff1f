//! Fields that the first release's record lacks.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::rank::Newest;

/// A field that takes no bytes in its place in a record, since `record` writes it at the end.
///
/// So a released record still reads, and a released collector reads ours. In JSON it is ordinary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InTrailer<T>(pub(crate) Newest<T>);

impl<T> InTrailer<T> {
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.get()
    }

    pub(super) fn is_absent(&self) -> bool {
        self.get().is_none()
    }
}

impl<T> Default for InTrailer<T> {
    fn default() -> Self {
        Self(Newest::default())
    }
}

impl<T: Serialize> Serialize for InTrailer<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { self.0.serialize(to) } else { to.serialize_unit() }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for InTrailer<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match from.is_human_readable() {
            true => Newest::deserialize(from).map(Self),
            false => <()>::deserialize(from).map(|()| Self::default()),
        }
    }
}
