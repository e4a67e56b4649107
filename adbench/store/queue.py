"""The service's queue. A job is a row of `runs` from the moment that it is accepted.

Every job has an owner, a server that holds a lock file for as long as it lives. The operating system
frees the lock however the server ends, so a server that starts can tell an orphan from another's job.
"""

import json
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from adbench.errors import AdbenchError
from adbench.store import posted, rows
from adbench.store.database import storable
from adbench.store.runs import Store, listed
from adbench.store.status import UNFINISHED, add_event, move, now

# A run that was under way at this many deaths of the server may well be their cause.
MAX_INTERRUPTIONS = 3

# Naming both kinds lets SQLite use the index on (kind, status).
_JOBS = "runs JOIN jobs ON jobs.run = runs.number WHERE kind IN ('run', 'sweep')"


class QueueFullError(AdbenchError):
    """The queue holds as many jobs as it may."""


class KeyReusedError(AdbenchError):
    """An idempotency key came again with another request."""


@dataclass(frozen=True)
class Job:
    """`kind` is "run" or "sweep". `posted` is JSON with the large fields, kept until the job ends."""

    id: str
    kind: str
    problem: str
    command: str
    request: dict[str, Any]
    sizes: dict[str, Any]
    posted: bytes = b""


class Queue:
    def __init__(self, store: Store, limit: int) -> None:
        self.limit = limit
        self._database = store.database
        self._owner = secrets.token_hex(8)

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Act as a server, taking over the jobs of servers that have died."""
        with ExitStack() as stack:
            # Inside the transaction, so that no other server finds our lock file before it is locked.
            with self._database.writing() as connection:
                stack.callback(self._lock_file(self._owner).unlink, missing_ok=True)
                stack.enter_context(FileLock(self._lock_file(self._owner)))
                self._adopt_orphans(connection)
            with self._database.writing() as connection:
                posted.discard_spent(self._database.folder, connection)
            yield

    def knows(self, key: str) -> bool:
        """Whether a job was accepted with this idempotency key."""
        with self._database.reading() as connection:
            return bool(connection.execute("SELECT 1 FROM jobs WHERE idempotency_key = ?", (key,)).fetchone())

    def repeated(self, key: str | None, fingerprint: str) -> str | None:
        """The id of the job that was accepted with this idempotency key, if there is one."""
        with self._database.reading() as connection:
            return _repeated(connection, key, fingerprint)

    def submit(self, job: Job, key: str | None, fingerprint: str) -> str:
        """Store a job durably and return its id, or the id of the job that already has `key`."""
        with self._database.writing() as connection:
            if earlier := _repeated(connection, key, fingerprint):
                return earlier
            query = f"SELECT count(*) FROM {_JOBS} AND status = 'queued' AND owner = ?"
            if connection.execute(query, (self._owner,)).fetchone()[0] >= self.limit:
                raise QueueFullError(f"The queue is full, with {self.limit} waiting. Try again later.")
            connection.execute(
                "INSERT INTO runs (id, kind, status, problem, command, created, sizes) "
                "VALUES (?, ?, 'queued', ?, ?, ?, ?)",
                (job.id, job.kind, storable(job.problem), job.command, now(), json.dumps(job.sizes)),
            )
            (number,) = connection.execute("SELECT last_insert_rowid()").fetchone()
            connection.execute(
                "INSERT INTO jobs (run, owner, idempotency_key, fingerprint, posted) VALUES (?, ?, ?, ?, ?)",
                (number, self._owner, key, fingerprint, bool(job.posted)),
            )
            rows.write_document(connection, number, "request", job.request)
            add_event(connection, number, "Queued")
            if job.posted:
                posted.keep(self._database.folder, job.id, job.posted)
                try:
                    connection.commit()
                except sqlite3.Error:
                    posted.discard(self._database.folder, job.id)
                    raise
        return job.id

    def claim(self) -> Job | None:
        """Mark this server's oldest queued job as running, and return it."""
        query = f"SELECT * FROM {_JOBS} AND status = 'queued' AND owner = ? ORDER BY number LIMIT 1"
        with self._database.writing() as connection:
            while row := connection.execute(query, (self._owner,)).fetchone():
                try:
                    content = posted.read(self._database.folder, row["id"]) if row["posted"] else b""
                except OSError as error:
                    reason = f"The data that came with it cannot be read ({error.strerror}). Submit it again."
                    _fail(connection, row["number"], reason)
                    continue
                move(connection, row["number"], "running", "Started")
                request = rows.read_document(connection, row["number"], "request")
                sizes = listed(row)["sizes"]
                return Job(row["id"], row["kind"], row["problem"], row["command"], request, sizes, content)
        return None

    def report(self, job_id: str, message: str) -> None:
        """Add a progress event, unless the job has ended."""
        with self._database.writing() as connection:
            if number := _unfinished(connection, job_id):
                add_event(connection, number, message)

    def requeue(self, job_id: str) -> None:
        """Put back a job that an orderly stop of the server cut short."""
        with self._database.writing() as connection:
            if number := _unfinished(connection, job_id):
                move(connection, number, "queued", "The server was stopped. This runs again at its restart")

    def cancel(self, job_id: str) -> None:
        """Cancel a job, unless it has ended. From here on `Store.save` refuses its result."""
        with self._database.writing() as connection:
            if number := _unfinished(connection, job_id):
                move(connection, number, "cancelled", "Cancelled")
        posted.discard(self._database.folder, job_id)

    def fail(self, job_id: str, error: str) -> None:
        """Record why a job failed, unless it has ended."""
        with self._database.writing() as connection:
            if number := _unfinished(connection, job_id):
                _fail(connection, number, error)
        posted.discard(self._database.folder, job_id)

    def finish_sweep(self, job_id: str, answer: str, documents: dict[str, Any]) -> None:
        """Mark a sweep as done. A run is marked by `Store.save`, in the transaction that stores it."""
        with self._database.writing() as connection:
            if number := _unfinished(connection, job_id):
                move(connection, number, "done", "Done")
                connection.execute("UPDATE runs SET answer = ? WHERE number = ?", (storable(answer), number))
                for name, document in documents.items():
                    rows.write_document(connection, number, name, document)

    def document(self, number: int, name: str) -> Any:
        with self._database.reading() as connection:
            return rows.read_document(connection, number, name)

    def status(self, job_id: str) -> str | None:
        with self._database.reading() as connection:
            row = connection.execute("SELECT status FROM runs WHERE id = ?", (storable(job_id),)).fetchone()
        return row[0] if row else None

    def describe(self, job_id: str, kind: str) -> dict[str, Any] | None:
        """A run's row, from the service or the CLI, with its documents and what it is doing."""
        with self._database.reading() as connection:
            query = "SELECT * FROM runs WHERE id = ? AND kind = ?"
            row = connection.execute(query, (storable(job_id), kind)).fetchone()
            if row is None:
                return None
            names = ("request", "run", "outcome")
            documents = {name: rows.read_document(connection, row["number"], name) for name in names}
            return {
                **listed(row),
                "number": row["number"],
                **documents,
                "progress": _progress(connection, row),
            }

    def events(self, job_id: str, after: int) -> list[dict[str, Any]]:
        with self._database.reading() as connection:
            query = (
                "SELECT number, time, message FROM events "
                "WHERE run = (SELECT number FROM runs WHERE id = ?) AND number > ? ORDER BY number"
            )
            return [dict(row) for row in connection.execute(query, (storable(job_id), after))]

    def counts(self) -> dict[str, int]:
        """How many of this server's jobs are queued, and how many running."""
        with self._database.reading() as connection:
            query = f"SELECT count(*) FROM {_JOBS} AND status = ? AND owner = ?"
            return {name: connection.execute(query, (name, self._owner)).fetchone()[0] for name in UNFINISHED}

    def _lock_file(self, owner: str) -> Path:
        return self._database.folder / f".server-{owner}.lock"

    def _living_servers(self) -> set[str]:
        living = set()
        for path in self._database.folder.glob(self._lock_file("*").name):
            try:
                with FileLock(path, blocking=False):
                    pass
            except (Timeout, PermissionError):
                living.add(path.stem.removeprefix(".server-"))
            else:
                with suppress(OSError):
                    path.unlink()
        return living

    def _adopt_orphans(self, connection: sqlite3.Connection) -> None:
        living = self._living_servers()
        for job in connection.execute(f"SELECT * FROM {_JOBS} AND status IN (?, ?)", UNFINISHED).fetchall():
            if job["owner"] in living:
                continue
            number, was_running = job["number"], job["status"] == "running"
            interruptions = job["interruptions"] + was_running
            connection.execute(
                "UPDATE jobs SET owner = ?, interruptions = ? WHERE run = ?",
                (self._owner, interruptions, number),
            )
            if interruptions >= MAX_INTERRUPTIONS:
                reason = f"The server died {interruptions} times during this run, so it is not tried again."
                _fail(connection, number, f"{reason} If the run was not the cause, submit it again.")
            elif was_running:
                move(connection, number, "queued", "The server died during this run. Queued again")


