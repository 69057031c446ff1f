//! The threads that models compute on.

use std::num::NonZeroUsize;
use std::{env, thread};

use anyhow::Result;

/// Puts the number of threads in `RAYON_NUM_THREADS`. Without it, candle parses `/proc/cpuinfo`
/// for every matrix product, and overlooks a container's limit.
///
/// # Safety
/// The process must have no other thread.
#[expect(unsafe_code, reason = "candle takes this number from the environment alone")]
pub(crate) unsafe fn fix_count() {
    const VARIABLE: &str = "RAYON_NUM_THREADS";
    if env::var(VARIABLE).is_ok_and(|count| count.parse::<NonZeroUsize>().is_ok()) {
        return;
    }
    let allowed = thread::available_parallelism().map_or(usize::MAX, NonZeroUsize::get);
    let count = candle_core::utils::get_num_threads().min(allowed);
    // SAFETY: no other thread can be reading the environment.
    unsafe { env::set_var(VARIABLE, count.to_string()) };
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
