//! Tells whether the backups that an import reads are whole.

use super::backup::BackupLine;

/// What a backup lacks.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Incomplete {
    #[error("it has no last line, so it was cut short")]
    NoEnd,
    #[error("it has no first line")]
    NoStart,
    #[error("it should have {written} lines between its first and its last, and has {read}")]
    Count { written: u64, read: u64 },
    #[error("the database was damaged when it was exported")]
    Damaged,
}

/// Follows an import's lines. A backup may go on from one file to the next, as `split` leaves it.
#[derive(Default)]
pub(crate) struct Completeness {
    /// The lines so far of the backup that has started.
    open: Option<u64>,
    has_unmarked_lines: bool,
}

impl Completeness {
    pub(crate) fn add(&mut self, line: &BackupLine) -> Result<(), Incomplete> {
        match (line, &mut self.open) {
            (BackupLine::Start, open) => open.replace(0).map_or(Ok(()), |_| Err(Incomplete::NoEnd)),
            (BackupLine::End(summary), open) => match open.take() {
                None => {
                    self.has_unmarked_lines = false;
                    Err(Incomplete::NoStart)
                }
                Some(read) if read != summary.lines => {
                    Err(Incomplete::Count { written: summary.lines, read })
                }
                Some(_) if summary.met_damage => Err(Incomplete::Damaged),
                Some(_) => Ok(()),
            },
            (_, Some(read)) => {
                *read += 1;
                Ok(())
            }
            (_, None) => {
                self.has_unmarked_lines = true;
                Ok(())
            }
        }
    }

    /// Whether exported lines stood outside any backup's start and end, since this was last asked.
    pub(crate) fn take_has_unmarked_lines(&mut self) -> bool {
        std::mem::take(&mut self.has_unmarked_lines)
    }

    /// After the last file.
    pub(crate) fn finish(&self) -> Result<(), Incomplete> {
        self.open.map_or(Ok(()), |_| Err(Incomplete::NoEnd))
    }
}
