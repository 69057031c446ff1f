//! Changes a mono signal's sample rate as it arrives, so that only the result is ever held whole.

use anyhow::Result;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};

/// Samples in one transform. It is long enough to keep all of speech's band when downsampling.
const CHUNK: usize = 4096;

pub(super) struct Resampler {
    /// `None` when the rates are equal, and the signal passes untouched.
    filter: Option<Fft<f32>>,
    ratio: f64,
    received: usize,
    pending: Vec<f32>,
    output: Vec<f32>,
}

impl Resampler {
    pub(super) fn new(from: u32, to: u32) -> Result<Self> {
        let window = WindowFunction::BlackmanHarris2;
        let filter = (from != to).then(|| {
            Fft::new_custom(from as usize, to as usize, CHUNK, 1, 1, window, FixedSync::Both)
        });
        Ok(Self {
            filter: filter.transpose()?,
            ratio: f64::from(to) / f64::from(from),
            received: 0,
            pending: Vec::new(),
            output: Vec::new(),
        })
    }

    pub(super) fn push(&mut self, samples: &[f32]) -> Result<()> {
        self.received += samples.len();
        let Some(filter) = &mut self.filter else {
            self.output.extend_from_slice(samples);
            return Ok(());
        };
        self.pending.extend_from_slice(samples);
        let chunks = self.pending.chunks_exact(filter.input_frames_next());
        let used = self.pending.len() - chunks.remainder().len();
        for chunk in chunks {
            let chunk = InterleavedSlice::new(chunk, 1, chunk.len())?;
            self.output.append(&mut filter.process(&chunk, None)?.take_data());
        }
        self.pending.drain(..used);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Vec<f32>> {
        let delay = self.filter.as_ref().map_or(0, Fft::output_delay);
        let end = delay + (self.received as f64 * self.ratio).round() as usize;
        while self.output.len() < end {
            self.push(&[0.0; CHUNK])?;
        }
        self.output.truncate(end);
        self.output.drain(..delay);
        Ok(self.output)
    }
}
