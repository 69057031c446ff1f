//! Privacy-first usage telemetry for inference engines.
