"""Write the code that a runtime's backends are timed on, with its data, to run without adbench."""

import os
from pathlib import Path

from adbench.backends import registry
from adbench.capture import capture
from adbench.errors import InputError, UnsupportedError
from adbench.problem import Problem
from adbench.settings import require_problem


def export(problem: Problem, runtime_name: str, folder: str | os.PathLike[str]) -> list[Path]:
    """Write into `folder`, and return the files. No runtime is started, so it need not be installed."""
    require_problem(problem)
    runtime = registry.runtime_named(runtime_name)
    if registry.runs_own_code(runtime, problem):
        raise InputError(
            f"{problem.name} runs your own code on {runtime.name}, so there is nothing to export."
        )
    if problem.function is None:
        raise InputError(f"{problem.name} has no NumPy function to translate to {runtime.name}.")
    program, codes, refusals = capture(problem), [], []
    for backend in runtime.backends:
        try:
            codes.append(runtime.emit(program, backend))
        except UnsupportedError as error:
            refusals.append(error)
    if not codes:
        raise refusals[0]
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        return list(
            dict.fromkeys(file for code in codes for file in runtime.export(code, problem.x0, Path(folder)))
        )
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
