//! The body of `/ingest/vllm`.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hushbeat_collector::fuzz::vllm(bytes));
