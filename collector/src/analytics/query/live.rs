//! The live sessions and their GPUs, by the label sets of the fleet's metrics.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::analytics::scan::{Aggregate, Frame, Labels, Span};
use crate::analytics::segment::{Number, UNKNOWN};
use crate::analytics::worker::Snapshot;
use crate::analytics::{Dimension, Scan};
use crate::session::{Days, SeriesKey, SeriesTable};
use crate::store::StoreError;

/// Counts of live sessions.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Live {
    pub(crate) sessions: u64,
    pub(crate) reporting_now: u64,
    /// Those that do not report their GPUs, their requests, and their errors.
    pub(crate) without_gpus: u64,
    pub(crate) without_requests: u64,
    pub(crate) without_errors: u64,
    /// The GPUs of the others.
    pub(crate) gpus: u64,
}

impl Scan {
    /// Each of `known` gets a row, and so do other label sets while there is room. The sessions are
    /// told apart by the operators' labels in `label_keys`.
    pub(crate) async fn live_by_series(
        self,
        known: Vec<SeriesKey>,
        label_keys: BTreeSet<String>,
    ) -> Result<Vec<(SeriesKey, Live)>, StoreError> {
        let table = known.into_iter().map(|key| (key, Live::default())).collect();
        self.run(LiveCounts { label_keys, table }).await
    }
}

#[derive(Clone)]
struct LiveCounts {
    label_keys: BTreeSet<String>,
    table: SeriesTable<Live>,
}

impl Aggregate for LiveCounts {
    type Output = Vec<(SeriesKey, Live)>;

    fn span(&self) -> Option<Span> {
        Some(Span::new(Days::default(), false))
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let statuses = frame.statuses()?;
        let rows = Vec::from_iter((0..frame.len()).filter(|row| statuses[*row] == 0));
        if rows.is_empty() {
            return Ok(());
        }
        let built_in = ["product", "version", "source", "gpuCount"].map(Dimension::built_in);
        let of_operators = self.label_keys.iter().map(|key| Dimension::label_key(key));
        let dimensions = built_in.into_iter().cloned().chain(of_operators);
        let columns = dimensions.map(|of| frame.labels(&of)).collect::<Result<Vec<_>, _>>()?;
        let reporting = frame.reporting_now()?;
        let (requests, errors) = (frame.numbers(Number::REQUESTS)?, frame.numbers(Number::ERRORS)?);

        for group in alike(rows, &columns) {
            let mut words = columns.iter().map(|column| column.word(group[0]));
            let [product, version, source, gpus] = [(); 4].map(|()| words.next().flatten());
            let labels =
                self.label_keys.iter().zip(words).filter_map(|(key, json)| {
                    Some((key.clone(), serde_json::from_str(json?).ok()?))
                });
            let key = SeriesKey {
                product: product.unwrap_or_default().to_owned(),
                version: version.map(str::to_owned),
                source: source.map(str::to_owned),
                labels: labels.collect(),
            };
            let live = self.table.entry(key, |_| false);
            live.sessions += group.len() as u64;
            match gpus.and_then(|count| count.parse::<u32>().ok()) {
                Some(each) => live.gpus += u64::from(each) * group.len() as u64,
                None => live.without_gpus += group.len() as u64,
            }
            for row in group {
                live.reporting_now += u64::from(reporting[row]);
                live.without_requests += u64::from(requests[row] == UNKNOWN);
                live.without_errors += u64::from(errors[row] == UNKNOWN);
            }
        }
        Ok(())
    }

    fn finish(self, _: &Snapshot) -> Result<Self::Output, StoreError> {
        Ok(self.table.iter().map(|(key, live)| (key.clone(), live.clone())).collect())
    }
}

/// Groups the rows that have the same value in every column.
fn alike(rows: Vec<usize>, columns: &[Rc<Labels>]) -> Vec<Vec<usize>> {
    let (mut numbers, mut count) = (vec![0; rows.len()], 1);
    for column in columns {
        let mut finer = HashMap::default();
        for (number, row) in numbers.iter_mut().zip(&rows) {
            let unused = finer.len();
            *number = *finer.entry((*number, column.codes[*row])).or_insert(unused);
        }
        count = finer.len();
    }
    let mut groups = vec![Vec::new(); count];
    numbers.into_iter().zip(rows).for_each(|(number, row)| groups[number].push(row));
    groups
}
