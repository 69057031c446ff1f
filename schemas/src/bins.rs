//! Latency histograms with fixed edges. Unlike percentiles, they can be merged across sessions.

use std::array;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::LazyLock;

use schemars::{Schema, json_schema};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::Rule;
use crate::declare::{Field, Json, Reader};
use crate::number::{read_whole, whole_schema};

/// The edges of a histogram. They are part of the wire format, and never change.
pub trait Scale: Copy + Debug + Default + Ord + 'static {
    /// The index of the bin beyond the last edge, and so the number of edges.
    const OVERFLOW: u16;

    /// The bin of a sample, or `None` if the scale has no place for it.
    fn index_of(seconds: f64) -> Option<u16>;

    /// The upper edge of a bin, as reported. The overflow bin gives the last edge.
    fn upper_edge_sec(index: u16) -> f64;
}

/// Schema 0.8's scale: edge `i` is `0.001 * 1.1^i` seconds, for `i` below 180.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct VisualGenScale;

/// The edges, with an index that spares a search of them.
///
/// A float's leading bits divide each doubling into 16 cells. A cell is narrower than a bin, so it
/// holds one edge at most, and one comparison finds a sample's bin.
struct VisualGenEdges {
    /// The overflow bin's is infinite.
    seconds: [f64; VisualGenScale::OVERFLOW as usize + 1],
    first_bin_of_cell: [u8; Self::CELLS],
}

static VISUAL_GEN_EDGES: LazyLock<VisualGenEdges> = LazyLock::new(VisualGenEdges::new);

impl VisualGenEdges {
    const FIRST_SEC: f64 = 0.001;
    const BITS_WITHIN_CELL: u32 = 48;
    const FIRST_CELL: u64 = Self::FIRST_SEC.to_bits() >> Self::BITS_WITHIN_CELL;
    /// The last edge is under 25 doublings from the first.
    const CELLS: usize = 25 * 16;

    fn new() -> Self {
        // `powi` would differ from other senders in the last bits of most edges.
        let mut seconds = array::from_fn(|index| Self::FIRST_SEC * 1.1_f64.powf(index as f64));
        seconds[usize::from(VisualGenScale::OVERFLOW)] = f64::INFINITY;
        let first_bin_of_cell = array::from_fn(|cell| {
            let least = f64::from_bits((Self::FIRST_CELL + cell as u64) << Self::BITS_WITHIN_CELL);
            seconds.partition_point(|edge| *edge < least) as u8
        });
        Self { seconds, first_bin_of_cell }
    }

    #[inline]
    fn bin_of(&self, seconds: f64) -> u16 {
        let cell = (seconds.to_bits() >> Self::BITS_WITHIN_CELL).saturating_sub(Self::FIRST_CELL);
        let bin = self.first_bin_of_cell[(cell as usize).min(Self::CELLS - 1)];
        u16::from(bin) + u16::from(self.seconds[usize::from(bin)] < seconds)
    }
}

impl Scale for VisualGenScale {
    const OVERFLOW: u16 = 180;

    #[inline]
    fn index_of(seconds: f64) -> Option<u16> {
        (seconds > 0.0 && seconds.is_finite()).then(|| VISUAL_GEN_EDGES.bin_of(seconds))
    }

    fn upper_edge_sec(index: u16) -> f64 {
        let edge = VISUAL_GEN_EDGES.seconds[usize::from(index.min(Self::OVERFLOW - 1))];
        (edge * 1000.0).round() / 1000.0
    }
}

/// Whole microseconds, binned as by an HDR histogram with one significant digit: one bin for each
/// value below 32, then 16 bins for each doubling, up to 2^36 (19 hours).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LlmScale;

impl LlmScale {
    /// The bin of a sample in microseconds.
    #[inline]
    pub fn index_of_micros(micros: u64) -> u16 {
        let doublings = (micros | 31).ilog2() - 4;
        (u64::from(doublings) * 16 + (micros >> doublings)).min(Self::OVERFLOW.into()) as u16
    }

    /// The largest sample of a bin, in microseconds. The overflow bin gives the last edge.
    pub fn upper_edge_micros(index: u16) -> u64 {
        match u64::from(index.min(Self::OVERFLOW - 1)) {
            exact @ ..32 => exact,
            index => ((index % 16 + 17) << (index / 16 - 1)) - 1,
        }
    }
}

