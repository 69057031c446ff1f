"""Threads, asyncio, forks, worker processes, and an environment that changes under them."""

import subprocess
from pathlib import Path

import pytest


def test_threads_and_tasks_lose_no_request(host):
    metrics = host.session("""
        import asyncio
        from concurrent.futures import ThreadPoolExecutor
        session = start()
        async def answer():
            with session.llm_request() as request:
                await asyncio.sleep(0)
                request.succeed(generated_tokens=2)
        async def serve():
            await asyncio.gather(*(answer() for _ in range(500)))
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda _: asyncio.run(serve()), range(8)))
    """)["usage"]["llm"]["metrics"]
    assert (metrics["requests"], metrics["generatedTokens"]) == (4000, 8000)


def test_a_forked_child_neither_hangs_nor_speaks_for_its_parent(host):
    done = host.run("""
        import os
        session = start(interval=0.02)
        session.llm_load().succeed()
        for child in range(40):
            if os.fork() == 0:
                assert (session.id, session.is_on) == (None, False) and "forked" in session.status
                with session.llm_load():
                    session.record_llm(generated_tokens=1)
                session.opt_out()
                session.close(3)
                if child % 10 == 0:
                    start().record_llm(generated_tokens=5)
                sys.exit(4)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 4
        print(session.id)
    """)
    sessions = host.server.sessions()
    parent = sessions.pop(done.stdout.strip())
    assert (parent["exit_report"]["exitCode"], parent["usage"]["llm"]["metrics"]["requests"]) == (
        0,
        0,
    )
    assert [child["exit_report"]["exitCode"] for child in sessions.values()] == [4] * 4


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_worker_process_has_a_session_of_its_own(host, method):
    script = """
        import multiprocessing
        def work(parents):
            parents.record_llm(generated_tokens=100)
            start().record_llm(generated_tokens=5)
        if __name__ == "__main__":
            session = start()
            session.record_llm(generated_tokens=1)
            worker = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=[session])
            worker.start()
            worker.join()
            assert worker.exitcode == 0
    """
    host.run(script, method)
    endings = {
        session["usage"]["llm"]["metrics"]["generatedTokens"]: session["exit_report"][
            "terminationKind"
        ]
        for session in host.server.sessions().values()
    }
    assert endings == {1: "clean", 5: "unknown"}


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_no_thread_of_ours_reads_the_environment(host, scheme):
    shim = host.home / "getenv.so"
    source = Path(__file__).with_name("loud_getenv.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, source], check=True)
    nvidia_smi = host.home / "nvidia-smi"
    nvidia_smi.write_text(
        "#!/bin/sh\necho 'GPU-a, 81559, 570.8, 9.0, NVIDIA H100'\n"
        "echo 'GPU-b, [N/A], 570.8, 12.1, NVIDIA GB10'"
    )
    nvidia_smi.chmod(0o755)
    script = """
        import ctypes, threading, time
        session = start(interval=0.01)
        session.llm_load().succeed()
        time.sleep(0.5)
        threading.Thread(target=ctypes.CDLL(None).getenv, args=[b"ON_PURPOSE"]).start()
    """
    done = host.run(
        script,
        LD_PRELOAD=str(shim),
        PATH=str(host.home),
        CUDA_VISIBLE_DEVICES="1",
        HUSHBEAT_ENDPOINT=f"{scheme}://localhost:{host.server.server_port}",
    )
    assert done.stderr.splitlines()[1:] == ["getenv off the main thread: ON_PURPOSE"]
    if scheme == "http":
        initial = host.server.session()["initial_report"]
        gpus = [initial[name] for name in ("gpuCount", "gpuName", "gpuMemoryMB")]
        assert gpus == [1, "NVIDIA GB10", 0]
        hardware = host.server.session()["usage"]["hardware"]
        assert (hardware["driverMajorVersion"], hardware["computeCapability"]) == (570, "12.1")
