//! The bytes of one column of a segment: a checksum, then bit-packed cells.
//!
//! A cell may have named numbers ("lanes"), a label, and a string of bytes. A column that does not
//! use one of these stores nothing for it, and a merge copies cells without knowing their column.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use tantivy_bitpacker::{BitPacker, BitUnpacker, compute_num_bits};

use crate::session::Damaged;

/// Stands for a number that was never reported. It sorts below zero.
pub(crate) const UNKNOWN: i64 = -1;

/// The unpacker is quick only where it can load eight bytes at once.
const PADDING: [u8; 8] = [0; 8];

/// Far more rows than a partition has. Equal numbers take no bytes, so nothing else bounds a column.
const MAX_LEN: usize = 1 << 20;

/// Checks the checksum. `Cells::decode` takes what this returns.
pub(crate) fn verify(column: &[u8]) -> Result<&[u8], Damaged> {
    let (cells, checksum) = column.split_last_chunk().ok_or(Damaged)?;
    (crc32fast::hash(cells) == u32::from_le_bytes(*checksum)).then_some(cells).ok_or(Damaged)
}

/// A column, borrowed from its bytes. The default has nothing in any row.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Cells<'a> {
    #[serde(borrow)]
    lanes: Vec<(&'a str, Stored<'a>)>,
    pub(crate) words: Vec<&'a str>,
    /// Each row's label, as a position in `words`.
    codes: Stored<'a>,
    /// Where each row's bytes end in `payload`.
    ends: Stored<'a>,
    payload: &'a [u8],
}

/// Numbers, each as its difference from the least.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Stored<'a> {
    least: i64,
    bits: u8,
    len: u32,
    bytes: &'a [u8],
}

impl Stored<'_> {
    /// Whether `pack` could have written it. The unpacker panics on what it could not have.
    fn is_sound(&self) -> bool {
        let (len, bits) = (self.len as usize, usize::from(self.bits));
        matches!(bits, 0..=56 | 64) && len <= MAX_LEN && len * bits <= self.bytes.len() * 8
    }
}

/// A number for each row. Rows past its end are unknown.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    stored: Stored<'a>,
    unpacker: BitUnpacker,
}

impl<'a> Packed<'a> {
    fn new(stored: Stored<'a>) -> Self {
        Self { stored, unpacker: BitUnpacker::new(stored.bits) }
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: u32) -> i64 {
        let Stored { least, len, bytes, .. } = self.stored;
        if row < len { least.wrapping_add_unsigned(self.unpacker.get(row, bytes)) } else { UNKNOWN }
    }

    pub(super) fn iter(self) -> impl Iterator<Item = i64> {
        (0..self.stored.len).map(move |row| self.get(row))
    }
}

impl<'a> Cells<'a> {
    /// Empty bytes are a column that a segment does not have.
    pub(crate) fn decode(bytes: &'a [u8]) -> Result<Self, Damaged> {
        let cells = if bytes.is_empty() { Self::default() } else { postcard::from_bytes(bytes)? };
        let lanes = cells.lanes.iter().map(|(_, lane)| lane);
        let is_sound = lanes.chain([&cells.codes, &cells.ends]).all(Stored::is_sound);
        is_sound.then_some(cells).ok_or(Damaged)
    }

    pub(crate) fn lane_names(&self) -> impl Iterator<Item = &'a str> {
        self.lanes.iter().map(|(name, _)| *name)
    }

    pub(crate) fn lane(&self, name: &str) -> Packed<'a> {
        let lane = self.lanes.iter().find(|(held, _)| *held == name);
        Packed::new(lane.map(|(_, stored)| *stored).unwrap_or_default())
    }

    pub(crate) fn codes(&self) -> Packed<'a> {
        Packed::new(self.codes)
    }

    /// From a row to its bytes.
    pub(crate) fn bytes(&self) -> impl Fn(u32) -> &'a [u8] + use<'a> {
        let (ends, payload) = (Packed::new(self.ends), self.payload);
        move |row| {
            let start = row.checked_sub(1).map_or(0, |before| ends.get(before));
            payload.get(start as usize..ends.get(row) as usize).unwrap_or_default()
        }
    }
}

