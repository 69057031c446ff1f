//! Takes a request from its body to a place in a queue, and from there to its result.

use std::sync::Arc;

use axum::extract::Request;

use super::executor::Ticket;
use super::jobs::{Jobs, Order};
use super::pipeline::{Generation, Output};
use super::request::{Resolved, Route, resolve};
use super::{Runtime, work};
use crate::api::{ApiError, Decoders, Form, Models};
use crate::config::VisualGenConfig;
use crate::telemetry::{Telemetry, VisualRequest};

pub(super) struct Service {
    pub jobs: Arc<Jobs>,
    models: Models<Runtime>,
    config: VisualGenConfig,
    telemetry: Telemetry,
    decoders: Decoders,
}

/// A request that has its place. Dropping it cancels it.
pub(super) struct Queued {
    pub ticket: Ticket,
    generation: Box<dyn Generation>,
    record: VisualRequest,
}

impl Service {
    pub(super) fn new(
        models: Models<Runtime>,
        config: &VisualGenConfig,
        telemetry: &Telemetry,
    ) -> Self {
        Self {
            jobs: Jobs::new(config),
            models,
            config: config.clone(),
            telemetry: telemetry.clone(),
            decoders: Decoders::default(),
        }
    }

    pub(super) async fn enqueue(
        &self,
        route: Route,
        request: Request,
    ) -> Result<(Queued, Order), ApiError> {
        let mut record = self.telemetry.visual_request(route);
        match self.admit(route, request, &mut record).await {
            Ok((ticket, generation, order)) => {
                record.queued(generation.task(), generation.steps());
                Ok((Queued { ticket, generation, record }, order))
            }
            Err(error) => {
                record.fail(&error);
                Err(error)
            }
        }
    }

    async fn admit(
        &self,
        route: Route,
        request: Request,
        record: &mut VisualRequest,
    ) -> Result<(Ticket, Box<dyn Generation>, Order), ApiError> {
        let mut form = Form::read(request, self.config.upload_limit()).await?;
        let model = self.models.pick(form.params.optional::<String>("model")?.as_deref())?;
        let Resolved { mut task, upload, extra } =
            resolve(route, form, model.pipeline.profile(), &self.config)?;
        if let Some(upload) = upload {
            let (size, max_pixels) = (task.size, self.config.max_upload_pixels.get());
            task.reference =
                Some(self.decoders.run(move || upload.decode(size, max_pixels)).await?);
        }
        record.extra_params(&extra);
        let (Output::Images(frames) | Output::Clip(frames)) = task.output;
        let order = Order { model: model.name.clone(), size: task.size, frames, seed: task.seed };
        let generation = Arc::clone(&model.pipeline).plan(task, extra)?;
        Ok((model.executor.admit()?, generation, order))
    }
}

impl Queued {
    pub(super) async fn run<T: Send + 'static>(
        self,
        encode: work::Encoder<T>,
    ) -> Result<T, ApiError> {
        let Self { ticket, generation, record } = self;
        match ticket.run(move |progress| work::run(generation, progress, encode)).await {
            Ok((result, timings)) => {
                record.succeed(timings);
                Ok(result)
            }
            Err(error) => {
                record.fail(&error);
                Err(error)
            }
        }
    }
}
