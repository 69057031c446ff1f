//! The `export` command.

use std::io::{self, ErrorKind, Write};
use std::pin::pin;

use anyhow::Context;
use futures_util::TryStreamExt;

use super::args::ExportArgs;
use crate::store::{Store, StoreOptions};
use crate::transfer;

pub(super) async fn run(args: ExportArgs) -> anyhow::Result<()> {
    let options = StoreOptions { read_only: true, ..StoreOptions::default() };
    let store = Store::open(&args.database.url()?, options).await?;
    let mut chunks = pin!(transfer::backup(&store, args.format));
    while let Some(chunk) = chunks.try_next().await.context("the export is incomplete")? {
        match io::stdout().write_all(&chunk).and_then(|()| io::stdout().flush()) {
            // The reader has seen enough, as `head` does.
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => break,
            written => written.context("the export is incomplete: cannot write it")?,
        }
    }
    store.close().await;
    Ok(())
}
