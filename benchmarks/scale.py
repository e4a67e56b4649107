"""Large problems, and how adbench's own costs grow."""

import contextlib
import json
import subprocess
import sys
import time
from typing import Any

import psutil

import adbench
from adbench import verdicts
from adbench.backends import registry
from adbench.frontends.registry import translate
from adbench.tables.formatting import duration, size
from adbench.workers.meters import MemoryRise
from benchmarks.bench import ROOT, Bench, builtin, hazard, run_timed, shared_file

# A problem, the size that grows tenfold, and its smaller value.
_GROWTH = (("loglik", "rows", 10_000), ("loglik", "dim", 100), ("garch", "steps", 1_000))
# Smaller rises in memory are the allocator's noise.
_LEAST_BYTES = 10e6


def many_rows(bench: Bench) -> None:
    """checking optimum_many_rows (a million rows) at its optimum, from a fresh process"""
    shared_file("hazards/cases.py")
    start, total, own = time.perf_counter(), 0, 0
    with subprocess.Popen(_apart("_check_many_rows", bench.backends), cwd=ROOT) as child:
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(child.pid)
                sizes = [process.memory_info().rss for process in (parent, *parent.children(recursive=True))]
                total, own = max(total, sum(sizes)), max(own, sizes[0])
            time.sleep(0.1)
    assert child.returncode == 0
    bench.figure("time for optimum_many_rows", time.perf_counter() - start, " s", most=60)
    bench.figure(
        "memory for optimum_many_rows",
        total / 1e9,
        " GB",
        most=2,
        of=f"workers included; {size(own)} without",
    )


def _check_many_rows(backends: list[str]) -> None:
    problem, optimum = hazard("optimum_many_rows")
    result = adbench.check(problem, backends, points=[optimum])
    assert set(result.summary["verdict"]) == {"correct"}, result


def growth(bench: Bench) -> None:
    """adbench's own work (capture, translation, reference) at ten times a size, each in a fresh process"""
    for name, grown, smaller in _GROWTH:
        smaller //= 10 if bench.quick else 1
        (seconds, memory), (less_seconds, less_memory) = (
            json.loads(run_timed(_apart("_own_work", name, {grown: value}, bench.backends))[1])
            for value in (10 * smaller, smaller)
        )
        label = f"{name}, {grown} {smaller:,} to {10 * smaller:,}"
        of = f"{duration(seconds)} / {duration(less_seconds)}"
        bench.figure(f"time of {label}", seconds / less_seconds, "×", most=10, of=of)
        less_memory = max(less_memory, _LEAST_BYTES)
        of = f"{size(memory)} / {size(less_memory)}"
        bench.figure(f"memory of {label}", memory / less_memory, "×", most=10, of=of)


def _own_work(name: str, sizes: dict[str, int], backends: list[str]) -> None:
    problem, runtimes = builtin(name, **sizes), list(map(registry.runtime_of, backends))
    memory, start = MemoryRise(), time.perf_counter()
    translation = translate(problem)
    for runtime, backend in zip(runtimes, backends):
        runtime.emit(translation.program, backend)
    verdicts.plan(problem, {"gradient": translation}, ("gradient",))
    print(json.dumps([time.perf_counter() - start, memory.read()]))


def large(bench: Bench) -> None:
    """whole comparisons of loglik with a million rows and with 10,000 parameters, with a timeout of 20 s"""
    shrink = 100 if bench.quick else 1
    for sizes in ({"rows": 1_000_000 // shrink}, {"dim": 10_000 // shrink}):
        result = adbench.compare(builtin("loglik", **sizes), bench.backends, timeout=20, pool=bench.pool)
        summary = result.summary
        cut_off = summary[summary["cause"].isin(["budget", "timeout"])]["backend"]
        good = (summary["verdict"] == "correct").sum()
        of = f"in {duration(result.run['elapsed_seconds'])}; cut off: {', '.join(cut_off) or 'none'}"
        bench.figure(
            f"correct backends at {sizes}", good, "", least=max(1, len(summary) - len(cut_off)), of=of
        )


def _apart(function: str, *arguments: Any) -> list[str]:
    """The command that calls a function of this module in a fresh process."""
    return [sys.executable, "-c", f"from {__name__} import {function}; {function}(*{arguments!r})"]
