"""Remove what a result does not depend on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from adbench.program.graph import Block, Node, Value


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
            node = _prune_cond(node, live) if node.op == "cond" else _prune_loop(node, live)
        live.update(node.inputs)
        kept.append(node)
    return Block(block.parameters, kept[::-1], tuple(results))


def _prune_cond(node: Node, live: set[Value]) -> Node:
    keep = [output in live for output in node.outputs]
    arms = tuple(_prune(arm, list(compress(arm.results, keep)), live) for arm in node.blocks)
    return replace(node, outputs=tuple(compress(node.outputs, keep)), blocks=arms)


def _prune_loop(node: Node, live: set[Value]) -> Node:
    *tests, body = node.blocks
    carried = node.params.get("carried", len(node.inputs))
    keep = [output in live for output in node.outputs]
    while True:
        read: set[Value] = set()
        blocks = [_prune(test, test.results, read) for test in tests]
        blocks.append(_prune(body, list(compress(body.results, keep)), read))
        carry = [kept or parameter in read for kept, parameter in zip(keep[:carried], body.parameters)]
        if carry == keep[:carried]:
            break
        keep[:carried] = carry
    live |= read
    given = carry + [item in read for item in body.parameters[carried:]]
    for block in blocks:
        block.parameters = tuple(compress(body.parameters, given))
    return replace(
        node,
        inputs=tuple(compress(node.inputs, given)),
        outputs=tuple(compress(node.outputs, keep)),
        params={**node.params, "carried": sum(carry)} if node.op == "scan" else node.params,
        blocks=tuple(blocks),
    )
