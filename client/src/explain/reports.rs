//! Reading a file's reports one at a time, however its JSON is laid out.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde_json::Value;

/// Eight times the fullest envelope, which leaves room for indenting it.
const LONGEST_REPORT_MIB: usize = 2;

/// What may stand between reports: an array's punctuation, and the bytes of a byte order mark.
const SEPARATORS: &[u8] = b" \t\r\n[],\xEF\xBB\xBF";

pub(super) struct Reports {
    input: Input,
    found: u64,
    /// The first line that is no report, and how many there are.
    skipped: Option<(u64, u64)>,
    /// The first mistake in what began as JSON.
    syntax_error: Option<String>,
}

impl Reports {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let mut file = BufReader::new(file);
        match file.fill_buf()? {
            [0x1F, 0x8B, ..] => return Err(invalid("it is compressed: unpack it first".into())),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..] => {
                return Err(invalid("it is not UTF-8 text: save it in that encoding".into()));
            }
            _ => {}
        }
        let input = Input { file, line: 1, last: b'\n', room: 0 };
        Ok(Self { input, found: 0, skipped: None, syntax_error: None })
    }

    /// The next report and its number. Other lines, such as a log's, are passed over and counted.
    pub(super) fn next(&mut self) -> io::Result<Option<(u64, Value)>> {
        let input = &mut self.input;
        loop {
            input.room = LONGEST_REPORT_MIB << 20;
            while input.peek()?.is_some_and(|byte| SEPARATORS.contains(&byte)) {
                input.read_exact(&mut [0])?;
            }
            let (Some(first), line) = (input.peek()?, input.line) else {
                return Ok(None);
            };
            if first == b'{' {
                match Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut *input)) {
                    Ok(report) if report["events"].is_array() => {
                        self.found += 1;
                        return Ok(Some((self.found, report)));
                    }
                    Err(error) if error.is_io() => return Err(error.into()),
                    Err(error) => {
                        // The parser counts lines from the start of the report.
                        let (text, at) = (error.to_string(), line + error.line() as u64 - 1);
                        let cause = text.split(" at line ").next().unwrap_or_default();
                        self.syntax_error.get_or_insert(format!(" (line {at}: {cause})"));
                    }
                    Ok(_) => {}
                }
            } else {
                input.read_exact(&mut [0])?;
            }
            while !matches!(input.last, b'\n' | b'\r') && input.read(&mut [0])? > 0 {}
            let lines = input.line - line + u64::from(input.last != b'\n');
            self.skipped.get_or_insert((line, 0)).1 += lines;
        }
    }

    /// Fails unless the file held reports, and nothing else.
    pub(super) fn finish(self) -> io::Result<()> {
        let complaint = match self.skipped {
            _ if self.found == 0 => "it holds no whole report".to_owned(),
            None => return Ok(()),
            Some((line, 1)) => format!("line {line} is not a whole report, and is left out"),
            Some((line, count)) => {
                format!(
                    "{count} lines, from line {line} on, are not whole reports, and are left out"
                )
            }
        };
        Err(invalid(complaint + &self.syntax_error.unwrap_or_default()))
    }
}

fn invalid(cause: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

/// Gives a byte at a time, so that the parser reads nothing past the end of a report.
struct Input {
    file: BufReader<File>,
    line: u64,
    last: u8,
    /// Bytes that the current report may still take.
    room: usize,
}

impl Input {
    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.file.fill_buf()?.first().copied())
    }
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let (Some(byte), Some(slot)) = (self.peek()?, into.first_mut()) else {
            return Ok(0);
        };
        self.room = self.room.checked_sub(1).ok_or_else(|| {
            let line = self.line;
            invalid(format!("line {line} runs past {LONGEST_REPORT_MIB} MiB, which no report does"))
        })?;
        self.file.consume(1);
        self.line += u64::from(byte == b'\n');
        (*slot, self.last) = (byte, byte);
        Ok(1)
    }
}
