"""The reference's ODE solver: Radau collocation of order 13, which serves stiff systems too.

`Planner` chooses the steps once, at the point, and solves each in float64. `Path.solve` then goes over the
same steps in MPFR, correcting each twice by Newton's method with the matrix that was kept. That is a smooth
function of the inputs, whose first and second differences are those of the collocation solution.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from adbench.reference import clock
from adbench.reference.arithmetic import PRECISE, rough
from adbench.reference.functions import TINY, Function, Held, Sides, direction, jacobian

STAGES = 7
# With more times than this, steps pass over them, and their values come from each step's polynomial.
MOST_LANDINGS = 40
_MOST_TRIALS = 3000
_HALVES_GAIN = 100  # two half steps are at least this much better than the whole


class Rule:
    """Collocation at `nodes` in (0, 1]."""

    def __init__(self, roots: np.ndarray) -> None:
        self.nodes = (roots + 1) / 2
        points, weights = legendre.leggauss(STAGES)
        self.matrix = np.array(
            [
                weights @ [_lagrange(self.nodes, end * (t + 1) / 2) for t in points] * end / 2
                for end in self.nodes
            ]
        )
        self.at_end = self.weights(1.0)

    def weights(self, share: Any) -> np.ndarray:
        """What turns the changes at the nodes into the change after this share of the step."""
        return _lagrange(np.r_[0.0, self.nodes], share)[1:]


def _lagrange(nodes: np.ndarray, t: Any) -> np.ndarray:
    own = np.eye(len(nodes), dtype=bool)
    return np.where(own, 1.0, t - nodes).prod(axis=1) / np.where(own, 1.0, nodes[:, None] - nodes).prod(
        axis=1
    )


_RADAU = Rule(np.r_[legendre.legroots([0] * (STAGES - 1) + [-1, 1])[:-1], 1.0])
# Its nodes are all inside the step, so it can end on a switch without looking across.
_GAUSS = Rule(legendre.leggauss(STAGES)[0])


@dataclass
class Step:
    rule: Rule
    length: float
    changes: np.ndarray  # of the state at each node, and beside them those of its twin's offset
    inverse: np.ndarray | None = None  # of Newton's matrix. None if the step could not be solved
    held: list[Held] = field(default_factory=lambda: [{} for _ in range(STAGES + 1)])
    sides: list[Sides] = field(default_factory=list)
    switch: tuple[int, float] | None = None  # which one it ends on, and its margin's slope in time
    lands: bool = False  # on the last of its rows' times
    rows: range = range(0)

    def change(self, share: float = 1.0) -> np.ndarray:
        return (self.rule.at_end if share == 1 else self.rule.weights(share)) @ self.changes

    def corrected(self, f: Function, t: Any, y: np.ndarray, length: Any) -> np.ndarray:
        """The changes at the nodes in MPFR, for a start and a length very near the planned ones."""
        assert self.inverse is not None
        changes, inverse = self.changes[:, : len(y)], self.inverse.astype(object)
        times = t + length * self.rule.nodes
        for _ in range(2):
            slopes = np.array([f(*each) for each in zip(self.held, times, y + changes)])
            defect = changes - length * (self.rule.matrix @ slopes)
            changes = changes - (inverse @ defect.ravel()).reshape(changes.shape)
        return changes

    def margin(self, f: Function, t: Any, y: np.ndarray, length: Any, which: int) -> Any:
        end = y + self.rule.at_end @ self.corrected(f, t, y, length)
        found = f.sides(self.held[-1], t + length, end).margins
        return found[which] if which < len(found) else PRECISE.lift(np.nan)


@dataclass
class Path:
    steps: list[Step]

    @property
    def switches(self) -> bool:
        return any(step.switch for step in self.steps)

    def solve(self, f: Function, y: np.ndarray, times: np.ndarray) -> np.ndarray:
        t, rows = times[0], [y]
        for step in self.steps:
            clock.check()
            length = times[step.rows[-1]] - t if step.lands else PRECISE.lift(step.length)
            if step.switch:
                for _ in range(2):
                    length -= step.margin(f, t, y, length, step.switch[0]) / step.switch[1]
            changes = step.corrected(f, t, y, length)
            end = y + step.rule.at_end @ changes
            passed = step.rows[:-1] if step.lands else step.rows
            rows += [y + step.rule.weights((times[row] - t) / length) @ changes for row in passed]
            rows += [end] * step.lands
            t, y = t + length, end
        return np.array(rows)


class Planner:
    """`plain` is `f` in float64. A state is y, and then its offset to a twin with other inputs."""

    def __init__(self, f: Function, twin: Function, plain: Callable[..., Any], accuracy: float) -> None:
        self._f, self._twin, self._plain, self._accuracy = f, twin, plain, accuracy
        self._size = f.node.inputs[0].size
        self._floor = np.broadcast_to(np.maximum(1e-3 * np.array(f.node.params["atol"]), 1e-40), self._size)
        self._slopes = np.zeros((self._size, self._size))

    def plan(self, start: np.ndarray, times: np.ndarray, start_moves: bool) -> Path:
        offset = direction(np.random.default_rng(31), start) * (start != 0 if start_moves else 0)
        t, state, row, steps = times[0], np.r_[start, offset], 1, list[Step]()
        span, dense = times[-1] - times[0], len(times) > MOST_LANDINGS
        longest = min(abs(span), 2 * self._f.node.params["max_step"])
        size, nudge = longest / 16, 1e-10 * span
        before = self._f.sides({}, t + nudge, start + nudge * self._plain(t, start))
        for _ in range(_MOST_TRIALS):
            clock.check()
            ahead = times[-1 if dense else row] - t
            lands = bool(abs(ahead) <= 1.1 * size)
            whole = self._collocate(_RADAU, t, state, ahead if lands else np.copysign(size, span))
            tried = abs(whole.length)
            # A switch may fall on one of the times, which leaves a step of no length.
            empty = lands and tried <= 1e-12 * abs(t)
            if not empty and any(before.first_change(sides) is not None for sides in whole.sides):
                whole, lands = (
                    self._to_switch(t, state, whole.length, before) or Step(_GAUSS, tried, state),
                    False,
                )
            error, accepted = self._tested(whole, t, state, dense)
            factor = min(0.8 * (_HALVES_GAIN / max(error, 1e-9)) ** (1 / 9), 5.0)
            if not accepted:
                size = abs(whole.length) * np.clip(factor, 0.2, 0.6)
                if size < 1e-15 * abs(t) + 1e-40 * abs(span):
                    break
                continue
            size = min(longest, size if whole.switch else max(tried * factor, size * lands))
            for step in accepted:
                step.lands = lands and step is accepted[-1]
                end = times[-1 if dense else row] if step.lands else t + step.length
                reached = row + int(np.sum((end - times[row:]) * span > 0)) + step.lands
                if not empty:
                    before = self._beyond(step, t, state) if step.switch else step.sides[-1]
                step.rows, step.sides, row = range(row, reached), [], reached
                t, state = end, state + step.change()
                steps.append(step)
            if row == len(times):
                return Path(steps)
        raise self._f.failure("does not reach its last time")

    def _scale(self, *states: np.ndarray) -> np.ndarray:
        y, offset = np.max(np.abs(states), axis=0).reshape(2, -1)
        floor = self._floor + 1e-16 * y.max()
        return np.r_[self._accuracy * y + floor, 10 * (self._accuracy * (y + offset) + floor)]

    def _tested(self, whole: Step, t: float, state: np.ndarray, dense: bool) -> tuple[float, list[Step]]:
        """The step's error over the tolerance, and what is good enough: itself, its halves, or nothing."""
        if whole.inverse is None:
            return np.inf, []
        if abs(whole.length) <= 1e-12 * abs(t):
            return 0.0, [whole]
        half = whole.length / 2
        guess = np.array([whole.change(share / 2) for share in _RADAU.nodes])
        first = self._collocate(_RADAU, t, state, half, guess)
        guess = np.array([whole.change((1 + share) / 2) for share in whole.rule.nodes]) - whole.change(0.5)
        second = self._collocate(whole.rule, t + half, state + first.change(), half, guess)
        if first.inverse is None or second.inverse is None:
            return np.inf, []
        second.switch = whole.switch
        gaps = abs(first.change() + second.change() - whole.change())
        if dense:
            gaps = np.maximum(gaps, abs(first.change() - whole.change(0.5)))
        error = float((gaps / self._scale(state, state + first.change(), state + whole.change())).max())
        return error, [whole] if error <= 1 else [first, second] if error <= _HALVES_GAIN else []

    def _newton_matrix(self, rule: Rule, length: float, slopes: np.ndarray) -> np.ndarray:
        """The inverse, for a Jacobian at each node."""
        size = STAGES * self._size
        coupled = np.einsum("ij,jab->iajb", length * rule.matrix, slopes).reshape(size, size)
        try:
            return np.linalg.inv(np.eye(size) - coupled)
        except np.linalg.LinAlgError:
            return np.full((size, size), np.nan)

    def _collocate(self, rule: Rule, t: float, state: np.ndarray, length: float, guess: Any = None) -> Step:
        size, times = self._size, t + length * rule.nodes
        y, offset = state[:size], state[size:]
        changes = np.zeros((STAGES, size)) if guess is None else guess[:, :size]
        inverse = self._newton_matrix(rule, length, np.broadcast_to(self._slopes, (STAGES, size, size)))
        step, last = Step(rule, length, np.zeros((STAGES, 2 * size))), np.inf
        for count in range(30):
            slopes = np.array([self._plain(*each) for each in zip(times, y + changes)])
            move = (inverse @ (changes - length * rule.matrix @ slopes).ravel()).reshape(changes.shape)
            moved = (abs(move) / (abs(y) + abs(changes - move).max(axis=0) + self._floor)).max()
            if not moved < (last if count > size + 1 else np.inf):
                break
            changes, last = changes - move, moved
            if moved < 1e-13:
                break
        slopes, matrices, pushes = map(np.array, zip(*self._linearised(step, times, y + changes)))
        if np.isfinite(matrices).all() and guess is None:
            self._slopes = matrices[0]
        inverse = self._newton_matrix(rule, length, matrices)
        move = (inverse @ (changes - length * rule.matrix @ slopes).ravel()).reshape(changes.shape)
        if (abs(move) <= 1e-10 * (abs(y) + abs(changes).max(axis=0)) + self._floor).all():
            pushed = np.nan_to_num(
                length * rule.matrix @ (matrices @ offset + pushes), posinf=0.0, neginf=0.0
            )
            step.changes = np.hstack([changes - move, (inverse @ pushed.ravel()).reshape(changes.shape)])
            step.inverse = inverse
        return step

    def _linearised(
        self, step: Step, times: np.ndarray, states: np.ndarray
    ) -> Iterator[tuple[Any, Any, Any]]:
        """At each node the slope, its Jacobian, and how the twin's differs."""
        for held, t, y in zip(step.held, PRECISE.lift(times), PRECISE.lift(states)):
            value = self._f(held, t, y)
            step.sides.append(self._f.latest_sides())
            matrix = jacobian(functools.partial(self._f, held, t), y, value)
            yield rough(value), matrix, rough((self._twin(held, t, y) - value) / TINY)

    def _beyond(self, step: Step, t: float, state: np.ndarray, share: float = 1 + 1e-7) -> Sides:
        return self._f.sides({}, t + share * step.length, (state + step.change(share))[: self._size])

    def _to_switch(self, t: float, state: np.ndarray, length: float, before: Sides) -> Step | None:
        """The step that ends on the first switch within `length`."""
        short, long, which = 0.0, length, None
        for _ in range(50):
            step = self._collocate(_GAUSS, t, state, length)
            if step.inverse is None or any(before.first_change(sides) is not None for sides in step.sides):
                long = length
            elif (which := before.first_change(self._beyond(step, t, state, 1 + 1e-7))) is not None:
                break
            elif length == long:
                return None
            else:
                short = length
            length = (short + long) / 2
        if which is None:
            return None
        start = self._f, PRECISE.lift(t), PRECISE.lift(state[: self._size])
        for _ in range(10):
            here, there = (step.margin(*start, length + PRECISE.lift(0.0) + k * TINY, which) for k in (0, 1))
            slope = (there - here) / TINY
            if abs(here / slope) <= 1e-13 * (abs(length) + abs(t)):
                step.switch = which, float(slope)
                return step
            length -= float(here / slope)
            if not 0 < length / long < 1.01:
                break
            if (step := self._collocate(_GAUSS, t, state, length)).inverse is None:
                break
        return None
