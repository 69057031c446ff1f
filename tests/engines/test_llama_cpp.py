"""llama-server, which starts in a second and so also plays the cases that any engine would."""

import os
import subprocess

from harness import BINARIES, LLAMA_CPP, ask, assert_killed, fetch, wait_for

HUSHBEAT = BINARIES / "hushbeat"
URL = "http://127.0.0.1:8080"
SERVER = [LLAMA_CPP / "bin/llama-server", "--threads", "1", "--ctx-size", "1024"]
SERVE = [*SERVER, "-m", LLAMA_CPP / "model.gguf"]
# Its count of prompt tokens leaves out those from the cache, which a reply's `usage` includes.
REQUESTS = [
    ("/v1/completions", {"prompt": prompt, "max_tokens": 5, "cache_prompt": False})
    for prompt in ["Once upon a time", "The capital of France is"]
]


def test_run_counts_tokens_and_no_requests_and_sees_a_kill(start, collector):
    sidecar = start(HUSHBEAT, "run", "--", *SERVE, "--metrics", "--api-key", "k")
    sidecar.wait_until_ready(f"{URL}/health")
    told, _ = ask(URL, REQUESTS, key="k")
    collector.wait_for_session(**told)
    sidecar.kill_engine()

    session = collector.wait_for_session("outcome=failed", requests=None, **told)
    assert_killed(session, "serving")
    assert session["version"] == own_version()
    assert session["llm"]["config"]["architectureClassName"] == "llama"
    assert session["llm"]["config"]["settings"]["ctx_size"] == 1024
    assert len(collector.sessions("modelSize=le_1b")) == 1
    summary = fetch(f"{collector.url}/api/v1/summary")[1]
    assert {"requests": None, "errors": None, **told}.items() <= summary.items()


def own_version():
    said = subprocess.run([SERVER[0], "--version"], capture_output=True, text=True).stderr
    return "b" + said.partition("version: ")[2].split()[0]


def test_a_kill_while_it_loads_is_a_failed_start(start, collector, tmp_path):
    os.mkfifo(tmp_path / "slow-disk.gguf")
    sidecar = start(HUSHBEAT, "run", "--", *SERVER, "-m", tmp_path / "slow-disk.gguf", "--metrics")
    sidecar.wait_until("the load", lambda: fetch(f"{URL}/health")[0] == 503)
    sidecar.kill_engine()
    assert_killed(collector.wait_for_session("outcome=startup_failure"), "model_initialization")


def test_without_metrics_the_flag_is_named_and_a_stop_is_no_failure(start, collector):
    sidecar = start(HUSHBEAT, "run", "--", *SERVE)
    collector.wait_for_session("stage=serving", generatedTokens=None)
    sidecar.process.terminate()
    assert sidecar.process.wait() == 0
    collector.wait_for_session("outcome=signal")
    [line] = sidecar.own_lines()
    assert line.endswith("start it with --metrics")


def test_a_server_that_is_told_to_sleep_when_idle_does(start, collector):
    sidecar = start(HUSHBEAT, "run", "--", *SERVE, "--metrics", "--sleep-idle-seconds", "3")
    collector.wait_for_session("stage=serving", generatedTokens=None)
    wait_for("it to sleep", lambda: fetch(f"{URL}/props")[1]["is_sleeping"], patience=120)
    assert "would wake" in sidecar.own_lines()[0]


def test_watch_counts_from_attaching_and_a_restart_is_a_new_session(start, collector):
    engine = start(*SERVE, "--metrics")
    engine.wait_until_ready(f"{URL}/health")
    ask(URL, REQUESTS)
    start(HUSHBEAT, "watch", URL)
    collector.wait_for_session(generatedTokens=0)
    first, _ = ask(URL, REQUESTS[:1])
    collector.wait_for_session(**first)

    engine.process.kill()
    engine.process.wait()
    start(*SERVE, "--metrics").wait_until_ready(f"{URL}/health")
    second, _ = ask(URL, REQUESTS * 2)
    collector.wait_for_session("status=live", **second)
    assert collector.wait_for_session("status=silent", **first)["exit"] is None
    assert len(collector.sessions()) == 2


def test_an_engine_on_another_machine_is_not_given_this_ones_description(start, collector):
    engine = start("unshare", "--net", *SERVE, "--metrics", "--host", "0.0.0.0")
    pid = engine.process.pid
    wait_for("its network", lambda: os.readlink(f"/proc/{pid}/ns/net") != own_network())
    link = f"""
        ip link add here type veth peer there netns {pid}
        ip address add 192.0.2.1/30 dev here && ip link set here up
        nsenter -t {pid} -n sh -c 'ip address add 192.0.2.2/30 dev there && ip link set there up'"""
    subprocess.run(["sh", "-ec", link], check=True)
    start(HUSHBEAT, "watch", "http://192.0.2.2:8080")
    session = collector.wait_for_session()
    assert {name for name, value in session["system"].items() if value is not None} == {
        "trtllmVersion"
    }
    assert session["llm"]["config"]["architectureClassName"] is None


def own_network():
    return os.readlink("/proc/self/ns/net")
