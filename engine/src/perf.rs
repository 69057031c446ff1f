//! The timings of recent requests, for `/perf_metrics`. None of this reaches telemetry.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

const MAX_RECORDS: usize = 1000;

/// One request's moments, in seconds on this process's steady [`Clock`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Timings {
    pub arrival_time: f64,
    pub first_scheduled_time: Option<f64>,
    pub first_token_time: Option<f64>,
    pub last_token_time: Option<f64>,
    pub kv_transfer_sec: Option<f64>,
    pub kv_transfer_bytes: Option<usize>,
    pub reused_blocks: usize,
    /// On a coordinator, the two workers' sides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Box<Timings>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generation: Option<Box<Timings>>,
}

impl Timings {
    /// Moves a worker's moments to our clock, on which we called it at `called_time`.
    pub(crate) fn arriving_at(self, called_time: f64) -> Self {
        let moved = |time: Option<f64>| Some(called_time + (time? - self.arrival_time));
        Self {
            arrival_time: called_time,
            first_scheduled_time: moved(self.first_scheduled_time),
            first_token_time: moved(self.first_token_time),
            last_token_time: moved(self.last_token_time),
            ..self
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Record {
    /// The reply's id. Workers have none: the coordinator makes it.
    pub id: Option<String>,
    pub endpoint: &'static str,
    pub stream: bool,
    #[serde(flatten)]
    pub timings: Timings,
}

/// Seconds since the server started.
#[derive(Clone, Copy)]
pub(crate) struct Clock(Instant);

impl Clock {
    pub(crate) fn now(self) -> f64 {
        self.0.elapsed().as_secs_f64()
    }

    /// The timings of a request that arrives now.
    pub(crate) fn arrival(self) -> Timings {
        Timings { arrival_time: self.now(), ..Timings::default() }
    }
}

#[derive(Clone)]
pub(crate) struct PerfLog {
    pub clock: Clock,
    /// `None` without `--perf-metrics`.
    records: Option<Arc<Mutex<VecDeque<Record>>>>,
}

impl PerfLog {
    pub(crate) fn new(enabled: bool) -> Self {
        Self { clock: Clock(Instant::now()), records: enabled.then(Arc::default) }
    }

    pub(crate) fn record(&self, record: Record) {
        if let Some(records) = &self.records {
            let mut records = records.lock().unwrap_or_else(PoisonError::into_inner);
            if records.len() == MAX_RECORDS {
                records.pop_front();
            }
            records.push_back(record);
        }
    }

    pub(crate) fn routes(&self) -> Router {
        let Some(records) = self.records.clone() else {
            return Router::new();
        };
        let list =
            async move || Json(records.lock().unwrap_or_else(PoisonError::into_inner).clone());
        Router::new().route("/perf_metrics", get(list))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_records_are_kept() {
        let log = PerfLog::new(true);
        for number in 0..MAX_RECORDS + 5 {
            let (id, timings) = (Some(number.to_string()), log.clock.arrival());
            log.record(Record { id, endpoint: "/v1/completions", stream: false, timings });
        }
        let records = log.records.as_ref().unwrap().lock().unwrap();
        assert_eq!((records.len(), records[0].id.as_deref()), (MAX_RECORDS, Some("5")));
    }
}
