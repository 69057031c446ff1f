//! What a diffusion model must offer to be served. It knows nothing of queues or file formats.

use std::fmt;
use std::sync::Arc;

use image::{GrayImage, RgbImage};

use crate::api::{ApiError, Params};

/// A model that turns tasks into pictures.
pub(super) trait Pipeline: Send + Sync {
    fn profile(&self) -> &Profile;

    /// Checks the keys of `extra` that it takes. This runs before queueing, so it must be cheap.
    fn plan(self: Arc<Self>, task: Task, extra: Params) -> Result<Box<dyn Generation>, ApiError>;
}

/// One task on its way through a pipeline. Its caller times each phase, and may stop between steps.
pub(super) trait Generation: Send {
    fn task(&self) -> &Task;

    /// The denoising steps that a picture really takes, which an edit has fewer of than it names.
    fn steps(&self) -> usize;

    /// Draws the noise and readies what conditions it. Gives the number of calls to `step`.
    fn prepare(&mut self) -> anyhow::Result<usize>;

    fn step(&mut self) -> anyhow::Result<()>;

    /// The images of a batch, or the frames of a clip.
    fn finish(self: Box<Self>) -> anyhow::Result<Vec<RgbImage>>;
}

/// What requests may ask of a pipeline, and what they get when they do not say.
pub(super) struct Profile {
    pub description: String,
    pub size: Size,
    /// What both sides of a size must divide by.
    pub size_multiple: u32,
    pub steps: usize,
    pub max_steps: usize,
}

/// A request with every default filled in and every limit checked.
pub(crate) struct Task {
    pub size: Size,
    pub steps: usize,
    pub seed: u64,
    pub output: Output,
    pub reference: Option<Reference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    /// So many images. Image `i` has the seed `seed + i`.
    Images(usize),
    /// One clip of so many frames.
    Clip(usize),
}

/// An image to start from, already at the task's size.
pub(crate) struct Reference {
    pub image: RgbImage,
    /// White where the image may change, and black where it is kept.
    pub mask: Option<GrayImage>,
    /// From 0, which keeps the image, to 1, which replaces it with noise.
    pub strength: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub width: u32,
    pub height: u32,
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}
