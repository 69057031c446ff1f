//! Picks the tokens of one window: greedily, among those that Whisper's grammar allows next.

use std::collections::VecDeque;
use std::sync::Arc;

use candle_core::{Result, Tensor};

use super::vocabulary::Vocabulary;
use crate::executor::{Pick, TokenPicker};

const FORBIDDEN: f32 = f32::NEG_INFINITY;

pub(super) struct Picker {
    vocabulary: Arc<Vocabulary>,
    /// What the prompt lacks of the opening, because the language in it was not known.
    opening: VecDeque<Option<u32>>,
    /// The languages to choose among.
    languages: Vec<u32>,
    timestamps: bool,
    transcript: Vec<u32>,
}

impl Picker {
    pub(super) fn new(
        vocabulary: Arc<Vocabulary>,
        opening: &[Option<u32>],
        languages: &[u32],
        timestamps: bool,
    ) -> Self {
        let opening = opening.iter().copied().collect();
        Self {
            vocabulary,
            opening,
            languages: languages.to_vec(),
            timestamps,
            transcript: Vec::new(),
        }
    }

    fn next_of_transcript(&mut self, logits: &mut [f32]) -> u32 {
        let vocabulary = &self.vocabulary;
        let at_start =
            vocabulary.begin_suppress_tokens.iter().filter(|_| self.transcript.is_empty());
        for &token in vocabulary.suppress_tokens.iter().chain(at_start).flatten() {
            logits[token as usize] = FORBIDDEN;
        }
        if self.timestamps {
            self.apply_timestamp_rules(logits);
        }
        let token = likeliest(logits, 0..logits.len() as u32);
        self.transcript.push(token);
        token
    }

    /// A transcript with timestamps is a run of `start text end`, and its times never go back.
    fn apply_timestamp_rules(&self, logits: &mut [f32]) {
        let (end, zero) = (self.vocabulary.end as usize, self.vocabulary.first_timestamp());
        let (others, times) = logits.split_at_mut(zero as usize);
        // The token that turns timestamps off comes just before them.
        others[zero as usize - 1] = FORBIDDEN;
        let latest = self.transcript.iter().rev().find_map(|token| token.checked_sub(zero));
        let latest = latest.unwrap_or(0) as usize;
        match self.transcript[..] {
            [] => {
                others.fill(FORBIDDEN);
                let last_allowed =
                    self.vocabulary.max_initial_timestamp_index.unwrap_or(times.len());
                times.iter_mut().skip(last_allowed).skip(1).for_each(|logit| *logit = FORBIDDEN);
            }
            // A segment has ended: the next may start at the same time, or the window may end.
            [.., text, last] if text < zero && last >= zero => {
                others[..end].fill(FORBIDDEN);
                times[..latest].fill(FORBIDDEN);
            }
            [.., last] if last >= zero => times.fill(FORBIDDEN),
            _ => times[..=latest].fill(FORBIDDEN),
        }
        // Neighbouring times split their likelihood, so they compete with text as one.
        let best_other = others.iter().copied().fold(FORBIDDEN, f32::max);
        if times.iter().map(|logit| (logit - best_other).exp()).sum::<f32>() > 1.0 {
            others.fill(FORBIDDEN);
        }
    }
}

impl TokenPicker for Picker {
    fn pick(&mut self, logits: &Tensor) -> Result<Pick> {
        let mut logits = logits.to_vec1()?;
        let token = match self.opening.pop_front() {
            Some(Some(token)) => token,
            Some(None) => likeliest(&logits, self.languages.iter().copied()),
            None => self.next_of_transcript(&mut logits),
        };
        Ok(Pick { token, is_end: token == self.vocabulary.end })
    }
}

fn likeliest(logits: &[f32], tokens: impl Iterator<Item = u32>) -> u32 {
    let better = |best: u32, token: u32| match logits[token as usize] > logits[best as usize] {
        true => token,
        false => best,
    };
    tokens.reduce(better).unwrap_or_default()
}
