//! The DDIM sampler (Song, Meng and Ermon, 2020), as diffusers' `DDIMScheduler` runs it.

use std::f64::consts::FRAC_PI_2;

use anyhow::ensure;
use candle_core::{Result, Tensor};
use serde::Deserialize;

use super::noise::Noise;

/// Far above any published schedule, and small enough to tabulate.
const MAX_TRAIN_TIMESTEPS: usize = 100_000;

/// A `scheduler_config.json`, with diffusers' defaults. DDPM's and DDIM's describe the same noise.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(super) struct DdimConfig {
    num_train_timesteps: usize,
    beta_start: f64,
    beta_end: f64,
    beta_schedule: BetaSchedule,
    trained_betas: Option<Vec<f64>>,
    clip_sample: bool,
    clip_sample_range: f64,
    set_alpha_to_one: bool,
    steps_offset: usize,
    prediction_type: Prediction,
    timestep_spacing: Spacing,
    thresholding: bool,
    rescale_betas_zero_snr: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum BetaSchedule {
    Linear,
    ScaledLinear,
    SquaredcosCapV2,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Prediction {
    Epsilon,
    Sample,
    #[serde(rename = "v_prediction")]
    Velocity,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Spacing {
    Leading,
    Trailing,
    Linspace,
}

impl Default for DdimConfig {
    fn default() -> Self {
        Self {
            num_train_timesteps: 1000,
            beta_start: 0.0001,
            beta_end: 0.02,
            beta_schedule: BetaSchedule::Linear,
            trained_betas: None,
            clip_sample: true,
            clip_sample_range: 1.0,
            set_alpha_to_one: true,
            steps_offset: 0,
            prediction_type: Prediction::Epsilon,
            timestep_spacing: Spacing::Leading,
            thresholding: false,
            rescale_betas_zero_snr: false,
        }
    }
}

impl DdimConfig {
    /// The variance of the noise that training added at `timestep`.
    fn beta(&self, timestep: usize) -> f64 {
        let count = self.num_train_timesteps as f64;
        let between =
            |start: f64, end: f64| start + (end - start) * timestep as f64 / (count - 1.0);
        let cosine = |at: usize| ((at as f64 / count + 0.008) / 1.008 * FRAC_PI_2).cos().powi(2);
        match (&self.trained_betas, self.beta_schedule) {
            (Some(betas), _) => betas.get(timestep).copied().unwrap_or(f64::NAN),
            (_, BetaSchedule::Linear) => between(self.beta_start, self.beta_end),
            (_, BetaSchedule::ScaledLinear) => {
                between(self.beta_start.sqrt(), self.beta_end.sqrt()).powi(2)
            }
            (_, BetaSchedule::SquaredcosCapV2) => {
                (1.0 - cosine(timestep + 1) / cosine(timestep)).min(0.999)
            }
        }
    }
}

/// The choices of `DDIMPipeline.__call__`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct DdimOptions {
    /// How much fresh noise a step adds: 0 is none, and 1 is as much as DDPM.
    pub(super) eta: f64,
    /// Whether to derive the noise again from the clipped image.
    pub(super) use_clipped_model_output: bool,
}

/// One step of a run. A "signal" is the share of a sample's variance that is not noise.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) timestep: usize,
    signal: f64,
    next_signal: f64,
}

impl Step {
    /// `image` as this step expects to find it.
    pub(super) fn add_noise(&self, image: &Tensor, noise: &Tensor) -> Result<Tensor> {
        mix(self.signal.sqrt(), image, (1.0 - self.signal).sqrt(), noise)
    }
}

pub(super) struct Ddim {
    config: DdimConfig,
    /// The signal at each training timestep.
    signals: Vec<f64>,
}

