"""Reports a diffusers pipeline and its calls."""

import functools
import sys
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import hushbeat
from hushbeat._hooks import attribute, built_in_manifest, contained, gpu_runtime, wrap_method

from ._call import Call
from ._pipeline import facts

__all__ = ["instrument"]

Pipeline = TypeVar("Pipeline")

_sessions: weakref.WeakKeyDictionary[object, hushbeat.Session] = weakref.WeakKeyDictionary()
_current_call: ContextVar[Call | None] = ContextVar("hushbeat_diffusers_call", default=None)


def instrument(pipeline: Pipeline, session: hushbeat.Session | None = None) -> Pipeline:
    """Reports `pipeline` as it is set up now, and each call of it from now on. Returns it.

    Without a `session`, it reports as the product `diffusers`, to `HUSHBEAT_ENDPOINT` if that is
    set. Outputs, callbacks and exceptions stay as they are, and so do other pipelines.

        pipeline = instrument(DiffusionPipeline.from_pretrained("google/ddpm-cifar10-32"))
        image = pipeline(num_inference_steps=20).images[0]
    """
    _instrument(pipeline, session)
    return pipeline


@contained
def _instrument(pipeline: object, session: hushbeat.Session | None) -> None:
    # Standard and modular pipelines share no base class, but both have this.
    if not hasattr(type(pipeline), "components"):
        raise TypeError("this is no pipeline")
    session = session or _default_session()
    if not session.is_on or _sessions.get(pipeline) is session:
        return
    # Python looks `__call__` up on the class. A subclass for each pipeline would break pickling,
    # and diffusers' lookups by class.
    wrap_method(type(pipeline), "__call__", _call)
    if hasattr(type(pipeline), "progress_bar"):
        wrap_method(type(pipeline), "progress_bar", _progress_bar)
    _sessions[pipeline] = session
    load = session.visual_load(**facts(pipeline))
    load.succeed(load=None)  # It was loaded before, in a time that nobody measured.
    weakref.finalize(pipeline, load.unload).atexit = False


@functools.cache
def _default_session() -> hushbeat.Session:
    return hushbeat.start(
        built_in_manifest("diffusers"),
        version=attribute(sys.modules.get("diffusers"), "__version__"),
        cuda_version=gpu_runtime(),
        backend="diffusers",
        ingress="visual_gen_class",
    )


def _call(run: Callable[..., Any], pipeline: object, /, *args: Any, **kwargs: Any) -> Any:
    call = _begin_call(run, pipeline, args, kwargs)
    if call is None:
        return run(pipeline, *args, **kwargs)
    outer = _current_call.set(call)
    try:
        output = run(pipeline, *args, **kwargs)
    except BaseException as error:
        call.fail(error)
        raise
    finally:
        _current_call.reset(outer)
    call.succeed(output)
    return output


@contained
def _begin_call(
    run: Callable[..., Any], pipeline: object, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Call | None:
    session, outer = _sessions.get(pipeline), _current_call.get()
    # A subclass may call its parent's `__call__`, which is still one request.
    if session is None or (outer and outer.pipeline is pipeline):
        return None
    return Call(session, pipeline, run, args, kwargs)


def _progress_bar(make: Callable[..., Any], pipeline: object, /, *args: Any, **kwargs: Any) -> Any:
    """Pipelines run their denoising loop inside `self.progress_bar(...)`, shown or not.

    That marks the loop without a step callback, which many pipelines lack, and without hooks on
    the model, which `torch.compile` would have to trace.
    """
    bar, call = make(pipeline, *args, **kwargs), _current_call.get()
    if call is None or call.pipeline is not pipeline:
        return bar
    return call.watch_loop(bar, kwargs.get("total")) or bar
