"""Write the code that a runtime is timed on, with its data, to run without adbench."""

import os
from pathlib import Path

from adbench.backends import registry
from adbench.capture import capture
from adbench.errors import InputError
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
    code = runtime.emit(capture(problem), runtime.backends[0])
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        return runtime.export(code, problem.x0, Path(folder))
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
