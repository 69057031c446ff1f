"""SGLang on its own CPU code, with GPT-2: its Llama models need a kernel that is not there."""

from harness import AS_FIRST_PROCESS, BINARIES, SGLANG, ask, assert_killed, fetch

URL = "http://127.0.0.1:30000"
RUN = [*AS_FIRST_PROCESS, BINARIES / "hushbeat", "run", "--", SGLANG / "bin/python"]
RUN += ["-m", "sglang.launch_server", "--model-path", "openai-community/gpt2"]
RUN += ["--host", "127.0.0.1", "--device", "cpu", "--attention-backend", "torch_native"]
RUN += ["--sampling-backend", "pytorch", "--disable-overlap-schedule"]
RUN += ["--max-total-tokens", "2048", "--context-length", "512", "--enable-metrics"]
# SGLang counts its warm-up as a request, of which no caller is told.
RUN += ["--skip-server-warmup"]


def completion(prompt, max_tokens):
    return "/v1/completions", {"model": "gpt2", "prompt": prompt, "max_tokens": max_tokens}


def test_run_counts_what_callers_were_told_and_sees_a_kill(start, collector):
    container = start(*RUN, TORCHDYNAMO_DISABLE="1")
    container.wait_until_ready(f"{URL}/ready")
    told, _ = ask(URL, [completion("Once upon a time", 5), completion("The sea is", 8)])
    route, too_long = completion("Once", 9999)
    assert fetch(URL + route, too_long)[0] == 400
    collector.wait_for_session(requests=2, errors={"client": 1}, **told)
    container.kill_engine()

    session = collector.wait_for_session("outcome=failed", requests=2, **told)
    assert_killed(session, "serving")
    assert (session["product"], session["version"]) == ("sglang", "1.0.1")
    config, metrics = session["llm"]["config"], session["llm"]["metrics"]
    assert config["architectureClassName"] == "GPT2LMHeadModel"
    assert config["settings"]["attention_backend"] == "torch_native"
    assert metrics["endpointRequests"] == {"/v1/completions": 3}
    assert {phase["count"] for phase in metrics["latencySec"].values()} == {2}
    assert "/health" not in container.log.read_text()
    assert container.own_lines() == []


def test_a_kill_while_it_loads_is_a_failed_start(start, collector):
    container = start(*RUN, TORCHDYNAMO_DISABLE="1")
    collector.wait_for_session("stage=model_initialization")
    container.kill_engine()
    session = collector.wait_for_session("outcome=startup_failure&version=1.0.1")
    assert_killed(session, "model_initialization")
