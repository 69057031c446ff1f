//! The `export` command.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::args::ExportArgs;
use super::output_file::OutputFile;
use crate::http;
use crate::store::{Location, Store, StoreOptions};
use crate::transfer::Export;

const DAMAGED: &str = "the database is damaged, so the export may lack what could not be read";

pub(super) async fn run(args: ExportArgs) -> anyhow::Result<()> {
    let location = args.database.location()?;
    let output = args.output.as_deref().filter(|path| *path != Path::new("-"));
    if let (Location::File(database), Some(output)) = (&location, output)
        && let (Ok(database), Ok(output)) = (database.canonicalize(), output.canonicalize())
    {
        ensure!(database != output, "--output names the database itself; give another file");
    }
    let is_cut_short = location.is_cut_short();
    let options = StoreOptions { read_only: true, ..StoreOptions::default() };
    let store = Store::open(&args.database.url()?, options).await?;
    let mut export = Export::of_everything(&store, args.format);
    if is_cut_short {
        export.note_damage("the database's file is cut short");
    }
    let outcome = match output {
        None => to_stream(&mut export, io::stdout()).await,
        // A pipe or a device cannot be replaced.
        Some(path) if path.metadata().is_ok_and(|existing| !existing.is_file()) => {
            let stream = std::fs::File::options().write(true).open(path);
            let stream = stream.with_context(|| format!("cannot write {}", path.display()));
            async { to_stream(&mut export, stream?).await }.await
        }
        Some(path) => to_file(&mut export, path).await,
    };
    store.close().await;
    outcome
}

async fn to_stream(export: &mut Export, mut stream: impl Write) -> anyhow::Result<()> {
    while let Some(page) = export.next_page().await.context("the export is incomplete")? {
        match stream.write_all(&page).and_then(|()| stream.flush()) {
            // The reader has seen enough, as `head` does.
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => break,
            written => written.context("the export is incomplete: cannot write it")?,
        }
    }
    ensure!(!export.met_damage(), DAMAGED);
    Ok(())
}

/// `path` gets a whole export, or stays as it was.
async fn to_file(export: &mut Export, path: &Path) -> anyhow::Result<()> {
    let untouched = || format!("{} was not written", path.display());
    let stop = http::stop_signal()?;
    let mut file = OutputFile::create(path).with_context(untouched)?;
    let writing = async {
        while let Some(page) = export.next_page().await? {
            file.write_all(&page)?;
        }
        anyhow::Ok(())
    };
    tokio::select! {
        written = writing => written.with_context(untouched)?,
        () = stop => bail!("{}: the export was stopped", untouched()),
    }
    if export.met_damage() {
        let partial = file.keep_as_partial().with_context(untouched)?;
        bail!("{DAMAGED}; {}, and {} has the rest", untouched(), partial.display());
    }
    file.keep().with_context(untouched)
}
