//! Bytes as tools save and send them, to UTF-8.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub(crate) const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Undoes gzip, known by its content, and then the encoding that a byte-order mark names.
pub(crate) fn decode<'a>(mut source: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let mut head = Vec::new();
    source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut head)?;
    let zipped = head == GZIP_MAGIC;
    let source = Cursor::new(head).chain(source);
    let plain: Box<dyn Read> = match zipped {
        true => Box::new(MultiGzDecoder::new(source)),
        false => Box::new(source),
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain))
}

/// Reads a small file that a person may have edited.
pub(crate) fn read_file(path: &Path) -> io::Result<String> {
    io::read_to_string(decode(File::open(path)?)?)
}
