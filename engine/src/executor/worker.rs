//! The model's thread: admits jobs, computes a step, and hands out its tokens.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Receiver;

use candle_core::{Error, Result, Tensor};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedSender;

use super::step::Stores;
use super::{Event, Finish, Goal, Input, Model, Step};
use crate::api::ApiError;
use crate::kv::KvStore;
use crate::scheduler::{Capacity, Running, Scheduler, Sequence};
use crate::telemetry::Telemetry;

type Events = UnboundedSender<std::result::Result<Event, ApiError>>;

/// What the worker keeps of a job.
pub(super) struct Ticket {
    /// Given up when the job is admitted.
    queued: Option<(Input, OwnedSemaphorePermit)>,
    goal: Goal,
    events: Events,
    finished: bool,
}

impl Ticket {
    pub(super) fn new(
        input: Input,
        goal: Goal,
        place: OwnedSemaphorePermit,
        events: Events,
    ) -> Self {
        Self { queued: Some((input, place)), goal, events, finished: false }
    }

    fn send(&self, event: Event) {
        // A caller that has left is noticed before the next step.
        let _ = self.events.send(Ok(event));
    }

    fn fail(&mut self, cause: &Error) {
        let _ = self.events.send(Err(ApiError::internal("the model failed", cause)));
        self.finished = true;
    }

    fn is_over(&self) -> bool {
        self.finished || self.events.is_closed()
    }
}

pub(super) struct Worker {
    model: Box<dyn Model>,
    stores: Stores,
    scheduler: Scheduler<Ticket>,
    telemetry: Telemetry,
}

impl Worker {
    pub(super) fn new(
        model: Box<dyn Model>,
        capacity: Capacity,
        telemetry: Telemetry,
    ) -> anyhow::Result<Self> {
        let store = |blocks| KvStore::new(model.spec().kv, blocks, capacity.block_size);
        let stores = Stores { own: store(capacity.blocks)?, cross: store(capacity.cross_blocks)? };
        Ok(Self { model, stores, scheduler: Scheduler::new(capacity), telemetry })
    }

    pub(super) fn run(mut self, inbox: &Receiver<Sequence<Ticket>>) {
        while let Ok(first) = inbox.recv() {
            self.scheduler.enqueue(first);
            while self.scheduler.waiting() + self.scheduler.running().len() > 0 {
                inbox.try_iter().for_each(|job| self.scheduler.enqueue(job));
                self.scheduler.retire(Ticket::is_over);
                self.admit();
                self.step();
                self.scheduler.retire(Ticket::is_over);
            }
        }
    }

    fn admit(&mut self) {
        while let Some(running) = self.scheduler.admit() {
            if let Err(cause) = contain(|| begin(running, &*self.model, &mut self.stores)) {
                running.sequence.owner.fail(&cause);
            }
            self.scheduler.retire(Ticket::is_over);
        }
        let active = self.scheduler.running().len();
        self.telemetry.llm_queue(self.scheduler.waiting(), active);
    }

    fn step(&mut self) {
        let chunks = self.scheduler.plan();
        if chunks.is_empty() {
            return;
        }
        let mut step = Step::new(&chunks, self.scheduler.running(), &mut self.stores);
        let logits = contain(|| self.model.forward(&mut step));
        for (row, chunk) in chunks.iter().enumerate() {
            match &logits {
                Ok(logits) => {
                    if let Some(running) = self.scheduler.complete(chunk)
                        && let Err(cause) =
                            contain(|| go_on(running, &logits.get(row)?, &self.stores))
                    {
                        running.sequence.owner.fail(&cause);
                    }
                }
                Err(cause) => self.scheduler.running()[chunk.request].sequence.owner.fail(cause),
            }
        }
    }
}

/// Fills the blocks of a newly admitted job with what no step computes.
fn begin(running: &mut Running<Ticket>, model: &dyn Model, stores: &mut Stores) -> Result<()> {
    let input = running.sequence.owner.queued.take().map(|(input, _place)| input);
    let reused_blocks = match input {
        Some(Input::Tokens(_)) => running.blocks().len(),
        _ => 0,
    };
    running.sequence.owner.send(Event::Scheduled { reused_blocks });
    match input {
        Some(Input::Features { features, .. }) => {
            for (layer, kv) in model.encode(&features)?.iter().enumerate() {
                stores.cross.write(layer, running.cross_blocks(), 0, kv)?;
            }
            Ok(())
        }
        Some(Input::Transferred { kv, .. }) => stores.own.import(running.blocks(), &kv),
        Some(Input::Tokens(_)) | None => Ok(()),
    }
}

/// Takes a job whose tokens are all computed one step towards its goal.
fn go_on(running: &mut Running<Ticket>, logits: &Tensor, stores: &Stores) -> Result<()> {
    let Goal::Generate { picker, .. } = &mut running.sequence.owner.goal else {
        let kv = stores.own.export(running.blocks(), running.computed())?;
        running.sequence.owner.send(Event::Exported(kv));
        running.sequence.owner.finished = true;
        return Ok(());
    };
    let pick = picker.pick(logits)?;
    let Sequence { tokens, max_len, owner, .. } = &mut running.sequence;
    tokens.push(pick.token);
    let finish = if pick.is_end {
        Some(Finish::Stop)
    } else {
        (tokens.len() == *max_len).then_some(Finish::Length)
    };
    owner.finished = finish.is_some();
    owner.send(Event::Token { token: pick.token, finish });
    Ok(())
}

/// A panic in a model fails the jobs that it was working on, and no others.
fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::msg("it panicked")))
}
