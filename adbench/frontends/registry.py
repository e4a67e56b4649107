"""Which front end reads a problem."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from adbench.errors import TranslationError, UnsupportedError, UntranslatableError
from adbench.frontends.agreement import require_agreement
from adbench.frontends.native import remote
from adbench.frontends.numpy import recording
from adbench.frontends.torch.options import options
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.program.accuracy import surveyed
from adbench.program.verification import verify

_LIBRARIES = (
    remote.Library("jax", "JAX", "adbench.frontends.jax.worker", {"JAX_PLATFORMS": "cpu"}),
    remote.Library("torch", "PyTorch", "adbench.frontends.torch.worker", options=options),
)


def translate(problem: Problem, *, terms: bool = False) -> Translation:
    """The problem as a program, on a snapshot of its data. Pointwise terms are summed unless `terms`.

    A NumPy function that cannot be translated is an `InputError`. Native code that cannot be is an
    `UnsupportedError`, since it still runs on its own runtime.
    """
    if problem.function is None:
        return translate_native(problem, problem.native, terms=terms)
    translation = recording.translate(problem, terms=terms)
    return _checked(problem, replace(translation, program=surveyed(translation.program, problem.x0)))


def translate_native(problem: Problem, runtimes: Collection[str], *, terms: bool = False) -> Translation:
    """The first code for any of these runtimes that can be translated, or an `UnsupportedError`."""
    refusals: list[UnsupportedError] = []
    for library in (each for each in _LIBRARIES if each.key in runtimes):
        try:
            return _checked(problem, remote.translate(library, problem, terms))
        except remote.RefusedError as error:
            refusals.append(error.with_traceback(None))
        except (UnsupportedError, UntranslatableError, TranslationError) as error:
            refusals.append(UnsupportedError(str(error)))
    raise next(
        iter(refusals), UnsupportedError("The problem has no NumPy, JAX or PyTorch code to translate.")
    )


def _checked(problem: Problem, translation: Translation) -> Translation:
    verify(translation.program)
    require_agreement(problem, translation)
    return translation


def translations_of(problem: Problem, terms: Iterable[bool]) -> tuple[dict[bool, Translation], str]:
    """One for each of `terms`. Or none, and the reason why the problem's native code has none."""
    try:
        return {each: translate(problem, terms=each) for each in terms}, ""
    except UnsupportedError as error:
        return {}, str(error)
