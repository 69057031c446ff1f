//! From a sender's body to a report that may be stored, for the routes and the importer alike.

pub(crate) mod text;
mod vllm;

use hushbeat_schemas::{Envelope, Manifests, Note, OTHER, Timestamp, Version, Violation};

use crate::session::{Arrival, Report};

/// Bytes in a report, before and after decompression. The largest real one has about 25 KiB.
pub(crate) const REPORT_BYTES: usize = 256 * 1024;

/// The kinds of body that senders post.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Envelope,
    Vllm,
}

/// A valid body: all that may be kept of it, and what was dropped.
pub(crate) struct Accepted<'m> {
    pub(crate) report: Report,
    pub(crate) product: &'m str,
    pub(crate) version: Version,
    pub(crate) notes: Vec<Note>,
    /// Whether it says when it was sent, which a plain envelope need not.
    pub(crate) is_dated: bool,
}

impl Format {
    /// The field that has the time on the sender's clock.
    pub(crate) fn time_field(self) -> &'static str {
        match self {
            Self::Envelope => "sentTs",
            Self::Vllm => "log_time",
        }
    }

    /// Validates and allowlists a body. `arrival` is given the time on the sender's clock.
    pub(crate) fn parse<'m>(
        self,
        body: &[u8],
        manifests: &'m Manifests,
        arrival: impl FnOnce(jiff::Timestamp) -> Arrival,
    ) -> Result<Accepted<'m>, Violation> {
        match self {
            Self::Envelope => {
                let mut parsed = Envelope::parse(body, manifests)?;
                let arrival = arrival(instant(parsed.envelope.sent_at));
                Ok(Accepted {
                    product: parsed.manifest.map_or(OTHER, |manifest| &manifest.name),
                    version: parsed.envelope.version.clone(),
                    notes: std::mem::take(&mut parsed.notes),
                    is_dated: parsed.is_dated,
                    report: Report::from_envelope(parsed, arrival),
                })
            }
            Self::Vllm => {
                let body = vllm::parse(body, manifests)?;
                let sent_at = instant(body.sent_at);
                Ok(Accepted {
                    product: vllm::PRODUCT,
                    version: body.version,
                    notes: body.notes,
                    is_dated: true,
                    report: Report::from_vllm(body.id, sent_at, body.description, arrival(sent_at)),
                })
            }
        }
    }
}

fn instant(time: Timestamp) -> jiff::Timestamp {
    // The last hours of the year 9999 are past what jiff holds.
    jiff::Timestamp::from_millisecond(time.unix_millis()).unwrap_or(jiff::Timestamp::MAX)
}
