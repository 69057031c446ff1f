//! A database URL, a list of tokens, labels, or a manifest.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hushbeat_collector::fuzz::configuration(bytes));
