//! Facts about the machine, with a stand-in for NVIDIA's library where GPUs are needed.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

fn with_nvml(host: &Host) -> Launch {
    host.launch().env("LD_LIBRARY_PATH", host.path(""))
}

/// The initial report of a host that stays until it has sent one.
fn initial(launch: Launch) -> Value {
    let server = Server::accepting();
    let running = launch.env("HUSHBEAT_ENDPOINT", server.url()).start();
    server.wait_for(1);
    running.finish();
    server.story()[0].first().clone()
}

fn gpus(count: u32, name: &str, mib: u32, cuda: &str) -> Value {
    json!({"gpuCount": count, "gpuName": name, "gpuMemoryMB": mib, "cudaVersion": cuda})
}

#[test]
fn the_platform_is_coarse_and_needs_no_program() {
    // The host's PATH is empty, and the test's is not.
    let host = Host::new(|_| serve(config()));
    let facts = initial(host.launch().env("PATH", host.path("")));

    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let kernel: Vec<_> = release.split(|c: char| !c.is_ascii_digit()).take(2).collect();
    let (system, libc) = facts["platform"].as_str().unwrap().split_once("-with-").unwrap();
    assert_eq!(system, format!("Linux-{}", kernel.join(".")));
    assert!(libc.starts_with("glibc2.") || libc == "musl", "{libc}");

    let cpus = Command::new("getconf").arg("_NPROCESSORS_ONLN").output().unwrap().stdout;
    assert_eq!(facts["cpuCount"], serde_json::from_slice::<Value>(&cpus).unwrap());
    assert_holds(&facts, json!({"cpuArchitecture": std::env::consts::ARCH, "pythonVersion": ""}));
}

#[test]
fn gpus_are_those_that_cuda_would_show() {
    let host = Host::new(|_| serve(config().cuda_version("12.8")));
    host.library("nvml.c", "libnvidia-ml.so.1");
    assert_holds(&initial(with_nvml(&host)), gpus(3, "NVIDIA H100 80GB HBM3", 81_559, "12.8"));
    let none = || gpus(0, "", 0, "");
    for (mask, expected) in [
        ("1", gpus(1, "NVIDIA L4", 23_034, "12.8")),
        ("2, 0", gpus(2, "NVIDIA A10", 23_028, "12.8")),
        ("1,7,0", gpus(1, "NVIDIA L4", 23_034, "12.8")),
        ("GPU-b,GPU-aa22", gpus(2, "NVIDIA A10", 23_028, "12.8")),
        ("MIG-cc44", gpus(1, "NVIDIA H100 80GB HBM3", 9984, "12.8")),
        ("GPU-bb33,2", gpus(1, "NVIDIA A10", 23_028, "12.8")),
        ("GPU-aa", none()),
        ("", none()),
        ("-1,0", none()),
        ("1,1", none()),
    ] {
        assert_holds(&initial(with_nvml(&host).env("CUDA_VISIBLE_DEVICES", mask)), expected);
    }
}

#[test]
fn a_probe_that_fails_panics_or_blocks_leaves_its_fields_unknown() {
    let host = Host::new(|_| serve(config()));
    host.library("nvml.c", "libnvidia-ml.so.1");
    for (fault, expected) in [
        ("nameless", gpus(3, "", 81_559, "unknown")),
        ("rename", gpus(3, "other", 81_559, "unknown")),
        ("fail", gpus(0, "", 0, "")),
        ("block", gpus(0, "", 0, "")),
    ] {
        assert_holds(&initial(with_nvml(&host).env("NVML_FAULT", fault)), expected);
    }
    let brief = with_nvml(&host).envs("NVML_FAULT=block").story();
    assert_eq!(kinds(&brief), ["initial_report", "exit_report"]);

    host.library("nvml_incomplete.c", "libnvidia-ml.so.1");
    assert_holds(&initial(with_nvml(&host)), gpus(0, "", 0, ""));
}

#[test]
fn a_slow_probe_is_reported_when_it_answers() {
    let host = Host::new(|_| serve(beating_fast()));
    host.library("nvml.c", "libnvidia-ml.so.1");
    let server = Server::accepting();
    let launch = with_nvml(&host).envs("NVML_FAULT=slow");
    let _running = launch.env("HUSHBEAT_ENDPOINT", server.url()).start();
    server.wait_for(1);
    assert_eq!(server.reports()[0].first()["gpuCount"], 0);

    host.touch("driver-ready");
    wait_until("a heartbeat has the GPUs", || {
        Report::parse(&server.requests().pop().unwrap().body).usage()["system"]["gpuCount"] == 3
    });
}

#[test]
fn the_accelerators_software_and_the_models_size_are_coarse() {
    let host = Host::new(|_| {
        let session = hushbeat_client::Session::start(config().cuda_version("12.8"));
        let mut load = session.recorder().llm_load();
        load.parameters(8_030_261_248);
        let _model = load.succeed();
        pause();
        session.close(0);
    });
    host.library("nvml.c", "libnvidia-ml.so.1");
    let server = Server::accepting();
    let running = with_nvml(&host).env("HUSHBEAT_ENDPOINT", server.url()).start();
    server.wait_for(1);
    running.finish();
    let expected = json!({
        "acceleratorVendor": "nvidia", "acceleratorRuntime": "cuda", "acceleratorRuntimeVersion": "12.8",
        "driverMajorVersion": 570, "computeCapability": "9.0", "modelSize": "le_10b",
    });
    assert_eq!(server.story()[0].usage()["hardware"], expected);
}
