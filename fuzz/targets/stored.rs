//! A segment's column, a session's record, or a backup's line, behind its checksum.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hushbeat_collector::fuzz::stored(bytes));
