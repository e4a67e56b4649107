"""A run's tables and JSON documents, to and from database rows.

SQLite stores NaN as NULL, and NULL in a float column is read as NaN. `tables.OPTIONAL` says where that
means "not measured".
"""

import json
import sqlite3
from itertools import count, repeat
from typing import Any

import numpy as np
import pandas as pd

from adbench.store.database import storable
from adbench.store.schema import stored_columns
from adbench.tables.columns import COLUMNS


def write_table(connection: sqlite3.Connection, run: int, table: str, frame: pd.DataFrame) -> None:
    columns = {name: _cells(frame[name], kind) for name, kind in COLUMNS[table].items() if name in frame}
    if columns:
        names, marks = ", ".join(f'"{name}"' for name in columns), ", ?" * len(columns)
        connection.executemany(
            f"INSERT INTO {table} (run, position, {names}) VALUES (?, ?{marks})",
            zip(repeat(run), count(), *columns.values()),
        )


def read_table(connection: sqlite3.Connection, run: int, table: str) -> pd.DataFrame:
    kinds, present = COLUMNS[table], stored_columns(connection, table)
    names = ", ".join(f'"{name}"' if name in present else "NULL" for name in kinds)
    rows = connection.execute(f"SELECT {names} FROM {table} WHERE run = ? ORDER BY position", (run,))
    columns = list(zip(*rows)) or [()] * len(kinds)
    return pd.DataFrame({name: _column(cells, kind) for (name, kind), cells in zip(kinds.items(), columns)})


def write_document(connection: sqlite3.Connection, run: int, name: str, document: Any) -> None:
    text = json.dumps(document, default=plain)
    connection.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", (run, name, text))


def read_document(connection: sqlite3.Connection, run: int, name: str) -> Any:
    """None if the run has no such document."""
    row = connection.execute("SELECT json FROM documents WHERE run = ? AND name = ?", (run, name)).fetchone()
    return json.loads(row[0]) if row else None


def plain(value: Any) -> Any:
    """JSON for what `json` does not know, such as a seed given as a NumPy integer."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _cells(column: pd.Series, kind: type) -> list[Any]:
    if kind is not str:
        return column.astype(kind).tolist()
    cells = column.fillna("").astype(str).tolist()
    return [cell if cell.isascii() else storable(cell) for cell in cells]


def _column(cells: tuple[Any, ...], kind: type) -> Any:
    if kind is float:
        return np.array(cells, dtype=float)
    return pd.Series([kind() if cell is None else cell for cell in cells], dtype=kind)
