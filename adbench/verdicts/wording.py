"""The sentences of a verdict that do not depend on its cause."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from adbench.verdicts.probes import point_text

if TYPE_CHECKING:
    from adbench.verdicts.fit import Fit
    from adbench.verdicts.trial import Outcome

# Why a point is not checked, as the points table says it.
STATUS = {
    "outside-support": "outside the support",
    "kink": "on a kink",
    "endless-loop": "in a loop that does not end",
    "no-convergence": "beyond the reference",
    "ill-conditioned": "too ill-conditioned",
    "low-precision": "with too few digits to difference",
    "too-large": "too large for the reference",
    "overflow": "with a derivative beyond float64",
    "inexact-numpy": "where your own code is inexact",
    "translation": "where the translation differs from your code",
    "failed-solve": "where a solve fails or is stiff",
    "loose-solver": "where a solver's tolerances are too loose",
    "budget": "out of time",
}

_ELSEWHERE = "Check at another point."
# The same as a reason, and what to do about it.
DOUBTS = {
    "outside-support": (
        "the function is not finite, so there is nothing to check.",
        "Give a point inside the support.",
    ),
    "kink": ("the function has a kink: no derivative exists, so no answer is right or wrong.", _ELSEWHERE),
    "endless-loop": ("a while loop does not end.", _ELSEWHERE),
    "no-convergence": ("the reference could not settle on an answer.", _ELSEWHERE),
    "ill-conditioned": (
        "rounding alone can change the answer by more than a part in 10,000, so agreement would say nothing.",
        "Rescale the problem, add jitter to a nearly singular matrix, or check at another point.",
    ),
    "low-precision": (
        "the native code's values have too few digits to take differences of, as they do in float32.",
        "Make every array, constant and weight float64, or give a NumPy function to check against.",
    ),
    "too-large": (
        "the function is too much work for the high-precision reference.",
        "Check it on less data: a fault in a derivative rarely depends on the size.",
    ),
    "overflow": ("the true derivative is too large for float64.", _ELSEWHERE),
    "inexact-numpy": (
        "your code's own value is inexact, so the translation cannot be confirmed.",
        _ELSEWHERE,
    ),
    "translation": (
        "your code and adbench's translation of it differ, so the backends run another function.",
        "If your code overflows there, keep it on the log scale. If not, please report this to adbench.",
    ),
    "failed-solve": (
        "a solver fails, is far harder than at x0, or does not give your code the exact solution.",
        "Start from a nearby x0, tighten the solver's tolerances, or give it a closer guess.",
    ),
    "loose-solver": (
        "the backend is out by more than 2%, which the tolerances that you gave its solver permit.",
        "Tighten the solver's relative and absolute tolerances.",
    ),
    "budget": ("the reference ran out of time.", "Raise --timeout, or check on less data."),
}


def some_points(count: int) -> str:
    return f"{count:,} point{'' if count == 1 else 's'}"


def evidence(operator: str, fault: Outcome) -> str:
    where = point_text(fault.probe.id, fault.probe.x)
    if fault.finding is None:
        return f"At {where} it fails: {str(fault.failure).strip().splitlines()[0].rstrip('.'):.300}."
    column, row = fault.finding.worst()
    name = column.name(row)
    what = f"the {name}" if name.startswith("value") or name == operator else f"the {operator} for {name}"
    result, reference = float(column.result[row]), float(column.reference[row])
    digits = next(
        (digits for digits in (6, 10) if f"{result:.{digits - 2}g}" != f"{reference:.{digits - 2}g}"), 15
    )
    also = ", and the value is wrong too" * (
        fault.finding.value_wrong and column is not fault.finding.columns[0]
    )
    return f"At {where} {what} is {result + 0.0:.{digits}g} and should be {reference + 0.0:.{digits}g}{also}."


def extent(faulty: Sequence[str], checked: int, isolated: bool) -> str:
    if isolated:
        return (
            f"This shows only at isolated special points ({', '.join(faulty)}): "
            f"it is right at the other {checked - len(faulty)}."
        )
    return f"It is wrong at {len(faulty)} of {checked} checked points." if checked > 1 else ""


def limit(where: str, isolated: bool) -> str:
    if isolated:
        return f"Limit: it is wrong at a special point that no fit from x0 reaches, where {where}."
    return f"Limit: it goes wrong further out than a fit from x0 goes, from about where {where}."


def _fit(fit: Fit) -> str:
    way, height = "uphill" if fit.climb.sign > 0 else "downhill", fit.climb.sign * fit.climb.levels[-1]
    end = f"to an optimum of {height:.6g}" if fit.finished else f"as far as {height:.6g}, short of an optimum"
    return f"The points follow a fit {way} from x0 {end}."


def account(
    operator: str,
    *,
    points: int,
    by_directions: int,
    precision: str,
    fits: Sequence[Fit],
    screened: int,
    skipped: Mapping[str, int],
    shortened: bool,
    blind_tape: bool,
) -> str:
    """What was compared with what."""
    how = "component by component"
    if by_directions:
        along = "along random directions that cover every component"
        how = (
            along if by_directions == points else f"{how} at {points - by_directions} and {along} at the rest"
        )
    sentences = [
        f"The value and the {operator} at {some_points(points)}, {how}, against {precision}."
    ] * bool(points)
    sentences += map(_fit, fits)
    if screened:
        sentences.append(f"Screened in float64: {some_points(screened)}.")
    if skipped:
        counts = (f"{some_points(count)} {STATUS[cause]}" for cause, count in skipped.items())
        sentences.append(f"Not checked: {', '.join(counts)}.")
    if shortened:
        sentences.append("The checks table lists the components with the largest errors.")
    if blind_tape:
        sentences.append(
            "Branches in native code cannot be seen, so its tape is vouched for at these points alone."
        )
    return " ".join(sentences)
