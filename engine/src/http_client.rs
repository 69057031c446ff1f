//! What the engine's two HTTP clients share: the model hub's, and the coordinator's.

pub(crate) const USER_AGENT: &str = concat!("hushbeat-engine/", env!("CARGO_PKG_VERSION"));

/// Call before building a client. Certificates are checked against the system's roots.
pub(crate) fn prepare_tls() {
    // The only error is that a provider is already installed.
    #[expect(deprecated, reason = "ring builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The innermost cause, such as "Connection refused". The outer ones repeat the URL.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
