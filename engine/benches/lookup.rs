//! Is the reuse tree linear in the prompt? Times it at 10,000 tokens and at ten times that.

use std::hint::black_box;
use std::process::ExitCode;

use hushbeat_engine::BlockPool;
use rustix::time::{ClockId, clock_gettime};

const BLOCK_SIZE: usize = 16;
const SIZES: [usize; 2] = [10_000, 100_000];
const ROUNDS: usize = 101;
const MOST_TIMES: f64 = 12.0;

/// This thread's CPU time. On the wall clock, a busy machine interrupts every long prompt and
/// few short ones.
fn cpu_micros() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
}

/// Microseconds to insert `prompt` into an empty tree, and to look it up.
fn round(prompt: &[u32]) -> [f64; 2] {
    let tokens = prompt.len();
    let mut pool = BlockPool::new(tokens / BLOCK_SIZE, BLOCK_SIZE);
    let mut lease = pool.lease(prompt, tokens).expect("the prompt fits");
    pool.grow(&mut lease, tokens);

    let start = cpu_micros();
    pool.publish(&mut lease, black_box(prompt));
    let insertion = cpu_micros() - start;
    pool.release(lease);

    let start = cpu_micros();
    let found = pool.lookup(black_box(prompt));
    let lookup = cpu_micros() - start;
    assert_eq!(found.len() * BLOCK_SIZE, tokens);
    [insertion, lookup]
}

fn main() -> ExitCode {
    let prompt: Vec<u32> = (0..SIZES[1]).map(|_| rand::random_range(0..50_000)).collect();
    // The sizes take turns, so that a busy spell slows both.
    let rounds: Vec<_> = (0..ROUNDS).map(|_| SIZES.map(|size| round(&prompt[..size]))).collect();
    let [_, lookup_ratio] = [(0, "insertion"), (1, "lookup")].map(|(operation, name)| {
        let [small, large] = [0, 1].map(|size| {
            let mut times: Vec<_> = rounds.iter().map(|round| round[size][operation]).collect();
            times.sort_by(f64::total_cmp);
            let [low, median, high] = [1, 2, 3].map(|quarter| times[ROUNDS * quarter / 4]);
            println!(
                "{name}, {} tokens: {median:.1} µs (quartiles {low:.1} to {high:.1})",
                SIZES[size]
            );
            median
        });
        println!("{name}: {:.1} times", large / small);
        large / small
    });
    if lookup_ratio > MOST_TIMES {
        println!("missed: lookup should take at most {MOST_TIMES} times as long");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
