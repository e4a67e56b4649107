"""Build one `scan` node from the steps of a loop."""

from collections.abc import Sequence

import numpy as np

from adbench.frontends.numpy.carries import Bank, Carries, Column, Place, Variable
from adbench.frontends.numpy.rows import Rows, Writer, row_key
from adbench.frontends.numpy.steps import Step
from adbench.program.graph import NUMPY_TYPES, Block, Node, Source, Value, constant


def _like(value: Value) -> Value:
    return Value(value.shape, value.dtype, value.name)


def _zeros(like: Value) -> Value:
    return constant(np.zeros(like.shape, NUMPY_TYPES[like.dtype]), "zeros", literal=not like.shape)


class ScanBuilder:
    """Steps with the same operations are of one kind. Several kinds become a branch on the data."""

    def __init__(
        self,
        steps: list[Step],
        kinds: list[int],
        rows: Rows,
        last_use: dict[Value, int],
        source: Source | None,
    ) -> None:
        numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
        self._steps, self._kinds = steps, [numbers[kind] for kind in kinds]
        self._times: list[list[int]] = [[] for _ in numbers]
        for time, kind in enumerate(self._kinds):
            self._times[kind].append(time)
        self._rows, self._last_use, self._source = rows, last_use, source
        self._carries = Carries(steps, self._kinds)
        self._before = Writer([], source)
        self._sequences: dict[tuple[object, ...], tuple[Value, Value]] = {}  # the array, and its item

    def build(self, end: int, banked: bool) -> list[Node]:
        """The scan, after the nodes that prepare it. Values last used at `end` or later outlive it."""
        self._columns: dict[Place, Column] = {
            (kind, position): list(zip(times, values))
            for kind, times in enumerate(self._times)
            for position, values in enumerate(zip(*(self._steps[time].reads for time in times)))
        }
        carries = self._carries
        carries.plan(self._columns, banked)
        self._collected = self._plan_outputs(end)

        self._state: dict[object, Value] = {}
        initial, outputs = [], []
        for variable in carries.variables:
            example = variable.history[-1]
            for lag in range(1, variable.depth + 1):
                self._state[variable, lag] = _like(example)
                initial.append(variable.initial.get(lag) or _zeros(example))
                outputs.append(variable.history[-lag] if lag <= len(variable.history) else _like(example))
        for bank in carries.banks:
            example = next(iter(bank.row))
            filling = bank.initial + [_zeros(example)] * (bank.size - len(bank.initial))
            initial.append(self._before.emit("stack", *filling, axis=0))
            self._state[bank] = Value(initial[-1].shape, example.dtype, "state")
            outputs.append(_like(self._state[bank]))
        # A value that is both carried and collected is read from the collection.
        collected = {value for values in self._collected.values() for value in values}
        outputs = [_like(output) if output in collected else output for output in outputs]
        for values in self._collected.values():
            array = Value((len(self._steps), *values[0].shape), values[0].dtype, values[-1].name)
            self._last_use[array] = max(self._last_use[value] for value in values)
            for value in values:
                self._rows.record(value, array, carries.origin[value][0])
            outputs.append(array)

        body = self._select(range(len(self._times)))
        arrays, items = zip(*self._sequences.values()) if self._sequences else ((), ())
        body.parameters = (*self._state.values(), *items)
        params = {"carried": len(initial), "length": len(self._steps)}
        scan = Node("scan", (*initial, *arrays), tuple(outputs), params, (body,), self._source)
        return [*self._before.nodes, scan]

    def _plan_outputs(self, end: int) -> dict[Place, list[Value]]:
        """The results to collect from every step. One that is needed from the last alone is carried."""
        carries = self._carries
        escaping: dict[Place, list[Value]] = {}
        for value in carries.origin:
            if self._last_use.get(value, -1) >= end:
                escaping.setdefault(carries.writer(value), []).append(value)
        final = {value for variable in carries.variables for value in variable.history[-variable.depth :]}
        collected = {}
        for (kind, position), values in sorted(escaping.items()):
            if final.issuperset(values):
                continue
            if len(values) == 1 and carries.origin[values[0]][0] == self._times[kind][-1]:
                carries.variables.append(carries.variable({kind: position}))
            else:
                collected[kind, position] = values
        return collected

    def _item(self, values: Sequence[Value]) -> Value:
        """The loop's item that is values[t] at step t."""
        key = tuple(values)
        if key not in self._sequences:
            name = values[-1].name if values[0].name == values[-1].name else None
            if all(value.constant is not None for value in values):
                array = constant(np.array([value.constant for value in values]), name)
            else:
                array = self._before.emit("stack", *values, axis=0)
            self._sequences[key] = array, Value(values[0].shape, values[0].dtype, name and f"{name}_t")
        return self._sequences[key][1]

    def _known(self, column: Column, writer: Writer) -> Value:
        """A read of values from before the loop."""
        distinct = {value: row for row, value in enumerate(dict.fromkeys(value for _, value in column))}
        first = column[0][1]
        if len(distinct) == 1:
            return first
        if first.shape and (len(self._times) > 1 or len(distinct) <= len(column) // 2):
            # A table of the distinct arrays is smaller than one array for every step.
            rows = [(time, self._rows.integer(distinct[value])) for time, value in column]
            table = self._before.emit("stack", *distinct, axis=0)
            table.name = first.name
            return writer.rows(table, self._known(rows, writer))
        by_time = dict(column)
        return self._item([by_time.get(time, first) for time in range(len(self._steps))])

    def _bank_row(self, bank: Bank, column: Column, writer: Writer) -> Value:
        rows = [(time, self._rows.integer(bank.row.get(value, bank.size - 1))) for time, value in column]
        return self._known(rows, writer)

    def _arm(self, kind: int) -> Block:
        carries, times, writer = self._carries, self._times[kind], Writer([], self._source)
        pattern, reads = self._steps[times[-1]], []
        for position in range(len(pattern.reads)):
            place = (kind, position)
            if place in carries.lags:
                reads.append(self._state[carries.lags[place]])
            elif bank := carries.banked.get(place):
                reads.append(
                    writer.rows(self._state[bank], self._bank_row(bank, self._columns[place], writer))
                )
            else:
                reads.append(self._known(self._columns[place], writer))
        nodes, made = pattern.rebuilt(reads)
        writer.nodes += nodes
        results = [value for variable in carries.variables for value in self._shifted(variable, kind, made)]
        for bank in carries.banks:
            array = self._state[bank]
            for position, value in enumerate(made):
                column = [(time, self._steps[time].results[position]) for time in times]
                if any(result in bank.row for _, result in column):
                    array = writer.emit(
                        "put", array, value, self._bank_row(bank, column, writer), key=row_key(array)
                    )
            results.append(array)
        for (writing, position), values in self._collected.items():
            results.append(made[position] if writing == kind else _zeros(values[0]))
        return Block((), writer.nodes, tuple(results))

    def _shifted(self, variable: Variable, kind: int, made: list[Value]) -> list[Value]:
        old = [self._state[variable, lag] for lag in range(1, variable.depth + 1)]
        return [made[variable.written[kind]], *old[:-1]] if kind in variable.written else old

    def _select(self, kinds: range) -> Block:
        """Run the arm for this step's kind, found by halving."""
        if len(kinds) == 1:
            return self._arm(kinds[0])
        half = len(kinds) // 2
        arms = (self._select(kinds[:half]), self._select(kinds[half:]))
        writer, integer = Writer([], self._source), self._rows.integer
        kind = self._item([integer(kind) for kind in self._kinds])
        kind.name = "case"
        predicate = writer.emit("less", kind, integer(kinds[half]))
        outputs = tuple(map(_like, arms[0].results))
        writer.nodes.append(Node("cond", (predicate,), outputs, {}, arms, self._source))
        return Block((), writer.nodes, outputs)
