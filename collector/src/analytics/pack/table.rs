//! The one encoding of a pack's pieces: some words, columns of bit-packed numbers, and bytes.

use serde::{Deserialize, Serialize};
use tantivy_bitpacker::{BitPacker, BitUnpacker, compute_num_bits};

use super::{UNKNOWN, Words};
use crate::session::Damaged;

/// The unpacker is quick only where it can load eight bytes at once.
const PADDING: [u8; 8] = [0; 8];

/// It borrows from a piece.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Table<'a> {
    #[serde(borrow)]
    pub(crate) words: Vec<&'a str>,
    /// Each one's least number, bits for each difference from it, count, and those bits.
    #[serde(borrow)]
    columns: Vec<(i64, u8, usize, &'a [u8])>,
    pub(crate) payload: &'a [u8],
}

impl<'a> Table<'a> {
    pub(super) fn encode(
        words: &Words,
        columns: &[Vec<i64>],
        payload: &[u8],
    ) -> Result<Vec<u8>, Damaged> {
        let packed = columns.iter().map(|numbers| pack(numbers).map_err(|_| Damaged));
        let packed: Vec<_> = packed.collect::<Result<_, _>>()?;
        let columns = packed.iter().zip(columns);
        let columns =
            columns.map(|((least, bits, bytes), all)| (*least, *bits, all.len(), &**bytes));
        let words = words.0.iter().map(|word| &**word).collect();
        Ok(postcard::to_allocvec(&Table { words, columns: columns.collect(), payload })?)
    }

    pub(super) fn decode(bytes: &'a [u8]) -> Result<Self, Damaged> {
        let table: Self = postcard::from_bytes(bytes)?;
        let is_whole = |&(_, bits, len, bytes): &(i64, u8, usize, &[u8])| {
            matches!(bits, 0..=56 | 64) && len.saturating_mul(bits.into()) <= bytes.len() * 8
        };
        table.columns.iter().all(is_whole).then_some(table).ok_or(Damaged)
    }

    /// All unknown, if there is no such column.
    pub(crate) fn column(&self, position: usize) -> Numbers {
        let (least, bits, len, bytes) =
            self.columns.get(position).copied().unwrap_or((UNKNOWN, 0, 0, &[]));
        let mut differences = vec![0; if bits == 0 { 0 } else { len }];
        BitUnpacker::new(bits).get_range(0, bytes, &mut differences);
        Numbers { least, differences, len }
    }
}

fn pack(numbers: &[i64]) -> std::io::Result<(i64, u8, Vec<u8>)> {
    let least = numbers.iter().copied().min().unwrap_or(0);
    let differences = || numbers.iter().map(|number| number.abs_diff(least));
    let bits = compute_num_bits(differences().max().unwrap_or(0));
    let (mut packer, mut bytes) = (BitPacker::new(), Vec::new());
    differences().try_for_each(|difference| packer.write(difference, bits, &mut bytes))?;
    packer.close(&mut bytes)?;
    bytes.extend(PADDING);
    Ok((least, bits, bytes))
}

pub(crate) struct Numbers {
    least: i64,
    /// None at all if every one is zero.
    differences: Vec<u64>,
    len: usize,
}

impl Numbers {
    #[inline]
    pub(crate) fn get(&self, row: usize) -> i64 {
        self.least.wrapping_add_unsigned(self.differences.get(row).copied().unwrap_or(0))
    }

    /// Of a column whose numbers are never negative.
    #[inline]
    pub(crate) fn known(&self, row: usize) -> Option<i64> {
        Some(self.get(row)).filter(|number| *number != UNKNOWN)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = i64> {
        (0..self.len).map(|row| self.get(row))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_come_back() {
        let mut columns = vec![vec![], vec![7; 9], vec![i64::MIN, 0, i64::MAX]];
        columns.extend((0..63).map(|bits| vec![UNKNOWN, 1 << bits, 0, (1 << bits) - 1, 5]));
        let mut words = Words::default();
        words.position("word");
        let bytes = Table::encode(&words, &columns, b"rest").unwrap();
        let table = Table::decode(&bytes).unwrap();
        let read = (0..columns.len()).map(|at| Vec::from_iter(table.column(at).iter()));
        assert_eq!(Vec::from_iter(read), columns);
        assert_eq!((table.words, table.payload), (vec!["word"], &b"rest"[..]));
        assert!(Table::decode(&bytes[..bytes.len() - 1]).is_err());
    }
}
