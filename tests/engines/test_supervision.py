"""The sidecar in a terminal, and as a container's first process."""

import os
import pty
import signal
import sys
from pathlib import Path

from harness import AS_FIRST_PROCESS, BINARIES, child_of, wait_for

RUN = [str(BINARIES / "hushbeat"), "run", "--"]

# Says who sent each signal: 0 is the terminal.
LISTENER = """
import os, signal
signals = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("in the foreground:", os.tcgetpgrp(0) == os.getpgrp(), flush=True)
print("read", input(), flush=True)
while (got := signal.sigwaitinfo(signals)).si_signo == signal.SIGINT:
    print("interrupted by", "the sidecar" if got.si_pid else "the terminal", flush=True)
print("done")
"""


def test_the_engine_has_the_terminal_and_gets_each_interrupt_once(environment):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(RUN[0], [*RUN, sys.executable, "-c", LISTENER], environment)
    shown = ""

    def read_until(text):
        nonlocal shown
        while text not in shown:
            shown += os.read(terminal, 1024).decode()

    read_until("in the foreground: True")
    os.write(terminal, b"typed\n")
    read_until("read typed")
    # While the sidecar is suspended, the terminal's signal cannot merge with a copy of it.
    os.kill(pid, signal.SIGSTOP)
    os.write(terminal, b"\x03")
    read_until("interrupted by the terminal")
    os.kill(pid, signal.SIGCONT)
    os.kill(pid, signal.SIGTERM)
    read_until("done")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 0
    assert shown.count("interrupted") == 1


def test_as_the_first_process_it_reaps_orphans_and_passes_on_a_stop(start):
    script = "(true &); (true &); echo orphaned; exec sleep 1000"
    container = start(*AS_FIRST_PROCESS, *RUN, "sh", "-c", script)
    container.wait_until("the orphans", lambda: "orphaned" in container.log.read_text())
    sidecar = child_of(container.process.pid)
    children = Path(f"/proc/{sidecar}/task/{sidecar}/children")
    wait_for("the orphans to be reaped", lambda: len(children.read_text().split()) == 1)
    os.kill(sidecar, signal.SIGTERM)
    assert container.process.wait() == 143