impl Ddim {
    pub(super) fn new(config: DdimConfig) -> anyhow::Result<Self> {
        ensure!(!config.thresholding, "thresholding is not supported");
        ensure!(!config.rescale_betas_zero_snr, "rescale_betas_zero_snr is not supported");
        ensure!(
            (2..=MAX_TRAIN_TIMESTEPS).contains(&config.num_train_timesteps),
            "num_train_timesteps must be from 2 to {MAX_TRAIN_TIMESTEPS}"
        );
        ensure!(config.clip_sample_range > 0.0, "clip_sample_range must be above 0");
        let mut signals = Vec::new();
        for timestep in 0..config.num_train_timesteps {
            let beta = config.beta(timestep);
            ensure!(beta > 0.0 && beta < 1.0, "every timestep needs a beta between 0 and 1");
            signals.push(signals.last().unwrap_or(&1.0) * (1.0 - beta));
        }
        Ok(Self { config, signals })
    }

    pub(super) fn max_steps(&self) -> usize {
        self.signals.len()
    }

    /// A run of `count` steps, from 1 to [`Self::max_steps`], noisiest first.
    pub(super) fn schedule(&self, count: usize) -> Vec<Step> {
        let trained = self.signals.len();
        let stride = trained / count;
        let last_signal = if self.config.set_alpha_to_one { 1.0 } else { self.signals[0] };
        let step = |index: usize| {
            let nearest = |at: f64| at.round_ties_even() as usize;
            let timestep = match self.config.timestep_spacing {
                Spacing::Leading => (index * stride).saturating_add(self.config.steps_offset),
                Spacing::Trailing => nearest(((index + 1) * trained) as f64 / count as f64) - 1,
                Spacing::Linspace => {
                    nearest((index * (trained - 1)) as f64 / (count - 1).max(1) as f64)
                }
            };
            let timestep = timestep.min(trained - 1);
            let next = timestep.checked_sub(stride);
            Step {
                timestep,
                signal: self.signals[timestep],
                next_signal: next.map_or(last_signal, |next| self.signals[next]),
            }
        };
        (0..count).rev().map(step).collect()
    }

    /// The sample that follows `sample`, given the model's `output` for it.
    pub(super) fn advance(
        &self,
        step: Step,
        sample: &Tensor,
        output: &Tensor,
        options: DdimOptions,
        noise: &mut Noise,
    ) -> Result<Tensor> {
        let (image_gain, noise_gain) = (step.signal.sqrt(), (1.0 - step.signal).sqrt());
        let noise_around = |image| mix(1.0 / noise_gain, sample, -image_gain / noise_gain, image);
        let (mut image, mut epsilon) = match self.config.prediction_type {
            Prediction::Epsilon => {
                (mix(1.0 / image_gain, sample, -noise_gain / image_gain, output)?, output.clone())
            }
            Prediction::Sample => (output.clone(), noise_around(output)?),
            Prediction::Velocity => (
                mix(image_gain, sample, -noise_gain, output)?,
                mix(image_gain, output, noise_gain, sample)?,
            ),
        };
        if self.config.clip_sample {
            image = image.clamp(-self.config.clip_sample_range, self.config.clip_sample_range)?;
        }
        if options.use_clipped_model_output {
            epsilon = noise_around(&image)?;
        }
        let fresh_variance = options.eta.powi(2) * (1.0 - step.next_signal) / (1.0 - step.signal)
            * (1.0 - step.signal / step.next_signal);
        let kept_variance = (1.0 - step.next_signal - fresh_variance).max(0.0);
        let next = mix(step.next_signal.sqrt(), &image, kept_variance.sqrt(), &epsilon)?;
        if options.eta == 0.0 {
            return Ok(next);
        }
        mix(1.0, &next, fresh_variance.sqrt(), &noise.image(sample.dims3()?)?)
    }
}

/// A weighted sum of two tensors.
pub(super) fn mix(a_gain: f64, a: &Tensor, b_gain: f64, b: &Tensor) -> Result<Tensor> {
    (a * a_gain)? + (b * b_gain)?
}
