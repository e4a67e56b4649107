"""How good the generated code is."""

import statistics
from typing import Any

import numpy as np

import adbench
from adbench.backends.pool import Lease
from adbench.backends.registry import runtime_named
from adbench.backends.remote import RemoteBackend
from adbench.frontends.registry import translate
from adbench.tables.formatting import duration
from adbench.timing import sampling
from adbench.workers import machine
from adbench.workers.process import Worker
from benchmarks import baselines, kalman
from benchmarks.bench import Bench, SkippedError, builtin, hazard, shared_module

EFFORT = sampling.Effort(batch_seconds=0.01, passes_per_round=4, least_rounds=10, share_seconds=3.0)


def against_hand_written(bench: Bench) -> None:
    """generated code's time over the hand-written port's, in interleaved rounds"""
    ratios = _baselines(bench, bench.backends)
    bench.figure(f"geometric mean of {len(ratios)} pairs", statistics.geometric_mean(ratios), "×", most=1.0)


def rivals(bench: Bench) -> None:
    """the same for Mooncake and Zygote, where they are set up"""
    ready = [finding.subject for finding in runtime_named("julia").diagnose_optional() if finding.ok]
    if not ready:
        raise SkippedError("run `adbench check loglik --backends mooncake,zygote` first")
    for backend in ready:
        _baselines(bench, [backend])


def small_arrays(bench: Bench) -> None:
    """a Kalman filter written with 2×2 arrays, over a scalar hand port, on ForwardDiff"""
    if "forwarddiff" not in bench.backends:
        raise SkippedError("it runs on forwarddiff")
    lease = Lease(bench.pool, "forwarddiff", threads=1)
    with baselines.worker_for("forwarddiff") as ports:
        _pair(bench, lease, ports, "forwarddiff", "kalman", *kalman.case(), most=1.5)
    lease.close()


def _baselines(bench: Bench, chosen: list[str]) -> list[float]:
    cases = list(shared_module("baselines/models.py").cases().items())
    ratios = []
    for backends in baselines.by_runtime(chosen).values():
        lease = Lease(bench.pool, backends[0], threads=1)
        with baselines.worker_for(backends[0]) as ports:
            for case, parts in cases[:1] if bench.quick else cases:
                ratios += [_pair(bench, lease, ports, backend, case, *parts) for backend in backends]
        lease.close()
    return ratios


def _pair(
    bench: Bench,
    lease: Lease,
    ports: Worker,
    backend: str,
    case: str,
    model: Any,
    data: Any,
    x0: np.ndarray,
    most: float = 1.15,
) -> float:
    problem = adbench.LogDensity(model, data, x0)
    call = RemoteBackend(problem, backend, {False: translate(problem).program}, (False,), lease, 300).prepare(
        "gradient"
    )
    # The ports take their identity matrix as data.
    ported = {**data, "eye": np.eye(len(data["y"]))} if "D2" in data else data
    gradient, by_hand = baselines.prepare(ports, backend, "gradient", model.__name__, ported, x0)
    np.testing.assert_allclose(call(x0)[1], gradient, rtol=1e-7, atol=1e-9)
    with machine.alone(print):
        cores = machine.quietest_cores(1)
        lease.pin(cores)
        ports.pin(cores)
        clocks = {"ours": lambda calls, lead_in: call.clock(calls, lead_in, x0), "theirs": by_hand}
        sampled = sampling.sample(clocks, effort=EFFORT)
    ratio, times = sampled.ratio("ours", "theirs"), sampled.times()
    of = (
        " / ".join(duration(times[name].middle) for name in clocks) + f", {ratio.low:.2f} to {ratio.high:.2f}"
    )
    bench.figure(f"{case} on {backend}", ratio.middle, "×", most=most, of=of)
    return ratio.middle


def long_loop(bench: Bench) -> None:
    """preparing a loop of 5,000 steps, over preparing loglik, each in a fresh process"""
    seconds = []
    for problem in (hazard("long_loop")[0], builtin("loglik")):
        summary = adbench.check(problem, bench.backends, points=[problem.x0], cold=True).summary
        seconds.append(summary.set_index("backend")["prepare_seconds"])
    for backend in bench.backends:
        loop, plain = (each[backend] for each in seconds)
        bench.figure(
            f"long_loop on {backend}", loop / plain, "×", most=5, of=f"{duration(loop)} / {duration(plain)}"
        )
