"""Fold the recorded steps of Python loops into `scan` nodes, innermost first."""

import bisect
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from adbench.frontends.numpy.carries import Irregular
from adbench.frontends.numpy.padding import padded
from adbench.frontends.numpy.rows import Rows
from adbench.frontends.numpy.scans import ScanBuilder
from adbench.frontends.numpy.steps import Step
from adbench.frontends.numpy.trace import Loop
from adbench.program.graph import Block, Node, Source, Value

# Shorter loops are written out, as people do for two or three mixture components.
SHORTEST_LOOP = 5
# Each kind of step is one arm of a branch on the data inside the folded loop.
_MOST_KINDS = 64
# Up to so many, steps of different sizes are cheaper as arms than padded to one size.
_FEW_KINDS = 4
# The first steps often differ from the rest, because their state is still a constant.
_EXTRA_PEELS = (0, 1, 2, 4)


@dataclass
class Folder:
    loops: Mapping[Block, list[Loop]]
    unrolled: dict[Source | None, str] = field(default_factory=dict)  # with the reason
    irregular: set[Source | None] = field(default_factory=set)  # might fold if it wrote whole arrays
    _rows: Rows = field(default_factory=Rows)
    _last_use: dict[Value, int] = field(default_factory=dict)

    def fold(self, block: Block) -> None:
        """Change the block in place."""
        defined: set[Value] = set()
        for position, node in enumerate(block.nodes):
            for inner in node.blocks:
                self.fold(inner)
            for value in itertools.chain(node.inputs, *(inner.reads() for inner in node.blocks)):
                if value in defined:
                    self._last_use[value] = position
            defined.update(node.outputs)
        self._last_use.update((value, len(block.nodes)) for value in block.results if value in defined)
        loops = [loop for loop in self.loops.get(block, ()) if len(loop.marks) > SHORTEST_LOOP]
        loops.sort(key=lambda loop: (loop.marks[0], -loop.marks[-1]))
        block.nodes = self._span(block.nodes, 0, len(block.nodes), loops)
        self._rows.place(block, _defined_in(block.nodes), final=True)

    def _span(self, nodes: list[Node], start: int, stop: int, loops: list[Loop]) -> list[Node]:
        """Fold the loops, sorted outermost first, that lie in nodes[start:stop]."""
        folded: list[Node] = []
        at = 0
        while at < len(loops):
            loop, at = loops[at], at + 1
            inner: list[list[Loop]] = [[] for _ in loop.marks]
            while at < len(loops) and loops[at].marks[0] < loop.marks[-1]:
                step = bisect.bisect_right(loop.marks, loops[at].marks[0])
                if loops[at].marks[-1] <= loop.marks[step]:
                    inner[step - 1].append(loops[at])
                at += 1
            spans = [(a, b, within) for a, b, within in zip(loop.marks, loop.marks[1:], inner) if a < b]
            steps = [Block((), self._span(nodes, *span), ()) for span in spans]
            folded += nodes[start : loop.marks[0]]
            folded += self._loop(loop.source, steps, [end for _, end, _ in spans])
            start = loop.marks[-1]
        return folded + nodes[start:stop]

    def _loop(self, source: Source | None, blocks: list[Block], ends: list[int]) -> list[Node]:
        if len(blocks) >= SHORTEST_LOOP:
            made = _defined_in([node for block in blocks for node in block.nodes])
            for block in blocks:
                self._rows.place(block, made)
            steps = [Step(block.nodes) for block in blocks]
            if len({step.signature for step in steps}) > _FEW_KINDS:
                steps = self._padded(steps, ends)
                made |= {value for step in steps for value in step.results}
            if folded := self._scan(source, steps, ends, made):
                return folded
        return [node for block in blocks for node in block.nodes]

    def _padded(self, steps: list[Step], ends: list[int]) -> list[Step]:
        nodes = padded(
            [step.nodes for step in steps], lambda v, time: self._last_use.get(v, -1) >= ends[time]
        )
        return [step if new is step.nodes else Step(new) for step, new in zip(steps, nodes)]

    def _scan(
        self, source: Source | None, steps: list[Step], ends: list[int], made: set[Value]
    ) -> list[Node]:
        reason = "its steps differ in their operations or shapes"
        for by_origin, banked in ((False, False), (True, False), (False, True)):
            kinds = _kinds(steps, made if by_origin else set())
            counts = [kinds.count(kind) for kind in range(min(max(kinds), 4 * _MOST_KINDS) + 1)]
            rare = [kind >= len(counts) or counts[kind] == 1 for kind in kinds]
            first = rare.index(False) if False in rare else len(steps)
            stop = len(steps) - rare[-1]
            first += _starts_from_parameters(steps[first : first + 3], kinds[first : first + 3])
            for start in (first + extra for extra in _EXTRA_PEELS[: 1 if banked else None]):
                distinct = len(set(kinds[start:stop]))
                if not 0 < distinct <= min(_MOST_KINDS, (stop - start) // 2) or start > max(stop // 2, 2):
                    break
                builder = ScanBuilder(
                    steps[start:stop], kinds[start:stop], self._rows, self._last_use, source
                )
                try:
                    scan = builder.build(ends[stop - 1], banked)
                except Irregular:
                    reason = "its steps read earlier results in no fixed pattern"
                    self.irregular.add(source)
                    continue
                if not banked:
                    self.irregular.discard(source)
                before, after = (
                    [node for step in part for node in step.nodes] for part in (steps[:start], steps[stop:])
                )
                return before + scan + after
        self.irregular.add(source)
        self.unrolled[source] = reason
        return []


def _starts_from_parameters(steps: list[Step], kinds: list[int]) -> bool:
    """Whether the first step reads a parameter where the next two read data, the cheaper sequence."""
    return len(kinds) == kinds.count(kinds[0] if kinds else 0) == 3 and any(
        first.constant is None and second.constant is not None and third.constant is not None
        for first, second, third in zip(*(step.reads for step in steps))
    )


def _defined_in(nodes: list[Node]) -> set[Value]:
    return {output for node in nodes for output in node.outputs}


def _kinds(steps: list[Step], made: set[Value]) -> list[int]:
    """Number the steps so that those with the same operations, reading `made` in the same places, match."""
    numbers: dict[object, int] = {}
    return [
        numbers.setdefault(
            (step.signature, (made and tuple(value in made for value in step.reads)) or ()), len(numbers)
        )
        for step in steps
    ]
