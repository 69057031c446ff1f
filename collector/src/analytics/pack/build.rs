//! From sessions to a pack.

use std::collections::BTreeSet;

use hushbeat_schemas::{Scale, VisualGenScale};

use super::labels::{Facts, LabelColumn};
use super::series::{NEVER, Rows};
use super::table::Table;
use super::{Column, LOOSE, Pack, Piece, Stale, UNKNOWN, Words};
use crate::analytics::{Group, Phase};
use crate::session::{Damaged, Members, Session, State, Usage};
use crate::store::connection::Connection;
use crate::store::rows::{self, EarlierDays, Member, Stored};
use crate::store::{StoreError, parts};

pub(super) struct Builder {
    columns: Vec<(Column, Gathered)>,
    facts: Facts,
    pub(super) slots: usize,
    /// Roughly the memory that its columns with history hold, which have no other bound.
    pub(super) bytes: usize,
}

/// What any kind of column may need.
#[derive(Default)]
struct Gathered {
    ids: Vec<u8>,
    numbers: Vec<i64>,
    labels: LabelColumn,
    words: Words,
    rows: Rows,
}

/// One day of a session. Each runtime's metrics are parsed once, if a column needs them.
struct Report<'a> {
    state: &'a State,
    usage: &'a Usage,
    /// Its slot, its day, and the next day on which the session reported.
    at: (usize, i64, i64),
    metrics: [Option<Members<'a>>; 2],
}

impl Builder {
    pub(super) fn of_all_columns() -> Self {
        let mut builder = Self::of(Column::all());
        builder.facts.takes_all = true;
        builder
    }

    pub(super) fn of(columns: impl IntoIterator<Item = Column>) -> Self {
        let mut builder = Self { columns: Vec::new(), facts: Facts::default(), slots: 0, bytes: 0 };
        for column in columns {
            match column {
                Column::Fact(name) => drop(builder.facts.columns.insert(name, Default::default())),
                column => builder.columns.push((column, Gathered::default())),
            }
        }
        builder
    }

    /// Reads as much of `members` as the columns need. Returns them in the order of their slots.
    pub(super) async fn add(
        &mut self,
        snapshot: &mut Connection,
        members: &[Member],
        days: &[EarlierDays],
    ) -> Result<Vec<Stored>, StoreError> {
        let mut stored =
            rows::load(snapshot, members.iter().map(|member| &member.id), false).await?;
        let mut sessions = Vec::from_iter(stored.iter_mut().map(|row| &mut row.session));
        parts::load_where(snapshot, &mut sessions, |part| self.facts.lacks(part)).await?;
        if self.columns.iter().any(|(column, _)| column.has_history()) {
            for wanted in days {
                rows::load_days(snapshot, &mut sessions, *wanted).await?;
            }
        }
        stored.iter().try_for_each(|row| self.push(&row.session))?;
        Ok(stored)
    }

    fn push(&mut self, session: &Session) -> Result<(), Damaged> {
        self.facts.add(self.slots, session);
        for (column, gathered) in &mut self.columns {
            gathered.add_session(column, self.slots, session)?;
        }
        let mut days = session.history.days().peekable();
        while let Some((day, usage)) = days.next() {
            let at = (self.slots, day.0, days.peek().map_or(NEVER, |(next, _)| next.0));
            let mut report = Report { state: &session.state, usage, at, metrics: [None, None] };
            for (column, gathered) in &mut self.columns {
                self.bytes += match column {
                    Column::Amounts => gathered.add_amounts(&report)?,
                    Column::Counts(group) => gathered.add_counts(group, &mut report)?,
                    Column::Bins(phase) => gathered.add_bins(phase, &report)?,
                    _ => 0,
                };
            }
        }
        self.slots += 1;
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Pack, Damaged> {
        let pieces = self.columns.into_iter().map(|(column, gathered)| {
            gathered.into_pieces(&column).map(|pieces| (column.name(), pieces.into()))
        });
        let facts = self.facts.columns.into_iter().map(|(name, labels)| {
            labels.into_pieces().map(|pieces| (Column::Fact(name).name(), pieces.into()))
        });
        let pieces = pieces.chain(facts).collect::<Result<_, _>>()?;
        Ok(Pack { id: LOOSE, slots: self.slots, stale: Stale::default(), pieces })
    }
}

impl Gathered {
    fn add_session(
        &mut self,
        column: &Column,
        slot: usize,
        session: &Session,
    ) -> Result<(), Damaged> {
        match column {
            Column::Ids => {
                let id = u128::from_str_radix(&session.id, 16).map_err(|_| Damaged)?;
                self.ids.extend(id.to_be_bytes());
            }
            Column::Number(number) => self.numbers.push((number.of)(session).unwrap_or(UNKNOWN)),
            Column::Label(_, label) => {
                if let Some(word) = label(session) {
                    let code = self.labels.code(&word);
                    self.labels.set(slot, code);
                }
            }
            Column::Parts => {
                self.numbers.extend(session.state.part_ids().into_iter().flatten().map(|id| id.0));
            }
            Column::Fact(_) | Column::Amounts | Column::Counts(_) | Column::Bins(_) => {}
        }
        Ok(())
    }

