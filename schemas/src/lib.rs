//! Wire types, vocabularies, manifests and validation of hushbeat telemetry.
