"""A real engine process, and the official client for it."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import openai

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
IMAGE_MODEL = "google/ddpm-cifar10-32"
SPEECH_MODEL = "openai/whisper-tiny"


@dataclass(frozen=True)
class Engine:
    url: str
    client: openai.OpenAI


class Serve(Protocol):
    """Starts `hushbeat-engine serve` with these arguments and settings."""

    def __call__(self, *args: str, config: Mapping[str, object] | None = None) -> Engine: ...


@contextmanager
def running(*args: str, config: Mapping[str, object] | None = None) -> Iterator[Engine]:
    program = Path(os.environ["HUSHBEAT_TEST_BINARIES"]) / "hushbeat-engine"
    with TemporaryDirectory() as scratch:
        config_file = Path(scratch) / "config.yaml"
        config_file.write_text(json.dumps(config or {}))
        command = [str(program), "serve", *args, "--config", str(config_file)]
        command += ["--listen", "127.0.0.1:0", "--no-telemetry"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                _, found, url = process.stdout.readline().strip().partition(" listening on ")
                assert found, "the engine did not start; see its standard error"
                http = openai.DefaultHttpxClient(trust_env=False)
                with openai.OpenAI(
                    base_url=f"{url}/v1", api_key="unused", max_retries=0, http_client=http
                ) as client:
                    yield Engine(url, client)
            finally:
                process.kill()
