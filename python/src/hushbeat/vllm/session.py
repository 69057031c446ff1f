"""The one session of a process that serves vLLM's API."""

import functools
import sys

import hushbeat
from hushbeat._hooks import attribute, built_in_manifest, gpu_runtime, logger

from . import supervisor

_log = logger(__name__)


@functools.cache
def current() -> hushbeat.Session:
    """Starts the session on first use. It has no default endpoint."""
    is_server = sys.argv[1:2] == ["serve"] or sys.argv[0].endswith("api_server.py")
    session = hushbeat.start(
        built_in_manifest("vllm"),
        version=attribute(sys.modules.get("vllm"), "__version__"),
        cuda_version=gpu_runtime(),
        backend="vllm",
        ingress="cli_serve" if is_server else "unknown",
        notice=_log.info,
    )
    # vLLM tells a stat logger nothing of a request that it refuses, or whose caller leaves.
    session.unobserved("errors", "cancellations")
    if session.is_on:
        supervisor.follow(session)
    else:
        _log.info("hushbeat: %s", session.status)
    return session
