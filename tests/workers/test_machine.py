import queue
import subprocess
import sys
import threading

import pytest

from adbench.errors import CancelledError, InputError
from adbench.workers import machine


@pytest.fixture(autouse=True)
def own_lock(tmp_path, monkeypatch):
    monkeypatch.setenv(machine.LOCK_VARIABLE, str(tmp_path / "lock"))


def must_not_wait(message):
    pytest.fail(f"it waited: {message}")


def why_it_waits(turn):
    """Try to take `turn`, and cancel once it says that it waits."""
    said, cancel = [], threading.Event()
    with pytest.raises(CancelledError), turn(lambda message: (said.append(message), cancel.set()), cancel):
        pytest.fail("it did not wait")
    return said[0]


def test_runs_compute_side_by_side():
    with machine.computing(must_not_wait), machine.computing(must_not_wait):
        assert "only one is timed" in why_it_waits(machine.alone)


def test_a_timed_run_in_another_process_holds_all_others_until_it_dies():
    script = "from adbench import machine\nwith machine.alone(print): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        assert "being timed" in why_it_waits(machine.computing)
        assert "only one is timed" in why_it_waits(machine.alone)
        other.kill()
    with machine.alone(must_not_wait):
        pass


def test_a_run_that_waits_to_be_timed_goes_before_later_work():
    events = queue.Queue()

    def be_timed():
        with machine.alone(events.put):
            events.put("timed")

    with machine.computing(must_not_wait):
        waiter = threading.Thread(target=be_timed)
        waiter.start()
        assert events.get(timeout=30).startswith("Waiting")
        assert why_it_waits(machine.computing).startswith("Waiting")
    assert events.get(timeout=30) == "timed"
    waiter.join()


def test_a_lock_that_cannot_be_made_names_the_way_out(tmp_path, monkeypatch):
    monkeypatch.setenv(machine.LOCK_VARIABLE, str(tmp_path / "no" / "lock"))
    with pytest.raises(InputError, match="ADBENCH_LOCK"), machine.computing(print):
        pass
