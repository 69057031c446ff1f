//! The client's example, a product of its own, reports to a collector that has its manifest.

use anyhow::Result;
use hushbeat_tests::{Collector, binaries};
use serde_json::{Value, json};

fn session_of_example(collector: &Collector) -> Result<Value> {
    let mut example = binaries::command("examples/embed")?;
    assert!(example.env("HUSHBEAT_ENDPOINT", &collector.url).output()?.status.success());
    collector.wait_for_session(|session| session["status"] == "exited")
}

#[test]
fn its_session_and_settings_show_only_with_its_manifest() -> Result<()> {
    let manifest = binaries::repository().join("client/examples/embed.manifest.json");
    let manifest = manifest.to_string_lossy();
    let collector = Collector::start_with(&["--listen", "127.0.0.1:0", "--manifest", &manifest])?;
    let session = session_of_example(&collector)?;
    assert_eq!(session["product"], "tiny-engine");
    assert_eq!(
        session["llm"]["config"]["settings"],
        json!({"max_batch_size": 8, "prefix_cache": true})
    );
    assert_eq!(session["llm"]["metrics"]["requests"], 1);
    assert_eq!(session["exit"]["terminationKind"], "clean");

    let session = session_of_example(&Collector::start()?)?;
    assert_eq!(session["product"], "other");
    assert_eq!(session["llm"]["config"]["settings"], json!({}));
    assert_eq!(session["llm"]["metrics"]["requests"], 1);
    Ok(())
}
