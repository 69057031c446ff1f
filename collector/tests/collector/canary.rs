//! No text of a sender's is kept, logged or repeated, wherever in a request it stands.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::reports::*;
use crate::support::{Collector, Database, EVENTS, Reply, command, run};

const CANARY: &str = "zqcanary";

/// `value` again and again, each time with the canary in one more place: in place of a scalar,
/// before or after a string, or as an unknown key, and all that inside JSON held in strings too.
fn infected(value: &Value) -> Vec<Value> {
    let mut forms = vec![json!(CANARY)];
    match value {
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => {
                forms.extend(infected(&inner).iter().map(|form| json!(form.to_string())));
            }
            _ => {
                forms.extend([json!(format!("{text}+{CANARY}")), json!(format!("{CANARY} {text}"))])
            }
        },
        Value::Array(items) => {
            forms.push([items.as_slice(), &[json!(CANARY)]].concat().into());
            for (index, item) in items.iter().enumerate() {
                forms.extend(infected(item).into_iter().map(|form| replaced(value, index, form)));
            }
        }
        Value::Object(members) => {
            forms.extend([json!(1), json!(CANARY)].map(|unknown| replaced(value, CANARY, unknown)));
            for (key, member) in members {
                forms.extend(infected(member).into_iter().map(|form| replaced(value, key, form)));
            }
        }
        _ => {}
    }
    forms
}

fn replaced(value: &Value, place: impl serde_json::value::Index, part: Value) -> Value {
    let mut value = value.clone();
    value[place] = part;
    value
}

/// Every request to make. Each has a session of its own, so that no report replaces another.
fn requests() -> Vec<(&'static str, Value)> {
    let meta = json!({
        "api_contract_version": "0.2.0", "args_class": "TorchLlmArgs", "capture_version": "2",
        "field_policy_version": "3", "source": "unavailable", "schema_digest": "a".repeat(64),
        "capture_manifest_digest": "b".repeat(64), "report_context": "pre_initialization_exit",
        "capture_phase": "model_initialization", "known_fields": ["dtype"],
        "gpu_source": "unavailable", "attempt_attribution": "sole_attempt",
    });
    let metrics = json!({
        "errors": { "client": 1 }, "extraParamsKeysUsed": { "stg_scale": 1 },
        "latencySec": { "denoise": { "count": 1, "p50": 1.0, "p95": 1.0 } },
    });
    let startup = json!({ "priorStartupFailures": 1, "startupStateStatus": "new", "errorCategory": "resource" });
    let events = [
        llm_initial(json!({})),
        llm_initial(json!({ "llmApiConfigMetaJson": meta.to_string() })),
        llm_heartbeat(0, json!({})),
        llm_exit(startup),
        visual_gen_initial(json!({})),
        visual_gen_heartbeat(0, 1, json!({ "visualGenMetricsJson": metrics.to_string() })),
        usage(),
    ];
    let mut envelopes = infected(&envelope(0, [llm_heartbeat(0, json!({}))]));
    for event in events {
        let forms = infected(&event["parameters"]).into_iter();
        envelopes.extend(forms.map(|form| envelope(0, [replaced(&event, "parameters", form)])));
    }
    let envelopes = envelopes.into_iter().map(|body| (EVENTS, "sessionId", body));
    let vllm = infected(&vllm_first(0, json!({ "kv_connector": "NixlConnector" })));
    let vllm = vllm.into_iter().map(|body| ("/ingest/vllm/zqcanary-ingest", "uuid", body));
    let numbered = (1..).zip(envelopes.chain(vllm)).map(|(session, (path, key, mut body))| {
        if body.get(key).is_some_and(|id| !id.to_string().contains(CANARY)) {
            body[key] = session_id(session).into();
        }
        (path, body)
    });
    numbered.collect()
}

