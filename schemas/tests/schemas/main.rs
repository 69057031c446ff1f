//! The wire format, tested through the crate's public interface.

mod allowlist;
mod generated;
mod histograms;
mod manifests;
mod support;
mod text;
mod validation;
