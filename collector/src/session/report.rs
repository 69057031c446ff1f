//! An accepted report, and the session that it alone would make.

mod builder;

use hushbeat_schemas::{
    DeploymentId, Envelope, Event, IngressPoint, Level, OTHER, Parsed, SessionId, Version,
    Vocabulary,
};
use jiff::Timestamp;
use serde_json::Value;

use self::builder::{SessionBuilder, known};
use super::keyed_hash::Secret;
use super::part::PartKind;
use super::rank::Rank;
use super::state::{InitialReport, Sender};
use super::{Arrival, Session, plain};

const VLLM: &str = "vllm";

/// Fixed in vLLM's reporter.
const VLLM_INTERVAL_SEC: u32 = 600;

/// One body, allowlisted. It still holds guessable hashes, so it is never stored as it is.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    id: SessionId,
    arrival: Arrival,
    body: Body,
}

/// What vLLM's first report says.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub(crate) version: Option<Version>,
    pub(crate) ingress_point: Option<IngressPoint>,
    /// `System::to_plain()`, with null for what was not said.
    pub(crate) system: Value,
    /// `LlmConfig::to_plain()`, likewise.
    pub(crate) llm_config: Value,
}

#[derive(Clone, Debug)]
enum Body {
    Envelope { product: String, envelope: Envelope, is_plain: bool },
    Vllm { sent_at: Timestamp, description: Option<Description> },
}

impl Report {
    pub(crate) fn from_envelope(parsed: Parsed<'_>, arrival: Arrival) -> Self {
        let product = parsed.manifest.map_or(OTHER, |manifest| &manifest.name);
        Self {
            id: parsed.envelope.session_id,
            arrival,
            body: Body::Envelope {
                product: product.to_owned(),
                envelope: parsed.envelope,
                is_plain: parsed.is_plain,
            },
        }
    }

    /// With no description, it is a heartbeat.
    pub(crate) fn from_vllm(
        id: SessionId,
        sent_at: Timestamp,
        description: Option<Description>,
        arrival: Arrival,
    ) -> Self {
        let body = Body::Vllm { sent_at, description };
        Self { id, arrival, body }
    }

    pub(crate) fn arrived_ms(&self) -> i64 {
        self.arrival.at.as_millisecond()
    }

    /// Whether `to_session` will use the secret. Few reports do.
    pub(crate) fn needs_secret(&self) -> bool {
        let Body::Envelope { envelope, .. } = &self.body else {
            return false;
        };
        envelope.events.iter().any(|event| {
            let (origin, config) = match event {
                Event::LlmInitial(initial) => (&initial.origin, Some(&initial.config)),
                Event::LlmHeartbeat(heartbeat) => (&heartbeat.origin, None),
                Event::Exit(exit) => (&exit.origin, None),
                Event::Usage(usage) => {
                    let llm = usage.llm.as_ref();
                    (&usage.origin, llm.and_then(|llm| llm.config.as_ref()))
                }
                Event::VisualGenInitial(_) | Event::VisualGenHeartbeat(_) => return false,
            };
            matches!(origin.deployment_id, DeploymentId::Opaque(_))
                || config.is_some_and(plain::has_private_hash)
        })
    }

    /// `None` for an envelope with no event that this release knows.
    pub(crate) fn to_session(&self, secret: &Secret) -> Option<Session> {
        match &self.body {
            Body::Envelope { product, envelope, is_plain } => {
                let sender = Sender {
                    product: product.clone(),
                    version: known(envelope.version.as_str()),
                    schema: known(envelope.schema_version.label()).filter(|_| !is_plain),
                };
                let level = level_of(envelope);
                let sessions = ranked_events(envelope).map(|(rank, event)| {
                    let mut builder =
                        SessionBuilder::new(&self.arrival, sender.clone(), rank, secret);
                    builder.add_event(event);
                    builder.apply_level(level);
                    builder.finish(self.id)
                });
                sessions.reduce(|mut session, next| {
                    session.merge(&next);
                    session
                })
            }
            Body::Vllm { sent_at, description } => {
                Some(self.vllm_session(*sent_at, description.as_ref(), secret))
            }
        }
    }

    fn vllm_session(
        &self,
        sent_at: Timestamp,
        description: Option<&Description>,
        secret: &Secret,
    ) -> Session {
        let version = description.and_then(|description| description.version.as_ref());
        let sender = Sender {
            product: VLLM.to_owned(),
            version: version.and_then(|version| known(version.as_str())),
            schema: None,
        };
        // A heartbeat says nothing of the version, and must not erase it.
        let rank = Rank {
            is_definitive: description.is_some(),
            sent_ms: sent_at.as_millisecond(),
            ..Rank::default()
        };
        let mut builder = SessionBuilder::new(&self.arrival, sender, rank, secret);
        builder.state.used_llm = true;
        builder.state.has_started = true;
        if let Some(description) = description {
            let system = builder.add_part(PartKind::System, description.system.clone());
            let config = plain::with_settings(description.llm_config.clone());
            let config = builder.add_part(PartKind::Llm, config);
            builder.state.initial_report = InitialReport::Full;
            builder.state.system = rank.of(system);
            builder.state.llm_config = rank.of(config);
            builder.add_ingress_point(description.ingress_point.unwrap_or_default());
        } else {
            // Its rank keeps the time of the newest heartbeat, for the session's duration.
            builder.state.interval_sec = rank.of(VLLM_INTERVAL_SEC);
        }
        builder.finish(self.id)
    }
}

/// Only `hushbeat_usage` states it, and it holds for the other events of its envelope too.
fn level_of(envelope: &Envelope) -> Level {
    let levels = envelope.events.iter().filter_map(|event| match event {
        Event::Usage(usage) => Some(usage.level),
        _ => None,
    });
    levels.min().unwrap_or_default()
}

/// Each event with its rank: after an exit's finality and the envelope's ordinal, the contract's
/// order of kind, `seq`, duration and time.
fn ranked_events(envelope: &Envelope) -> impl Iterator<Item = (Rank, &Event)> {
    let mut shared = Rank { sent_ms: envelope.sent_at.unix_millis(), ..Rank::default() };
    for event in &envelope.events {
        match event {
            Event::Exit(_) => shared.is_definitive = true,
            Event::Usage(usage) => {
                shared.is_definitive |= usage.ending.is_some();
                shared.ordinal = shared.ordinal.max(u64::from(usage.ordinal) + 1)
            }
            _ => {}
        }
    }
    envelope.events.iter().map(move |event| {
        let (step, seq, duration_sec) = match event {
            Event::LlmInitial(_) => (Rank::INITIAL_STEP, 0, 0),
            Event::VisualGenInitial(initial) => {
                (Rank::INITIAL_STEP, 0, initial.summary.session_duration_sec)
            }
            Event::LlmHeartbeat(heartbeat) => (Rank::HEARTBEAT_STEP, heartbeat.seq, 0),
            Event::VisualGenHeartbeat(heartbeat) => {
                let duration_sec = heartbeat.summary.session_duration_sec;
                (Rank::HEARTBEAT_STEP, heartbeat.seq, duration_sec)
            }
            Event::Exit(exit) => {
                let summary = exit.runtimes.as_ref().map(|runtimes| &runtimes.visual_gen);
                (Rank::EXIT_STEP, 0, summary.map_or(0, |s| s.session_duration_sec))
            }
            Event::Usage(usage) => (Rank::USAGE_STEP, 0, usage.session_duration_sec),
        };
        let rank = Rank { step, seq, duration_sec, ..shared };
        (rank, event)
    })
}
