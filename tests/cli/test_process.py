"""What shows only in a process of its own: imports, file descriptors and signals."""

import json
import os
import signal
import subprocess
import sys
import threading

import psutil

from adbench.cli import background
from adbench.store import Store
from tests.reports import samples

COMMAND = [sys.executable, "-m", "adbench"]

NOISY = """
import atexit, os, sys
import numpy as np

print("noise on import")
os.write(1, b"noise on the descriptor")
sys.__stdout__.write("noise on the first stream")
atexit.register(print, "noise at exit")

def loglik(x, data):
    print("noise in the call")
    return -np.sum(x**2)
"""


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "adbench", "compare", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "matplotlib", "torch", "jax", "juliacall", "fastapi"}


def test_stdout_is_json_alone_whatever_the_model_prints(tmp_path, require):
    require("jax")
    (tmp_path / "model.py").write_text(NOISY)
    arguments = ["check", "model.py:loglik", "--dim", "1", "--at", "1", "--backends", "jax", "--json"]
    done = subprocess.run(COMMAND + arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["summary"][0]["verdict"] == "correct"
    assert all(f"noise {where}" in done.stderr for where in ("on import", "on the descriptor", "at exit"))


def test_ctrl_c_leaves_no_traceback_and_no_process(tmp_path, require):
    require("jax")
    with subprocess.Popen(
        [*COMMAND, "compare", "loglik", "--backends", "jax"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        children = []
        while not children and process.stderr.readline():
            children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        rest = process.stderr.read()
    assert children
    assert (process.returncode, rest.splitlines()[-1]) == (130, "Interrupted.")
    assert "Traceback" not in rest
    assert not psutil.wait_procs(children, timeout=10)[1]


def test_an_ascii_terminal_gets_readable_units(tmp_path):
    Store(tmp_path).save(samples.mixed())
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"176 us" in subprocess.check_output([*COMMAND, "show", "--out", tmp_path], env=environment)


def test_timing_waits_for_the_background_load(monkeypatch):
    release, events = threading.Event(), []
    monkeypatch.setattr(background, "_load", lambda: release.wait() and events.append("loaded"))
    progress = background.loading_reports(events.append)
    progress("Starting a")
    progress("Starting b")
    threading.Timer(0.05, release.set).start()
    progress("Timing the gradient")
    assert events == ["Starting a", "Starting b", "Timing the gradient", "loaded"]
