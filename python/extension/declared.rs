//! The metrics that a manifest declares, by name, with their handles resolved at start.

use std::collections::BTreeMap;

use hushbeat_client::{Choice, Counter, Histogram, Peak, Recorder};
use hushbeat_schemas::{Manifest, MetricKind};
use pyo3::prelude::*;

use crate::arguments::{Args, Bad, Kwargs, Mode, Value, count, text};

enum Handle {
    Counter(Counter),
    Histogram(Histogram),
    Peak(Peak),
    Choice(Choice),
}

pub(crate) struct Declared {
    handles: BTreeMap<String, Handle>,
    recorder: Recorder,
    mode: Mode,
}

impl Declared {
    pub(crate) fn new(manifest: &Manifest, recorder: Recorder, mode: Mode) -> Self {
        let resolve = |name: &String| match manifest.metrics[name].kind {
            MetricKind::Counter => Handle::Counter(recorder.counter(name)),
            MetricKind::Histogram => Handle::Histogram(recorder.histogram(name)),
            MetricKind::Peak => Handle::Peak(recorder.peak(name)),
            MetricKind::Choice => Handle::Choice(recorder.choice(name)),
        };
        let handles = manifest.metrics.keys().map(|name| (name.clone(), resolve(name))).collect();
        Self { handles, recorder, mode }
    }

    pub(crate) fn count(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let (mut counter, mut label, mut by) = (None, None, Some(1));
        self.mode.read(&["name", "label", "by"], args, kwargs, |name, value| {
            match name {
                "name" => match self.find(value) {
                    Some(Handle::Counter(found)) => counter = Some(found),
                    _ => return Err(self.unlisted("a counter of the manifest")),
                },
                "label" => label = Some(value.clone().unbind()),
                "by" => {
                    // An amount that cannot be used must not count as one.
                    by = None;
                    by = Some(count(value)?);
                }
                _ => return Err(Bad::Name),
            }
            Ok(())
        })?;
        match (counter.zip(by), label) {
            (Some((counter, by)), None) => counter.add(by),
            (Some((counter, by)), Some(label)) => {
                counter.label(text(label.bind(args.py())).unwrap_or_default()).add(by);
            }
            (None, _) => {}
        }
        Ok(())
    }

    pub(crate) fn observe(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let (mut handle, mut sample) = (None, f64::NAN);
        self.mode.read(&["name", "value"], args, kwargs, |name, value| {
            match name {
                "name" => match self.find(value) {
                    found @ Some(Handle::Histogram(_) | Handle::Peak(_)) => handle = found,
                    _ => return Err(self.unlisted("a histogram or a peak of the manifest")),
                },
                "value" => {
                    let finite = Some(value.extract::<f64>()?).filter(|value| value.is_finite());
                    sample = finite.ok_or(Bad::Value("a finite number"))?;
                }
                _ => return Err(Bad::Name),
            }
            Ok(())
        })?;
        match handle {
            Some(Handle::Histogram(histogram)) => histogram.observe(sample),
            Some(Handle::Peak(peak)) => peak.observe(sample),
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn choose(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let (mut choice, mut label) = (None, None);
        self.mode.read(&["name", "label"], args, kwargs, |name, value| {
            match name {
                "name" => match self.find(value) {
                    Some(Handle::Choice(found)) => choice = Some(found),
                    _ => return Err(self.unlisted("a choice of the manifest")),
                },
                "label" => label = Some(text(value)?.to_owned()),
                _ => return Err(Bad::Name),
            }
            Ok(())
        })?;
        if let Some((choice, label)) = choice.zip(label) {
            choice.choose(&label);
        }
        Ok(())
    }

    fn find(&self, name: Value) -> Option<&Handle> {
        self.handles.get(text(name).ok()?)
    }

    #[cold]
    fn unlisted(&self, expected: &'static str) -> Bad {
        // No manifest declares this name, so the client counts the mistake.
        self.recorder.counter("");
        Bad::Value(expected)
    }
}
