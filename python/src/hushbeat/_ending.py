"""How a process ends, told without a signal handler, an exception hook or a patched `sys.exit`."""

from __future__ import annotations

import atexit
import os
import sys

from hushbeat import _native

TYPE_CHECKING = False  # Importing `typing` would take longer than all the rest.
if TYPE_CHECKING:
    from collections.abc import Sequence

SIGINT = 2
# What a shell reports of a process that Ctrl-C ended.
INTERRUPTED_CODE = 128 + SIGINT

# They are kept here, so that a session outlives the name that the host gave it.
_open: set[_native.Session] = set()
# A child of multiprocessing inherits this module, but not its exit handler.
_handled_pid: int | None = None


def close(sessions: Sequence[_native.Session], code: int | None) -> None:
    _native.close_all(sessions, code)
    _open.difference_update(sessions)


def close_for(sessions: Sequence[_native.Session], error: BaseException | None) -> None:
    """Closes them as `error`, or its absence, would end the process."""
    code = None
    if error is None:
        code = 0
    elif isinstance(error, SystemExit):
        code = _exit_code(error.code)
    elif isinstance(error, KeyboardInterrupt):
        code = INTERRUPTED_CODE
        for session in sessions:
            session.note_cause("signal", signal=SIGINT)
    elif isinstance(error, Exception):
        code = 1
        for session in sessions:
            session.note_cause("exception")
    # What leaves another thread says nothing of how the process exits.
    close(sessions, code if error is None or _is_main_thread() else None)


def close_at_exit(session: _native.Session) -> None:
    global _handled_pid
    _open.add(session)
    if _handled_pid == os.getpid():
        return
    _handled_pid = os.getpid()
    if _is_worker_process():
        from multiprocessing.util import Finalize

        # Such a process may leave by `os._exit`, past every other exit handler.
        Finalize(None, _at_worker_exit, exitpriority=-1)
    else:
        atexit.register(_at_exit, getattr(sys, "last_value", None))


def _at_exit(earlier_error: BaseException | None) -> None:
    sessions = list(_open)
    # The interpreter leaves here what ended it. So do a prompt and some tools, but they go on.
    error = getattr(sys, "last_value", None)
    if error is earlier_error or hasattr(sys, "ps1") or not _reached_the_top(error):
        error = None
    if error is not None:
        close_for(sessions, error)
    elif not _native.close_at_exit(sessions):
        close(sessions, None)


def _at_worker_exit() -> None:
    # Newer versions of Python have handled the worker's exception by now, so none is no proof.
    error = sys.exc_info()[1]
    if error is None:
        close(list(_open), None)
    else:
        close_for(list(_open), error)


def _reached_the_top(error: BaseException | None) -> bool:
    traceback = None if error is None else error.__traceback__
    return traceback is not None and traceback.tb_frame.f_back is None


def _exit_code(code: object) -> int:
    """What `sys.exit(code)` exits with."""
    if code is None:
        return 0
    return code & (0xFFFF_FFFF if os.name == "nt" else 0xFF) if isinstance(code, int) else 1


def _is_main_thread() -> bool:
    threading = sys.modules.get("threading")
    return threading is None or threading.current_thread() is threading.main_thread()


def _is_worker_process() -> bool:
    process = sys.modules.get("multiprocessing.process")
    return process is not None and process.parent_process() is not None