def _repeated(connection: sqlite3.Connection, key: str | None, fingerprint: str) -> str | None:
    query = "SELECT id, fingerprint FROM jobs JOIN runs ON runs.number = jobs.run WHERE idempotency_key = ?"
    row = connection.execute(query, (key,)).fetchone()
    if row and row["fingerprint"] != fingerprint:
        raise KeyReusedError(
            f"This Idempotency-Key was used for another request, {row['id']}. Use a new key."
        )
    return row["id"] if row else None


def _unfinished(connection: sqlite3.Connection, job_id: str) -> int | None:
    query = "SELECT number FROM runs WHERE id = ? AND status IN (?, ?)"
    row = connection.execute(query, (storable(job_id), *UNFINISHED)).fetchone()
    return row[0] if row else None


def _fail(connection: sqlite3.Connection, number: int, error: str) -> None:
    move(connection, number, "failed", f"Failed: {error}")
    connection.execute("UPDATE runs SET error = ? WHERE number = ?", (storable(error), number))


def _progress(connection: sqlite3.Connection, run: sqlite3.Row) -> str | None:
    if run["status"] == "queued":
        query = (
            f"SELECT count(*) FROM {_JOBS} AND status IN (?, ?) AND number < ? "
            "AND owner = (SELECT owner FROM jobs WHERE run = ?)"
        )
        (ahead,) = connection.execute(query, (*UNFINISHED, run["number"], run["number"])).fetchone()
        return f"Waiting: only one run is timed at a time, with {ahead} ahead of this" if ahead else "Next"
    if run["status"] == "running":
        query = "SELECT message FROM events WHERE run = ? ORDER BY number DESC LIMIT 1"
        return connection.execute(query, (run["number"],)).fetchone()[0]
    return None
