"""An unmodified `vllm serve` with the plugin installed. Each start takes half a minute."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import openai
import psutil
import pytest
from huggingface_hub import hf_hub_download
from support import CANARY, CHAT_MODEL, wait_for


class Server:
    def __init__(self, log, model, *flags, wrapper=()):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.log = f"http://127.0.0.1:{port}", log
        command = [Path(sys.executable).with_name("vllm"), "serve", model, "--enforce-eager"]
        command += ["--host=127.0.0.1", f"--port={port}", f"--served-model-name={CANARY}"]
        command += ["--max-model-len=512", "--block-size=16", "--enable-prompt-tokens-details"]
        # Workers in processes of their own would double the time of a data-parallel start.
        command += ["--distributed-executor-backend=uni", *flags]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*wrapper, *command], stdout=output, stderr=output, start_new_session=True
            )
        self.client = openai.OpenAI(base_url=f"{self.url}/v1", api_key=CANARY, max_retries=0)

    def wait_until_serving(self, api_processes=1):
        def is_serving():
            assert self.process.poll() is None, "vLLM ended as it started"
            return self.log.read_text().count("Application startup complete") >= api_processes

        wait_for("vLLM to start", is_serving)
        wait_for("vLLM to listen", self._is_listening)
        return self

    def _is_listening(self):
        with contextlib.suppress(OSError), urlopen(f"{self.url}/health"):
            return True

    def chat(self, question="What is the capital of France?", **options):
        # Longer than a KV block, so that later requests reuse it.
        system = {"role": "system", "content": f"You are {CANARY}. " + "Answer briefly. " * 8}
        messages = [system, {"role": "user", "content": question}]
        options = {"max_tokens": 24, "temperature": 0} | options
        return self.client.chat.completions.create(model=CANARY, messages=messages, **options)

    def metric(self, name):
        with urlopen(f"{self.url}/metrics") as reply:
            values = re.findall(rf"^{name}{{.*}} (\S+)$", reply.read().decode(), re.MULTILINE)
        return sum(map(float, values))

    def kill_a_core(self):
        family = psutil.Process(self.process.pid).children(recursive=True)
        next(process for process in family if "EngineCore" in process.cmdline()[0]).kill()

    def wait(self):
        return self.process.wait(timeout=300)


@pytest.fixture
def serve(collector, tmp_path):
    servers = []

    def start(*flags, model=CHAT_MODEL, wrapper=()):
        log = tmp_path / f"vllm-{len(servers)}.log"
        servers.append(Server(log, model, *flags, wrapper=wrapper))
        return servers[-1]

    yield start
    for server in servers:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.process.pid, signal.SIGKILL)
        server.wait()
        print(server.log.read_text())


def assert_totals_equal(collector, usages):
    summary = collector.get("summary")
    keys = ["requests", "promptTokens", "generatedTokens", "reusedTokens"]
    assert [summary[key] for key in keys] == [
        len(usages),
        sum(usage.prompt_tokens for usage in usages),
        sum(usage.completion_tokens for usage in usages),
        sum(usage.prompt_tokens_details.cached_tokens for usage in usages),
    ]
    assert summary["reusedTokens"] > 0


def ending(session):
    return session["exit"]["terminationKind"], session["exit"]["signalNumber"]


def test_the_totals_are_the_usage_that_the_client_received(serve, collector):
    server = serve("--max-num-seqs=2", "--max-num-queued-reqs=4").wait_until_serving()
    first = server.chat()
    assert "Paris" in first.choices[0].message.content
    usages = [first.usage, server.chat(max_tokens=1).usage]
    usages.append(server.chat(max_tokens=3, n=3, temperature=1).usage)
    *_, last = server.chat(max_tokens=3, stream=True, stream_options={"include_usage": True})
    usages.append(last.usage)
    with ThreadPoolExecutor(4) as pool:
        stories = pool.map(lambda _: server.chat("Tell a long story.", max_tokens=8), range(4))
        usages += [story.usage for story in stories]
    with pytest.raises(openai.InternalServerError):
        server.chat(n=5, temperature=1)
    first_tokens = server.metric("vllm:time_to_first_token_seconds_count")
    server.process.terminate()
    assert server.wait() == 0

    [session] = collector.exited()
    assert_totals_equal(collector, usages)
    assert (session["product"], session["version"]) == ("vllm", "0.36.0")
    assert (session["ingressPoint"], ending(session)) == ("cli_serve", ("clean", 0))
    assert session["sessionId"] in server.log.read_text()

    config, metrics = session["llm"]["config"], session["llm"]["metrics"]
    assert (config["architectureClassName"], config["dtype"]) == ("LlamaForCausalLM", "bfloat16")
    wanted = {"max_num_seqs": 2, "max_model_len": 512, "block_size": 16, "kv_connector": None}
    assert config["settings"].items() >= wanted.items()
    assert config["llmApiConfigMeta"]["excluded_field_count"] == 0
    assert config["features"].items() >= {"prefix_caching": True, "cuda_graphs": False}.items()
    assert metrics["finishReason"] == {"stop": 1, "length": 7}
    assert metrics["errors"] == {"capacity": 1}
    assert sorted(metrics["unobserved"]) == ["cancellations", "errors"]
    assert (metrics["peakNumActiveRequests"], metrics["peakNumQueuedRequests"] > 0) == (2, True)
    idle = {"preemptions": 0, "kv_cache_usage": "le_0.25", "lora_adapters": "le_0"}
    assert session["metrics"] == idle
    phases = ["queue", "total", "interToken", "firstToken"]
    assert [collector.samples(phase) for phase in phases] == [8, 8, 7, first_tokens]


def test_data_parallel_processes_are_one_deployment_and_count_each_request_once(serve, collector):
    server = serve("--data-parallel-size=2").wait_until_serving(api_processes=2)
    with ThreadPoolExecutor(4) as pool:
        usages = list(pool.map(lambda _: server.chat(max_tokens=4).usage, range(12)))
    # No heartbeat is due yet, so the totals arrive only if each process reports as it is killed.
    server.process.terminate()
    server.wait()

    sessions = collector.exited(2)
    assert_totals_equal(collector, usages)
    assert collector.get("summary")["deployments"] == 1
    assert [ending(session) for session in sessions] == [("signal", 15)] * 2
    assert {s["llm"]["config"]["features"]["data_parallel_size"] for s in sessions} == {2}


def test_a_core_that_is_killed_under_data_parallelism_is_a_failure(serve, collector):
    server = serve("--data-parallel-size=2").wait_until_serving(api_processes=2)
    server.chat()
    server.kill_a_core()
    server.wait()
    assert [ending(session)[0] for session in collector.exited(2)] == ["worker_failure"] * 2
    assert collector.get("summary")["requests"] == 1


def test_under_the_sidecar_it_is_one_session_that_ends_even_if_killed(
    serve, collector, monkeypatch
):
    monkeypatch.setenv("HUSHBEAT_INTERVAL", "1")
    hushbeat = Path(os.environ["HUSHBEAT_TEST_BINARIES"]) / "hushbeat"
    server = serve(wrapper=[hushbeat, "run", "--"]).wait_until_serving()
    usages = [server.chat().usage for _ in range(2)]
    wait_for("a heartbeat", lambda: collector.get("summary")["requests"] == 2)
    for process in psutil.Process(server.process.pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    assert server.wait() == 137

    [session] = collector.exited()
    assert_totals_equal(collector, usages)
    assert ending(session) == ("worker_failure", signal.SIGKILL)
    assert session["exit"]["reportingSource"] == "supervisor"
    assert session["exit"]["lifecyclePhase"] == "serving"
    assert not collector.get("latency?phase=total")["rows"][0]["upperBound"]


BREAK_THE_PLUGIN = f"""
from hushbeat.vllm import lifecycle, requests

