//! Decodes an uploaded recording to one channel at the model's sample rate.

use std::io::{Cursor, ErrorKind};
use std::ops::RangeInclusive;

use axum::body::Bytes;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::well_known::{FORMAT_ID_FLAC, FORMAT_ID_WAVE};
use symphonia::core::formats::{FormatOptions, FormatReader, TrackType};
use symphonia::core::io::{MediaSourceStream, MediaSourceStreamOptions};
use symphonia::core::meta::MetadataOptions;

use super::codec::{Codec, Decoded};
use super::resample::Resampler;
use crate::api::ApiError;

/// Wider than any recorder's range. The resampler's memory grows with the rate.
const SAMPLE_RATES: RangeInclusive<u32> = 1_000..=768_000;

const FORMATS: &str = "send WAV, FLAC, MP3 or Ogg";

/// The recording's samples at `rate`, with its channels averaged. Blocks.
pub(super) fn decode(file: Bytes, rate: u32, max_seconds: usize) -> Result<Vec<f32>, ApiError> {
    let stream =
        MediaSourceStream::new(Box::new(Cursor::new(file)), MediaSourceStreamOptions::default());
    let mut reader = symphonia::default::get_probe()
        .probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default())
        .map_err(|_| refuse(format!("is damaged, or is not audio of a known kind; {FORMATS}")))?;
    let mut track = Track::open(&*reader)?;
    let mut signal = Signal::new(rate, max_seconds as f64);
    loop {
        match reader.next_packet() {
            Ok(Some(packet)) if packet.track_id == track.id => {
                // Bad packets are skipped, as players do: an MP3 cut from a longer one opens so.
                if let Some(decoded) = track.codec.decode(&packet) {
                    signal.push(&decoded)?;
                }
            }
            Ok(Some(_)) => {}
            Ok(None) => break,
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            // The next of several Ogg streams in a row.
            Err(Error::ResetRequired) => track = Track::open(&*reader)?,
            Err(error) => return Err(refuse(format!("is damaged: {error}"))),
        }
    }
    // A program that writes to a pipe cannot know the length, and declares a huge one.
    let declared = track.declared_seconds.filter(|&seconds| seconds <= signal.max_seconds);
    if let Some(declared) = declared.filter(|declared| declared - signal.seconds > 0.1) {
        let held = signal.seconds;
        let amounts = format!("{held:.1} s of the {declared:.1} s that it declares");
        return Err(refuse(format!("is damaged or cut short: it holds {amounts}")));
    }
    signal.finish()
}

struct Track {
    id: u32,
    codec: Codec,
    /// Only where the format states its length, and does not estimate it.
    declared_seconds: Option<f64>,
}

impl Track {
    fn open(reader: &dyn FormatReader) -> Result<Self, ApiError> {
        let unsupported = || refuse(format!("holds no audio in a supported codec; {FORMATS}"));
        let track = reader.default_track(TrackType::Audio).ok_or_else(unsupported)?;
        let params = track.codec_params.as_ref().and_then(|params| params.audio());
        let params = params.ok_or_else(unsupported)?;
        let codec = Codec::new(params).ok_or_else(unsupported)?;
        let is_exact = [FORMAT_ID_WAVE, FORMAT_ID_FLAC].contains(&reader.format_info().format);
        let length = track.num_frames.zip(params.sample_rate).filter(|_| is_exact);
        let declared_seconds = length.map(|(frames, rate)| frames as f64 / f64::from(rate));
        Ok(Self { id: track.id, codec, declared_seconds })
    }
}

/// The recording so far. Its rate may change on the way, as in files that were joined.
struct Signal {
    rate: u32,
    max_seconds: f64,
    seconds: f64,
    samples: Vec<f32>,
    /// The stretch that is being resampled, and its rate.
    stretch: Option<(u32, Resampler)>,
}

impl Signal {
    fn new(rate: u32, max_seconds: f64) -> Self {
        Self { rate, max_seconds, seconds: 0.0, samples: Vec::new(), stretch: None }
    }

    fn push(&mut self, decoded: &Decoded) -> Result<(), ApiError> {
        let (rate, mono) = (decoded.rate, &decoded.mono);
        if !SAMPLE_RATES.contains(&rate) {
            let (least, most) = SAMPLE_RATES.into_inner();
            return Err(refuse(format!("has a sample rate of {rate}, outside {least} to {most}")));
        }
        self.seconds += mono.len() as f64 / f64::from(rate);
        // The margin is for the rounding of a long sum.
        if self.seconds > self.max_seconds + 1e-3 {
            let most = self.max_seconds;
            return Err(refuse(format!("is longer than {most} s (speech.max_audio_sec)")));
        }
        if !mono.iter().all(|sample| sample.is_finite()) {
            return Err(refuse("is damaged: some of its samples are not numbers"));
        }
        if self.stretch.as_ref().is_some_and(|(current, _)| *current != rate) {
            self.end_stretch()?;
        }
        let (_, resampler) = match &mut self.stretch {
            Some(stretch) => stretch,
            none => none.insert((rate, Resampler::new(rate, self.rate).map_err(failed)?)),
        };
        resampler.push(mono).map_err(failed)
    }

    fn end_stretch(&mut self) -> Result<(), ApiError> {
        if let Some((_, resampler)) = self.stretch.take() {
            self.samples.append(&mut resampler.finish().map_err(failed)?);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<f32>, ApiError> {
        self.end_stretch()?;
        if self.samples.is_empty() {
            return Err(refuse("holds no audio"));
        }
        Ok(self.samples)
    }
}

fn refuse(rule: impl std::fmt::Display) -> ApiError {
    ApiError::invalid("file", rule)
}

fn failed(error: anyhow::Error) -> ApiError {
    ApiError::internal("cannot resample the audio", error)
}
