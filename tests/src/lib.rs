//! End-to-end tests, benchmarks and the demo of hushbeat.
