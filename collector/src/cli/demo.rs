//! The `demo` command: serves a synthetic fleet from a scratch database.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use hushbeat_fleet::{Fleet, LABELS};
use hushbeat_schemas::Manifests;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::args::DemoArgs;
use crate::http::{self, Admission, AppState, Peers, Tokens, limits};
use crate::store::{Store, StoreOptions};
use crate::transfer::{self, Imported};

/// Enough for a comparison to be sure of the regression that is planted in the fleet.
const SESSIONS: u64 = 3000;

/// Reports in a transaction.
const BATCH_REPORTS: usize = 500;

#[tokio::main]
pub(super) async fn run(args: DemoArgs) -> anyhow::Result<()> {
    // Before the scratch folder is made, so that an early Ctrl-C removes it too.
    let mut stop = pin!(stop_or_hangup()?);
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, args.port));
    let listener = http::listen(address).map_err(|cause| {
        anyhow!("cannot listen on {address}: {cause}; give another --port, or none")
    })?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
    let url = format!("sqlite://{}", scratch.path().join("demo.db").display());
    let store = Store::open(&url, StoreOptions::default()).await?;

    say(format_args!("Generating {SESSIONS} synthetic sessions. No engine ran them."));
    let outcome = tokio::select! {
        () = &mut stop => Ok(()),
        loaded = load_fleet(&store) => match loaded {
            Ok(manifests) => serve(listener, AppState::demo(store.clone(), manifests), stop).await,
            Err(cause) => Err(cause.context("cannot store the synthetic fleet")),
        },
    };
    store.close().await;
    outcome.and(scratch.close().context("cannot remove the scratch database"))
}

/// Closing the terminal ends the demo as Ctrl-C does.
fn stop_or_hangup() -> io::Result<impl Future<Output = ()>> {
    let (stop, hangup) = (http::stop_signal()?, Arc::new(Notify::new()));
    let notifier = hangup.clone();
    http::on_hangup(move || notifier.notify_one())?;
    Ok(async move {
        tokio::select! {
            () = stop => {}
            () = hangup.notified() => {}
        }
    })
}

/// Validates and stores the fleet's reports as `import` would, and gives the manifests they need.
async fn load_fleet(store: &Store) -> anyhow::Result<Manifests> {
    let mut manifests = Manifests::built_in();
    for label in LABELS {
        manifests.list_label(label.parse()?);
    }
    let (reader, writer) = io::pipe()?;
    let generator = std::thread::spawn(|| Fleet::new(SESSIONS).with_extras().write(writer));
    let records = transfer::records(reader, &manifests);
    let mut entries = records.map(|(_, record)| record.map(|record| record.entry)).peekable();
    while entries.peek().is_some() {
        let batch = entries.by_ref().take(BATCH_REPORTS).collect::<Result<_, _>>()?;
        transfer::load(store, batch, &mut Imported::default()).await?;
    }
    drop(entries);
    generator.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    store.compact().await?;
    Ok(manifests)
}

async fn serve(
    listener: TcpListener,
    state: AppState,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let connections = http::affordable_connections(limits::CONNECTIONS);
    let peers = Peers::new(None, Vec::new(), connections);
    say(format_args!(
        "hushbeat-collector demo listening on http://{}\n\
         Every figure there is invented. Ctrl-C stops it, and nothing is kept.",
        listener.local_addr()?
    ));
    let admission = Admission::new(state, Tokens::default(), peers, true);
    http::serve(listener, admission, connections, stop).await;
    Ok(())
}

fn say(line: std::fmt::Arguments) {
    let _ = writeln!(io::stdout(), "{line}");
}
