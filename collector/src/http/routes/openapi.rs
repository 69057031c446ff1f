//! The parts of the OpenAPI document that no one handler declares.

use std::collections::BTreeSet;

use hushbeat_schemas::{Manifests, json_schemas};
use serde_json::{Map, Value, json};
use utoipa::{IntoResponses, OpenApi, ToSchema};

use crate::analytics::{Counted, Dimension};
use crate::http::error::ErrorBody;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "hushbeat collector",
        description = "Takes usage reports from inference engines, and answers questions about them."
    ),
    components(schemas(ErrorBody))
)]
pub(super) struct Outline;

/// Stands for the envelope, whose schema `complete` takes from the wire types.
#[derive(ToSchema)]
#[schema(as = Envelope)]
pub(super) struct EnvelopeBody {}

/// One of vLLM's usage reports. Its other keys differ between releases, and are all optional.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the body")]
pub(super) struct VllmBody {
    /// The session's id.
    #[schema(
        pattern = "^[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}$",
        example = "0b0f3c5e-6f1d-4a57-9c1e-2f6d8a9b7c40"
    )]
    uuid: String,
    /// Nanoseconds since 1970, on the sender's clock.
    #[schema(example = 1_773_144_000_000_000_000_u64)]
    log_time: u64,
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the answers")]
pub(super) enum IngestAnswers {
    /// The report is committed
    #[response(status = NO_CONTENT)]
    Stored,
    /// The body is not JSON
    #[response(status = BAD_REQUEST)]
    NotJson(ErrorBody),
    /// The body came too slowly
    #[response(status = REQUEST_TIMEOUT)]
    Slow(ErrorBody),
    /// The body is over 256 KiB
    #[response(status = PAYLOAD_TOO_LARGE)]
    TooLarge(ErrorBody),
    /// Content-Encoding is not gzip
    #[response(status = UNSUPPORTED_MEDIA_TYPE)]
    Encoding(ErrorBody),
    /// The report breaks the schema
    #[response(status = UNPROCESSABLE_ENTITY)]
    Invalid(ErrorBody),
}

/// Adds the refusals that `admission` gives on every route, the tokens, the wire's schemas and the dimensions.
pub(super) fn complete(document: &utoipa::openapi::OpenApi, manifests: &Manifests) -> Value {
    let mut document = json!(document);
    let paths = document["paths"].as_object_mut().map(std::mem::take).unwrap_or_default();
    for (path, mut operations) in paths {
        for (method, operation) in operations.as_object_mut().into_iter().flatten() {
            add_refusals(&path, method, operation);
        }
        document["paths"][path.replace("{*", "{")] = operations;
    }
    let token =
        |description| json!({ "type": "http", "scheme": "bearer", "description": description });
    document["components"]["securitySchemes"] = json!({
        "ingest": token("An ingest token, if the collector has any."),
        "read": token("A read or admin token, if the collector has either."),
        "admin": token("An admin token, if the collector has a read or an admin token."),
    });
    for (name, schema) in wire_schemas() {
        document["components"]["schemas"][name] = schema;
    }
    document["components"]["schemas"]["Dimension"] = dimension_schema(manifests);
    let groups = Vec::from_iter(Counted::all(manifests).iter().map(Counted::name));
    let counted = format!("^({})(:.*)?$", groups.join("|").replace('.', r"\."));
    document["components"]["schemas"]["Counted"] = json!({ "type": "string", "pattern": counted });
    document["components"]["schemas"]["GroupOfCounts"] =
        json!({ "type": "string", "enum": groups });
    document.sort_all_objects();
    document
}

fn add_refusals(path: &str, method: &str, operation: &mut Value) {
    let mut refusals = vec![("403", "The token does not allow this, or Host or Origin is foreign")];
    if !matches!(path, "/healthz" | "/readyz") {
        refusals.extend([
            ("401", "The token is missing or unknown"),
            ("429", "The address is over its rate; see Retry-After"),
            ("503", "The collector is busy, or its storage is away; see Retry-After"),
        ]);
        let scheme = match method {
            "post" if !path.starts_with("/api/") => "ingest",
            "delete" => "admin",
            _ => "read",
        };
        if !path.ends_with("token}") {
            // The empty choice is a collector without tokens.
            operation["security"] = json!([{ scheme: [] }, {}]);
        }
    }
    let body =
        json!({ "application/json": { "schema": { "$ref": "#/components/schemas/ErrorBody" } } });
    for (status, description) in refusals {
        operation["responses"][status] = json!({ "description": description, "content": body });
    }
}

fn dimension_schema(manifests: &Manifests) -> Value {
    let fixed = Dimension::fixed().iter().map(|known| known.name.clone());
    let listed = Dimension::listed(manifests).map(|listed| listed.name);
    json!({ "type": "string", "enum": fixed.chain(listed).collect::<BTreeSet<_>>() })
}

/// The wire's JSON Schemas say what a sender must write. A collector accepts more: it drops an
/// unknown field or event, and keeps none of the constants. The envelope here says what it accepts.
fn wire_schemas() -> Map<String, Value> {
    let schemas = json_schemas().into_iter().filter(|(name, _)| *name != "manifest");
    let mut schemas: Map<_, _> = schemas.map(|(name, schema)| (name.to_owned(), schema)).collect();
    let mut envelope = schemas.remove("envelope").unwrap_or_default();
    envelope["additionalProperties"] = true.into();
    let properties = &mut envelope["properties"];
    for property in properties.as_object_mut().into_iter().flat_map(Map::values_mut) {
        if let Some(constant) = property.get("const") {
            let longest = hushbeat_schemas::limits::LONG_TEXT_CHARS;
            *property = json!({ "type": "string", "maxLength": longest, "examples": [constant] });
        }
    }
    properties["sessionId"]["pattern"] = "^[0-9a-fA-F]{32}$".into();
    properties["sentTs"] = json!({ "type": "string", "format": "date-time", "description": properties["sentTs"]["description"] });
    properties["events"]["items"] = json!({
        "type": "object",
        "required": ["ts", "name", "parameters"],
        "properties": {
            "ts": { "type": "string", "format": "date-time" },
            "name": { "type": "string", "description": "An event that is not among the schemas is dropped." },
            "parameters": { "type": "object", "description": "As the schema with the event's name says." },
        },
    });
    schemas.insert("Envelope".to_owned(), envelope);
    schemas
}
