//! The envelope: from bytes to validated, allowlisted events, and back.

mod plain;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::declare::{Field, Json, Object, Place, Reader, Shape, read_text, required, text_schema};
use crate::limits::{EVENTS_PER_ENVELOPE, LONG_TEXT_CHARS, SHORT_TEXT_CHARS};
use crate::{
    CpuArchitecture, Event, Manifest, Manifests, Note, NoteReason, OTHER, Rule, SchemaVersion,
    SessionId, Timestamp, Usage, Version, Violation, Vocabulary,
};

/// The envelope's fixed strings. A collector requires them, and keeps none.
const CONSTANTS: [(&str, &str); 23] = [
    ("clientType", "Native"),
    ("clientVariant", "Release"),
    ("eventProtocol", "1.6"),
    ("eventSysVer", "trtllm-telemetry/1.0"),
    ("browserType", "undefined"),
    ("deviceId", "undefined"),
    ("deviceMake", "undefined"),
    ("deviceModel", "undefined"),
    ("deviceOS", "undefined"),
    ("deviceOSVersion", "undefined"),
    ("deviceType", "undefined"),
    ("userId", "undefined"),
    ("externalUserId", "undefined"),
    ("idpId", "undefined"),
    ("integrationId", "undefined"),
    ("productName", "undefined"),
    ("productVersion", "undefined"),
    ("gdprBehOptIn", "None"),
    ("gdprFuncOptIn", "None"),
    ("gdprTechOptIn", "None"),
    ("deviceGdprBehOptIn", "None"),
    ("deviceGdprFuncOptIn", "None"),
    ("deviceGdprTechOptIn", "None"),
];

/// The body of one request: a few events of one session.
#[derive(Clone, Debug, PartialEq)]
pub struct Envelope {
    /// The `clientId` of the product's manifest, or `other` if a collector has none for it.
    pub client_id: String,
    /// The engine's version.
    pub version: Version,
    /// The machine's instruction set.
    pub cpu_architecture: CpuArchitecture,
    /// The schema that the events follow.
    pub schema_version: SchemaVersion,
    /// The sender's clock, which is also each event's `ts`.
    pub sent_at: Timestamp,
    /// The process that reports.
    pub session_id: SessionId,
    /// The events. After parsing there may be none, since unknown ones are dropped.
    pub events: Vec<Event>,
}

/// An accepted envelope.
#[derive(Debug)]
pub struct Parsed<'m> {
    /// All that may be kept of it.
    pub envelope: Envelope,
    /// Its product's manifest, or `None` for the product `other`.
    pub manifest: Option<&'m Manifest>,
    /// What was dropped or replaced.
    pub notes: Vec<Note>,
    /// Whether it came in the plain form, whose schema is none of TensorRT-LLM's.
    pub is_plain: bool,
    /// Whether it said when it was sent, which only the plain form need not.
    pub is_dated: bool,
}

impl Envelope {
    /// Validates a body, and applies its product's manifest.
    pub fn parse<'m>(body: &[u8], manifests: &'m Manifests) -> Result<Parsed<'m>, Violation> {
        let json = parse_json(body)
            .map_err(|rule| Reader::new(None).violation(rule, Version::default()))?;
        let is_dated = json.get("sentTs").as_str().is_some();
        let expanded = plain::expand(&json);
        let (is_plain, json) = (expanded.is_some(), expanded.as_ref().map_or(json, Json::from));
        let text_of = |name| json.get(name).as_str();
        let manifest = text_of("clientId").and_then(|id| manifests.by_client_id(id));
        let mut reader = Reader::new(manifest);
        reader.labels = Some(manifests.labels());
        match Self::read(&json, &mut reader) {
            Ok(envelope) => {
                Ok(Parsed { envelope, manifest, notes: reader.into_notes(), is_plain, is_dated })
            }
            Err(rule) => {
                Err(reader.violation(rule, Version::new(text_of("clientVer").unwrap_or(""))))
            }
        }
    }

    fn read(json: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        let mut object = Object::of(json)?;
        // First, so that an old sender hears of the version and not of a field that it lacks.
        let schema_version = read_required(&mut object, "eventSchemaVer", reader, |value, _| {
            value.as_str().and_then(SchemaVersion::from_label).ok_or(Rule::UnsupportedSchema)
        })?;
        let client_id = read_required(&mut object, "clientId", reader, read_client_id)?;
        let version = required("clientVer").read(&mut object, reader)?;
        let cpu_architecture = required("cpuArchitecture").read(&mut object, reader)?;
        let sent_at = required("sentTs").read(&mut object, reader)?;
        let session_id = required("sessionId").read(&mut object, reader)?;
        for (name, _) in CONSTANTS {
            read_required(&mut object, name, reader, |value, _| read_text(value, LONG_TEXT_CHARS))?;
        }
        let items = read_required(&mut object, "events", reader, |value, _| {
            let items = value.as_array().ok_or(Rule::WrongType("an array"))?;
            (1..=EVENTS_PER_ENVELOPE)
                .contains(&items.len())
                .then_some(items)
                .ok_or(Rule::EventCount)
        })?;
        let mut events = Vec::with_capacity(items.len());
        for item in items {
            if let Some(event) = read_event(item, reader)? {
                events.push(event);
            }
        }
        object.finish(reader);
        Ok(Self {
            client_id,
            version,
            cpu_architecture,
            schema_version,
            sent_at,
            session_id,
            events,
        })
    }
}

