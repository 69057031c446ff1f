"""vLLM's own server, scheduler and metrics. The kernels are those of tests/vllm's CPU platform."""

from harness import AS_FIRST_PROCESS, BINARIES, VLLM, ask, assert_killed, fetch

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
URL = "http://127.0.0.1:8000"
SERVE = [VLLM / "bin/vllm", "serve", MODEL, "--host", "127.0.0.1", "--enforce-eager"]
SERVE += ["--max-model-len", "512"]
QUESTION = [{"role": "user", "content": "What is 2 + 2? Answer with one digit."}]
REQUESTS = [
    ("/v1/completions", {"model": MODEL, "prompt": "Once upon a time", "max_tokens": 6}),
    ("/v1/completions", {"model": MODEL, "prompt": "One, two,", "max_tokens": 9, "stop": ","}),
    ("/v1/chat/completions", {"model": MODEL, "messages": QUESTION, "max_tokens": 12}),
]
TOO_LONG = {"model": MODEL, "prompt": "Once", "max_tokens": 9999}


def test_run_counts_what_callers_were_told_and_sees_a_kill(start, collector):
    container = start(*AS_FIRST_PROCESS, BINARIES / "hushbeat", "run", "--", *SERVE, "--api-key=k")
    container.wait_until_ready(f"{URL}/health")
    told, reasons = ask(URL, REQUESTS, key="k")
    assert fetch(f"{URL}/v1/completions", TOO_LONG, key="k")[0] == 400
    collector.wait_for_session(requests=3, finishReason=reasons, errors={"client": 1}, **told)
    container.kill_engine()

    session = collector.wait_for_session("outcome=failed", requests=3, **told)
    assert_killed(session, "serving")
    assert (session["product"], session["version"]) == ("vllm", "0.36.0")
    config, metrics = session["llm"]["config"], session["llm"]["metrics"]
    assert config["architectureClassName"] == "LlamaForCausalLM"
    assert {"enforce_eager": True, "max_model_len": 512}.items() <= config["settings"].items()
    assert metrics["endpointRequests"] == {"/v1/completions": 3, "/v1/chat/completions": 1}
    assert {phase["count"] for phase in metrics["latencySec"].values()} == {3}
    assert session["metrics"] == {"preemptions": 0, "kv_cache_usage": "le_0.25"}
    assert len(collector.sessions("modelSize=le_1b")) == len(collector.sessions()) == 1
    assert container.own_lines() == []


def test_a_kill_while_it_loads_is_a_failed_start(start, collector):
    container = start(*AS_FIRST_PROCESS, BINARIES / "hushbeat", "run", "--", *SERVE)
    collector.wait_for_session("stage=model_initialization")
    container.kill_engine()
    session = collector.wait_for_session("outcome=startup_failure&version=0.36.0")
    assert_killed(session, "model_initialization")
    assert session["llm"]["config"]["architectureClassName"] == "LlamaForCausalLM"


def test_watch_counts_the_rust_front_end_from_zero(start, collector):
    watcher = start(BINARIES / "hushbeat", "watch", URL)
    engine = start(*AS_FIRST_PROCESS, *SERVE, VLLM_USE_RUST_FRONTEND="1")
    engine.wait_until_ready(f"{URL}/health")
    told, reasons = ask(URL, REQUESTS)
    collector.wait_for_session(requests=3, finishReason=reasons, **told)
    engine.process.kill()
    session = collector.wait_for_session("status=silent", requests=3, **told)
    assert (session["product"], session["version"], session["exit"]) == ("vllm", "0.36.0", None)
    assert session["llm"]["config"]["architectureClassName"] == "LlamaForCausalLM"
    assert watcher.process.poll() is None
