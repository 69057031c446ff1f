//! Uploaded images: every kind of pixel, every kind of damage, and masks.

use std::io::Cursor;

use axum::body::Bytes;
use image::ImageFormat::{Gif, Jpeg, Png};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage};

use crate::api::ApiError;
use crate::visual::pipeline::{Reference, Size};
use crate::visual::upload::Upload;

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Bytes {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner().into()
}

fn decode(image: Bytes, mask: Option<Bytes>) -> Result<Reference, ApiError> {
    let upload = Upload { param: "image", image, mask, strength: 0.5 };
    upload.decode(Size { width: 8, height: 8 }, 64 * 64)
}

/// Black on the left and white on the right.
fn halves(side: u32) -> DynamicImage {
    RgbImage::from_fn(side, side, |x, _| Rgb([if x < side / 2 { 0 } else { 255 }; 3])).into()
}

fn left_and_right(image: &RgbImage) -> (u8, u8) {
    (image[(0, 0)][1] / 16, image[(7, 0)][1] / 16)
}

#[test]
fn every_kind_of_pixel_gives_the_same_picture() {
    let source = halves(32);
    let transparent_right =
        RgbaImage::from_fn(32, 32, |x, _| Rgba([0, 0, 0, 255 * u8::from(x < 16)]));
    for (case, file) in [
        ("RGB", encoded(source.clone(), Png)),
        ("16 bits", encoded(source.to_rgba16(), Png)),
        ("grey", encoded(source.to_luma8(), Png)),
        ("transparent", encoded(transparent_right, Png)),
        ("JPEG", encoded(source.clone(), Jpeg)),
        ("grey JPEG", encoded(source.to_luma8(), Jpeg)),
        (
            "JPEG with a trailer",
            [&encoded(source.clone(), Jpeg)[..], b"\xff\xdamore"].concat().into(),
        ),
    ] {
        assert_eq!(left_and_right(&decode(file, None).unwrap().image), (0, 15), "{case}");
    }
}

#[test]
fn a_photo_is_turned_as_its_camera_says() {
    let upside_down = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x03\0\0\0\0\0\0\0";
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new(&mut file);
    encoder.set_exif_metadata(upside_down.to_vec()).unwrap();
    halves(32).write_with_encoder(encoder).unwrap();
    assert_eq!(left_and_right(&decode(file.into(), None).unwrap().image), (15, 0));
}

#[test]
fn a_file_cut_anywhere_in_its_picture_is_refused() {
    // A PNG's last 20 bytes are checksums and its end marker.
    for (format, trailer) in [(Png, 20), (Jpeg, 0)] {
        let file = encoded(halves(16), format);
        for length in 0..file.len() - trailer {
            assert!(decode(file.slice(..length), None).is_err(), "{format:?} cut to {length}");
        }
    }
}

#[test]
fn refusals_name_their_cause() {
    let png = |side| encoded(halves(side), Png);
    // Only its header is left, so this is refused before any decoding.
    let large = png(65).slice(..48);
    for (image, mask, cause) in [
        (encoded(halves(8), Gif), None, "`image` must be a PNG or JPEG"),
        (large, None, "65x65, over 4096 pixels (visual_gen.max_upload_pixels)"),
        (png(8), Some(png(16)), "`mask` is 16x16, but the image is 8x8"),
        (png(8), Some("text".into()), "`mask` must be a PNG or JPEG"),
    ] {
        let error = decode(image, mask).err().unwrap();
        assert!(error.message().contains(cause), "{}", error.message());
    }
}

#[test]
fn a_mask_frees_what_is_transparent_or_else_what_is_white() {
    let transparent_right =
        RgbaImage::from_fn(16, 16, |x, _| Rgba([255, 255, 255, 255 * u8::from(x < 8)]));
    for mask in [encoded(transparent_right, Png), encoded(halves(16), Png)] {
        let mask = decode(encoded(halves(16), Png), Some(mask)).unwrap().mask.unwrap();
        assert_eq!((mask[(3, 0)], mask[(4, 0)]), (Luma([0]), Luma([255])));
    }
}
