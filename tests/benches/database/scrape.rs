//! What it costs to have Prometheus scrape `/metrics/fleet`, in real time.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hushbeat_tests::measure::{Spread, print_head, print_row};
use hushbeat_tests::sqlite_file::{Cost, import_fleet, serve};
use tempfile::TempDir;

const PERIOD: Duration = Duration::from_secs(15);

/// A quarter of an hour, in which a million sessions' findings are sought once.
const SCRAPES: u32 = 60;

pub(crate) fn measure(sessions: u64, keep: Option<PathBuf>) -> Result<()> {
    let scratch = TempDir::new()?;
    let database = keep.unwrap_or_else(|| scratch.path().join("fleet.db"));
    if !database.exists() {
        import_fleet(&database, sessions)?;
    }
    // Every session that has not exited is live, however old the file is.
    let start = || serve(&database, &["--silent-after", "10y"]);
    // The second collector shows what the first would have used without the scrapes.
    let (scraped, unscraped) = (start()?, start()?);
    let (began, mut seconds, mut page) = (Instant::now(), Vec::new(), String::new());
    for number in 1..=SCRAPES {
        let asked = Instant::now();
        page = scraped.get("/metrics/fleet")?.success()?.text();
        seconds.push(asked.elapsed().as_secs_f64());
        thread::sleep((PERIOD * number).saturating_sub(began.elapsed()));
    }
    let has = |family| page.contains(&format!("\nhushbeat_fleet_{family}{{"));
    ensure!(has("live_sessions") && has("open_findings"), "the last scrape is incomplete");

    let share = |cost: Cost| format!("{:.2}", 100.0 * cost.cpu.div_duration_f64(began.elapsed()));
    print_head(&["series", "a scrape, s", "% of a core, scraped", "not scraped"]);
    print_row(&[
        &page.lines().filter(|line| !line.starts_with('#')).count(),
        &format!("{:.2}", Spread::of(seconds)),
        &share(Cost::of(&scraped)?),
        &share(Cost::of(&unscraped)?),
    ]);
    Ok(())
}
