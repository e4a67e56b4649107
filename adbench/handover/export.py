"""Write a problem's translation, with its data, as code that runs without adbench."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from adbench.backends import registry
from adbench.backends.contract import Code, Entry, Interface, Runtime
from adbench.comparison.settings import require_problem
from adbench.errors import InputError, UnsupportedError
from adbench.frontends.numpy.raw_data import WHOLE, RawData, on_raw_data
from adbench.frontends.registry import translate
from adbench.problem.definition import Problem
from adbench.program.graph import Program
from adbench.verdicts.conventions import require_one_function


def export(problem: Problem, to: str, out: str | os.PathLike[str] = "exported") -> list[Path]:
    """Write into the folder `out`, and return the files. `to` is a backend, or a runtime for all of its own.

    No runtime is started, so it need not be installed. The function that is written takes data like the
    problem's where the work on the data can be written out. Otherwise it takes only what `load` gives.
    """
    require_problem(problem)
    runtime, backends = _target(to)
    if registry.runs_own_code(runtime, problem):
        raise InputError(f"{problem.name} runs your own code on {to}, so there is nothing to export.")
    try:
        translation = translate(problem)
    except UnsupportedError as error:
        raise InputError(f"{problem.name} cannot be exported to {to}. {error}") from None
    require_one_function(translation.program, problem.x0)
    raw = on_raw_data(problem, translation)
    written, refusals = [], []
    for backend in backends:
        try:
            written.append(_code(runtime, backend, translation.program, raw))
        except UnsupportedError as error:
            refusals.append(error)
    if not written:
        raise refusals[0]
    try:
        Path(out).mkdir(parents=True, exist_ok=True)
        files = (file for each in written for file in runtime.export(*each, problem.x0, Path(out)))
        return list(dict.fromkeys(files))
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another folder.") from None


def _target(name: str) -> tuple[Runtime, tuple[str, ...]]:
    for runtime in registry.runtimes():
        if runtime.backends and name == runtime.name:
            return runtime, runtime.backends
    try:
        return registry.runtime_of(name), (name,)
    except InputError as error:
        runtimes = ", ".join(runtime.name for runtime in registry.runtimes() if runtime.backends)
        raise InputError(f"{error} You can also name a runtime: {runtimes}.") from None


def _code(runtime: Runtime, backend: str, program: Program, raw: RawData | None) -> tuple[Code, Interface]:
    if raw is None:
        code = runtime.emit(program, backend)
        # Under the names of the columns that they came from, raw columns would be taken for them.
        entries = [Entry(f"prepared_{field}", field, np.asarray(each)) for field, each in code.data.items()]
        entries = entries or [Entry("prepared", "", np.asarray(True))]
        return replace(code, data={}), Interface(entries, {}, raw=False, whole=False)
    code = runtime.emit(raw.program, backend)
    entries = [Entry(key, field, array) for (key, array), field in zip(raw.arrays.items(), code.inputs)]
    return code, Interface(entries, raw.settings, raw=True, whole=WHOLE in raw.arrays)
