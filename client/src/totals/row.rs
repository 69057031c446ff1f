//! A fixed number of counts by position, such as the bins of a histogram.

use hushbeat_schemas::{Bins, Counts, Scale, Vocabulary};

/// Each count stops at `u32::MAX`.
pub(super) struct Row<const N: usize>([u32; N]);

impl<const N: usize> Default for Row<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> Row<N> {
    #[inline]
    pub(super) fn raise(&mut self, position: usize) {
        if let Some(count) = self.0.get_mut(position) {
            *count = count.saturating_add(1);
        }
    }

    pub(super) fn merge(&mut self, part: &Self) {
        for (total, count) in self.0.iter_mut().zip(part.0) {
            *total = total.saturating_add(count);
        }
    }

    pub(super) fn counts(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied()
    }

    /// The row as a histogram, unless it has no sample.
    pub(super) fn to_bins<S: Scale>(&self) -> Option<Bins<S>> {
        const { assert!(N == S::OVERFLOW as usize + 1) };
        let bins: Bins<S> = (0..=S::OVERFLOW).zip(self.counts().map(u64::from)).collect();
        (!bins.is_empty()).then_some(bins)
    }
}

pub(super) fn merge_counts<V: Vocabulary>(total: &mut Counts<V>, part: &Counts<V>) {
    part.iter().for_each(|(label, count)| total.add(label, count));
}
