"""The choices that a program makes at a point: which arm, how many trips, which entry, which order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from adbench.errors import SolverError
from adbench.program.analysis import varying
from adbench.program.facts import Trait
from adbench.program.graph import Block, Node, Program
from adbench.program.holders import deciders, is_branch
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.program.primitives import has
from adbench.reference import clock
from adbench.reference.arithmetic import rough
from adbench.reference.machine import Machine
from adbench.reference.programs import Reference


def has_margins(node: Node) -> bool:
    if node.op == "cast" and node.outputs[0].dtype != "int":
        return False
    return has(node, Trait.CHOOSES) and node.inputs[0].dtype == "float"


def margins(node: Node, inputs: list[Any]) -> np.ndarray:
    """Numbers that change sign where the node's choice changes, and are zero on its kinks."""
    op, a = node.op, inputs[0]
    if has(node, Trait.BY_STEP):
        a = a / inputs[1] if len(inputs) > 1 else a
        found = a - (np.floor(rough(a)) + 0.5 if op == "rint" else np.rint(rough(a)))
    elif has(node, Trait.BY_RANK | Trait.BY_ORDER):
        axes = np.atleast_1d(node.params["axis"])
        rows = np.moveaxis(a, axes, range(-len(axes), 0))
        rows = rows.reshape(*rows.shape[: -len(axes)], -1) * (-1 if "min" in op else 1)
        order = np.argsort(rows, axis=-1, kind="stable")[..., -2 if has(node, Trait.BY_RANK) else 0 :]
        found = np.diff(np.take_along_axis(rows, order, -1)) * np.sign(np.diff(order))
    elif has(node, Trait.BY_DETERMINANT):
        sign, size = np.linalg.slogdet(rough(a))
        found = sign * np.exp(size / a.shape[-1])
    elif op == "clip":
        found = np.stack(np.broadcast_arrays(a - inputs[1], inputs[2] - a))
    else:
        found = a - inputs[1] if len(inputs) > 1 else a
    return np.ravel(rough(found))


def _outcome(node: Node, inputs: list[Any], result: Any) -> Any:
    op = node.op
    if has(node, Trait.BY_INDEX) and op != "cast":
        return np.concatenate([np.ravel(each) for each in inputs if np.asarray(each).dtype.kind != "f"])
    if has(node, Trait.BY_SIDE):
        return margins(node, inputs) > 0
    if op in ("max", "min"):
        return inputs[0] == np.expand_dims(result, node.params["axis"])
    if has(node, Trait.BY_DETERMINANT):
        return result[0]
    if op == "sort":
        return np.argsort(inputs[0], node.params["axis"], kind="stable")
    return np.floor(inputs[0] / inputs[1]) if op == "remainder" else result


def choice_nodes(program: Program) -> list[Node]:
    """The nodes that choose by x, in source order."""
    moving, read = varying(program), set(program.body.reads())

    def chooses(node: Node) -> bool:
        deciding = deciders(node)
        if has(node, Trait.BY_DETERMINANT) and node.outputs[0] not in read:
            return False
        if has_margins(node):
            return not moving.isdisjoint(deciding)
        selects = bool(node.blocks) or has(node, Trait.BY_INDEX)
        return selects and any(value in moving and value.dtype != "float" for value in deciding)

    return [node for node in program.body.walk() if chooses(node)]


class Trace(Interpreter):
    """A float64 run that notes the choices of `watched`, in the order in which they were first made.

    `kept` nodes have their inputs noted too. `frozen` nodes replay the given decisions.
    """

    def __init__(
        self,
        program: Program,
        x: np.ndarray,
        watched: Iterable[Node] = (),
        *,
        kept: Iterable[Node] = (),
        frozen: dict[Node, list[Any]] | None = None,
        max_trips: int | None = None,
    ) -> None:
        super().__init__()
        self.x, self._watched, self._kept, self._frozen = x, set(watched), set(kept), frozen or {}
        self.max_trips = max_trips or self.max_trips
        self.outcomes: dict[Node, list[Any]] = defaultdict(list)
        self.inputs: dict[Node, list[list[Any]]] = defaultdict(list)
        self.ended, self.out_of_range, self.overflows = True, False, False
        self.unsolved = False
        try:
            with np.errstate(all="ignore", over="call", under="call", call=self._note_range):
                self.result = np.ravel(np.asarray(self.run_block(program.body, [x])[0], dtype=float))
        except (EndlessLoopError, IndexError) as error:
            self.result, self.ended = np.full(program.output.size, np.nan), isinstance(error, IndexError)
            self.unsolved = isinstance(error, SolverError)
        self.values = {}

    def run_block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        clock.check()
        return super().run_block(block, arguments)

    def _note_range(self, kind: str, _: int) -> None:
        self.out_of_range, self.overflows = True, self.overflows or kind == "overflow"

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.result).all())

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        result = super().apply(node, inputs)
        if node in self._watched:
            self.outcomes[node].append(_outcome(node, inputs, result))
        if node in self._kept:
            self.inputs[node].append(inputs)
        return result

    def choose(self, node: Node, predicate: Any) -> bool:
        made, replayed = self.outcomes[node], self._frozen.get(node, ())
        made.append(replayed[len(made)] if len(made) < len(replayed) else bool(predicate))
        return made[-1]

    def margins(self, node: Node) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.concatenate(
                [np.empty(0), *(margins(node, inputs) for inputs in self.inputs.get(node, ()))]
            )

    def differs(self, other: "Trace", node: Node) -> bool:
        """Whether both runs came to the node and chose differently there."""
        ours, theirs = self.outcomes.get(node, []), other.outcomes.get(node, [])
        both = min(len(ours), len(theirs))
        return not np.array_equal(ours[:both], theirs[:both])


def one_sided(program: Program, points: Iterable[np.ndarray]) -> list[Node]:
    """The branches on x that go the same way every time, at all of the points."""
    taken: dict[Node, set[bool]] = {node: set() for node in choice_nodes(program) if is_branch(node)}
    for x in points:
        if all(len(arms) == 2 for arms in taken.values()):
            break
        outcomes = Trace(program, x).outcomes
        for node, arms in taken.items():
            arms.update(outcomes.get(node, ()))
    return [node for node, arms in taken.items() if len(arms) == 1]


def rounding_decides(reference: Reference, x: np.ndarray) -> bool:
    """Whether float64 puts `x` on another side of some kink than exact arithmetic does."""
    nodes = [node for node in choice_nodes(reference.program) if has_margins(node)]
    if not nodes:
        return False
    exact: dict[Node, list[np.ndarray]] = {node: [np.empty(0)] for node in nodes}

    class Watcher(Machine):
        def apply(self, node: Node, inputs: list[Any]) -> Any:
            if node in exact:
                exact[node].append(margins(node, [self.arithmetic(node).lift(each) for each in inputs]))
            return super().apply(node, inputs)

    Watcher(reference.program, 256, reference.paired, reference.constants).start(x)
    plain = Trace(reference.program, x, kept=nodes)
    return not all(
        np.array_equal(np.sign(np.concatenate(exact[node])), np.sign(plain.margins(node)), equal_nan=True)
        for node in nodes
    )