#[track_caller]
fn assert_clean(place: &str, bytes: impl AsRef<[u8]>) {
    let text = String::from_utf8_lossy(bytes.as_ref()).to_lowercase();
    let found = text.lines().find(|line| line.contains(CANARY));
    assert!(found.is_none(), "the canary is in {place}: {found:?}");
}

async fn assert_stored_clean(database: &Database) {
    for format in ["jsonl", "csv"] {
        let export = run(command(database).args(["export", "--format", format])).await;
        assert!(export.stdout.contains("Qwen3ForCausalLM"), "{}", export.stderr);
        assert_clean("the export", export.stdout);
    }
    for file in std::fs::read_dir(database.folder()).unwrap() {
        assert_clean("a database file", std::fs::read(file.unwrap().path()).unwrap());
    }
}

#[tokio::test]
async fn nothing_sent_over_http_is_kept_or_repeated() {
    let database = Database::new().await;
    let mut collector = Collector::on(&database)
        .env("HUSHBEAT_INGEST_TOKEN", "zqcanary-ingest")
        .env("HUSHBEAT_ADMIN_TOKEN", "zqcanary-admin")
        .start()
        .await;
    let send = async |method, path: &str, token: &str, body: Option<&Value>| {
        let mut request = collector.request(method, path).bearer_auth(token);
        for header in
            ["host", "origin", "user-agent", "cookie", "x-forwarded-for", "content-type", CANARY]
        {
            request = request.header(header, CANARY);
        }
        let reply = Reply::to(request.body(body.map(Value::to_string).unwrap_or_default())).await;
        assert_clean(path, format!("{reply:?}"));
        reply.status
    };

    let mut statuses = Vec::new();
    for batch in requests().chunks(32) {
        let posts = batch
            .iter()
            .map(|(path, body)| send(Method::POST, path, "zqcanary-ingest", Some(body)));
        statuses.extend(futures_util::future::join_all(posts).await);
    }
    let count = |want| statuses.iter().filter(|&&status| status == want).count();
    assert!(count(204) > 300 && count(422) > 100, "{} and {}", count(204), count(422));
    assert_eq!(count(204) + count(422), statuses.len());

    let document = collector.json("/openapi.json").await;
    for path in document["paths"].as_object().unwrap().keys().map(String::as_str).chain(["/{id}"]) {
        let path = path.replace("{id}", CANARY).replace("{token}", CANARY);
        for query in [
            "",
            "?zqcanary=1",
            "?by=zqcanary",
            "?from=zqcanary",
            "?cursor=zqcanary",
            "?setting.zqcanary=1",
        ] {
            for method in [Method::GET, Method::POST] {
                send(method, &format!("{path}{query}"), "zqcanary-admin", None).await;
            }
        }
    }
    assert_stored_clean(&database).await;
    collector.stop().await;
    assert_stored_clean(&database).await;
    assert_clean("the log", collector.log());
}

#[tokio::test]
async fn nothing_in_an_imported_file_is_kept_or_repeated() {
    let source = Database::sqlite();
    let events = [llm_initial(json!({})), usage(), llm_exit(json!({}))];
    source.file(
        "in",
        format!("{}\n{}", envelope(1, events), envelope(2, [visual_gen_initial(json!({}))])),
    );
    assert_eq!(run(command(&source).args(["import", "in"])).await.code, Some(0));
    let backup = run(command(&source).arg("export")).await.stdout;
    let exported = backup.lines().flat_map(|line| infected(&serde_json::from_str(line).unwrap()));

    let records = requests().into_iter().map(|(_, body)| body).chain(exported);
    let lines: Vec<_> = records.map(|record| record.to_string()).collect();
    let file = source.file("infected", lines.join("\n") + "\n{\"zqcanary\": zqcanary}");
    let database = Database::new().await;
    let output = run(command(&database).arg("import").arg(file)).await;
    assert_eq!(output.code, Some(1));
    assert_clean("the importer's messages", output.stdout + &output.stderr);
    assert_stored_clean(&database).await;
}
