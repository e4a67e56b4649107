"""Hold a captured program against the user's own code, at each point that is checked."""

import numpy as np

from adbench.errors import AdbenchError, InputError, TranslationError
from adbench.frontends.numpy.snapshot import parts
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.reference.differences import KINK, NO_CONVERGENCE
from adbench.reference.programs import ProgramNeighbourhood
from adbench.verdicts.choices import Trace, rounding_decides
from adbench.verdicts.probes import Probe, point_text
from adbench.verdicts.tolerance import within_rounding

OUTSIDE, ENDLESS, INEXACT, TOO_LARGE = "outside-support", "endless-loop", "inexact-numpy", "too-large"


def obstacle(problem: Problem, translation: Translation, probe: Probe, near: ProgramNeighbourhood) -> str:
    """Why the point cannot be checked, or "". Raises if the program is not the user's function there."""
    program, given = near.reference.program, probe.kind == "given"
    run = near.remember("float64", (), lambda: Trace(program, probe.x))
    if not run.ended:
        return ENDLESS
    if (found := translation.true_value(probe.x)) is None:
        return OUTSIDE
    plain = np.ravel(found)
    if near.reference.work.is_too_much:
        return TOO_LARGE
    if not np.isfinite(plain).all():
        # At a point that the user asked about, an overflow on the way to a finite result is a finding.
        return "" if given and np.isfinite(near.value).all() else OUTSIDE
    if plain.size != run.result.size:
        raise _mismatch(problem, probe, f"{plain.size} numbers", str(run.result.size))
    if within_rounding(plain, near):
        return ""
    if np.allclose(run.result, plain, rtol=1e-10, atol=0):
        # The translation holds. It is float64 that departs from the truth, by more than its rounding.
        if rounding_decides(near.reference, probe.x):
            return KINK
        return "" if given and run.out_of_range else NO_CONVERGENCE
    if run.out_of_range and not run.finite:
        # An overflow made a NaN that pandas or `max` passed over, where capture had ruled one out.
        return OUTSIDE
    if np.allclose(near.value, plain, rtol=1e-5, atol=1e-6) and (name := _short_floats(problem)):
        raise InputError(
            f"{name} holds floats shorter than float64, and {problem.name} loses digits to them in NumPy. "
            "Convert it with .astype(float)."
        )
    # SciPy's own formulas lose digits far out, where ours may be written another way.
    if probe.remote and np.allclose(near.value, plain, rtol=1e-3, atol=1e-6):
        return INEXACT
    if probe.kind == "special" and rounding_decides(near.reference, probe.x):
        return KINK
    worst = int(np.argmax(np.nan_to_num(abs(plain - run.result), nan=np.inf)))
    raise _mismatch(problem, probe, repr(float(plain[worst])), repr(float(run.result[worst])))


def _short_floats(problem: Problem) -> str | None:
    for name, part in parts(problem.data):
        columns = part.dtypes.items() if hasattr(part, "columns") else [(name, getattr(part, "dtype", None))]
        for label, dtype in columns:
            if str(dtype).lower() in ("float32", "float16"):
                return f"The data's {label!r}" if label != "data" else "The data"
    return None


def _mismatch(problem: Problem, probe: Probe, theirs: str, ours: str) -> AdbenchError:
    return TranslationError(
        f"At {point_text(probe.id, probe.x)}, {problem.name} gives {theirs}, but its translation gives "
        f"{ours}. No backend is to blame. If the function depends on x and its data alone, with no state "
        "that changes between calls, this is a fault in adbench: please report it with the function."
    )
