"""A run read back from its folder alone, such as a baseline that is kept in a repository."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from adbench.errors import InputError
from adbench.reports import csvfile
from adbench.tables.columns import COLUMNS, VERDICTS
from adbench.tables.result import Result

_NEEDED = ("summary.csv", "environment.json")


def load(folder: Path) -> Result:
    """Only summary.csv and environment.json must be there. A table that is not comes back empty."""
    if lacking := [name for name in _NEEDED if not (folder / name).is_file()]:
        inner = sorted(path.parent for path in folder.glob(f"*/{_NEEDED[0]}"))
        fix = f"Did you mean {inner[-1]}?" if inner else "Name one run's folder, such as results/RUN."
        raise InputError(f"{folder} is not the folder of a run, since it has no {lacking[0]}. {fix}")
    tables = {name: _table(folder / f"{name}.csv") for name in COLUMNS}
    summary = tables["summary"]
    if summary.empty or not summary["verdict"].isin(VERDICTS).all():
        raise _damaged(folder / "summary.csv", "it lacks rows, or their verdicts")
    # Format 1 wrote no run.json, and its tables tell this much.
    about = {
        "id": folder.resolve().name,
        "problem": summary["problem"].iloc[0],
        "dim": tables["points"]["component"].nunique() or None,
        "settings": {},
    }
    run = about | _document(folder / "run.json")
    return Result(run=run, environment=_document(folder / "environment.json"), **tables)


def _table(path: Path) -> pd.DataFrame:
    try:
        return csvfile.table_of(path.stem, path.read_text("utf-8-sig") if path.exists() else "")
    except (OSError, ValueError) as error:
        raise _damaged(path, error) from None


def _document(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise _damaged(path, error) from None
    if not isinstance(document, dict):
        raise _damaged(path, "it is not a JSON object")
    return document


def _damaged(path: Path, reason: object) -> InputError:
    return InputError(
        f"{path} is not as adbench wrote it ({str(reason).strip()}). Copy the run's folder again."
    )
