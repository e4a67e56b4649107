import dataclasses
import threading

import numpy as np
import pandas as pd
import pytest

import adbench
from adbench import sweeps
from adbench.backends import versions
from adbench.comparison.settings import Settings
from adbench.errors import CancelledError, InputError
from adbench.loading import load_factory
from adbench.store import Store

# Resuming does not depend on timing, which would take most of these tests' time.
CHECK = Settings(backends="torch", timed=False, points=[[0.5, -1.0]])


def squares(x, data):
    return np.sum(data * x**2)


def cubes(x, data):
    return np.sum(data * x**3)


def factory(rank, function=squares, weight=1.0):
    return adbench.LogDensity(function, np.array([weight, rank]), dim=2, name="model")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


@pytest.fixture
def sweep(store, pool, require):
    require("torch")

    def run(values, make=factory, settings=CHECK, **options):
        return sweeps.run(make, {"rank": values}, settings, store, name="model", pool=pool, **options)

    return run


def test_a_sweep_writes_one_long_table_a_plot_and_its_answer(store, pool, require):
    require("torch")
    grid = {"dim": [3, 2], "rows": [20]}
    found = sweeps.run(
        load_factory("loglik"), grid, Settings(backends="torch"), store, name="loglik", pool=pool
    )
    table = pd.read_csv(found.folder / "sweep.csv")
    assert table[["dim", "rows", "verdict"]].values.tolist() == [[2, 20, "correct"], [3, 20, "correct"]]
    assert [store.load(run).run["dim"] for run in table["run"]] == [2, 3]
    assert (table["seconds"] > 0).all()
    assert "time per call" in (found.folder / "sweep.svg").read_text()
    assert found.answer == "Fastest correct backend: torch from dim=2 to 3."
    assert found.answer in (found.folder / "crossovers.txt").read_text()
    assert found.exit_status == 0


def test_an_interrupted_sweep_keeps_what_it_has_and_resumes(sweep, store):
    cancel = threading.Event()
    with pytest.raises(CancelledError):
        sweep([1, 2], cancel=cancel, progress=lambda message: message.startswith("Stored") and cancel.set())
    (first,) = store.runs()
    (partial,) = store.root.glob("sweeps/*/sweep.csv")
    assert pd.read_csv(partial)["set_rank"].tolist() == [1]

    found = sweep([1, 2])
    assert (found.reused, found.run_ids[0], len(store.runs())) == (1, first["id"], 2)
    assert pd.read_csv(partial)["set_rank"].tolist() == [1, 2]


def test_nothing_stale_is_reused(sweep, monkeypatch):
    assert [sweep([1]).reused, sweep([1]).reused] == [0, 1]
    assert not sweep([1], lambda rank: factory(rank, function=cubes)).reused
    assert not sweep([1], lambda rank: factory(rank, weight=2.0)).reused
    assert not sweep([1], settings=dataclasses.replace(CHECK, points=[[0.5, 2.0]])).reused
    assert not sweep([1], settings=dataclasses.replace(CHECK, seed=1)).reused
    assert not sweep([1], fresh=True).reused
    monkeypatch.setattr(versions, "hardware", lambda: {"cpu": "another"})
    assert not sweep([1]).reused


def test_a_run_that_never_reached_the_store_is_measured_again(sweep, store, monkeypatch):
    def interrupted(self, result):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "save", interrupted)
        sweep([1])
    assert sweep([1]).run_ids == [run["id"] for run in store.runs()]


def test_a_bad_size_is_refused_before_anything_is_measured(store):
    with pytest.raises(InputError, match="At dim=1000000000: "):
        sweeps.run(load_factory("loglik"), {"dim": [2, 10**9]}, Settings(), store, name="loglik")
    assert store.runs() == []
