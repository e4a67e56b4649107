"""A save that is cut short, by a full disk or by a kill, leaves what was stored as it was."""

import errno
import os
import pickle
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from adbench.errors import InputError
from adbench.store import DiskFullError, Store, StoreError, files
from adbench.store.database import Database

pytestmark = pytest.mark.usefixtures("plain_report")


@pytest.fixture
def earlier(store, make_result, assert_same):
    """Stores a run, and gives a check that the store holds it alone and takes another."""
    result = make_result("earlier")
    store.save(result)

    def assert_unharmed():
        assert [run["id"] for run in store.runs()] == ["earlier"]
        assert [path.name for path in store.root.iterdir() if path.is_dir()] == ["earlier"]
        assert_same(store.load("earlier"), result)
        with closing(sqlite3.connect(store.database.path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert connection.execute("SELECT count(DISTINCT run) FROM checks").fetchone() == (1,)
        store.save(make_result("later"))
        assert len(store.runs()) == 2

    return assert_unharmed


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_no_room_in_the_database(store, earlier, make_result, monkeypatch):
    connect = Database._connect

    def cramped(self, options):
        connection = connect(self, options)
        connection.execute("PRAGMA max_page_count = 1")  # which means its present size
        return connection

    with monkeypatch.context() as patch, pytest.raises(DiskFullError, match=r"is full.*Free some space"):
        patch.setattr(Database, "_connect", cramped)
        store.save(make_result(checks=100))
    earlier()


def test_no_room_for_the_third_file(store, earlier, make_result, monkeypatch):
    written = []

    def fsync(descriptor):
        written.append(descriptor)
        if len(written) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(DiskFullError, match="is full"):
        patch.setattr(os, "fsync", fsync)
        store.save(make_result())
    earlier()


@pytest.mark.parametrize("size", [0, 40_000])  # the second fails at the commit, with the folder in place
def test_writes_that_the_system_refuses(store, earlier, make_result, size):
    with files_limited_to(size), pytest.raises(StoreError, match=r"full.*Earlier runs are unharmed"):
        store.save(make_result(checks=20))
    earlier()


def test_a_full_disk_is_found_before_the_work_and_can_still_be_read(store, earlier):
    with files_limited_to(0):
        with pytest.raises(InputError, match="full"):
            Store(store.root)
        answer = Store(store.root, create=False).load("latest").answer
    assert answer == "jax is the only correct backend."
    earlier()


KILLED_SAVE = """
import os, pickle, signal, sys
from adbench.store import Store, files

store, result, syncs = pickle.load(sys.stdin.buffer)
files.content = lambda result, name: b"whole"

def fsync(descriptor, seen=[]):
    seen.append(descriptor)
    if len(seen) == syncs:
        os.kill(os.getpid(), signal.SIGKILL)

os.fsync = fsync
store.save(result)
"""


def save_and_die(store, result, syncs):
    given = pickle.dumps((store, result, syncs))
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE], input=given).returncode == -signal.SIGKILL


def test_a_kill_among_the_files_leaves_no_run(store, earlier, make_result):
    save_and_die(store, make_result("killed"), 2)
    assert not (store.root / "killed").exists()
    Store(store.root)
    earlier()


def test_a_kill_before_the_commit_can_be_made_good(store, make_result, assert_same):
    result = make_result("killed")
    save_and_die(store, result, len(files.NAMES) + 2)
    assert store.runs() == []
    assert [path.read_bytes() for path in (store.root / "killed").iterdir()] == [b"whole"] * len(files.NAMES)
    assert (store.save(result) / "summary.csv").read_text().startswith("problem,")
    assert_same(store.load("killed"), result)
