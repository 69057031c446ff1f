//! The `serve` command: wires the store, the routes and the listener.

use tokio::net::TcpListener;

use crate::cli::ServeArgs;
use crate::state::AppState;
use crate::{routes, server};

pub(super) async fn run(args: ServeArgs) -> anyhow::Result<()> {
    let stop = server::stop_signal()?;
    let listener = TcpListener::bind(args.listen).await?;
    let state = AppState {};
    println!(
        "hushbeat-collector listening on http://{}",
        listener.local_addr()?
    );
    server::serve(listener, routes::router(state), stop).await;
    Ok(())
}
