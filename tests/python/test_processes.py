"""Threads, forks, Ctrl-C and imports, most of them in a process of their own."""

import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kgen
import numpy as np
import pytest
import torch

# It has a workspace, and enough work for the pool.
NORMALISE = "func f(x: f32[n]) { return x / max(x) }"


def test_no_framework_is_imported(run_python):
    assert "[2.]" in run_python("""
        import sys, numpy, kgen
        print(kgen.compile("func f(x: f64[1]) { return x + x }")(numpy.ones(1)))
        assert not {"torch", "jax", "ml_dtypes"} & sys.modules.keys()
    """)


def test_threads_compile_and_call_at_once():
    shared = kgen.compile(NORMALISE)

    def work(number):
        own = kgen.compile(f"func f(x: f32[n]) {{ return x + {number} }}")
        x = np.full(number << 15, 4, np.float32)
        return all((own(shared(x)) == 1 + number).all() for _ in range(30))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1, 5)))


def test_a_launch_releases_the_gil():
    program = kgen.compile(NORMALISE)
    x, others_ran, go = np.ones(1 << 20, np.float32), [], threading.Lock()
    out = x.copy()
    go.acquire()
    other = threading.Thread(target=lambda: others_ran.append(go.acquire()))
    interval = sys.getswitchinterval()
    # The GIL now changes hands only when it is given up.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.release()
        assert any(program(x, out=out) is out and others_ran for _ in range(10000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_compile_releases_the_gil_and_ctrl_c_ends_the_wait(run_python, tmp_path):
    """The worker starts only once Python has seen the interrupt, so a held GIL would hang."""
    folder = Path(kgen.__file__).parent
    real = next(folder.glob("*/kgen-llvm"))
    worker = tmp_path / "worker"
    worker.write_text(
        textwrap.dedent(f"""\
            #!/bin/sh
            touch {tmp_path}/started
            until [ -e {tmp_path}/interrupted ] || [ ! -d {tmp_path} ]; do sleep 0.02; done
            exec {real}
        """)
    )
    worker.chmod(0o700)
    code = f"""
        import os, pathlib, signal, threading, time, numpy, kgen
        folder = pathlib.Path({str(tmp_path)!r})
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt():
            while not (folder / "started").exists():
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            kgen.compile({NORMALISE!r})
        except KeyboardInterrupt:
            (folder / "interrupted").touch()
            print(kgen.compile({NORMALISE!r})(numpy.float32([1, 2])))
    """
    assert run_python(code, KGEN_LLVM=str(worker)) == "[0.5 1. ]\n"


def test_forks_while_another_thread_launches(run_python):
    code = f"""
        import os, signal, threading, numpy, kgen
        program, x = kgen.compile({NORMALISE!r}), numpy.full(1 << 20, 2, numpy.float32)
        def launch():
            while True:
                program(x)
        threading.Thread(target=launch, daemon=True).start()
        for turn in range(20):
            if not os.fork():
                signal.alarm(60)
                own = program if turn else kgen.compile("func f(x: f32[n]) {{ return x - 1 }}")
                os._exit(0 if (own(x) == 1).all() else 1)
            assert os.wait()[1] == 0
        print("done")
    """
    assert run_python(code, KGEN_NUM_THREADS="2") == "done\n"


def test_a_program_reaches_a_spawned_process(run_python):
    assert "[0.5 1. ]" in run_python(f"""
        import multiprocessing, numpy, kgen
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(kgen.compile({NORMALISE!r}), [numpy.float32([1, 2])]))
    """)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("openmp", [False, True])
def test_the_workers_of_a_data_loader(openmp):
    program = kgen.compile(NORMALISE, kgen.Device("cpu", threads=2, openmp=openmp))
    rows = [torch.full((1 << 18,), 3.0)] * 2
    program(rows[0])
    loader = torch.utils.data.DataLoader(
        rows, None, collate_fn=program, num_workers=1, multiprocessing_context="fork", timeout=60
    )
    assert [row.sum().item() for row in loader] == [1 << 18] * 2
