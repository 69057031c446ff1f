//! The requests that every contender records.

use std::hint::black_box;
use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// The facts of one request of each kind. An LLM's times are read off the clock.
pub(crate) struct Request {
    pub(crate) queued: u32,
    pub(crate) active: u32,
    pub(crate) prompt_tokens: u32,
    pub(crate) generated_tokens: u32,
    pub(crate) reused_tokens: u32,
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) frames: u32,
    pub(crate) steps: u32,
    pub(crate) batch: u32,
    pub(crate) phase_seconds: [f64; 4],
}

/// Records a whole successful request, from its endpoint to its latencies.
pub(crate) trait Records: Sync {
    fn llm(&self, request: &Request);
    fn visual(&self, request: &Request);
}

/// What no library can spare: the four readings of the clock that time an LLM request.
pub(crate) struct Floor;

impl Records for Floor {
    fn llm(&self, _: &Request) {
        black_box([(); 4].map(|()| Instant::now()));
    }

    fn visual(&self, _: &Request) {}
}

/// Enough of them that no branch predictor learns their buckets.
pub(crate) fn requests() -> Vec<Request> {
    let mut random = StdRng::seed_from_u64(1);
    let mut between = |least: f64, most: f64| random.random_range(least.ln()..most.ln()).exp();
    let request = |_| Request {
        queued: between(1.0, 64.0) as u32,
        active: between(1.0, 16.0) as u32,
        prompt_tokens: between(16.0, 16_000.0) as u32,
        generated_tokens: between(2.0, 2000.0) as u32,
        reused_tokens: 16,
        width: between(256.0, 4096.0) as u32,
        height: between(256.0, 4096.0) as u32,
        frames: between(1.0, 256.0) as u32,
        steps: between(4.0, 100.0) as u32,
        batch: between(1.0, 8.0) as u32,
        phase_seconds: [(); 4].map(|()| between(0.05, 100.0)),
    };
    (0..8192).map(request).collect()
}
