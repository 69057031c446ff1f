"""Joins the API processes of one `vllm serve`, as under data parallelism.

Their parent kills them as it ends, before they could report, and it alone knows whether an engine
core died. So it first tells each, over a private Unix socket, and waits briefly for their reports.
"""

import atexit
import contextlib
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

import hushbeat
from hushbeat._hooks import contained, wrap_method

_SOCKET_VARIABLE = "HUSHBEAT_VLLM_SUPERVISOR"
_DEPLOYMENT_VARIABLE = "HUSHBEAT_DEPLOYMENT_ID"
# As long as closing a session can take.
_PATIENCE_SECONDS = 0.5

_STOPPED, _FAILED, _UNKNOWN = b"s", b"f", b"u"

_open: list[tuple[socket.socket, "tempfile.TemporaryDirectory[str]"]] = []


@contained
def install() -> None:
    """Prepares this process in case it starts API processes."""
    from vllm.v1.utils import APIServerProcessManager

    wrap_method(APIServerProcessManager, "__init__", _start_children)
    # Older versions call it `close`.
    stop = "shutdown" if hasattr(APIServerProcessManager, "shutdown") else "close"
    wrap_method(APIServerProcessManager, stop, _stop_children)


@contained
def follow(session: hushbeat.Session) -> None:
    """In an API process, closes `session` when its parent is about to kill it."""
    if address := os.environ.get(_SOCKET_VARIABLE):
        parent = socket.socket(socket.AF_UNIX)
        parent.connect(address)
        wait = threading.Thread(target=_await_ending, args=(parent, session), daemon=True)
        wait.start()


@contained
def _await_ending(parent: socket.socket, session: hushbeat.Session) -> None:
    with parent:
        ending = b""
        # A parent that was killed says nothing, and this process may go on serving.
        with contextlib.suppress(ConnectionError):
            ending = parent.recv(1)
        if ending == _STOPPED:
            session.note_cause("signal", signal=signal.SIGTERM)
        elif ending == _FAILED:
            session.note_cause("worker_failure", source="supervisor")
        if ending:
            session.close(None)


def _start_children(start: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
    _listen()
    start(*args, **kwargs)


def _stop_children(stop: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    # vLLM calls this in a `finally`, so the exception on its way out is the reason.
    _announce(sys.exc_info()[1])
    return stop(*args, **kwargs)


@contained
def _listen() -> None:
    if not os.environ.get(_DEPLOYMENT_VARIABLE):
        os.environ[_DEPLOYMENT_VARIABLE] = str(uuid.uuid4())
    folder = tempfile.TemporaryDirectory(prefix="hushbeat-")
    address = os.path.join(folder.name, "socket")
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    # Connections wait in the backlog until there is something to say.
    listener.listen(socket.SOMAXCONN)
    listener.setblocking(False)
    _open.append((listener, folder))
    os.environ[_SOCKET_VARIABLE] = address
    # When a start fails, vLLM leaves the children to an exit handler, which runs after this one.
    atexit.register(lambda: _announce(getattr(sys, "last_value", None)))


@contained
def _announce(reason: BaseException | None) -> None:
    if not _open:
        return
    # vLLM turns SIGTERM and SIGINT into SystemExit.
    ending = _UNKNOWN if reason is None else _FAILED if isinstance(reason, Exception) else _STOPPED
    listener, folder = _open.pop()
    with folder, listener, contextlib.ExitStack() as connections:
        children = []
        with contextlib.suppress(BlockingIOError):
            while True:
                children.append(connections.enter_context(listener.accept()[0]))
        for child in children:
            with contextlib.suppress(OSError):
                child.send(ending)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for child in children:
            child.settimeout(max(deadline - time.monotonic(), 0))
            # A child hangs up once it has reported.
            with contextlib.suppress(OSError):
                child.recv(1)
