//! The OpenTelemetry SDK as a peer: by its stable API, and by its experimental bound instruments.

use opentelemetry::KeyValue;
use opentelemetry::metrics::{BoundCounter, BoundHistogram, Counter, Histogram, MeterProvider};
use opentelemetry_sdk::metrics::{ManualReader, SdkMeterProvider};

use crate::peer::{Library, Series};

pub(crate) struct Sdk(SdkMeterProvider);

impl Sdk {
    pub(crate) fn new() -> Self {
        // Without a reader, the SDK would record nothing.
        Self(SdkMeterProvider::builder().with_reader(ManualReader::builder().build()).build())
    }
}

impl Library for Sdk {
    type Counter = (Counter<u64>, [KeyValue; 1]);
    type Histogram = (Histogram<f64>, [KeyValue; 1]);

    fn counter(&self, (name, label): Series) -> Self::Counter {
        (self.0.meter("bench").u64_counter(name).build(), [KeyValue::new("label", label)])
    }

    fn histogram(&self, (name, label): Series, edges: &[f64]) -> Self::Histogram {
        let meter = self.0.meter("bench");
        let histogram = meter.f64_histogram(name).with_boundaries(edges.to_vec()).build();
        (histogram, [KeyValue::new("label", label)])
    }

    fn add((counter, label): &Self::Counter, amount: u32) {
        counter.add(amount.into(), label);
    }

    fn observe((histogram, label): &Self::Histogram, seconds: f64) {
        histogram.record(seconds, label);
    }
}

pub(crate) struct Bound(pub(crate) Sdk);

impl Library for Bound {
    type Counter = BoundCounter<u64>;
    type Histogram = BoundHistogram<f64>;

    fn counter(&self, series: Series) -> Self::Counter {
        let (counter, label) = self.0.counter(series);
        counter.bind(&label)
    }

    fn histogram(&self, series: Series, edges: &[f64]) -> Self::Histogram {
        let (histogram, label) = self.0.histogram(series, edges);
        histogram.bind(&label)
    }

    fn add(counter: &Self::Counter, amount: u32) {
        counter.add(amount.into());
    }

    fn observe(histogram: &Self::Histogram, seconds: f64) {
        histogram.record(seconds);
    }
}
