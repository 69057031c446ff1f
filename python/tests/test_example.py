"""The examples of the docs, against a real collector."""

import json
import os
import subprocess
import urllib.request
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
MANIFEST = str(EXAMPLES / "embed.manifest.json")


def test_the_manifest_is_up_to_date(host):
    check = ["-m", "hushbeat", "manifest", MANIFEST, "--settings", "embed:Config", "--check"]
    assert "up to date" in host.python(*check, PYTHONPATH=str(EXAMPLES)).stdout


@pytest.fixture
def collector(host):
    """The URL of a collector that knows the example's manifest."""
    program = Path(os.environ["HUSHBEAT_TEST_BINARIES"]) / "hushbeat-collector"
    serve = [program, "serve", "--listen", "127.0.0.1:0", "--manifest", MANIFEST]
    serve += ["--database", "sqlite://hushbeat.db"]
    with subprocess.Popen(
        serve, cwd=host.home, env={}, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def only_session(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    (session,) = json.load(direct.open(f"{url}/api/v1/sessions"))["sessions"]
    return session


def test_the_wire_docs_sender_reports_from_start_to_exit(host, collector):
    doc = (EXAMPLES.parents[1] / "schemas/README.md").read_text()
    sender = doc.split("```python")[1].split("```")[0]
    host.python("-c", sender.replace("http://127.0.0.1:8787", collector))
    session = only_session(collector)
    llm = session["llm"]
    assert (session["system"]["gpuName"], llm["config"]["dtype"]) == ("NVIDIA L4", "bfloat16")
    assert (llm["metrics"]["requests"], session["exit"]["terminationKind"]) == (5, "clean")


def test_a_check_leaves_no_session_and_the_example_one(host, collector):
    check = ["-m", "hushbeat", "check"]
    host.python(*check, MANIFEST, HUSHBEAT_ENDPOINT=collector)
    unknown = host.python(*check, "manifest.json", code=1, HUSHBEAT_ENDPOINT=collector)
    host.python(EXAMPLES / "embed.py", HUSHBEAT_ENDPOINT=collector)
    session = only_session(collector)

    assert "lacks this product's manifest" in unknown.stdout
    config, metrics = session["llm"]["config"], session["llm"]["metrics"]
    assert (session["product"], session["exit"]["terminationKind"]) == ("tiny-engine", "clean")
    assert config["settings"] == {"max_batch_size": 8}
    assert (metrics["requests"], metrics["generatedTokens"]) == (1, 40)
    unsaid = [metrics["reusedTokens"], config["quantizationAlgo"], config["tensorParallelSize"]]
    assert unsaid == [None] * 3
