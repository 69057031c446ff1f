//! The wire format, tested through the crate's public interface.

mod allowlist;
mod changes;
mod declared;
mod generated;
mod histograms;
mod manifests;
mod plain;
mod support;
mod text;
mod validation;
