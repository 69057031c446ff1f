//! The `publish` command.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, bail};

use super::args::PublishArgs;
use super::retention_flag::Retention;
use crate::publish::{self, Figures, LEAST_ENGINES, Site, SiteFolder, Week};
use crate::session::Day;
use crate::store::{Location, OpenError, Store, StoreOptions};

/// Time to read every session, even if none is compacted yet.
const COUNTING_TIME: Duration = Duration::from_secs(3600);

pub(super) async fn run(args: PublishArgs) -> anyhow::Result<()> {
    let untouched = || format!("{} was not written", args.output.display());
    let folder = SiteFolder::open(&args.output).with_context(untouched)?;
    if let Location::File(path) = args.database.location()?
        && !path.exists()
    {
        bail!(OpenError::Missing(path.display().to_string()));
    }
    let options = StoreOptions { query_timeout: COUNTING_TIME, ..StoreOptions::default() };
    let store = Store::open(&args.database.url()?, options).await?;
    let figures = figures(&store, &folder, args.product.as_deref()).await;
    store.close().await;
    let figures = figures.with_context(untouched)?;
    Site::new(&figures).and_then(|site| folder.write(&site)).with_context(untouched)?;

    let shown = figures.weeks_by_product().map(|(product, weeks)| {
        format!("{product}, {weeks} week{}", if weeks == 1 { "" } else { "s" })
    });
    let mut summary = Vec::from_iter(shown).join("; ");
    if summary.is_empty() {
        let product = args.product.map_or("one product".to_owned(), |name| format!("`{name}`"));
        summary = format!(
            "the fleet is too small, since no finished week has about {LEAST_ENGINES} engines of \
             {product} running at noon UTC"
        );
    }
    let _ = writeln!(io::stdout(), "{}: {summary}", args.output.join("index.html").display());
    Ok(())
}

/// Draws the weeks that are due, and gives the figures of all that are kept.
async fn figures(
    store: &Store,
    folder: &SiteFolder,
    product: Option<&str>,
) -> anyhow::Result<Figures> {
    let kept = publish::kept_weeks(store).await?;
    let mondays = Vec::from_iter(kept.keys().map(Week::to_string));
    if let Some(lost) = folder.shown_weeks().find(|shown| !mondays.iter().any(|kept| kept == shown))
    {
        bail!(
            "it shows the week of {lost}, which this database has not kept, and drawing a week \
             twice weakens its privacy; import a backup made since that week was published, or \
             give another folder if this is another fleet"
        );
    }
    let last_week = Week::last_finished(Day::of(store.now().as_millisecond()));
    let retention = Retention::of(store).await?;
    let retained = Vec::from_iter(last_week.back_to(Day::of(retention.cutoff_ms(store))));
    if retained.is_empty() && !kept.contains_key(&last_week) {
        let _ = writeln!(
            io::stderr(),
            "warning: the retention of {retention} has erased part of the week of {last_week}, so \
             that week cannot be published; give `serve` a --retention of 15d or more"
        );
    }
    // A database without a session is yet to be filled, and its weeks must stay open for that.
    if !store.session_ids(String::new(), 1).await?.is_empty() {
        let due = Vec::from_iter(retained.into_iter().filter(|week| !kept.contains_key(week)));
        publish::draw(store, &due).await?;
    }
    Ok(Figures::new(&publish::kept_weeks(store).await?, last_week, product))
}
