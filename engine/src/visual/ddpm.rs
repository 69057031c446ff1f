//! The unconditional pipeline: a `UNet2DModel` sampled with DDIM, for images, edits and clips.

use std::f64::consts::TAU;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use image::{RgbImage, imageops};

use super::checkpoint::{Checkpoint, LoadError, Part};
use super::ddim::{Ddim, DdimOptions, Step, mix};
use super::noise::Noise;
use super::pipeline::{Generation, Output, Pipeline, Profile, Reference, Size, Task};
use super::unet::Unet;
use crate::api::{ApiError, Params};
use crate::source::ModelSource;

/// Enough for a clear picture; diffusers' 50 take too long on a CPU.
const DEFAULT_STEPS: usize = 20;

/// A clip's noise turns at a fixed pace, so that a short clip is as smooth as a long one.
const FRAMES_PER_TURN: f64 = 64.0;

pub(super) struct Ddpm {
    pub(super) unet: Unet,
    sampler: Ddim,
    profile: Profile,
}

impl Ddpm {
    pub(super) fn load(source: &ModelSource, checkpoint: Checkpoint) -> Result<Self, LoadError> {
        let sampler = Ddim::new(checkpoint.scheduler.clone())
            .context("scheduler_config.json is not usable")
            .map_err(Part::Scheduler.blame())?;
        let unet = (checkpoint.unet_weights(source))
            .and_then(|weights| {
                Unet::load(checkpoint.unet, weights)
                    .context("the UNet's config.json and weights are not usable together")
            })
            .map_err(Part::Unet.blame())?;
        let (width, height) = unet.config().size();
        let size = Size { width, height };
        let profile = Profile {
            description: format!(
                "An unconditional diffusion model for {size} images: it ignores the prompt. \
                 Its clips are interpolations by this image model."
            ),
            size,
            size_multiple: unet.config().size_multiple(),
            steps: DEFAULT_STEPS,
            max_steps: sampler.max_steps(),
        };
        Ok(Self { unet, sampler, profile })
    }
}

impl Pipeline for Ddpm {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn plan(
        self: Arc<Self>,
        task: Task,
        mut extra: Params,
    ) -> Result<Box<dyn Generation>, ApiError> {
        let options = DdimOptions {
            eta: extra.within("eta", 0.0..=1.0)?.unwrap_or_default(),
            use_clipped_model_output: extra.optional("use_clipped_model_output")?.unwrap_or(false),
        };
        Ok(Box::new(Run {
            schedule: self.sampler.schedule(task.steps),
            pipeline: self,
            task,
            options,
            kept: None,
            pictures: Vec::new(),
        }))
    }
}

struct Run {
    pipeline: Arc<Ddpm>,
    task: Task,
    options: DdimOptions,
    schedule: Vec<Step>,
    kept: Option<Kept>,
    pictures: Vec<Picture>,
}

/// What a mask keeps of the reference.
struct Kept {
    image: Tensor,
    /// 1 where the picture may change.
    mask: Tensor,
}

impl Kept {
    fn blend(&self, changed: &Tensor, kept: &Tensor) -> Result<Tensor> {
        Ok((kept + (changed - kept)?.broadcast_mul(&self.mask)?)?)
    }
}

/// An image or frame being denoised.
struct Picture {
    sample: Tensor,
    first_noise: Tensor,
    noise: Noise,
    steps_left: usize,
}

impl Run {
    /// The last steps of the schedule that `strength` leaves to run. Any strength runs one.
    fn steps_at(&self, strength: f64) -> usize {
        let steps = (self.schedule.len() as f64 * strength) as usize;
        steps.max(usize::from(strength > 0.0))
    }

    fn strength(&self) -> f64 {
        self.task.reference.as_ref().map_or(1.0, |reference| reference.strength)
    }

