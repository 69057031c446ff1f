//! Import, export and restore: time should grow with the size, and memory should not.

use anyhow::Result;
use hushbeat_tests::measure::{Spread, interleave, print_head, print_row};
use hushbeat_tests::sqlite_file::{Cost, export, import, import_fleet, rebuild_segments};
use tempfile::TempDir;

const STEPS: [&str; 4] =
    ["import of envelopes", "export", "import of that export", "building the segments again"];

pub(crate) fn measure(sessions: u64, rounds: usize) -> Result<()> {
    let mut sizes = [sessions, sessions * 10];
    let costs = interleave(rounds, &mut sizes, |sessions| round_trip(*sessions))?;
    print_head(&["", "sessions", "CPU µs a session", "peak MiB"]);
    for (step, name) in STEPS.iter().enumerate() {
        for (sessions, rounds) in sizes.iter().zip(&costs) {
            let costs = || rounds.iter().map(|round| &round[step]);
            let each = costs().map(|cost| cost.cpu.as_secs_f64() * 1e6 / *sessions as f64);
            let peak = costs().map(|cost| cost.peak_mib);
            print_row(&[name, sessions, &Spread::of(each), &Spread::of(peak)]);
        }
    }
    Ok(())
}

fn round_trip(sessions: u64) -> Result<[Cost; 4]> {
    let scratch = TempDir::new()?;
    let [first, second, backup] = ["1.db", "2.db", "backup"].map(|name| scratch.path().join(name));
    Ok([
        import_fleet(&first, sessions)?,
        export(&first, &backup)?,
        import(&second, &backup)?,
        rebuild_segments(&second)?,
    ])
}
