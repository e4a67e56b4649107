"""Find code whose derivative is not its slope: a staircase, or a special case at one value.

A library differentiates the function with its choices held as they are at the point. So run the program at
one end of a segment with the choices of the other. Across a kink, both such runs miss on the same side.
Across a jump they miss on opposite sides, by its height.
"""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.program.analysis import varying
from adbench.program.graph import Block, Node, Program
from adbench.program.holders import is_branch, is_loop
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.reference import clock
from adbench.reference.differences import generic

STAIRCASE, SPECIAL_CASE = "staircase", "special-case"

_ROUNDING = frozenset({"floor", "ceil", "rint", "sign", "floor_divide"})
_LENGTHS = (2.0, 2.0**-4, 2.0**-9, 2.0**-15)  # in widths
# Jumps that add up to less than this share of a segment's rise mislead no fit.
_SLIGHT = 1e-4


@dataclass(frozen=True)
class Gap:
    """What tiny steps miss at a point. See `CoarseNeighbourhood` for `steps`, `halvings` and `jump`.

    `node` makes the choice. A special case that is not `misleading` has the right slope.
    """

    cause: str
    node: Node
    steps: np.ndarray
    halvings: int
    jump: float = 0.0
    misleading: bool = True


def _deciding(block: Block) -> Iterator[Node]:
    """The nodes that turn a float into a choice. A solver takes care of those inside it."""
    for node in block.nodes:
        if is_branch(node) or is_loop(node):
            for inner in node.blocks:
                yield from _deciding(inner)
        elif node.op in _ROUNDING or (
            not node.blocks and node.outputs[0].dtype != "float" and node.inputs[0].dtype == "float"
        ):
            yield node


class _Run(Interpreter):
    """A float64 run that notes what `nodes` give, or that takes it from the `held` notes of another run."""

    def __init__(self, stairs: "Stairs", x: np.ndarray, held: dict[Node, list[Any]]) -> None:
        super().__init__()
        self.x, self._nodes, self._held, self.max_trips = x, stairs.nodes, held, stairs.max_trips
        self.made: dict[Node, list[Any]] = defaultdict(list)
        self.height = np.nan
        with contextlib.suppress(EndlessLoopError, IndexError):
            self.height = float(np.sum(stairs.weights * self.run(stairs.program, x)))
        self.values = {}

    def run_block(self, block: Block, arguments: Any) -> list[Any]:
        clock.check()
        return super().run_block(block, arguments)

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        if node not in self._nodes:
            return super().apply(node, inputs)
        made, held = self.made[node], self._held.get(node, ())
        made.append(held[len(made)] if len(made) < len(held) else super().apply(node, inputs))
        return made[-1]

    def changed(self, other: "_Run") -> list[Node]:
        return [
            node for node, made in self.made.items() if not np.array_equal(made, other.made.get(node, []))
        ]


