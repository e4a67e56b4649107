"""Solve for points that sampling would miss: across a branch, exactly on a kink, at a singular matrix."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from adbench.program.graph import Node, Program, Value
from adbench.program.holders import deciders
from adbench.verdicts.choices import Trace, choice_nodes, has_margins

Residual = Callable[[np.ndarray], np.ndarray]

_WORK = 400_000  # for each kind of search
_BRANCH_RUNS = 150  # a branch gets these however dear a run is, since a tape's verdict hangs on it
_GOAL_RUNS = 500
_ALL_AXES = 24


class _SpentError(Exception):
    """A search has used up its runs."""


class Search:
    """`work` is that of one float64 run."""

    def __init__(self, program: Program, work: float, max_trips: int) -> None:
        self.program, self.max_trips = program, max_trips
        self.nodes = choice_nodes(program)
        self._producers = {output: node for node in program.body.walk() for output in node.outputs}
        self._affordable = int(_WORK / work)
        self._runs = 0

    def trace(self, x: np.ndarray, kept: Sequence[Node] = ()) -> Trace:
        return Trace(self.program, x, self.nodes, kept=kept, max_trips=self.max_trips)

    def _paid(self, x: np.ndarray, kept: Sequence[Node] = ()) -> Trace:
        self._runs -= 1
        if self._runs < 0:
            raise _SpentError
        return self.trace(x, kept)

    def other_sides(self, traces: Sequence[Trace]) -> Iterator[Trace]:
        """A point across each choice that the runs so far all make alike. It may be outside the support."""
        known = list(traces)
        for branches in (True, False):
            left = max(self._affordable, _BRANCH_RUNS * branches)
            for goal in (node for node in self.nodes if bool(node.blocks) == branches):
                reaching = [trace for trace in known if trace.outcomes.get(goal)]
                if not reaching or any(each.finite and each.differs(reaching[0], goal) for each in reaching):
                    continue
                self._runs = allowed = min(left, _GOAL_RUNS)
                if (found := self._cross(goal, reaching[0])) and (found.finite or branches):
                    known.append(found)
                    yield found
                left -= allowed - max(self._runs, 0)

    def _levers(self, goal: Node) -> list[Node]:
        """The nodes with margins whose choices decide the goal's."""
        if has_margins(goal):
            return [goal]
        pending: list[Value] = [*deciders(goal)]
        seen: dict[Node, None] = {}
        while pending:
            value = pending.pop()
            node = self._producers.get(value)
            if node and node not in seen and value.dtype != "float":
                seen[node] = None
                pending += [*node.inputs, *(result for block in node.blocks for result in block.results)]
        return [node for node in self.nodes if node in seen and has_margins(node)]

    def _cross(self, goal: Node, origin: Trace) -> Trace | None:
        """Flip one comparison at a time, going on from each new combination, until the goal flips."""
        levers, outside = self._levers(goal), None
        visited, pending = [origin], [origin]
        try:
            while pending:
                start = self._paid(pending.pop().x, levers)
                for lever in levers:
                    for x in self._beyond(start, lever):
                        trace = self._paid(x)
                        if trace.overflows and not origin.overflows:
                            continue  # a fault there would be the search's doing
                        if trace.differs(origin, goal):
                            if trace.finite:
                                return trace
                            outside = outside or trace
                        elif all(any(_unlike(trace, old, each) for each in levers) for old in visited):
                            visited.append(trace)
                            pending.append(trace)
                            break
        except _SpentError:
            pass
        return outside

    def _beyond(self, start: Trace, lever: Node) -> Iterator[np.ndarray]:
        """Points past the lever's nearest thresholds: well past, then ever closer, then on it."""
        for root, onward in self._roots(start, lever, single=False):
            reach = 0.5 * max(float(abs(root - start.x).max()), 1.0)
            for closer in range(13):
                yield root + onward * reach / 4.0**closer
            yield from (np.round(root, 12), root)
        # A margin that is flat here has no slope to follow.
        for scale in (30.0, -30.0, 1e3, -1e3, 1e6, -1e6):
            yield start.x + scale

    def _roots(self, start: Trace, node: Node, single: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Where the smallest margins vanish, each with the direction that carries on across."""
        found = start.margins(node)
        for entry in np.argsort(abs(found))[:2]:
            if np.isfinite(found[entry]):

                def residual(x: np.ndarray, entry: int = entry) -> np.ndarray:
                    now = self._paid(x, [node]).margins(node)
                    return now[entry : entry + 1] if entry < len(now) else np.full(1, np.nan)

                root, slopes = _solve(residual, start.x, single)
                if slopes.any():
                    onward = slopes[0] / abs(slopes).max()
                    for side in (-np.sign(found[entry]),) if found[entry] else (1, -1):
                        yield root, side * onward

    def edges(
        self, starts: Sequence[np.ndarray], traces: Sequence[Trace]
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Points where a matrix is singular, a norm is zero or a choice is an exact tie."""
        special = [node for node in self.program.body.walk() if node.op in ("det", "norm")]
        ties = [node for node in self.nodes if has_margins(node)]
        left = self._affordable
        goals = [(node, start) for start in starts for node in special] + [(node, starts[0]) for node in ties]
        for node, start in goals:
            self._runs = allowed = max(
                min(left, _GOAL_RUNS), _BRANCH_RUNS * (node is special[0] if special else 0)
            )
            try:
                x = self._tie(node, start, traces) if node in ties else self._degenerate(node, start)
            except _SpentError:
                x = None
            if x is not None and not self.trace(x).overflows:
                yield "singular" if node.op == "det" else "edge", x
            left -= allowed - max(self._runs, 0)

    def _tie(self, node: Node, start: np.ndarray, traces: Sequence[Trace]) -> np.ndarray | None:
        reaching = [trace.x for trace in traces if trace.outcomes.get(node) and trace.finite]
        for root, _ in self._roots(self._paid(next(iter(reaching), start), [node]), node, single=True):
            for x in (np.where(root == start, start, np.round(root, 12)), root):
                if (self._paid(x, [node]).margins(node) == 0).any():
                    return x
        return None

    def _degenerate(self, node: Node, start: np.ndarray) -> np.ndarray | None:
        def argument(x: np.ndarray) -> np.ndarray:
            inputs = self._paid(x, [node]).inputs.get(node)
            return np.asarray(inputs[0][0]) if inputs else np.full(node.inputs[0].shape, np.nan)

        target = np.zeros(node.inputs[0].shape)
        if node.op == "det" and target.shape[-1] > 1:
            # Short numbers and a repeated row: exactly singular in any arithmetic, with cofactors that are
            # not zero.
            target = np.round(argument(start) * 8) / 8 + np.eye(target.shape[-1])
            target[..., -1, :] = target[..., 0, :]
        if start.size > _ALL_AXES and np.array_equal(np.ravel(argument(start)), start):
            return np.ravel(target)
        root = _solve(lambda x: np.ravel(argument(x) - target), start, False, every_axis=node.op == "det")[0]
        for x in (np.round(root, 12), root):
            if np.array_equal(argument(x), target):
                return x
        if node.op == "det":  # the entries are not free, so settle for a determinant of zero
            root = _solve(lambda x: np.ravel(np.linalg.det(argument(x)))[:1], start, single=True)[0]
            x = np.where(root == start, start, np.round(root, 12))
            return next((each for each in (x, root) if (np.linalg.det(argument(each)) == 0).any()), None)
        return None


def _unlike(one: Trace, other: Trace, node: Node) -> bool:
    return one.differs(other, node) or (node in one.outcomes) != (node in other.outcomes)


def _influential(residual: Residual, x: np.ndarray, at_x: np.ndarray) -> list[int]:
    """A few coordinates that move the residual, found by halving."""
    found: list[int] = []
    groups = [np.arange(x.size)]
    while groups and len(found) < 4:
        group = groups.pop()
        moved = x.copy()
        moved[group] += 1e-6 * np.maximum(abs(x[group]), 1e-3) * (1.5 + np.sin(group))
        if not np.array_equal(residual(moved), at_x):
            if len(group) == 1:
                found.append(int(group[0]))
            else:
                groups += np.array_split(group, 2)
    return found


def _solve(
    residual: Residual, x: np.ndarray, single: bool, every_axis: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """A root near `x` by damped Gauss-Newton, and the slopes there. With `single`, one coordinate moves."""
    with np.errstate(all="ignore"):
        now = residual(x)
        axes = list(range(x.size)) if every_axis or x.size <= _ALL_AXES else _influential(residual, x, now)
        slopes = np.zeros((len(now), x.size))
        for _ in range(60):
            if not axes or not np.isfinite(now).all():
                break
            fresh = np.zeros_like(slopes)
            for axis in axes:
                moved = x.copy()
                moved[axis] += np.ldexp(1.0, np.frexp(max(abs(x[axis]), 1e-3))[1] - 24)
                fresh[:, axis] = np.nan_to_num(
                    (residual(moved) - now) / (moved - x)[axis], posinf=0, neginf=0
                )
            if not fresh.any():
                break
            axes = (
                [int(abs(fresh).max(axis=0).argmax())] if single else [a for a in axes if fresh[:, a].any()]
            )
            slopes = np.zeros_like(slopes)
            slopes[:, axes] = fresh[:, axes]
            step = np.zeros(x.size)
            step[axes] = -np.linalg.lstsq(slopes[:, axes], now)[0]
            size, damping = np.linalg.norm(now), 1.0
            while (
                size and damping > 1e-7 and not np.linalg.norm(after := residual(x + damping * step)) < size
            ):
                damping /= 3
            if not size or damping <= 1e-7:
                break
            x, now = x + damping * step, after
            if not now.any() or abs(step).max() <= 1e-15 * abs(x).max() or np.linalg.norm(now) > 0.999 * size:
                break
        return x, slopes
