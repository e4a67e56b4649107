"""How many of the outside models work: likelihoods that call libraries, and other frameworks' models."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

import adbench
from benchmarks.bench import Bench, shared_module

Gradient = Callable[[np.ndarray], np.ndarray]


def libraries(bench: Bench) -> None:
    """the default verdicts on likelihoods that call libraries and solvers"""
    verdicts: Counter[str] = Counter()
    for name, case in shared_module("wild/cases.py").CASES.items():
        function, x0 = case()
        summary = adbench.check(adbench.LogDensity(function, x0=x0), bench.backends, pool=bench.pool).summary
        verdicts.update(summary.verdict)
        for row in summary[summary.verdict != "correct"].itertuples():
            print(f"  {name} on {row.backend}: {row.verdict} {row.cause}".rstrip())
    of = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    bench.figure("correct pairs", 100 * verdicts["correct"] / verdicts.total(), "%", least=86.9, of=of)


def _with_own_gradients() -> Iterator[tuple[adbench.LogDensity, Gradient]]:
    import jax
    import torch
    from numpyro.infer.util import potential_energy

    jax.config.update("jax_enable_x64", True)

    def of_native(runtime: str, function: Callable, data: dict) -> Gradient:
        if runtime == "jax":
            return lambda x: np.asarray(jax.grad(function)(x, data))
        tensors = {name: torch.tensor(each) for name, each in data.items()}
        return lambda x: torch.func.grad(function)(torch.tensor(x), tensors).numpy()

    def of_numpyro(problem: adbench.LogDensity, *model: object) -> Gradient:
        slopes = jax.grad(lambda named: -potential_energy(*model, named))
        return lambda x: problem.flatten(slopes(problem.unflatten(x)))

    def of_pymc(problem: adbench.LogDensity, slopes: Callable) -> Gradient:
        return lambda x: slopes({name: np.asarray(each) for name, each in problem.unflatten(x).items()})

    for runtime, function, data, x0 in shared_module("frameworks/native_models.py").CASES:
        problem = adbench.LogDensity(native={runtime: function}, data=data, x0=x0)
        yield problem, of_native(runtime, function, data)
    for model, args, kwargs in shared_module("frameworks/numpyro_models.py").CASES.values():
        problem = adbench.from_numpyro(model, *args, **kwargs)
        yield problem, of_numpyro(problem, model, args, kwargs)
    for name, build in shared_module("frameworks/pymc_models.py").CASES.items():
        problem = adbench.from_pymc(model := build())
        problem.name = f"{name} (PyMC)"
        yield problem, of_pymc(problem, model.compile_dlogp(mode="FAST_COMPILE"))


def frameworks(bench: Bench) -> None:
    """each backend's gradient of JAX, PyTorch, NumPyro and PyMC models, beside the library's own"""
    for problem, own in _with_own_gradients():
        x = problem.x0 + 0.2 * np.random.default_rng(0).normal(size=problem.dim)
        expected, apart = own(x), []
        for backend in bench.backends:
            with adbench.prepare(problem, backend, pool=bench.pool) as prepared:
                apart.append(abs(prepared(x)[1] - expected).max() / abs(expected).max())
        verdicts = adbench.check(problem, bench.backends, pool=bench.pool).summary.verdict
        of = ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).items())
        bench.figure(problem.name, np.max(apart), "", most=1e-8, of=of)