class Stairs:
    def __init__(self, program: Program, max_trips: int) -> None:
        moving = varying(program)
        self.program, self.max_trips = program, max_trips
        self.nodes = {node for node in _deciding(program.body) if node.outputs[0] in moving}
        self.weights = generic(np.random.default_rng(47), program.output.shape, signed=False)

    def gap(self, x: np.ndarray, widths: np.ndarray | None) -> Gap | None:
        """`widths` are those of a fit, if there was one."""
        if not self.nodes:
            return None
        widths = np.minimum(np.inf if widths is None else widths, np.maximum(abs(x), 1) / 4)
        along, middle = widths * generic(np.random.default_rng(53), x.shape), self._at(x)
        for length in _LENGTHS if np.isfinite(middle.height) else ():
            low, high = self._at(x - length * along), self._at(x + length * along)
            if not (middle.changed(low) or middle.changed(high)):
                break
            if not np.isfinite([low.height, high.height]).all():
                continue
            rise = abs(high.height - middle.height) + abs(middle.height - low.height)
            slight = _SLIGHT * rise + 1e-12 * abs(middle.height)
            misses = self._miss(high, low), self._miss(low, high)
            if _height(*misses) > slight and (found := self._staircase(low, middle, high)):
                return Gap(STAIRCASE, found[0], length * widths, 24, found[1])
            if (
                abs(misses[0]) + abs(misses[1]) <= 100 * slight
                and middle.changed(low)
                and middle.changed(high)
            ) and (found_here := self._special_case(low, middle, high, length, widths)):
                return found_here
        return None

    def _at(self, x: np.ndarray) -> _Run:
        return _Run(self, x, {})

    def _miss(self, run: _Run, other: _Run, nodes: list[Node] | None = None) -> float:
        """How far a run is from what it gives with another's choices, or with those at some nodes."""
        held = other.made if nodes is None else {node: other.made.get(node, []) for node in nodes}
        return run.height - _Run(self, run.x, held).height if run.changed(other) else 0.0

    def _jumps(self, low: _Run, high: _Run) -> float:
        """The sum of the jumps between two points, without its sign."""
        return _height(self._miss(high, low), self._miss(low, high))

    def _between(self, low: _Run, high: _Run, share: float = 0.5) -> _Run:
        return self._at(low.x + share * (high.x - low.x))

    def _staircase(self, low: _Run, middle: _Run, high: _Run) -> tuple[Node, float] | None:
        """The node that makes many jumps on a segment, and a bound on one of them."""
        runs = [low, self._between(low, middle), middle, self._between(middle, high), high]
        quarters = [(self._jumps(*ends), *ends) for ends in itertools.pairwise(runs)]
        jump, low, high = max(quarters, key=lambda each: each[0])
        if sum(each[0] > jump / 30 for each in quarters) < 3:
            return None
        # Kinks can look like jumps from afar. A true one is still there when the segment has shrunk.
        shrunk = 0
        while jump > 1e-13 * abs(low.height) and shrunk < 40:
            nearer = self._between(low, high, 1 / 16)
            if not 1 / 48 < (less := self._jumps(low, nearer)) / jump < 1 / 5:
                break
            jump, high, shrunk = less, nearer, shrunk + 4
        least = jump * 2.0 ** (shrunk - 14)
        for _ in range(12 - shrunk):
            centre = self._between(low, high)
            halves = [(self._jumps(*ends), *ends) for ends in ((low, centre), (centre, high))]
            jump, low, high = max(halves, key=lambda each: each[0])
            if jump <= least:
                return None
        return self._culprit(high, low), jump

    def _special_case(
        self, low: _Run, middle: _Run, high: _Run, length: float, widths: np.ndarray
    ) -> Gap | None:
        """Both ends of the segment follow one smooth formula, and its middle follows another."""
        inner = self._between(middle, low, 1 / 4), self._between(middle, high, 1 / 4)
        if not all(middle.changed(run) for run in inner):
            return None
        rounding = 1e-12 * abs(middle.height)
        bends = [abs(a.height + b.height - 2 * middle.height) for a, b in ((low, high), inner)]
        if not bends[1] <= bends[0] / 10 + rounding:
            return None
        missed = [self._miss(b, middle) - self._miss(a, middle) for a, b in ((low, high), inner)]
        steady = abs(4 * missed[1] - missed[0]) < abs(missed[0]) / 10
        if not steady and length > _LENGTHS[2] and abs(missed[0]) > rounding:
            return None  # a shorter segment will tell
        # A series that is cut short misses a little of the slope, away from its centre.
        large = abs(missed[0]) > 0.01 * min(2 * length, abs(high.height - low.height)) + rounding
        halvings = 2
        while halvings < 16:
            nearer = (self._between(middle, end, 2.0 ** -(halvings + 2)) for end in (low, high))
            if not all(middle.changed(run) for run in nearer):
                break
            halvings += 2
        misleading, jump = steady and large, 0.0
        if not misleading and halvings < 16:
            return None
        if not misleading and low.changed(high):
            # Two formulas that meet here may differ by a rounded constant, which short steps take for slope.
            ends = (self._between(middle, end, 2.0**-halvings) for end in (low, high))
            jump = sum(abs(self._miss(end, middle)) for end in ends)
        return Gap(SPECIAL_CASE, self._culprit(high, middle), length * widths, halvings, jump, misleading)

    def _culprit(self, run: _Run, other: _Run) -> Node:
        """The choice that accounts for most of the difference between two runs."""
        changed = (other.changed(run) or run.changed(other))[:16]
        return max(changed, key=lambda node: np.nan_to_num(abs(self._miss(run, other, [node]))))


def _height(forward: float, backward: float) -> float:
    """Of a jump, from the two misses. They must be nearly opposite."""
    return abs(forward - backward) / 2 if abs(forward + backward) < abs(forward - backward) / 2 else 0.0
