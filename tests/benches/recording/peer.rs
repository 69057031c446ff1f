//! The same counters and histograms in a general metrics library, with every handle resolved
//! beforehand. It is spared the queue peaks, for which neither library has an instrument.

use std::time::Instant;

use hushbeat_schemas::{
    BatchSize, FrameCount, LlmScale, Resolution, Scale, StepCount, TokenLength, Vocabulary,
};

use crate::workload::{Records, Request};

/// A name, and the value of its one label.
pub(crate) type Series = (&'static str, &'static str);

pub(crate) trait Library {
    type Counter: Sync;
    type Histogram: Sync;

    fn counter(&self, series: Series) -> Self::Counter;
    fn histogram(&self, series: Series, edges: &[f64]) -> Self::Histogram;
    fn add(counter: &Self::Counter, amount: u32);
    fn observe(histogram: &Self::Histogram, seconds: f64);
}

#[derive(Clone, Copy)]
pub(crate) enum Edges {
    /// hushbeat's own.
    Same,
    /// A usual dozen, which are much quicker to search.
    Few,
}

impl Edges {
    fn llm_and_visual(self) -> [Vec<f64>; 2] {
        let growing = |first: f64, factor: f64, count: i32| {
            (0..count).map(|index| first * factor.powi(index)).collect()
        };
        match self {
            Self::Same => [
                (0..LlmScale::OVERFLOW).map(LlmScale::upper_edge_sec).collect(),
                growing(0.001, 1.1, 180),
            ],
            Self::Few => [growing(0.005, 2.5, 12), growing(0.005, 2.5, 12)],
        }
    }
}

pub(crate) struct Peer<L: Library> {
    llm_counts: [L::Counter; 3],
    tokens: [L::Counter; 3],
    prompt_lengths: Vec<L::Counter>,
    output_lengths: Vec<L::Counter>,
    llm_phases: [L::Histogram; 4],
    visual_counts: [L::Counter; 4],
    resolutions: Vec<L::Counter>,
    frames: Vec<L::Counter>,
    steps: Vec<L::Counter>,
    batches: Vec<L::Counter>,
    visual_phases: [L::Histogram; 4],
}

fn buckets<V: Vocabulary, L: Library>(library: &L, name: &'static str) -> Vec<L::Counter> {
    V::ALL.iter().map(|bucket| library.counter((name, bucket.label()))).collect()
}

impl<L: Library> Peer<L> {
    pub(crate) fn new(library: &L, edges: Edges) -> Self {
        let [llm_edges, visual_edges] = edges.llm_and_visual();
        let counter = |series| library.counter(series);
        Self {
            llm_counts: [("endpoint", "chat"), ("requests", "llm"), ("finish", "stop")]
                .map(counter),
            tokens: ["prompt", "generated", "reused"].map(|kind| counter(("tokens", kind))),
            prompt_lengths: buckets::<TokenLength, L>(library, "prompt_length"),
            output_lengths: buckets::<TokenLength, L>(library, "output_length"),
            llm_phases: ["queue", "first_token", "inter_token", "total"]
                .map(|phase| library.histogram(("llm_latency", phase), &llm_edges)),
            visual_counts: [
                ("endpoint", "videos"),
                ("requests", "video"),
                ("reference", "none"),
                ("extra_key", "stg_scale"),
            ]
            .map(counter),
            resolutions: buckets::<Resolution, L>(library, "resolution"),
            frames: buckets::<FrameCount, L>(library, "frames"),
            steps: buckets::<StepCount, L>(library, "steps"),
            batches: buckets::<BatchSize, L>(library, "batch"),
            visual_phases: ["denoise", "generation", "post_denoise", "pre_denoise"]
                .map(|phase| library.histogram(("visual_latency", phase), &visual_edges)),
        }
    }
}

impl<L: Library> Records for Peer<L> {
    fn llm(&self, request: &Request) {
        let [arrived, started, first_token, ended] = [(); 4].map(|()| Instant::now());
        let (prompt, generated) = (request.prompt_tokens, request.generated_tokens);
        self.llm_counts.iter().for_each(|counter| L::add(counter, 1));
        for (total, count) in self.tokens.iter().zip([prompt, generated, request.reused_tokens]) {
            L::add(total, count);
        }
        L::add(&self.prompt_lengths[TokenLength::of(prompt.into()).index()], 1);
        L::add(&self.output_lengths[TokenLength::of(generated.into()).index()], 1);
        let seconds = [
            (started - arrived).as_secs_f64(),
            (first_token - arrived).as_secs_f64(),
            (ended - first_token).as_secs_f64() / f64::from(generated - 1),
            (ended - arrived).as_secs_f64(),
        ];
        for (phase, seconds) in self.llm_phases.iter().zip(seconds) {
            L::observe(phase, seconds);
        }
    }

    fn visual(&self, request: &Request) {
        let longer_side = request.width.max(request.height);
        self.visual_counts.iter().for_each(|counter| L::add(counter, 1));
        L::add(&self.resolutions[Resolution::of(longer_side).index()], 1);
        L::add(&self.frames[FrameCount::of(request.frames).index()], 1);
        L::add(&self.steps[StepCount::of(request.steps).index()], 1);
        L::add(&self.batches[BatchSize::of(request.batch).index()], 1);
        for (phase, seconds) in self.visual_phases.iter().zip(request.phase_seconds) {
            L::observe(phase, seconds);
        }
    }
}
