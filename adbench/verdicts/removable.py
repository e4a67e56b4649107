"""Points beside a removable singularity, such as that of `(y**p - 1) / p` at `p = 0`."""

from collections.abc import Iterator, Sequence

import numpy as np

from adbench.program.analysis import active
from adbench.program.graph import Node, Program, Value
from adbench.reference.differences import generic
from adbench.verdicts.choices import Trace

# In shares of the way between two points of a fit. At the first, a formula that cancels has lost all of its
# derivative, and one that is written with expm1 or log1p has not. The others lie outside ever wider guards.
_DISTANCES = (1e-7, 1e-6, 1e-5, 1e-4)
_TRIED = 4


def _is_quotient(node: Node) -> bool:
    return node.op == "divide" or (node.op == "integer_power" and node.params["exponent"] < 0)


def divisors(program: Program) -> dict[Node, int]:
    """Nodes that read a factor of some denominator, each with that input's place."""
    flowing = active(program)
    makers = {value: node for node in program.body.walk() for value in node.outputs}
    found: dict[Value, tuple[Node, int]] = {}
    pending = [(node, len(node.inputs) - 1) for node in program.body.walk() if _is_quotient(node)]
    while pending:
        node, place = pending.pop(0)
        value = node.inputs[place]
        maker = makers.get(value)
        if value not in flowing or value in found or (maker and maker.op == "exp"):
            continue
        found[value] = node, place
        # An even power never changes its sign, though its base does.
        if maker and maker.op in ("integer_power", "abs", "multiply", "sqrt"):
            pending += [(maker, each) for each in range(len(maker.inputs))]
    return dict(found.values())


def vanishing(program: Program, x: np.ndarray) -> Node | None:
    """A quotient whose denominator is tiny at `x`, and far larger a small step away."""
    quotients, flowing = [node for node in program.body.walk() if _is_quotient(node)], active(program)
    move = 0.01 * np.where(abs(x) < 1e-3, 1.0, abs(x)) * generic(np.random.default_rng(61), x.shape)
    here, there = (Trace(program, point, kept=quotients) for point in (x, x + move))
    if not np.allclose(here.result, there.result, rtol=1e3, atol=1e6):
        return None
    for node in (node for node in quotients if node.inputs[-1] in flowing):
        for small, usual in zip(here.inputs[node], there.inputs[node]):
            if ((small[-1] != 0) & (abs(small[-1]) < 3e-3 * abs(usual[-1]))).any():
                return node
    return None


def beside_removable(program: Program, points: Sequence[np.ndarray], max_trips: int) -> Iterator[np.ndarray]:
    """Points where a denominator nearly vanishes and the function does not, between the first and another."""
    if not (places := divisors(program)):
        return

    def run(x: np.ndarray) -> Trace:
        return Trace(program, x, kept=places, max_trips=max_trips)

    def divisor(trace: Trace, node: Node) -> np.ndarray:
        return np.concatenate([np.empty(0), *(np.ravel(each[places[node]]) for each in trace.inputs[node])])

    start, open_nodes, roots = run(points[0]), list(places), list[np.ndarray]()
    for end in map(run, points[1:]):
        for node in list(open_nodes):
            before, after = divisor(start, node), divisor(end, node)
            crossing = np.flatnonzero(before * after < 0) if before.shape == after.shape else np.empty(0, int)
            if not len(crossing) or len(places) - len(open_nodes) >= _TRIED:
                continue
            open_nodes.remove(node)
            at, before, after = crossing[0], before[crossing[0]], after[crossing[0]]
            low, high = start.x, end.x
            for _ in range(60):
                span = end.x - start.x
                span = span / max(1, abs(span / np.maximum(abs(low), 1)).max())
                length = abs(high - low).max() / abs(span).max()
                # Just past the secant's root, so that both ends close in.
                share = before / (before - after)
                share = np.clip(share + np.sign(0.5 - share) * min(length, 1) ** 0.5 / 1000, 1e-4, 1 - 1e-4)
                root = low + share * (high - low)
                now = divisor(run(root), node)
                if len(now) <= at or length < _DISTANCES[0] / 10:
                    break  # found, or a guard has taken over
                if now[at] * before > 0:
                    low, before = root, now[at]
                else:
                    high, after = root, now[at]
            if not any(np.allclose(root, other, rtol=1e-6) for other in roots):
                roots.append(root)
                yield from _beside(program, root, span, max_trips)
        if not open_nodes:
            return


def _beside(program: Program, root: np.ndarray, span: np.ndarray, max_trips: int) -> Iterator[np.ndarray]:
    guards = [node for node in program.body.walk() if node.op == "where" or node.blocks]
    heights = [
        Trace(program, root + t * span, max_trips=max_trips).result for t in (-1e-2, -1e-3, 1e-3, 1e-2)
    ]
    with np.errstate(all="ignore"):
        # Towards a pole the values grow apart.
        if not (np.ptp(heights[1:3], axis=0) <= np.ptp(heights, axis=0) / 2).all():
            return
        if not (abs(heights[1] - heights[0]) <= 30 * np.ptp(heights[1:3], axis=0) + 1).all():
            return
    traces = [Trace(program, root + t * span, guards, max_trips=max_trips) for t in _DISTANCES]
    yield traces[0].x
    yield from [each.x for each in traces if any(each.differs(traces[0], node) for node in guards)][:1]
