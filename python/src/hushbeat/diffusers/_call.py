"""One call of a pipeline: what was asked for, what came of it, and how long each phase took."""

import inspect
import time
from collections.abc import Callable, Iterator
from typing import Any

import hushbeat
from hushbeat._hooks import attribute, contained

from . import _shape
from ._clock import Clock
from ._pipeline import modality


class Call:
    """Keeps the arguments only until the call ends, and records no value but sizes and counts."""

    def __init__(
        self,
        session: hushbeat.Session,
        pipeline: object,
        run: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        self.pipeline = pipeline
        self._session = session
        self._modality = modality(pipeline)
        parameters = list(inspect.signature(run).parameters.values())[1:]
        self._given = dict(zip((p.name for p in parameters), args, strict=False)) | kwargs
        self._defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        self._steps: int | None = None
        self._has_looped = False
        self._clock = Clock(attribute(pipeline, "_execution_device"))
        self._loop_start = self._loop_end = None
        self._start, self._wall_start = self._clock.mark(), time.perf_counter()

    @contained
    def watch_loop(self, bar: object, total: int | None) -> "_WatchedBar":
        """Of several loops, the phase spans all, and the steps are those of the longest."""
        if not self._has_looped:
            self._has_looped, self._loop_start = True, self._clock.mark()
        if total is not None:
            self._steps = max(self._steps or 0, total)
        return _WatchedBar(bar, self._end_loop)

    @contained
    def succeed(self, output: object) -> None:
        timings = self._timings()
        shape = self._asked_for()
        if (self._defaults | self._given).get("output_type") != "latent":
            # Pipelines round sizes, and take them from the model or an input image.
            shape |= _shape.of_output(output, self._modality) or {}
        self._session.record_visual(modality=self._modality, **shape, **timings)

    @contained
    def fail(self, error: BaseException) -> None:
        # Pipelines check their inputs first, and raise one of these.
        if isinstance(error, ValueError | TypeError) and not self._has_looped:
            self._session.record_visual(error="client", refused=True)
            return
        # The wire counts a caller that left, as by Ctrl-C, among the timeouts.
        kind = error if isinstance(error, Exception) else "timeout"
        self._session.record_visual(error=kind, modality=self._modality, **self._asked_for())

    @contained
    def _end_loop(self) -> None:
        self._loop_end = self._clock.mark()

    def _asked_for(self) -> dict[str, Any]:
        shape = _shape.of_arguments(self._defaults | self._given, self._modality)
        if self._steps is not None:
            shape["steps"] = self._steps
        shape["extra_keys"] = [name for name, value in self._given.items() if value is not None]
        return shape

    def _timings(self) -> dict[str, Any]:
        # Tensors may be returned while the GPU is still making them.
        whole = time.perf_counter() - self._wall_start if self._clock.is_idle() else None
        before = self._clock.seconds(self._start, self._loop_start)
        loop = self._clock.seconds(self._loop_start, self._loop_end)
        after = None
        if whole is not None and before is not None and loop is not None:
            after = max(whole - before - loop, 0)
        return {"pre_denoise": before, "denoise": loop, "post_denoise": after, "generation": whole}


class _WatchedBar:
    """A progress bar that says when its loop ends, as a context manager or as an iterable."""

    def __init__(self, bar: Any, on_end: Callable[[], object]) -> None:
        vars(self).update(_bar=bar, _on_end=on_end)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._bar, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._bar, name, value)

    def __len__(self) -> int:
        return len(self._bar)

    def __bool__(self) -> bool:
        return True

    def __enter__(self) -> Any:
        return self._bar.__enter__()

    def __exit__(self, *exception: object) -> Any:
        self._on_end()
        return self._bar.__exit__(*exception)

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._bar
        finally:
            self._on_end()

    def close(self) -> None:
        self._on_end()
        self._bar.close()
