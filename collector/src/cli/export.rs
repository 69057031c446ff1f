//! The `export` command.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::args::{ExportArgs, Format};
use super::output_file::OutputFile;
use crate::http;
use crate::session::Days;
use crate::store::{Location, Store, StoreOptions};
use crate::transfer::{Export, ExportFolder, ExportFormat, ParquetExport, SessionReader};

const DAMAGED: &str = "the database is damaged, so the export may lack what could not be read";

const CUT_SHORT: &str = "the database's file is cut short";

pub(super) async fn run(args: ExportArgs) -> anyhow::Result<()> {
    let output = args.output.as_deref().filter(|path| *path != Path::new("-"));
    match args.format {
        Format::Jsonl => export_lines(&args, ExportFormat::Jsonl, output).await,
        Format::Csv => export_lines(&args, ExportFormat::Csv, output).await,
        Format::Parquet => {
            let folder = output.context("a Parquet export is a folder; give --output FOLDER")?;
            export_tables(&args, folder).await
        }
    }
}

async fn open_to_read(args: &ExportArgs) -> anyhow::Result<Store> {
    let options = StoreOptions { read_only: true, ..StoreOptions::default() };
    Ok(Store::open(&args.database.url()?, options).await?)
}

async fn export_lines(
    args: &ExportArgs,
    format: ExportFormat,
    output: Option<&Path>,
) -> anyhow::Result<()> {
    ensure!(
        args.from.or(args.to).is_none(),
        "--from and --to need --format parquet; for some days in another format, use /api/v1/export"
    );
    let location = args.database.location()?;
    if let (Location::File(database), Some(output)) = (&location, output)
        && let (Ok(database), Ok(output)) = (database.canonicalize(), output.canonicalize())
    {
        ensure!(database != output, "--output names the database itself; give another file");
    }
    let is_cut_short = location.is_cut_short();
    let store = open_to_read(args).await?;
    let mut export = Export::of_everything(&store, format);
    if is_cut_short {
        export.note_damage(CUT_SHORT);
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

async fn export_tables(args: &ExportArgs, path: &Path) -> anyhow::Result<()> {
    let period = Days { from: args.from, to: args.to };
    ensure!(period.from <= period.to.or(period.from), "--from is after --to");
    let is_cut_short = args.database.location()?.is_cut_short();
    let store = open_to_read(args).await?;
    let mut sessions = SessionReader::of_everything(&store, period);
    if is_cut_short {
        sessions.note_damage(CUT_SHORT);
    }
    let outcome = to_folder(&store, &mut sessions, period, path).await;
    store.close().await;
    outcome
}

/// The tables in `path` change only once all their new files are whole.
async fn to_folder(
    store: &Store,
    sessions: &mut SessionReader,
    period: Days,
    path: &Path,
) -> anyhow::Result<()> {
    let untouched = || format!("{} was not written", path.display());
    let stop = http::stop_signal()?;
    let folder = ExportFolder::open(path).with_context(untouched)?;
    let staging = async {
        let mut export = ParquetExport::new(&folder, period);
        while let Some(page) = sessions.next().await? {
            page.iter().try_for_each(|session| export.add(session, store.liveness()))?;
        }
        let partial = sessions.met_damage().then(|| folder.open_partial()).transpose();
        let partial = partial.context(DAMAGED)?;
        let written = export.stage_in(partial.as_ref().unwrap_or(&folder)).await?;
        anyhow::Ok((written, partial))
    };
    let (written, partial) = tokio::select! {
        staged = staging => staged.with_context(untouched)?,
        () = stop => bail!("{}: the export was stopped", untouched()),
    };
    let target = partial.as_ref().unwrap_or(&folder);
    let name = target.path().display();
    target.commit().with_context(|| format!("{name} was written only in part; export again"))?;
    ensure!(partial.is_none(), "{DAMAGED}; {}, and {name} has the rest", untouched());
    let _ = writeln!(io::stdout(), "{name}: {written}");
    Ok(())
}
