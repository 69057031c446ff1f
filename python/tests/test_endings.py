"""The ending that is reported is the true one, and the process ends as it would have."""

import pytest

LOADED = "session = start(); session.llm_load().succeed()\n"
CTRL_C = "import os, signal, time; os.kill(os.getpid(), signal.SIGINT); time.sleep(60)"


def ending(session):
    report = session["exit_report"]
    code = report["exitCode"] if report["exitCodeKnown"] else None
    return report["terminationKind"], code, report["signalNumber"]


@pytest.mark.parametrize("opening", ["if True:", "with session:"])
@pytest.mark.parametrize(
    ("last_words", "code", "expected"),
    [
        ("pass", 0, ("clean", 0, 0)),
        ("sys.exit()", 0, ("clean", 0, 0)),
        ("sys.exit(3)", 3, ("exception", 3, 0)),
        ("raise SystemExit(-1)", 255, ("exception", 255, 0)),
        ("sys.exit('no such model')", 1, ("exception", 1, 0)),
        ("1 / 0", 1, ("exception", 1, 0)),
        (CTRL_C, -2, ("signal", 130, 2)),
        ("session.close(7); session.close(8)", 0, ("exception", 7, 0)),
        ("session.close()", 0, ("clean", 0, 0)),
        ("session.close(None)", 0, ("unknown", None, 0)),
        ("session.note_cause('worker_failure', signal=9)", 0, ("worker_failure", 137, 9)),
    ],
)
def test_each_way_to_end(host, opening, last_words, code, expected):
    script = f"{LOADED}{opening}\n    {last_words}"
    notice, *traceback = host.run(script, code=code).stderr.splitlines()
    assert ending(host.server.session()) == expected
    assert "telemetry is on" in notice
    assert traceback == host.run(script, code=code, DO_NOT_TRACK="1").stderr.splitlines()


def test_an_exception_that_was_handled_is_no_ending(host):
    script = LOADED + "import code; code.InteractiveInterpreter().runsource('1 / 0')"
    assert ending(host.session(script)) == ("clean", 0, 0)


def test_a_thread_cannot_know_the_exit_code(host):
    session = host.session("""
        import threading
        def serve():
            with start():
                1 / 0
        threading.Thread(target=serve).start()
    """)
    assert ending(session) == ("exception", None, 0)


@pytest.mark.parametrize(
    ("during_load", "code", "kind", "failures"),
    [("1 / 0", 1, "exception", 1), (CTRL_C, -2, "signal", 0)],
)
def test_an_end_during_the_load_names_its_phase(host, during_load, code, kind, failures):
    script = f"with start().llm_load('LlamaForCausalLM', quantization='none'):\n    {during_load}"
    session = host.session(script, code=code)
    report = session["exit_report"]
    assert (report["terminationKind"], report["lifecyclePhase"]) == (kind, "model_initialization")
    assert report["llmInitializationFailures"] == failures
    assert session["initial_report"]["architectureClassName"] == "LlamaForCausalLM"
    assert "quantizationAlgo" in session["initial_report"]["llmApiConfigMetaJson"]


def test_importing_and_starting_hook_nothing(host):
    host.python(
        "-c",
        """
import os, signal, sys
def hooks():
    return [signal.getsignal(n) for n in signal.valid_signals()], sys.exit, sys.excepthook
before, modules = hooks(), set(sys.modules)
import hushbeat
assert len(os.listdir("/proc/self/task")) == 1
foreign = {name for name in set(sys.modules) - modules if not name.startswith("hushbeat")}
assert foreign <= {"__future__", "atexit"}, foreign
assert hushbeat.start("manifest.json").is_on
assert hooks() == before
""",
    )


def test_other_threads_run_while_it_waits_for_a_collector_that_hangs(host):
    host.server.may_answer.clear()
    host.run("""
        import threading, time
        # Without this, the other thread could also run just before or after the call.
        sys.setswitchinterval(1000)
        session, ticks = start(), []
        def tick():
            while True:
                time.sleep(0.001)
                ticks.append(1)
        threading.Thread(target=tick, daemon=True).start()
        before = len(ticks)
        session.close(1)
        assert len(ticks) > before
    """)
    assert ending(host.server.session()) == ("exception", 1, 0)


def test_every_session_that_is_open_is_closed_at_exit(host):
    host.run("for _ in range(3): start()\nsys.exit(4)", code=4)
    assert [ending(s) for s in host.server.sessions().values()] == [("exception", 4, 0)] * 3
