"""Runs a sweep, reusing what is stored already, and writes its table, plot and crossovers."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from adbench.backends.pool import Pool, silent
from adbench.comparison import lineup
from adbench.comparison.settings import Settings
from adbench.problem.definition import Problem
from adbench.reports import csvfile, matrix
from adbench.store import Store
from adbench.sweeps import cluster, findings
from adbench.sweeps.grid import column, points
from adbench.sweeps.ledger import Entry, Ledger, write_whole
from adbench.sweeps.measuring import Job, ThisMachine, digest
from adbench.workers import machine

# More panels than this make a picture that nobody can read. The table holds them all.
_MOST_PANELS = 24


@dataclass(eq=False)
class SweepResult:
    """`table` is each run's summary, led by its sizes and its `run` id. `reused` runs were stored already."""

    id: str
    folder: Path
    table: pd.DataFrame
    crossovers: list[str]
    run_ids: list[str]
    answer: str
    notes: list[str]
    reused: int
    exit_status: int  # the worst of its runs'


def run(
    factory: Callable[..., Problem],
    grid: Mapping[str, Iterable[Any]],
    settings: Settings,
    store: Store,
    *,
    name: str,
    pool: Pool | None = None,
    progress: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    notes: Sequence[str] = (),
) -> SweepResult:
    """Compare `factory(**sizes)` at every combination of the values in `grid`, storing each run as it ends.

    A size is not measured again if its source, data, settings, versions and machine are those of a run
    that an earlier sweep stored, unless `fresh` is set. `notes` are added to each new run.
    """
    say, cancel = progress or silent, cancel or threading.Event()
    jobs = [Job(factory, sizes, settings) for sizes in points(grid)]
    # Every size is built once beforehand, so that a bad one is refused before anything is measured.
    works = []
    for job in jobs:
        machine.stop_if(cancel)
        say(f"Reading {name} at {job.label}")
        machine.give_way(say, cancel)
        problem, work = job.build()
        works.append(work)
    backends = lineup.select(problem, settings)
    del problem

    root = store.root / "sweeps"
    ledger = Ledger(store, root / ".measured")
    with ExitStack() as stack:
        site: cluster.Cluster | ThisMachine = (
            ThisMachine(pool or stack.enter_context(Pool()), say, cancel)
            if scheduler is None
            else stack.enter_context(cluster.connect(scheduler, say, cancel))
        )
        setups = site.setups(backends)
        folder = root / f"{_slug(name)}-{digest(works, setups)[:8]}"
        found = {} if fresh else {index: ledger.find(work, setups) for index, work in enumerate(works)}
        done = {index: entry for index, entry in found.items() if entry is not None}
        if reused := len(done):
            say(f"Resuming: {reused} of {len(jobs)} comparisons are stored already")
        try:
            for index, measured in site.measure({i: job for i, job in enumerate(jobs) if i not in done}):
                measured.result.run["notes"][:0] = notes
                machine.give_way(say, cancel)
                done[index] = ledger.add(measured)
                say(f"Stored {jobs[index].label} ({len(done)} of {len(jobs)})")
        finally:
            # An interrupted sweep still leaves the table of what it has.
            if done:
                table = _table(jobs, done)
                write_whole(folder / "sweep.csv", csvfile.table_text("sweep", table))

    sizes = list(grid)
    crossovers, answer = findings.crossovers(table, sizes, settings.calls), findings.answer(table, sizes)
    write_whole(folder / "crossovers.txt", "\n".join([*crossovers, answer, ""]))
    machine.give_way(say, cancel)
    write_whole(folder / "sweep.svg", _plot(table, sizes, name))
    run_ids = [done[index].run_id for index in sorted(done)]
    said = matrix.gathered({jobs[index].label: done[index].warnings for index in sorted(done)})
    status = max(entry.exit_status for entry in done.values())
    return SweepResult(folder.name, folder, table, crossovers, run_ids, answer, said, reused, status)


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name.rpartition("/")[2])[-40:].strip("-") or "sweep"


def _table(jobs: list[Job], done: dict[int, Entry]) -> pd.DataFrame:
    frames = []
    for index, entry in sorted(done.items()):
        leading = {column(name): value for name, value in jobs[index].sizes.items()} | {"run": entry.run_id}
        frames.append(pd.concat([pd.DataFrame(leading, entry.summary.index), entry.summary], axis=1))
    return pd.concat(frames, ignore_index=True)


def _plot(table: pd.DataFrame, sizes: list[str], name: str) -> str:
    from adbench.reports import plots

    along = findings.varied(table, sizes)[0]
    panels = {
        f"{name}: {each.context or each.rows['operator'].iloc[0]}": each.rows
        for each in findings.series(table, sizes, along)[:_MOST_PANELS]
    }
    return plots.sweep(panels, column(along))
