"""What the integrations share: ways to read and wrap another library without harming it."""

import functools
import json
import logging
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from hushbeat import _native

P = ParamSpec("P")
R = TypeVar("R")


def logger(module: str) -> logging.Logger:
    """The logger for a module of this package."""
    # `vllm serve` silences the root logger. A child of vLLM's own has its format and destination.
    return logging.getLogger("vllm.hushbeat" if module.startswith("hushbeat.vllm") else "hushbeat")


def contained(function: Callable[P, R]) -> Callable[P, R | None]:
    """Makes `function` return None instead of raising, and logs its first failure."""
    has_failed = False

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R | None:
        nonlocal has_failed
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if not has_failed:
                has_failed = True
                # The message is left out: it may quote a prompt or a path.
                where, kind = function.__qualname__, type(error).__name__
                message = "hushbeat: %s raised %s, so reports may lack figures"
                logger(function.__module__).warning(message, where, kind)
            return None

    return call


def attribute(root: object, path: str, default: Any = None) -> Any:
    """The value at a dotted path, or `default` if this version of the library has none."""
    try:
        return functools.reduce(getattr, path.split("."), root)
    except Exception:
        return default


def wrap_method(owner: type, name: str, around: Callable[..., Any]) -> None:
    """Makes `owner.name(...)` call `around(original, self, ...)`, unless it already does."""
    original = getattr(owner, name)
    if getattr(original, "_hushbeat_around", None) is around:
        return

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs)

    method._hushbeat_around = around  # type: ignore[attr-defined]
    setattr(owner, name, method)


def gpu_runtime() -> Any:
    """The version of CUDA or ROCm that the host's PyTorch was built with."""
    build = attribute(sys.modules.get("torch"), "version")
    rocm = attribute(build, "hip")
    return f"rocm{rocm}" if rocm else attribute(build, "cuda")


def built_in_manifest(name: str) -> dict[str, Any]:
    """The manifest of a product that every collector knows."""
    text = _native.built_in_manifest(name)
    if text is None:
        raise LookupError(f"no built-in manifest is called {name}")
    manifest: dict[str, Any] = json.loads(text)
    return manifest
