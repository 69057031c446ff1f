//! From sessions, or from other segments, to a new segment.

use std::collections::BTreeMap;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hushbeat_schemas::{Scale, VisualGenScale};
use indexmap::IndexMap;

use super::codec::{Cells, ColumnWriter, verify};
use super::columns::amounts;
use super::{Column, Header, ID_LANES, Keys, Kind, PART_LANES};
use crate::analytics::measure::declared_lanes;
use crate::session::{Damaged, Members, PartId, PartKind, Session, Usage, tagged_bins};
use crate::store::{Parts, Slot};

/// A segment that is not yet stored.
pub(crate) struct NewSegment {
    pub(super) kind: Kind,
    pub(super) day: i64,
    pub(super) until_day: i64,
    pub(crate) keys: Keys,
    /// By name. A column with nothing in it is left out.
    pub(crate) columns: Vec<(String, Vec<u8>)>,
}

impl NewSegment {
    fn new(
        (kind, day, until_day): (Kind, i64, i64),
        keys: Keys,
        writers: impl IntoIterator<Item = (String, ColumnWriter)>,
    ) -> Result<Self, Damaged> {
        let filled = writers.into_iter().filter(|(_, writer)| !writer.is_empty());
        let columns = filled.map(|(name, writer)| writer.encode().map(|bytes| (name, bytes)));
        let until_day = keys.last_days.iter().copied().max().unwrap_or(until_day);
        Ok(Self { kind, day, until_day, keys, columns: columns.collect::<Result<_, _>>()? })
    }
}

/// Builds a segment of heads, or one of history.
pub(crate) struct SegmentBuilder {
    columns: Vec<(Column, ColumnWriter)>,
    keys: Keys,
    until_day: i64,
}

impl SegmentBuilder {
    pub(crate) fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let columns = columns.into_iter().map(|column| (column, ColumnWriter::default()));
        Self { columns: columns.collect(), keys: Keys::default(), until_day: 0 }
    }

    pub(crate) fn rows(&self) -> usize {
        self.keys.slots.len()
    }

    pub(crate) fn add_head(&mut self, slot: Slot, session: &Session) {
        let row = self.rows();
        for (column, writer) in &mut self.columns {
            match column {
                Column::Number(number) => {
                    if let Some(number) = (number.of)(session) {
                        writer.set_number(row, "", number);
                    }
                }
                Column::Label(_, label) => {
                    if let Some(word) = label(session) {
                        let code = writer.words.position(&word);
                        writer.set_code(row, code);
                    }
                }
                Column::Bins(phase) => {
                    let pipeline = session.state.visual_gen_config.get();
                    let seconds = phase.once.zip(pipeline).and_then(|(timing, of)| timing(of));
                    // Zero is the wire's unknown, and has no bin.
                    let bin =
                        seconds.and_then(|s| VisualGenScale::index_of(s.text().parse().ok()?));
                    if let Some(bin) = bin {
                        writer.set_bins(row, &[(bin, 1)]);
                    }
                }
                _ => {}
            }
        }
        self.keys.last_days.push(session.last_day().0);
        self.add_usage(slot, session.usage(), 0);
    }

    /// `next_day` is the next on which the session reported.
    pub(crate) fn add_usage(&mut self, slot: Slot, usage: &Usage, next_day: i64) {
        let row = self.rows();
        // Each runtime's metrics are parsed once, and only if a column needs them.
        let mut metrics = [None, None];
        for (column, writer) in &mut self.columns {
            match column {
                Column::Amounts => {
                    let known = amounts(usage).filter_map(|(lane, value)| Some((lane, value?)));
                    known.for_each(|(lane, value)| writer.set_number(row, lane, value));
                }
                Column::Counts(group) => {
                    let metrics = metrics[group.runtime as usize]
                        .get_or_insert_with(|| usage.metrics(group.runtime));
                    let Some(counts) = metrics.get(group.key) else { continue };
                    for (label, count) in Members::of(counts).iter() {
                        if let Ok(count) = count.parse() {
                            writer.set_number(row, label, count);
                        }
                    }
                }
                Column::Declared => {
                    for (lane, count) in declared_lanes(usage) {
                        writer.set_number(row, &lane, count);
                    }
                }
                Column::Bins(phase) if phase.once.is_none() => {
                    if let Some(phases) = usage.bins(phase.runtime) {
                        writer.set_bins(row, &tagged_bins(phases, phase.name));
                    }
                }
                _ => {}
            }
        }
        self.keys.slots.push(slot);
        self.until_day = self.until_day.max(next_day);
    }

    /// `day` is that of history, and is not used for heads.
    pub(crate) fn finish(self, kind: Kind, day: i64) -> Result<NewSegment, Damaged> {
        let writers = self.columns.into_iter().map(|(column, writer)| (column.name(), writer));
        NewSegment::new((kind, day, self.until_day), self.keys, writers)
    }
}

