"""How long a user waits for the answer."""

import contextlib
import json
import os
import statistics
import sys
import tempfile
import time
from typing import Any
from unittest import mock

import adbench
from adbench.tables.formatting import duration
from adbench.verdicts.candidate import Judgement
from benchmarks import baselines
from benchmarks.bench import ADBENCH, Bench, builtin, run_timed, shared_file
from benchmarks.service import request, serving


def time_to_the_answer(bench: Bench) -> None:
    """a whole comparison of loglik, checks and report included, over the hand-written logistic_4"""
    script = shared_file("baselines/run.py")
    by_hand = 0.0
    for runtime, backends in baselines.by_runtime(bench.backends).items():
        variables = {**os.environ, **baselines.variables(backends[0])}
        by_hand += run_timed([sys.executable, script, runtime, "logistic_4"], env=variables)[0]
    with tempfile.TemporaryDirectory() as out:
        cold = compare_loglik(bench, out)[0]
        bench.figure(
            "adbench compare", cold / by_hand, "×", most=0.6, of=f"{duration(cold)} / {duration(by_hand)}"
        )
        with serving(out) as address:
            body = {"problem_id": "loglik", "backends": bench.backends}
            runs = [request(f"{address}/benchmark?wait=300", body) for _ in range(2 if bench.quick else 6)]
    assert all(row["verdict"] == "correct" for _, answer in runs for row in answer["summary"])
    repeats = [seconds for seconds, _ in runs[1:]]
    of = f"median of {', '.join(map(duration, repeats))}"
    bench.figure("a repeat on a warm service", statistics.median(repeats) / by_hand, "×", most=0.1, of=of)


def compare_loglik(bench: Bench, out: str) -> tuple[float, list[dict[str, Any]]]:
    """The seconds that the command takes, and its summary."""
    command = [*ADBENCH, "compare", "loglik", "--backends", ",".join(bench.backends), "--out", out, "--json"]
    seconds, printed = run_timed(command)
    summary = json.loads(printed)["summary"]
    assert all(row["verdict"] == "correct" for row in summary), summary
    return seconds, summary


def cost_of_checking(bench: Bench) -> None:
    """a comparison of loglik in fresh workers, over the same with no reference and no checks"""
    problem = builtin("loglik")
    unchecked = mock.Mock(timing_point=problem.x0, notes=[], vectors=lambda operator: (), points_table=list)
    unchecked.judge.return_value = Judgement("unverified")
    seconds: dict[bool, list[float]] = {True: [], False: []}
    # A new seed each time, so that no reference comes from the cache.
    for seed, checked in enumerate((True, False) if bench.quick else (True, False, False, True), 1):
        with (
            contextlib.nullcontext()
            if checked
            else mock.patch("adbench.verdicts.plan", return_value=unchecked)
        ):
            start = time.perf_counter()
            adbench.compare(problem, bench.backends, seed=seed)
            seconds[checked].append(time.perf_counter() - start)
    with_checks, without = (statistics.fmean(seconds[checked]) for checked in (True, False))
    of = f"{duration(with_checks)} / {duration(without)}"
    bench.figure("with checks over without", with_checks / without, "×", most=1.25, of=of)
