//! The `prometheus-client` crate as a peer.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::Histogram;

use crate::peer::{Library, Series};

/// A handle out of a family is the metric itself, so names play no part in recording.
pub(crate) struct Prometheus;

impl Library for Prometheus {
    type Counter = Counter;
    type Histogram = Histogram;

    fn counter(&self, _: Series) -> Counter {
        Counter::default()
    }

    fn histogram(&self, _: Series, edges: &[f64]) -> Histogram {
        Histogram::new(edges.iter().copied())
    }

    fn add(counter: &Counter, amount: u32) {
        counter.inc_by(amount.into());
    }

    fn observe(histogram: &Histogram, seconds: f64) {
        histogram.observe(seconds);
    }
}
