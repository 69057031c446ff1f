//! Recorded traffic leaves the sessions that it should, in any order and however often it comes.
//!
//! `HUSHBEAT_STORIES` names a folder of stories, each a file of envelopes a line, with an
//! `expected.json` that lists each story's sessions and what each must hold.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use hushbeat_tests::Collector;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

struct Stories {
    supported: Vec<String>,
    too_old: Vec<String>,
    /// What each session of the supported stories must hold, by id.
    sessions: Vec<(String, Value)>,
}

fn is_supported(schema_version: &Value) -> bool {
    schema_version == "0.7" || schema_version == "0.8"
}

fn stories() -> Result<Stories> {
    let folder = PathBuf::from(env::var_os("HUSHBEAT_STORIES").context("set HUSHBEAT_STORIES")?);
    let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json"))?)?;
    let mut envelopes = Vec::new();
    for file in expected["stories"].as_object().context("no stories")?.keys() {
        envelopes.extend(fs::read_to_string(folder.join(file))?.lines().map(str::to_owned));
    }
    let (supported, too_old) = envelopes.into_iter().partition(|envelope| {
        serde_json::from_str::<Value>(envelope)
            .is_ok_and(|json| is_supported(&json["eventSchemaVer"]))
    });
    let sessions = expected["sessions"].as_object().context("no sessions")?.clone().into_iter();
    let sessions =
        sessions.filter(|(_, session)| is_supported(&session["schemaVersion"])).collect();
    Ok(Stories { supported, too_old, sessions })
}

/// A session of the API, in the terms of `expected.json`.
fn outline(session: &Value) -> Value {
    let visual_gen = &session["visualGen"];
    let group = |name: &str| match &visual_gen["metrics"][name] {
        Value::Null if !visual_gen.is_null() => json!({}),
        group => group.clone(),
    };
    let by_modality = group("requestsByModality");
    let requests = by_modality
        .as_object()
        .map(|counts| counts.values().filter_map(Value::as_u64).sum::<u64>());
    json!({
        "schemaVersion": session["schemaVersion"],
        "clientVer": session["version"],
        "exited": session["status"] == "exited",
        "initialReport": session["initialReport"],
        "runtimeKind": session["runtimeKind"],
        "seq": session["seq"],
        "terminationKind": session["exit"]["terminationKind"],
        "totalRequests": requests,
        "requestsByModality": by_modality,
        "errors": group("errors"),
        "sessionDurationSec": session["sessionDurationSec"],
        "modelId": visual_gen["config"]["modelId"],
        "architectureClassName": session["llm"]["config"]["architectureClassName"],
    })
}

fn assert_leaves_expected(envelopes: &[&String], stories: &Stories) -> Result<()> {
    let collector = Collector::start()?;
    for envelope in envelopes {
        let reply = collector.ingest(envelope)?;
        assert_eq!(reply.status, 204, "{}", reply.text());
    }
    assert!(!stories.sessions.is_empty());
    for (id, expected) in &stories.sessions {
        assert_eq!(
            &outline(&collector.get_json(&format!("/api/v1/sessions/{id}"))?),
            expected,
            "{id}"
        );
    }
    assert_eq!(collector.get_json("/api/v1/sessions")?["total"], stories.sessions.len());
    Ok(())
}

#[test]
fn stories_in_order_leave_the_expected_sessions() -> Result<()> {
    let stories = stories()?;
    assert_leaves_expected(&Vec::from_iter(&stories.supported), &stories)
}

#[test]
fn shuffled_and_repeated_stories_leave_the_same() -> Result<()> {
    let stories = stories()?;
    for seed in 0..8 {
        let mut random = StdRng::seed_from_u64(seed);
        let repeat = |envelope| vec![envelope; random.random_range(1..=3)];
        let mut envelopes: Vec<_> = stories.supported.iter().flat_map(repeat).collect();
        envelopes.shuffle(&mut random);
        assert_leaves_expected(&envelopes, &stories)?;
    }
    Ok(())
}

#[test]
fn older_schemas_are_refused_with_the_supported_versions() -> Result<()> {
    let (stories, collector) = (stories()?, Collector::start()?);
    assert!(!stories.too_old.is_empty());
    for envelope in &stories.too_old {
        let reply = collector.ingest(envelope)?;
        assert_eq!(reply.status, 422);
        assert!(reply.text().contains("0.7 or 0.8"), "{}", reply.text());
    }
    assert_eq!(collector.get_json("/api/v1/sessions")?["total"], 0);
    Ok(())
}
