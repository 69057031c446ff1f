//! Splits a stream into JSON values, and finds its footing again after a broken one.
//!
//! The values may come a line each, pretty-printed in a row, or in an array.

use std::io::{self, Read};

use serde::de::IgnoredAny;

use super::unclosed::Unclosed;

/// Bytes in one record of an imported file. An exported session holds its whole history.
const RECORD_BYTES: usize = 16 * 1024 * 1024;

/// Bytes read at a time, and so held ahead of a usual value.
const CHUNK_BYTES: usize = 64 * 1024;

/// Files joined with `cat` keep theirs.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Why part of a stream is not a value. None quotes the stream.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Broken {
    #[error("not JSON, or cut short")]
    Syntax,
    #[error("not UTF-8; save the file as UTF-8, or as UTF-16 with a byte-order mark")]
    Encoding,
    #[error("a record may have at most {} MiB", RECORD_BYTES >> 20)]
    TooLarge,
    #[error("the file ends inside an array, so it may be cut short")]
    OpenArray,
    #[error("cannot read further: {0}")]
    Unreadable(io::Error),
}

/// Yields each value's first line, counted from 1, and its text.
pub(super) struct Splitter<R> {
    source: Option<R>,
    /// Why `source` ended early. It is reported after the values that came before.
    failure: Option<io::Error>,
    buffer: Vec<u8>,
    position: usize,
    line: u64,
    column: usize,
    in_array: bool,
    skipped: bool,
    /// Bytes of the stream before `position`.
    offset: u64,
    unclosed: Unclosed,
}

impl<R: Read> Splitter<R> {
    pub(super) fn new(source: R) -> Self {
        Self {
            source: Some(source),
            failure: None,
            buffer: Vec::new(),
            position: 0,
            line: 1,
            column: 0,
            in_array: false,
            skipped: false,
            offset: 0,
            unclosed: Unclosed::default(),
        }
    }

    /// The unread bytes: at least `wanted`, unless the stream ends first.
    fn ahead(&mut self, wanted: usize) -> &[u8] {
        let held = self.buffer.len() - self.position;
        if held < wanted
            && let Some(source) = &mut self.source
        {
            if self.position >= held {
                self.buffer.drain(..self.position);
                self.position = 0;
            }
            let more = (wanted - held).max(CHUNK_BYTES);
            match source.take(more as u64).read_to_end(&mut self.buffer) {
                Ok(read) if read == more => {}
                ended => (self.source, self.failure) = (None, ended.err()),
            }
        }
        &self.buffer[self.position..]
    }

    fn advance(&mut self, length: usize) {
        let passed = &self.buffer[self.position..][..length];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.column = match passed.iter().rposition(|&byte| byte == b'\n') {
            Some(newline) => length - newline - 1,
            None => self.column + length,
        };
        self.position += length;
        self.offset += length as u64;
    }

    /// Passes what may stand between values, and says whether anything follows.
    fn skip_separators(&mut self) -> bool {
        loop {
            let in_array = self.in_array;
            let length = match self.ahead(CHUNK_BYTES) {
                [] => return false,
                [b' ' | b'\t' | b'\r' | b'\n' | b',', ..] => 1,
                bytes if bytes.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
                // A stray log line such as `[INFO] ready` opens nothing.
                [b'[', rest @ ..]
                    if !in_array && matches!(first_on_line(rest), None | Some(b'{' | b']')) =>
                {
                    self.in_array = true;
                    1
                }
                [b']', ..] if in_array => {
                    self.in_array = false;
                    1
                }
                _ => return true,
            };
            self.advance(length);
        }
    }

    /// The length of the value that begins here.
    fn measure(&mut self) -> Result<usize, Broken> {
        if self.unclosed.contains(self.offset) {
            return Err(Broken::Syntax);
        }
        if let Ok(length) = value_length(self.ahead(CHUNK_BYTES)) {
            return Ok(length);
        }
        let held = self.ahead(RECORD_BYTES).len().min(RECORD_BYTES);
        let bytes = &self.buffer[self.position..][..held];
        value_length(bytes).map_err(|error| {
            let is_too_large = error.is_eof() && held == RECORD_BYTES;
            self.unclosed.record(self.offset, bytes, &error, is_too_large);
            match bytes {
                [0, ..] | [_, 0, ..] => Broken::Encoding,
                _ if is_too_large => Broken::TooLarge,
                _ => Broken::Syntax,
            }
        })
    }

    /// Passes a broken value: its line, and its body if it is pretty-printed.
    fn skip_broken(&mut self) {
        self.skipped = true;
        let column = self.column;
        let pretty =
            matches!(self.ahead(CHUNK_BYTES), [b'{', rest @ ..] if first_on_line(rest).is_none());
        self.skip_line();
        if !pretty {
            return;
        }
        loop {
            let bytes = self.ahead(CHUNK_BYTES);
            let indent = bytes.iter().take_while(|byte| b" \t\r".contains(byte)).count();
            match bytes.get(indent) {
                None => return,
                Some(b'}') if indent <= column => return self.advance(indent + 1),
                Some(b'{' | b']') if indent <= column => return,
                Some(_) => self.skip_line(),
            }
        }
    }