    /// What another session also reports is zero here, so that a sum counts it once.
    fn add_amounts(&mut self, report: &Report) -> Result<usize, Damaged> {
        let (amounts, state) = (report.usage.amounts(), report.state);
        let (requests, errors) = (state.counts_requests(), state.counts_errors());
        let values = [
            (amounts.requests, requests),
            (amounts.errors, errors),
            (amounts.prompt_tokens, requests),
            (amounts.generated_tokens, requests),
            (amounts.reused_tokens, requests),
            (Some(report.usage.is_saturated().into()), true),
        ];
        let value = |(amount, counts): (Option<i64>, bool)| {
            amount.map_or(UNKNOWN, |amount| if counts { amount } else { 0 })
        };
        self.rows.push(report.at, &values.map(value), &[])
    }

    fn add_counts(&mut self, group: &Group, report: &mut Report) -> Result<usize, Damaged> {
        if !group.covers(report.state) {
            return Ok(0);
        }
        let metrics = &mut report.metrics[group.runtime as usize];
        let metrics = metrics.get_or_insert_with(|| report.usage.metrics(group.runtime));
        let counts = metrics.get(group.key).map(Members::of).unwrap_or_default();
        let pair = |(word, count): (&str, &str)| {
            Some((self.words.position(word) as u16, count.parse().ok()?))
        };
        let mut pairs: Vec<_> = counts.iter().filter_map(pair).collect();
        pairs.sort_unstable();
        if pairs.is_empty() { Ok(0) } else { self.rows.push(report.at, &[], &pairs) }
    }

    /// The row's one value says whether the sender keeps bins.
    fn add_bins(&mut self, phase: &Phase, report: &Report) -> Result<usize, Damaged> {
        if !phase.covers(report.state) {
            return Ok(0);
        }
        let Some(timing) = phase.once else {
            let phases = report.usage.bins(phase.runtime);
            let bins = phases.and_then(|phases| phases.get(phase.name));
            let has_bins = phases.is_some().into();
            return self.rows.push(report.at, &[has_bins], bins.map_or(&[], Vec::as_slice));
        };
        // Zero is the wire's unknown, and has no bin.
        let seconds = report.state.visual_gen_config.get().and_then(timing);
        let bin =
            seconds.and_then(|seconds| VisualGenScale::index_of(seconds.text().parse().ok()?));
        self.rows.push(report.at, &[bin.is_some().into()], bin.map(|bin| (bin, 1)).as_slice())
    }

    fn into_pieces(self, column: &Column) -> Result<Vec<Piece>, Damaged> {
        let numbers = match column {
            Column::Amounts | Column::Counts(_) | Column::Bins(_) => {
                return self.rows.into_pieces(&self.words);
            }
            Column::Label(..) | Column::Fact(_) => return self.labels.into_pieces(),
            Column::Parts => BTreeSet::from_iter(self.numbers).into_iter().collect(),
            Column::Ids | Column::Number(_) => self.numbers,
        };
        Ok(vec![Piece::timeless(Table::encode(&self.words, &[numbers], &self.ids)?)])
    }
}
