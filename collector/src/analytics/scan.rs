//! One pass over the sessions, in one snapshot, that answers any number of queries.
//!
//! It takes a partition at a time, so its memory does not grow with the database. Queries about the
//! same days share a `Frame`, and with it the work of reading each column.

mod cohort;
mod frame;
mod job;
mod source;

use std::sync::Arc;

use tokio::sync::mpsc;

pub(super) use self::frame::{Frame, Labels, Span};
pub(super) use self::job::Aggregate;
use self::job::{Job, Query};
pub(super) use self::source::Rows;
use super::partitions;
use super::worker::{Snapshot, Worker};
use crate::session::Liveness;
use crate::store::{Connection, Store, StoreError, damaged_numbers};

/// Tries at a pass that a conflict or a damaged segment has stopped.
const ATTEMPTS: u32 = 8;

/// The queries of one pass may together hold this many times what one may.
const BATCH_FULLNESS: f64 = 2.0;

/// The right to ask one query: by itself, or as part of a `Batch`.
pub(crate) struct Scan {
    store: Store,
    batch: Option<mpsc::UnboundedSender<Box<dyn Job>>>,
}

impl Scan {
    pub(crate) fn alone(store: &Store) -> Self {
        Self { store: store.clone(), batch: None }
    }

    /// For a further query, which has a snapshot of its own.
    pub(super) fn another(&self) -> Self {
        Self::alone(&self.store)
    }

    pub(super) async fn run<A: Aggregate>(self, aggregate: A) -> Result<A::Output, StoreError> {
        let (query, answer) = Query::new(aggregate);
        match self.batch {
            Some(batch) => drop(batch.send(Box::new(query))),
            None => answer_all(&self.store, vec![Box::new(query)]).await,
        }
        answer.await.unwrap_or(Err(StoreError::Unavailable("a query was lost".to_owned())))
    }

    /// Reads rows directly, from the same snapshot as the rest of its batch.
    pub(crate) async fn read<T: Send + 'static>(
        self,
        read: impl AsyncFn(&mut Connection) -> Result<T, StoreError> + Send + Sync + 'static,
    ) -> Result<T, StoreError> {
        self.run(job::Direct(Arc::new(read))).await
    }
}

/// Queries that share one snapshot and one pass.
pub(crate) struct Batch {
    store: Store,
    sender: mpsc::UnboundedSender<Box<dyn Job>>,
    receiver: mpsc::UnboundedReceiver<Box<dyn Job>>,
}

impl Batch {
    pub(crate) fn new(store: &Store) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { store: store.clone(), sender, receiver }
    }

    pub(crate) fn scan(&self) -> Scan {
        Scan { store: self.store.clone(), batch: Some(self.sender.clone()) }
    }

    /// Waits until each `Scan` has asked its query or is dropped, and then answers them all.
    pub(crate) async fn run(self) {
        let Self { store, sender, mut receiver } = self;
        drop(sender);
        let mut jobs = Vec::new();
        while let Some(job) = receiver.recv().await {
            jobs.push(job);
        }
        if !jobs.is_empty() {
            answer_all(&store, jobs).await;
        }
    }
}

async fn answer_all(store: &Store, mut jobs: Vec<Box<dyn Job>>) {
    jobs.sort_by_key(|job| job.wide_column());
    let _turn = store.database.scan_turns.acquire().await;
    let store = store.clone();
    // If the worker fails, each job is dropped, which its caller notices.
    let _ = Worker::run(move |worker| {
        let mut outcome = attempt(worker, &store, &mut jobs, true);
        for _ in 1..ATTEMPTS {
            if matches!(outcome, Err(StoreError::Conflict)) {
                jobs.iter_mut().for_each(|job| job.restart());
                outcome = attempt(worker, &store, &mut jobs, false);
            }
        }
        jobs.into_iter().for_each(|job| job.reply(outcome.clone()));
        Ok(())
    })
    .await;
}

/// `StoreError::Conflict` asks for another attempt.
fn attempt(
    worker: &Worker,
    store: &Store,
    jobs: &mut [Box<dyn Job>],
    is_first: bool,
) -> Result<(), StoreError> {
    let (database, liveness) = (&store.database, store.liveness());
    let snapshot = worker.snapshot(database)?;
    let mut damaged_partitions = Vec::new();
    let mut asking = Vec::from_iter(jobs.iter_mut().filter(|job| job.span().is_some()));
    while !asking.is_empty() && damaged_partitions.is_empty() {
        damaged_partitions = pass(&snapshot, liveness, &mut asking)?;
        asking.retain_mut(|job| job.wants_another_pass());
    }
    if damaged_partitions.is_empty() {
        jobs.iter_mut().try_for_each(|job| job.finish(&snapshot))?;
    }
    // A session whose damage has only now shown may be partly counted, until it is marked.
    let damaged_sessions = snapshot.close()?;
    let is_marked = worker.wait(database.mark_damaged(&damaged_sessions)).is_ok();
    let is_outdated = is_first && is_marked && !damaged_sessions.is_empty();
    for partition in &damaged_partitions {
        worker.wait(database.discard_segments(*partition))?;
    }
    if damaged_partitions.is_empty() && !is_outdated { Ok(()) } else { Err(StoreError::Conflict) }
}

/// Returns the partitions whose segments turned out to be damaged.
fn pass(
    snapshot: &Snapshot,
    liveness: Liveness,
    jobs: &mut [&mut Box<dyn Job>],
) -> Result<Vec<i64>, StoreError> {
    let mut spans = Vec::from_iter(jobs.iter().filter_map(|job| job.span()));
    spans.sort_unstable();
    spans.dedup();
    let damaged = snapshot.read(damaged_numbers)?;
    let (queries, mut damaged_partitions) = (jobs.len(), Vec::new());
    let mut add = |frame: &Frame| {
        let mut of_span = jobs.iter_mut().filter(|job| job.span() == Some(frame.span));
        of_span.try_for_each(|job| job.add(frame))?;
        if jobs.iter().map(|job| job.fullness()).sum::<f64>() > BATCH_FULLNESS {
            let fullest = jobs.iter_mut().max_by(|a, b| a.fullness().total_cmp(&b.fullness()));
            fullest.into_iter().for_each(|job| job.refuse(StoreError::TooManyRows));
        }
        Ok(())
    };
    // Newest first: a list of the latest sessions then rejects most of the rest at a glance.
    for (partition, state) in snapshot.read(partitions::list)?.into_iter().rev() {
        let context = cohort::Context { snapshot, liveness, partition, queries };
        match cohort::for_each_frame(context, state.is_built(), &damaged, &spans, &mut add) {
            Err(StoreError::Damaged) => damaged_partitions.push(partition),
            outcome => outcome?,
        }
    }
    Ok(damaged_partitions)
}
