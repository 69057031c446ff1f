//! Reads Prometheus or OpenMetrics text as it arrives, a line at a time, so that a reply of any
//! size takes little memory.

use prometheus_scraper::borrowed::{LabelPair, MetricValue};
use prometheus_scraper::{TextFormat, text_parse_family};
use reqwest::Response;

use crate::target::Failure;

/// vLLM's reply has 70 kB for each of its data-parallel engines.
const LARGEST_REPLY: usize = 16 << 20;
/// The longest known, vLLM's `cache_config_info`, has 1.2 kB.
const LONGEST_LINE: usize = 64 << 10;

/// A line that holds a sample. Most are of no interest, so only its name is known so far.
pub(crate) struct Line<'a> {
    pub(crate) name: &'a str,
    text: &'a str,
}

pub(crate) struct Sample<'a> {
    pub(crate) labels: Vec<LabelPair<'a>>,
    pub(crate) value: f64,
}

impl<'a> Line<'a> {
    pub(crate) fn parse(&self) -> Result<Sample<'a>, Failure> {
        // The parser's error is dropped, because it quotes the line.
        let family = text_parse_family(self.text, TextFormat::OpenMetrics).ok();
        let metric = family.and_then(|mut family| family.metric.pop()).ok_or(Failure::Garbled)?;
        match metric.value {
            MetricValue::Untyped(value) => {
                Ok(Sample { labels: metric.label, value: value.as_f64() })
            }
            _ => Err(Failure::Garbled),
        }
    }
}

impl Sample<'_> {
    /// A label that is missing is empty, as in Prometheus.
    pub(crate) fn label(&self, name: &str) -> &str {
        self.labels.iter().find(|label| label.name == name).map_or("", |label| &label.value)
    }
}

/// Hands each sample's line to `visit`. After an error, what was visited must be thrown away.
pub(crate) async fn read(
    mut reply: Response,
    mut visit: impl FnMut(Line<'_>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut lines = Lines::default();
    while let Some(chunk) = reply.chunk().await? {
        lines.add(&chunk, &mut visit)?;
    }
    lines.finish()
}

/// Puts a reply's lines together from its chunks.
#[derive(Default)]
pub(crate) struct Lines {
    unread: Vec<u8>,
    size: usize,
}

impl Lines {
    pub(crate) fn add(
        &mut self,
        chunk: &[u8],
        mut visit: impl FnMut(Line<'_>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let Self { unread, size } = self;
        *size += chunk.len();
        unread.extend_from_slice(chunk);
        if let Some(last) = chunk.iter().rposition(|byte| *byte == b'\n') {
            let whole_lines = unread.len() - chunk.len() + last + 1;
            let text = str::from_utf8(&unread[..whole_lines]).map_err(|_| Failure::Garbled)?;
            for text in text.lines().map(str::trim_ascii) {
                sample_line(text)?.map_or(Ok(()), &mut visit)?;
            }
            unread.drain(..whole_lines);
        }
        if *size > LARGEST_REPLY || unread.len() > LONGEST_LINE {
            Err(Failure::Huge)
        } else {
            Ok(())
        }
    }

    pub(crate) fn finish(self) -> Result<(), Failure> {
        // Any other last line without its newline may have lost digits.
        match self.unread.trim_ascii() {
            b"" | b"# EOF" => Ok(()),
            _ => Err(Failure::Garbled),
        }
    }
}

fn sample_line(text: &str) -> Result<Option<Line<'_>>, Failure> {
    if text.len() > LONGEST_LINE {
        return Err(Failure::Huge);
    }
    // A name with characters of any other kind is quoted, after the brace. No engine has one.
    if text.is_empty() || text.starts_with('#') || text.starts_with("{\"") {
        return Ok(None);
    }
    let name_length = text.bytes().take_while(|byte| IS_IN_NAME[usize::from(*byte)]).count();
    let (name, rest) = text.split_at(name_length);
    let ends_in_number = rest.ends_with(|last: char| last.is_ascii_digit())
        || rest.rsplit(' ').next().is_some_and(|word| word.parse::<f64>().is_ok());
    match !name.is_empty() && rest.starts_with(['{', ' ', '\t']) && ends_in_number {
        true => Ok(Some(Line { name, text })),
        false => Err(Failure::Garbled),
    }
}

/// A table, because this test of each byte is much of what a scrape costs.
static IS_IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':');
        byte += 1;
    }
    table
};
