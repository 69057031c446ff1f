"""What the package costs a Python host, beside prometheus_client and OpenTelemetry's SDK.

Run it with `tests/bench python`.
"""

import os
import socket
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

import prometheus_client
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

import hushbeat

EDGES = [0.25, 0.5, 0.75, 1.0]
METRICS = {
    "calls": {"kind": "counter", "description": "Calls."},
    "options": {"kind": "counter", "labels": ["swap", "best_of"], "description": "Options."},
    "shares": {"kind": "histogram", "edges": EDGES, "description": "Shares."},
}
MANIFEST = {"name": "benchmark", "clientId": "benchmark", "metrics": METRICS}
ROUNDS = 9
REQUESTS = 20_000
CALLS = 200_000
LENGTH_EDGES = [128, 512, 2048, 8192, 32768]

Request = Callable[[int], None]
clock = time.perf_counter


def hushbeat_guard(session: hushbeat.Session) -> Request:
    def request(tokens: int) -> None:
        with session.llm_request("chat_completions") as guard:
            guard.started()
            guard.first_token()
            guard.succeed(
                prompt_tokens=tokens, generated_tokens=40, reused_tokens=8, finish_reason="stop"
            )

    return request


def hushbeat_record(session: hushbeat.Session) -> Request:
    def request(tokens: int) -> None:
        arrived, started, first, ended = clock(), clock(), clock(), clock()
        session.record_llm(
            "chat_completions",
            prompt_tokens=tokens,
            generated_tokens=40,
            reused_tokens=8,
            finish_reason="stop",
            queue=started - arrived,
            first_token=first - arrived,
            total=ended - arrived,
        )

    return request


def peer(
    counter: Callable[[str, bool], Callable[[int], None]],
    histogram: Callable[[str, bool], Callable[[float], None]],
) -> Request:
    """The same six counters and six histograms. Labelled ones are resolved beforehand."""
    requests, prompt, generated, reused = (
        counter(name, False) for name in ("requests", "prompt", "generated", "reused")
    )
    endpoint, finish = counter("endpoint", True), counter("finish", True)
    prompt_length, output_length = (
        histogram("prompt_length", True),
        histogram("output_length", True),
    )
    queue, first_token, inter_token, total = (
        histogram(name, False) for name in ("queue", "first_token", "inter_token", "total")
    )

    def request(tokens: int) -> None:
        arrived, started, first, ended = clock(), clock(), clock(), clock()
        requests(1)
        endpoint(1)
        finish(1)
        prompt(tokens)
        generated(40)
        reused(8)
        prompt_length(tokens)
        output_length(40)
        queue(started - arrived)
        first_token(first - arrived)
        inter_token((ended - first) / 39)
        total(ended - arrived)

    return request


def prometheus() -> Request:
    """Its latencies keep the default 15 buckets, and land in the first, which is its best case."""

    def counter(name: str, is_labelled: bool) -> Callable[[int], None]:
        made = prometheus_client.Counter(name, "", ["kind"] if is_labelled else [])
        return (made.labels("one") if is_labelled else made).inc

    def histogram(name: str, is_length: bool) -> Callable[[float], None]:
        edges = LENGTH_EDGES if is_length else prometheus_client.Histogram.DEFAULT_BUCKETS
        return prometheus_client.Histogram(name, "", buckets=edges).observe

    return peer(counter, histogram)


def open_telemetry() -> Request:
    meter = MeterProvider(metric_readers=[InMemoryMetricReader()]).get_meter("benchmark")

    def counter(name: str, is_labelled: bool) -> Callable[[int], None]:
        add, labels = meter.create_counter(name).add, {"kind": "one"}
        return (lambda amount: add(amount, labels)) if is_labelled else add

    return peer(counter, lambda name, _: meter.create_histogram(name).record)


def request_ns(request: Request) -> float:
    began = time.thread_time_ns()
    for tokens in range(REQUESTS):
        request(tokens % 4096)
    return (time.thread_time_ns() - began) / REQUESTS


def declared_metrics(session: hushbeat.Session) -> dict[str, Callable[[], float]]:
    """Each call by itself, as a host writes it. The peer's label is resolved beforehand."""
    names = {
        "session": session,
        "calls": prometheus_client.Counter("calls", ""),
        "swap": prometheus_client.Counter("options", "", ["option"]).labels("swap"),
        "shares": prometheus_client.Histogram("shares", "", buckets=EDGES),
    }

    def call_ns(statement: str) -> float:
        timer = timeit.Timer(statement, timer=time.thread_time, globals=names)
        return timer.timeit(CALLS) / CALLS * 1e9

    statements = [
        "session.count('calls')",
        "calls.inc()",
        "session.count('options', 'swap')",
        "swap.inc()",
        "session.observe('shares', 0.7)",
        "shares.observe(0.7)",
    ]
    return {f"`{statement}`": partial(call_ns, statement) for statement in statements}


def child_ms(script: str, **variables: str) -> float:
    """What a fresh interpreter prints."""
    environment = {**os.environ, **variables}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, check=True
    )
    return float(done.stdout)


def import_ms(module: str) -> float:
    return child_ms(f"""
from time import thread_time
began = thread_time()
import {module}
print((thread_time() - began) * 1e3)""")


def exit_ms(is_on: bool) -> float:
    """From the script's last line until the process is gone, with two sessions open."""
    script = f"""
import hushbeat, time
for _ in range(2): hushbeat.start({MANIFEST}).llm_load().succeed()
print(time.time() * 1e3)"""
    last_line = child_ms(script, DO_NOT_TRACK=str(not is_on))
    return time.time() * 1e3 - last_line


def compare(unit: str, contenders: dict[str, Callable[[], float]]) -> None:
    """They take turns, so that a machine's drift falls on all alike."""
    rounds = [{name: measure() for name, measure in contenders.items()} for _ in range(ROUNDS)]
    for name in contenders:
        samples = [one[name] for one in rounds]
        spread = f"{min(samples):,.1f} to {max(samples):,.1f}"
        print(f"| {name} | {statistics.median(samples):,.1f} {unit} | {spread} |")


def main() -> None:
    # It listens and never answers.
    with socket.create_server(("127.0.0.1", 0)) as hung:
        os.environ["HUSHBEAT_FORCE"] = "1"
        os.environ["HUSHBEAT_ENDPOINT"] = f"http://127.0.0.1:{hung.getsockname()[1]}"
        session = hushbeat.start(MANIFEST, notice=lambda _: None)
        if not session.is_on:
            sys.exit(f"this measures a session that is on, and it is {session.status}")
        requests = {
            "a request: hushbeat, in a `with` block": hushbeat_guard(session),
            "a request: hushbeat, `record_llm`": hushbeat_record(session),
            "a request: prometheus_client": prometheus(),
            "a request: OpenTelemetry": open_telemetry(),
        }
        print("| | median | spread |\n| --- | --- | --- |")
        compare("ns", {name: partial(request_ns, request) for name, request in requests.items()})
        compare("ns", declared_metrics(session))
        modules = ("hushbeat", "prometheus_client")
        compare("ms", {f"import {module}": partial(import_ms, module) for module in modules})
        compare(
            "ms",
            {
                "exit, with telemetry off": partial(exit_ms, False),
                "exit, with a collector that hangs": partial(exit_ms, True),
            },
        )


if __name__ == "__main__":
    main()
