//! The routes that read, asked with no socket.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Request, StatusCode};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{MANIFESTS, assert_clean};
use crate::http::{AppState, Scope, router};
use crate::store::{Store, StoreOptions};
use crate::transfer::{Imported, load, records};

/// A collector's API on a few sessions.
pub struct Api {
    routes: TowerToHyperService<Router>,
    runtime: Runtime,
}

impl Api {
    /// Opens the database at `url`, and imports the file `reports`.
    pub fn open(url: &str, reports: &[u8]) -> Self {
        let runtime = Runtime::new().expect("a runtime starts");
        let store = runtime.block_on(async {
            let store = Store::open(url, StoreOptions::default()).await.expect("it opens");
            let entries = records(reports, &MANIFESTS).filter_map(|(_, it)| Some(it.ok()?.entry));
            let mut imported = Imported::default();
            load(&store, entries.collect(), &mut imported).await.expect("it is written");
            assert!(imported.records > 0, "the file holds no report");
            store
        });
        let routes = TowerToHyperService::new(router(AppState::new(store, MANIFESTS.clone())));
        Self { routes, runtime }
    }

    /// Takes `input` as a batch if it begins with a brace, and else as what follows `/api/v1/`.
    /// No answer is the server's error, no refusal repeats the input, and a batch refuses the same.
    pub fn ask(&self, input: &[u8]) {
        if input.starts_with(b"{") {
            self.batch(input.to_vec());
            return;
        }
        let path = format!("/api/v1/{}", String::from_utf8_lossy(input));
        let Ok(request) = Request::get(&path).body(Body::empty()) else { return };
        let is_export = request.uri().path() == "/api/v1/export";
        let (status, _) = self.answer(request);
        if !is_export && status != StatusCode::METHOD_NOT_ALLOWED {
            let answers = self.batch(json!({ "queries": [path] }).to_string().into_bytes());
            assert_eq!(answers["answers"][0]["status"], status.as_u16(), "in a batch");
        }
    }

    fn batch(&self, body: Vec<u8>) -> Value {
        let request = Request::post("/api/v1/batch").body(Body::from(body));
        let (_, text) = self.answer(request.expect("the path is valid"));
        let answers: Value = serde_json::from_str(&text).expect("a batch answers in JSON");
        for answer in answers["answers"].as_array().into_iter().flatten() {
            assert!(answer["status"].as_u64() < Some(500), "{answer}");
        }
        answers
    }

    fn answer(&self, mut request: Request<Body>) -> (StatusCode, String) {
        request.extensions_mut().insert(Scope::default());
        let (status, body) = self.runtime.block_on(async {
            let Ok(response) = self.routes.call(request).await;
            (response.status(), to_bytes(response.into_body(), usize::MAX).await)
        });
        let text = String::from_utf8_lossy(&body.expect("the body is whole")).into_owned();
        assert!(!status.is_server_error(), "{status}: {text}");
        if status.is_client_error() {
            assert_clean(&text);
        }
        (status, text)
    }
}
