"""Which of a block's values get a variable, and how long each variable is needed."""

from collections import Counter
from collections.abc import Collection

from adbench.program.graph import Block, Node, Value
from adbench.program.holders import carried, is_loop

# An expression is cut where its text would grow past about this many characters.
_WIDTH = 72
_OPERATORS = {"add", "subtract", "multiply", "divide", "negative", "matmul", "index", "integer_power"}


class Schedule:
    """A value that has no name of the user's and one use is `inlined` into that use.

    Statements are numbered by their node's position. `last_read` holds the statement that reads a value
    last, plus a half if the read comes after the statement has begun to assign, as in a loop's body.
    The values in `anonymous` are treated as if they had no name.
    """

    def __init__(self, block: Block, anonymous: Collection[Value] = ()) -> None:
        uses = Counter(block.results)
        nested = [{value for inner in node.blocks for value in inner.reads()} for node in block.nodes]
        for node, inside in zip(block.nodes, nested):
            uses.update(node.inputs)
            uses.update(dict.fromkeys(inside, 2))

        widths: dict[Value, int] = {}
        for node in block.nodes:
            output = node.outputs[0]
            if node.blocks or len(node.outputs) > 1 or uses[output] != 1:
                continue
            if output.name is None or output in anonymous:
                width = _width(node, widths)
                if width <= _WIDTH or block.results == (output,):
                    widths[output] = width
        self.inlined = set(widths)

        self.last_read: dict[Value, float] = dict.fromkeys(block.results, len(block.nodes))
        for position, node in reversed(list(enumerate(block.nodes))):
            statement = self.last_read[node.outputs[0]] if node.outputs[0] in widths else position
            early = carried(node) if is_loop(node) else len(node.inputs)
            self._read(node.inputs[:early], statement)
            self._read([*node.inputs[early:], *nested[position]], statement + 0.5)

    def _read(self, values: Collection[Value], statement: float) -> None:
        for value in values:
            self.last_read[value] = max(statement, self.last_read.get(value, 0))


def _width(node: Node, widths: dict[Value, int]) -> int:
    own = 1 if node.op in _OPERATORS else len(node.op) + 6
    return own + sum(widths.get(value, len(value.name or "0.5")) + 2 for value in node.inputs)
