import os
import socket
import subprocess

import pytest

from harness import BINARIES, Collector, Started

OPT_OUTS = ["DO_NOT_TRACK", "TRTLLM_NO_USAGE_STATS", "TELEMETRY_DISABLED"]


@pytest.fixture(autouse=True, scope="session")
def _only_loopback():
    """SGLang listens on every interface, and no engine may reach its makers."""
    up = subprocess.check_output(["ip", "-oneline", "link", "show", "up"], text=True)
    assert len(up.splitlines()) == 1, "run this through tests/suites/engines"


@pytest.fixture
def environment(tmp_path):
    kept = {name: value for name, value in os.environ.items() if name not in OPT_OUTS}
    kept = {name: value for name, value in kept.items() if not name.startswith("HUSHBEAT_")}
    cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    kept.setdefault("HF_HOME", f"{cache}/huggingface")
    kept.pop("XDG_CONFIG_HOME", None)
    return {**kept, "HOME": str(tmp_path), "HUSHBEAT_FORCE": "1", "HUSHBEAT_INTERVAL": "1"}


@pytest.fixture
def start(environment, tmp_path):
    """Starts a command, and kills it when the test ends."""
    started = []

    def start(*command, **variables):
        log = tmp_path / f"{len(started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                env={**environment, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        started.append(Started(process, log))
        return started[-1]

    yield start
    for each in reversed(started):
        each.process.kill()
        each.process.wait()
        print(each.log.read_text()[-4000:])


@pytest.fixture
def collector(start, environment, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    database = f"sqlite://{tmp_path}/hushbeat.db"
    program = BINARIES / "hushbeat-collector"
    start(program, "serve", "--listen", address, "--database", database).wait_until_ready(
        f"http://{address}/readyz"
    )
    environment["HUSHBEAT_ENDPOINT"] = f"http://{address}"
    return Collector(f"http://{address}")
