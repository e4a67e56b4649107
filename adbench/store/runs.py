"""Saving, finding and listing runs."""

import json
import os
import re
import sqlite3
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from adbench.errors import CancelledError, InputError
from adbench.store import files, posted, rows, schema
from adbench.store.database import Database, StoreError, storable
from adbench.store.status import STATUSES, move, now
from adbench.tables.columns import COLUMNS
from adbench.tables.result import Result

_LISTED = ("id", "status", "problem", "command", "created", "finished", "dim", "answer", "error")
_DOCUMENTS = ("run", "environment", "code", "excerpts")
_FOLDER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_LARGEST_INTEGER = 2**63 - 1


class UnknownRunError(InputError):
    """No stored run has that id."""


class Store:
    """The runs under one folder. Any number of threads and processes may use it at once.

    The folder is made and tried at once, so that an unusable one is found before any work is done.
    With `create=False` the store is for reading: nothing is made or upgraded, and a missing folder is empty.
    """

    def __init__(self, folder: str | os.PathLike[str], *, create: bool = True) -> None:
        self.root = Path(folder).expanduser().absolute()
        self.database = Database(self.root)
        try:
            if self.root.exists() and not self.root.is_dir():
                raise InputError(f"{self.root} is a file. Give a folder as --out.")
            if create:
                self._make_folder()
                self.database.create()
                with self.database.writing() as connection:
                    files.clear_unfinished(self.root)
                    posted.discard_spent(self.root, connection)
            else:
                self.database.stored_format()  # which refuses a database that is not understood
        except StoreError as error:
            raise InputError(str(error)) from error
        except InputError:
            raise
        except (OSError, ValueError) as error:  # ValueError: a name that no file can have
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot use {self.root}: {reason}. Give another --out folder.") from error

    def save(self, result: Result) -> Path:
        """Store a run in one transaction, and return its folder. A run saved twice is stored once."""
        run_id = result.run["id"]
        if not _FOLDER_NAME.fullmatch(run_id):
            raise InputError(f"A run's id must be letters, digits, '.', '_' and '-', but is {run_id!r}.")
        folder = self.root / run_id
        contents = {name: files.content(result, name) for name in files.NAMES}
        if not self.database.path.exists():  # the folder was cleared while the run computed
            Store(self.root)
        with self.database.writing() as connection:
            schema.upgrade(connection, self.root)
            number = _mark_done(connection, result.run)
            if number is None:
                return folder
            for name in _DOCUMENTS:
                rows.write_document(connection, number, name, getattr(result, name))
            for table in COLUMNS:
                rows.write_table(connection, number, table, getattr(result, table))
            # The folder comes first, so that a run that is listed as done always has one.
            files.publish(folder, contents)
            try:
                connection.commit()
            except sqlite3.Error:
                files.withdraw(folder)
                raise
        posted.discard(self.root, run_id)
        return folder

    def load(self, run_id: str) -> Result:
        """The finished run with this id or unique start of an id. "latest" is the newest finished run."""
        number = self._finished(run_id)["number"]
        with self.database.reading() as connection:
            return Result(
                **{name: rows.read_document(connection, number, name) for name in _DOCUMENTS},
                **{table: rows.read_table(connection, number, table) for table in COLUMNS},
            )

    def table(self, run_id: str, name: str) -> pd.DataFrame:
        """One table of a finished run, without the cost of loading the others."""
        number = self._finished(run_id)["number"]
        with self.database.reading() as connection:
            return rows.read_table(connection, number, name)

    def folder(self, run_id: str) -> Path:
        return self.root / self._finished(run_id)["id"]

    def file(self, run_id: str, name: str) -> bytes:
        """One file of a run's folder. It is made again from the database if someone has deleted it."""
        if name not in files.NAMES:
            raise InputError(f"A run has no file {name!r}. It has: {', '.join(files.NAMES)}.")
        try:
            return (self.folder(run_id) / name).read_bytes()
        except OSError:
            return files.content(self.load(run_id), name)

    def runs(
        self,
        limit: int | None = None,
        offset: int = 0,
        problem: str | None = None,
        status: str | None = None,
        *,
        before: str | None = None,
        kind: str | None = "run",
    ) -> list[dict[str, Any]]:
        """Runs, newest first: id, status, problem, command, created, finished, dim, answer, error and sizes.

        `before` is the id at which the last page ended. Unlike `offset`, it costs nothing however deep
        the page is, and is not shifted by new runs. `kind="sweep"` lists the service's sweeps instead,
        and None lists both.
        """
        if status is not None and status not in STATUSES:
            raise InputError(f"There is no status {status!r}. Choose from: {', '.join(STATUSES)}.")
        if offset < 0 or (limit is not None and limit < 0):
            raise InputError("A limit or an offset cannot be negative.")
        if not self.database.stored_format():
            return []
        filters = {
            "kind = ?": kind,
            "problem = ?": problem,
            "status = ?": status,
            "number < (SELECT number FROM runs WHERE id = ?)": before,
        }
        given = {condition: storable(value) for condition, value in filters.items() if value is not None}
        query = f"SELECT * FROM runs WHERE {' AND '.join(given) or 1} ORDER BY number DESC LIMIT ? OFFSET ?"
        page = (-1 if limit is None else min(limit, _LARGEST_INTEGER), min(offset, _LARGEST_INTEGER))
        with self.database.reading() as connection:
            return [listed(row) for row in connection.execute(query, (*given.values(), *page))]

    def _make_folder(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.root).close()

    def _finished(self, run_id: str) -> sqlite3.Row:
        found = self._matches(storable(run_id)) if run_id and self.database.stored_format() else []
        if not found:
            wanted = "finished run" if run_id == "latest" else f"run {run_id!r}"
            raise UnknownRunError(f"There is no {wanted} in {self.root}. `adbench runs` lists the runs.")
        run = found[0]
        if len(found) > 1 and run["id"] != run_id:
            some = ", ".join(row["id"] for row in found)
            raise InputError(f"Several runs start with {run_id!r}, such as {some}. Give more of the id.")
        if run["status"] != "done":
            raise InputError(
                f"Run {run['id']} has no results: its status is {run['status']}. {run['error'] or ''}".strip()
            )
        return run

    def _matches(self, run_id: str) -> list[sqlite3.Row]:
        with self.database.reading() as connection:
            if run_id == "latest":
                query = (
                    "SELECT * FROM runs WHERE kind = 'run' AND status = 'done' ORDER BY number DESC LIMIT 1"
                )
                return connection.execute(query).fetchall()
            # A range uses the index on id, and gives % and _ no meaning. The + keeps SQLite on that index.
            query = "SELECT * FROM runs WHERE id >= ? AND id < ? AND +kind = 'run' ORDER BY id LIMIT 3"
            return connection.execute(query, (run_id, run_id + "\U0010ffff")).fetchall()


