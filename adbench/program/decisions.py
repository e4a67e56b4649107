"""A program that says which way another one's choices go."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from adbench.program.graph import Block, Node, Program, Value, constant
from adbench.program.holders import carried, is_branch, is_loop
from adbench.program.primitives import make_node
from adbench.program.prune import prune

# Their product and any outcome fit in a float64 exactly.
_MODULUS, _MULTIPLIER = 2.0**31 - 1, 1_000_003.0


def checksum_of(program: Program, choices: Collection[Node]) -> Program:
    """From x to one number, which is the same at two points only if all `choices` come out the same."""
    nodes, checksum = _Threader(set(choices)).through(program.body, _number(1.0))
    return Program(f"{program.name}_choices", prune(Block(program.body.parameters, nodes, (checksum,))))


def _number(number: float) -> Value:
    return constant(number, literal=True)


class _Threader:
    """Passes the checksum through branches and loops, as one more result and one more carried value."""

    def __init__(self, choices: set[Node]) -> None:
        self._choices = choices

    def through(self, block: Block, checksum: Value) -> tuple[list[Node], Value]:
        nodes: list[Node] = []
        for node in block.nodes:
            chooses = node in self._choices
            holds_choices = any(inner in self._choices for each in node.blocks for inner in each.walk())
            if is_loop(node) and (chooses or holds_choices):
                nodes.append(self._loop(node, checksum, counts_trips=chooses))
                checksum = nodes[-1].outputs[carried(node)]
            elif is_branch(node) and holds_choices:
                nodes.append(self._branch(node, checksum))
                checksum = nodes[-1].outputs[-1]
            else:
                nodes.append(node)
            if chooses and not is_loop(node):
                checksum = _mixed(nodes, checksum, _outcome(nodes, node))
        return nodes, checksum

    def _branch(self, node: Node, checksum: Value) -> Node:
        arms = []
        for arm in node.blocks:
            nodes, after = self.through(arm, checksum)
            arms.append(Block((), nodes, (*arm.results, after)))
        return replace(node, outputs=(*node.outputs, Value(())), blocks=tuple(arms))

    def _loop(self, node: Node, checksum: Value, counts_trips: bool) -> Node:
        *tests, body = node.blocks
        at, inner = carried(node), Value(())

        def inserted(values: tuple[Value, ...], value: Value) -> tuple[Value, ...]:
            return (*values[:at], value, *values[at:])

        nodes, after = self.through(body, inner)
        after = _mixed(nodes, after, _number(1.0)) if counts_trips else after
        parameters = inserted(body.parameters, inner)
        return replace(
            node,
            inputs=inserted(node.inputs, checksum),
            outputs=inserted(node.outputs, Value(())),
            params=node.params | ({"carried": at + 1} if "carried" in node.params else {}),
            blocks=(
                *(replace(test, parameters=parameters) for test in tests),
                Block(parameters, nodes, inserted(body.results, after)),
            ),
        )


def _emit(nodes: list[Node], op: str, *inputs: Value, **params: Any) -> Value:
    nodes.append(make_node(op, *inputs, **params))
    return nodes[-1].outputs[0]


def _outcome(nodes: list[Node], node: Node) -> Value:
    """A truth value, positions or a sign. For a solver it is its solution, which changes with every x."""
    if node.op == "sort":
        return _emit(nodes, "argsort", *node.inputs, **node.params)
    return node.inputs[0] if is_branch(node) else node.outputs[0]


def _mixed(nodes: list[Node], checksum: Value, outcome: Value) -> Value:
    if outcome.dtype != "float":
        outcome = _emit(nodes, "cast", outcome, dtype="float")
    if outcome.shape:
        weights = np.random.default_rng(0).integers(1, 2**24, outcome.shape).astype(float)
        weighed = _emit(nodes, "multiply", outcome, constant(weights))
        outcome = _emit(nodes, "sum", weighed, axis=tuple(range(outcome.ndim)))
    shifted = _emit(nodes, "multiply", checksum, _number(_MULTIPLIER))
    return _emit(nodes, "remainder", _emit(nodes, "add", shifted, outcome), _number(_MODULUS))
