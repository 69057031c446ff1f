"""The built programs, the manual's examples, and servers on loopback."""

import json
import os
import re
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARIES = Path(os.environ["HUSHBEAT_TEST_BINARIES"]).resolve()


def examples(section, language):
    """The code blocks in a section of docs/integrations.md."""
    page = (ROOT / "docs/integrations.md").read_text()
    text = page.split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def get(url, token=None):
    """The status and any JSON. The status is None if nothing answers."""
    request = urllib.request.Request(url, headers={"Hushbeat-Token": token or ""})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            is_json = reply.headers.get_content_type() == "application/json"
            return reply.status, json.load(reply) if is_json else None
    except OSError as failure:
        return getattr(failure, "code", None), None


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(check, process):
    """Returns what `check` first finds, and fails if the process ends before that."""
    deadline = time.monotonic() + 180
    while not (found := check()):
        assert process.poll() is None, f"{process.args} ended"
        assert time.monotonic() < deadline, f"gave up waiting on {process.args}"
        time.sleep(0.1)
    return found
