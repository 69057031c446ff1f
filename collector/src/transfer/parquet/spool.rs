//! Sorts records by a key into files on the disk, with one buffer and one open file for all keys.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Enough that each of a year's days is appended to in several KiB at a time.
const BUFFER_BYTES: usize = 2 << 20;

pub(super) struct Spool<K> {
    folder: PathBuf,
    queues: BTreeMap<K, Queue>,
    buffered: usize,
}

#[derive(Default)]
struct Queue {
    records: u64,
    /// Those that are not in its file yet, each after its length.
    buffer: Vec<u8>,
}

impl<K: Copy + Ord + Display> Spool<K> {
    /// Each key names a file in `folder`.
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, queues: BTreeMap::new(), buffered: 0 }
    }

    pub(super) fn push(&mut self, key: K, record: &impl Serialize) -> anyhow::Result<()> {
        let bytes = postcard::to_allocvec(record)?;
        let queue = self.queues.entry(key).or_default();
        queue.buffer.extend(bytes.len().to_ne_bytes());
        queue.buffer.extend(&bytes);
        queue.records += 1;
        self.buffered += bytes.len();
        if self.buffered > BUFFER_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    pub(super) fn keys(&self) -> BTreeSet<K> {
        self.queues.keys().copied().collect()
    }

    /// The key's records, in their order. Their room on the disk is free once they are dropped.
    pub(super) fn take<T: DeserializeOwned>(
        &mut self,
        key: K,
    ) -> io::Result<impl Iterator<Item = anyhow::Result<T>>> {
        self.flush()?;
        let path = self.folder.join(key.to_string());
        let file = File::options().read(true).append(true).create(true).open(&path)?;
        fs::remove_file(path)?;
        let (mut file, mut bytes) = (BufReader::new(file), Vec::new());
        let records = self.queues.remove(&key).map_or(0, |queue| queue.records);
        Ok((0..records).map(move |_| {
            let mut length = [0; size_of::<usize>()];
            file.read_exact(&mut length)?;
            bytes.resize(usize::from_ne_bytes(length), 0);
            file.read_exact(&mut bytes)?;
            Ok(postcard::from_bytes(&bytes)?)
        }))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.buffered = 0;
        for (key, queue) in self.queues.iter_mut().filter(|(_, queue)| !queue.buffer.is_empty()) {
            let path = self.folder.join(key.to_string());
            let mut file = File::options().append(true).create(true).open(path)?;
            file.write_all(&std::mem::take(&mut queue.buffer))?;
        }
        Ok(())
    }
}