/// Words, numbered in the order in which they first came.
#[derive(Clone, Default)]
pub(crate) struct Words(IndexSet<Box<str>, RandomState>);

impl Words {
    pub(crate) fn position(&mut self, word: &str) -> usize {
        self.0.get_index_of(word).unwrap_or_else(|| self.0.insert_full(word.into()).0)
    }

    pub(crate) fn get(&self, position: usize) -> Option<&str> {
        self.0.get_index(position).map(|word| &**word)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|word| &**word)
    }
}

/// Builds a column. Rows come in their order, and may be skipped.
#[derive(Default)]
pub(super) struct ColumnWriter {
    lanes: Vec<(Box<str>, Vec<i64>)>,
    pub(super) words: Words,
    codes: Vec<i64>,
    ends: Vec<i64>,
    payload: Vec<u8>,
}

/// A row keeps the first value that it is given.
fn set(numbers: &mut Vec<i64>, row: usize, number: i64) {
    if numbers.len() <= row {
        numbers.resize(row, UNKNOWN);
        numbers.push(number);
    }
}

impl ColumnWriter {
    pub(super) fn is_empty(&self) -> bool {
        self.lanes.is_empty() && self.codes.is_empty() && self.ends.is_empty()
    }

    pub(super) fn set_number(&mut self, row: usize, lane: &str, number: i64) {
        if number == UNKNOWN {
            return;
        }
        let position = self.lanes.iter().position(|(name, _)| **name == *lane);
        let position = position.unwrap_or_else(|| {
            self.lanes.push((lane.into(), Vec::new()));
            self.lanes.len() - 1
        });
        set(&mut self.lanes[position].1, row, number);
    }

    /// `code` is a position in `words`.
    pub(super) fn set_code(&mut self, row: usize, code: usize) {
        set(&mut self.codes, row, code as i64);
    }

    /// A mark, so that no bins differ from none kept, and then each index and count.
    pub(super) fn set_bins(&mut self, row: usize, bins: &[(u16, u64)]) {
        self.append_bytes(row, |payload| {
            payload.push(1);
            for (index, count) in bins {
                write_varint(payload, (*index).into());
                write_varint(payload, *count);
            }
        });
    }

    fn append_bytes(&mut self, row: usize, append: impl FnOnce(&mut Vec<u8>)) {
        self.ends.resize(row, self.payload.len() as i64);
        append(&mut self.payload);
        self.ends.push(self.payload.len() as i64);
    }

    /// Copies `rows` of another column here, from `first_row` on. Words that only other rows use
    /// are left behind, as those of a deleted session must be.
    pub(super) fn copy(&mut self, first_row: usize, from: &Cells, rows: &[u32]) {
        let moves = || (first_row..).zip(rows.iter().copied());
        for (name, stored) in &from.lanes {
            let lane = Packed::new(*stored);
            moves().for_each(|(to, row)| self.set_number(to, name, lane.get(row)));
        }
        if from.codes.len > 0 {
            let (codes, mut new_codes) = (from.codes(), vec![None; from.words.len()]);
            for (to, row) in moves() {
                let code = codes.get(row) as usize;
                if let Some(new_code) = new_codes.get_mut(code) {
                    let code =
                        *new_code.get_or_insert_with(|| self.words.position(from.words[code]));
                    self.set_code(to, code);
                }
            }
        }
        if from.ends.len > 0 {
            let bytes = from.bytes();
            for (to, row) in moves().filter(|(_, row)| !bytes(*row).is_empty()) {
                self.append_bytes(to, |payload| payload.extend_from_slice(bytes(row)));
            }
        }
    }

    pub(super) fn encode(&self) -> Result<Vec<u8>, Damaged> {
        let lanes = self.lanes.iter().map(|(name, numbers)| Ok((&**name, pack(numbers)?)));
        let lanes = lanes.collect::<Result<Vec<_>, Damaged>>()?;
        let (codes, ends) = (pack(&self.codes)?, pack(&self.ends)?);
        let cells = Cells {
            lanes: lanes.iter().map(|(name, lane)| (*name, lane.borrowed())).collect(),
            words: self.words.iter().collect(),
            codes: codes.borrowed(),
            ends: ends.borrowed(),
            payload: &self.payload,
        };
        let mut bytes = postcard::to_allocvec(&cells)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }
}

