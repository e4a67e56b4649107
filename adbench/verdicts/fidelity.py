"""Hold a captured program against the user's own code, at each point that is checked."""

import numpy as np

from adbench.errors import AdbenchError, InputError, TranslationError, UntranslatableError
from adbench.frontends.numpy.snapshot import parts
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.reference.differences import KINK, NO_CONVERGENCE
from adbench.reference.programs import ProgramNeighbourhood
from adbench.verdicts.choices import Trace, rounding_decides
from adbench.verdicts.probes import Probe, point_text
from adbench.verdicts.tolerance import RELATIVE, Quantity, within_rounding

OUTSIDE, ENDLESS, INEXACT, TOO_LARGE = "outside-support", "endless-loop", "inexact-numpy", "too-large"
MISTRANSLATED, UNSOLVED = "translation", "failed-solve"


def obstacle(problem: Problem, translation: Translation, probe: Probe, near: ProgramNeighbourhood) -> str:
    """Why the point cannot be checked, or "". Raises if the program is not the user's function there."""
    program, given = near.reference.program, probe.despite_overflow
    run = near.remember("float64", (), lambda: Trace(program, probe.x))
    if not run.ended:
        return UNSOLVED if run.unsolved else ENDLESS
    if (found := translation.true_value(probe.x)) is None:
        return OUTSIDE
    plain = np.ravel(found)
    if near.reference.work.is_too_much:
        return TOO_LARGE
    if not np.isfinite(plain).all():
        if run.finite and near.has_solvers:
            return UNSOLVED
        if run.finite:
            # Far out, the user's library may run out of digits before our formula does.
            return MISTRANSLATED if probe.ordinary or probe.kind in ("fit", "given") else OUTSIDE
        # Where the user asks or a fit goes, an overflow on the way to a finite result is a finding.
        return "" if given and np.isfinite(near.value).all() else OUTSIDE
    if plain.size != run.result.size:
        raise _mismatch(problem, translation, probe, f"{plain.size} numbers", str(run.result.size))
    if near.has_solvers:
        # Their solver may have failed without a word, or have found another root.
        gaps = abs(plain - near.value) - RELATIVE * (1 + abs(plain))
        return (
            "" if (gaps <= Quantity(near, ()).slack(gaps)).all() or within_rounding(plain, near) else UNSOLVED
        )
    allowed = translation.accuracy * (1 + abs(plain).max())
    if (abs(plain - near.value) <= allowed).all() or within_rounding(plain, near):
        return ""
    if np.allclose(run.result, plain, rtol=1e-10, atol=0):
        # The translation holds. It is float64 that departs from the truth, by more than its rounding.
        if rounding_decides(near.reference, probe.x):
            return KINK
        return "" if probe.kind in ("given", "fit") and run.out_of_range else NO_CONVERGENCE
    if run.out_of_range and not run.finite:
        # An overflow made a NaN that pandas or `max` passed over, where capture had ruled one out.
        return OUTSIDE
    if np.allclose(near.value, plain, rtol=1e-5, atol=1e-6) and (name := _short_floats(problem)):
        raise InputError(
            f"{name} holds floats shorter than float64, and {problem.name} loses digits to them in "
            f"{translation.library}. Convert it with .astype(float)."
        )
    # A library's own formulas lose digits far out, where ours may be written another way.
    if probe.remote and np.allclose(near.value, plain, rtol=1e-3, atol=1e-6):
        return INEXACT
    if not probe.reached or (probe.kind == "fit" and _is_erratic(translation, probe.x, plain - run.result)):
        return INEXACT
    if probe.kind == "special" and rounding_decides(near.reference, probe.x):
        return KINK
    if problem.function is None:
        return MISTRANSLATED  # native code can still be run and timed, so the run goes on
    worst = int(np.argmax(np.nan_to_num(abs(plain - run.result), nan=np.inf)))
    raise _mismatch(problem, translation, probe, repr(float(plain[worst])), repr(float(run.result[worst])))


def _is_erratic(translation: Translation, x: np.ndarray, gaps: np.ndarray) -> bool:
    """Whether a difference is the library's rounding. A fault in the translation barely moves with x."""
    for nudge in (1e-9, -1e-7, 1e-5):
        theirs, ours = (
            translation.true_value(x * (1 + nudge)),
            Trace(translation.program, x * (1 + nudge)).result,
        )
        if theirs is None or not abs(np.ravel(theirs) - ours - gaps).max() < abs(gaps).max() / 10:
            return True
    return False


def _short_floats(problem: Problem) -> str | None:
    for name, part in parts(problem.data):
        columns = part.dtypes.items() if hasattr(part, "columns") else [(name, getattr(part, "dtype", None))]
        for label, dtype in columns:
            if str(dtype).lower() in ("float32", "float16"):
                return f"The data's {label!r}" if label != "data" else "The data"
    return None


def _mismatch(
    problem: Problem, translation: Translation, probe: Probe, theirs: str, ours: str
) -> AdbenchError:
    if translation.doubts:
        return UntranslatableError(translation.doubts[0])
    return TranslationError(
        f"At {point_text(probe.id, probe.x)}, {problem.name} gives {theirs} in {translation.library}, "
        f"but its translation gives {ours}."
        " No backend is to blame. If the function depends on x and its data alone, with no state "
        "that changes between calls, this is a fault in adbench: please report it with the function."
    )
