"""Times work on a device without waiting for it."""

import sys
import time
from typing import Any

from hushbeat._hooks import attribute


class Clock:
    """A GPU runs behind the Python that feeds it, so there a mark is an event in its stream."""

    def __init__(self, device: object) -> None:
        self._device = device
        self._cuda = sys.modules["torch"].cuda if attribute(device, "type") == "cuda" else None

    def mark(self) -> Any:
        if self._cuda is None:
            return time.perf_counter()
        # An event would become part of the CUDA graph that is being captured.
        if self._cuda.is_current_stream_capturing():
            return None
        event = self._cuda.Event(enable_timing=True)
        event.record(self._cuda.current_stream(self._device))
        return event

    def is_idle(self) -> bool:
        """Whether the device has done all that it was given."""
        if self._cuda is None:
            return True
        if self._cuda.is_current_stream_capturing():
            return False
        return bool(self._cuda.current_stream(self._device).query())

    def seconds(self, start: Any, end: Any) -> float | None:
        """The time between two marks, or None if the device has not reached both."""
        if start is None or end is None:
            return None
        if self._cuda is None:
            return float(end - start)
        return start.elapsed_time(end) / 1000 if start.query() and end.query() else None
