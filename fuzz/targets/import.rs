//! A file given to `import`.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hushbeat_collector::fuzz::import(bytes));
