"""Connections and transactions, with SQLite's and the disk's failures put into words.

The database uses SQLite's rollback journal. The write-ahead log needs memory that all users share, which a
network file system does not give.
"""

import errno
import random
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from adbench.errors import AdbenchError, InputError
from adbench.store import schema

FILE_NAME = "adbench.sqlite"

# A writer waits this long for another. Saving a million checks holds the lock for a few seconds.
_BUSY_SECONDS = 60.0
_SWITCH_SECONDS = 5.0
# SQLite reports some writes to a full disk as plain I/O errors, so the free space decides.
_NEARLY_FULL_BYTES = 1 << 20


class StoreError(AdbenchError):
    """The store could not be read or written. What it held before is unharmed."""


class DiskFullError(StoreError):
    """There was no room to write."""


class Database:
    """Each transaction has a connection of its own, so threads and processes can share one `Database`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME

    def create(self) -> None:
        """Make the database or bring it up to date, and prove that it can be written."""
        with self._explained():
            self._use_rollback_journal()
        with self.writing() as connection:
            found = schema.stored_format(connection)
            schema.upgrade(connection, self.folder)
            # SQLite notices a read-only file or a full disk only at a real write.
            connection.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")
        if found == 1:
            # Its free pages may still hold posted data. With no room to do this, they are reused in time.
            with suppress(sqlite3.OperationalError), closing(self._connect("mode=rw")) as connection:
                connection.execute("VACUUM")

    def stored_format(self) -> int:
        """0 if nothing has been stored here."""
        with self._explained():
            if not self.path.exists():
                return 0
        with self.reading() as connection:
            return schema.stored_format(connection)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. It waits for a writer only while that commits."""
        with self._explained(), closing(self._connect_to_read()) as connection:
            connection.execute("BEGIN")
            self._require_ours(connection)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which outlives a power cut once it is committed."""
        with self._explained(), closing(self._connect("mode=rw")) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA cache_spill = OFF")  # which would shut readers out before the commit
            connection.execute("BEGIN IMMEDIATE")
            self._require_ours(connection)
            yield connection
            connection.commit()  # closing without this rolls back

    def _use_rollback_journal(self) -> None:
        # Format 1 had a write-ahead log. SQLite ends one only for a sole user, and does not wait to be that.
        deadline = time.monotonic() + _SWITCH_SECONDS
        while True:
            try:
                with closing(self._connect("mode=rwc")) as connection:
                    self._require_ours(connection)
                    connection.execute("PRAGMA journal_mode = DELETE")
                return
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(random.uniform(0, 0.1))

    def _connect(self, options: str) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?{options}"
        connection = sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)
        connection.row_factory = sqlite3.Row
        return connection

    def _connect_to_read(self) -> sqlite3.Connection:
        connection = self._connect("mode=rw")
        try:
            schema.stored_format(connection)
        except sqlite3.Error as error:
            connection.close()
            # Even a reader of format 1 makes an index of its log, which a full or read-only disk refuses.
            # With nothing in the log, the main file alone is the whole database.
            log = self.path.with_name(f"{FILE_NAME}-wal")
            cannot_index = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
            if _code(error) not in cannot_index or (log.exists() and log.stat().st_size):
                raise
            return self._connect("immutable=1")
        return connection

    def _require_ours(self, connection: sqlite3.Connection) -> None:
        if schema.is_foreign(connection):
            raise InputError(f"{self.path} is another program's database. Give another --out folder.")
        found, known = schema.stored_format(connection), len(schema.MIGRATIONS)
        if found > known:
            raise InputError(
                f"{self.path} was written by a newer adbench (format {found}; this one reads up to "
                f"{known}). Upgrade adbench, or give another --out folder."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # our own mistakes, which no advice to the user would mend
        except (sqlite3.Error, OSError) as error:
            raise self._explanation(error) from error

    def _explanation(self, error: sqlite3.Error | OSError) -> StoreError:
        code, reason = _code(error), getattr(error, "strerror", None) or str(error)
        advice = "Free some space, or give another --out folder."
        if (
            code == sqlite3.SQLITE_FULL
            or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            or (code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and self._is_nearly_full())
        ):
            return DiskFullError(f"The disk of {self.folder} is full. Earlier runs are unharmed. {advice}")
        if code == sqlite3.SQLITE_IOERR:
            return StoreError(
                f"The disk of {self.folder} refused a read or a write, as it does when a quota is full. "
                f"Earlier runs are unharmed. {advice}"
            )
        if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            return StoreError(
                f"{self.path} is damaged or is not a database. Move it away, or give another --out folder."
            )
        if code == sqlite3.SQLITE_BUSY:
            return StoreError(f"Another program keeps {self.path} locked. Close it and try again.")
        return StoreError(f"The store in {self.folder} cannot be used: {reason}. Give another --out folder.")

    def _is_nearly_full(self) -> bool:
        try:
            return shutil.disk_usage(self.folder).free < _NEARLY_FULL_BYTES
        except OSError:
            return False


def storable(text: str) -> str:
    """Text that UTF-8 can hold. An undecodable file name reaches Python with lone surrogates in it."""
    return text.encode("utf-8", "backslashreplace").decode()


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
