//! Follows one engine over HTTP: whether it serves, what it is, and what it has done.

use std::time::Duration;

use hushbeat_client::sidecar::Observer;
use tokio::time::sleep;

use crate::engines::Engine;
use crate::options::Options;
use crate::reading::Reading;
use crate::say;
use crate::target::{Failure, KEY_VARIABLE, Target};
use crate::totals::Totals;
use crate::tracker::{Continuity, Tracker};

/// The time between scrapes, unless reports are more frequent. It bounds what a crash loses, and
/// each scrape is a line in the engine's access log.
pub(crate) const SCRAPE_INTERVAL: Duration = Duration::from_secs(5);
/// The time between scrapes while the engine starts or stops.
pub(crate) const BRISK_INTERVAL: Duration = Duration::from_millis(200);
/// Between a reply whose counts fell and the scrape that must confirm it.
const SECOND_LOOK: Duration = Duration::from_millis(500);

pub(crate) enum Poll {
    /// Nothing listens, or the engine says that it is loading.
    NotServing,
    /// It may be there, but it gave nothing to read.
    Skipped,
    Serving,
    /// It serves, as another process than before. `Monitor::begin_run` must follow.
    Restarted {
        is_fresh: bool,
    },
}

pub(crate) struct Monitor {
    engine: &'static Engine,
    target: Target,
    /// What the engine's config metrics and info routes say, on top of its command line.
    pub(crate) options: Options,
    tracker: Tracker,
    totals: Totals,
    /// Whether what the next reading holds is news, or only the point from which to count.
    counts_next: bool,
    has_served: bool,
    has_metrics: bool,
    was_down: bool,
    last_complaint: Option<Failure>,
}

impl Monitor {
    /// `is_fresh` says that the engine is known to have served nothing so far.
    pub(crate) fn new(target: Target, options: Options, is_fresh: bool) -> Self {
        Self {
            engine: options.engine,
            target,
            tracker: Tracker::default(),
            totals: Totals::new(options.engine),
            options,
            counts_next: is_fresh,
            has_served: false,
            has_metrics: false,
            was_down: false,
            last_complaint: None,
        }
    }

    /// Forgets the series of the process before, and keeps the totals.
    pub(crate) fn begin_run(&mut self, is_fresh: bool) {
        (self.tracker, self.counts_next, self.was_down) = (Tracker::default(), is_fresh, false);
    }

    /// Gives the session the totals so far.
    pub(crate) fn update(&self, observer: &Observer) {
        observer.set_usage(self.totals.to_wire(), self.totals.declared());
    }

    /// Scrapes once. The first time that the engine serves, this reads its info routes too.
    pub(crate) async fn poll(&mut self) -> Poll {
        if let Some(route) =
            self.engine.ready_route.filter(|_| !self.has_served && self.counts_next)
            && matches!(self.target.get(route).await, Err(Failure::UNAVAILABLE))
        {
            return Poll::NotServing;
        }
        let idle_seconds = self.engine.sleep_option.and_then(|name| self.options.count(name));
        let poll =
            if idle_seconds > Some(0) { self.let_sleep().await } else { self.scrape().await };
        if matches!(poll, Poll::Serving) && !self.has_served {
            for route in self.engine.info_routes {
                self.options.add_document(self.target.get_json(route).await.unwrap_or_default());
            }
            self.has_served = true;
        }
        poll
    }

    async fn scrape(&mut self) -> Poll {
        let options = (!self.has_served).then_some(&mut self.options);
        match Reading::take(self.engine, &self.target, options).await {
            Ok(reading) => self.count(reading).await,
            Err(failure) => self.explain(failure),
        }
    }

    /// Finds out when the engine begins to serve, without asking for its metrics.
    async fn let_sleep(&self) -> Poll {
        if !self.has_served {
            let reply = self.target.get(self.engine.info_routes[0]).await;
            if matches!(reply, Err(Failure::Refused | Failure::UNAVAILABLE)) {
                return Poll::NotServing;
            }
            say(format!("a scrape would wake {} up, so its usage is unknown", self.engine.name));
        }
        Poll::Serving
    }

    async fn count(&mut self, mut reading: Reading) -> Poll {
        let mut continuity = self.compare(&reading);
        if continuity == Continuity::LooksRestarted {
            // To take one faulty reply for a restart would count all that came before it again.
            sleep(SECOND_LOOK).await;
            reading = match Reading::take(self.engine, &self.target, None).await {
                Ok(reading) => reading,
                Err(failure) => return self.explain(failure),
            };
            continuity = self.compare(&reading);
        }
        if continuity != Continuity::SameRun {
            return Poll::Restarted { is_fresh: continuity != Continuity::OlderProcess };
        }
        // An empty reply is no point to count from: the next would bring the engine's whole past.
        if !self.counts_next && reading.present.is_empty() && !self.starts_empty() {
            return self.explain(Failure::Garbled);
        }
        self.totals.add_state(&reading);
        match std::mem::replace(&mut self.counts_next, true) {
            true => self.tracker.advance(reading, &mut self.totals),
            false => self.tracker.advance(reading, &mut Totals::new(self.engine)),
        }
        (self.has_metrics, self.was_down) = (true, false);
        Poll::Serving
    }

    fn compare(&self, reading: &Reading) -> Continuity {
        self.tracker.compare(reading, self.was_down && self.has_served)
    }

    /// Whether an engine that has served no request may have no metric at all.
    fn starts_empty(&self) -> bool {
        self.engine.metrics.first().is_some_and(|requests| requests.starts_absent)
    }

    fn explain(&mut self, failure: Failure) -> Poll {
        let is_loading = failure == Failure::UNAVAILABLE && self.engine.listens_while_loading;
        if failure == Failure::Refused || is_loading {
            self.counts_next |= !self.has_served;
            self.was_down = true;
            return Poll::NotServing;
        }
        let has_no_metrics =
            (failure.is_missing_route() || failure.wants_key()) && !self.has_metrics;
        self.complain(failure);
        match (has_no_metrics, self.was_down && self.has_served) {
            (false, _) => Poll::Skipped,
            (true, true) => Poll::Restarted { is_fresh: true },
            (true, false) => {
                self.was_down = false;
                Poll::Serving
            }
        }
    }

    /// Says each cause once, unless another comes between.
    fn complain(&mut self, failure: Failure) {
        if self.last_complaint.replace(failure) == Some(failure) {
            return;
        }
        let name = self.engine.name;
        say(match self.engine.metrics_switch {
            Some(switch) if failure.is_missing_route() => {
                format!("{name} gives no metrics, so its usage is unknown; start it with {switch}")
            }
            _ if failure.wants_key() => {
                format!("{name} wants an API key for its metrics; give it in {KEY_VARIABLE}")
            }
            _ => format!("skipped a scrape of {name}: {failure}"),
        });
    }
}