impl Scale for LlmScale {
    const OVERFLOW: u16 = 528;

    fn index_of(seconds: f64) -> Option<u16> {
        (seconds >= 0.0 && seconds.is_finite())
            .then(|| Self::index_of_micros((seconds * 1e6).round() as u64))
    }

    fn upper_edge_sec(index: u16) -> f64 {
        Self::upper_edge_micros(index) as f64 / 1e6
    }
}

/// A nearest-rank percentile, as the upper edge of its bin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percentile {
    /// The edge.
    pub seconds: f64,
    /// Whether the sample lay beyond the last edge, so that `seconds` is a lower bound.
    pub overflow: bool,
}

/// The bins of a histogram on scale `S` that are not empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bins<S> {
    /// Sorted by index. Counts are wider than on the wire, so that a fleet's can be merged.
    bins: Vec<(u16, u64)>,
    scale: PhantomData<S>,
}

impl<S: Scale> Bins<S> {
    /// Raises the count of a bin. An index beyond the scale is the overflow bin.
    pub fn add(&mut self, index: u16, count: u64) {
        let index = index.min(S::OVERFLOW);
        match self.bins.binary_search_by_key(&index, |(index, _)| *index) {
            Ok(at) => self.bins[at].1 = self.bins[at].1.saturating_add(count),
            Err(at) if count > 0 => self.bins.insert(at, (index, count)),
            Err(_) => {}
        }
    }

    /// Adds all of `other`'s samples.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(index, count)| self.add(index, count));
    }

    /// Each bin's index and count, in rising order of index.
    pub fn iter(&self) -> impl Iterator<Item = (u16, u64)> {
        self.bins.iter().copied()
    }

    /// Whether there is no sample.
    pub fn is_empty(&self) -> bool {
        self.bins.is_empty()
    }

    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.iter().fold(0, |total, (_, count)| total.saturating_add(count))
    }

    /// The sample of rank `ceil(count * percent / 100)`, or `None` if there is none.
    pub fn percentile(&self, percent: u8) -> Option<Percentile> {
        let rank = (u128::from(self.count()) * u128::from(percent)).div_ceil(100);
        let mut seen = 0;
        let (index, _) = self.iter().find(|(_, count)| {
            seen += u128::from(*count);
            seen >= rank
        })?;
        Some(Percentile { seconds: S::upper_edge_sec(index), overflow: index == S::OVERFLOW })
    }
}

impl<S: Scale> FromIterator<(u16, u64)> for Bins<S> {
    fn from_iter<I: IntoIterator<Item = (u16, u64)>>(items: I) -> Self {
        let mut bins = Self::default();
        items.into_iter().for_each(|(index, count)| bins.add(index, count));
        bins
    }
}

impl<S: Scale> Serialize for Bins<S> {
    fn serialize<To: Serializer>(&self, to: To) -> Result<To::Ok, To::Error> {
        to.collect_seq(self.iter().map(|(index, count)| (index, count.min(u32::MAX.into()))))
    }
}

impl<S: Scale> Field for Bins<S> {
    fn read(value: &Json<'_>, _: &mut Reader<'_>) -> Result<Self, Rule> {
        let expected = Rule::WrongType("an array of [index, count] pairs, each index once");
        let mut bins = Self::default();
        for pair in value.as_array().ok_or(expected)? {
            let Some([index, count]) = pair.as_array() else {
                return Err(expected);
            };
            let index = read_whole(index, S::OVERFLOW.into())? as u16;
            if bins.bins.binary_search_by_key(&index, |(index, _)| *index).is_ok() {
                return Err(expected);
            }
            bins.add(index, read_whole(count, u32::MAX.into())?);
        }
        Ok(bins)
    }

    fn schema() -> Schema {
        json_schema!({
            "type": "array",
            "items": {
                "type": "array",
                "prefixItems": [whole_schema(S::OVERFLOW.into()), u32::schema()],
                "minItems": 2,
                "maxItems": 2,
            },
        })
    }

    /// The count and the usual percentiles, in seconds.
    fn plain(&self) -> Value {
        let seconds = |percent| self.percentile(percent).map(|percentile| percentile.seconds);
        json!({"count": self.count(), "p50": seconds(50), "p95": seconds(95), "p99": seconds(99)})
    }
}
