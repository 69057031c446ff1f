//! The self-hosted collector of hushbeat telemetry.
