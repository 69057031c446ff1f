//! The dashboards' files, and snapshots that make a change to a public name show in review.

use std::path::Path;

use hushbeat_test_support::assert_current;
use reqwest::Method;

use crate::support::{Collector, Database, Reply, command, run};

#[track_caller]
fn assert_snapshot(name: &str, actual: &str) {
    assert_current(Path::new("tests/snapshots").join(name), actual);
}

#[tokio::test]
async fn the_openapi_document_is_as_committed() {
    let collector = Collector::on(&Database::sqlite()).start().await;
    let mut document = collector.json("/openapi.json").await;
    // The events and the settings are committed under `schemas/`, and reviewed there.
    let schemas = document["components"]["schemas"].as_object_mut().unwrap();
    schemas.retain(|name, _| !name.starts_with("trtllm_") && name != "hushbeat_usage");
    let dimensions = schemas["Dimension"]["enum"].as_array_mut().unwrap();
    dimensions.retain(|name| !name.as_str().unwrap().starts_with("setting."));
    document.sort_all_objects();
    assert_snapshot("openapi.json", &format!("{document:#}\n"));
}

#[tokio::test]
async fn the_help_is_as_committed() {
    let database = Database::sqlite();
    let mut text = String::new();
    for name in [None, Some("serve"), Some("import"), Some("export"), Some("publish")] {
        text += &run(command(&database).args(name).arg("--help")).await.stdout;
        text += "\n";
    }
    assert_snapshot("help.txt", &text);
}

#[tokio::test]
async fn pages_are_served_with_their_policy_and_can_be_cached() {
    let collector = Collector::on(&Database::sqlite()).start().await;
    let page = collector.get("/").await;
    assert!(page.headers["content-type"].to_str().unwrap().starts_with("text/html"));
    assert_eq!(
        page.headers["content-security-policy"],
        hushbeat_dashboards::CONTENT_SECURITY_POLICY
    );
    assert_eq!(page.headers["x-content-type-options"], "nosniff");
    let again = collector.request(Method::GET, "/").header("if-none-match", &page.headers["etag"]);
    assert_eq!(Reply::to(again).await.status, 304);
}

#[tokio::test]
async fn a_wrong_path_or_method_gets_the_usual_error_object() {
    let collector = Collector::on(&Database::sqlite()).start().await;
    for (method, path, status, code) in [
        (Method::GET, "/api/v2/sessions", 404, "not_found"),
        (Method::GET, "/%2e%2e%2fCargo.toml", 404, "not_found"),
        (Method::GET, "/v1.1/events/json", 405, "method_not_allowed"),
        (Method::PUT, "/api/v1/sessions", 405, "method_not_allowed"),
        (Method::POST, "/", 405, "method_not_allowed"),
    ] {
        let reply = Reply::to(collector.request(method, path)).await;
        assert_eq!((reply.status, reply.json()["error"]["code"].as_str()), (status, Some(code)));
        assert_eq!(reply.headers.contains_key("allow"), status == 405, "{path}");
    }
}
