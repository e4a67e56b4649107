"""Remove what a result does not depend on."""

from collections.abc import Sequence

from adbench.program.graph import Block, Value
from adbench.program.holders import holder


def prune(block: Block) -> Block:
    """A copy of `block` without dead nodes, and without dead outputs of branches and loops."""
    return _prune(block, block.results, set())


def _prune(block: Block, results: Sequence[Value], live: set[Value]) -> Block:
    live.update(results)
    kept = []
    for node in reversed(block.nodes):
        if live.isdisjoint(node.outputs):
            continue
        if node.blocks:
            node = holder(node).prune(node, live, _prune)
        live.update(node.inputs)
        kept.append(node)
    return Block(block.parameters, kept[::-1], tuple(results))
