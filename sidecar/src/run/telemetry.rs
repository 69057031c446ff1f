//! The session of an engine that the sidecar started, from its load to its ending.

use std::future::pending;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use hushbeat_client::Config;
use hushbeat_client::sidecar::{self, Children, Machine, Observer};
use hushbeat_schemas::SessionId;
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
    config: Config,
    launch: Option<Launch>,
    address: Option<Address>,
    /// Whether another server had the engine's port before the engine started.
    is_port_taken: bool,
    children: Option<Children>,
    session_id: Option<SessionId>,
}

impl Telemetry {
    /// Does what must come before the engine starts. `None` if there will be nothing to report.
    pub(super) fn prepare(args: &RunArgs, consent: Consent, command: &mut Command) -> Option<Self> {
        let launch = Launch::read(&args.command, args.choice.engine);
        let mut config = consent.config(launch.as_ref().map(|launch| launch.engine));
        if let Some(rank) = launch.as_ref().and_then(Launch::rank) {
            config = config.rank(rank);
        }
        command.envs(sidecar::opt_out_for_child(&config));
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
        let session_id = children.as_ref().map(Children::session_id);
        Some(Self { consent, config, launch, address, is_port_taken, children, session_id })
    }

    pub(super) async fn report(
        mut self,
        stop: oneshot::Receiver<StopNotice>,
        exit: oneshot::Receiver<Exit>,
    ) {
        let mut children = self.children.take();
        let mut observer = None;
        if let Some(launch) = &self.launch {
            let observer = observer.insert(self.start_session(&launch.options));
            if self.address.is_some() {
                observer.load();
            }
        }
        let interval = sidecar::report_interval(&self.config).min(SCRAPE_INTERVAL);
        let work = async {
            tokio::select! {
                biased;
                () = until_child_reports(children.as_mut()) => {}
                Some(()) = self.follow(&mut observer, stop, interval) => {}
            }
            observer.take().into_iter().for_each(Observer::abandon);
            loop {
                sleep(interval).await;
                children.iter_mut().for_each(Children::refresh);
            }
        };
        let exit = tokio::select! {
            exit = exit => exit,
            never = work => never,
        };
        let Ok(exit) = exit else { return };

        let engine = self.launch.as_ref().map(|launch| launch.engine);
        let ending = exit.ending(engine.is_some_and(|engine| engine.exits_zero_on_failure));
        children.iter_mut().for_each(Children::refresh);
        match (children.filter(Children::have_appeared), observer) {
            (Some(children), observer) => {
                observer.into_iter().for_each(Observer::abandon);
                children.end(&ending);
            }
            (None, Some(observer)) => {
                // The model's files may have been downloaded since the start.
                if let Some(launch) = self.launch.as_ref().filter(|_| !observer.is_serving()) {
                    observer.describe(describe(&launch.options, Machine::This));
                }
                observer.end(ending);
            }
            (None, None) => {}
        }
    }

    fn start_session(&self, options: &Options) -> Observer {
        let facts = describe(options, Machine::This);
        let config = self.consent.config(Some(options.engine));
        let observer = Observer::start(config, self.session_id, facts);
        observer.set_usage(Totals::new(options.engine).to_wire());
        observer
    }

    /// Scrapes the engine until an opt-out. `None` if there is no way to reach it.
    async fn follow(
        &mut self,
        observer: &mut Option<Observer>,
        mut stop: oneshot::Receiver<StopNotice>,
        mut interval: Duration,
    ) -> Option<()> {
        let own_key = self.launch.as_ref().and_then(Launch::api_key);
        let target = Target::new(self.address.clone()?, own_key)?;
        while self.is_port_taken && !matches!(target.get("/version").await, Err(Failure::Refused)) {
            sleep(interval).await;
        }
        let options = match &self.launch {
            Some(launch) => launch.options.clone(),
            None => Options::new(identify::wait_for_engine(&target, interval, &mut true).await),
        };
        let observer = observer.get_or_insert_with(|| self.start_session(&options));
        let launch = Launch { engine: options.engine, options: options.clone() };
        self.launch.get_or_insert(launch);

        let mut monitor = Monitor::new(target, options, true);
        let mut doubt_at = Some(Instant::now() + SUSPICIOUS_LOAD);
        let mut notice = None;
        while observer.is_on() {
            match monitor.poll().await {
                // The command lives on, so this is still its session.
                Poll::Restarted { is_fresh } => monitor.begin_run(is_fresh),
                Poll::Serving => {
                    observer.set_usage(monitor.usage());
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
        Some(())
    }
}

/// Returns once a process with the client built in has taken the session over, or has opted out.
async fn until_child_reports(children: Option<&mut Children>) {
    let Some(children) = children else { return pending().await };
    loop {
        children.refresh();
        if children.have_appeared() {
            return;
        }
        sleep(Duration::from_secs(1)).await;
    }
}
