"""Workers, through the cheapest runtime: a hand-written `gradient=` runs any Python in one."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

import adbench
from adbench.backends.pool import Pool
from adbench.errors import BackendError, InputError

TRIGGER = np.array([7.0])


def bowl(x, data):
    return -0.5 * x @ x


def doing(action):
    """A problem whose gradient is `action()` at TRIGGER, and the worker's process id elsewhere."""

    def gradient(x, data):
        return np.array([action() if x[0] == 7 else os.getpid()], dtype=float)

    return adbench.LogDensity(bowl, x0=[0.5], gradient=gradient)


def pid_of(prepared):
    return int(prepared([0.5])[1][0])


def ends(pid):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize(
    ("action", "cause", "words"),
    [
        (lambda: ctypes.string_at(0), "crash", "SIGSEGV"),
        (lambda: (os.write(2, b"last words"), os._exit(3)), "crash", "status 3.*last words"),
        (lambda: time.sleep(600), "timeout", "time budget of 2 s"),
        (lambda: np.empty(2**55), "out-of-memory", "allocate"),
        (lambda: sys.exit(1), "error", "SystemExit"),
        (lambda: 1 / 0, "error", r"ZeroDivisionError.*in <lambda>, line \d+"),
    ],
)
def test_a_failure_has_its_cause_and_the_next_call_works(pool, action, cause, words):
    with adbench.prepare(doing(action), "gradient", pool=pool, timeout=2) as prepared:
        with pytest.raises(BackendError, match=f"(?s){words}") as raised:
            prepared(TRIGGER)
        assert (raised.value.verdict, raised.value.cause) == ("failed", cause)
        assert prepared([0.5])[0] == -0.125


def test_stray_output_and_input_do_not_touch_the_protocol(pool, capfd):
    def chatter():
        print("x" * 200_000, flush=True)
        os.write(2, b"\xff" * 200_000)
        return len(sys.stdin.read()) + 42

    with adbench.prepare(doing(chatter), "gradient", pool=pool) as prepared:
        assert prepared(TRIGGER)[1] == [42]
    assert capfd.readouterr() == ("", "")


def test_a_warm_worker_is_reused_until_it_dies_or_grows():
    problem = doing(lambda: setattr(sys, "hoard", np.ones(20_000_000)) or 0)
    with Pool(growth_bytes=120_000_000) as pool:

        def next_pid(hoard=False):
            with adbench.prepare(problem, "gradient", pool=pool) as prepared:
                if hoard:
                    prepared(TRIGGER)
                return pid_of(prepared)

        first = next_pid()
        assert next_pid() == first
        os.kill(first, signal.SIGKILL)
        assert ends(first)
        second = next_pid(hoard=True)
        third = next_pid()
        assert len({first, second, third}) == 3 and ends(second)
    assert ends(third)
    with pytest.raises(InputError, match="pool is closed"):
        next_pid()


def test_a_worker_drops_what_a_run_prepared(pool):
    problem = doing(lambda: 0)
    with adbench.prepare(problem.with_data(np.ones(15_000_000)), "gradient", pool=pool) as prepared:
        worker = psutil.Process(pid_of(prepared))
        holding = worker.memory_info().rss
    assert holding - worker.memory_info().rss > 100_000_000


def test_a_worker_outlives_the_thread_that_started_it():
    made = []
    thread = threading.Thread(target=lambda: made.append(adbench.prepare(doing(lambda: 0), "gradient")))
    thread.start()
    thread.join()
    worker = made[0]._lease.current.pid
    assert pid_of(made[0]) == worker
    made.clear()
    assert ends(worker), "a prepared problem that is dropped ends its worker"


STUCK = """
import ctypes, os, subprocess, sys
import adbench

def gradient(x, data):
    child = subprocess.Popen(["sleep", "600"])
    with open("pids.part", "w") as file:
        print(os.getpid(), child.pid, file=file)
    os.rename("pids.part", "pids")
    ctypes.PyDLL(None).sleep(600)  # native code that holds the interpreter's lock

adbench.check(adbench.LogDensity(lambda x, data: x[0] ** 2, dim=1, gradient=gradient), "gradient")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can kill a worker that is stuck")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_its_parent(tmp_path, how):
    """The script has no main guard, and its folder holds a file named like a library."""
    (tmp_path / "script.py").write_text(STUCK)
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "numpy.py").write_text("raise SystemExit('not the library')")
    pids = tmp_path / "work" / "pids"
    with subprocess.Popen(
        [sys.executable, tmp_path / "script.py"],
        cwd=pids.parent,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        while not pids.exists():
            assert parent.poll() is None, parent.stderr.read()
            time.sleep(0.05)
        parent.send_signal(how)
    assert [ends(int(pid)) for pid in pids.read_text().split()] == [True, True]


def test_a_worker_loads_nothing_that_a_runtime_must_load_first():
    script = "import sys, adbench.backends.server; print({'numpy', 'hashlib', 'ssl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_large_vector_crosses_whole(pool):
    x = np.random.default_rng(0).normal(size=300_000)
    problem = adbench.LogDensity(bowl, x0=x, gradient=lambda x, data: -x)
    with adbench.prepare(problem, "gradient", pool=pool) as prepared:
        np.testing.assert_array_equal(prepared(2 * x)[1], -2 * x)


def test_a_worker_drops_the_allocators_settings_and_the_run_stores_what_it_keeps(monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    monkeypatch.setenv("MKL_CBWR", "AUTO")

    def gradient(x, data):
        return -x * (os.environ["MKL_CBWR"] == "AUTO" and "MALLOC_TRIM_THRESHOLD_" not in os.environ)

    result = adbench.check(adbench.LogDensity(bowl, x0=[0.5], gradient=gradient), "gradient")
    assert result.exit_status == 0 and result.environment["variables"]["MKL_CBWR"] == "AUTO"
