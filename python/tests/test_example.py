"""The example of docs/python.md, against a real collector."""

import json
import os
import subprocess
import urllib.request
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
MANIFEST = str(EXAMPLES / "embed.manifest.json")


def test_the_manifest_is_up_to_date(host):
    check = ["-m", "hushbeat", "manifest", MANIFEST, "--settings", "embed:Config", "--check"]
    assert "up to date" in host.python(*check, PYTHONPATH=str(EXAMPLES)).stdout


def test_a_check_leaves_no_session_and_the_example_one(host):
    program = Path(os.environ["HUSHBEAT_TEST_BINARIES"]) / "hushbeat-collector"
    serve = [program, "serve", "--listen", "127.0.0.1:0", "--manifest", MANIFEST]
    serve += ["--database", "sqlite://hushbeat.db"]
    with subprocess.Popen(
        serve, cwd=host.home, env={}, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            host.python("-m", "hushbeat", "check", MANIFEST, HUSHBEAT_ENDPOINT=url)
            unknown = host.python(
                "-m", "hushbeat", "check", "manifest.json", code=1, HUSHBEAT_ENDPOINT=url
            )
            host.python(EXAMPLES / "embed.py", HUSHBEAT_ENDPOINT=url)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            (session,) = json.load(direct.open(f"{url}/api/v1/sessions"))["sessions"]
        finally:
            process.kill()

    assert "lacks this product's manifest" in unknown.stdout
    config, metrics = session["llm"]["config"], session["llm"]["metrics"]
    assert (session["product"], session["exit"]["terminationKind"]) == ("tiny-engine", "clean")
    assert config["settings"] == {"max_batch_size": 8}
    assert (metrics["requests"], metrics["generatedTokens"]) == (1, 40)
    unsaid = [metrics["reusedTokens"], config["quantizationAlgo"], config["tensorParallelSize"]]
    assert unsaid == [None] * 3
