"""Write the code that a runtime's backends are timed on, with its data, to run without adbench."""

import os
from pathlib import Path

from adbench.backends import registry
from adbench.comparison.settings import require_problem
from adbench.errors import InputError, UnsupportedError
from adbench.frontends.registry import translate
from adbench.problem.definition import Problem


def export(problem: Problem, runtime_name: str, folder: str | os.PathLike[str]) -> list[Path]:
    """Write into `folder`, and return the files. No runtime is started, so it need not be installed."""
    require_problem(problem)
    runtime = registry.runtime_named(runtime_name)
    if registry.runs_own_code(runtime, problem):
        raise InputError(
            f"{problem.name} runs your own code on {runtime.name}, so there is nothing to export."
        )
    try:
        program = translate(problem).program
    except UnsupportedError as error:
        raise InputError(f"{problem.name} cannot be exported to {runtime.name}. {error}") from None
    codes, refusals = [], []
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