/// Builds a segment of facts. Many sessions share a part, so each part is parsed once.
#[derive(Default)]
pub(crate) struct FactsBuilder {
    keys: Keys,
    ids: ColumnWriter,
    part_ids: ColumnWriter,
    /// By dimension.
    labels: IndexMap<String, ColumnWriter, RandomState>,
    /// For each part: positions in `labels`, each with the code of the part's value there.
    codes: HashMap<PartId, Vec<(u32, u32)>>,
}

impl FactsBuilder {
    pub(crate) fn has_read(&self, part: PartId) -> bool {
        self.codes.contains_key(&part)
    }

    /// `parts` has those of the session's parts that the builder has not read.
    pub(crate) fn add(&mut self, slot: Slot, session: &Session, parts: &Parts) {
        let (row, part_ids) = (self.keys.slots.len(), session.state.part_ids());
        self.keys.slots.push(slot);
        let id = u128::from_str_radix(&session.id, 16).unwrap_or_default();
        for (lane, half) in ID_LANES.into_iter().zip([id >> 64, id]) {
            self.ids.set_number(row, lane, half as i64);
        }
        for kind in PartKind::PRECEDENCE {
            let Some(part_id) = part_ids[kind as usize] else { continue };
            self.part_ids.set_number(row, PART_LANES[kind as usize], part_id.0);
            let labels = &mut self.labels;
            let codes = self.codes.entry(part_id).or_insert_with(|| {
                let mut codes = Vec::new();
                if let Some(part) = parts.get(&part_id) {
                    part.for_each_fact(|dimension, value| {
                        let position = labels.get_index_of(dimension).unwrap_or_else(|| {
                            labels.insert_full(dimension.to_owned(), ColumnWriter::default()).0
                        });
                        codes
                            .push((position as u32, labels[position].words.position(value) as u32));
                    });
                }
                codes
            });
            for (position, code) in codes {
                labels[*position as usize].set_code(row, *code as usize);
            }
        }
    }

    pub(crate) fn finish(self) -> Result<NewSegment, Damaged> {
        let labels = self.labels.into_iter().map(|(name, writer)| (Column::Fact(name), writer));
        let writers = [(Column::Id, self.ids), (Column::Parts, self.part_ids)].into_iter();
        let writers = writers.chain(labels).map(|(column, writer)| (column.name(), writer));
        NewSegment::new((Kind::Facts, 0, 0), self.keys, writers)
    }
}

/// A stored segment with all its columns, and the rows of it to keep.
type Source<'a> = (&'a Header, &'a Keys, Vec<(String, Vec<u8>)>, &'a [u32]);

/// One segment with the kept rows of several that have the same kind and day.
pub(crate) fn merge(like: &Header, sources: Vec<Source>) -> Result<NewSegment, Damaged> {
    let (mut keys, mut until_day) = (Keys::default(), 0);
    let mut writers = BTreeMap::<String, ColumnWriter>::new();
    for (header, source_keys, columns, kept) in sources {
        for (name, bytes) in columns {
            let cells = Cells::decode(verify(&bytes)?)?;
            writers.entry(name).or_default().copy(keys.slots.len(), &cells, kept);
        }
        keys.slots.extend(kept.iter().map(|row| source_keys.slots[*row as usize]));
        let last_days = kept.iter().filter_map(|row| source_keys.last_days.get(*row as usize));
        keys.last_days.extend(last_days);
        until_day = until_day.max(header.until_day);
    }
    NewSegment::new((like.kind, like.day, until_day), keys, writers)
}
