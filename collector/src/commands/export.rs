//! The `export` command.

use std::io::{self, BufWriter, Write};
use std::pin::pin;

use anyhow::Context;
use futures_util::TryStreamExt;

use crate::cli::ExportArgs;
use crate::store::{Store, StoreOptions};

const CANNOT_WRITE: &str = "the export is incomplete: cannot write to standard output";

pub(super) async fn run(args: ExportArgs) -> anyhow::Result<()> {
    let store = Store::open(&args.database.url()?, StoreOptions::default()).await?;
    let mut output = BufWriter::new(io::stdout());
    let mut chunks = pin!(store.backup(args.format));
    while let Some(chunk) = chunks
        .try_next()
        .await
        .context("the export is incomplete")?
    {
        output.write_all(&chunk).context(CANNOT_WRITE)?;
    }
    output.flush().context(CANNOT_WRITE)?;
    store.close().await;
    Ok(())
}