struct PackedBuffer(Stored<'static>, Vec<u8>);

impl PackedBuffer {
    fn borrowed(&self) -> Stored<'_> {
        Stored { bytes: &self.1, ..self.0 }
    }
}

fn pack(numbers: &[i64]) -> Result<PackedBuffer, Damaged> {
    let least = numbers.iter().copied().min().unwrap_or(0);
    let differences = || numbers.iter().map(|number| number.abs_diff(least));
    let bits = compute_num_bits(differences().max().unwrap_or(0));
    let (mut packer, mut bytes) = (BitPacker::new(), Vec::new());
    if bits > 0 {
        let packed = differences().try_for_each(|each| packer.write(each, bits, &mut bytes));
        packed.and_then(|()| packer.close(&mut bytes)).map_err(|_| Damaged)?;
        bytes.extend(PADDING);
    }
    Ok(PackedBuffer(Stored { least, bits, len: numbers.len() as u32, bytes: &[] }, bytes))
}

/// Each index and count that `set_bins` wrote.
#[inline(always)]
pub(crate) fn read_bins(bytes: &[u8]) -> impl Iterator<Item = (u16, u64)> {
    let mut bytes = bytes.get(1..).unwrap_or_default().iter();
    std::iter::from_fn(move || Some((read_varint(&mut bytes)? as u16, read_varint(&mut bytes)?)))
}

fn write_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// postcard's reader takes several times as long, and a query reads millions.
#[inline(always)]
fn read_varint(bytes: &mut std::slice::Iter<u8>) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.next()?;
        number |= u64::from(byte & 0x7f).wrapping_shl(shift);
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

/// For the fuzzer: copies the first rows of a column without its checksum, as a merge would.
pub(crate) fn copy_column(bytes: &[u8]) {
    let Ok(cells) = Cells::decode(bytes) else { return };
    let rows = Vec::from_iter(0..64);
    let mut writer = ColumnWriter::default();
    writer.copy(0, &cells, &rows);
    let written = writer.encode().expect("a column can be written");
    let copy = verify(&written).and_then(Cells::decode).expect("what is written is read");
    for row in rows {
        assert!(read_bins(copy.bytes()(row)).eq(read_bins(cells.bytes()(row))));
        let [now, then] = [&copy, &cells].map(|it| it.words.get(it.codes().get(row) as usize));
        assert_eq!(now, then);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_come_back_and_a_flipped_bit_is_noticed() {
        let mut lanes = vec![vec![7; 9], vec![i64::MIN, 0, i64::MAX]];
        lanes.extend((0..63).map(|bits| vec![UNKNOWN, 1 << bits, 0, (1 << bits) - 1, 5]));
        let mut writer = ColumnWriter::default();
        for (lane, numbers) in lanes.iter().enumerate() {
            for (row, number) in numbers.iter().enumerate() {
                writer.set_number(row, &lane.to_string(), *number);
            }
        }
        let bins = [(0, 127), (128, 128), (u16::MAX, u64::MAX)];
        writer.set_bins(2, &bins);

        let mut bytes = writer.encode().unwrap();
        let cells = Cells::decode(verify(&bytes).unwrap()).unwrap();
        let read =
            (0..lanes.len()).map(|lane| Vec::from_iter(cells.lane(&lane.to_string()).iter()));
        assert_eq!(Vec::from_iter(read), lanes);
        assert_eq!(Vec::from_iter(read_bins(cells.bytes()(2))), bins);
        assert!([0, 1, 3, 4].iter().all(|row| cells.bytes()(*row).is_empty()));
        bytes[40] ^= 1;
        assert!(verify(&bytes).is_err());
    }

    #[test]
    fn numbers_that_cannot_be_unpacked_are_damage_whatever_the_checksum_says() {
        for (bits, len, is_sound) in
            [(8, 8, true), (8, 9, false), (57, 1, false), (65, 0, false), (0, u32::MAX, false)]
        {
            let codes = Stored { least: 0, bits, len, bytes: &[0; 8] };
            let bytes = postcard::to_allocvec(&Cells { codes, ..Cells::default() }).unwrap();
            assert_eq!(Cells::decode(&bytes).is_ok(), is_sound, "{len} of {bits} bits");
        }
    }
}
