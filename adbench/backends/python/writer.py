"""Write a program as Python source. A library brings its table, its loops and its branches."""

import keyword
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from adbench.backends.python.calls import GeneratedCode
from adbench.backends.python.expressions import Expr, Row, joined, literal
from adbench.backends.python.schedule import Schedule
from adbench.errors import UnsupportedError
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.naming import Names

_RESERVED = (*keyword.kwlist, "x", "data", "math", "np", "abs", "bool", "float", "int", "range", "zip")
# Names that an exported script uses beside the function.
_SCRIPT = ("load", "print", "value", "derivative")
_FUNCTIONS = {"ode": "slope", "quad": "integrand", "root": "residual"}


@dataclass
class _Scope:
    """The block being written: the statement reached, and the latest value of each of the user's names."""

    schedule: Schedule
    position: float = 0
    variables: dict[str, Value] = field(default_factory=dict)


class Writer(ABC):
    """`helpers` maps a name to its definition, which is written above the function if a row uses it."""

    imports: str
    reserved: tuple[str, ...]
    table: Mapping[str, Row]
    helpers: Mapping[str, str]

    def __init__(self, program: Program) -> None:
        self.program = program
        self.names = Names((*_RESERVED, *self.reserved, *self.helpers))
        self.entry = self.names.fresh("f" if program.name in _SCRIPT else program.name)
        self.names[program.x] = "x"
        self._inputs = [self.names[value] for value in program.inputs]
        # A variable keeps its name even if it starts as a constant of that name.
        variables = {value.name for node in program.body.walk() for value in node.outputs}
        for value in program.data():
            if value.name and value.name in variables:
                self.names[value] = self.names.fresh(f"{value.name}_0")
        self.data: dict[str, Any] = {}
        self.definitions: dict[str, str] = {}
        self.methods: dict[str, None] = {}  # sentences that say how the solvers run
        self._lines: list[str] = []
        self._depth = 1
        self._pending: dict[Value, Expr] = {}
        self._scopes: list[_Scope] = []

    @abstractmethod
    def is_plain(self, value: Value) -> bool:
        """Whether the value is a Python number when the function runs."""

    @abstractmethod
    def as_array(self, operand: Expr) -> Expr:
        """The operand as one of the library's arrays."""

    @abstractmethod
    def expression(self, node: Node, operands: list[Expr]) -> Expr:
        """A primitive's row of the table, with its operands in the form that the row needs."""

    @abstractmethod
    def write_cond(self, node: Node) -> None: ...

    @abstractmethod
    def write_scan(self, node: Node) -> None: ...

    @abstractmethod
    def write_while(self, node: Node) -> None: ...

    @abstractmethod
    def solver(self, node: Node, function: str, inputs: list[Expr]) -> Expr:
        """The call that solves a node whose block is the named function."""

    def write_ode(self, node: Node) -> None:
        inputs = [self.as_array(self.operand(value)) for value in node.inputs]
        (block,), name = node.blocks, self.names.fresh(_FUNCTIONS[node.op])
        header = f"def {name}({joined(self.names[value] for value in block.parameters)}):"
        with self.indented(header), self.block(block) as (result,):
            self.line(f"return {self.as_array(result)}")
        solution = self.solver(node, name, inputs)
        self.line(f"{self.define(node.outputs[0], late=True)} = {solution}")

    write_quad = write_root = write_ode

    def code(self) -> GeneratedCode:
        with self.block(self.program.body) as (result,):
            self.line(f"return {self.as_array(result)}")
        words = set(re.findall(r"\w+", "\n".join(self._lines)))
        data = {name: entry for name, entry in self.data.items() if name in words}
        inputs = tuple(name if name in words else "" for name in self._inputs)
        unpacking = [f'    {name} = data["{name}"]' for name in (*filter(None, inputs), *data)]
        body = "\n".join([f"def {self.entry}(x, data):", *unpacking, *self._lines])
        parts = [*(text.strip() for text in self.definitions.values()), body]
        header = ("import math\n\n" if any("math." in part for part in parts) else "") + self.imports
        source = "\n\n\n".join([header, *parts]) + "\n"
        return GeneratedCode(
            source,
            self.entry,
            data,
            inputs=inputs,
            output=self.program.output.shape,
            note=" ".join(self.methods),
        )

    def line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)

    def assign(self, targets: Sequence[str], sources: Sequence[Expr]) -> None:
        """Assign all at once, leaving out what is in place already."""
        pairs = [(target, source) for target, source in zip(targets, sources) if target != source.text]
        if pairs:
            self.line(f"{joined(pair[0] for pair in pairs)} = {joined(pair[1] for pair in pairs)}")

    @contextmanager
    def indented(self, header: str) -> Iterator[None]:
        self.line(header)
        self._depth += 1
        written = len(self._lines)
        yield
        if len(self._lines) == written:
            self.line("pass")
        self._depth -= 1

    @contextmanager
    def block(
        self, block: Block, *, carry: Sequence[Value] = (), anonymous: Collection[Value] = ()
    ) -> Iterator[list[Expr]]:
        """Write a block's statements and give its results. It may overwrite the variables of `carry`."""
        scope = _Scope(Schedule(block, anonymous), variables={v.name: v for v in carry if v.name})
        self._scopes.append(scope)
        for scope.position, node in enumerate(block.nodes):
            if node.blocks:
                getattr(self, f"write_{node.op}")(node)
            else:
                self._write_primitive(node)
        yield [self.operand(result) for result in block.results]
        self._scopes.pop()

    def is_one_expression(self, block: Block) -> bool:
        """Whether the block needs no statement, if its results go unnamed."""
        inlined = Schedule(block, block.results).inlined
        return all(node.outputs[0] in inlined for node in block.nodes)

    def operand(self, value: Value) -> Expr:
        plain = self.is_plain(value)
        if value in self._pending:
            found = self._pending.pop(value)
        elif value.constant is not None and value.literal:
            found = literal(value.constant.item())
        else:
            found = Expr(self.names[value])
            if value.constant is not None:
                self.data[found.text] = value.constant.item() if plain else value.constant
        return replace(found, value=value, plain=plain)

    def define(self, value: Value, name: str | None = None, *, late: bool = False) -> str:
        """The variable for a new value: the one that bears its name, if that is no longer needed.

        `late` says that the statement assigns only after its nested blocks have run, as a branch does.
        """
        scope, name = self._scopes[-1], name or value.name
        last_read, now = scope.schedule.last_read, scope.position + (0.5 if late else 0)
        earlier = scope.variables.get(name) if name else None
        free = earlier is not None and last_read.get(earlier, -1) <= now
        self.names[value] = self.names[earlier] if earlier and free else self.names.fresh(name or "v")
        # Two outputs of one statement never share a variable, even if the first is never read.
        last_read.setdefault(value, scope.position + 0.75)
        if name:
            scope.variables[name] = value
        return self.names[value]

    def define_carry(self, node: Node, carried: int) -> list[str]:
        """One variable for each carried value, shared by the loop's parameter and its output."""
        variables = []
        for output, parameter in zip(node.outputs[:carried], node.blocks[-1].parameters):
            variables.append(self.define(output, parameter.name or output.name or "state"))
            self.names[parameter] = variables[-1]
        return variables

    def _write_primitive(self, node: Node) -> None:
        try:
            written = self.expression(node, [self.operand(value) for value in node.inputs])
        except UnsupportedError as error:
            raise UnsupportedError(
                f"{error} It is used at {node.source}." if node.source else str(error)
            ) from None
        helper = written.text.partition("(")[0].partition(".")[0]
        if helper in self.helpers:
            self.definitions[helper] = self.helpers[helper]
        schedule = self._scopes[-1].schedule
        if node.outputs[0] in schedule.inlined:
            self._pending[node.outputs[0]] = written
        else:
            targets = (self.define(out) if out in schedule.last_read else "_" for out in node.outputs)
            self.line(f"{joined(targets)} = {written}")
