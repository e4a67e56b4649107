"""Choosing the fastest correct backend for a problem, and remembering the choice."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from adbench.backends import versions
from adbench.backends.pool import Pool, Progress, silent
from adbench.comparison import lineup, pipeline
from adbench.comparison.identity import identity
from adbench.comparison.settings import Settings
from adbench.errors import BackendError, InputError
from adbench.handover.prepared import Prepared
from adbench.problem.definition import Problem
from adbench.tables.result import Result
from adbench.workers import machine


def fastest(
    problem: Problem,
    backends: str | Sequence[str] = "all",
    *,
    pool: Pool | None = None,
    progress: Progress | None = None,
    refresh: bool = False,
    **settings: Any,
) -> Prepared:
    """Prepare `problem` on the correct backend whose whole call from Python is fastest.

    The choice is remembered by source, data, settings, versions and machine, and `refresh` makes it anew.
    The keywords are those of `compare`, with one operator. Raises `BackendError` if no backend is correct.
    """
    chosen = Settings.of(backends=backends, **{**settings, "timed": True})
    pipeline.validate(problem, chosen)
    if len(chosen.operators_for(problem)) > 1:
        raise InputError("fastest ranks by one operator. Name the one that you will call most.")
    progress = progress or silent
    file = _folder() / f"{_key(problem, chosen)}.json"
    workers = pool or Pool()
    try:
        backend = None if refresh else _remembered(file, lineup.select(problem, chosen))
        if backend:
            progress(f"Using {backend}, as chosen before")
        else:
            result = pipeline.run(problem, chosen, pool=workers, progress=progress, from_python=True)
            backend = _winner(result, chosen.calls)
            # A failure may pass, and the backend that failed may then be the fastest.
            if "failed" not in set(result.summary["verdict"]):
                _remember(file, backend)
        return Prepared(
            problem, backend, workers, chosen.threads, chosen.timeout, progress, keep=pool is not None
        )
    finally:
        if pool is None:
            workers.close_idle()


def _winner(result: Result, calls: int | None) -> str:
    summary = result.summary
    correct = summary[(summary["verdict"] == "correct") & summary["seconds"].notna()]
    if correct.empty:
        reasons = "".join(f"\n- {row.backend}: {row.detail}" for row in summary.itertuples() if row.detail)
        raise BackendError(f"{result.answer}{reasons}\nTo use one all the same, call adbench.prepare.")
    cost = correct["prepare_seconds"] + calls * correct["seconds"] if calls else correct["seconds"]
    return lineup.backend_of(correct["backend"][cost.idxmin()])


def _key(problem: Problem, settings: Settings) -> str:
    facts = [
        identity(problem),
        [point.tolist() for point in settings.points_for(problem) or []],
        settings.as_json(),
        versions.installed(lineup.select(problem, settings)),
    ]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _folder() -> Path:
    return machine.cache_folder() / "fastest"


def _remembered(file: Path, candidates: Sequence[str]) -> str | None:
    try:
        backend = json.loads(file.read_text())["backend"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return backend if backend in candidates else None


def _remember(file: Path, backend: str) -> None:
    # A cache that cannot be written only costs time.
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
            json.dump({"backend": backend}, draft)
        os.replace(draft.name, file)
