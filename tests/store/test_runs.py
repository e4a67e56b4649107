import json
import math
import pickle
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from adbench.errors import InputError
from adbench.store import Store, UnknownRunError, files
from adbench.store.database import Database


def test_a_run_comes_back_exactly_and_has_its_folder(store, make_result, assert_same):
    result = make_result()
    folder = store.save(result)

    loaded = Store(store.root, create=False).load(result.run["id"])
    assert_same(loaded, result)
    assert math.copysign(1, loaded.checks["result"][3]) == -1
    assert folder == store.folder("latest") == store.root / result.run["id"]
    assert {path.name for path in folder.iterdir()} == set(files.NAMES)
    assert result.answer in (folder / "report.html").read_text()
    assert json.loads((folder / "environment.json").read_text()) == result.environment
    summary, checks = (
        pd.read_csv(folder / f"{name}.csv", dtype=str, na_filter=False) for name in ("summary", "checks")
    )
    assert list(summary["max_error"]) == ["0.0", "Infinity", ""]
    assert list(checks["result"][:3]) == ["NaN", "Infinity", "-Infinity"]


@pytest.mark.usefixtures("plain_report")
class TestFinding:
    def test_by_id_prefix_or_latest(self, store, make_result):
        for run_id in ("ab", "abc", "abd", "x1"):
            store.save(make_result(run_id))
        found = [store.load(name).run["id"] for name in ("ab", "abc", "x", "latest")]
        assert found == ["ab", "abc", "x1", "x1"]
        with pytest.raises(InputError, match=r"Several runs start with 'a', such as ab, abc"):
            store.load("a")
        for name in ("", "%", "_1", "../x1", "\udcff"):
            with pytest.raises(UnknownRunError):
                store.load(name)

    def test_listing_is_newest_first_with_filters_and_pages(self, store, make_result):
        for index in range(5):
            store.save(make_result(f"r{index}", problem="odd" if index % 2 else "even"))

        def ids(**options):
            return [run["id"] for run in store.runs(**options)]

        assert ids() == ["r4", "r3", "r2", "r1", "r0"]
        assert ids(limit=2, offset=1) == ["r3", "r2"]
        assert ids(problem="even", before="r4") == ["r2", "r0"]
        assert ids(status="failed") == ids(problem="' OR 1=1 --") == ids(offset=10**30) == []
        with pytest.raises(InputError, match="queued, running, done"):
            store.runs(status="finished")

    def test_saving_twice_stores_once(self, store, make_result):
        result = make_result()
        assert store.save(result) == pickle.loads(pickle.dumps(store)).save(result)
        assert len(store.runs()) == 1
        assert len(store.load("latest").summary) == 3

    def test_odd_text_and_numpy_numbers_are_stored(self, store, make_result):
        result = make_result()
        result.run |= {"problem": "caf\udce9.py", "dim": np.int64(1)}
        result.environment["seed"] = np.int64(7)
        result.summary.loc[0, "detail"] = "a\0b\n=1+1"
        store.save(result)
        assert store.runs(problem="caf\udce9.py")[0]["problem"] == "caf\\udce9.py"
        assert store.load("latest").environment["seed"] == 7
        assert store.load("latest").summary["detail"][0] == "a\0b\n=1+1"

    def test_an_id_cannot_leave_the_folder(self, store, make_result):
        with pytest.raises(InputError, match="id must be"):
            store.save(make_result("../elsewhere"))

    def test_a_deleted_file_is_made_again(self, store, make_result):
        folder = store.save(make_result())
        written = {name: (folder / name).read_bytes() for name in files.NAMES}
        shutil.rmtree(folder)
        assert {name: store.file("latest", name) for name in files.NAMES} == written
        with pytest.raises(InputError, match="no file"):
            store.file("latest", "../adbench.sqlite")

    def test_a_folder_cleared_during_the_run_loses_nothing(self, store, make_result):
        shutil.rmtree(store.root)
        store.save(make_result("late"))
        assert [run["id"] for run in store.runs()] == ["late"]

    def test_writers_that_start_at_once_share_a_new_store(self, tmp_path, make_result):
        results, gate = [make_result() for _ in range(8)], threading.Barrier(8)

        def save(result):
            gate.wait()
            return Store(tmp_path / "new").save(result)

        with ThreadPoolExecutor(8) as threads:
            folders = list(threads.map(save, results))
        assert {run["id"] for run in Store(tmp_path / "new").runs()} == {folder.name for folder in folders}
        assert all(len(list(folder.iterdir())) == len(files.NAMES) for folder in folders)

    def test_reading_does_not_wait_for_a_writer(self, store, make_result):
        store.save(make_result("kept"))
        with store.database.writing() as connection:
            connection.execute("UPDATE runs SET problem = 'uncommitted'")
            assert Store(store.root, create=False).runs()[0]["problem"] == "toy"


def test_reading_a_missing_folder_makes_nothing(tmp_path):
    store = Store(tmp_path / "absent", create=False)
    assert store.runs() == []
    with pytest.raises(UnknownRunError, match="no finished run"):
        store.load("latest")
    assert not store.root.exists()


@pytest.mark.parametrize("name", ["with space", "100%?#", "résultats"])
def test_any_folder_name_works(tmp_path, name):
    Store(tmp_path / name)
    assert (tmp_path / name / "adbench.sqlite").is_file()


@pytest.mark.parametrize("place", ["file", "file/below", "nul\0", "x" * 300, "taken"])
def test_an_unusable_folder_is_refused_at_once(tmp_path, place):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "taken" / "adbench.sqlite").mkdir(parents=True)
    with pytest.raises(InputError, match="--out"):
        Store(tmp_path / place)
    assert (tmp_path / "file").read_text() == "mine"


def test_the_work_of_listing_does_not_grow_with_the_store(store, monkeypatch):
    """Counted in steps of SQLite's virtual machine, which a busy computer does not disturb."""
    connect, steps = Database._connect, []

    def counting(self, options):
        connection = connect(self, options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def work_with(first, last):
        rows = [
            (f"r{n}", "failed" if n < 5 else "done", "rare" if n < 5 else "toy") for n in range(first, last)
        ]
        with sqlite3.connect(store.database.path) as connection:
            connection.executemany(
                "INSERT INTO runs (id, status, problem, kind, command, created) "
                "VALUES (?, ?, ?, 'run', '', '')",
                rows,
            )
        connection.close()
        steps.clear()
        rare = {"problem": "rare", "status": "failed"}
        for options in ({}, {"problem": "rare"}, {"status": "failed"}, rare, {"before": "r100"}):
            assert store.runs(50, **options)
        assert store.runs(50, problem="toy", status="failed") == []
        assert store.folder("latest").name == f"r{last - 1}"
        assert store.folder("r500").name == "r500"
        return len(steps)

    monkeypatch.setattr(Database, "_connect", counting)
    small = work_with(0, 1000)
    assert work_with(1000, 10_000) < 1.1 * small
