//! The body of `/v1.1/events/json`, whole or plain, and of `/ingest/vllm`.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hushbeat_collector::fuzz::envelope(bytes));
