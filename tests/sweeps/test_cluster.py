import os
import signal
import socket
import subprocess
import sys

import pytest

from adbench import sweeps
from adbench.comparison.settings import Settings
from adbench.errors import InputError
from adbench.loading import load_factory
from adbench.store import Store
from adbench.sweeps import cluster

distributed = pytest.importorskip("distributed")

# The first Dask worker to take up the task for dim=2 is killed in the middle of it.
MODEL = """
import os, pathlib, signal
import numpy as np
import adbench

def loglik(x, data):
    return -np.sum(x**2)

def make(dim):
    killed = pathlib.Path(__file__).with_name("killed")
    if os.getpid() != {client} and dim == 2 and not killed.exists():
        killed.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return adbench.LogDensity(loglik, dim=dim)
"""


@pytest.fixture
def dask_cluster(tmp_path):
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=0, protocol="tcp", **local) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--no-nanny", "--nthreads=1", "--host=127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0", f"--local-directory={tmp_path}"]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        try:
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.long
def test_a_sweep_survives_a_killed_worker_and_stores_each_run_once(dask_cluster, tmp_path, require):
    require("jax")
    address, workers = dask_cluster
    (tmp_path / "model.py").write_text(MODEL.format(client=os.getpid()))
    factory, store = load_factory(f"{tmp_path}/model.py:make"), Store(tmp_path / "out")

    def run():
        return sweeps.run(
            factory, {"dim": [2, 3]}, Settings(backends="jax"), store, name="m", scheduler=address
        )

    found = run()
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    assert found.table[["dim", "verdict"]].values.tolist() == [[2, "correct"], [3, "correct"]]
    assert sorted(found.run_ids) == sorted(each["id"] for each in store.runs())
    assert run().run_ids == found.run_ids


def test_a_scheduler_that_is_not_there_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unanswered.getsockname()[1]}", "nonsense://", " "):
            with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
                sweeps.run(
                    load_factory("loglik"),
                    {"dim": [2]},
                    Settings(),
                    Store(tmp_path),
                    name="m",
                    scheduler=address,
                )
