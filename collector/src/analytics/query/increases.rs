//! How much each label of a group of counts rose, or each bin, for the rows of a frame.

use std::collections::BTreeSet;

use crate::analytics::Counted;
use crate::analytics::scan::Frame;
use crate::analytics::segment::{Cells, Column, read_bins};
use crate::store::StoreError;

/// Gives `visit` each label that any of `rows` has, with the increase of each of those rows.
pub(super) fn for_each_label(
    frame: &Frame,
    rows: &[u32],
    counted: &Counted,
    mut visit: impl FnMut(&str, &[i64]),
) -> Result<(), StoreError> {
    let column = Column::of_counted(counted);
    let [ends, bases] = [&frame.ends, &frame.bases].map(|all| all.only(rows.iter().copied()));
    let loaded = [ends.load(&column)?, bases.load(&column)?];
    let (end_cells, base_cells) = (loaded[0].decode()?, loaded[1].decode()?);
    for lane in BTreeSet::from_iter(end_cells.iter().flat_map(Cells::lane_names)) {
        if let Some(label) = counted.label_in(lane) {
            let mut increases = ends.lane(&end_cells, lane);
            for (end, base) in increases.iter_mut().zip(bases.lane(&base_cells, lane)) {
                // Nothing if a faulty sender's total fell.
                *end = (*end - base.max(0)).max(0);
            }
            visit(label, &increases);
        }
    }
    Ok(())
}

/// Gives `visit` the index of each bin that has more in `end` than in `base`, and how many more.
#[inline(always)]
pub(super) fn for_each_bin(end: &[u8], base: &[u8], mut visit: impl FnMut(u16, u64)) {
    if base.is_empty() {
        return read_bins(end).filter(|(_, count)| *count > 0).for_each(|(at, n)| visit(at, n));
    }
    let mut before = read_bins(base).peekable();
    for (index, count) in read_bins(end) {
        while before.next_if(|(earlier, _)| *earlier < index).is_some() {}
        let earlier = before.next_if(|(same, _)| *same == index).map_or(0, |bin| bin.1);
        if count > earlier {
            visit(index, count - earlier);
        }
    }
}
