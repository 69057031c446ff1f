//! The certificates that a collector's own must lead to.

use std::env;
use std::path::PathBuf;

use rustls::RootCertStore;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};

/// Where they are. With no place at all, they are in the store of macOS or Windows.
#[derive(Default)]
pub(super) struct Trust {
    file: Option<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Trust {
    /// `load_native_certs` would do this too, but read the environment on the reporter's thread.
    pub(super) fn locate() -> Self {
        let named = |name| env::var_os(name).filter(|value| !value.is_empty());
        match (named("SSL_CERT_FILE"), named("SSL_CERT_DIR")) {
            (None, None) => Self::of_system(),
            (file, folders) => Self {
                file: file.map(PathBuf::from),
                folders: folders.iter().flat_map(env::split_paths).collect(),
            },
        }
    }

    #[cfg(all(unix, not(target_os = "macos")))]
    fn of_system() -> Self {
        let found = openssl_probe::probe();
        Self { file: found.cert_file, folders: found.cert_dir }
    }

    #[cfg(not(all(unix, not(target_os = "macos"))))]
    fn of_system() -> Self {
        Self::default()
    }

    pub(super) fn load(&self) -> RootCertStore {
        let mut found = load_certs_from_paths(self.file.as_deref(), None).certs;
        for folder in &self.folders {
            found.extend(load_certs_from_paths(None, Some(folder)).certs);
        }
        if cfg!(any(windows, target_os = "macos")) && self.file.is_none() && self.folders.is_empty()
        {
            found = load_native_certs().certs;
        }
        // A system's bundle and its folder hold the same certificates.
        found.sort_unstable_by(|one, other| one[..].cmp(other));
        found.dedup();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found);
        roots
    }
}
