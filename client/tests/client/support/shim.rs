//! Builds stand-ins for system libraries from the C files among the fixtures.

use std::path::PathBuf;
use std::process::Command;

use super::Host;

impl Host {
    /// Compiles `source` into a shared library called `name`, in the host's `HOME`.
    pub(crate) fn library(&self, source: &str, name: &str) -> PathBuf {
        let library = self.path(name);
        let compiled = Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .arg(&library)
            .arg(format!("{}/tests/fixtures/{source}", env!("CARGO_MANIFEST_DIR")))
            .status();
        assert!(compiled.expect("a C compiler").success());
        library
    }
}
