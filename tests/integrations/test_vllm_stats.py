"""The plugin's entry points, given the stats of this and of other versions, with no engine."""

import os
from importlib.metadata import entry_points
from types import SimpleNamespace

import hushbeat.vllm.lifecycle
import hushbeat.vllm.session
import pytest
from support import CANARY
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.v1.engine import FinishReason
from vllm.v1.metrics.stats import IterationStats, RequestStateStats, SchedulerStats
from vllm.v1.spec_decode.metrics import SpecDecodingStats


def entry_point(group):
    return entry_points(group=f"vllm.{group}")["hushbeat"].load()


@pytest.fixture
def start(collector, monkeypatch):
    """Makes the stat logger as vLLM does, in a process that has had none."""
    hushbeat.vllm.session.current.cache_clear()
    monkeypatch.setattr(hushbeat.vllm.lifecycle, "_has_reported_engine", False)
    make = entry_point("stat_logger_plugins")
    yield lambda config=None: make(vllm_config=config, engine_indexes=[0])
    hushbeat.vllm.session.current().close()


def reported(collector):
    hushbeat.vllm.session.current().close()
    [session] = collector.exited()
    return session


def step(*choices, ends):
    """Each choice is (request id, arrival, tokens, reason). `ends` has the `n` of each request."""
    stats = IterationStats()
    for request_id, arrival, tokens, reason in choices:
        state = RequestStateStats(num_generation_tokens=tokens, arrival_time=arrival)
        stats.update_from_finished_request(reason, request_id, 10, None, state, 4)
    stats.n_params_iter = ends
    return stats


def test_choices_that_end_apart_are_one_request_and_a_reused_id_is_another(start, collector):
    logger, now = start(), IterationStats().iteration_timestamp
    pair, retry, stop = (CANARY, now - 0.7), (CANARY, now - 0.3), FinishReason.STOP
    logger.record(None, step((*pair, 5, stop), (*retry, 5, stop), ends=[1]))
    logger.record(None, step((*pair, 9, stop), ends=[2]))
    metrics = reported(collector)["llm"]["metrics"]
    keys = ["requests", "promptTokens", "generatedTokens", "reusedTokens"]
    assert [metrics[key] for key in keys] == [2, 20, 19, 8]


def test_every_finish_reason_has_its_word(start, collector):
    now = IterationStats().iteration_timestamp
    choices = [(reason.name, now, 2, reason) for reason in FinishReason]
    start().record(None, step(*choices, ends=[1] * len(choices)))
    metrics = reported(collector)["llm"]["metrics"]
    assert metrics["finishReason"] == {"stop": 1, "length": 1, "cancelled": 1, "repetition": 1}
    assert (metrics["requests"], metrics["errors"]) == (5, {"unclassified": 1})
    assert collector.samples("total") == 3


def test_the_declared_metrics_are_sums_and_peaks(start, collector):
    logger = start()
    drafts = SpecDecodingStats(num_spec_tokens=4, num_draft_tokens=8, num_accepted_tokens=5)
    busy = {"kv_cache_usage": 0.8, "running_lora_adapters": {CANARY: 1, "another": 3}}
    for load in [busy, {}]:
        stats = SchedulerStats(num_preempted_reqs=2, spec_decoding_stats=drafts, **load)
        logger.record(stats, IterationStats())
    assert reported(collector)["metrics"] == {
        "draft_tokens": {"accepted": 10, "rejected": 6},
        "preemptions": 4,
        "kv_cache_usage": "le_0.9",
        "lora_adapters": "le_4",
    }


def test_what_an_older_version_lacks_is_unknown(start, collector):
    model = SimpleNamespace(architectures=["Qwen2ForCausalLM"], max_model_len=64, model=CANARY)
    logger = start(SimpleNamespace(model_config=model, speculative_config=None))
    choice = SimpleNamespace(
        finish_reason="stop", num_prompt_tokens=3, num_generation_tokens=4, e2e_latency=0.5
    )
    stats = SimpleNamespace(finished_requests=[choice, choice])
    logger.record(SimpleNamespace(num_running_reqs=2, num_waiting_reqs=1), stats, None, 0)

    session = reported(collector)
    config, summary = session["llm"]["config"], collector.get("summary")
    assert config["architectureClassName"] == "Qwen2ForCausalLM"
    speculation = {"spec_decode_method": None, "num_speculative_tokens": None}
    assert config["settings"] == {"max_model_len": 64, **speculation}
    for dimension in ["llm.quantizationAlgo", "llm.tensorParallelSize", "features.cuda_graphs"]:
        assert [row["key"] for row in collector.get(f"breakdown?by={dimension}")["rows"]] == [
            [None]
        ]
    keys = ["requests", "generatedTokens", "reusedTokens", "errors"]
    assert [summary[key] for key in keys] == [2, 8, None, None]
    assert [collector.samples(phase) for phase in ["total", "queue", "firstToken"]] == [2, 0, 0]


class Hostile:
    def __getattr__(self, name):
        raise RuntimeError(CANARY)


def test_nothing_that_vllm_passes_makes_it_raise(start, collector, caplog):
    logger = start(Hostile())
    for stats in [None, Hostile(), CANARY, SimpleNamespace(finished_requests=[Hostile()])]:
        logger.record(stats, stats, mm_cache_stats=stats, engine_idx=3, added_later=True)
    logger.log_engine_initialized()
    logger.log()
    logger.record(SchedulerStats(num_running_reqs=3, num_skipped_waiting_reqs=2), None)
    metrics = reported(collector)["llm"]["metrics"]
    assert (metrics["peakNumActiveRequests"], metrics["peakNumQueuedRequests"]) == (3, 2)
    assert CANARY not in caplog.text


def test_a_logger_made_again_by_elastic_scaling_is_not_another_start(start, collector):
    start()
    start()
    assert reported(collector)["llm"]["counters"]["llmInstancesCreated"] == 1


@pytest.mark.parametrize("opt_out", ["HUSHBEAT_DISABLED", "DO_NOT_TRACK"])
def test_an_opt_out_holds(start, collector, monkeypatch, opt_out):
    monkeypatch.setenv(opt_out, "1")
    start().record(SchedulerStats(num_running_reqs=1), IterationStats())
    hushbeat.vllm.session.current().close()
    assert collector.received == []


def test_without_an_endpoint_it_is_off_and_wraps_nothing(start, monkeypatch):
    monkeypatch.delenv("HUSHBEAT_ENDPOINT")
    before = AsyncEngineArgs.create_engine_config
    entry_point("general_plugins")()
    start()
    assert AsyncEngineArgs.create_engine_config is before
    assert not hushbeat.vllm.session.current().is_on


def test_vllms_own_switch_does_not_turn_it_off(start, collector):
    assert os.environ["VLLM_NO_USAGE_STATS"] == "1"
    start()
    assert reported(collector)["product"] == "vllm"
