//! What a host says of the size of an image or video request.

use hushbeat_schemas::ReferenceKind;

/// What a pipeline made of a request, once its defaults were applied.
///
/// Only the bucket of each size is kept. One that is not given, or is zero, is unknown.
///
/// ```
/// let clip = hushbeat_client::VisualShape::default().size(1280, 720).frames(81).steps(40).batch(1);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct VisualShape {
    pub(super) longer_side: u32,
    pub(super) frames: u32,
    pub(super) steps: u32,
    pub(super) batch: u32,
    pub(super) reference: ReferenceKind,
}

impl Default for VisualShape {
    #[inline]
    fn default() -> Self {
        Self { longer_side: 0, frames: 0, steps: 0, batch: 0, reference: ReferenceKind::None }
    }
}

impl VisualShape {
    /// Gives a frame's width and height in pixels.
    #[inline]
    pub fn size(self, width: u32, height: u32) -> Self {
        Self { longer_side: width.max(height), ..self }
    }

    /// Gives the frames in a clip. An image has none.
    #[inline]
    pub fn frames(self, frames: u32) -> Self {
        Self { frames, ..self }
    }

    /// Gives the denoising steps.
    #[inline]
    pub fn steps(self, steps: u32) -> Self {
        Self { steps, ..self }
    }

    /// Gives the number of results that were asked for.
    #[inline]
    pub fn batch(self, batch: u32) -> Self {
        Self { batch, ..self }
    }

    /// Says what the request started from, which by default is nothing.
    #[inline]
    pub fn reference(self, reference: ReferenceKind) -> Self {
        Self { reference, ..self }
    }
}
