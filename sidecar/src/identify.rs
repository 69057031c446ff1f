//! Tells which engine is at an address, without the harm of reading TensorRT-LLM's `/metrics`.

use std::time::Duration;

use tokio::time::sleep;

use crate::engines::{ENGINES, Engine, TENSORRT_LLM};
use crate::monitor::BRISK_INTERVAL;
use crate::target::{Failure, KEY_VARIABLE, Target};
use crate::{exposition, say};

/// Asks until a known engine answers. Sets `is_fresh` if it was seen not to serve before that.
pub(crate) async fn wait_for_engine(
    target: &Target,
    interval: Duration,
    is_fresh: &mut bool,
) -> &'static Engine {
    let (mut was_unavailable, mut has_complained) = (false, false);
    loop {
        let cause = match identify(target).await {
            Ok(Some(engine)) => {
                *is_fresh |= was_unavailable && engine.listens_while_loading;
                return engine;
            }
            Err(failure @ (Failure::Refused | Failure::UNAVAILABLE)) => {
                *is_fresh |= failure == Failure::Refused;
                was_unavailable |= failure == Failure::UNAVAILABLE;
                sleep(BRISK_INTERVAL).await;
                continue;
            }
            Ok(None) => "its metrics are of no known engine; name it with --engine".to_owned(),
            Err(failure) if failure.wants_key() => format!("it wants a key in {KEY_VARIABLE}"),
            Err(failure) if failure.is_missing_route() => {
                "it gives no metrics; name it with --engine".to_owned()
            }
            Err(failure) => failure.to_string(),
        };
        if !std::mem::replace(&mut has_complained, true) {
            say(format!("cannot tell yet which engine this is: {cause}"));
        }
        sleep(interval).await;
    }
}

/// `None` if it answers, and is none of the known engines.
async fn identify(target: &Target) -> Result<Option<&'static Engine>, Failure> {
    match by_metrics(target, TENSORRT_LLM.metrics_route).await {
        Ok(Some(engine)) => return Ok(Some(engine)),
        // Before its first request, or in an older release, nothing there has its prefix.
        Ok(None) => return Ok(Some(&TENSORRT_LLM)),
        Err(failure) => ensure_definite(failure)?,
    }
    // TensorRT-LLM lacks that route while its metrics are off, so it is not yet ruled out.
    match target.get_json("/v1/models").await {
        Ok(models) => {
            let owner = models["data"][0]["owned_by"].as_str();
            let mut engines = ENGINES.into_iter().filter(|engine| engine.owner.is_some());
            if let Some(engine) = engines.find(|engine| engine.owner == owner) {
                return Ok(Some(engine));
            }
        }
        Err(failure) => ensure_definite(failure)?,
    }
    match by_metrics(target, "/metrics").await {
        Ok(None) => Ok(by_info(target).await),
        outcome => outcome,
    }
}

/// Passes on a failure that leaves open whether a route is there.
///
/// TensorRT-LLM has no API key, and a proxy that asked for one would also ask at `/metrics`.
fn ensure_definite(failure: Failure) -> Result<(), Failure> {
    let is_definite =
        failure.is_missing_route() || failure.wants_key() || failure == Failure::Garbled;
    if is_definite { Ok(()) } else { Err(failure) }
}

async fn by_metrics(target: &Target, route: &str) -> Result<Option<&'static Engine>, Failure> {
    let mut found = None;
    exposition::read(target.get(route).await?, |line| {
        found = found.or_else(|| ENGINES.into_iter().find(|e| line.name.starts_with(e.prefix)));
        Ok(())
    })
    .await?;
    Ok(found)
}

/// TGI has no metrics before its first request, and its models have no fixed owner.
async fn by_info(target: &Target) -> Option<&'static Engine> {
    let info = target.get_json("/info").await.ok()?;
    let program = info["router"].as_str()?;
    ENGINES.into_iter().find(|engine| engine.commands.contains(&&[program][..]))
}
