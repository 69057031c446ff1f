//! What a pass needs of a query.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::{Frame, Span};
use crate::analytics::worker::Snapshot;
use crate::store::{Connection, StoreError};

/// A query, and what it has gathered so far. It is cloned while empty, in case of a retry.
pub(in crate::analytics) trait Aggregate: Clone + Send + 'static {
    type Output: Send;

    /// The days whose frames it takes. `None` for a query that needs no pass.
    fn span(&self) -> Option<Span>;

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError>;

    fn finish(self, snapshot: &Snapshot) -> Result<Self::Output, StoreError>;

    /// What it holds, as a share of what one query may. Past 1 it is refused.
    fn fullness(&self) -> f64 {
        0.0
    }

    /// The column of bins that it reads. A frame keeps only one, so such queries run together.
    fn wide_column(&self) -> Option<&'static str> {
        None
    }

    /// Called after each pass.
    fn wants_another_pass(&mut self) -> bool {
        false
    }
}

/// An `Aggregate` of any type, with the way to its caller.
pub(super) trait Job: Send {
    fn span(&self) -> Option<Span>;
    fn add(&mut self, frame: &Frame) -> Result<(), StoreError>;
    fn fullness(&self) -> f64;
    fn wide_column(&self) -> Option<&'static str>;
    fn wants_another_pass(&mut self) -> bool;
    /// Fails this query alone.
    fn refuse(&mut self, cause: StoreError);
    fn finish(&mut self, snapshot: &Snapshot) -> Result<(), StoreError>;
    fn restart(&mut self);
    /// `outcome` is that of the whole pass.
    fn reply(self: Box<Self>, outcome: Result<(), StoreError>);
}

type Answer<A> = Result<<A as Aggregate>::Output, StoreError>;

pub(super) struct Query<A: Aggregate> {
    empty: A,
    /// `None` once there is an answer.
    running: Option<A>,
    answer: Option<Answer<A>>,
    caller: oneshot::Sender<Answer<A>>,
}

impl<A: Aggregate> Query<A> {
    pub(super) fn new(empty: A) -> (Self, oneshot::Receiver<Answer<A>>) {
        let (caller, answer) = oneshot::channel();
        (Self { running: Some(empty.clone()), empty, answer: None, caller }, answer)
    }
}

impl<A: Aggregate> Job for Query<A> {
    fn span(&self) -> Option<Span> {
        self.running.as_ref()?.span()
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        self.running.iter_mut().try_for_each(|running| running.add(frame))?;
        if self.fullness() > 1.0 {
            self.refuse(StoreError::TooManyRows);
        }
        Ok(())
    }

    fn fullness(&self) -> f64 {
        self.running.as_ref().map_or(0.0, A::fullness)
    }

    fn wide_column(&self) -> Option<&'static str> {
        self.empty.wide_column()
    }

    fn wants_another_pass(&mut self) -> bool {
        self.running.as_mut().is_some_and(A::wants_another_pass)
    }

    fn refuse(&mut self, cause: StoreError) {
        (self.running, self.answer) = (None, Some(Err(cause)));
    }

    fn finish(&mut self, snapshot: &Snapshot) -> Result<(), StoreError> {
        match self.running.take().map(|running| running.finish(snapshot)) {
            Some(Err(StoreError::TooManyRows)) => self.refuse(StoreError::TooManyRows),
            Some(answer) => self.answer = Some(Ok(answer?)),
            None => {}
        }
        Ok(())
    }

    fn restart(&mut self) {
        (self.running, self.answer) = (Some(self.empty.clone()), None);
    }

    fn reply(self: Box<Self>, outcome: Result<(), StoreError>) {
        if let Some(answer) = outcome.err().map(Err).or(self.answer) {
            let _ = self.caller.send(answer);
        }
    }
}

/// A query that reads rows by itself.
pub(super) struct Direct<F>(pub(super) Arc<F>);

impl<F> Clone for Direct<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send, F> Aggregate for Direct<F>
where
    F: AsyncFn(&mut Connection) -> Result<T, StoreError> + Send + Sync + 'static,
{
    type Output = T;

    fn span(&self) -> Option<Span> {
        None
    }

    fn add(&mut self, _: &Frame) -> Result<(), StoreError> {
        Ok(())
    }

    fn finish(self, snapshot: &Snapshot) -> Result<T, StoreError> {
        snapshot.read(&*self.0)
    }
}
