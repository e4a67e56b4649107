"""Take arrays apart as a PyTorch user does.

The backward pass of `a[i]` fills a whole array with zeros, so taking many elements one by one is slow, and
in a loop quadratic. One `unbind` or `split` gives the same pieces with a single node. This pass adds
the operations `unbind`, `split`, `tolist` (of data) and `row` (an item of such a Python sequence).
"""

from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from adbench.program.analysis import active, varying
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.holders import is_loop

# Taking an array apart pays while at least one in this many of its rows is used.
_SPARSEST = 4


def rewrite(program: Program) -> Program:
    return replace(program, body=_Rewriter(program).block(program.body))


class _Rewriter:
    def __init__(self, program: Program) -> None:
        self.active, self.varying = active(program), varying(program)

    def block(self, block: Block) -> Block:
        nodes: list[Node] = []
        for node in block.nodes:
            if is_loop(node):
                node = self._hoist_rows(node, nodes)
            nodes.append(replace(node, blocks=tuple(map(self.block, node.blocks))) if node.blocks else node)
        return Block(block.parameters, self._merge_cuts(nodes), block.results)

    def _merge_cuts(self, nodes: list[Node]) -> list[Node]:
        cuts: dict[Value, list[Node]] = defaultdict(list)
        for node in nodes:
            if _span(node) and node.inputs[0] in self.active:
                cuts[node.inputs[0]].append(node)
        replaced: dict[Node, list[Node]] = {}
        for array, found in cuts.items():
            chosen = _disjoint(found)
            if len(chosen) > 1 and (merged := _take_apart(array, chosen)):
                replaced |= {node: [] for node in chosen}
                replaced[next(node for node in found if node in replaced)] = merged
        return [new for node in nodes for new in replaced.get(node, [node])]

    def _hoist_rows(self, loop: Node, before: list[Node]) -> Node:
        """Move into `before` the loop's fixed cuts, and the making of Python sequences for its other rows."""
        sequences: dict[Value, Value] = {}

        def sequence(array: Value, name: str | None) -> Value:
            if array not in sequences:
                sequences[array] = Value(array.shape, array.dtype, name)
                op = "tolist" if array.ndim == 1 and array not in self.varying else "unbind"
                before.append(Node(op, (array,), (sequences[array],)))
            return sequences[array]

        inside = {value for block in loop.blocks for value in block.parameters}
        for node in (node for block in loop.blocks for node in block.walk()):
            inside.update(node.outputs, *(block.parameters for block in node.blocks))

        def visit(node: Node, trips: int) -> list[Node]:
            if node.blocks:
                trips *= node.params.get("length", 1)
                bodies = (
                    [new for each in block.nodes for new in visit(each, trips)] for block in node.blocks
                )
                return [replace(node, blocks=tuple(replace(b, nodes=n) for b, n in zip(node.blocks, bodies)))]
            if node.op != "index" or (array := node.inputs[0]) in inside:
                return [node]
            if _span(node):
                before.append(node)
                return []
            if not _is_row(node) or array.shape[0] > _SPARSEST * trips:
                return [node]
            return [Node("row", (sequence(array, f"{array.name or 'v'}_rows"), node.inputs[1]), node.outputs)]

        (loop,) = visit(loop, 1)
        carried = loop.params.get("carried", len(loop.inputs))
        looped = (v if v.ndim > 1 or v in self.varying else sequence(v, None) for v in loop.inputs[carried:])
        return replace(loop, inputs=(*loop.inputs[:carried], *looped))


def _takes_whole_rows(node: Node) -> bool:
    if node.op != "index":
        return False
    return all(
        entry == slice(0, size, 1) for entry, size in zip(node.params["key"][1:], node.inputs[0].shape[1:])
    )


def _is_row(node: Node) -> bool:
    """Whether the node is `array[i]` for one i."""
    return _takes_whole_rows(node) and len(node.inputs) == 2 and not node.inputs[1].shape


def _span(node: Node) -> tuple[int, int] | None:
    """The fixed range of rows that the node takes, if that is all it does."""
    if _is_row(node):
        at = node.inputs[1].constant
        return None if at is None else (int(at), int(at) + 1)
    entry = node.params["key"][0] if _takes_whole_rows(node) else None
    return (entry.start, entry.stop) if entry is not None and entry.step == 1 else None


def _disjoint(cuts: list[Node]) -> dict[Node, tuple[int, int]]:
    """As many of the cuts as do not overlap, from left to right."""
    spans = {node: span for node in cuts if (span := _span(node))}
    chosen, reached = {}, 0
    for node in sorted(spans, key=lambda node: spans[node][1]):
        if spans[node][0] >= reached:
            chosen[node], reached = spans[node], spans[node][1]
    return chosen


def _take_apart(array: Value, cuts: dict[Node, tuple[int, int]]) -> list[Node]:
    """One split into slices, gaps and runs of single rows, and then one unbind for each run."""

    def piece(rows: int) -> Value:
        return Value((rows, *array.shape[1:]), array.dtype)

    parts: list[Value] = []
    reached = 0
    for node, (start, stop) in cuts.items():
        parts += [piece(start - reached)] * (start > reached) + [node.outputs[0]]
        reached = stop
    parts += [piece(array.shape[0] - reached)] * (reached < array.shape[0])

    pieces: list[Value] = []
    unbinds: list[Node] = []
    for are_rows, group in groupby(parts, lambda part: part.ndim < array.ndim):
        if not are_rows:
            pieces += group
            continue
        rows = tuple(group)
        pieces.append(piece(len(rows)))
        single = Node("reshape", (pieces[-1],), rows, {"shape": rows[0].shape})
        unbinds.append(Node("unbind", (pieces[-1],), rows) if len(rows) > 1 else single)
    if len(pieces) == 1:
        return [replace(unbinds[0], inputs=(array,))]
    if 1 + len(unbinds) > len(cuts):
        return []
    return [Node("split", (array,), tuple(pieces), {"sizes": [each.shape[0] for each in pieces]}), *unbinds]
