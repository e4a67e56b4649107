"""Small arrays inside loops as separate numbers, which live in registers and allocate nothing."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adbench.backends.julia import entries
from adbench.backends.julia.entries import MOVES, Entries, gathered, numeric
from adbench.program import holders
from adbench.program.graph import Block, Node, Program, Source, Value, constant
from adbench.program.primitives import fill_key, make_node
from adbench.program.prune import prune

SMALL = 16
# A longer loop would take Julia many seconds to compile on dual numbers.
_MOST_OPERATIONS = 1_000


def is_small(value: Value) -> bool:
    return value.size <= SMALL


def scalarised(program: Program) -> Program:
    return replace(program, body=prune(_Scalariser().block(program.body, on=False)))


def _is_split(value: Value) -> bool:
    return bool(value.shape) and is_small(value)


def _has_fixed_positions(node: Node) -> bool:
    return all(value.constant is not None for value in node.inputs[len(numeric(node)) :])


def _gains(loop: Node) -> bool:
    """Not if it is long, or if its own small arrays take changing positions, which needs them whole."""
    nodes = [node for block in loop.blocks for node in block.walk()]
    own = {value for node in (loop, *nodes) for block in node.blocks for value in block.parameters}
    own.update(value for node in nodes for value in node.outputs)
    operations = 0
    for node in (node for node in nodes if not node.blocks):
        first = node.inputs[0]
        if node.op not in MOVES:
            size = max(value.size if is_small(value) else 1 for value in (*node.inputs, *node.outputs))
            operations += size * (2 * first.shape[-1] if node.op == "matmul" and is_small(first) else 1)
        elif not _has_fixed_positions(node) and first in own and is_small(first):
            return False
    return operations <= _MOST_OPERATIONS


class _Scalariser:
    """Every array stays defined, as the stack of its entries. Pruning drops those that nothing reads."""

    def __init__(self) -> None:
        self._open: list[list[Node]] = []  # the nodes so far of each enclosing block
        self._homes: dict[Value, list[Node]] = {}
        self._entries: dict[Value, Entries] = {}
        self._moves: dict[Value, Node] = {}
        self._same: dict[Value, Value] = {}

    def block(
        self, block: Block, on: bool, *, parameters: Sequence[Value] | None = None, split: bool = False
    ) -> Block:
        """`parameters` replace the block's own. With `split`, each small result becomes its entries."""
        parameters = block.parameters if parameters is None else tuple(parameters)
        self._open.append([])
        self._homes.update(dict.fromkeys(parameters, self._open[-1]))
        for value in block.parameters:
            if value not in parameters and value in self._entries:
                self._define(value, self._entries[value], None)
        for node in block.nodes:
            self._node(replace(node, inputs=self._use(node.inputs)), on)
        results = self._flat(self._use(block.results)) if split else self._use(block.results)
        for value in parameters:  # the two blocks of a `while` share theirs
            self._entries.pop(value, None)
        return Block(parameters, self._open.pop(), tuple(results))

    def _use(self, values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(self._same.get(value, value) for value in values)

    def _keep(self, node: Node, home: list[Node] | None = None) -> Value:
        home = self._open[-1] if home is None else home
        home.append(node)
        self._homes.update(dict.fromkeys(node.outputs, home))
        return node.outputs[0]

    def _add(self, source: Source | None, op: str, *inputs: Value, **params: object) -> Value:
        return self._keep(make_node(op, *inputs, source=source, **params))

    def _of(self, value: Value) -> Entries:
        """Entries that must be read from an array are read where it is defined, outside any later loop."""
        if not value.shape:
            return gathered([value], ())
        if value not in self._entries:
            if move := self._moves.get(value):
                self._entries[value] = entries.moved(move, [self._of(each) for each in numeric(move)])
            else:
                home, key = self._homes.get(value, self._open[0]), (None,) * value.ndim
                reads = [make_node("index", value, *_literals(at), key=key) for at in np.ndindex(value.shape)]
                self._entries[value] = gathered([self._keep(node, home) for node in reads], value.shape)
                _name(value, self._entries[value])
        return self._entries[value]

    def _flat(self, values: Sequence[Value]) -> list[Value]:
        return [each for value in values for each in (self._of(value).flat if _is_split(value) else [value])]

    def _fresh(self, values: Sequence[Value]) -> list[Value]:
        """New values for the entries of those that are small."""
        for value in filter(_is_split, values):
            self._entries[value] = gathered([Value((), value.dtype) for _ in range(value.size)], value.shape)
            _name(value, self._entries[value])
        return self._flat(values)

    def _define(self, value: Value, found: Entries, source: Source | None) -> None:
        if not value.shape:
            self._same[value] = found.item()
            return
        self._entries[value] = found
        self._reshaped(self._add(source, "stack", *found.flat, axis=0), value, source)

    def _reshaped(self, array: Value, value: Value, source: Source | None) -> None:
        self._keep(Node("reshape", (array,), (value,), {"shape": value.shape}, (), source))

    def _node(self, node: Node, on: bool) -> None:
        if node.blocks:
            on = on or (holders.holder(node).repeats and ("adds_up" in node.params or _gains(node)))
            if on and (holders.is_loop(node) or holders.is_branch(node)):
                return self._loop(node) if holders.is_loop(node) else self._branch(node)
            self._keep(replace(node, blocks=tuple(self.block(block, on) for block in node.blocks)))
            return
        result, small = node.outputs[0], all(map(is_small, (*numeric(node), *node.outputs)))
        is_move = node.op in MOVES and small and _has_fixed_positions(node)
        if on and is_move:
            self._define(result, entries.moved(node, [self._of(each) for each in numeric(node)]), node.source)
        elif on and node.op == "index" and _is_split(result) and not any(at.shape for at in node.inputs[1:]):
            self._define(result, self._read_one_by_one(node), node.source)
        elif on and small and node.op not in MOVES and entries.can_compute(node):
            start, add = len(self._open[-1]), functools.partial(self._add, node.source)
            found = entries.computed(node, [self._of(value) for value in node.inputs], add)
            new = {value for each in self._open[-1][start:] for value in each.outputs}
            for value, each in zip(node.outputs, found):
                if new.issuperset(each.flat):
                    _name(value, each)
                self._define(value, each, node.source)
        else:
            self._keep(node)
            if is_move:
                self._moves[result] = node

    def _read_one_by_one(self, node: Node) -> Entries:
        array, *positions = node.inputs
        axes = [
            _literals(range(each.start, each.stop, each.step)) if isinstance(each, slice) else [each]
            for each in fill_key(node.params["key"], positions)
        ]
        key = (None,) * array.ndim
        reads = [self._add(node.source, "index", array, *at, key=key) for at in itertools.product(*axes)]
        return gathered(reads, node.outputs[0].shape)

    def _branch(self, node: Node) -> None:
        arms = tuple(self.block(arm, True, split=True) for arm in node.blocks)
        self._keep(replace(node, outputs=tuple(self._fresh(node.outputs)), blocks=arms))
        for value in filter(_is_split, node.outputs):
            self._define(value, self._entries[value], node.source)

    def _loop(self, node: Node) -> None:
        carried, body = holders.carried(node), node.blocks[-1]
        starts, carry = self._flat(node.inputs[:carried]), self._fresh(body.parameters[:carried])
        items = dict(zip(body.parameters[carried:], node.inputs[carried:]))
        if rows := [item for item in items if _is_split(item)]:
            # A small row is read from its sequence, entry by entry.
            step, reads = Value((), "int"), []
            for row in rows:
                key = (None, *(slice(0, size, 1) for size in row.shape))
                reads.append(Node("index", (items.pop(row), step), (row,), {"key": key}, (), node.source))
            items[step] = constant(np.arange(node.params["length"]))
            body = Block(body.parameters[:carried], [*reads, *body.nodes], body.results)
        blocks = [
            self.block(block, True, parameters=[*carry, *items], split=True)
            for block in (*node.blocks[:-1], body)
        ]
        finals = self._fresh(node.outputs[:carried])
        columns = {
            whole: [Value(whole.shape[:1], whole.dtype) for _ in range(row.size)]
            if _is_split(row)
            else [whole]
            for whole, row in zip(node.outputs[carried:], body.results[carried:])
        }
        params = {**node.params, "carried": len(carry)} if "carried" in node.params else node.params
        outputs = (*finals, *itertools.chain(*columns.values()))
        self._keep(Node(node.op, (*starts, *items.values()), outputs, params, tuple(blocks), node.source))
        for value in filter(_is_split, node.outputs[:carried]):
            self._define(value, self._entries[value], node.source)
        for whole, parts in columns.items():
            if parts != [whole]:
                self._reshaped(self._add(node.source, "stack", *parts, axis=1), whole, node.source)


def _literals(positions: Sequence[int]) -> list[Value]:
    return [constant(position, literal=True) for position in positions]


def _name(array: Value, found: Entries) -> None:
    """Call the entries of `P` P11, P12 and so on."""
    if array.name:
        for at, entry in zip(np.ndindex(found.shape), found.flat):
            if entry.constant is None:
                entry.name = array.name + "".join(str(position + 1) for position in at)