fn parse_json(body: &[u8]) -> Result<Json<'_>, Rule> {
    // Checking UTF-8 once is cheaper than serde_json's check of each string.
    let text = str::from_utf8(body).map_err(|_| Rule::NotJson)?;
    serde_json::from_str(text).map_err(|error| match error.to_string().starts_with("recursion") {
        true => Rule::TooDeep,
        false => Rule::NotJson,
    })
}

fn read_required<'v, T>(
    object: &mut Object<'v>,
    name: &'static str,
    reader: &mut Reader<'_>,
    read: impl FnOnce(&'v Json<'v>, &mut Reader<'_>) -> Result<T, Rule>,
) -> Result<T, Rule> {
    reader.within(name, |reader| read(object.claim(name).ok_or(Rule::Missing)?, reader))
}

fn read_client_id(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<String, Rule> {
    read_text(value, SHORT_TEXT_CHARS)?;
    Ok(reader.manifest.map(|manifest| manifest.client_id.clone()).unwrap_or_else(|| {
        reader.note(NoteReason::UnknownProduct);
        OTHER.to_owned()
    }))
}

/// Reads one item of `events`, or gives `None` for an event that this release does not know.
fn read_event(item: &Json<'_>, reader: &mut Reader<'_>) -> Result<Option<Event>, Rule> {
    let (name, parameters) = reader.within("events", |reader| {
        let mut object = Object::of(item).map_err(|_| Rule::WrongType("an array of objects"))?;
        let _: Timestamp = required("ts").read(&mut object, reader)?;
        let name =
            read_required(&mut object, "name", reader, |name, _| read_text(name, usize::MAX))?;
        let parameters = read_required(&mut object, "parameters", reader, |parameters, _| {
            Object::of(parameters).map(|_| parameters)
        })?;
        object.finish(reader);
        Ok((name, parameters))
    })?;
    // A later version of our own event means something else by its fields.
    let is_too_new = name == "hushbeat_usage"
        && parameters
            .get("version")
            .as_u64()
            .is_some_and(|version| version > Usage::VERSION.into());
    let event = if is_too_new { None } else { Event::read(name, parameters, reader)? };
    if event.is_none() {
        reader.note_at(NoteReason::UnknownEvent, "events".to_owned());
    }
    Ok(event)
}

impl Serialize for Envelope {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Item<'a> {
            ts: Timestamp,
            name: &'static str,
            parameters: &'a Event,
        }

        let mut map = to.serialize_map(None)?;
        map.serialize_entry("clientId", &self.client_id)?;
        map.serialize_entry("clientVer", &self.version)?;
        map.serialize_entry("cpuArchitecture", &self.cpu_architecture)?;
        map.serialize_entry("eventSchemaVer", &self.schema_version)?;
        map.serialize_entry("sentTs", &self.sent_at)?;
        map.serialize_entry("sessionId", &self.session_id)?;
        CONSTANTS.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        let item = |event| Item { ts: self.sent_at, name: Event::name(event), parameters: event };
        map.serialize_entry("events", &self.events.iter().map(item).collect::<Vec<_>>())?;
        map.end()
    }
}

impl JsonSchema for Envelope {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Envelope".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut shape = Shape::default();
        let mut add = |name, mut schema: Schema, doc: &str| {
            schema.insert("description".into(), doc.into());
            shape.add(name, schema, true);
        };
        let versions: Vec<_> = SchemaVersion::ALL.iter().map(|version| version.label()).collect();
        add(
            "clientId",
            text_schema(SHORT_TEXT_CHARS),
            "The product's id, from its manifest. It is the same for all copies.",
        );
        add("clientVer", Version::schema(), "The engine's version, without any local suffix.");
        add("cpuArchitecture", CpuArchitecture::schema(), "The machine's instruction set.");
        add(
            "eventSchemaVer",
            json_schema!({"type": "string", "enum": versions}),
            "The schema that the events follow.",
        );
        add(
            "sentTs",
            Timestamp::schema(),
            "The sender's clock. It only breaks ties, and dates imported files.",
        );
        add(
            "sessionId",
            SessionId::schema(),
            "A random id for the process. The sender never stores it.",
        );
        for (name, value) in CONSTANTS {
            add(
                name,
                json_schema!({"const": value}),
                "A constant that the envelope's format requires.",
            );
        }
        add("events", events_schema(), "The reports.");
        shape.into_schema("The body of one request: a few events of one session.")
    }
}

fn events_schema() -> Schema {
    let item = |(name, mut parameters): (&str, Schema)| {
        parameters.remove("$schema");
        json_schema!({
            "type": "object",
            "properties": {"ts": Timestamp::schema(), "name": {"const": name}, "parameters": parameters},
            "required": ["ts", "name", "parameters"],
            "additionalProperties": false,
        })
    };
    json_schema!({
        "type": "array",
        "minItems": 1,
        "maxItems": EVENTS_PER_ENVELOPE,
        "items": {"oneOf": Event::schemas().into_iter().map(item).collect::<Vec<_>>()},
    })
}
