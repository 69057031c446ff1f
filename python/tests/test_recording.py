"""What a host records is what is sent, and what it does not know stays unknown."""

import json


def test_an_llm_from_load_to_request(host):
    session = host.session("""
        with start(backend="transformers", strict=True) as session:
            with session.llm_load(architecture="LlamaForCausalLM", lora=False) as load:
                load.describe(dtype="torch.bfloat16", quantization="awq_marlin")
            with session.llm_request("chat_completions") as request:
                request.first_token()
                request.succeed(prompt_tokens=12, generated_tokens=40, finish_reason="stop")
            session.record_llm("/v1/responses", prompt_tokens=5, generated_tokens=3,
                               finish_reason="tool_calls", queue=0.00002)
            session.record_llm(generated_tokens=7, further_choice=True)
            session.record_llm("embeddings", error="client", refused=True)
            session.record_llm(error=MemoryError())
            session.llm_queue(3, active=8)
    """)
    initial, metrics = session["initial_report"], session["usage"]["llm"]["metrics"]
    assert initial["architectureClassName"] == "LlamaForCausalLM"
    assert initial["pythonVersion"].startswith("3.")
    words = [initial[name] for name in ("backend", "dtype", "quantizationAlgo", "featuresJson")]
    assert words == ["transformers", "bfloat16", "W4A16_AWQ", '{"lora":false}']
    assert (metrics["requests"], metrics["promptTokens"], metrics["generatedTokens"]) == (3, 17, 50)
    assert set(metrics["endpointRequests"]) == {
        "/v1/chat/completions",
        "/v1/responses",
        "/v1/embeddings",
    }
    assert metrics["finishReason"] == {"stop": 1, "tool_calls": 1}
    assert metrics["errors"] == {"client": 1, "capacity": 1}
    assert (metrics["peakNumQueuedRequests"], metrics["peakNumActiveRequests"]) == (3, 8)
    assert metrics["unobserved"] == ["reusedTokens"]
    samples = {phase: sum(n for _, n in bins) for phase, bins in metrics["latencySec"].items()}
    assert samples == {"firstToken": 1, "interToken": 1, "total": 1, "queue": 1}
    assert metrics["latencySec"]["queue"] == [[20, 1]]


def test_a_pipeline_from_load_to_request(host):
    session = host.session("""
        with start(strict=True) as session:
            load = session.visual_load(model_id="open/painter", pipeline="PainterPipeline",
                                       modality="video", has_vae=True, transformers=["fp8"])
            load.succeed(load=2.5)
            with session.visual_request("videos") as request:
                request.describe(modality="video", width=1280, height=720, frames=81)
                request.succeed(steps=40, batch=1, extra_keys={"eta": 1, "own": 2}, denoise=3.0)
            session.record_visual(modality="image", width=512, reference="image", error="capacity")
    """)
    initial = session["visual_gen_initial_report"]
    names = ("modelId", "resolvedPipelineClass", "quantizationAlgo", "pipelineLoadDurationSec")
    assert [initial[name] for name in names] == ["open/painter", "PainterPipeline", "FP8", 2.5]
    metrics = json.loads(session["exit_report"]["visualGenMetricsJson"])
    assert metrics["requestsByModality"] == {"image": 1, "video": 1}
    assert metrics["resolution"] == {"le_512": 1, "le_2048": 1}
    assert metrics["inputReferenceKind"] == {"image": 1, "none": 1}
    assert metrics["errors"] == {"capacity": 1}
    assert list(metrics["latencySec"]) == ["denoise"]
    assert session["usage"]["visualGen"]["extraParamsKeysUsed"] == {"eta": 1}


def test_a_block_ends_its_request_and_lets_the_exception_through(host):
    metrics = host.session("""
        import asyncio
        class OutOfMemoryError(RuntimeError): ...
        session = start()
        with session.llm_request():
            pass
        for kind in (OutOfMemoryError, asyncio.TimeoutError, KeyError, asyncio.CancelledError):
            error = kind()
            try:
                with session.llm_request():
                    raise error
            except BaseException as caught:
                assert caught is error
            else:
                raise AssertionError
    """)["usage"]["llm"]["metrics"]
    assert metrics["requests"] == 5
    assert metrics["errors"] == {"capacity": 1, "timeout": 1, "unclassified": 1}
    assert metrics["finishReason"] == {"cancelled": 1}
    assert metrics["unobserved"] == ["reusedTokens", "tokens"]


def test_guards_that_are_collected_invent_nothing(host):
    session = host.session("""
        import gc
        session = start()
        session.visual_load()
        session.llm_load()
        session.llm_load().succeed()
        session.llm_request().queued()
        session.visual_request().queued("image")
        gc.collect()
    """)
    ending, metrics = session["exit_report"], session["usage"]["llm"]["metrics"]
    assert ending["llmInitializationFailures"] == ending["visualGenInitializationFailures"] == 0
    assert ending["activeLlmInstances"] == 1
    assert (metrics["requests"], metrics["finishReason"], metrics["errors"]) == (1, {}, {})
    assert "errors" not in json.loads(ending["visualGenMetricsJson"])


def test_a_host_states_its_accelerators_and_its_blind_spots(host):
    session = host.session("""
        session = start(strict=True)
        session.accelerators(4, "TPU v5e", memory_mib=16384)
        session.unobserved("errors", "cancellations")
        session.llm_load().succeed()
    """)
    initial = session["initial_report"]
    assert [initial[name] for name in ("gpuCount", "gpuName", "gpuMemoryMB")] == [
        4,
        "TPU v5e",
        16384,
    ]
    assert session["usage"]["llm"]["metrics"]["unobserved"] == ["cancellations", "errors"]
