"""Which front end reads a problem."""

from collections.abc import Iterable

from adbench.errors import UnsupportedError
from adbench.frontends.agreement import require_agreement
from adbench.frontends.numpy import recording
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.program.verification import verify


def translate(problem: Problem, *, terms: bool = False) -> Translation:
    """The problem as a program, on a snapshot of its data. Pointwise terms are summed unless `terms`.

    A NumPy function that cannot be translated is an `InputError`. Native code that cannot be is an
    `UnsupportedError`, since it still runs on its own runtime.
    """
    if problem.function is None:
        raise UnsupportedError("The problem has no NumPy function to translate.")
    translation = recording.translate(problem, terms=terms)
    verify(translation.program)
    require_agreement(problem, translation)
    return translation


def translations_of(problem: Problem, terms: Iterable[bool]) -> tuple[dict[bool, Translation], str]:
    """One for each of `terms`. Or none, and the reason why the problem's native code has none."""
    try:
        return {each: translate(problem, terms=each) for each in terms}, ""
    except UnsupportedError as error:
        return {}, str(error)
