//! An envelope with every event and every optional part, to be bent by each test.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use hushbeat_schemas::*;
use serde_json::{Value, json};

pub(crate) const LLM_INITIAL: usize = 0;
pub(crate) const LLM_HEARTBEAT: usize = 1;
pub(crate) const VISUAL_INITIAL: usize = 2;
pub(crate) const VISUAL_HEARTBEAT: usize = 3;
pub(crate) const EXIT: usize = 4;
pub(crate) const USAGE: usize = 5;

static MANIFESTS: LazyLock<Manifests> = LazyLock::new(|| {
    let mut manifests = Manifests::default();
    manifests.insert(manifest());
    manifests.list_label("team=search".parse().unwrap());
    manifests
});

pub(crate) fn manifest() -> Manifest {
    let manifest = json!({
        "name": "kettle", "clientId": "kettle-1",
        "architectures": ["LlamaForCausalLM"], "modelIds": ["kettle/sketch"],
        "pipelines": ["SketchPipeline"], "extraParamKeys": ["eta"],
        "settings": {
            "batch": {"kinds": ["integer"], "nullable": true},
            "cache.share": {"kinds": ["number"]},
            "cache.reuse": {"kinds": ["boolean", "enum"], "values": ["auto"]},
            "residual": {"kinds": ["enum"], "values": [0, 64]},
            "shapes": {"kinds": ["integer", "enum"], "values": ["tokens"], "listDepth": 2},
        },
        "metrics": {
            "boils": {"kind": "counter", "description": "Boils."},
            "teas": {"kind": "counter", "labels": ["green", "black"], "description": "Teas."},
            "fill": {"kind": "histogram", "edges": [0.5, 1], "description": "How full it was."},
            "cups": {"kind": "peak", "edges": [1, 4], "description": "Cups at once."},
            "spout": {"kind": "choice", "labels": ["short", "long"], "description": "The spout."},
        },
    });
    Manifest::from_json(&manifest.to_string()).unwrap()
}

pub(crate) fn envelope() -> Envelope {
    let manifest = manifest();
    let system = System {
        version: Version::new("2.1.0rc1"),
        platform: Platform::new("Linux-6.1-with-glibc2.36"),
        gpu_count: 2,
        gpu_name: GpuName::new("NVIDIA A10G"),
        ..System::default()
    };
    let mut llm = LlmConfig {
        architecture: Architecture::new(&manifest, "LlamaForCausalLM"),
        ..LlmConfig::default()
    };
    llm.settings.insert(&manifest, "batch", &json!(8));
    llm.features.lora = Some(false);
    llm.features.load_format = Some(LoadFormat::Auto);
    llm.capture.schema_digest = Some(Digest::of(b"schema"));
    llm.capture.known_fields = Some([KnownField::Backend].into());
    let visual = VisualGenConfig {
        model_id: ModelId::new(&manifest, "kettle/sketch"),
        quantized_components: [Transformer::Second].into(),
        ..VisualGenConfig::default()
    };
    let bins = Bins::from_iter([(70, 3), (90, 1)]);
    let mut summary = VisualGenSummary::default();
    summary.metrics.resolution =
        Counts::from_iter([(Resolution::Le512, 3), (Resolution::Le1024, 1)]);
    summary.metrics.latency_sec.insert(VisualPhase::Generation, Percentiles::of(&bins).unwrap());
    let usage = Usage {
        system: Some(system.clone()),
        llm: Some(LlmUsage {
            config: Some(llm.clone()),
            metrics: LlmMetrics {
                requests: 4,
                latency_sec: [(LlmPhase::Total, Bins::from_iter([(250, 4)]))].into(),
                ..LlmMetrics::default()
            },
            ..LlmUsage::default()
        }),
        visual_gen: Some(VisualGenUsage {
            config: Some(visual.clone()),
            summary: summary.clone(),
            bins: [(VisualPhase::Generation, bins)].into(),
            extra_params_keys_used: BTreeMap::from([(ExtraKey::new(&manifest, "eta").unwrap(), 2)]),
        }),
        ..Usage::default()
    };
    let runtimes = ExitRuntimes { runtime_kind: RuntimeKind::Mixed, visual_gen: summary.clone() };
    Envelope {
        client_id: manifest.client_id,
        version: system.version.clone(),
        cpu_architecture: CpuArchitecture::X86_64,
        schema_version: SchemaVersion::V0_8,
        sent_at: Timestamp::from_unix_millis(1_790_000_000_120),
        session_id: SessionId::from_bytes([0xab; 16]),
        events: vec![
            Event::LlmInitial(LlmInitial {
                system: system.clone(),
                config: llm,
                ..LlmInitial::default()
            }),
            Event::LlmHeartbeat(LlmHeartbeat::default()),
            Event::VisualGenInitial(VisualGenInitial {
                system,
                config: visual,
                ..VisualGenInitial::default()
            }),
            Event::VisualGenHeartbeat(VisualGenHeartbeat {
                summary,
                ..VisualGenHeartbeat::default()
            }),
            Event::Exit(ExitReport { runtimes: Some(runtimes), ..ExitReport::default() }),
            Event::Usage(usage),
        ],
    }
}

pub(crate) fn wire() -> Value {
    serde_json::to_value(envelope()).unwrap()
}

pub(crate) fn parameters(wire: &mut Value, event: usize) -> &mut serde_json::Map<String, Value> {
    wire["events"][event]["parameters"].as_object_mut().unwrap()
}

/// The envelope, with one parameter of one event replaced.
pub(crate) fn wire_with(event: usize, name: &str, value: Value) -> Value {
    let mut wire = wire();
    parameters(&mut wire, event).insert(name.to_owned(), value);
    wire
}

pub(crate) fn parse(wire: &Value) -> Result<Parsed<'static>, Violation> {
    parse_bytes(wire.to_string().as_bytes())
}

pub(crate) fn parse_bytes(body: &[u8]) -> Result<Parsed<'static>, Violation> {
    Envelope::parse(body, &MANIFESTS)
}
