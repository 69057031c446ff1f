//! An engine's metrics, its command line, or what it says of itself.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hushbeat_sidecar::fuzz::engine(bytes));
