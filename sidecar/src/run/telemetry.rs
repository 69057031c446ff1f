//! The session of an engine that the sidecar started, from its load to its ending.

use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use hushbeat_client::sidecar::{self, Children, Machine, Observer};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use crate::cli::{Consent, RunArgs};
use crate::description::describe;
use crate::ending::Exit;
use crate::launch::Launch;
use crate::monitor::{BRISK_INTERVAL, Monitor, Poll, SCRAPE_INTERVAL};
use crate::options::Options;
use crate::target::{Address, Failure, Target};
use crate::totals::Totals;
use crate::{identify, say};

/// A program that is known to have the client built in, so that its engine need not be named.
const EMBEDDING_PROGRAM: &str = "hushbeat-engine";
/// A load this long may be an engine that listens elsewhere.
const SUSPICIOUS_LOAD: Duration = Duration::from_secs(15 * 60);

/// Announces that the engine is about to get a signal to stop, which waits until this is dropped.
type StopNotice = mpsc::Sender<()>;

pub(super) struct Telemetry {
    consent: Consent,
    /// The time between scrapes.
    interval: Duration,
    launch: Option<Launch>,
    address: Option<Address>,
    /// Whether another server had the engine's port before the engine started.
    is_port_taken: bool,
    children: Option<Children>,
}

impl Telemetry {
    /// Does what must come before the engine starts. `None` if there will be nothing to report.
    pub(super) fn prepare(args: &RunArgs, consent: Consent, command: &mut Command) -> Option<Self> {
        let launch = Launch::read(&args.command, args.choice.engine);
        let mut config = consent.config(launch.as_ref().map(|launch| launch.engine));
        if let Some(rank) = launch.as_ref().and_then(Launch::rank) {
            config = config.rank(rank);
        }
        command.envs(sidecar::consent_for_child(&config));
        let status = config.status();
        if !status.is_on() && !sidecar::is_declined(&config) {
            say(format!("telemetry is {status}"));
        }
        if !status.is_on() || launch.as_ref().is_some_and(Launch::is_query) {
            return None;
        }

        let address = args.url.clone().or_else(|| launch.as_ref()?.address());
        let embeds = |word: &std::ffi::OsString| word.to_string_lossy().contains(EMBEDDING_PROGRAM);
        match (&launch, &address) {
            (Some(_), None) => {
                say("cannot tell where the engine will listen; give --url for its usage")
            }
            (None, None) if !args.command.iter().any(embeds) => say(
                "cannot tell the engine from its command; unless it has hushbeat built in, give --engine or --url",
            ),
            _ => {}
        }
        let children = Children::expect(command).map_err(|error| {
            say(format!(
                "cannot make a temporary folder ({}); an engine with hushbeat built in will count twice",
                error.kind()
            ));
        });
        // A URL that the operator gave may be a proxy's, which is there before the engine.
        let is_port_taken = args.url.is_none() && address.as_ref().is_some_and(Address::is_taken);
        let children = children.ok();
        let interval = sidecar::report_interval(&config).min(SCRAPE_INTERVAL);
        Some(Self { consent, interval, launch, address, is_port_taken, children })
    }

    pub(super) async fn report(
        mut self,
        stop: oneshot::Receiver<StopNotice>,
        exit: oneshot::Receiver<Exit>,
    ) {
        let mut observer = self.launch.as_ref().map(|launch| self.start_session(&launch.options));
        if self.address.is_some() {
            observer.iter_mut().for_each(Observer::load);
        }
        let work = async {
            self.follow(&mut observer, stop).await;
            if self.has_embedded_client() {
                observer.take().into_iter().for_each(Observer::abandon);
            }
            loop {
                sleep(self.interval).await;
                self.children.iter_mut().for_each(Children::refresh);
            }
        };
        let exit = tokio::select! {
            exit = exit => exit,
            never = work => never,
        };
        if let Ok(exit) = exit {
            self.end(observer, exit);
        }
    }

    fn start_session(&self, options: &Options) -> Observer {
        let config = self.consent.config(Some(options.engine));
        let id = self.children.as_ref().map(Children::session_id);
        let observer = Observer::start(config, id, describe(options, Machine::This));
        let nothing_yet = Totals::new(options.engine);
        observer.set_usage(nothing_yet.to_wire(), nothing_yet.declared());
        observer
    }

    /// Whether a process with the client built in has taken the session over, or has opted out.
    fn has_embedded_client(&mut self) -> bool {
        self.children.iter_mut().for_each(Children::refresh);
        self.children.as_ref().is_some_and(Children::have_appeared)
    }

    /// Scrapes the engine for as long as that is of use.
    async fn follow(
        &mut self,
        observer: &mut Option<Observer>,
        mut stop: oneshot::Receiver<StopNotice>,
    ) -> Option<()> {
        let own_key = self.launch.as_ref().and_then(Launch::api_key);
        let target = Target::new(self.address.clone()?, own_key)?;
        while self.is_port_taken && !matches!(target.get("/version").await, Err(Failure::Refused)) {
            (!self.has_embedded_client()).then_some(())?;
            sleep(self.interval).await;
        }
        if self.launch.is_none() {
            let engine = identify::wait_for_engine(&target, self.interval, &mut true).await;
            (!self.has_embedded_client()).then_some(())?;
            self.launch = Some(Launch { engine, options: Options::new(engine) });
        }
        let options = self.launch.as_ref()?.options.clone();
        let observer = observer.get_or_insert_with(|| self.start_session(&options));

        let mut monitor = Monitor::new(target, options, true);
        let mut doubt_at = Some(Instant::now() + SUSPICIOUS_LOAD);
        let (mut notice, mut interval) = (None, self.interval);
        loop {
            let poll = monitor.poll().await;
            (observer.is_on() && !self.has_embedded_client()).then_some(())?;
            match poll {
                // The command lives on, so this is still its session.
                Poll::Restarted { is_fresh } => monitor.begin_run(is_fresh),
                Poll::Serving => {
                    monitor.update(observer);
                    if !observer.is_serving() {
                        observer.describe(describe(&monitor.options, Machine::This));
                        observer.serve();
                    }
                }
                Poll::NotServing | Poll::Skipped => {}
            }
            drop(notice.take());
            if !observer.is_serving() && doubt_at.take_if(|at| *at < Instant::now()).is_some() {
                say("the engine has not answered in 15 minutes; if it is serving, give its --url");
            }
            let pause = if observer.is_serving() { interval } else { BRISK_INTERVAL };
            tokio::select! {
                () = sleep(pause) => {}
                // Requests may still finish while the engine drains.
                announced = &mut stop, if !stop.is_terminated() => {
                    (notice, interval) = (announced.ok(), BRISK_INTERVAL);
                }
            }
        }
    }

    fn end(mut self, observer: Option<Observer>, exit: Exit) {
        let engine = self.launch.as_ref().map(|launch| launch.engine);
        let ending = exit.ending(engine.is_some_and(|engine| engine.exits_zero_on_failure));
        let has_embedded_client = self.has_embedded_client();
        if let Some(children) = self.children.take().filter(|_| has_embedded_client) {
            observer.into_iter().for_each(Observer::abandon);
            children.end(&ending);
        } else if let Some(observer) = observer {
            // The model's files may have been downloaded since the start.
            if let Some(launch) = self.launch.filter(|_| !observer.is_serving()) {
                observer.describe(describe(&launch.options, Machine::This));
            }
            observer.end(ending);
        }
    }
}
