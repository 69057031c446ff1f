//! The buckets that stand in for exact sizes.

use crate::Vocabulary;

vocabulary! {
    /// The longer side of a frame, in pixels.
    pub enum Resolution {
        Le512 = "le_512",
        Le1024 = "le_1024",
        Le2048 = "le_2048",
        Le4096 = "le_4096",
        Gt4096 = "gt_4096",
        Unknown = "unknown",
    }

    /// Frames in a clip.
    pub enum FrameCount {
        Le16 = "le_16",
        Le64 = "le_64",
        Le128 = "le_128",
        Le256 = "le_256",
        Gt256 = "gt_256",
        Unknown = "unknown",
    }

    /// Denoising steps.
    pub enum StepCount {
        Le10 = "le_10",
        Le30 = "le_30",
        Le50 = "le_50",
        Le100 = "le_100",
        Gt100 = "gt_100",
        Unknown = "unknown",
    }

    /// Results that one request asks for.
    pub enum BatchSize {
        Le1 = "le_1",
        Le2 = "le_2",
        Le4 = "le_4",
        Le8 = "le_8",
        Gt8 = "gt_8",
        Unknown = "unknown",
    }

    /// The share of attention that is skipped.
    pub enum Sparsity {
        Le25Percent = "le_0.25",
        Le50Percent = "le_0.5",
        Le75Percent = "le_0.75",
        Le100Percent = "le_1.0",
        Gt100Percent = "gt_1.0",
        Unknown = "unknown",
    }
    default Unknown, fallback Unknown, spelling Exact;

    /// The length of a recording, in seconds.
    pub enum AudioLength {
        Le10 = "le_10",
        Le30 = "le_30",
        Le120 = "le_120",
        Le600 = "le_600",
        Gt600 = "gt_600",
        Unknown = "unknown",
    }

    /// Tokens in a prompt or a reply.
    pub enum TokenLength {
        Le32 = "le_32",
        Le128 = "le_128",
        Le512 = "le_512",
        Le2048 = "le_2048",
        Le8192 = "le_8192",
        Le32768 = "le_32768",
        Le131072 = "le_131072",
        Gt131072 = "gt_131072",
    }
}

/// The member for the first edge that is at least `value`, or the one after the last edge.
#[inline]
fn bucket<V: Vocabulary, N: PartialOrd>(value: N, edges: &[N]) -> V {
    V::ALL[edges.iter().filter(|edge| value > **edge).count()]
}

macro_rules! positive_buckets {
    ($($name:ident: $edges:expr;)+) => {$(
        impl $name {
            /// The bucket of `value`. Zero, negative and non-finite values are unknown.
            #[inline]
            pub fn of(value: impl Into<f64>) -> Self {
                let value = value.into();
                if value > 0.0 && value.is_finite() { bucket(value, &$edges) } else { Self::Unknown }
            }
        }
    )+};
}

positive_buckets! {
    Resolution: [512.0, 1024.0, 2048.0, 4096.0];
    FrameCount: [16.0, 64.0, 128.0, 256.0];
    StepCount: [10.0, 30.0, 50.0, 100.0];
    BatchSize: [1.0, 2.0, 4.0, 8.0];
    AudioLength: [10.0, 30.0, 120.0, 600.0];
}

impl Sparsity {
    /// The bucket of `share`. Negative and non-finite values are unknown.
    pub fn of(share: f64) -> Self {
        if share >= 0.0 && share.is_finite() {
            bucket(share, &[0.25, 0.5, 0.75, 1.0])
        } else {
            Self::Unknown
        }
    }
}

impl TokenLength {
    /// The bucket of `tokens`.
    #[inline]
    pub fn of(tokens: u64) -> Self {
        bucket(tokens, &[32, 128, 512, 2048, 8192, 32_768, 131_072])
    }
}
