//! Tells the operator how an import is going.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// Time between progress lines, where there is no terminal for a bar.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// A bar on a terminal, and a line now and then anywhere else.
#[derive(Clone)]
pub(super) struct Progress {
    pub(super) name: String,
    pub(super) bar: ProgressBar,
    shown: Instant,
}

impl Progress {
    pub(super) fn new(path: &Path, size: Option<u64>) -> Self {
        let (bar, template) = match size {
            Some(size) => {
                (ProgressBar::new(size), "{prefix} {wide_bar} {bytes}/{total_bytes} {msg} {eta}")
            }
            None => (ProgressBar::no_length(), "{prefix} {spinner} {bytes} {msg}"),
        };
        let name = path.display().to_string();
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = bar.with_style(style).with_prefix(name.clone());
        Self { name, bar, shown: Instant::now() }
    }

    pub(super) fn show(&mut self, records: u64) {
        self.bar.set_message(format!("{records} records"));
        if self.bar.is_hidden() && self.shown.elapsed() >= PROGRESS_INTERVAL {
            self.shown = Instant::now();
            let _ = writeln!(io::stderr(), "importing {}, {records} records so far", self.name);
        }
    }

    /// Writes a line to standard error, clear of the bar.
    pub(super) fn say(&self, line: impl Display) {
        let _ = self.bar.suspend(|| writeln!(io::stderr(), "{line}"));
    }

    pub(super) fn warn(&self, of: impl Display) {
        self.say(format_args!("warning: {} {of}", self.name));
    }
}
