"""The user's function in the calling process: it may never return, or try to end the process."""

import contextlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import adbench


def spins(x, data):
    while True:
        x = x + 0.0


def sleeps(x, data):
    time.sleep(600)


def swallows(x, data):
    while True:
        with contextlib.suppress(Exception):
            sum(range(1000))


def refusal_of(function):
    with pytest.raises(adbench.InputError) as raised:
        adbench.check(adbench.LogDensity(function, dim=1), "jax", timeout=0.2)
    return str(raised.value)


@pytest.mark.parametrize("function", [spins, sleeps, swallows])
def test_a_function_that_never_returns_is_stopped_at_its_line(function):
    message = refusal_of(function)
    assert message.startswith(f"{__file__}:") and "not returned after 0.2 s" in message


def test_it_is_stopped_in_another_thread_too():
    with ThreadPoolExecutor(1) as threads:
        assert "not returned after" in threads.submit(refusal_of, spins).result(60)


def test_os_exit_is_put_back():
    before = os._exit
    assert "SystemExit" in refusal_of(lambda x, data: os._exit(0))
    assert os._exit is before


def test_ending_the_process_is_no_success(tmp_path):
    (tmp_path / "model.py").write_text("from os import _exit\n\ndef f(x, data):\n    _exit(0)\n")
    command = [sys.executable, "-m", "adbench", "check", "model.py:f", "--dim", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "model.py:4" in done.stderr
