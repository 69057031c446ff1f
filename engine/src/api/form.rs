//! Reads a request that may carry files: a multipart form, or JSON with the files in base64.

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::header;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::body::read_within;
use super::{ApiError, Params};

const FILE_FIELDS: &[&str] = &["file", "image", "input_reference", "markup", "mask"];

/// A form has no types. These fields stay text, and the others are read as JSON if they can be.
const TEXT_FIELDS: &[&str] = &["model", "prompt", "size", "language", "response_format"];

/// The most bytes in a body, and the setting that says so.
#[derive(Clone, Copy)]
pub(crate) struct UploadLimit {
    pub bytes: usize,
    pub setting: &'static str,
}

/// A request's parameters and files. The files' names and declared types are never read.
pub(crate) struct Form {
    pub params: Params,
    files: Vec<(String, Bytes)>,
}

impl Form {
    pub(crate) async fn read(request: Request, limit: UploadLimit) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        let body = read_within(body, limit.bytes).await?.ok_or_else(|| {
            let UploadLimit { bytes, setting } = limit;
            ApiError::bad_request(format!("the upload is over {bytes} bytes ({setting})"))
        })?;
        let content_type = parts.headers.get(header::CONTENT_TYPE);
        let content_type = content_type.map_or(&[][..], |value| value.as_bytes());
        if !content_type.to_ascii_lowercase().starts_with(b"multipart/") {
            let params = Params::parse(&body).map_err(|error| {
                ApiError::bad_request(format!(
                    "{}; send JSON or multipart/form-data",
                    error.message()
                ))
            })?;
            let files = Vec::new();
            return Ok(Self { params, files });
        }
        let mut request = Request::from_parts(parts, Body::from(body));
        DefaultBodyLimit::disable().apply(&mut request);
        let parts = Multipart::from_request(request, &()).await;
        Self::from_parts(parts.map_err(|_| malformed())?).await
    }

    async fn from_parts(mut parts: Multipart) -> Result<Self, ApiError> {
        let mut form = Self { params: Params::default(), files: Vec::new() };
        while let Some(part) = parts.next_field().await.map_err(|_| malformed())? {
            let field = part.name().unwrap_or_default();
            let name = field.trim_end_matches("[]").to_owned();
            // OpenAI's clients send a list as a `list[]` field for each item.
            let is_item = field != name && !FILE_FIELDS.contains(&name.as_str());
            // Some libraries give every part a file name, and browsers give an unused one "".
            let is_file = FILE_FIELDS.contains(&name.as_str())
                && part.file_name().is_some_and(|name| !name.is_empty());
            let bytes = part.bytes().await.map_err(|_| malformed())?;
            match std::str::from_utf8(&bytes) {
                Ok(text) if is_item => form.push_item(name, text),
                Ok(text) if !is_file => form.insert_text(&name, text),
                _ => form.files.push((name, bytes)),
            }
        }
        Ok(form)
    }

    fn push_item(&mut self, list: String, text: &str) {
        if let Value::Array(items) = self.params.0.entry(list).or_insert(Value::Array(Vec::new())) {
            items.push(text.into());
        }
    }

    fn insert_text(&mut self, name: &str, text: &str) {
        let value = match serde_json::from_str(text) {
            _ if text.is_empty() => Value::Null,
            Ok(value) if !TEXT_FIELDS.contains(&name) => value,
            _ => Value::from(text),
        };
        // OpenAI's clients send an object as `object[key]` fields.
        match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
            Some((object, key)) => {
                let object = self.params.0.entry(object).or_insert_with(|| Map::new().into());
                if let Value::Object(object) = object {
                    object.insert(key.to_owned(), value);
                }
            }
            None => drop(self.params.0.insert(name.to_owned(), value)),
        }
    }

    /// The file sent as `name`: a part of the form, base64, or a `data:` URL. Nothing is fetched.
    pub(crate) fn file(&mut self, name: &str) -> Result<Option<Bytes>, ApiError> {
        let mut parts = self.files.extract_if(.., |(field, _)| field == name);
        let bytes = match (parts.next(), parts.next()) {
            (_, Some(_)) => return Err(ApiError::invalid(name, "takes one file, not several")),
            (Some((_, bytes)), None) => bytes,
            (None, None) => match self.params.0.remove(name).unwrap_or_default() {
                Value::Null => return Ok(None),
                inline => decode_inline(&inline).ok_or_else(|| {
                    ApiError::invalid(name, "must be an uploaded file, base64 or a data: URL")
                })?,
            },
        };
        if bytes.is_empty() {
            return Err(ApiError::invalid(name, "is an empty file"));
        }
        Ok(Some(bytes))
    }

    pub(crate) fn required_file(&mut self, name: &str) -> Result<Bytes, ApiError> {
        let missing = || ApiError::invalid(name, "is required, as a file in multipart/form-data");
        self.file(name)?.ok_or_else(missing)
    }
}

fn decode_inline(value: &Value) -> Option<Bytes> {
    let text = value.as_str().or(value["image_url"].as_str())?;
    let base64 = text.split_once(";base64,").map_or(text, |(_, base64)| base64);
    let unwrapped: String = base64.split_ascii_whitespace().collect();
    BASE64_STANDARD.decode(unwrapped).ok().map(Bytes::from)
}

fn malformed() -> ApiError {
    ApiError::bad_request(
        "the body is not a whole multipart form with the boundary that Content-Type names",
    )
}
