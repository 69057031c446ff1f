//! Keeps a background task running.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;

/// Keeps a task that panics at once from filling the log.
const RESTART_DELAY: Duration = Duration::from_secs(if cfg!(test) { 0 } else { 10 });

/// Runs `task`, and starts it again whenever it panics or returns.
pub(crate) async fn supervise<F: Future<Output = ()>>(name: &str, task: impl Fn() -> F) {
    loop {
        let _ = AssertUnwindSafe(task()).catch_unwind().await;
        tracing::error!(task = name, "a background task died, and will be started again");
        tokio::time::sleep(RESTART_DELAY).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::sync::Notify;

    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_or_returns_is_started_again() {
        let (starts, running) = (Cell::new(0), Notify::new());
        let task = || async {
            match starts.replace(starts.get() + 1) {
                0 => panic!("the first start fails"),
                1 => {}
                _ => {
                    running.notify_one();
                    std::future::pending().await
                }
            }
        };
        tokio::select! {
            () = supervise("test", task) => {}
            () = running.notified() => {}
        }
        assert_eq!(starts.get(), 3);
    }
}
