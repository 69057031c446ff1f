//! Encodes results: images as PNG, and clips as MP4 through ffmpeg, or as GIF without it.

use std::io::{self, Cursor, Seek, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use image::buffer::ConvertBuffer;
use image::codecs::gif::{GifEncoder, Repeat};
use image::{Delay, Frame, ImageFormat, RgbImage};

use super::executor::Progress;
use crate::api::ApiError;

/// GIF counts time in hundredths of a second, so both formats can keep this rate exactly.
pub(super) const FRAMES_PER_SECOND: u32 = 10;

/// ffmpeg's default quality smears a small picture, and every encoder understands a bit rate.
const BITS_PER_PIXEL: u64 = 8;

const FFMPEG_POLL: Duration = Duration::from_millis(5);

/// The palette search's speed, from 1 to 30. Its authors advise 10.
const GIF_SPEED: i32 = 10;

#[derive(Clone)]
pub(super) struct Clip {
    pub media_type: &'static str,
    bytes: Bytes,
}

impl IntoResponse for Clip {
    fn into_response(self) -> Response {
        let extension = self.media_type.rsplit('/').next().unwrap_or_default();
        let disposition = format!("inline; filename=\"clip.{extension}\"");
        let headers =
            [(header::CONTENT_TYPE, self.media_type), (header::CONTENT_DISPOSITION, &disposition)];
        (headers, self.bytes).into_response()
    }
}

pub(super) fn pngs(images: &[RgbImage], _: &Progress) -> Result<Vec<Vec<u8>>, ApiError> {
    let png = |image: &RgbImage| {
        let mut bytes = Cursor::new(Vec::new());
        image.write_to(&mut bytes, ImageFormat::Png).map(|()| bytes.into_inner())
    };
    let encoded: Result<_, _> = images.iter().map(png).collect();
    encoded.map_err(|error| ApiError::internal("cannot encode a PNG", error))
}

pub(super) fn clip(frames: &[RgbImage], progress: &Progress) -> Result<Clip, ApiError> {
    let encoded = mp4(frames, progress).and_then(|mp4| match mp4 {
        Some(bytes) => Ok(("video/mp4", bytes)),
        None => Ok(("image/gif", gif(frames)?)),
    });
    progress.check_wanted()?;
    let (media_type, bytes) = encoded
        .map_err(|error| ApiError::internal("cannot encode a clip", format!("{error:#}")))?;
    Ok(Clip { media_type, bytes: bytes.into() })
}

/// `None` when there is no ffmpeg on `PATH`.
fn mp4(frames: &[RgbImage], progress: &Progress) -> Result<Option<Vec<u8>>> {
    let (width, height) = frames.first().context("there are no frames")?.dimensions();
    // Files, not pipes: MP4 is written out of order, and a stuck ffmpeg cannot block a write.
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut input = tempfile::tempfile_in(&folder)?;
    frames.iter().try_for_each(|frame| input.write_all(frame))?;
    input.rewind()?;
    let output = folder.path().join("clip.mp4");
    let bit_rate = u64::from(width * FRAMES_PER_SECOND) * u64::from(height) * BITS_PER_PIXEL;
    let spawned = Command::new("ffmpeg")
        .args(["-f", "rawvideo", "-pixel_format", "rgb24"])
        .args(["-video_size", &format!("{width}x{height}")])
        .args(["-framerate", &FRAMES_PER_SECOND.to_string(), "-i", "-"])
        // Browsers play only 4:2:0, which needs even sides.
        .args(["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p"])
        .args(["-b:v", &bit_rate.to_string(), "-movflags", "+faststart"])
        .arg(&output)
        .stdin(input)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let status = match spawned {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        spawned => wait(spawned.context("cannot run ffmpeg")?, progress)?,
    };
    ensure!(status.success(), "ffmpeg failed ({status}); mend it, or take it off PATH to get GIF");
    Ok(Some(fs::read(output).context("ffmpeg wrote no clip")?))
}

fn wait(mut ffmpeg: Child, progress: &Progress) -> io::Result<ExitStatus> {
    while ffmpeg.try_wait()?.is_none() {
        if progress.check_wanted().is_err() {
            ffmpeg.kill()?;
        }
        thread::sleep(FFMPEG_POLL);
    }
    ffmpeg.wait()
}

fn gif(frames: &[RgbImage]) -> Result<Vec<u8>> {
    let delay = Delay::from_numer_denom_ms(1000, FRAMES_PER_SECOND);
    let mut bytes = Vec::new();
    let mut encoder = GifEncoder::new_with_speed(&mut bytes, GIF_SPEED);
    encoder.set_repeat(Repeat::Infinite)?;
    encoder
        .encode_frames(frames.iter().map(|rgb| Frame::from_parts(rgb.convert(), 0, 0, delay)))?;
    drop(encoder);
    Ok(bytes)
}