    fn skip_line(&mut self) {
        loop {
            let bytes = self.ahead(1);
            match (bytes.iter().position(|&byte| byte == b'\n'), bytes.len()) {
                (Some(newline), _) => return self.advance(newline + 1),
                (None, 0) => return,
                (None, length) => self.advance(length),
            }
        }
    }

    /// What is wrong with the way the stream ended, once.
    fn ending(&mut self) -> Option<Broken> {
        // A skipped line may have held the closing bracket.
        let open_array = std::mem::take(&mut self.in_array) && !self.skipped;
        let failure = self.failure.take().map(Broken::Unreadable);
        failure.or(open_array.then_some(Broken::OpenArray))
    }
}

impl<R: Read> Iterator for Splitter<R> {
    type Item = (u64, Result<Vec<u8>, Broken>);

    fn next(&mut self) -> Option<Self::Item> {
        if !self.skip_separators() {
            return self.ending().map(|broken| (self.line, Err(broken)));
        }
        let line = self.line;
        let value = self.measure().map(|length| self.buffer[self.position..][..length].to_vec());
        match &value {
            Ok(value) if value.starts_with(b"{") || self.in_array => self.advance(value.len()),
            // A line such as `404 not found` begins with a value, and is still one bad line.
            Ok(value) => {
                self.advance(value.len());
                self.skip_line();
            }
            Err(_) => self.skip_broken(),
        }
        Some((line, value))
    }
}

fn value_length(bytes: &[u8]) -> serde_json::Result<usize> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next().transpose()?;
    Ok(values.byte_offset())
}

/// The first byte that is not blank, if the line has one.
fn first_on_line(bytes: &[u8]) -> Option<u8> {
    let first = bytes.iter().copied().find(|byte| !b" \t\r".contains(byte));
    first.filter(|&byte| byte != b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each value as `LINE:ID`, and each fault as `LINE!`.
    fn outline(text: &str) -> String {
        let parts = Splitter::new(text.as_bytes()).map(|(line, value)| {
            let value =
                value.map(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).unwrap());
            match value.ok().and_then(|value| value["id"].as_u64()) {
                Some(id) => format!("{line}:{id}"),
                None => format!("{line}!"),
            }
        });
        parts.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn good_values_survive_their_neighbours() {
        for (text, want) in [
            ("", ""),
            ("[ ]", ""),
            ("{'id':1}\r\n\r\n\u{feff}{'id':2}{'id':3}", "1:1 3:2 3:3"),
            ("[{'id':1}, null, {'id':2}]\n[\n {'id':3}\n]", "1:1 1! 1:2 3:3"),
            ("[\n {'id':1},\n", "2:1 3!"),
            ("{'id':1,'a':'cut\n{'id':2}", "1! 2:2"),
            ("{'id':1,'a':[\n{'id':2}\n{'id':3}", "1! 2:2 3:3"),
            ("{\n{'id':2}", "1! 2:2"),
            (
                "{'a':[\n{'a':'\\'[','b':[\n{'id':3},\n{'a':[\n{'id':5}\n{'id':6}",
                "1! 2! 3:3 4! 5:5 6:6",
            ),
            ("[INFO] up\n404 not found\n[1,2]\n {'id':4}", "1! 2! 3! 4:4"),
            ("{\n 'a': [\n  {\n   oops\n  }\n ]\n}\n{\n 'id': 2\n}", "1! 8:2"),
            ("[\n {\n  oops\n },\n {\n  'id': 2\n }\n]", "2! 5:2"),
        ] {
            assert_eq!(outline(&text.replace('\'', "\"")), want, "{text}");
        }
    }

    #[test]
    fn a_value_may_end_anywhere_in_a_chunk() {
        for padding in 2 * CHUNK_BYTES - 30..2 * CHUNK_BYTES {
            let text = format!(
                "{{\"a\":\"{}\",\"b\":-1.5e3,\"id\":1}}\n{{\"id\":2}}",
                "x".repeat(padding)
            );
            assert_eq!(outline(&text), "1:1 2:2");
        }
    }

    /// Parsing from each of these lines to the end would take hours.
    #[test]
    fn lines_that_open_and_never_close_are_each_one_fault() {
        for line in ["{\"events\":[\n", "{\"a\":\n", "[\n"] {
            let text = line.repeat(200_000) + "{\"id\":7}";
            assert!(outline(&text).ends_with(" 200000! 200001:7"), "{line}");
        }
    }

    #[test]
    fn an_oversized_line_is_passed_over() {
        let text = format!("{{\"a\":\"{}\"}}\n{{\"id\":2}}", "x".repeat(RECORD_BYTES));
        assert_eq!(outline(&text), "1! 2:2");
    }
}