def listed(row: sqlite3.Row) -> dict[str, Any]:
    """A row of `runs` as a listing gives it."""
    sizes = dict(row).get("sizes")  # format 1 has no such column
    return {name: row[name] for name in _LISTED} | {"sizes": json.loads(sizes or "{}")}


def _mark_done(connection: sqlite3.Connection, run: dict[str, Any]) -> int | None:
    """Add the run, or finish the job that has its id, and return its number. None if it is done already."""
    job = connection.execute("SELECT number, status FROM runs WHERE id = ?", (run["id"],)).fetchone()
    outcome = (int(run["dim"]), storable(run["answer"]), json.dumps(run.get("sizes", {}), default=rows.plain))
    if job is None:
        return connection.execute(
            "INSERT INTO runs (kind, status, id, problem, command, created, finished, dim, answer, sizes) "
            "VALUES ('run', 'done', ?, ?, ?, ?, ?, ?, ?, ?)",
            (run["id"], storable(run["problem"]), run["command"], run["created"], now(), *outcome),
        ).lastrowid
    if job["status"] == "done":
        return None
    if job["status"] != "running":
        raise CancelledError(f"Run {run['id']} was not stored, because its status is {job['status']}.")
    move(connection, job["number"], "done", "Done")
    connection.execute(
        "UPDATE runs SET dim = ?, answer = ?, sizes = ? WHERE number = ?",
        (*outcome, job["number"]),
    )
    return job["number"]
