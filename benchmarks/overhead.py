"""What a prepared call costs beyond its gradient."""

import os
import subprocess
import sys
from typing import Any

import adbench
from adbench.tables.formatting import duration
from adbench.timing import sampling
from adbench.workers import machine
from benchmarks import baselines
from benchmarks.bench import Bench

_ECHO = "import os\nwhile message := os.read(0, 4096): os.write(1, message)"


def _bowl(x: Any, data: Any) -> Any:
    return -0.5 * x @ x


def of_a_prepared_call(bench: Bench) -> None:
    """a call from Python less its gradient, over a bare round trip plus the runtime's bare call"""
    problem = adbench.LogDensity(_bowl, dim=10)
    for backends in baselines.by_runtime(bench.backends).values():
        with baselines.worker_for(backends[0]) as ports:
            bare_call = baselines.prepare(ports, backends[0], "bare", "", {}, problem.x0)[1]
            for backend in backends:
                _measure(bench, problem, backend, bare_call)


def _measure(bench: Bench, problem: adbench.LogDensity, backend: str, bare_call: sampling.Clock) -> None:
    x, message = problem.x0, problem.x0.tobytes()
    with (
        adbench.prepare(problem, backend, pool=bench.pool) as prepared,
        subprocess.Popen(
            [sys.executable, "-c", _ECHO], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as echo,
        machine.alone(print),
    ):
        assert echo.stdin and echo.stdout
        there, back, inner = echo.stdin.fileno(), echo.stdout.fileno(), prepared._calls["gradient"]
        clocks = {
            "whole": sampling.wall_clock(lambda: prepared.value_and_gradient(x)),
            "gradient": lambda calls, lead_in: inner.clock(calls, lead_in, x),
            "trip": sampling.wall_clock(lambda: (os.write(there, message), os.read(back, 4096))),
            "bare": bare_call,
        }
        times = {name: interval.middle for name, interval in sampling.sample(clocks).times().items()}
    extra = times["whole"] - times["gradient"]
    of = "({} - {}) / ({} + {})".format(*(duration(times[name]) for name in clocks))
    bench.figure(f"overhead on {backend}", extra / (times["trip"] + times["bare"]), "×", most=2, of=of)
