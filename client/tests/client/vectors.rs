//! The contract's aggregator vectors: observed requests, and the exact metrics that they give.

use std::{env, fs, mem};

use hushbeat_client::{
    ErrorKind, Modality, Recorder, ReferenceKind, Session, VisualEndpoint, VisualPhase, VisualShape,
};
use hushbeat_schemas::Vocabulary;
use serde_json::Value;

use crate::support::*;

const VECTORS: &str = "HUSHBEAT_VECTORS";

#[test]
#[ignore = "needs a file of vectors: tests/suites/vectors"]
fn every_vector_is_byte_exact() {
    let host = Host::new(|name| {
        let vector = vectors().into_iter().find(|vector| vector["name"] == name).unwrap();
        let session = Session::start(config());
        let recorder = session.recorder();
        let _model = load_pipeline(&recorder);
        for request in items(&vector["requests"]) {
            (0..whole(&request["repeat"])).for_each(|_| replay(&recorder, request));
        }
        for load in items(&vector["queue"]) {
            recorder.visual_queue(whole(&load[0]) as usize, whole(&load[1]) as usize);
        }
        session.close(0);
    });
    let vectors = vectors();
    assert!(!vectors.is_empty());
    for vector in vectors {
        let launch = host.launch().env(VECTORS, env::var_os(VECTORS).unwrap());
        let report = launch.case(vector["name"].as_str().unwrap()).last_report();
        assert_holds(report.exit(), vector["expected"].clone());
    }
}

fn vectors() -> Vec<Value> {
    let path = env::var_os(VECTORS).expect("HUSHBEAT_VECTORS names the file of vectors");
    let file = fs::read(path).unwrap();
    items(&serde_json::from_slice::<Value>(&file).unwrap()["vectors"]).to_vec()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

fn whole(number: &Value) -> u32 {
    number.as_u64().unwrap_or(0).try_into().unwrap()
}

/// Does what a host would, which includes naming its routes and its errors.
fn replay(recorder: &Recorder, observed: &Value) {
    let text = |name| observed[name].as_str().unwrap_or("");
    let mut request = recorder.visual_request(match text("endpoint") {
        "/v1/videos/sync" => Some(VisualEndpoint::VideoGenerations),
        path => VisualEndpoint::from_label(path),
    });
    let outcome = text("outcome");
    if !matches!(outcome, "endpoint_only" | "rejected") {
        request.queued(Modality::from_text(text("modality")));
    }
    if outcome != "failed_no_shape" {
        request.resolved(shape(observed));
    }
    for key in items(&observed["extraKeys"]) {
        request.extra_key(key.as_str().unwrap());
    }
    for (phase, seconds) in observed["timings"].as_object().unwrap() {
        let seconds =
            seconds.as_f64().unwrap_or_else(|| seconds.as_str().unwrap().parse().unwrap());
        request.timing(VisualPhase::from_label(phase).unwrap(), seconds);
    }
    match outcome {
        "ok" => request.succeed(),
        "endpoint_only" | "timeout" => drop(request),
        "pending" => mem::forget(request),
        _ => request.fail(ErrorKind::from_label(text("error")).unwrap_or(ErrorKind::Unclassified)),
    }
}

fn shape(observed: &Value) -> VisualShape {
    let [width, height, frames, steps, batch] =
        ["width", "height", "numFrames", "steps", "batch"].map(|name| whole(&observed[name]));
    let reference = match ["videoReference", "imageReference"].map(|name| observed[name] == true) {
        [true, _] => ReferenceKind::Video,
        [false, true] => ReferenceKind::Image,
        [false, false] => ReferenceKind::None,
    };
    let has_both_sides = !observed["width"].is_null() && !observed["height"].is_null();
    let shape =
        VisualShape::default().frames(frames).steps(steps).batch(batch).reference(reference);
    if has_both_sides { shape.size(width, height) } else { shape }
}
