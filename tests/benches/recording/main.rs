//! What recording one whole request costs: in time, beside two metrics libraries, and in memory.

mod declared;
mod ours;
mod peer;
mod prometheus;
mod telemetry_sdk;
mod workload;

use std::hint::black_box;
use std::process::{self, Command};
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, ensure};
use hushbeat_client::Recorder;
use hushbeat_tests::measure::{Spread, anonymous_mib, interleave, print_head, print_row};
use rustix::time::{ClockId, clock_gettime};

use self::peer::{Edges, Peer};
use self::telemetry_sdk::{Bound, Sdk};
use self::workload::{Floor, Records, Request};

const ROUNDS: usize = 21;
const REQUESTS_A_ROUND: usize = 200_000;
/// Reports are made, once a second, and go nowhere.
const SINK: &str = "/dev/null";

fn main() -> Result<()> {
    if env::var_os("HUSHBEAT_LOCAL").is_none_or(|file| file != SINK) {
        // Again, in an environment that names no collector.
        let variables = [("HUSHBEAT_LOCAL", SINK), ("HUSHBEAT_INTERVAL", "1"), ("HOME", SINK)];
        let status = Command::new(env::current_exe()?).env_clear().envs(variables).status()?;
        ensure!(status.success(), "the benchmark failed");
        return Ok(());
    }
    let requests = workload::requests();
    memory(&requests)?;
    beside_peers(&requests)?;
    declared::beside_prometheus(&requests)?;
    opted_out(&requests)
}

fn memory(requests: &[Request]) -> Result<()> {
    let mut started = None;
    let mut heap = allocation_counter::measure(|| started = Some(ours::start())).bytes_current;
    let session = started.expect("the closure ran")?;
    let recorder = session.recorder();
    let _model = recorder.llm_load().succeed();

    print_head(&["requests", "session's heap, bytes", "allocations", "anonymous MiB"]);
    let mut done = 0;
    for total in [1_000, 10_000_000] {
        let recording = allocation_counter::measure(|| {
            for request in requests.iter().cycle().take((total - done) / 2) {
                recorder.llm(request);
                recorder.visual(request);
            }
        });
        (done, heap) = (total, heap + recording.bytes_current);
        // So that the reporter has made a heartbeat of these totals.
        thread::sleep(Duration::from_millis(1500));
        let anonymous = format!("{:.2}", anonymous_mib(process::id())?);
        print_row(&[&total, &heap, &recording.count_total, &anonymous]);
    }
    Ok(())
}

fn beside_peers(requests: &[Request]) -> Result<()> {
    let session = ours::start()?;
    let recorder = session.recorder();
    let _model = recorder.llm_load().succeed();
    let (sdk, bound) = (Sdk::new(), Bound(Sdk::new()));
    let mut contenders: [(&str, &dyn Records); 6] = [
        ("hushbeat", &recorder),
        ("prometheus-client", &Peer::new(&prometheus::Prometheus, Edges::Same)),
        ("prometheus-client, 12 buckets", &Peer::new(&prometheus::Prometheus, Edges::Few)),
        ("OpenTelemetry SDK", &Peer::new(&sdk, Edges::Same)),
        ("OpenTelemetry SDK, bound instruments", &Peer::new(&bound, Edges::Same)),
        ("nothing recorded", &Floor),
    ];
    print_head(&[
        "request",
        "threads",
        "library",
        "CPU ns a request",
        "times hushbeat's",
        "cores busy",
    ]);
    for (kind, threads) in [("LLM", 1), ("LLM", 2), ("VisualGen", 1), ("VisualGen", 2)] {
        let results = interleave(ROUNDS, &mut contenders, |(_, records)| {
            Ok(match kind {
                "LLM" => time(threads, requests, |request| records.llm(request)),
                _ => time(threads, requests, |request| records.visual(request)),
            })
        })?;
        for ((name, _), rounds) in contenders.iter().zip(&results) {
            // Round by round, so that a slow spell of the machine falls on both sides.
            let pairs = rounds.iter().zip(&results[0]);
            let ratios =
                pairs.map(|(its, ours)| its.cpu_nanos_a_request / ours.cpu_nanos_a_request);
            let ratio = format!("{:.2}", Spread::of(ratios).median);
            let busy =
                format!("{:.1}", Spread::of(rounds.iter().map(|round| round.cores_busy)).median);
            print_row(&[&kind, &threads, name, &format!("{:.0}", nanos(rounds)), &ratio, &busy]);
        }
    }
    Ok(())
}

fn opted_out(requests: &[Request]) -> Result<()> {
    // Hidden from the optimizer at each request, which would otherwise remove the loop.
    let off = Recorder::default();
    let mut contenders: [(&str, &dyn Fn() -> Round); 3] = [
        ("an empty loop", &|| time(1, requests, |_| _ = black_box(&off))),
        ("an LLM request, 6 calls", &|| time(1, requests, |request| black_box(&off).llm(request))),
        ("a VisualGen request, 10 calls", &|| {
            time(1, requests, |request| black_box(&off).visual(request))
        }),
    ];
    let results = interleave(ROUNDS, &mut contenders, |(_, run)| Ok(run()))?;
    print_head(&["opted out", "CPU ns a request"]);
    for ((name, _), rounds) in contenders.iter().zip(&results) {
        print_row(&[name, &nanos(rounds)]);
    }
    Ok(())
}

struct Round {
    cpu_nanos_a_request: f64,
    /// Below the number of threads, they took turns, and so contended less.
    cores_busy: f64,
}

fn nanos(rounds: &[Round]) -> Spread {
    Spread::of(rounds.iter().map(|round| round.cpu_nanos_a_request))
}

fn time(threads: usize, requests: &[Request], record: impl Fn(&Request) + Sync) -> Round {
    let together = Barrier::new(threads);
    let work = || {
        together.wait();
        let before = thread_cpu_seconds();
        for request in requests.iter().cycle().take(REQUESTS_A_ROUND) {
            record(black_box(request));
        }
        thread_cpu_seconds() - before
    };
    let began = Instant::now();
    let cpu_seconds: f64 = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("it ran")).sum()
    });
    Round {
        cpu_nanos_a_request: cpu_seconds * 1e9 / (threads * REQUESTS_A_ROUND) as f64,
        cores_busy: cpu_seconds / began.elapsed().as_secs_f64(),
    }
}

fn thread_cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
