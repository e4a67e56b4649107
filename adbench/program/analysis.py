"""Facts about a program that emitters and verdicts share."""

import hashlib

from adbench.program.graph import Block, Node, Program, Value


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
        elif node.op == "cond":
            for arm in node.blocks:
                _spread(arm, found, through_choices)
                found.update(out for out, result in zip(node.outputs, arm.results) if result in found)
            if node.inputs[0] in found:
                found.update(node.outputs)
        else:
            _spread_loop(node, found, through_choices)


def _spread_loop(node: Node, found: set[Value], through_choices: bool) -> None:
    body = node.blocks[-1]
    carry = body.parameters[: node.params.get("carried")]
    found.update(parameter for parameter, given in zip(body.parameters, node.inputs) if given in found)
    while True:
        for block in node.blocks:
            _spread(block, found, through_choices)
        reached = {parameter for parameter, result in zip(carry, body.results) if result in found}
        if reached <= found:
            break
        found |= reached
    found.update(
        out for out, inner in zip(node.outputs, carry + body.results[len(carry) :]) if inner in found
    )
    if node.op == "while" and node.blocks[0].results[0] in found:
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
