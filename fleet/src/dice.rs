//! The seeded source of every choice.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A named generator, so that a seed gives the same fleet after an upgrade of `rand`.
pub(super) struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub(super) fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    /// As likely in each order of magnitude.
    pub(super) fn scaled(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub(super) fn chance(&mut self, probability: f64) -> bool {
        self.between(0.0, 1.0) < probability
    }

    /// Rounds up or down, so that the mean is kept.
    pub(super) fn round(&mut self, amount: f64) -> u32 {
        self.between(amount, amount + 1.0) as u32
    }

    pub(super) fn pick_by<'a, T>(&mut self, items: &'a [T], weight: impl Fn(&T) -> f64) -> &'a T {
        let mut left = self.between(0.0, items.iter().map(&weight).sum());
        let hit = items.iter().find(|item| {
            left -= weight(item);
            left < 0.0
        });
        hit.unwrap_or(&items[0])
    }

    pub(super) fn pick<T: Copy>(&mut self, weighted: &[(T, f64)]) -> T {
        self.pick_by(weighted, |(_, weight)| *weight).0
    }

    /// Divides `count` by weight, exactly, in time that does not depend on `count`.
    pub(super) fn split<'a, T: Copy>(
        &mut self,
        count: u32,
        weighted: &'a [(T, f64)],
    ) -> impl Iterator<Item = (T, u32)> + use<'a, T> {
        let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
        let offset = self.between(0.0, 0.999);
        let (mut weight_so_far, mut given) = (0.0, 0);
        weighted.iter().filter_map(move |&(item, weight)| {
            weight_so_far += weight;
            let share = (f64::from(count) * (weight_so_far / total) + offset) as u32 - given;
            given += share;
            (share > 0).then_some((item, share))
        })
    }

    /// The bytes of a version 4 UUID.
    pub(super) fn uuid(&mut self) -> [u8; 16] {
        let mut bytes: [u8; 16] = self.0.random();
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        bytes
    }
}
