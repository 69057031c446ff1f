//! A path under `/api/v1/` with its query string, or the body of a batch.

#![no_main]

use std::sync::LazyLock;

use hushbeat_collector::fuzz::Api;

static API: LazyLock<Api> = LazyLock::new(|| {
    let database = concat!("sqlite://", env!("CARGO_MANIFEST_DIR"), "/corpus/queries.db");
    Api::open(database, include_bytes!("../seeds/import/lines.jsonl"))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| API.ask(bytes));
