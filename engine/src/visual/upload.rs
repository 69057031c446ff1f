//! Decodes an uploaded image and its mask, checking their size before any pixel is read.

use std::io::Cursor;

use axum::body::Bytes;
use image::imageops::{self, FilterType};
use image::{
    DynamicImage, GenericImageView, GrayImage, ImageDecoder, ImageFormat, ImageReader, Luma, Pixel,
    Rgb, RgbImage, Rgba,
};

use super::pipeline::{Reference, Size};
use crate::api::ApiError;

/// JPEG's own limit. It bounds the scratch memory for resizing a long, thin PNG.
const MAX_SIDE: u32 = 65_535;

/// A reference as it arrived.
pub(super) struct Upload {
    /// The parameter that held the image.
    pub param: &'static str,
    pub image: Bytes,
    pub mask: Option<Bytes>,
    pub strength: f64,
}

impl Upload {
    /// The image and its mask, stretched to `size`. Blocks.
    pub(super) fn decode(self, size: Size, max_pixels: usize) -> Result<Reference, ApiError> {
        let Size { width, height } = size;
        let image = decode(self.param, &self.image, max_pixels)?;
        let mask = self.mask.map(|mask| decode("mask", &mask, max_pixels)).transpose()?;
        if let Some(mask) = mask.as_ref().filter(|mask| mask.dimensions() != image.dimensions()) {
            let size_of = |of: &DynamicImage| Size { width: of.width(), height: of.height() };
            let rule = format!("is {}, but the image is {}", size_of(mask), size_of(&image));
            return Err(ApiError::invalid("mask", rule));
        }
        Ok(Reference {
            image: DynamicImage::from(on_white(image))
                .resize_exact(width, height, FilterType::Lanczos3)
                .into_rgb8(),
            mask: mask.map(|mask| {
                imageops::resize(&changeable(mask), width, height, FilterType::Nearest)
            }),
            strength: self.strength,
        })
    }
}

fn decode(param: &str, bytes: &[u8], max_pixels: usize) -> Result<DynamicImage, ApiError> {
    let damaged = |_| ApiError::invalid(param, "is damaged or cut short");
    let format = match image::guess_format(bytes) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
        _ => return Err(ApiError::invalid(param, "must be a PNG or JPEG image")),
    };
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > max_pixels as u64 {
        let limit = format!("over {max_pixels} pixels (visual_gen.max_upload_pixels)");
        return Err(ApiError::invalid(param, format!("is {width}x{height}, {limit}")));
    }
    if width.max(height) > MAX_SIDE {
        return Err(ApiError::invalid(param, format!("has a side over {MAX_SIDE} pixels")));
    }
    if format == ImageFormat::Jpeg && !is_whole_jpeg(bytes) {
        return Err(ApiError::invalid(param, "is damaged or cut short"));
    }
    let orientation = decoder.orientation().map_err(damaged)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// Whether the picture's data reaches its end marker. The decoder would fill in the rest with grey.
fn is_whole_jpeg(mut bytes: &[u8]) -> bool {
    const START_OF_IMAGE: u8 = 0xd8;
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    loop {
        // Segments are skipped by their length, since a thumbnail has an end marker of its own.
        let skipped = match bytes {
            [0xff, START_OF_SCAN, scan @ ..] => {
                return scan.array_windows().any(|at| *at == END_OF_IMAGE);
            }
            [0xff, START_OF_IMAGE, ..] => 2,
            [0xff, 0x01..=0xfe, high, low, ..] => {
                2 + usize::from(u16::from_be_bytes([*high, *low]))
            }
            _ => 1,
        };
        match bytes.get(skipped..) {
            Some(rest) => bytes = rest,
            None => return false,
        }
    }
}

/// The image as it looks on a white page. What is transparent often hides arbitrary colours.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| -> Rgb<u8> {
        let mut page = Rgba([u8::MAX; 4]);
        page.blend(image.get_pixel(x, y));
        page.to_rgb()
    })
}

/// Where a mask allows change: where it is transparent, as OpenAI has it, or, if it has no
/// transparency to give, where it is white, as diffusers has it.
fn changeable(mask: DynamicImage) -> GrayImage {
    if !mask.has_alpha() {
        return mask.into_luma8();
    }
    let mask = mask.into_luma_alpha8();
    GrayImage::from_fn(mask.width(), mask.height(), |x, y| Luma([u8::MAX - mask[(x, y)][1]]))
}
