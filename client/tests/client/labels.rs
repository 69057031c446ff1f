//! `HUSHBEAT_LABELS` goes only where the operator sends reports.

use serde_json::json;

use crate::support::*;

#[test]
fn labels_go_to_the_operators_endpoint_and_are_announced() {
    let host = Host::new(|_| {
        say(config().status());
        serve(config());
    });
    let server = Server::accepting();
    let labels = " team = search, model=acme/llama-3.1:8b,";
    let finished = host.reporting_to(&server).env("HUSHBEAT_LABELS", labels).run();
    assert!(finished.said[0].ends_with("labels: model=acme/llama-3.1:8b,team=search"));
    assert!(finished.stderr.contains("Its labels are model=acme/llama-3.1:8b,team=search."));
    for report in server.story() {
        assert_eq!(
            report.usage()["labels"],
            json!({"team": "search", "model": "acme/llama-3.1:8b"})
        );
    }
}

#[test]
fn they_never_go_to_a_products_default_nor_in_part() {
    let host = Host::new(|url| serve(config().endpoint(url)));
    let nine: Vec<_> = (0..9).map(|n| format!("k{n}=canary")).collect();
    for (labels, is_own_endpoint, cause) in [
        ("team=canary", false, "only to a HUSHBEAT_ENDPOINT"),
        ("team=canary,cluster", true, "KEY=VALUE"),
        ("team=canary;cluster=eu1", true, "a label's value"),
        ("team=canary,owner=ann@example.org", true, "a label's value"),
        ("Team=canary", true, "a label's key"),
        ("team=canary,team=other", true, "each key once"),
        (&nine.join(","), true, "up to 8"),
    ] {
        let server = Server::accepting();
        let launch = if is_own_endpoint { host.reporting_to(&server) } else { host.launch() };
        let notice = launch.case(&server.url()).env("HUSHBEAT_LABELS", labels).run().stderr;
        assert!(
            notice.contains("HUSHBEAT_LABELS is ignored") && notice.contains(cause),
            "{notice}"
        );
        assert!(server.story().iter().all(|report| !report.0.to_string().contains("canary")));
    }
}
