//! Whisper's input: the log-mel spectrogram, as transformers' `WhisperFeatureExtractor` makes it.

use std::f64::consts::TAU;

use candle_core::{Device, Result, Tensor};

/// Every Whisper was trained on this rate, with these frames.
pub(super) const SAMPLE_RATE: u32 = 16_000;
const FRAME: usize = 400;
pub(super) const HOP: usize = 160;
const FREQUENCIES: usize = FRAME / 2 + 1;

/// Frames transformed at once. It bounds the scratch memory of a long recording.
const FRAMES_AT_ONCE: usize = 3000;

/// Whatever is quieter than the loudest by this many powers of ten counts as that quiet.
const DYNAMIC_RANGE: f64 = 8.0;

pub(super) struct Mel {
    /// The windowed Fourier basis: the cosine of each frequency, then the sine.
    fourier: Tensor,
    filters: Tensor,
}

impl Mel {
    pub(super) fn new(bands: usize) -> Result<Self> {
        let basis = |row: usize, column: usize| {
            let turn = TAU * row as f64 / FRAME as f64;
            let (sin, cos) = (turn * (column % FREQUENCIES) as f64).sin_cos();
            let hann = 0.5 - 0.5 * turn.cos();
            hann * if column < FREQUENCIES { cos } else { sin }
        };
        Ok(Self {
            fourier: matrix(FRAME, 2 * FREQUENCIES, basis)?,
            filters: matrix(FREQUENCIES, bands, |row, band| filter(row, band, bands))?,
        })
    }

    /// `(frames, bands)`, after padding the recording with silence to `min_frames`.
    pub(super) fn spectrogram(&self, mut samples: Vec<f32>, min_frames: usize) -> Result<Tensor> {
        samples.resize(samples.len().max(min_frames * HOP).max(FRAME), 0.0);
        let (length, frames) = (samples.len(), samples.len() / HOP);
        // Frames are centred on their hop, so each end is mirrored for half a frame.
        let before: Vec<f32> = samples[1..=FRAME / 2].iter().rev().copied().collect();
        let after: Vec<f32> = samples[..length - 1].iter().rev().take(FRAME / 2).copied().collect();
        samples.splice(..0, before);
        samples.extend(after);
        let padded = Tensor::from_vec(samples, length + FRAME, &Device::Cpu)?;
        let windows = padded.unfold(0, FRAME, HOP)?.narrow(0, 0, frames)?;
        let mut parts = Vec::new();
        for part in windows.chunk(frames.div_ceil(FRAMES_AT_ONCE), 0)? {
            let squares = part.contiguous()?.matmul(&self.fourier)?.sqr()?.chunk(2, 1)?;
            let power = (&squares[0] + &squares[1])?.matmul(&self.filters)?;
            parts.push((power.maximum(1e-10)?.log()? / std::f64::consts::LN_10)?);
        }
        let levels = Tensor::cat(&parts, 0)?;
        let loudest = f64::from(levels.max_all()?.to_scalar::<f32>()?);
        levels.maximum(loudest - DYNAMIC_RANGE)?.affine(0.25, 1.0)
    }
}

/// The weight of a frequency in a band: triangles of equal area, evenly spaced in mels.
fn filter(frequency: usize, band: usize, bands: usize) -> f64 {
    // Slaney's scale is linear up to 1 kHz, which is 15 mels, and logarithmic above.
    let log_step = 6.4f64.ln() / 27.0;
    let top = 15.0 + (f64::from(SAMPLE_RATE) / 2000.0).ln() / log_step;
    let edge = |index: usize| match top * index as f64 / (bands + 1) as f64 {
        mels @ ..15.0 => mels * 1000.0 / 15.0,
        mels => 1000.0 * ((mels - 15.0) * log_step).exp(),
    };
    let (low, peak, high) = (edge(band), edge(band + 1), edge(band + 2));
    let hertz = frequency as f64 * f64::from(SAMPLE_RATE) / FRAME as f64;
    let height = ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak));
    height.max(0.0) * 2.0 / (high - low)
}

fn matrix(rows: usize, columns: usize, at: impl Fn(usize, usize) -> f64) -> Result<Tensor> {
    let values = (0..rows * columns).map(|index| at(index / columns, index % columns) as f32);
    Tensor::from_iter(values, &Device::Cpu)?.reshape((rows, columns))
}
