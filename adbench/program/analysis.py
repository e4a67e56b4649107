"""Facts about a program that emitters and verdicts share."""

import hashlib

from adbench.program.graph import Block, Node, Program, Value
from adbench.program.holders import holder


def varying(program: Program) -> set[Value]:
    """The values that depend on x in any way, through a comparison or a branch included."""
    found = {program.x}
    _spread(program.body, found, through_choices=True)
    return found


def active(program: Program) -> set[Value]:
    """The floats that a derivative can flow through: in an AD library, the dual or tracked ones."""
    found = {program.x}
    _spread(program.body, found, through_choices=False)
    return found


def _spread(block: Block, found: set[Value], through_choices: bool) -> None:
    for node in block.nodes:
        if not node.blocks:
            if not found.isdisjoint(node.inputs):
                found.update(out for out in node.outputs if through_choices or out.dtype == "float")
        else:
            _spread_inside(node, found, through_choices)


def _spread_inside(node: Node, found: set[Value], through_choices: bool) -> None:
    kind = holder(node)
    flows = list(kind.flows(node))
    parameters = {parameter for block in node.blocks for parameter in block.parameters}
    found.update(target for source, target in flows if source in found)
    while True:
        for block in node.blocks:
            _spread(block, found, through_choices)
        reached = {target for source, target in flows if source in found} - found
        found |= reached
        if reached.isdisjoint(parameters):
            break
    if not found.isdisjoint(kind.deciders(node)):
        found.update(node.outputs)


def fingerprint(program: Program) -> str:
    """A hash of the operations and the data, which ignores names and source lines."""
    digest = hashlib.sha256()
    numbers: dict[Value, int] = {}

    def mention(values: tuple[Value, ...]) -> None:
        for value in values:
            if value not in numbers:
                numbers[value] = len(numbers)
                if value.constant is not None:
                    digest.update(value.constant.tobytes())
            digest.update(f"{numbers[value]}{value.dtype}{value.shape};".encode())

    def describe(block: Block) -> None:
        mention(block.parameters)
        for node in block.nodes:
            digest.update(f"{node.op}{node.params}".encode())
            mention(node.inputs)
            for inner in node.blocks:
                describe(inner)
            mention(node.outputs)
        mention(block.results)

    describe(program.body)
    return digest.hexdigest()
