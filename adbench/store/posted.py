"""What a request posted, which may be private: one file for each unfinished job, for its owner's eyes only.

It stays out of the database, which others may read and whose freed pages outlive a deleted row.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

_PREFIX = ".posted-"


def keep(folder: Path, job_id: str, content: bytes) -> None:
    """Write the file durably. The caller holds the database's write lock."""
    discard(folder, job_id)  # so that the mode below is that of a new file
    with open(_path(folder, job_id), "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        except OSError:
            discard(folder, job_id)
            raise


def read(folder: Path, job_id: str) -> bytes:
    return _path(folder, job_id).read_bytes()


def discard(folder: Path, job_id: str) -> None:
    with suppress(OSError):
        _path(folder, job_id).unlink()


def discard_spent(folder: Path, connection: sqlite3.Connection) -> None:
    """Delete what a kill left behind: the files of jobs that have ended, or were never accepted."""
    query = "SELECT 1 FROM runs WHERE id = ? AND finished IS NULL"
    for path in folder.glob(f"{_PREFIX}*"):
        job_id = path.name.removeprefix(_PREFIX)
        if not connection.execute(query, (job_id,)).fetchone():
            discard(folder, job_id)


def _path(folder: Path, job_id: str) -> Path:
    return folder / f"{_PREFIX}{job_id}"
