//! From the sessions' observations to one value for each deployment, and their sums.

use foldhash::HashMap;

use crate::analytics::segment::UNKNOWN;

/// Deployments with an id that one measure holds. Past this, a random part of them stands for all.
const MAX_DEPLOYMENTS: usize = 28_000;

/// What one session says of a measure.
#[derive(Clone, Copy, Default)]
pub(super) struct Observation {
    /// The value lies between these two.
    pub(super) low: f64,
    pub(super) high: f64,
    /// Its weight among its deployment's sessions.
    pub(super) weight: f64,
    pub(super) is_held_back: bool,
}

impl Observation {
    /// The session has the measure, but cannot tell its value.
    pub(super) const UNSEEN: Self = Self { low: 0.0, high: 0.0, weight: 0.0, is_held_back: false };
    /// Likewise, because of its level.
    pub(super) const HELD_BACK: Self = Self { is_held_back: true, ..Self::UNSEEN };

    pub(super) fn exact(value: f64, weight: f64) -> Self {
        Self::between(value, value, weight)
    }

    pub(super) const fn between(low: f64, high: f64, weight: f64) -> Self {
        Self { low, high, weight, is_held_back: false }
    }
}

/// Enough of some values to give their mean and their variance.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moments {
    pub(crate) count: f64,
    pub(crate) sum: f64,
    pub(crate) squares: f64,
}

impl Moments {
    pub(crate) fn of(value: f64) -> Self {
        Self { count: 1.0, sum: value, squares: value * value }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
        }
    }
}

/// Some deployments' values. The two bounds differ by the width of an engine's latency buckets, and
/// for a session that has yet to end.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sample {
    pub(crate) low: Moments,
    pub(crate) high: Moments,
    /// Deployments that cannot tell their value, and are in neither.
    pub(crate) unseen: u64,
    /// Those of the unseen whose level holds their usage back.
    pub(crate) held_back: u64,
}

impl Sample {
    pub(crate) fn deployments(&self) -> u64 {
        self.low.count as u64
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            low: self.low.plus(other.low),
            high: self.high.plus(other.high),
            unseen: self.unseen + other.unseen,
            held_back: self.held_back + other.held_back,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.deployments() + self.unseen == 0
    }

    fn add(&mut self, Observation { low, high, weight, is_held_back }: Observation) {
        *self = self.plus(match weight > 0.0 {
            true => Self { low: Moments::of(low), high: Moments::of(high), ..Self::default() },
            false => Self { unseen: 1, held_back: is_held_back.into(), ..Self::default() },
        });
    }
}

/// Gathers one measure's samples, in bounded memory.
#[derive(Clone, Default)]
pub(super) struct Sampler {
    /// By group.
    samples: Vec<Sample>,
    /// By group and deployment: the weighted mean of its sessions so far.
    deployments: HashMap<(u32, i64), Observation>,
    /// Only hashes that end in this many zero bits are kept.
    halvings: u32,
}

impl Sampler {
    pub(super) fn add(&mut self, group: u32, deployment_hash: i64, new: Observation) {
        self.samples.resize(self.samples.len().max(group as usize + 1), Sample::default());
        if deployment_hash == UNKNOWN {
            return self.samples[group as usize].add(new);
        }
        if self.deployments.len() >= MAX_DEPLOYMENTS {
            self.halvings += 1;
            self.deployments.retain(|(_, hash), _| hash.trailing_zeros() >= self.halvings);
        }
        if deployment_hash.trailing_zeros() >= self.halvings {
            let mean = self.deployments.entry((group, deployment_hash)).or_default();
            mean.weight += new.weight;
            mean.is_held_back |= new.is_held_back;
            if new.weight > 0.0 {
                mean.low += (new.low - mean.low) * new.weight / mean.weight;
                mean.high += (new.high - mean.high) * new.weight / mean.weight;
            }
        }
    }

    /// By group.
    pub(super) fn finish(mut self) -> Vec<Sample> {
        // Sums of floats depend on their order, and the same data must give the same answer.
        let mut deployments = Vec::from_iter(self.deployments);
        deployments.sort_unstable_by_key(|(key, _)| *key);
        for ((group, _), mean) in deployments {
            self.samples[group as usize].add(mean);
        }
        self.samples
    }
}
