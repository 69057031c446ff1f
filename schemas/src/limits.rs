//! The bounds of the wire format, and why each has its value.

/// Characters in a short string, the schema's `S`.
pub const SHORT_TEXT_CHARS: usize = 128;
/// Characters in a long string, the schema's `L`.
pub const LONG_TEXT_CHARS: usize = 256;
/// Characters in `visualGenMetricsJson`, as the schema says.
pub const METRICS_JSON_CHARS: usize = 8192;
/// Characters in VisualGen's `featuresJson` and `componentsPresentJson`, as the schema says.
pub const FLAGS_JSON_CHARS: usize = 1024;
/// Bytes of `llmApiConfigJson` that a sender keeps.
pub const SETTINGS_JSON_BYTES: usize = 16_384;
/// Items that a setting's list keeps, at each depth.
pub const SETTING_LIST_ITEMS: usize = 256;
/// Extra-parameter keys in a manifest. The client keeps a bit for each in a request.
pub const EXTRA_PARAM_KEYS: usize = 128;
/// Events in one envelope. Real senders put in three at most.
pub const EVENTS_PER_ENVELOPE: usize = 16;
/// Nesting at which the JSON parser gives up, to spare its stack. Real envelopes reach ten.
pub const JSON_DEPTH: usize = 128;
/// Where a token total stops, so that a million sessions still add up in a 64-bit SQL integer.
pub const TOKEN_TOTAL: u64 = (1 << 43) - 1;
/// Metrics that a manifest declares. With the next two, it keeps the fullest envelope under 256 KiB.
pub const DECLARED_METRICS: usize = 64;
/// Labels, or edges, of one declared metric.
pub const METRIC_LABELS: usize = 32;
/// Characters in a declared metric's name, in one of its labels, and in a bucket's label.
pub const METRIC_WORD_CHARS: usize = 32;
/// Characters in a declared metric's description: a sentence or two.
pub const METRIC_DESCRIPTION_CHARS: usize = 256;
/// An operator's labels on one session. Each is a dimension, so they are few.
pub const OPERATOR_LABELS: usize = 8;
/// Characters in the key of an operator's label.
pub const LABEL_KEY_CHARS: usize = 32;
/// Characters in its value: room for a model's id.
pub const LABEL_VALUE_CHARS: usize = 64;
/// The fewest requests by which two reports differ at the level `coarse`, if they differ at all.
pub const COARSE_BATCH: u64 = 50;
