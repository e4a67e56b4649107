"""Which stored run measured which piece of work, so that a sweep can pick up where it stopped."""

import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from adbench.errors import AdbenchError, InputError
from adbench.reports import matrix
from adbench.store import Store
from adbench.sweeps.measuring import Measurement, digest
from adbench.tables.result import Result


@dataclass(frozen=True)
class Entry:
    run_id: str
    summary: pd.DataFrame
    warnings: list[str]
    exit_status: int

    @classmethod
    def of(cls, result: Result) -> "Entry":
        """Only this much is kept, since the checks of a thousand runs would fill the memory."""
        return cls(result.run["id"], result.summary, matrix.warnings(result), result.exit_status)


class Ledger:
    """One small file for each piece of work and each set-up that it ran on, holding the run's id."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder

    def find(self, work: str, setups: Iterable[str]) -> Entry | None:
        for setup in setups:
            try:
                run_id = (self._folder / digest(work, setup)).read_text("ascii")
                return Entry.of(self._store.load(run_id))
            except (OSError, UnicodeError, InputError):  # never measured, or never stored
                continue
        return None

    def add(self, measurement: Measurement) -> Entry:
        result = measurement.result
        # The entry comes first. One without its run is ignored, but a run without one would be made twice.
        write_whole(self._folder / digest(measurement.work, measurement.setup), result.run["id"])
        self._store.save(result)
        return Entry.of(result)


def write_whole(path: Path, text: str) -> None:
    """Replace a file so that nobody ever reads half of it."""
    aside = path.with_name(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            aside.write_bytes(text.encode("utf-8", "backslashreplace"))
            os.replace(aside, path)
        finally:
            aside.unlink(missing_ok=True)
    except OSError as error:
        raise AdbenchError(
            f"Cannot write {path}: {error.strerror}. The finished runs are kept. Mend that and run it again."
        ) from error
