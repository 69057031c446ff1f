//! Transcribes a recording a window at a time, each window being one job for the executor.
//!
//! A recording that fits one window is decoded without timestamps. A longer one is decoded with
//! them, so that each window can start where the last complete sentence of the one before ended.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use candle_core::Tensor;

use super::mel::SAMPLE_RATE;
use super::picker::Picker;
use super::whisper::FRAMES_PER_POSITION;
use super::{SpeechModel, audio};
use crate::api::ApiError;
use crate::executor::{Event, Features, Finish, Goal, Input};
use crate::llm::Usage;
use crate::telemetry::RequestTally;

pub(super) struct Recording {
    /// `(frames, bands)`, at least a window long.
    spectrogram: Tensor,
    pub length: Duration,
}

pub(super) struct Transcript {
    pub text: String,
    /// Its prompt is the tokens that opened each window.
    pub usage: Usage,
    /// `Length` if any window ran out of room.
    pub finish: Finish,
}

/// What the decoder made of one window.
struct Decoded {
    opening: Vec<u32>,
    /// Without the token that ends it.
    reply: Vec<u32>,
    finish: Finish,
}

impl SpeechModel {
    /// Blocks.
    pub(super) fn listen(&self, file: Bytes, max_seconds: usize) -> Result<Recording, ApiError> {
        let samples = audio::decode(file, SAMPLE_RATE, max_seconds)?;
        let length = Duration::from_secs_f64(samples.len() as f64 / f64::from(SAMPLE_RATE));
        let spectrogram = self.mel.spectrogram(samples, self.window_frames).map_err(failed)?;
        Ok(Recording { spectrogram, length })
    }

    /// The first window decides among several `languages`.
    pub(super) async fn transcribe(
        &self,
        Recording { spectrogram, .. }: &Recording,
        mut languages: Vec<u32>,
        record: &mut RequestTally,
    ) -> Result<Transcript, ApiError> {
        let frames = spectrogram.dim(0).map_err(failed)?;
        let timestamps = frames > self.window_frames;
        let (mut usage, mut finish) = (Usage::default(), Finish::Stop);
        let mut words = Vec::new();
        let mut start = 0;
        while start < frames {
            let length = self.window_frames.min(frames - start);
            let window = (spectrogram.narrow(0, start, length))
                .and_then(|window| window.pad_with_zeros(0, 0, self.window_frames - length))
                .map_err(failed)?;
            let decoded = self.decode(window, &languages, timestamps, record).await?;
            languages.retain(|token| decoded.opening.contains(token));
            usage.prompt_tokens += decoded.opening.len();
            usage.completion_tokens +=
                decoded.reply.len() + usize::from(decoded.finish == Finish::Stop);
            if decoded.finish == Finish::Length {
                finish = Finish::Length;
            }
            let (kept, positions) = settled(&decoded.reply, self.vocabulary.first_timestamp());
            words.extend(kept.iter().filter(|&&token| token < self.vocabulary.end));
            start += positions.map_or(length, |positions| positions * FRAMES_PER_POSITION);
        }
        let text = self.tokenizer.decode(&words, true).map_err(failed)?.trim().to_owned();
        Ok(Transcript { text, usage, finish })
    }

    async fn decode(
        &self,
        window: Tensor,
        languages: &[u32],
        timestamps: bool,
        record: &mut RequestTally,
    ) -> Result<Decoded, ApiError> {
        let known_language = (languages.len() == 1).then(|| languages[0]);
        let opening = self.vocabulary.opening(known_language, timestamps);
        let mut tokens: Vec<u32> = opening.iter().map_while(|token| *token).collect();
        let picker = Picker::new(
            Arc::clone(&self.vocabulary),
            &opening[tokens.len()..],
            languages,
            timestamps,
        );
        let features =
            Features { values: window, positions: self.window_frames / FRAMES_PER_POSITION };
        let mut job = self.executor.submit(
            Input::Features { features, decoder_prompt: tokens.clone() },
            Goal::Generate {
                max_tokens: self.executor.capacity().room_after(tokens.len()),
                picker: Box::new(picker),
            },
        )?;
        record.queued();
        let finish = loop {
            match job.next().await? {
                Event::Scheduled { .. } => record.started(),
                Event::Token { token, finish } => {
                    record.first_token();
                    tokens.extend((token != self.vocabulary.end).then_some(token));
                    if let Some(finish) = finish {
                        break finish;
                    }
                }
                Event::Exported(_) => {}
            }
        };
        let reply = tokens.split_off(opening.len().min(tokens.len()));
        Ok(Decoded { opening: tokens, reply, finish })
    }
}

/// The part of a window's reply to keep. If the window ends in mid-sentence, that is its complete
/// segments, and the encoder position at which they end.
fn settled(reply: &[u32], first_timestamp: u32) -> (&[u32], Option<usize>) {
    let is_time = |token: &u32| *token >= first_timestamp;
    let ends_a_segment = matches!(reply, [.., text, time] if !is_time(text) && is_time(time));
    // One segment's end and the next one's start are the only timestamps that stand together.
    let boundary = reply.windows(2).rposition(|pair| pair.iter().all(is_time));
    match boundary.filter(|&at| !ends_a_segment && reply[at] > first_timestamp) {
        Some(at) => (&reply[..at], Some((reply[at] - first_timestamp) as usize)),
        None => (reply, None),
    }
}

fn failed(error: impl std::fmt::Display) -> ApiError {
    ApiError::internal("the transcription failed", error)
}

#[cfg(test)]
mod tests {
    use super::settled;

    #[test]
    fn a_window_is_kept_up_to_its_last_complete_segment() {
        // From 100 up, these are timestamps.
        for (case, reply, kept, resume_at) in [
            ("no timestamps", &[1, 2][..], 2, None),
            ("nothing", &[], 0, None),
            ("one unfinished segment", &[100, 1, 2], 3, None),
            ("ends with a segment", &[100, 1, 150, 150, 2, 170], 6, None),
            ("ends in mid-sentence", &[100, 1, 150, 155, 2], 2, Some(50)),
            ("ends as one starts", &[100, 1, 150, 150, 2, 170, 170], 5, Some(70)),
            ("would never move on", &[100, 100, 1], 3, None),
        ] {
            assert_eq!(settled(reply, 100), (&reply[..kept], resume_at), "{case}");
        }
    }
}
