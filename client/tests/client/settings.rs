//! Settings: what a config type puts in a manifest, and what a manifest lets out of a config.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hushbeat_client::{Config, Session, regenerate_manifest};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::support::*;

#[derive(Default, Serialize, JsonSchema)]
struct Engine {
    #[serde(rename = "max_batch_size")]
    batch: u32,
    offset: i64,
    limit: Option<u64>,
    cache: Cache,
    draft: Option<Draft>,
    #[serde(flatten)]
    graphs: Graphs,
    // None of these may ever be listed.
    name: Option<String>,
    path: PathBuf,
    words: Vec<String>,
    bytes: Vec<u8>,
    by_tenant: BTreeMap<String, u32>,
    anything: Value,
    fallback: Option<Box<Engine>>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Cache {
    fraction: f32,
    reuse: bool,
    policy: Option<Policy>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Policy {
    /// A documented variant has a schema of its own.
    Lru,
    Fifo,
    Plugin(String),
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Draft {
    Eagle { length: u32, model: String },
    Ngram { length: u32 },
}

#[derive(Default, Serialize, JsonSchema)]
struct Graphs {
    sizes: Vec<u32>,
    shapes: Option<Vec<(u32, u32)>>,
}

fn report_settings<T: Serialize + JsonSchema>(manifest: &str, settings: &T) {
    let session = Session::start(Config::new(manifest, "1.0"));
    let mut load = session.recorder().llm_load();
    load.settings(settings);
    let _model = load.succeed();
}

fn fresh_manifest<T: JsonSchema>() -> String {
    regenerate_manifest::<T>(MANIFEST).unwrap()
}

#[test]
fn a_manifest_stays_fresh_as_an_editor_saves_it() {
    let saved = format!("\u{feff}{}", fresh_manifest::<Engine>().replace('\n', "\r\n"));
    assert_eq!(regenerate_manifest::<Engine>(&saved).unwrap(), saved);
    assert_eq!(regenerate_manifest::<()>(&saved).unwrap().matches("kinds").count(), 0);
}

/// The settings as sent, and their metadata.
fn captured(launch: Launch) -> (String, Value) {
    let initial = launch.story().remove(0);
    let settings = initial.first()["llmApiConfigJson"].as_str().unwrap().to_owned();
    (settings, embedded(&initial.first()["llmApiConfigMetaJson"]))
}

#[test]
fn a_manifest_lists_booleans_numbers_and_closed_enums_alone() {
    let manifest: Value = serde_json::from_str(&fresh_manifest::<Engine>()).unwrap();
    let expected = json!({
        "max_batch_size": {"kinds": ["integer"]},
        "offset": {"kinds": ["integer"]},
        "limit": {"kinds": ["integer"], "nullable": true},
        "cache.fraction": {"kinds": ["number"]},
        "cache.reuse": {"kinds": ["boolean"]},
        "cache.policy": {"kinds": ["enum"], "values": ["fifo", "lru"], "nullable": true},
        "draft.kind": {"kinds": ["enum"], "values": ["Eagle", "Ngram"]},
        "draft.length": {"kinds": ["integer"]},
        "sizes": {"kinds": ["integer"], "listDepth": 1},
        "shapes": {"kinds": ["integer"], "listDepth": 2, "nullable": true},
    });
    assert_eq!(manifest["settings"], expected);
    assert_eq!(manifest["modelIds"], json!(["open/painter"]));
}

#[test]
fn listed_values_are_sent_compact_and_sorted() {
    let host = Host::new(|case| {
        let mut engine = Engine { batch: 8, offset: -1, ..Engine::default() };
        engine.cache = Cache { fraction: 0.9, reuse: true, policy: Some(Policy::Lru) };
        engine.draft = Some(Draft::Eagle { length: 3, model: "/private".into() });
        engine.graphs = Graphs { sizes: vec![1, 2], shapes: Some(vec![(3, 4)]) };
        match case {
            "stale" => return report_settings(MANIFEST, &engine),
            "fifo" => {
                (engine.cache.policy, engine.draft) =
                    (Some(Policy::Fifo), Some(Draft::Ngram { length: 1 }))
            }
            "odd" => {
                engine.cache = Cache {
                    fraction: f32::NAN,
                    reuse: false,
                    policy: Some(Policy::Plugin("ours".into())),
                };
                (engine.draft, engine.limit) = (None, Some(u64::MAX));
                engine.graphs.sizes = vec![7; 300];
            }
            _ => {}
        }
        report_settings(&fresh_manifest::<Engine>(), &engine);
    });
    let (settings, meta) = captured(host.launch());
    let expected = concat!(
        r#"{"cache.fraction":0.9,"cache.policy":"lru","cache.reuse":true,"draft.kind":"Eagle","#,
        r#""draft.length":3,"limit":null,"max_batch_size":8,"offset":-1,"shapes":[[3,4]],"sizes":[1,2]}"#,
    );
    assert_eq!(settings, expected);
    let expected = json!({
        "capture_succeeded": true, "source": "effective_validated_llm_args",
        "capturable_field_count": 10, "captured_field_count": 10, "excluded_field_count": 0,
        "unsafe_excluded": false, "sequence_truncated": false, "payload_truncated": false,
    });
    assert_holds(&meta, expected);

    let (_, other_values) = captured(host.launch().case("fifo"));
    assert_eq!(other_values, meta, "the digests say nothing of the values");
    assert_eq!(meta["schema_digest"].as_str().unwrap().len(), 64);

    let (settings, stale) = captured(host.launch().case("stale"));
    assert_eq!(settings, r#"{"max_batch_size":8}"#, "only the committed manifest permits");
    assert_ne!(stale["capture_manifest_digest"], meta["capture_manifest_digest"]);

    let (settings, meta) = captured(host.launch().case("odd"));
    let expected = json!({
        "cache.reuse": false, "limit": u64::MAX, "max_batch_size": 8, "offset": -1,
        "shapes": [[3, 4]], "sizes": vec![7; 256],
    });
    assert_eq!(serde_json::from_str::<Value>(&settings).unwrap(), expected);
    let flags =
        json!({"excluded_field_count": 2, "unsafe_excluded": true, "sequence_truncated": true});
    assert_holds(&meta, flags);
}

#[test]
fn only_the_leading_keys_that_fit_are_kept() {
    #[derive(Serialize, JsonSchema)]
    struct Large {
        a: bool,
        b: Vec<Vec<u32>>,
        c: bool,
    }
    let host = Host::new(|_| {
        let large = Large { a: true, b: vec![vec![1; 100]; 100], c: true };
        report_settings(&fresh_manifest::<Large>(), &large);
    });
    let (settings, meta) = captured(host.launch());
    assert_eq!(settings, r#"{"a":true}"#);
    assert_holds(&meta, json!({"payload_truncated": true, "captured_field_count": 1}));
}

#[test]
fn a_config_that_cannot_be_read_costs_only_its_settings() {
    #[derive(JsonSchema)]
    struct Broken(bool);
    impl Serialize for Broken {
        fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            assert!(!self.0, "on purpose");
            Err(serde::ser::Error::custom("on purpose"))
        }
    }
    let host = Host::new(|case| report_settings(MANIFEST, &Broken(case == "panics")));
    for case in ["fails", "panics"] {
        let (settings, meta) = captured(host.launch().case(case));
        assert_eq!(settings, "{}");
        let failed =
            json!({"capture_succeeded": false, "schema_digest": "", "capturable_field_count": 0});
        assert_holds(&meta, failed);
    }
}
