"""A replayed tape in its worker, recorded again wherever it has become another function."""

from collections.abc import Callable

import numpy as np

from adbench.backends.contract import Call

_ROUNDING = 1e-13


class Rerecording:
    """A `contract.Call`. `record(x)` prepares the tape anew.

    `choices` gives the checksum of the program's choices at a point, which tells exactly. `plain` is the
    function with no tape, for choices that a library or the user's own code makes out of our sight.
    """

    def __init__(
        self,
        tape: Call,
        x0: np.ndarray,
        record: Callable[[np.ndarray], Call],
        choices: Call | None,
        plain: Call | None,
    ) -> None:
        self.note = tape.note
        self._tape, self._record, self._choices, self._plain = tape, record, choices, plain
        self._recorded = self._checksum(x0)

    def evaluate(self, x: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        checksum = self._checksum(x)
        if checksum == self._recorded:
            value, result = self._tape.evaluate(x, *vectors)
            if self._plain is None:
                return value, result
            true_value = self._plain.evaluate(x)[0]
            if np.isnan(true_value).all():  # outside the domain, where there is nothing to record
                return true_value, np.full_like(result, np.nan)
            if (abs(value - true_value) <= _ROUNDING * abs(true_value)).all():
                return value, result
        self._tape, self._recorded = self._record(x.copy()), checksum
        return self._tape.evaluate(x, *vectors)

    def clock(self, calls: int, x: np.ndarray, *vectors: np.ndarray) -> float:
        return self._tape.clock(calls, x, *vectors)

    def _checksum(self, x: np.ndarray) -> float:
        return float(self._choices.evaluate(x)[0]) if self._choices else 0.0