def fail(*_):
    raise RuntimeError("{CANARY} broke")

lifecycle.facts = requests.RequestCounter.count_step = fail
"""


def test_a_failing_plugin_harms_no_request_and_a_killed_core_is_not_clean(
    serve, collector, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(BREAK_THE_PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    server = serve().wait_until_serving()
    for _ in range(2):
        assert "Paris" in server.chat().choices[0].message.content
    server.kill_a_core()
    assert server.wait() == 0, "vLLM itself calls this a success"

    [session] = collector.exited()
    assert ending(session) == ("worker_failure", signal.SIGKILL)
    assert collector.get("summary")["requests"] is None
    log = server.log.read_text()
    assert (log.count("_count raised RuntimeError"), f"{CANARY} broke" in log) == (1, False)


def test_a_model_without_weights_is_a_failed_start_of_its_architecture(serve, collector, tmp_path):
    model = tmp_path / CANARY
    model.mkdir()
    for file in ["config.json", "tokenizer.json", "tokenizer_config.json"]:
        shutil.copy(hf_hub_download(CHAT_MODEL, file), model)
    assert serve(model=model).wait() == 1
    [session] = collector.exited()
    assert session["llm"]["config"]["architectureClassName"] == "LlamaForCausalLM"
    assert collector.get("summary")["startupFailures"] == 1


def test_an_invalid_config_is_a_failed_start(serve, collector):
    assert serve("--max-model-len=9999999").wait() == 1
    [session] = collector.exited()
    assert session["exit"]["failedModelComponent"] == "config"
    assert collector.get("summary")["startupFailures"] == 1
