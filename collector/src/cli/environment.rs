//! Adjusts the process's environment for the libraries that read it.
//!
//! That is sound only while the process has one thread, so `run` calls these before it starts any.

#![allow(unsafe_code, reason = "changing the environment")]

use std::env;

use crate::store::Location;

/// Compose and Kubernetes pass a variable that was never set as an empty one. An empty
/// `HUSHBEAT_DATABASE` stays, to be refused: data must not go to the default database by mistake.
pub(super) fn forget_empty_variables() {
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        let is_ours = name.starts_with("HUSHBEAT_") || name.starts_with("PG");
        if is_ours && value.is_empty() && name != "HUSHBEAT_DATABASE" {
            // SAFETY: no other thread has been started.
            unsafe { env::remove_var(&*name) };
        }
    }
}

/// sqlx trusts the system's authorities beside those in `sslrootcert`, so `verify-ca` would take
/// any public certificate. These variables are its only way to be given fewer.
pub(super) fn trust_only_named_authorities(database: &Location) {
    if let Some(file) = database.authorities() {
        // SAFETY: no other thread has been started.
        unsafe {
            env::set_var("SSL_CERT_FILE", file);
            env::remove_var("SSL_CERT_DIR");
        }
    }
}
