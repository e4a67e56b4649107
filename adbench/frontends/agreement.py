"""Hold a translation against the user's own code, at x0 and at generic points.

This guards everything that uses a program, checked or not. x0 alone would not do: a parameter that starts
at 0 hides a lost term. Verdicts apply a finer test, in high precision, at points of their own.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from adbench.errors import AdbenchError, InputError, TranslationError, UntranslatableError
from adbench.frontends.origin import defined_at, located
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.program.accuracy import within_slack
from adbench.program.graph import Node, Program, Value
from adbench.program.holders import named, solvers
from adbench.program.interpreter import EndlessLoopError, Interpreter

_AGREEMENT = 1e-8
_ROUNDING = 1e-12  # all that is allowed where the user's code may work in float32
_REACHES = (1.0, 0.1, 1e-2, 1e-4, 1e-6)  # a step shrinks until it ends at an ordinary value
_ORDINARY = 100  # times the size of the value at x0. Further out, libraries lose digits in their tails
_NUDGES = np.logspace(-11, -4, 8)
_SHOWN = 8


def require_agreement(problem: Problem, translation: Translation) -> None:
    """Raise unless the program gives the user's values. NaN and each infinity count as values."""
    start = _Run(translation.program, problem.x0, Interpreter.max_trips)
    trial = _Trial(problem, translation, start)
    for run in (start, *trial.generic_runs()):
        trial.judge(run)


class _Run(Interpreter):
    """The program in float64 at x. `result` is None if a loop does not end, or an index is out of range."""

    def __init__(self, program: Program, x: np.ndarray, max_trips: int) -> None:
        super().__init__()
        self.x, self.max_trips, self.trips, self.out_of_range = x, max_trips, 0, False
        self.result: np.ndarray | None
        try:
            with np.errstate(all="ignore", over="call", under="call", call=self._note_range):
                self.result = np.array(self.run_block(program.body, [x])[0], dtype=float).reshape(-1)
        except (EndlessLoopError, IndexError):
            self.result = None
        self.values.clear()

    def _note_range(self, *_: object) -> None:
        self.out_of_range = True

    def choose(self, node: Node, predicate: Any) -> bool:
        self.trips += node.op == "while"
        return bool(predicate)


class _RunOnRoundedData(_Run):
    """Equal entries of the data move alike, so that ties and symmetry stay. Whole numbers stay too."""

    def constant(self, value: Value) -> Any:
        content = super().constant(value)
        if value.dtype != "float" or not value.shape:
            return content
        whole = content == np.rint(content)
        return np.where(whole, content, content * (1 + 1e-14 * np.sin(1e6 * np.frexp(content)[0])))


