"""Turning a run's rows into its tables."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from adbench.backends.remote import takes_terms
from adbench.comparison.rows import Row
from adbench.tables.columns import COLUMNS
from adbench.tables.formatting import listing


def frame(name: str, records: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """The table `name`, with its columns and their types even when it is empty."""
    rows = list(records)
    empty = {str: "", float: math.nan, int: 0, bool: False}
    return pd.DataFrame(
        {
            column: pd.Series([row.get(column, empty[kind]) for row in rows], dtype=kind)
            for column, kind in COLUMNS[name].items()
        }
    )


def summary(problem: str, rows: Sequence[Row]) -> pd.DataFrame:
    return frame("summary", ({"problem": problem, **_key(row), **_summary_cells(row)} for row in rows))


def checks(rows: Sequence[Row]) -> pd.DataFrame:
    return frame("checks", ({**_key(row), **check} for row in rows for check in row.outcome.checks))


def timings(rows: Sequence[Row]) -> pd.DataFrame:
    return frame(
        "timings",
        (
            {**_key(row), "round": number + 1, "calls": calls, "seconds": seconds}
            for row in rows
            for number, (calls, seconds) in row.rounds.items()
        ),
    )


def differences(rows: Sequence[Row]) -> pd.DataFrame:
    return frame(
        "differences",
        (
            {
                **_key(one),
                "point": point,
                "other_backend": other.label,
                "max_error": _largest_difference(results, other.outcome.results[point]),
            }
            for one, other in itertools.combinations(rows, 2)
            if one.operator == other.operator
            for point, results in one.outcome.results.items()
            if point in other.outcome.results
        ),
    )


def code(rows: Sequence[Row]) -> dict[str, str]:
    """Each runtime's source. Where its rows ran different ones, a comment above each names them."""
    users: dict[str, dict[str, list[str]]] = {}
    for row in rows:
        terms = takes_terms(row.operator)
        if row.subject and (parcel := row.subject.parcels.get(terms)):
            sources = users.setdefault(row.subject.runtime.name, {})
            sources.setdefault(parcel.source, []).append(row.backend + f" ({row.operator})" * terms)
    return {
        runtime: "\n\n".join(
            f"# For {listing(dict.fromkeys(names))}\n" * (len(sources) > 1) + source
            for source, names in sources.items()
        )
        for runtime, sources in users.items()
    }


def _key(row: Row) -> dict[str, str]:
    return {"backend": row.label, "operator": row.operator}


def _summary_cells(row: Row) -> dict[str, Any]:
    outcome = row.outcome
    judged = ("verdict", "max_error", "cause", "detail", "point", "fix", "isolated", "checked")
    cells = {name: getattr(outcome, name) for name in (*judged, "error_over_tolerance")}
    sentences = (note if note.endswith(".") else f"{note}." for note in row.notes)
    cells |= {"rank": row.rank, "primal_seconds": row.primal_seconds, "note": " ".join(sentences)}
    if outcome.source:
        cells |= {"file": outcome.source.file, "line": outcome.source.line}
    cells |= {"allocated_bytes": row.allocated_bytes, "gc_fraction": row.gc_fraction}
    for name, interval in (("seconds", row.time), ("relative", row.relative)):
        if interval:
            cells |= {name: interval.middle, f"{name}_low": interval.low, f"{name}_high": interval.high}
    if row.preparation:
        cells["prepare_seconds"] = row.preparation.seconds
        cells["startup_seconds"] = row.preparation.startup_seconds
        cells["peak_memory_bytes"] = row.preparation.memory_bytes
    return cells


def _largest_difference(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> float:
    """Over the value and the result. Equal infinities agree, and NaN agrees with nothing."""
    if any(np.size(one) != np.size(other) for one, other in zip(ours, theirs)):
        return math.nan
    one, other = (np.concatenate([np.ravel(part) for part in parts], dtype=float) for parts in (ours, theirs))
    with np.errstate(all="ignore"):
        return float(np.max(np.where(one == other, 0.0, np.abs(one - other)), initial=0.0))
