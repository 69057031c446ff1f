//! The `serve` command: wires the store, the routes and the listener.

use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;

use anyhow::{anyhow, ensure};

use super::args::ServeArgs;
use crate::http::{self, Admission, AppState, Peers, Role, Tokens, limits};
use crate::store::{Store, StoreOptions, supervise};
use crate::verdicts::Webhook;

pub(super) async fn run(args: ServeArgs, webhook: Option<Webhook>) -> anyhow::Result<()> {
    let proxies = args.trusted_proxy.concat();
    ensure!(
        args.sign_in_header.is_none() || !proxies.is_empty(),
        "--sign-in-header is believed only from a proxy; name that with --trusted-proxy"
    );
    let tokens = Tokens::from_env(args.sign_in_header.clone())?;
    let on_loopback = args.listen.ip().to_canonical().is_loopback();
    let open = tokens.is_open(Role::Read);
    ensure!(
        !open || on_loopback || args.no_auth,
        "anyone who reaches {} could read and delete sessions; set HUSHBEAT_READ_TOKEN or \
         HUSHBEAT_ADMIN_TOKEN, or pass --no-auth",
        args.listen,
    );
    let manifests = args.manifests.load()?;
    let connections = http::affordable_connections(args.max_connections);
    let listener = http::listen(args.listen).map_err(|cause| cannot_listen(args.listen, &cause))?;
    let options = StoreOptions {
        silent_after: args.silent_after,
        // Past one for each connection, the queue holds only reports whose senders have left.
        queue_capacity: limits::QUEUED_REPORTS.min(connections as usize),
        ..StoreOptions::default()
    };
    let store = Store::open(&args.database.url()?, options).await?;
    args.retention.adopt(&store).await?;
    let stop = http::stop_signal()?;
    let state = AppState::new(store.clone(), manifests);
    let (files, serving) = (args.manifests.clone(), state.clone());
    http::on_hangup(move || match files.load() {
        Ok(manifests) => {
            serving.replace_manifests(manifests);
            tracing::info!("the manifests were read again");
        }
        Err(cause) => tracing::error!("the manifests stay as they were: {cause:#}"),
    })?;
    let in_force = tokens.clone();
    http::on_hangup(move || match in_force.read_again() {
        Ok(()) => tracing::info!("the token files were taken up"),
        Err(cause) => tracing::error!("the old tokens remain in force: {cause:#}"),
    })?;

    if connections < args.max_connections {
        tracing::warn!(connections, "the limit on open files lowers the limit on connections");
    }
    if open && !on_loopback {
        tracing::warn!("with no read or admin token, anyone may read and delete sessions");
    }
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        retention = %args.retention.unambiguous(),
        reports_need_token = !tokens.is_open(Role::Ingest),
        reads_need_token = !open,
        "started"
    );
    let _ =
        writeln!(io::stdout(), "hushbeat-collector listening on http://{}", listener.local_addr()?);

    let upkeep = tokio::spawn({
        let store = store.clone();
        async move {
            tokio::join!(
                supervise("compaction", || store.keep_compacting()),
                supervise("counting the fleet", || store.keep_counting()),
                supervise("retention", || store.keep_retention(args.retention.duration)),
                supervise("removing unused settings", || store.keep_parts_used()),
                supervise("checking for damage", || store.keep_checking()),
                supervise("emptying the log file", || store.keep_log_file_empty()),
                async {
                    if let Some(webhook) = &webhook {
                        supervise("the webhook", || webhook.keep_posting(&store)).await;
                    }
                },
            )
        }
    });
    let peers = Peers::new(args.rate_limit, proxies, connections);
    let admission = Admission::new(state, tokens, peers, open && on_loopback);
    // On a worker, so that a new connection need not wake another thread.
    tokio::spawn(http::serve(listener, admission, connections, stop)).await?;

    upkeep.abort();
    // Whatever was acknowledged is committed, so a database that hangs need not hold the exit up.
    let _ = tokio::time::timeout(limits::CLOSE_TIME, store.close()).await;
    tracing::info!("stopped");
    Ok(())
}

fn cannot_listen(address: SocketAddr, cause: &io::Error) -> anyhow::Error {
    let cure = match cause.kind() {
        ErrorKind::AddrInUse => "stop what holds the port, or give another with --listen",
        ErrorKind::PermissionDenied => "give a port above 1023 with --listen",
        _ => "give an address of this machine with --listen",
    };
    anyhow!("cannot listen on {address}: {cause}; {cure}")
}
