//! The bounded queue of reports, and the task that commits them together.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};
use tokio::time::MissedTickBehavior;

use super::{Database, StoreError};
use crate::session::Session;

/// Reports in one transaction. Past a few dozen a commit's cost no longer shows.
const BATCH_REPORTS: usize = 256;

/// While reports crowd in, a commit waits this long for more, and again, `LINGERS` times at most.
/// A report that comes alone does not wait.
const LINGER_TIME: Duration = Duration::from_millis(1);
const LINGERS: usize = 4;

/// How stale the stored counts of refusals may be.
const NOTES_PERIOD: Duration = Duration::from_secs(1);

type Reply = oneshot::Sender<Result<(), StoreError>>;

enum Message {
    Store(Session, Reply),
    /// Dropped once all before it are stored.
    Close(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(crate) struct Queue(mpsc::Sender<Message>);

impl Queue {
    pub(crate) fn start(database: Arc<Database>, capacity: usize) -> Self {
        let (sender, receiver) = mpsc::channel(capacity);
        tokio::spawn(commit_all(database, receiver));
        Self(sender)
    }

    /// Returns once the report is committed, and at once if there is no room for it.
    pub(crate) async fn store(&self, report: Session) -> Result<(), StoreError> {
        let (reply, outcome) = oneshot::channel();
        let message = Message::Store(report, reply);
        self.0.try_send(message).map_err(|_| StoreError::Busy)?;
        outcome.await.unwrap_or(Err(StoreError::Busy))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.max_capacity() - self.0.capacity()
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.0.is_closed()
    }

    pub(crate) async fn close(&self) {
        let (reply, closed) = oneshot::channel();
        if self.0.send(Message::Close(reply)).await.is_ok() {
            let _ = closed.await;
        }
    }
}

async fn commit_all(database: Arc<Database>, mut queue: mpsc::Receiver<Message>) {
    let mut notes_due = tokio::time::interval(NOTES_PERIOD);
    notes_due.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut messages, mut closers) = (Vec::new(), Vec::new());
    loop {
        tokio::select! {
            received = queue.recv_many(&mut messages, BATCH_REPORTS) => if received == 0 { break },
            _ = notes_due.tick() => database.flush_notes().await,
        }
        linger(&mut messages, &mut queue).await;
        let (reports, mut replies) = take_reports(&mut messages, &mut queue, &mut closers);
        if reports.is_empty() {
            continue;
        }
        let storing = async { database.commit(&[], &reports.into_iter().collect()).await };
        let outcome = AssertUnwindSafe(storing).catch_unwind().await;
        let outcome =
            outcome.unwrap_or(Err(StoreError::Unavailable("a write panicked".to_owned())));
        if outcome.is_err() {
            // Those behind would each wait out the same failure.
            messages.extend(std::iter::from_fn(|| queue.try_recv().ok()));
            replies.extend(take_reports(&mut messages, &mut queue, &mut closers).1);
        }
        for (id, reply) in replies {
            let _ = reply.send(match &outcome {
                Ok(left_out) if left_out.damaged.contains(&id) => Err(StoreError::Damaged),
                outcome => outcome.as_ref().map(drop).map_err(StoreError::clone),
            });
        }
    }
    database.flush_notes().await;
}

async fn linger(messages: &mut Vec<Message>, queue: &mut mpsc::Receiver<Message>) {
    let mut held = 1;
    for _ in 0..LINGERS {
        if messages.len() <= held || messages.len() >= BATCH_REPORTS {
            return;
        }
        held = messages.len();
        tokio::time::sleep(LINGER_TIME).await;
        messages.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(BATCH_REPORTS - held));
    }
}

/// Takes the reports, and their ids with their replies, out of `messages`, and obeys a request to close.
fn take_reports(
    messages: &mut Vec<Message>,
    queue: &mut mpsc::Receiver<Message>,
    closers: &mut Vec<oneshot::Sender<()>>,
) -> (Vec<Session>, Vec<(String, Reply)>) {
    let report = |message| match message {
        Message::Store(report, reply) => {
            let id = report.id.clone();
            Some((report, (id, reply)))
        }
        Message::Close(reply) => {
            closers.push(reply);
            queue.close();
            None
        }
    };
    messages.drain(..).filter_map(report).unzip()
}
