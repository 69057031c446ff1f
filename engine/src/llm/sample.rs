//! Picks each token: greedily, or by temperature and nucleus sampling.

use candle_core::{Result, Tensor, bail};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::executor::{Pick, TokenPicker};

/// Below this, dividing by the temperature risks overflow, and sampling is greedy anyway.
const LEAST_TEMPERATURE: f64 = 1e-5;

#[derive(Clone, Copy)]
pub(super) struct Sampling {
    pub temperature: f64,
    pub top_p: f64,
    pub seed: Option<u64>,
}

/// Each request has its own generator, so that its batch does not change its reply.
pub(super) struct Sampler {
    sampling: Sampling,
    end_tokens: Vec<u32>,
    random: StdRng,
}

impl Sampler {
    pub(super) fn new(sampling: Sampling, end_tokens: Vec<u32>) -> Self {
        let random = StdRng::seed_from_u64(sampling.seed.unwrap_or_else(rand::random));
        Self { sampling, end_tokens, random }
    }

    fn sample(&mut self, logits: &Tensor) -> Result<u32> {
        let Sampling { temperature, top_p, .. } = self.sampling;
        let probabilities =
            candle_nn::ops::softmax_last_dim(&(logits / temperature)?)?.to_vec1()?;
        let candidates = nucleus(&probabilities, top_p as f32);
        let total: f64 = candidates.iter().map(|(_, chance)| f64::from(*chance)).sum();
        let mut left = self.random.random::<f64>() * total;
        let drawn = candidates.iter().find(|(_, chance)| {
            left -= f64::from(*chance);
            left < 0.0
        });
        match drawn.or(candidates.last()) {
            Some((token, _)) => Ok(*token),
            None => bail!("its logits are not numbers"),
        }
    }
}

impl TokenPicker for Sampler {
    fn pick(&mut self, logits: &Tensor) -> Result<Pick> {
        let token = if self.sampling.temperature < LEAST_TEMPERATURE {
            logits.argmax(0)?.to_scalar()?
        } else {
            self.sample(logits)?
        };
        Ok(Pick { token, is_end: self.end_tokens.contains(&token) })
    }
}

/// The fewest likeliest tokens that hold `top_p` of the probability.
fn nucleus(probabilities: &[f32], top_p: f32) -> Vec<(u32, f32)> {
    // Tokens below this cannot hold `1 - top_p` even together, so most need no sorting.
    let floor = 0.5 * (1.0 - top_p) / probabilities.len() as f32;
    let tokens = (0..).zip(probabilities.iter().copied());
    let mut candidates: Vec<_> = tokens.filter(|(_, chance)| *chance > floor).collect();
    if top_p < 1.0 {
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut held = 0.0;
        let last = candidates.iter().position(|(_, chance)| {
            held += chance;
            held >= top_p
        });
        candidates.truncate(last.map_or(usize::MAX, |last| last + 1));
    }
    candidates
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn tokens_are_drawn_as_often_as_temperature_and_top_p_say() {
        let logits = Tensor::new(&[0.1f32, 0.6, 0.3], &Device::Cpu).unwrap().log().unwrap();
        for (temperature, top_p, shares) in [
            (0.0, 1.0, [0.0, 1.0, 0.0]),
            (1.0, 1.0, [0.1, 0.6, 0.3]),
            (0.5, 1.0, [0.01 / 0.46, 0.36 / 0.46, 0.09 / 0.46]),
            (1.0, 0.8, [0.0, 0.6 / 0.9, 0.3 / 0.9]),
            (1.0, 0.0, [0.0, 1.0, 0.0]),
        ] {
            let mut sampler = Sampler::new(Sampling { temperature, top_p, seed: Some(1) }, vec![]);
            let mut seen = [0.0f64; 3];
            for _ in 0..4000 {
                seen[sampler.pick(&logits).unwrap().token as usize] += 1.0 / 4000.0;
            }
            let is_near = seen.iter().zip(shares).all(|(seen, share)| (seen - share).abs() < 0.03);
            assert!(is_near, "temperature {temperature}, top_p {top_p}: {seen:?}");
        }
    }
}
