//! Remembers which brackets were still open where a JSON value broke.
//!
//! A value that begins at one of them breaks at the same place. Parsing it to find that out would
//! make a file of lines that each end after `[` take quadratic time.

#[derive(Default)]
pub(super) struct Unclosed {
    /// Where the broken value begins in the stream.
    start: u64,
    /// From `start`, in rising order.
    brackets: Vec<u32>,
}

impl Unclosed {
    pub(super) fn contains(&self, offset: u64) -> bool {
        u32::try_from(offset - self.start).is_ok_and(|at| self.brackets.binary_search(&at).is_ok())
    }

    /// Notes that `bytes`, which begin at `start` in the stream, failed to parse with `error`.
    /// With `goes_on`, they are only as much of the stream as one value may take.
    pub(super) fn record(
        &mut self,
        start: u64,
        bytes: &[u8],
        error: &serde_json::Error,
        goes_on: bool,
    ) {
        let mut brackets = open_at_end(&bytes[..valid_length(bytes, error)]);
        if goes_on {
            // One that opens late may well close just past these bytes.
            brackets.retain(|at| (*at as usize) < bytes.len() / 2);
        }
        // A value that breaks at once must not erase what is known of the brackets ahead.
        if brackets.len() > 1 {
            *self = Self { start, brackets };
        }
    }
}

/// The bytes before the one that the parser refused.
fn valid_length(bytes: &[u8], error: &serde_json::Error) -> usize {
    if error.is_eof() {
        return bytes.len();
    }
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
    let line_start: usize = lines.map(<[u8]>::len).sum();
    (line_start + error.column()).saturating_sub(1).min(bytes.len())
}

fn open_at_end(json: &[u8]) -> Vec<u32> {
    let (mut open, mut in_string, mut is_escaped) = (Vec::new(), false, false);
    for (at, byte) in (0..).zip(json) {
        match (byte, in_string) {
            _ if is_escaped => is_escaped = false,
            (b'\\', true) => is_escaped = true,
            (b'"', _) => in_string = !in_string,
            (b'[' | b'{', false) => open.push(at),
            (b']' | b'}', false) => drop(open.pop()),
            _ => {}
        }
    }
    open
}
