"""A collector's API, with a tap on what is sent to it."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

REPOSITORY = Path(__file__).parents[2]
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CANARY = "canary-7f3a"


def wait_for(what, find, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found


class Collector:
    """Reports that are sent to `endpoint` are kept in `received`, and passed on to `url`."""

    def __init__(self, url):
        self.url = url
        self.received = received = []

        class Tap(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                received.append(f"{self.headers}{body.decode()}")
                with urlopen(Request(url + self.path, body)) as reply:
                    self.send_response(reply.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._tap = ThreadingHTTPServer(("127.0.0.1", 0), Tap)
        self.endpoint = f"http://127.0.0.1:{self._tap.server_port}"

    def __enter__(self):
        threading.Thread(target=self._tap.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._tap.shutdown()
        self._tap.server_close()
        assert CANARY not in "".join(self.received)

    def get(self, route):
        with urlopen(f"{self.url}/api/v1/{route}") as reply:
            return json.load(reply)

    def sessions(self):
        listed = self.get("sessions")["sessions"]
        return [self.get(f"sessions/{session['sessionId']}") for session in listed]

    def exited(self, count=1):
        """Every session, once `count` have ended. There must be no other."""
        wait_for("an exit report", lambda: self.get("summary")["exited"] >= count, seconds=30)
        sessions = self.sessions()
        assert len(sessions) == count
        return sessions

    def samples(self, phase):
        return sum(row["count"] for row in self.get(f"latency?phase={phase}")["rows"])
