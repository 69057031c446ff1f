//! The threads that models compute on.

use anyhow::Result;

/// Starts this program again in the same process, with `RAYON_NUM_THREADS` set, unless it is already.
///
/// Without that variable candle parses `/proc/cpuinfo` for every matrix product, and overlooks a
/// container's limit. It has no other setting, and a process cannot safely change its own environment.
#[cfg(target_os = "linux")]
pub(crate) fn restart_with_count() {
    use std::num::NonZeroUsize;
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::{env, thread};

    const VARIABLE: &str = "RAYON_NUM_THREADS";
    if env::var(VARIABLE).is_ok_and(|count| count.parse::<NonZeroUsize>().is_ok()) {
        return;
    }
    let allowed = thread::available_parallelism().map_or(usize::MAX, NonZeroUsize::get);
    let count = candle_core::utils::get_num_threads().min(allowed).to_string();
    let mut args = env::args_os();
    let name = args.next().unwrap_or_default();
    let error = match env::current_exe() {
        Ok(program) => Command::new(program).arg0(name).args(args).env(VARIABLE, &count).exec(),
        Err(error) => error,
    };
    tracing::warn!("inference may be slow until you set {VARIABLE}={count}: {}", error.kind());
}

/// Starts `work` inside a pool of its own, which ends with it. From outside a pool, each of
/// candle's parallel operations would be handed to another thread and waited for.
pub(crate) fn spawn_in_pool(
    name: &'static str,
    work: impl FnOnce() + Send + 'static,
) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().thread_name(move |_| name.to_owned());
    // Without a handler, a panic would abort the process. The panic hook has logged it.
    pool.panic_handler(drop).build()?.spawn(work);
    Ok(())
}
