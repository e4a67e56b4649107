"""What translating native code costs."""

import statistics
import time
from collections.abc import Iterator

import numpy as np

import adbench
from adbench.backends.pool import Lease
from adbench.backends.remote import RemoteBackend, RemoteCall
from adbench.frontends.registry import translate
from adbench.tables.formatting import duration
from adbench.timing import sampling
from adbench.workers import machine
from benchmarks.bench import Bench, SkippedError, shared_module
from benchmarks.generated import EFFORT


def _in_jax(bench: Bench) -> Iterator[adbench.LogDensity]:
    if "jax" not in bench.backends:
        raise SkippedError("jax is not among the backends")
    for runtime, function, data, x0 in shared_module("frameworks/native_models.py").CASES:
        if runtime == "jax":
            yield adbench.LogDensity(native={"jax": function}, data=data, x0=x0)
    if bench.quick:
        return
    for model, args, kwargs in shared_module("frameworks/numpyro_models.py").CASES.values():
        yield adbench.from_numpyro(model, *args, **kwargs)
    for name, build in shared_module("frameworks/pymc_models.py").CASES.items():
        problem = adbench.from_pymc(build())
        problem.name = f"{name} (PyMC)"
        yield problem


def round_trip(bench: Bench) -> None:
    """generated JAX's time over that of the JAX that it was translated from, in interleaved rounds"""
    lease, ratios = Lease(bench.pool, "jax", threads=1), []
    for problem in _in_jax(bench):
        translation = translate(problem)
        bench.pool.keep_reader(translation)
        # Without native code, the row runs the program.
        stand_in = adbench.LogDensity(lambda x, data: 0.0, x0=problem.x0)
        ours, theirs = (
            RemoteBackend(each, "jax", {False: translation.program}, (False,), lease, 300).prepare("gradient")
            for each in (stand_in, problem)
        )
        ratios.append(_ratio(bench, lease, problem, ours, theirs))
    lease.close()
    bench.figure(f"geometric mean of {len(ratios)} models", statistics.geometric_mean(ratios), "×", most=1.2)


def _ratio(
    bench: Bench, lease: Lease, problem: adbench.LogDensity, ours: RemoteCall, theirs: RemoteCall
) -> float:
    x0 = problem.x0
    np.testing.assert_allclose(ours(x0)[1], theirs(x0)[1], rtol=1e-8, atol=1e-10)
    clocks = {
        "ours": lambda calls, lead_in: ours.clock(calls, lead_in, x0),
        "theirs": lambda calls, lead_in: theirs.clock(calls, lead_in, x0),
    }
    with machine.alone(print):
        lease.pin(machine.quietest_cores(1))
        sampled = sampling.sample(clocks, effort=EFFORT)
    ratio, times = sampled.ratio("ours", "theirs"), sampled.times()
    of = (
        " / ".join(duration(times[name].middle) for name in clocks) + f", {ratio.low:.2f} to {ratio.high:.2f}"
    )
    bench.figure(problem.name, ratio.middle, "×", most=1.2, of=of)
    return ratio.middle


def cost_of_reading(bench: Bench) -> None:
    """the time to translate native JAX in a fresh worker, as a share of a whole check of its own row"""
    for problem in _in_jax(bench):
        bench.pool.close_idle()
        start = time.perf_counter()
        translate(problem)
        reading = time.perf_counter() - start
        whole = adbench.check(problem, "jax").run["elapsed_seconds"]
        bench.figure(problem.name, 100 * reading / whole, "%", of=f"{duration(reading)} / {duration(whole)}")
