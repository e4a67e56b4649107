"""The child process that runs jobs and stores their results. Its workers stay warm from job to job."""

import json
from typing import Any

from adbench import sweeps
from adbench.backends.pool import Pool
from adbench.comparison import pipeline
from adbench.problems import Entry
from adbench.store import Store
from adbench.store.queue import Job
from adbench.workers import machine, serving

from .assemble import problem_of, settings_of
from .children import explained
from .parsing import BULKY
from .shelf import Shelf


class Runner:
    def __init__(self) -> None:
        self._shelf = Shelf()
        self._controls: dict[str, Any] = {
            "pool": Pool(),
            "progress": serving.report,
            "cancel": serving.interrupted,
        }

    @explained
    def run(self, job: Job, folder: str | None, out: str) -> dict[str, Any] | None:
        """A run is stored here. A sweep's answer and documents are returned."""
        serving.interrupted.clear()  # which the last job's cancellation may have set too late
        entry, store = self._shelf.entry(folder, job.problem), Store(out)
        if job.kind == "sweep":
            return self._sweep(job, entry, store)
        posted = json.loads(job.posted or "{}")
        request = job.request | {name: posted[name] for name in BULKY if posted.get(name) is not None}
        problem = problem_of(entry.build(**request.get("sizes", {})), request)
        result = pipeline.run(problem, settings_of(request), **self._controls)
        result.run["id"] = job.id
        result.run["sizes"] |= job.sizes  # which follow the request's own data
        if data := request.get("data"):
            result.run["notes"].append(f"The request gave its own data for: {', '.join(data)}.")
        # Drawing the report is heavy enough to disturb a run that another process is timing.
        machine.give_way(serving.report, serving.interrupted)
        store.save(result)
        return None

    def _sweep(self, job: Job, entry: Entry, store: Store) -> dict[str, Any]:
        settings, grid, fresh = settings_of(job.request), job.request["grid"], job.request["fresh"]
        sweep = sweeps.run(entry.build, grid, settings, store, name=entry.id, fresh=fresh, **self._controls)
        # The job keeps copies, because a later sweep of the same sizes writes to the same folder.
        documents = {name: (sweep.folder / name).read_bytes().decode() for name in ("sweep.csv", "sweep.svg")}
        outcome = {name: getattr(sweep, name) for name in ("crossovers", "run_ids", "notes", "reused")}
        return {"answer": sweep.answer, "documents": {**documents, "outcome": outcome}}


if __name__ == "__main__":
    serving.serve(Runner())
