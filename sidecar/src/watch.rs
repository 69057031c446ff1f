//! `hushbeat watch`: a session for each run of an engine that something else starts and stops.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use hushbeat_client::sidecar::{self, Machine, Observer};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use crate::cli::{Consent, WatchArgs};
use crate::description::describe;
use crate::engines::Engine;
use crate::identify;
use crate::monitor::{BRISK_INTERVAL, Monitor, Poll, SCRAPE_INTERVAL};
use crate::options::Options;
use crate::target::Target;
use crate::{runtime, say};

/// Scrapes in a row that give nothing, after which the session stops reporting.
const MISSES_BEFORE_SILENCE: u32 = 3;
/// For the last scrape, after a signal.
const LAST_SCRAPE_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) fn watch(args: WatchArgs, consent: Consent) -> ExitCode {
    let outcome = runtime().and_then(|runtime| runtime.block_on(until_signal(args, consent)));
    outcome.map_err(say).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn until_signal(args: WatchArgs, consent: Consent) -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut session = None;
    // With nothing to do it still stays: a container that exits would mark its whole pod as unready.
    let work = async {
        follow(args, consent, &mut session).await;
        std::future::pending().await
    };
    tokio::select! {
        () = work => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    if let Some(Session { mut monitor, observer }) = session {
        if observer.is_on()
            && matches!(timeout(LAST_SCRAPE_PATIENCE, monitor.poll()).await, Ok(Poll::Serving))
        {
            monitor.update(&observer);
        }
        observer.leave();
    }
    Ok(())
}

struct Session {
    monitor: Monitor,
    observer: Observer,
}

/// Returns when there is nothing more to report. The open session is in `session` meanwhile.
async fn follow(args: WatchArgs, consent: Consent, session: &mut Option<Session>) -> Option<()> {
    let is_on = |engine: Option<&Engine>| {
        let status = consent.config(engine).status();
        status.is_on().then_some(()).or_else(|| {
            say(format!("telemetry is {status}"));
            None
        })
    };
    is_on(args.choice.engine)?;
    let interval = sidecar::report_interval(&consent.config(None)).min(SCRAPE_INTERVAL);
    let target = Target::new(args.url, None)?;
    let mut is_fresh = false;
    loop {
        let engine = match args.choice.engine {
            Some(engine) => engine,
            None => identify::wait_for_engine(&target, interval, &mut is_fresh).await,
        };
        is_on(Some(engine))?;
        let mut monitor = Monitor::new(target.clone(), Options::new(engine), is_fresh);
        loop {
            match monitor.poll().await {
                Poll::Serving => break,
                Poll::NotServing => sleep(BRISK_INTERVAL).await,
                Poll::Skipped | Poll::Restarted { .. } => sleep(interval).await,
            }
        }
        let machine = if target.address.is_local() { Machine::Shared } else { Machine::Other };
        let facts = describe(&monitor.options, machine);
        let mut observer = Observer::start(consent.config(Some(engine)), None, facts);
        monitor.update(&observer);
        observer.serve();
        is_fresh = session.insert(Session { monitor, observer }).until_restart(interval).await?;
        session.take()?.observer.leave();
    }
}

impl Session {
    /// Returns whether the next process is new, or `None` after an opt-out.
    async fn until_restart(&mut self, interval: Duration) -> Option<bool> {
        let mut misses = 0_u32;
        loop {
            sleep(interval).await;
            self.observer.is_on().then_some(())?;
            match self.monitor.poll().await {
                Poll::Restarted { is_fresh } => return Some(is_fresh),
                Poll::NotServing | Poll::Skipped => misses = misses.saturating_add(1),
                Poll::Serving => {
                    misses = 0;
                    self.monitor.update(&self.observer);
                }
            }
            self.observer.set_silent(misses >= MISSES_BEFORE_SILENCE);
        }
    }
}