def _size(values: np.ndarray) -> float:
    return 1 + float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _gaps(theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """The differences: 0 between the same non-finite values, and infinite between any others."""
    with np.errstate(all="ignore"):
        gaps = ours - theirs
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(same, 0.0, np.where(np.isfinite(gaps), gaps, np.inf))


class _Trial:
    def __init__(self, problem: Problem, translation: Translation, start: _Run) -> None:
        self._problem, self._translation, self._start = problem, translation, start
        self._random = np.random.default_rng(0)
        # The user's code runs only where the program has ended in about as many trips as at x0.
        self._max_trips = min(max(2000, 10 * start.trips), start.max_trips)

    def _ours(self, x: np.ndarray, kind: type[_Run] = _Run) -> _Run:
        return kind(self._translation.program, x, self._max_trips)

    def _theirs(self, x: np.ndarray) -> np.ndarray | None:
        found = self._translation.true_value(x)
        return None if found is None else np.ravel(found)

    def generic_runs(self) -> Iterator[_Run]:
        """A step that keeps every sign, and two opposite ones. Of each, also where it left the support."""
        x0, at_start = self._start.x, self._start.result
        shares = self._random.uniform(0.4, 1, (2, x0.size)) * self._random.choice([-1, 1], (2, x0.size))
        wide = shares[1] * np.maximum(abs(x0), 1)
        # An entry that is not finite at x0, as a missing observation's, need not be so anywhere.
        needed = slice(None) if at_start is None or not np.isfinite(at_start).any() else np.isfinite(at_start)
        limit = np.inf if at_start is None or isinstance(needed, slice) else _ORDINARY * _size(at_start)
        for step in (0.3 * np.where(x0 == 0, abs(shares[0]), shares[0] * x0), wide, -wide):
            outside = None
            for reach in _REACHES:
                run = self._ours(x0 + reach * step)
                if run.result is None:
                    continue
                if (abs(run.result[needed]) < limit).all():
                    yield run
                    break
                if not (run.out_of_range or np.isfinite(run.result[needed]).all()):
                    outside = run
            if outside:
                yield outside

    def judge(self, run: _Run) -> None:
        if run.result is None or (theirs := self._theirs(run.x)) is None:
            return
        if theirs.shape != run.result.shape:
            raise self._mistranslated(run, f"{theirs.size} numbers", str(run.result.size))
        gaps, translation = _gaps(theirs, run.result), self._translation
        allowed = max(_ROUNDING if translation.shortened else _AGREEMENT, translation.accuracy) * _size(
            theirs
        )
        if run.out_of_range:
            # Which non-finite value an overflow leaves depends on guards that capture proved idle.
            gaps[~np.isfinite(run.result) & (run is not self._start or ~np.isfinite(theirs))] = 0
        wrong = abs(gaps) > allowed
        if not wrong.any() or self._is_solvers_doing(run, np.where(wrong, gaps, 0.0), theirs):
            return
        again = self._theirs(run.x)
        if again is None or again.shape != theirs.shape or (abs(_gaps(theirs, again)) > allowed).any():
            message = (
                "A function that gives another result on each call cannot be translated. "
                "Let it change nothing outside itself, and draw no random numbers."
            )
            raise UntranslatableError(located(message, defined_at(self._problem.function)))
        if translation.shortened:
            raise UntranslatableError(translation.shortened)
        wrong &= ~self._is_rounding(run, gaps)
        if wrong.any() and not self._fades_out(run, theirs):
            worst = np.argmax(np.where(wrong, abs(gaps), 0))
            raise self._mistranslated(run, repr(float(theirs[worst])), repr(float(run.result[worst])))

    def _is_solvers_doing(self, run: _Run, gaps: np.ndarray, theirs: np.ndarray) -> bool:
        """Whether their solver is only inexact, or has failed away from x0. Raises if it has failed at x0."""
        assert run.result is not None
        program = self._translation.program
        if not (nodes := solvers(program.body)):
            return False
        if within_slack(program, run.x, run.result, gaps).all() or run is not self._start:
            return True
        worst = np.argmax(abs(gaps))
        raise InputError(
            f"At x0 {self._problem.name} gives {float(theirs[worst])!r}, but with the exact solution of the "
            f"{named(nodes[0])} it gives {float(run.result[worst])!r}. "
            "The solver's tolerances do not explain that. "
            "It may have failed, stepped over a narrow pulse or found another root. "
            "Tighten its tolerances, bound its step, or give it a closer guess."
        )

    def _is_rounding(self, run: _Run, gaps: np.ndarray) -> np.ndarray:
        """Which gaps ill-conditioning explains. A fault stays as it is when x or the data barely move."""
        assert run.result is not None
        moved = self._ours(run.x, _RunOnRoundedData).result
        explained = np.ones(gaps.shape, bool) if moved is None else abs(_gaps(moved, run.result)) >= abs(gaps)
        for nudge in _NUDGES:
            near = self._ours(run.x * (1 + nudge * self._random.uniform(-1, 1, run.x.size)))
            if near.result is not None and (theirs := self._theirs(near.x)) is not None:
                explained |= ~np.isclose(_gaps(theirs, near.result), gaps, rtol=0.25, atol=0)
        return explained

    def _fades_out(self, run: _Run, theirs: np.ndarray) -> bool:
        """Whether their value is not finite because it ran out of digits on the way, as `log(1 - cdf)` does.

        Such a value is inexact just before it ends. One that meets the edge of its support is not.
        """
        assert run.result is not None
        lost = np.isfinite(run.result) & ~np.isfinite(theirs)
        if run is self._start or not lost.any():
            return False
        inside, outside, last = self._start.x, run.x, None
        for _ in range(12):
            middle = self._ours((inside + outside) / 2)
            found = None if middle.result is None else self._theirs(middle.x)
            if middle.result is not None and found is not None and np.isfinite(found[lost]).all():
                inside, last = middle.x, abs(_gaps(found, middle.result)) / _size(found)
            else:
                outside = middle.x
        return last is not None and bool(last[lost].max() > _ROUNDING)

    def _mistranslated(self, run: _Run, theirs: str, ours: str) -> AdbenchError:
        if self._translation.doubts:
            return UntranslatableError(self._translation.doubts[0])
        numbers = ", ".join(map(repr, run.x[:_SHOWN].tolist())) + ", ..." * (run.x.size > _SHOWN)
        point = "x0" if run is self._start else f"[{numbers}]"
        return TranslationError(
            f"adbench mistranslated {self._problem.name}: at {point} "
            f"{self._translation.library} gives {theirs}, but the translation gives {ours}. "
            "This is a fault in adbench and in no backend; please report it with the function."
        )
