"""Whether another run gives the same answer."""

import contextlib
import itertools
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import pandas as pd

import adbench
from adbench.tables.formatting import duration
from adbench.workers import machine
from benchmarks.answers import compare_loglik
from benchmarks.bench import Bench, builtin, shared_module

_LOOP_SECONDS = 10.0
# Bursts of work that sweep the caches, about half of the time. It ends when its parent does.
_NOISE = """
import os, random, time
parent, block = os.getppid(), bytearray(8_000_000)
while os.getppid() == parent:
    end = time.monotonic() + random.uniform(0.01, 0.3)
    while time.monotonic() < end:
        bytes(block)
    time.sleep(random.uniform(0.01, 0.3))
"""


def between_runs(bench: Bench) -> None:
    """five whole runs of the command, beside two processes that compute in random bursts"""
    with tempfile.TemporaryDirectory() as out, _noise(), _noise():
        runs = [pd.DataFrame(compare_loglik(bench, out)[1]) for _ in range(2 if bench.quick else 5)]
    seconds = pd.DataFrame([run.set_index("backend")["seconds"] for run in runs])
    for one, other in itertools.combinations(bench.backends, 2):
        ratios = seconds[one] / seconds[other]
        stray = 100 * (ratios / ratios.median() - 1).abs().max()
        bench.figure(
            f"{one} / {other}", stray, "%", most=10, of=f"at most, from its median of {ratios.median():.3g}"
        )
    _coverage(bench, runs)


def ties(bench: Bench) -> None:
    """each backend entered twice, in 20 runs on warm workers"""
    problem = builtin("loglik")
    runs = [
        adbench.compare(problem, bench.backends * 2, points=[problem.x0], seed=seed, pool=bench.pool).summary
        for seed in range(3 if bench.quick else 20)
    ]
    ranks = pd.DataFrame([run.set_index("backend")["rank"] for run in runs])
    for backend in bench.backends:
        tied = ranks[backend] == ranks[f"{backend}#2"]
        bench.figure(
            f"{backend} ties itself", 100 * tied.mean(), "%", least=95, of=f"{tied.sum()} of {len(tied)}"
        )
    _coverage(bench, runs)


def long_run(bench: Bench) -> None:
    """`seconds` over the mean of a plain 10-second loop in the same runtime"""
    cases = list(shared_module("baselines/models.py").cases().items())
    for case, parts in cases[:1] if bench.quick else cases:
        problem = adbench.LogDensity(*parts)
        summary = adbench.compare(problem, bench.backends, points=[problem.x0], pool=bench.pool).summary
        for row in summary.itertuples():
            with adbench.prepare(problem, row.backend, pool=bench.pool) as prepared, machine.alone(print):
                calls = math.ceil(_LOOP_SECONDS / row.seconds)
                prepared._lease.pin(machine.quietest_cores(1))
                mean = prepared._calls["gradient"].clock(calls, 1, problem.x0).seconds / calls
            of = f"{duration(row.seconds)} / {duration(mean)}, {row.gc_fraction:.0%} in collections"
            bench.figure(f"{case} on {row.backend}", row.seconds / mean, "×", least=0.85, most=1.15, of=of)


def _coverage(bench: Bench, runs: list[pd.DataFrame]) -> None:
    """Each run's intervals against the median of all runs. A ratio is to that run's fastest backend."""
    seconds = pd.DataFrame([run.set_index("backend")["seconds"] for run in runs])
    rows = pd.concat(runs, ignore_index=True)
    typical = {"seconds": rows["backend"].map(seconds.median())}
    fastest = [run["backend"][run["relative"] == 1].iloc[0] for run in runs for _ in range(len(run))]
    typical["relative"] = pd.Series(
        [(seconds[a] / seconds[b]).median() for a, b in zip(rows["backend"], fastest)]
    )
    for column, widest in (("relative", 12), ("seconds", 15)):
        low, high = rows[f"{column}_low"], rows[f"{column}_high"]
        covers = typical[column].between(low, high)[high > low]
        spread = 100 * ((high / low)[high > low] ** 0.5 - 1).median()
        of = f"{covers.sum()} of {len(covers)}"
        bench.figure(
            f"{column}: holds the median of {len(runs)} runs", 100 * covers.mean(), "%", least=95, of=of
        )
        bench.figure(f"{column}: typical half-width", spread, "%", most=widest)


@contextlib.contextmanager
def _noise() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", _NOISE]) as process:
        try:
            yield
        finally:
            process.kill()
