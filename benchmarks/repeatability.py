"""Whether another run gives the same answer."""

import contextlib
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import pandas as pd

import adbench
from benchmarks.answers import compare_loglik
from benchmarks.bench import Bench, builtin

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


def _coverage(bench: Bench, runs: list[pd.DataFrame]) -> None:
    rows = pd.concat(runs, ignore_index=True)
    typical = rows.groupby("backend")["seconds"].transform("median")
    covers = typical.between(rows["seconds_low"], rows["seconds_high"])
    spread = ((rows["seconds_high"] / rows["seconds_low"]) ** 0.5 - 1).median()
    of = f"{covers.sum()} of {len(covers)}, typically ±{spread:.0%}"
    bench.figure(
        f"intervals that hold the median of {len(runs)} runs", 100 * covers.mean(), "%", least=95, of=of
    )


@contextlib.contextmanager
def _noise() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", _NOISE]) as process:
        try:
            yield
        finally:
            process.kill()
