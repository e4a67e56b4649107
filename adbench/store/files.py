"""A run's folder, which appears whole or not at all."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from adbench.reports import csvfile, jsonform
from adbench.store.database import storable
from adbench.store.rows import plain
from adbench.tables.columns import COLUMNS
from adbench.tables.result import Result

NAMES = (*(f"{table}.csv" for table in COLUMNS), "environment.json", "run.json", "report.html")

_UNFINISHED = ".adbench-unfinished"


def content(result: Result, name: str) -> bytes:
    """One of the files in `NAMES`."""
    # Imported here, since listing runs should not load the plotting library.
    if name == "report.html":
        from adbench.reports import html

        text = html.render(result)
    elif name == "environment.json":
        text = json.dumps(result.environment, indent=2, default=plain) + "\n"
    elif name == "run.json":
        text = json.dumps(jsonform.plain(result.run), indent=2, default=plain) + "\n"
    else:
        table = name.removesuffix(".csv")
        text = csvfile.table_text(table, getattr(result, table))
    return storable(text).encode()


def publish(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write the files aside, then rename them into place. The caller holds the database's write lock."""
    unfinished = folder.with_name(_UNFINISHED)
    clear_unfinished(folder.parent)
    try:
        unfinished.mkdir()
        for name, data in contents.items():
            with open(unfinished / name, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        _sync(unfinished)
        withdraw(folder)  # left by an attempt that was killed just before its commit
        unfinished.rename(folder)
        _sync(folder.parent)
    finally:
        clear_unfinished(folder.parent)


def withdraw(folder: Path) -> None:
    """Remove the folder of a run that was never committed, and nothing that we did not write."""
    with suppress(OSError):
        for name in NAMES:
            (folder / name).unlink(missing_ok=True)
        folder.rmdir()


def clear_unfinished(root: Path) -> None:
    """Remove what a killed writer left. Only the holder of the write lock knows that it is abandoned."""
    shutil.rmtree(root / _UNFINISHED, ignore_errors=True)


def _sync(folder: Path) -> None:
    with suppress(OSError):  # some systems cannot open or sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
