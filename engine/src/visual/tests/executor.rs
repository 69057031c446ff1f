//! The executor and the jobs, with work that finishes when the test says so.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::oneshot;

use crate::api::ApiError;
use crate::config::{VisualGenConfig, nonzero};
use crate::visual::executor::{Executor, Progress, Ticket};
use crate::visual::jobs::{Jobs, Order};
use crate::visual::pipeline::Size;

fn executor(config: VisualGenConfig) -> Executor {
    Executor::new(&config, |_, _| {})
}

async fn until(mut holds: impl FnMut() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.expect("it never came to hold");
}

/// Occupies a worker until the sender is dropped.
async fn occupy(ticket: Ticket) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (start, started) = oneshot::channel();
    tokio::spawn(ticket.run(move |_| {
        start.send(()).unwrap();
        Ok(released.recv())
    }));
    started.await.unwrap();
    release
}

fn run_until_cancelled(progress: &Progress) -> Result<(), ApiError> {
    loop {
        progress.check_wanted()?;
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[tokio::test]
async fn workers_and_queue_bound_what_is_admitted() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let config =
        VisualGenConfig { workers: nonzero(2), max_queue_size: 2, ..VisualGenConfig::default() };
    let executor = Executor::new(&config, {
        let seen = Arc::clone(&seen);
        move |queued, active| seen.lock().unwrap().push((queued, active))
    });
    let first = occupy(executor.admit().unwrap()).await;
    let _second = occupy(executor.admit().unwrap()).await;
    let (third, fourth) = (executor.admit().unwrap(), executor.admit().unwrap());
    assert_eq!(executor.admit().err().unwrap().status(), StatusCode::SERVICE_UNAVAILABLE);
    assert_eq!(*seen.lock().unwrap(), [(1, 1), (1, 2), (1, 2), (2, 2)]);

    let progress = third.progress();
    let mut third = Box::pin(third.run(|_| Ok("ran")));
    assert!(tokio::time::timeout(Duration::from_millis(20), &mut third).await.is_err());
    assert_eq!(progress.percent(), None, "it must wait for a worker");
    drop(fourth);
    assert!(executor.admit().is_ok(), "a request that leaves frees its place");
    drop(first);
    assert_eq!(third.await.unwrap(), "ran");
}

#[tokio::test]
async fn a_timeout_stops_the_work_and_frees_the_worker() {
    let executor = executor(VisualGenConfig {
        max_queue_size: 0,
        request_timeout_sec: 0.05,
        ..VisualGenConfig::default()
    });
    let error = executor.admit().unwrap().run(run_until_cancelled).await.unwrap_err();
    assert_eq!(error.status(), StatusCode::GATEWAY_TIMEOUT);
    assert!(error.message().contains("request_timeout_sec"));
    until(|| executor.admit().is_ok()).await;
}

#[tokio::test]
async fn a_caller_that_leaves_stops_the_work() {
    let executor = executor(VisualGenConfig { max_queue_size: 0, ..VisualGenConfig::default() });
    let ticket = executor.admit().unwrap();
    let progress = ticket.progress();
    let caller = tokio::spawn(ticket.run(run_until_cancelled));
    until(|| progress.percent().is_some()).await;
    assert!(executor.admit().is_err());
    caller.abort();
    until(|| executor.admit().is_ok()).await;
}

#[tokio::test]
async fn a_panic_fails_its_own_request_alone() {
    let executor = executor(VisualGenConfig { max_queue_size: 0, ..VisualGenConfig::default() });
    let failed = executor.admit().unwrap().run::<()>(|_| panic!("on purpose")).await;
    assert_eq!(failed.unwrap_err().status(), StatusCode::INTERNAL_SERVER_ERROR);
    assert_eq!(executor.admit().unwrap().run(|_| Ok(7)).await.unwrap(), 7);
}

/// Starts a job that fails when the sender is dropped, and gives its id.
fn start_job(jobs: &Arc<Jobs>) -> (String, oneshot::Sender<()>) {
    let (finish, finished) = oneshot::channel();
    let order = Order { model: "m".into(), size: Size { width: 8, height: 8 }, frames: 1, seed: 0 };
    let status = jobs.start(order, Arc::default(), async {
        let _ = finished.await;
        Err(ApiError::unavailable("on purpose"))
    });
    (status["id"].as_str().unwrap().to_owned(), finish)
}

#[tokio::test]
async fn only_finished_jobs_expire() {
    let jobs = Jobs::new(&VisualGenConfig { job_ttl_sec: 0.01, ..VisualGenConfig::default() });
    let (unfinished, _running) = start_job(&jobs);
    let (finished, _) = start_job(&jobs);
    until(|| jobs.status(&finished).is_err()).await;
    assert_eq!(jobs.status(&unfinished).unwrap()["status"], "queued");
    assert_eq!(jobs.content(&unfinished).err().unwrap().status(), StatusCode::CONFLICT);
}

#[tokio::test]
async fn one_finished_job_too_many_drops_the_oldest() {
    let jobs =
        Jobs::new(&VisualGenConfig { max_finished_jobs: nonzero(2), ..VisualGenConfig::default() });
    let (unfinished, running) = start_job(&jobs);
    let mut ids = Vec::new();
    for _ in 0..3 {
        let (id, _) = start_job(&jobs);
        until(|| jobs.status(&id).unwrap()["status"] == "failed").await;
        ids.push(id);
    }
    let kept: Vec<bool> = ids.iter().map(|id| jobs.status(id).is_ok()).collect();
    assert_eq!(kept, [false, true, true]);
    jobs.delete(&unfinished).unwrap();
    until(|| running.is_closed()).await;
}
