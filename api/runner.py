"""The child process that runs jobs and stores their results. Its workers stay warm from job to job."""

import functools
import json
import sys
import threading
from collections.abc import Callable
from typing import Any

from adbench import sweeps
from adbench.backends.pool import Pool
from adbench.comparison import pipeline
from adbench.problems import Catalog
from adbench.store import Store
from adbench.store.queue import Job
from adbench.workers import machine

from .assemble import Shelf, entry_of, problem_of, settings_of
from .child import Message, work


def _handle(
    shelf: Shelf,
    out: str,
    pool: Pool,
    task: Message,
    progress: Callable[[str], None],
    cancel: threading.Event,
) -> Any:
    job, store = Job(**task), Store(out)
    run = _run_sweep if job.kind == "sweep" else _run_comparison
    return run(job, shelf.catalog(), store, pool=pool, progress=progress, cancel=cancel)


def _run_comparison(job: Job, catalog: Catalog, store: Store, **controls: Any) -> None:
    request = job.request | json.loads(job.posted or "{}")
    result = pipeline.run(problem_of(catalog, request), settings_of(request), **controls)
    result.run["id"] = job.id
    if data := request.get("data"):
        result.run["notes"].append(f"The request gave its own data for: {', '.join(data)}.")
    # Drawing the report is heavy enough to disturb a run that another process is timing.
    machine.give_way(controls["progress"], controls["cancel"])
    store.save(result)


def _run_sweep(job: Job, catalog: Catalog, store: Store, **controls: Any) -> dict[str, Any]:
    entry, settings = entry_of(catalog, job.problem), settings_of(job.request)
    grid, fresh = job.request["grid"], job.request["fresh"]
    sweep = sweeps.run(entry.build, grid, settings, store, name=entry.id, fresh=fresh, **controls)
    # The job keeps copies, because a later sweep of the same sizes writes to the same folder.
    documents = {name: (sweep.folder / name).read_bytes().decode() for name in ("sweep.csv", "sweep.svg")}
    outcome = {"crossovers": sweep.crossovers, "run_ids": sweep.run_ids}
    return {"answer": sweep.answer, "documents": {**documents, "outcome": outcome}}


if __name__ == "__main__":
    with Pool() as workers:
        work(functools.partial(_handle, Shelf(sys.argv[1]), sys.argv[2], workers))
