"""A fault beyond the points that a fit visits: where it starts, and whether a fit gets there after all."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from adbench.verdicts.candidate import Evaluate
from adbench.verdicts.probes import Probe
from adbench.verdicts.trial import Outcome, Trial

BEYOND_REACH = "beyond-reach"

_HALVINGS = 5
_CHEAP = 3000  # work of the reference, below which it follows a fault that float64 cannot show


def onset(trial: Trial, evaluate: Evaluate, fault: Outcome, name: str) -> Outcome:
    """The same fault, as near to the optimum as it shows on the straight way there. Its point gets `name`."""
    if fault.probe.kind == "special":
        return fault
    optimum = trial.survey.fits[0].optimum
    with trial.truth.lock:
        work = trial.truth.near(fault.probe.x).work

    def probe(share: float) -> Probe:
        x = optimum + share * (fault.probe.x - optimum)
        return Probe(name, fault.probe.kind, x, trial.survey.reaches(x, float(trial.truth.plain(x).sum())))

    def confirmed(share: float) -> Outcome | None:
        found = trial.visit(evaluate, probe(share), listed=False)
        return found if found and found.faulty else None

    rim = _boundary(1e-6, lambda share: not probe(share).reached, 2 * _HALVINGS)[0]
    # Just past a threshold, a fault may be too slight for float64 to show.
    in_doubt = fault.probe.kind == "branch" or trial.suspicion(evaluate, probe(rim))
    if in_doubt and (found := confirmed(rim)) and found.probe.reached:
        return trial.listed(found)

    def shows(share: float) -> bool:
        if trial.suspicion(evaluate, there := probe(share)):
            return True
        return (
            work < _CHEAP
            and trial.truth.is_finite(there.x)
            and trial.attempt(evaluate, there, fault.place).faulty
        )

    start = _boundary(rim, shows, _HALVINGS)[1]
    if start < 1 and (found := confirmed(start)):
        return trial.listed(replace(found, probe=replace(found.probe, reached=False)))
    return fault


def _boundary(inner: float, is_beyond: Callable[[float], bool], halvings: int) -> tuple[float, float]:
    """Two shares between `inner` and 1, close together and on either side of where the test turns true."""
    outer = 1.0
    for _ in range(halvings):
        middle = float(np.sqrt(inner * outer))
        inner, outer = (inner, middle) if is_beyond(middle) else (middle, outer)
    return inner, outer


def how_far(trial: Trial, x: np.ndarray) -> str:
    """Where a point lies from the optimum, to follow "where"."""
    climb = trial.survey.fits[0].climb
    axis = int((abs(x - climb.path[-1]) / climb.widths).argmax())
    worse = climb.levels[-1] - climb.sign * float(trial.truth.plain(x).sum())
    text = f"{trial.names[axis]} is {x[axis]:.4g}, against {climb.path[-1][axis]:.4g} at the optimum"
    return text + f", and the function is worse by {worse:.3g}" * bool(1e-3 < worse < np.inf)
