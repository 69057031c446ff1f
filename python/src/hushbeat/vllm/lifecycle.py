"""The entry point in `vllm.general_plugins`: how an engine starts and ends.

A stat logger is made only after a successful start, and is never told of the end. So this wraps
the methods of vLLM that do both. Each wrapper passes on arguments, results and exceptions as they
are.
"""

import atexit
import os
import signal
import sys
import weakref
from collections.abc import Callable
from typing import Any

import hushbeat
from hushbeat._hooks import attribute, contained, wrap_method

from . import session, supervisor
from .config import facts

_running: weakref.WeakKeyDictionary[object, hushbeat.LlmLoad] = weakref.WeakKeyDictionary()
_has_reported_engine = False


@contained
def install() -> None:
    """Runs in every process of vLLM, so it imports nothing, and waits for a server to be set up."""
    has_destination = os.environ.get("HUSHBEAT_ENDPOINT") or os.environ.get("HUSHBEAT_LOCAL")
    arguments = sys.modules.get("vllm.engine.arg_utils")
    if has_destination and arguments:
        wrap_method(arguments.AsyncEngineArgs, "create_engine_config", _create_config)


@contained
def report_unwatched_engine(config: object) -> None:
    """Reports an engine that started out of the wrappers' sight. Its ending cannot be known."""
    if not _has_reported_engine and (load := _begin_load(config)):
        load.succeed()
        atexit.register(session.current().close, None)


def _create_config(create: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        config = create(*args, **kwargs)
    except Exception:
        _report_bad_config()
        raise
    _watch_engines()
    supervisor.install()
    return config


@contained
def _report_bad_config() -> None:
    session.current().llm_load().fail("config")


@contained
def _watch_engines() -> None:
    from vllm.v1.engine.async_llm import AsyncLLM

    wrap_method(AsyncLLM, "shutdown", _stop_engine)
    wrap_method(AsyncLLM, "__init__", _start_engine)


def _start_engine(start: Callable[..., None], engine: object, /, *args: Any, **kwargs: Any) -> None:
    config = args[0] if args else kwargs.get("vllm_config")
    load = _begin_load(config)
    if load is None:
        return start(engine, *args, **kwargs)
    with load:
        try:
            start(engine, *args, **kwargs)
        except KeyboardInterrupt as interrupt:
            # This is how `vllm serve` handles SIGTERM until it serves.
            if interrupt.args == ("terminated",):
                session.current().note_cause("signal", signal=signal.SIGTERM)
            raise
        # The engine core has now resolved sizes such as `block_size` and `max_model_len`.
        _describe(load, config)
        _running[engine] = load


@contained
def _begin_load(config: object) -> hushbeat.LlmLoad:
    global _has_reported_engine
    _has_reported_engine = True
    load = session.current().llm_load()
    _describe(load, config)
    return load


@contained
def _describe(load: hushbeat.LlmLoad, config: object) -> None:
    load.describe(**facts(config))


def _stop_engine(stop: Callable[..., Any], engine: object, /, *args: Any, **kwargs: Any) -> Any:
    _note_ending(engine)
    return stop(engine, *args, **kwargs)


@contained
def _note_ending(engine: object) -> None:
    """vLLM exits with 0 after its engine core has died, so the exit code cannot tell."""
    # vLLM stops an engine several times, and after the first it always looks dead.
    load = _running.pop(engine, None)
    if load is None:
        return
    load.unload()
    is_dead = attribute(engine, "engine_core.resources.engine_dead")
    outputs = attribute(engine, "output_handler")
    if is_dead is None:
        atexit.register(session.current().close, None)
    elif is_dead:
        session.current().note_cause("worker_failure", source="supervisor", **_core_status(engine))
    elif outputs and outputs.done() and not outputs.cancelled():
        # The task that reads the core's outputs returns only when it has crashed.
        session.current().note_cause("exception")


def _core_status(engine: object) -> dict[str, Any]:
    """The signal or exit code of the core that died, where this process is its parent."""
    manager = attribute(engine, "engine_core.resources.engine_manager")
    name = attribute(manager, "failed_proc_name")
    for process in attribute(manager, "processes", []):
        if process.name == name and (code := process.exitcode) is not None:
            return {"signal": -code} if code < 0 else {"exit_code": code}
    return {}
