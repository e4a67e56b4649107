"""Choosing the fastest correct backend for a problem, and remembering the choice."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from adbench.backends import versions
from adbench.backends.pool import Pool, Progress, silent
from adbench.backends.registry import runtime_of
from adbench.comparison import lineup, pipeline
from adbench.comparison.identity import identity
from adbench.comparison.settings import Settings, names_in, require_operator
from adbench.errors import BackendError, InputError
from adbench.frontends.numpy.snapshot import snapshot
from adbench.handover.prepared import Prepared
from adbench.problem.definition import Problem
from adbench.tables.result import Result
from adbench.workers import deadline, machine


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
    Any other operator is checked when it is first used, and comes from a backend that is right for it.
    """
    chosen = Settings.of(backends=backends, **{**settings, "timed": True})
    pipeline.validate(problem, chosen)
    if len(chosen.operators_for(problem)) > 1:
        raise InputError("fastest ranks by one operator. Name the one that you will call most.")
    workers = pool or Pool()
    try:
        return _Fastest(
            _Chooser(chosen, workers, progress or silent, refresh), problem, keep=pool is not None
        )
    finally:
        if pool is None:
            workers.close_idle()


@dataclass(frozen=True)
class _Chooser:
    settings: Settings
    pool: Pool
    progress: Progress
    refresh: bool

    def backend_for(self, problem: Problem, operator: str, held: str = "") -> str:
        """The fastest that is right for `operator`. One that is `held` already only has to be right."""
        settings = replace(self.settings, operators=[operator])
        file = _folder() / f"{_key(problem, settings, held)}.json"
        if not self.refresh and (backend := _remembered(file, lineup.select(problem, settings))):
            self.progress(f"Using {backend}, as chosen before")
            return backend
        if held and self._is_right(problem, replace(settings, backends=[held], timed=False, tune=False)):
            _remember(file, held)
            return held
        result = pipeline.run(problem, settings, pool=self.pool, progress=self.progress, from_python=True)
        backend = _winner(result, settings)
        # A failure may pass, and the backend that failed may then be the fastest.
        if "failed" not in set(result.summary["verdict"]):
            _remember(file, backend)
        return backend

    def _is_right(self, problem: Problem, settings: Settings) -> bool:
        result = pipeline.run(problem, settings, pool=self.pool, progress=self.progress)
        return result.summary["verdict"][0] == "correct"


class _Fastest(Prepared):
    """Checks each operator on its first use, and takes it from another backend if this one is wrong."""

    def __init__(self, chooser: _Chooser, problem: Problem, *, keep: bool) -> None:
        self._chooser, self._others = chooser, dict[str, Prepared]()
        (operator,) = chooser.settings.operators_for(problem)
        self._backends = {operator: chooser.backend_for(problem, operator)}
        super().__init__(problem, self._backends[operator], *self._options(), keep=keep)

    def _options(self) -> tuple[Pool, int, float, Progress]:
        chooser = self._chooser
        return chooser.pool, chooser.settings.threads, chooser.settings.timeout, chooser.progress

    def _load(self, problem: Problem, data_changes: bool = False) -> None:
        # Later checks, and other backends, must see the data as it is now.
        super()._load(problem.with_data(snapshot(problem.data)), data_changes)

    def _evaluate(self, operator: str, x: Any, *vectors: Any) -> tuple[np.ndarray, Any]:
        with self._lease.lock:
            self._require_open()
            if operator not in self._backends:
                self._choose(operator)
            backend = self._backends[operator]
            if backend == self.backend:
                return super()._evaluate(operator, x, *vectors)
            if backend not in self._others:
                self._others[backend] = Prepared(
                    self._problem, backend, *self._options(), keep=self._keep_worker
                )
            other = self._others[backend]
            if other._problem.data is not self._problem.data:
                other.set_data(self._problem.data)
            return other._evaluate(operator, x, *vectors)

    def _choose(self, operator: str) -> None:
        require_operator(self._problem, operator)
        try:
            self._backends[operator] = self._chooser.backend_for(self._problem, operator, self.backend)
        finally:
            if not self._keep_worker:
                self._chooser.pool.close_idle()

    def close(self) -> None:
        for other in self._others.values():
            other.close()
        super().close()


def _winner(result: Result, settings: Settings) -> str:
    summary, names = result.summary, names_in(settings.backends, "backends")
    # A hand-written gradient is always checked, but is handed over only if it was asked for.
    asked = [
        "all" in names or backend in names or bool(runtime_of(backend).backends)
        for backend in map(lineup.backend_of, summary["backend"])
    ]
    correct = summary[(summary["verdict"] == "correct") & summary["seconds"].notna() & np.array(asked)]
    if correct.empty:
        reasons = "".join(f"\n- {row.backend}: {row.detail}" for row in summary.itertuples() if row.detail)
        raise BackendError(
            f"No {summary['operator'][0]} can be handed over. {result.answer}{reasons}\n"
            "To use one all the same, call adbench.prepare."
        )
    cost = (
        correct["prepare_seconds"] + settings.calls * correct["seconds"]
        if settings.calls
        else correct["seconds"]
    )
    return lineup.backend_of(correct["backend"][cost.idxmin()])


def _key(problem: Problem, settings: Settings, held: str) -> str:
    with deadline.allowing(settings.timeout):
        known_by = identity(problem)
    facts = [
        held,
        known_by,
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
