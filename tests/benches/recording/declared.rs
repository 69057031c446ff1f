//! What one call on a declared metric costs, beside `prometheus-client` with its handle resolved.

use std::hint::black_box;

use anyhow::{Result, ensure};
use hushbeat_client::{Config, Session};
use hushbeat_tests::measure::{Spread, interleave, print_head, print_row};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::Histogram;

use crate::workload::Request;
use crate::{ROUNDS, time};

const EDGES: [f64; 4] = [0.25, 0.5, 0.75, 1.0];
const MANIFEST: &str = r#"{"name": "benchmark", "clientId": "benchmark", "metrics": {
    "options": {"kind": "counter", "labels": ["swap", "best_of"], "description": "Options."},
    "shares": {"kind": "histogram", "edges": [0.25, 0.5, 0.75, 1], "description": "Shares."}
}}"#;

pub(crate) fn beside_prometheus(requests: &[Request]) -> Result<()> {
    let session = Session::start(Config::new(MANIFEST, "1.0.0"));
    ensure!(session.status().is_on(), "telemetry is {}", session.status());
    let counter = session.recorder().counter("options").label("swap");
    let histogram = session.recorder().histogram("shares");
    let (its_counter, its_histogram) = (Counter::<u64>::default(), Histogram::new(EDGES));
    let mut contenders: [(&str, &(dyn Fn() + Sync)); 4] = [
        ("hushbeat's counter", &|| counter.add(black_box(1))),
        ("prometheus-client's counter", &|| _ = its_counter.inc_by(black_box(1))),
        ("hushbeat's histogram", &|| histogram.observe(black_box(0.7))),
        ("prometheus-client's histogram", &|| its_histogram.observe(black_box(0.7))),
    ];
    print_head(&["declared metric", "CPU ns a call"]);
    let results =
        interleave(ROUNDS, &mut contenders, |(_, call)| Ok(time(1, requests, |_| call())))?;
    for ((name, _), rounds) in contenders.iter().zip(&results) {
        let spread = Spread::of(rounds.iter().map(|round| round.cpu_nanos_a_request));
        print_row(&[name, &format!("{spread:.1}")]);
    }
    Ok(())
}
