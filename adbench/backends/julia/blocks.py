"""Blocks as Julia statements: real branches and loops, and arrays that are written to in place."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from adbench.backends.julia.catalog import STATEMENTS
from adbench.backends.julia.expressions import expression_of, operands_of
from adbench.backends.julia.operations import indexed, subscript
from adbench.backends.julia.syntax import Expr, call, listed, shifted
from adbench.backends.julia.writer import NUMBER, Writer
from adbench.program import holders
from adbench.program.graph import Block, Node, Value

# The result of these may be their first input's own memory.
_VIEWS = {"reshape", "scale_gradient", "detach", "cast"}
_TERMS_IN_A_PART = 1024


class BlockWriter:
    """Writes one block.

    `owned` are the arrays that nothing outside the block will read again. Their last reader may overwrite
    them, unless they are `shared` with another value. Otherwise filling an array would take quadratic time.
    """

    def __init__(self, block: Block, out: Writer, shared: set[Value], owned: Collection[Value] = ()) -> None:
        self.block, self.out, self.shared, self.owned = block, out, shared, set(owned)
        self.last_reader: dict[Value, Node | None] = {}
        self.named: set[Value] = set()  # those of the user's variables that this block assigns once
        self.nested_reads: set[Value] = set()
        self.loop_reads: set[Value] = set()
        for node in block.nodes:
            inner = [value for each in node.blocks for value in each.reads()]
            self.last_reader.update(dict.fromkeys([*node.inputs, *inner], node))
            self.nested_reads.update(inner)
            self.loop_reads.update(inner if node.blocks and holders.holder(node).repeats else ())
        self.last_reader.update(dict.fromkeys(block.results))

    def write(self, successors: dict[Value, Value] | None = None) -> None:
        """`successors` maps a result to the carried value that it replaces, whose variable it may take."""
        done: set[Node | None] = set()
        for node in self.block.nodes:
            done.add(node)
            if node.op in STATEMENTS:
                # It may keep or hand back any array that it reads.
                self.shared.update(node.inputs, *(block.reads() for block in node.blocks))
                STATEMENTS[node.op](self, node)
                continue
            if node.blocks or node.op == "put":
                getattr(self, f"_{node.op}")(node)
                continue
            expression = self._expression(node)
            old = (successors or {}).get(node.outputs[0])
            if len(node.outputs) > 1:
                self.out.line(f"{listed(self.out.names[value] for value in node.outputs)} = {expression}")
            elif old is not None and self.last_reader.get(old, node) in done:
                self.out.names[node.outputs[0]] = name = self.out.names[old]
                self.out.before_changing(name)
                self.out.line(f"{name} = {expression}")
            else:
                self.out.define(node.outputs[0], expression, nearby=node.outputs[0] not in self.nested_reads)
                self.named.update(value for value in node.outputs if value.name)

    def nested(self, block: Block) -> "BlockWriter":
        return BlockWriter(block, self.out, self.shared)

    def result(self, value: Value, target: Value, *, loose: bool = False) -> Expr:
        """`value` in the type of the variable `target`, so that the variable has one type."""
        found = self.out.read(value, loose=loose)
        if target not in self.out.active or value in self.out.active:
            return found
        if not value.shape:
            return call("convert", NUMBER, found)
        dialect = self.out.dialect
        return call("buffer", NUMBER, found) if dialect.wraps_numbers and not dialect.records else found

    def _expression(self, node: Node) -> Expr:
        if node.op in _VIEWS:
            self.shared.update(node.inputs)
        expression, value = expression_of(node, self.out), node.outputs[0]
        if node.op == "index" and not value.shape and value in self.loop_reads and self.out.tracked(value):
            # A tape would look an entry up in its array at every use.
            return call("convert", NUMBER, expression)
        return expression

    def _may_overwrite(self, value: Value, reader: Node | None, target: Value) -> bool:
        same_type = self.out.element(value) == self.out.element(target)
        return (
            value in self.owned
            and value not in self.shared
            and self.last_reader[value] is reader
            and same_type
        )

    def _is_spent(self, value: Value, loop: Node) -> bool:
        """Whether the variable of `value` only starts a carry of `loop`, which may then take it over."""
        is_variable = value in self.named and value not in self.out.loose
        return is_variable and self.last_reader[value] is loop and _reads_once(loop, value)

    def _writable(self, value: Value, node: Node, target: Value) -> str:
        """The variable of `target`, which starts as `value` and may be written to."""
        if self._may_overwrite(value, node, target) and _reads_once(node, value):
            self.out.names[target] = self.out.names[value]
            self.out.before_changing(self.out.names[value])
        else:
            copy = call("buffer", self.out.element(target), self.out.read(value, loose=True))
            self.out.line(f"{self.out.names[target]} = {copy}")
        self._own(target)
        return self.out.names[target]

    def _own(self, value: Value) -> None:
        self.owned.add(value)
        if self.out.tracked(value) or not self.out.dialect.mutates:
            self.out.loose.add(value)

    def _put(self, node: Node) -> None:
        out, array, changed = self.out, node.inputs[0], node.outputs[0]
        value, *positions = operands_of(node, out, start=1)
        at = subscript(node, positions)
        if out.dialect.mutates or (array in out.loose and self._may_overwrite(array, node, changed)):
            out.line(f"{self._writable(array, node, changed)}[{at}] = {value}")
        else:
            out.line(f"{out.names[changed]} = {call('replaced', out.read(array), value, at)}")

    def _cond(self, node: Node) -> None:
        out = self.out
        given = {value for value in self.owned if self.last_reader.get(value) is node}
        predicate = out.read(node.inputs[0])
        for value in given:
            out.before_changing(out.names[value])
        arms = [BlockWriter(block, out, self.shared, given) for block in node.blocks]
        for arm, opening in zip(arms, (f"if {predicate}", "else")):
            out.line(opening)
            with out.indented():
                arm._write_arm(node.outputs)
        out.line("end")
        for place, target in enumerate(node.outputs):
            results = [arm.block.results[place] for arm in arms]
            if all(arm._hands_over(place, target) for arm in arms):
                self.owned.add(target)
            if not out.loose.isdisjoint(results):
                out.loose.add(target)
        self.shared.update(value for arm in arms for value in arm.block.results)

    def _write_arm(self, targets: Sequence[Value]) -> None:
        out, results = self.out, self.block.results
        made = {value for node in self.block.nodes for value in node.outputs}
        for value, target in zip(results, targets):
            if value in made and results.count(value) == 1 and out.element(value) == out.element(target):
                out.names[value] = out.names[target]
        self.write()
        for value, target in zip(results, targets):
            if (found := self.result(value, target, loose=True).text) != out.names[target]:
                out.line(f"{out.names[target]} = {found}")

    def _hands_over(self, place: int, target: Value) -> bool:
        value = self.block.results[place]
        return self._may_overwrite(value, None, target) and self.block.results.count(value) == 1

    def _scan(self, node: Node) -> None:
        out, body, carried = self.out, node.blocks[0], node.params["carried"]
        collected = node.outputs[carried:]
        sequences = [self._sequence(value) for value in node.inputs[carried:]]
        written = self._start_carry(node, carried)
        for value in collected:
            element, dims = out.element(value), listed(value.shape)
            start = f"Array{{{element}}}(undef" if out.dialect.mutates else f"unfilled({element}"
            out.line(f"{out.names[value]} = {start}, {dims})")
        inner = BlockWriter(body, out, self.shared, written)
        with self._steps(node) as steps, inner._trip(node, steps, sequences) as step:
            inner.write(_successors(body, carried, written))
            for value, row in zip(collected, body.results[carried:]):
                # Zygote's Buffer is no array, so it cannot fill a row.
                found = out.read(row, loose=out.dialect.mutates)
                out.line(f"{out.names[value]}[{step}{', :' * row.ndim}] = {found}")
            inner._advance(carried, written)
        for value in filter(out.tracked, collected) if out.dialect.mutates else collected:
            out.line(f"{out.names[value]} = pack({out.names[value]})")

    @contextmanager
    def _steps(self, scan: Node) -> Iterator[str | None]:
        """Add up a long sum in parts, as Julia's `sum` does for accuracy. Gives one part's steps, if so."""
        out, length = self.out, scan.params["length"]
        if "adds_up" not in scan.params or length <= 2 * _TERMS_IN_A_PART:
            yield None
            return
        steps, totals = out.names.fresh("steps"), [out.names[value] for value in scan.outputs]
        earlier = [out.names.fresh(f"{total}_before") for total in totals]
        out.line(f"for {steps} in Iterators.partition(1:{length}, {_TERMS_IN_A_PART})")
        with out.indented():
            for total, before in zip(totals, earlier):
                out.line(f"{before}, {total} = {total}, zero({total})")
            yield steps
            for total, before in zip(totals, earlier):
                out.line(f"{total} += {before}")
        out.line("end")

    @contextmanager
    def _trip(self, scan: Node, steps: str | None, sequences: Sequence[Expr | range]) -> Iterator[str]:
        """Open the loop of which this block is the body, and read its items."""
        out, carried = self.out, scan.params["carried"]
        items = self.block.parameters[carried:]
        one_number = len(items) == 1 and not items[0].shape and not out.tracked(items[0])
        direct = one_number and out.dialect.mutates and not steps and not scan.outputs[carried:]
        if direct and isinstance(sequences[0], Expr):
            step, steps, items = out.names[items[0]], sequences[0].text, ()
        else:
            step, steps = out.names.fresh("step"), steps or f"1:{scan.params['length']}"
        out.line(f"for {step} in {steps}")
        with out.indented():
            for item, sequence in zip(items, sequences):
                if isinstance(sequence, range):
                    out.spelled[item] = shifted(step, sequence.start - 1)
                else:
                    at = step + ", :" * item.ndim
                    row = indexed(sequence, at, out.dialect, constant=item not in out.active)
                    out.define(item, row, nearby=item not in self.nested_reads)
            yield step
        out.line("end")

    def _sequence(self, value: Value) -> Expr | range:
        steps = value.constant
        if steps is not None and value.dtype == "int" and value.ndim == 1 and (np.diff(steps) == 1).all():
            return range(steps[0], steps[-1] + 1)
        found = self.out.read(value)
        return found if value.constant is not None or found.text.isidentifier() else self.out.apart(found)

    def _while(self, node: Node) -> None:
        out, (test, body) = self.out, node.blocks
        written = self._start_carry(node, len(node.inputs))
        opening = len(out.lines)
        out.line("while true")
        with out.indented():
            BlockWriter(test, out, self.shared).write()
            goes_on = out.read(test.results[0])
            if len(out.lines) == opening + 1:
                out.lines[opening] = out.lines[opening].removesuffix("true") + goes_on.text
            else:
                out.line(f"{goes_on} || break")
            inner = BlockWriter(body, out, self.shared, written)
            inner.write(_successors(body, len(node.inputs), written))
            inner._advance(len(node.inputs), written)
        out.line("end")

    def _start_carry(self, node: Node, carried: int) -> list[Value]:
        """Give each carried value its variable, and return those that the body writes to."""
        out, body, written = self.out, node.blocks[-1], []
        for value, parameter, final in zip(node.inputs[:carried], body.parameters, node.outputs):
            if _is_written_to(parameter, body):
                self._writable(value, node, parameter)
                self._own(final)
                written.append(parameter)
            elif self._is_spent(value, node) and out.element(value) == out.element(parameter):
                self.shared.add(value)
                out.names[parameter] = out.names[value]
                out.before_changing(out.names[value])
            else:
                self.shared.add(value)
                out.line(f"{out.names[parameter]} = {self.result(value, parameter)}")
            out.names[final] = out.names[parameter]
        self.owned.difference_update(written)
        return written

    def _advance(self, carried: int, written: Sequence[Value]) -> None:
        updates = {}
        for place, parameter in enumerate(self.block.parameters[:carried]):
            value = self.block.results[place]
            if parameter not in written:
                found = self.result(value, parameter)
            elif self._hands_over(place, parameter):
                found = self.out.read(value, loose=True)
            else:
                found = call("buffer", self.out.element(parameter), self.out.read(value, loose=True))
            if found.text != self.out.names[parameter]:
                updates[self.out.names[parameter]] = found
        self.shared.update(self.block.results)
        if updates:
            self.out.line(f"{listed(updates)} = {listed(updates.values())}")


def _successors(body: Block, carried: int, written: Sequence[Value]) -> dict[Value, Value]:
    pairs = zip(body.results[:carried], body.parameters)
    return {new: old for new, old in pairs if old not in written and body.results[:carried].count(new) == 1}


def _reads_once(node: Node, value: Value) -> bool:
    return node.inputs.count(value) == 1 and not any(value in block.reads() for block in node.blocks)


def _is_written_to(array: Value, block: Block) -> bool:
    for node in block.walk():
        if node.op == "put" and node.inputs[0] is array:
            return True
        if holders.is_loop(node):
            starts = zip(node.inputs[: holders.carried(node)], node.blocks[-1].parameters)
            if any(value is array and _is_written_to(inner, node.blocks[-1]) for value, inner in starts):
                return True
    return False
