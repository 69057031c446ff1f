"""Real processes on loopback: the collector, the sidecar, and an engine's callers."""

import json
import os
import signal
import subprocess
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

BINARIES = Path(os.environ["HUSHBEAT_TEST_BINARIES"])
VLLM = Path(os.environ["HUSHBEAT_VLLM_ENV"])
SGLANG = Path(os.environ["HUSHBEAT_SGLANG_ENV"])
LLAMA_CPP = Path(os.environ["HUSHBEAT_LLAMA_CPP_ENV"])

# Makes the command a container's first process. When that ends, so does all that it started.
AS_FIRST_PROCESS = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, body=None, key=None):
    """Returns the status and any JSON, or (None, None) if nothing answers."""
    headers = {"content-type": "application/json"}
    if key:
        headers["authorization"] = f"Bearer {key}"
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        with OPENER.open(request, timeout=300) as reply:
            is_json = reply.headers.get_content_type() == "application/json"
            return reply.status, json.load(reply) if is_json else None
    except urllib.error.HTTPError as refusal:
        return refusal.code, None
    except OSError:
        return None, None


def wait_for(what, check, patience=600):
    """Only a hang should use up the patience, however loaded the machine is."""
    deadline = time.monotonic() + patience
    while not (found := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


def child_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children")
    return int(wait_for("a child", lambda: children.read_text().split())[0])


@dataclass
class Started:
    process: subprocess.Popen
    log: Path

    def wait_until(self, what, check):
        def while_running():
            assert self.process.poll() is None, self.log.read_text()
            return check()

        return wait_for(what, while_running)

    def wait_until_ready(self, url):
        self.wait_until("the server", lambda: fetch(url)[0] == 200)

    def kill_engine(self):
        """Kills the engine under this sidecar, which must then end with status 137."""
        is_contained = self.process.args[0] == AS_FIRST_PROCESS[0]
        sidecar = child_of(self.process.pid) if is_contained else self.process.pid
        os.kill(child_of(sidecar), signal.SIGKILL)
        assert self.process.wait() == 137

    def own_lines(self):
        return [line for line in self.log.read_text().splitlines() if line.startswith("hushbeat:")]


@dataclass
class Collector:
    url: str

    def sessions(self, query=""):
        return fetch(f"{self.url}/api/v1/sessions?{query}")[1]["sessions"]

    def wait_for_session(self, query="", **metrics):
        def find():
            wanted = metrics.items()
            all_sessions = self.sessions(query)
            return next((s for s in all_sessions if wanted <= s["llm"]["metrics"].items()), None)

        try:
            return wait_for(f"a session with {query} {metrics}", find, patience=120)
        except AssertionError as error:
            raise AssertionError(f"{error}, among {self.sessions()}") from None


def ask(url, requests, key=None):
    """Posts each route and body, and returns the totals that the replies stated."""
    told = {"promptTokens": 0, "generatedTokens": 0}
    reasons = {}
    for route, body in requests:
        status, reply = fetch(url + route, {"temperature": 0, **body}, key)
        assert status == 200
        told["promptTokens"] += reply["usage"]["prompt_tokens"]
        told["generatedTokens"] += reply["usage"]["completion_tokens"]
        reason = reply["choices"][0]["finish_reason"]
        reasons[reason] = reasons.get(reason, 0) + 1
    assert told["generatedTokens"] > 0
    return told, reasons


def assert_killed(session, phase):
    expected = {
        "terminationKind": "worker_failure",
        "signalNumber": 9,
        "exitCode": 137,
        "lifecyclePhase": phase,
        "reportingSource": "supervisor",
    }
    assert expected.items() <= session["exit"].items()
