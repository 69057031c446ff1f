//! The requests that every contender records.

use hushbeat_client::{ReferenceKind, Tokens, VisualShape};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// The facts of one request of each kind. An LLM's times are read off the clock.
pub(crate) struct Request {
    pub(crate) queued: u32,
    pub(crate) active: u32,
    pub(crate) tokens: Tokens,
    pub(crate) shape: VisualShape,
    pub(crate) phase_seconds: [f64; 4],
}

/// Records a whole successful request, from its endpoint to its latencies.
pub(crate) trait Records: Sync {
    fn llm(&self, request: &Request);
    fn visual(&self, request: &Request);
}

/// Enough of them that no branch predictor learns their buckets.
pub(crate) fn requests() -> Vec<Request> {
    let mut random = StdRng::seed_from_u64(1);
    let mut between = |least: f64, most: f64| random.random_range(least.ln()..most.ln()).exp();
    let request = |_| Request {
        queued: between(1.0, 64.0) as u32,
        active: between(1.0, 16.0) as u32,
        tokens: Tokens {
            prompt: between(16.0, 16_000.0) as u32,
            generated: between(2.0, 2000.0) as u32,
            reused: 16,
        },
        shape: VisualShape {
            size: Some((between(256.0, 4096.0) as u32, between(256.0, 4096.0) as u32)),
            frames: between(1.0, 256.0) as u32,
            steps: between(4.0, 100.0) as u32,
            batch: between(1.0, 8.0) as u32,
            reference: ReferenceKind::None,
        },
        phase_seconds: [(); 4].map(|()| between(0.05, 100.0)),
    };
    (0..8192).map(request).collect()
}
