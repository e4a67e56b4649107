"""The database's layout, and the steps that bring an older database up to it.

A released step is never edited: a change of layout is one more step at the end of `MIGRATIONS`. A column
added to `tables.COLUMNS` needs no step. It is added here on sight, and is blank in earlier runs.
"""

import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

from adbench.store import posted
from adbench.tables.columns import COLUMNS

APPLICATION_ID = int.from_bytes(b"ADBN", "big")

_FORMAT_1 = (
    # Kept narrow, and every filter has an index, so that a listing reads only the rows that it returns.
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        status TEXT NOT NULL,
        problem TEXT NOT NULL,
        command TEXT NOT NULL,
        created TEXT NOT NULL,
        finished TEXT,
        dim INTEGER,
        answer TEXT,
        error TEXT
    )""",
    "CREATE INDEX runs_by_kind ON runs (kind, number)",
    "CREATE INDEX runs_by_status ON runs (kind, status, number)",
    "CREATE INDEX runs_by_problem ON runs (kind, problem, number)",
    "CREATE INDEX runs_by_problem_and_status ON runs (kind, problem, status, number)",
    """CREATE TABLE documents (
        run INTEGER NOT NULL REFERENCES runs,
        name TEXT NOT NULL,
        json TEXT NOT NULL,
        PRIMARY KEY (run, name)
    )""",
    """CREATE TABLE jobs (
        run INTEGER PRIMARY KEY REFERENCES runs,
        owner TEXT NOT NULL,
        interruptions INTEGER NOT NULL DEFAULT 0,
        idempotency_key TEXT UNIQUE,
        fingerprint TEXT NOT NULL
    )""",
    """CREATE TABLE events (
        run INTEGER NOT NULL REFERENCES runs,
        number INTEGER NOT NULL,
        time TEXT NOT NULL,
        message TEXT NOT NULL,
        PRIMARY KEY (run, number)
    ) WITHOUT ROWID""",
    *(
        f"""CREATE TABLE {table} (
        run INTEGER NOT NULL REFERENCES runs,
        position INTEGER NOT NULL,
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID"""
        for table in ("summary", "checks", "differences", "timings", "points")
    ),
)


def _copy_sizes(connection: sqlite3.Connection, folder: Path) -> None:
    """Format 1 knew the sizes of a sweep's runs, and those that a request named."""
    query = "SELECT run, json FROM documents WHERE name IN ('request', 'run') ORDER BY name"
    for number, text in connection.execute(query):
        document = json.loads(text)
        if sizes := document.get("sizes") or document.get("grid"):
            connection.execute("UPDATE runs SET sizes = ? WHERE number = ?", (json.dumps(sizes), number))


def _move_posted_data_out(connection: sqlite3.Connection, folder: Path) -> None:
    query = (
        "SELECT run, id, json FROM documents JOIN runs ON number = run WHERE name = 'data' AND json != '{}'"
    )
    for number, job_id, text in connection.execute(query):
        posted.keep(folder, job_id, text.encode())
        connection.execute("UPDATE jobs SET posted = 1 WHERE run = ?", (number,))


_FORMAT_2 = (
    "ALTER TABLE runs ADD COLUMN sizes TEXT",
    _copy_sizes,
    "ALTER TABLE jobs ADD COLUMN posted INTEGER NOT NULL DEFAULT 0",
    _move_posted_data_out,
    "DELETE FROM documents WHERE name = 'data'",
)

# Step n takes a database from format n to format n + 1. It is SQL, and functions that also get the folder.
MIGRATIONS: list[tuple[str | Callable[[sqlite3.Connection, Path], None], ...]] = [_FORMAT_1, _FORMAT_2]

# A float column has no declared type, because SQLite's REAL turns -0.0 into 0.0.
_SQL_TYPES = {str: "TEXT", int: "INTEGER", bool: "INTEGER", float: ""}


def stored_format(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def is_foreign(connection: sqlite3.Connection) -> bool:
    """Whether some other program made this database."""
    query = "SELECT application_id, EXISTS (SELECT 1 FROM sqlite_master) FROM pragma_application_id"
    application, has_tables = connection.execute(query).fetchone()
    return application != APPLICATION_ID and bool(application or has_tables)


def stored_columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {row[0] for row in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def upgrade(connection: sqlite3.Connection, folder: Path) -> None:
    """Bring the layout up to date, inside the caller's transaction."""
    for number, step in list(enumerate(MIGRATIONS, 1))[stored_format(connection) :]:
        for statement in step:
            if callable(statement):
                statement(connection, folder)
            else:
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {number}")
    for table, columns in COLUMNS.items():
        present = stored_columns(connection, table)
        for name, kind in columns.items():
            if name not in present:
                connection.execute(f'ALTER TABLE {table} ADD COLUMN "{name}" {_SQL_TYPES[kind]}')
