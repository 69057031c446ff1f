//! The loaded models: picking one for a request, and listing them at `/v1/models`.

use std::sync::Arc;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{ApiError, unix_time};

/// The loaded models of one kind, by the names that they were given on the command line.
pub(crate) struct Models<T> {
    kind: &'static str,
    loaded: Vec<(String, Arc<T>)>,
}

impl<T> Models<T> {
    /// `kind` completes "no … is loaded": "language model".
    pub(crate) fn new(kind: &'static str) -> Self {
        Self { kind, loaded: Vec::new() }
    }

    pub(crate) fn insert(&mut self, name: &str, model: T) {
        self.loaded.push((name.to_owned(), Arc::new(model)));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<T>> {
        self.loaded.iter().map(|(_, model)| model)
    }

    /// The model that a request names. It may name none when there is only one.
    pub(crate) fn pick(&self, name: Option<&str>) -> Result<Arc<T>, ApiError> {
        let kind = self.kind;
        let names = || Vec::from_iter(self.loaded.iter().map(|(name, _)| name.as_str())).join(", ");
        match (name, self.loaded.as_slice()) {
            (_, []) => Err(not_found(format!("this route needs a {kind}, and none is loaded"))),
            (None, [(_, only)]) => Ok(Arc::clone(only)),
            (None, _) => {
                Err(ApiError::invalid("model", format!("is required; choose from: {}", names())))
            }
            (Some(name), loaded) => match loaded.iter().find(|(id, _)| id == name) {
                Some((_, model)) => Ok(Arc::clone(model)),
                None => Err(not_found(format!(
                    "`model` names no {kind} loaded here; choose from: {}",
                    names()
                ))),
            },
        }
    }
}

fn not_found(message: String) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, message).with_param("model").with_code("model_not_found")
}

/// One entry of `/v1/models`.
pub(crate) struct ModelCard {
    pub id: String,
    /// What the model does, and what a caller should know of it.
    pub description: String,
}

pub(crate) fn model_routes(cards: &[ModelCard]) -> Router {
    let created = unix_time();
    let entry = |ModelCard { id, description }: &ModelCard| {
        json!({"id": id, "object": "model", "created": created,
               "owned_by": "hushbeat-engine", "description": description})
    };
    let entries: Vec<Value> = cards.iter().map(entry).collect();
    let list = json!({"object": "list", "data": entries});
    Router::new().route("/v1/models", get(Json(list.clone()))).route(
        "/v1/models/{*id}",
        get(async move |Path(id): Path<String>| listed_model(&list, &id)),
    )
}

/// The entry of `id` in an answer of `/v1/models`.
pub(crate) fn listed_model(list: &Value, id: &str) -> Result<Json<Value>, ApiError> {
    let mut entries = list["data"].as_array().into_iter().flatten();
    let entry = entries.find(|entry| entry["id"] == id).cloned();
    entry.map(Json).ok_or_else(|| not_found("no such model is loaded; see /v1/models".into()))
}
