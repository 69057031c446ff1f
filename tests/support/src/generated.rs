//! Committed files that are generated from the code.

use std::path::Path;
use std::{env, fs};

/// Asserts that the committed `file` holds `fresh`. With `HUSHBEAT_BLESS` set, it writes it there.
///
/// Cargo runs a test in its crate's folder, so that is where a relative path starts.
#[track_caller]
pub fn assert_current(file: impl AsRef<Path>, fresh: &str) {
    let file = file.as_ref();
    // Git may have checked it out with Windows' line endings.
    if fs::read_to_string(file).is_ok_and(|committed| committed.replace('\r', "") == fresh) {
        return;
    }
    assert!(
        env::var_os("HUSHBEAT_BLESS").is_some(),
        "{} is stale: run this test again with HUSHBEAT_BLESS=1, and review the change",
        file.display()
    );
    fs::write(file, fresh).expect("a generated file can be written");
}
