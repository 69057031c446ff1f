//! What a token allows.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Ingest,
    Read,
    Admin,
}

impl Role {
    pub(super) const ALL: [Self; 3] = [Self::Ingest, Self::Read, Self::Admin];

    /// The environment variable that lists its tokens.
    pub(super) fn variable(self) -> &'static str {
        match self {
            Self::Ingest => "HUSHBEAT_INGEST_TOKEN",
            Self::Read => "HUSHBEAT_READ_TOKEN",
            Self::Admin => "HUSHBEAT_ADMIN_TOKEN",
        }
    }

    /// The tokens that will do, as a refusal names them.
    pub(super) fn wanted(self) -> &'static str {
        match self {
            Self::Ingest => "an ingest token",
            Self::Read => "a read or admin token",
            Self::Admin => "an admin token",
        }
    }

    pub(super) fn allows(self, needed: Self) -> bool {
        self == needed || (self, needed) == (Self::Admin, Self::Read)
    }
}
