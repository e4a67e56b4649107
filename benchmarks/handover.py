"""What users take home: the cost of a prepared call, of new data, and of `fastest` beside Stan."""

import functools
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import adbench
from adbench.backends import registry
from adbench.backends.python.calls import define
from adbench.frontends.registry import translate
from adbench.tables.formatting import duration
from adbench.timing import sampling
from adbench.timing.clocks import Clock, wall_clock
from adbench.workers import machine
from benchmarks.bench import Bench, SkippedError, builtin, shared_file, shared_module

_EFFORT = sampling.Effort(batch_seconds=0.02, least_rounds=20)


def _bowl(x: Any, data: Any) -> Any:
    return -0.5 * x @ x


def overhead(bench: Bench) -> None:
    """a prepared call from Python, beside its gradient (Julia) or the library's own call"""
    logistic = shared_module("baselines/models.py").cases()["logistic_4"]
    for name, problem in {
        "bowl": adbench.LogDensity(_bowl, dim=10),
        "logistic_4": adbench.LogDensity(*logistic),
    }.items():
        for backend in bench.backends:
            with adbench.prepare(problem, backend, pool=bench.pool) as prepared, machine.alone(print):
                _overhead_of(bench, f"{name} on {backend}", prepared, problem)


def _overhead_of(bench: Bench, name: str, prepared: Any, problem: adbench.LogDensity) -> None:
    x = problem.x0
    inner, in_julia = prepared._calls["gradient"], registry.runtime_of(prepared.backend).name == "julia"
    clocks: dict[str, Clock] = {"whole": wall_clock(functools.partial(prepared, x), inner.heap)}
    if in_julia:
        clocks["own"] = lambda calls, lead_in: inner.clock(calls, lead_in, x)
    else:
        clocks["own"] = wall_clock(functools.partial(_own_call(problem, prepared.backend), x))
    whole, own = (time.middle for time in sampling.sample(clocks, effort=_EFFORT).times().values())
    of = f"{duration(whole)} against {duration(own)}"
    if in_julia:
        bench.figure(name, 1e6 * (whole - own), " µs", most=3, of=of)
    else:
        bench.figure(name, whole / own, "×", most=1.2, of=of)


def _own_call(problem: adbench.LogDensity, backend: str) -> Callable[[np.ndarray], object]:
    """The generated code as its user would call it in this process, from a NumPy vector to NumPy results."""
    code = registry.runtime_of(backend).emit(translate(problem).program, backend)
    function = define(code)
    if backend == "jax":
        import jax

        data = jax.device_put(code.data)
        both = jax.jit(jax.value_and_grad(lambda x: function(x, data)))
        return lambda x: tuple(map(np.asarray, both(x)))
    import torch

    torch.set_num_threads(1)
    data = {name: torch.tensor(each) if np.ndim(each) else each for name, each in code.data.items()}

    def call(x: np.ndarray) -> object:
        tracked = torch.tensor(x, requires_grad=True)
        value = function(tracked, data)
        return value.item(), torch.autograd.grad(value, tracked)[0].numpy()

    return call


def new_data(bench: Bench) -> None:
    """set_data with the same shapes on 10,000 rows, in gradients"""
    problem, rng = builtin("loglik", rows=10_000), np.random.default_rng(0)
    for backend in bench.backends:
        with adbench.prepare(problem, backend, pool=bench.pool) as prepared:
            seconds = []
            for _ in range(8):
                rows = rng.integers(0, 10_000, 10_000)
                data = {name: entry[rows] for name, entry in problem.data.items()}
                start = time.perf_counter()
                prepared.set_data(data)
                seconds.append(time.perf_counter() - start)
            clock = wall_clock(functools.partial(prepared, problem.x0))
            gradient = sampling.sample({"gradient": clock}).times()["gradient"].middle
        later = statistics.median(seconds[1:])
        of = f"{duration(later)} / {duration(gradient)}, and {duration(seconds[0])} the first time"
        bench.figure(f"set_data on {backend}", later / gradient, "×", most=20, of=of)


def against_stan(bench: Bench) -> None:
    """a call of fastest() over one of Stan's math library, both from Python, in interleaved rounds"""
    try:
        import stanli
    except ImportError:
        raise SkippedError("stanli is not installed") from None
    models, ratios = shared_module("posteriordb/models.py"), []
    cases = list(json.loads(shared_file("posteriordb/expected.json").read_text()).items())
    for name, case in cases[:2] if bench.quick else cases:
        raw = json.loads(shared_file(f"posteriordb/data/{case['data']}.json").read_text())
        data = {key: np.array(entry) if isinstance(entry, list) else entry for key, entry in raw.items()}
        x = np.array(case["x"])
        stan = stanli.Model(stan_file=shared_file(f"posteriordb/stan/{name}.stan"), data=raw).log_prob_grad
        problem = adbench.LogDensity(getattr(models, name), data, x)
        with (
            adbench.fastest(problem, bench.backends, pool=bench.pool, refresh=True) as ours,
            machine.alone(print),
        ):
            np.testing.assert_allclose(ours(x)[1], stan(x)[1], rtol=1e-8, atol=1e-8)
            clocks = {
                "ours": wall_clock(functools.partial(ours, x), ours._calls["gradient"].heap),
                "stan": wall_clock(functools.partial(stan, x)),
            }
            sampled = sampling.sample(clocks, effort=_EFFORT)
        ratios.append(sampled.ratio("ours", "stan").middle)
        of = " / ".join(duration(time.middle) for time in sampled.times().values())
        bench.figure(name, ratios[-1], "×", of=f"{of}, on {ours.backend}")
    bench.figure(f"geometric mean of {len(ratios)} models", statistics.geometric_mean(ratios), "×", most=1.0)
