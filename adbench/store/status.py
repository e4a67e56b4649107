"""A job's changes of status, each recorded with a progress event."""

import sqlite3
from datetime import UTC, datetime

from adbench.store.database import storable

UNFINISHED = ("queued", "running")
STATUSES = (*UNFINISHED, "done", "failed", "cancelled")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def move(connection: sqlite3.Connection, number: int, status: str, message: str) -> None:
    finished = None if status in UNFINISHED else now()
    connection.execute(
        "UPDATE runs SET status = ?, finished = ? WHERE number = ?", (status, finished, number)
    )
    add_event(connection, number, message)


def add_event(connection: sqlite3.Connection, number: int, message: str) -> None:
    connection.execute(
        "INSERT INTO events SELECT ?, coalesce(max(number), 0) + 1, ?, ? FROM events WHERE run = ?",
        (number, now(), storable(message), number),
    )
