//! The session of another process.

use std::sync::{Arc, Mutex};

use hushbeat_schemas::{Ending, LlmMetrics, MetricValues, SessionId};

use crate::observation::{Facts, Observation, Observed, Voice};
use crate::state::Stage;
use crate::{Config, Instance, LlmLoad, Session};

/// A session that describes an engine, and not the process that holds it.
pub struct Observer {
    session: Session,
    observation: Arc<Observation>,
    load: Option<LlmLoad>,
    instance: Option<Instance>,
}

impl Observer {
    /// Starts it as [`Session::start`] does, under `id` or a new one.
    pub fn start(config: Config, id: Option<SessionId>, facts: Facts) -> Self {
        Self::with(config, Observation { session_id: id, ..Observation::default() }, facts)
    }

    pub(super) fn with(mut config: Config, observation: Observation, facts: Facts) -> Self {
        observation.lock().facts = facts;
        let observation = Arc::new(observation);
        config.observation = Some(Arc::clone(&observation));
        Self { session: Session::start(config), observation, load: None, instance: None }
    }

    /// The initial report of such an engine, as JSON.
    pub fn preview(
        mut config: Config,
        facts: Facts,
        usage: LlmMetrics,
        metrics: MetricValues,
    ) -> String {
        let observed = Mutex::new(Observed { facts, usage, metrics, ..Observed::default() });
        let observation = Observation { observed, ..Observation::default() };
        config.observation = Some(Arc::new(observation));
        Session::preview(config, |recorder| recorder.llm_load().succeed())
    }

    /// Whether it still reports. An opt-out is noticed at the next report.
    pub fn is_on(&self) -> bool {
        self.session.status().is_on()
    }

    /// Replaces what is known of the engine.
    pub fn describe(&self, facts: Facts) {
        self.observation.lock().facts = facts;
    }

    /// Replaces the engine's totals and the metrics that its manifest declares, in one step, so
    /// that no report has them from different scrapes.
    pub fn set_usage(&self, usage: LlmMetrics, metrics: MetricValues) {
        let mut observed = self.observation.lock();
        (observed.usage, observed.metrics) = (usage, metrics);
    }

    /// Says that the engine has begun to load.
    pub fn load(&mut self) {
        self.load = Some(self.session.recorder().llm_load());
    }

    /// Says that the engine serves, which sends the initial report.
    pub fn serve(&mut self) {
        let load = self.load.take().unwrap_or_else(|| self.session.recorder().llm_load());
        self.instance = Some(load.succeed());
    }

    /// Whether [`serve`](Self::serve) has been called.
    pub fn is_serving(&self) -> bool {
        self.instance.is_some()
    }

    /// Stops the heartbeats after one more, or takes them up again.
    pub fn set_silent(&self, is_silent: bool) {
        let mut observed = self.observation.lock();
        if is_silent != (observed.voice != Voice::Reporting) {
            observed.voice = if is_silent { Voice::FallingSilent } else { Voice::Reporting };
            self.session.recorder().state().inspect(|state| state.report_now.notify_one());
        }
    }

    /// Sends the terminal report, in the phase that the engine has reached.
    pub fn end(mut self, ending: Ending) {
        self.observation.lock().ending = Some(ending);
        // A load that has not succeeded by now has failed.
        drop(self.load.take());
        self.session.finish(None);
    }

    /// Sends the last totals, with no ending: the session will go silent.
    pub fn leave(self) {
        self.session.finish(None);
    }

    /// Sends nothing more.
    pub fn abandon(self) {
        self.session.recorder().state().inspect(|state| state.advance(Stage::OptedOut));
    }
}
