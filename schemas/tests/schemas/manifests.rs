//! Reading manifests, and the built-in ones.

use hushbeat_schemas::*;

use crate::support::manifest;

#[test]
fn a_manifest_reads_back_as_people_save_it() {
    let saved = format!("\u{feff}{}", manifest().to_json().replace('\n', "\r\n"));
    assert_eq!(Manifest::from_json(&saved).unwrap(), manifest());
}

#[test]
fn a_bad_manifest_is_refused_with_its_cause() {
    let with = |rest: &str| format!(r#"{{"name": "kettle", "clientId": "1", {rest}}}"#);
    for (text, cause) in [
        (String::new(), "it is empty"),
        (r#"{"name": "kettle"}"#.to_owned(), "missing field `clientId`"),
        (r#"{"name": "other", "clientId": "1"}"#.to_owned(), "`name` must be"),
        (r#"{"name": "my engine", "clientId": "1"}"#.to_owned(), "`name` must be"),
        (r#"{"name": "..", "clientId": "1"}"#.to_owned(), "`name` must be"),
        (with(r#""modelIDs": []"#), "unknown field `modelIDs`"),
        (with(r#""pipelines": [""]"#), "`pipelines` takes text of 1 to 256"),
        (with(r#""settings": {"dir": {"kinds": ["string"]}}"#), "unknown variant `string`"),
        (with(r#""settings": {"a": {"kinds": []}}"#), "setting `a` needs at least one"),
        (with(r#""settings": {"a": {"kinds": ["enum"]}}"#), "both the kind `enum` and `values`"),
        (with(r#""settings": {"a": {"kinds": ["enum"], "values": [{}]}}"#), "strings or integers"),
    ] {
        let error = Manifest::from_json(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_manifest_replaces_the_one_with_its_name_or_client_id() {
    let mut manifests = Manifests::built_in();
    let names = |manifests: &Manifests| {
        manifests.iter().map(|known| known.name.clone()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        names(&manifests),
        "diffusers hushbeat-engine llama.cpp sglang tensorrt-llm tgi vllm"
    );

    manifests.insert(Manifest { client_id: "616561816355034".to_owned(), ..manifest() });
    assert_eq!(names(&manifests), "diffusers hushbeat-engine llama.cpp sglang tgi vllm kettle");
    manifests.insert(manifest());
    assert_eq!(manifests.by_name("kettle"), Some(&manifest()));
    assert_eq!(manifests.by_client_id("616561816355034"), None);
}
