"""Starting and closing a session."""

from __future__ import annotations

import sys

from hushbeat import _config, _ending, _native

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import EllipsisType
    from typing import Any

    from typing_extensions import Self, Unpack

    from hushbeat._keywords import Options


class Session(_native.Session):
    """One process's telemetry, from `start` until it closes.

    It closes at the end of a `with` block, or else as the process exits:

        session = hushbeat.start("manifest.json", version="1.0.0")
        session.record_llm("chat_completions", prompt_tokens=12, generated_tokens=40)
    """

    _never_started: str | None = None
    _is_strict = False

    @property
    def status(self) -> str:
        """`on` or `off`, each cause, and the endpoint, in one line."""
        return f"off ({self._never_started})" if self._never_started else self._status

    def close(self, code: int | EllipsisType | None = ..., *args: object, **kwargs: object) -> None:
        """Sends the last report, in half a second at most. Only the first call counts.

        `code` is the process's exit code, or `None` if that is not known. Without it, the session
        ends in the exception that is being raised or handled, or else cleanly.
        """
        if code is ...:
            _ending.close_for([self], sys.exc_info()[1])
            return
        is_code = type(code) is int and 0 <= code < 1 << 32
        if self._is_strict and (args or kwargs or not (is_code or code is None)):
            raise ValueError("hushbeat: `close` takes an exit code or None")
        _ending.close([self], code if is_code else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _ending.close_for([self], error)

    def __repr__(self) -> str:
        return f"<hushbeat.Session: {self.status}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy in another process is off, as a forked one is, so a model can be pickled whole."""
        return _off, ("this is a copy, and the session is its original's",)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def start(
    manifest: _config.Manifest = "",
    version: str = "",
    *extra: object,
    notice: Callable[[str], object] | None = None,
    strict: bool = False,
    **options: Unpack[Options],
) -> Session:
    """Starts reporting, if the operator allows it, and says so in one line on standard error.

        session = hushbeat.start("manifest.json", version="1.0.0", notice=logger.info)

    `manifest` is the product's reviewed allowlist: a JSON file's path, or a dict. `notice` takes
    the line in place of standard error. With `strict`, which is for tests, a broken manifest and
    every later bad argument raise. It never waits on the network.
    """
    strict = strict is True
    try:
        if strict and extra:
            raise TypeError("hushbeat: `start` takes its options as keywords")
        text = _config.read_manifest(manifest)
        if strict:
            _native.format_manifest(text)
        session = Session(_config.configure(text, version, strict, dict(options)))
    except Exception as error:
        if strict:
            raise
        return _off(str(error) if type(error) is ValueError else "its options cannot be read")
    session._is_strict = strict
    if session._notice is not None:
        _ending.close_at_exit(session)
        _announce(session._notice, notice)
    return session


def _off(cause: str) -> Session:
    session = Session(_native.Config("", "", False))
    session._never_started = cause
    return session


def _announce(line: str, notice: Callable[[str], object] | None) -> None:
    """The operator is told even if the host's own log fails."""
    for tell in (notice, lambda line: sys.stderr.write(f"{line}\n")):
        try:
            if tell is not None:
                tell(line)
                return
        except Exception:
            continue
