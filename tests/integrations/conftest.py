"""Gives every test a collector of its own, and an environment that reports to it."""

import os
import subprocess
from pathlib import Path

import pytest
from support import REPOSITORY, Collector

OPT_OUTS = {"DO_NOT_TRACK", "TRTLLM_NO_USAGE_STATS", "TELEMETRY_DISABLED", "XDG_CONFIG_HOME"}


@pytest.fixture
def collector(tmp_path, monkeypatch):
    program = Path(os.environ["HUSHBEAT_TEST_BINARIES"]) / "hushbeat-collector"
    for name in list(os.environ):
        if name in OPT_OUTS or (name.startswith("HUSHBEAT_") and "_TEST_" not in name):
            monkeypatch.delenv(name)
    # Opt-out files are under the home folder, and so is the model cache, which must stay.
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(caches))
    monkeypatch.setenv("HOME", str(tmp_path))

    database = f"sqlite://{tmp_path}/hushbeat.db"
    command = [program, "serve", "--listen", "127.0.0.1:0", "--database", database]
    command += ["--manifest", REPOSITORY / "python/examples/transformers_chat.manifest.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with Collector(process.stdout.readline().split()[-1]) as collector:
                monkeypatch.setenv("HUSHBEAT_ENDPOINT", collector.endpoint)
                monkeypatch.setenv("HUSHBEAT_FORCE", "1")
                yield collector
        finally:
            process.kill()
