"""Real Python processes as hosts, and a loopback server that keeps what they send."""

import json
import signal
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jsonschema
import pytest

# A shell's background job ignores Ctrl-C, and the hosts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parents[2]
WIRE = jsonschema.Draft202012Validator(
    json.loads((ROOT / "schemas/json/envelope.schema.json").read_text())
)
MANIFEST = {
    "name": "test-engine",
    "clientId": "test-engine",
    "architectures": ["LlamaForCausalLM"],
    "modelIds": ["open/painter"],
    "pipelines": ["PainterPipeline"],
    "extraParamKeys": ["eta"],
    "settings": {
        "batch": {"kinds": ["integer"]},
        "cache.fraction": {"kinds": ["number"]},
        "cache.mode": {"kinds": ["enum"], "values": ["paged", "flat"]},
        "sizes": {"kinds": ["integer"], "listDepth": 1},
    },
    "metrics": json.loads((ROOT / "client/tests/fixtures/manifest.json").read_text())["metrics"],
}
PRELUDE = """\
import sys, hushbeat
def start(**options):
    return hushbeat.start("manifest.json", version="1.2.3", **options)
"""
# Far beyond what a loaded machine needs. Only a hang reaches it.
PATIENCE_SEC = 120


class Capture(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def sessions(self):
        """Each session's events by name, the latest of each, once they have passed the schema."""
        envelopes = [json.loads(body) for _, body in self.requests]
        envelopes.sort(key=lambda envelope: envelope["events"][-1]["parameters"]["ordinal"])
        sessions = {}
        for envelope in envelopes:
            WIRE.validate(envelope)
            for event in envelope["events"]:
                name = event["name"].removeprefix("trtllm_").removeprefix("hushbeat_")
                sessions.setdefault(envelope["sessionId"], {})[name] = event["parameters"]
        return sessions

    def session(self):
        (only,) = self.sessions().values()
        return only


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append((self.path + str(self.headers), body.decode()))
        self.server.may_answer.wait()
        self.send_response(204)
        self.send_header("hushbeat-check", "ok")
        self.end_headers()

    def log_message(self, *_):
        pass


class Host:
    """Runs Python in a home of its own, with nothing of the test's environment."""

    def __init__(self, home, server):
        self.home, self.server = home, server
        (home / "manifest.json").write_text(json.dumps(MANIFEST))

    def python(self, *args, code=0, **variables):
        environment = {"HOME": str(self.home), "HUSHBEAT_ENDPOINT": self.server.url, **variables}
        done = subprocess.run(
            [sys.executable, *args],
            cwd=self.home,
            env={name: value for name, value in environment.items() if value is not None},
            capture_output=True,
            text=True,
            timeout=PATIENCE_SEC,
        )
        assert done.returncode == code, done.stderr
        return done

    def run(self, script, *args, **options):
        (self.home / "host.py").write_text(PRELUDE + textwrap.dedent(script))
        return self.python("host.py", *args, **options)

    def session(self, script, **options):
        self.run(script, **options)
        return self.server.session()


@pytest.fixture
def server():
    with Capture() as capture:
        threading.Thread(target=capture.serve_forever, args=(0.01,), daemon=True).start()
        yield capture
        capture.may_answer.set()
        capture.shutdown()


@pytest.fixture
def host(tmp_path, server):
    return Host(tmp_path, server)