    /// The starting noise of picture `index`, the source of any more, and its strength.
    fn starting_point(&self, index: usize) -> Result<(Tensor, Noise, f64)> {
        let Size { width, height } = self.task.size;
        let shape = (height as usize, width as usize, self.pipeline.unet.config().channels());
        match self.task.output {
            Output::Images(_) => {
                let mut noise = Noise::new(self.task.seed.wrapping_add(index as u64));
                Ok((noise.image(shape)?, noise, self.strength()))
            }
            Output::Clip(frames) => {
                // Every point of a circle through two noises is itself standard Gaussian noise.
                let mut noise = Noise::new(self.task.seed);
                let (from, towards) = (noise.image(shape)?, noise.image(shape)?);
                let (sin, cos) = (TAU * index as f64 / FRAMES_PER_TURN).sin_cos();
                // A clip opens on its reference, and leaves it by degrees.
                let ramp = match self.task.reference {
                    Some(_) if frames > 1 => index as f64 / (frames - 1) as f64,
                    _ => 1.0,
                };
                Ok((mix(cos, &from, sin, &towards)?, noise, ramp * self.strength()))
            }
        }
    }

    fn picture(&self, index: usize, reference: Option<&Tensor>) -> Result<Picture> {
        let (first_noise, noise, strength) = self.starting_point(index)?;
        let steps_left = self.steps_at(strength);
        let first_step = self.schedule.get(self.schedule.len() - steps_left);
        let sample = match (reference, first_step) {
            (Some(image), None) => image.clone(),
            (Some(image), Some(step)) if strength < 1.0 => step.add_noise(image, &first_noise)?,
            _ => first_noise.clone(),
        };
        Ok(Picture { sample, first_noise, noise, steps_left })
    }
}

impl Generation for Run {
    fn task(&self) -> &Task {
        &self.task
    }

    fn steps(&self) -> usize {
        self.steps_at(self.strength())
    }

    fn prepare(&mut self) -> Result<usize> {
        let mut reference = None;
        if let Some(Reference { image, mask, .. }) = &self.task.reference {
            let image = match self.pipeline.unet.config().channels() {
                1 => to_unit_range(&imageops::grayscale(image), self.task.size)?,
                _ => to_unit_range(image, self.task.size)?,
            };
            let image = image.affine(2.0, -1.0)?;
            if let Some(mask) = mask {
                let mask = to_unit_range(mask, self.task.size)?;
                self.kept = Some(Kept { image: image.clone(), mask });
            }
            reference = Some(image);
        }
        let (Output::Images(count) | Output::Clip(count)) = self.task.output;
        let pictures = (0..count).map(|index| self.picture(index, reference.as_ref()));
        self.pictures = pictures.collect::<Result<_>>()?;
        Ok(self.pictures.iter().map(|picture| picture.steps_left).sum())
    }

    fn step(&mut self) -> Result<()> {
        let unfinished = self.pictures.iter_mut().find(|picture| picture.steps_left > 0);
        let picture = unfinished.context("no step is left")?;
        let step = self.schedule[self.schedule.len() - picture.steps_left];
        if let Some(kept) = &self.kept {
            let noised = step.add_noise(&kept.image, &picture.first_noise)?;
            picture.sample = kept.blend(&picture.sample, &noised)?;
        }
        let Ddpm { unet, sampler, .. } = &*self.pipeline;
        let output = unet.forward(&picture.sample, step.timestep)?;
        ensure!(
            output.sum_all()?.to_scalar::<f32>()?.is_finite(),
            "the UNet's output is not finite; its weights may be damaged"
        );
        picture.sample =
            sampler.advance(step, &picture.sample, &output, self.options, &mut picture.noise)?;
        picture.steps_left -= 1;
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Vec<RgbImage>> {
        let finished = |picture: &Picture| match &self.kept {
            Some(kept) => to_image(&kept.blend(&picture.sample, &kept.image)?),
            None => to_image(&picture.sample),
        };
        self.pictures.iter().map(finished).collect()
    }
}

fn to_unit_range(pixels: &[u8], Size { width, height }: Size) -> Result<Tensor> {
    let bytes = Tensor::from_slice(pixels, (height as usize, width as usize, ()), &Device::Cpu)?;
    Ok((bytes.to_dtype(DType::F32)? / 255.0)?)
}

fn to_image(sample: &Tensor) -> Result<RgbImage> {
    let (height, width, _) = sample.dims3()?;
    let levels = sample.affine(127.5, 127.5)?.clamp(0.0, 255.0)?.round()?.to_dtype(DType::U8)?;
    let bytes = levels.broadcast_as((height, width, 3))?.flatten_all()?.to_vec1()?;
    RgbImage::from_raw(width as u32, height as u32, bytes).context("the sample is not an image")
}
