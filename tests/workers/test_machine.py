import fcntl
import os
import subprocess
import sys
import threading

import pytest

import adbench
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


def test_a_timed_run_in_another_process_is_named_and_holds_all_others_until_it_dies():
    script = "from adbench.workers import machine\nwith machine.alone(print): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        for turn in (machine.give_way, machine.alone):
            assert f"being timed, in process {other.pid} of" in why_it_waits(turn)
        other.kill()
    with machine.alone(must_not_wait):
        pass


def test_the_users_function_runs_without_the_lock():
    def f(x, data):
        with machine.alone(must_not_wait):
            raise RuntimeError("the lock was free")

    with pytest.raises(InputError, match="the lock was free"):
        adbench.check(adbench.LogDensity(f, dim=1), "jax")


def test_the_lock_is_open_for_writing_as_a_network_file_system_needs(monkeypatch):
    modes, flock = set(), fcntl.flock

    def watched(file, operation):
        modes.add(fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE)
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", watched)
    for _ in ("new", "existing"):
        with machine.alone(must_not_wait):
            pass
    assert modes == {os.O_RDWR}


def test_a_lock_that_cannot_be_made_names_the_way_out(tmp_path, monkeypatch):
    monkeypatch.setenv(machine.LOCK_VARIABLE, str(tmp_path / "no" / "lock"))
    with pytest.raises(InputError, match="ADBENCH_LOCK"):
        machine.give_way(print)


def test_a_link_in_the_locks_place_is_not_written_through(tmp_path):
    (tmp_path / "thesis").write_text("years of work")
    (tmp_path / "lock").symlink_to(tmp_path / "thesis")
    with pytest.raises(InputError, match="ADBENCH_LOCK"), machine.alone(print):
        pass
    assert (tmp_path / "thesis").read_text() == "years of work"
