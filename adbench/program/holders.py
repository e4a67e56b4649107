"""The operations that hold blocks, and the one interface through which every analysis knows them.

A block may read any value that is defined before it in an enclosing block. To add such an operation, write
its `Holder` and name it in `HOLDERS`. Each interpreter and emitter then needs a method named after it, and
stops with an AttributeError until it has one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, product

from adbench.program.graph import Block, Node, Shape, Value

# Gives a block with only these results and what they need, and adds all that it reads to the set.
Pruner = Callable[[Block, Sequence[Value], set[Value]], Block]


class Holder(ABC):
    """What all operations of one name have in common. Each method takes one of their nodes."""

    noun: str  # its name in a sentence, after "the"
    repeats: bool  # whether one run of the node may run a block more than once
    decision: str  # what a tape keeps when it records the node
    remedy: str  # how the user can write it so that there is nothing to keep, or "" if there is no way

    @abstractmethod
    def flows(self, node: Node) -> Iterator[tuple[Value, Value]]:
        """Pairs (from, to): where each block's parameters and the node's outputs get their numbers."""

    @abstractmethod
    def deciders(self, node: Node) -> tuple[Value, ...]:
        """The values that decide which blocks run, and how often."""

    @abstractmethod
    def prune(self, node: Node, live: set[Value], pruned: Pruner) -> Node:
        """The node without what its `live` outputs do not need. What its blocks read is added to `live`."""

    @abstractmethod
    def faults(self, node: Node) -> Iterator[str]:
        """How the node's inputs, blocks and outputs fail to fit each other, as clauses. Usually none."""


def mismatch(what: str, found: Sequence[Value], wanted: Sequence[Value]) -> Iterator[str]:
    """A fault, unless the two lists agree in their shapes and dtypes."""
    ours, theirs = ([f"{value.dtype}{list(value.shape)}" for value in each] for each in (found, wanted))
    if ours != theirs:
        yield f"{what} should be ({', '.join(theirs)}), not ({', '.join(ours)})"


_TRUTH = (Value((), "bool"),)


class Branch(Holder):
    """`cond`: inputs (predicate,), and blocks (then, otherwise) without parameters.

    Only the chosen block runs, and its results are the outputs.
    """

    noun, repeats, decision = "branch", False, "the branch"
    remedy = "compute both arms and choose with np.where(test, a, b) in place of the `if`"

    def flows(self, node: Node) -> Iterator[tuple[Value, Value]]:
        for arm in node.blocks:
            yield from zip(arm.results, node.outputs)

    def deciders(self, node: Node) -> tuple[Value, ...]:
        return node.inputs

    def prune(self, node: Node, live: set[Value], pruned: Pruner) -> Node:
        keep = [output in live for output in node.outputs]
        arms = tuple(pruned(arm, list(compress(arm.results, keep)), live) for arm in node.blocks)
        return replace(node, outputs=tuple(compress(node.outputs, keep)), blocks=arms)

    def faults(self, node: Node) -> Iterator[str]:
        if len(node.blocks) != 2:
            yield "it should have two arms"
        yield from mismatch("its predicate", node.inputs, _TRUTH)
        for arm in node.blocks:
            yield from mismatch("an arm's parameters", arm.parameters, ())
            yield from mismatch("an arm's results", arm.results, node.outputs)


class Loop(Holder):
    """Its last block is the body, whose first parameters and results are the carry.

    A carried value keeps its shape and dtype, but may start as a constant and come to depend on x.
    """

    repeats, decision = True, "the trip count of the loop"
    remedy = "run a fixed number of trips with `for`, and mask each update with np.where(test, new, old)"

    @abstractmethod
    def carried(self, node: Node) -> int:
        """How many values pass from one trip to the next."""

    def flows(self, node: Node) -> Iterator[tuple[Value, Value]]:
        body, carried = node.blocks[-1], self.carried(node)
        carry = body.parameters[:carried]
        yield from zip(node.inputs, body.parameters)
        yield from zip(body.results, carry)
        yield from zip(carry + body.results[carried:], node.outputs)

    def prune(self, node: Node, live: set[Value], pruned: Pruner) -> Node:
        *tests, body = node.blocks
        carried, keep = self.carried(node), [output in live for output in node.outputs]
        while True:
            read: set[Value] = set()
            blocks = [pruned(test, test.results, read) for test in tests]
            blocks.append(pruned(body, list(compress(body.results, keep)), read))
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
            params={**node.params, "carried": sum(carry)} if "carried" in node.params else node.params,
            blocks=tuple(blocks),
        )

    def faults(self, node: Node) -> Iterator[str]:
        body, carried = node.blocks[-1], self.carried(node)
        initial, collected = node.inputs[:carried], body.results[carried:]
        items = [Value(sequence.shape[1:], sequence.dtype) for sequence in node.inputs[carried:]]
        stacked = [Value((node.params.get("length", 0), *row.shape), row.dtype) for row in collected]
        yield from mismatch("its body's parameters", body.parameters, [*initial, *items])
        yield from mismatch("the next carry", body.results[:carried], initial)
        yield from mismatch("its outputs", node.outputs, [*initial, *stacked])


class Scan(Loop):
    """`scan`: inputs (*initial, *sequences), and params `carried` = len(initial) and `length` >= 1.

    Its one block maps (*carry, *items) to (*carry, *collected), where each item is one row of a sequence.
    The outputs are (*final carry, *collected values stacked along a new first axis).
    """

    noun = "loop"

    def carried(self, node: Node) -> int:
        return node.params["carried"]

    def deciders(self, node: Node) -> tuple[Value, ...]:
        return ()

    def faults(self, node: Node) -> Iterator[str]:
        length = node.params["length"]
        if len(node.blocks) != 1 or length < 1:
            yield "it should have one block and at least one trip"
        if any(sequence.shape[:1] != (length,) for sequence in node.inputs[self.carried(node) :]):
            yield f"each sequence should have {length} rows"
        yield from super().faults(node)


class While(Loop):
    """`while`: inputs (*initial,), and blocks (test, body), which share their parameters.

    `test` gives one boolean and `body` the next carry. The outputs are the final carry.
    """

    noun = "while loop"

    def carried(self, node: Node) -> int:
        return len(node.inputs)

    def deciders(self, node: Node) -> tuple[Value, ...]:
        return node.blocks[0].results

    def faults(self, node: Node) -> Iterator[str]:
        if len(node.blocks) != 2 or node.blocks[0].parameters != node.blocks[1].parameters:
            yield "it should have a test and a body that share their parameters"
        yield from mismatch("its test's result", node.blocks[0].results, _TRUTH)
        yield from super().faults(node)


class Solver(Holder):
    """Its one block is a function with one result, and its one output is a mathematical solution.

    How often the block runs is each backend's own affair. The params `rtol` and `atol` are the accuracy that
    the user asked for. Where there is no solution the output is NaN.
    """

    repeats, decision, remedy = True, "the solver's steps", ""

    def flows(self, node: Node) -> Iterator[tuple[Value, Value]]:
        # Where the block is evaluated depends on everything that the solver is given.
        return product(self.deciders(node), (*node.blocks[0].parameters, *node.outputs))

    def deciders(self, node: Node) -> tuple[Value, ...]:
        return (*node.inputs, *node.blocks[0].outer_reads())

    def prune(self, node: Node, live: set[Value], pruned: Pruner) -> Node:
        return replace(node, blocks=(pruned(node.blocks[0], node.blocks[0].results, live),))

    @abstractmethod
    def signature(self, node: Node) -> tuple[list[Shape], list[Shape], Shape, Shape]:
        """The shapes due for its inputs, its block's parameters, that block's result and its output."""

    def faults(self, node: Node) -> Iterator[str]:
        if len(node.blocks) != 1 or not (
            node.inputs and node.outputs and node.params.keys() >= {"rtol", "atol"}
        ):
            yield "it should have one block, inputs, an output and two tolerances"
            return
        (block,), (inputs, parameters, result, output) = node.blocks, self.signature(node)
        yield from mismatch("its inputs", node.inputs, [Value(shape) for shape in inputs])
        yield from mismatch("its function's parameters", block.parameters, [Value(s) for s in parameters])
        yield from mismatch("its function's result", block.results, [Value(result)])
        yield from mismatch("its output", node.outputs, [Value(output)])


class Ode(Solver):
    """`ode`: inputs (start, times), and a block from (t, y) to dy/dt. The output has y at each time as a row.

    y is a vector that is `start` at the first time. The times rise or fall, and some may repeat.
    `atol` is a number or a tuple with one for each entry. `max_step` bounds a step, and may be infinite.
    `implicit` asks for an implicit method, and `stiff` says that no other will do.
    """

    noun = "ODE solve"

    def signature(self, node: Node) -> tuple[list[Shape], list[Shape], Shape, Shape]:
        state, count = (node.inputs[0].size,), max(node.inputs[-1].size, 2)
        return [state, (count,)], [(), state], state, (count, *state)


class Quad(Solver):
    """`quad`: inputs (low, high), both finite, and an integrand from t to a scalar or a vector."""

    noun = "integral"

    def signature(self, node: Node) -> tuple[list[Shape], list[Shape], Shape, Shape]:
        shape = node.outputs[0].shape[:1]
        return [(), ()], [()], shape, shape


class Root(Solver):
    """`root`: a block from a scalar or a vector to the same, and the output at which that is zero.

    With inputs (low, high) it is the scalar between them. With inputs (guess,) it is the one that Newton's
    method reaches from there, halving each step until the residual falls.
    """

    noun = "root search"

    def signature(self, node: Node) -> tuple[list[Shape], list[Shape], Shape, Shape]:
        shape = node.inputs[0].shape[:1] if len(node.inputs) == 1 else ()
        return [shape] * min(len(node.inputs), 2), [shape], shape, shape


HOLDERS: dict[str, Holder] = {
    "cond": Branch(),
    "scan": Scan(),
    "while": While(),
    "ode": Ode(),
    "quad": Quad(),
    "root": Root(),
}


def holder(node: Node) -> Holder:
    """What a node that holds blocks is. A KeyError for a primitive, or for an operation that is not known."""
    return HOLDERS[node.op]


def is_branch(node: Node) -> bool:
    return bool(node.blocks) and isinstance(holder(node), Branch)


def is_loop(node: Node) -> bool:
    return bool(node.blocks) and isinstance(holder(node), Loop)


def is_solver(node: Node) -> bool:
    return bool(node.blocks) and isinstance(holder(node), Solver)


def solvers(block: Block) -> list[Node]:
    return [node for node in block.walk() if is_solver(node)]


def named(node: Node) -> str:
    """A node that holds blocks, to follow "the"."""
    return f"{holder(node).noun} at {node.source}" if node.source else holder(node).noun


def carried(loop: Node) -> int:
    """How many values a loop passes from one trip to the next."""
    kind = holder(loop)
    if not isinstance(kind, Loop):
        raise TypeError(f"The {named(loop)} is not a loop.")
    return kind.carried(loop)


def deciders(node: Node) -> tuple[Value, ...]:
    """The values that any choice made by a node depends on."""
    return holder(node).deciders(node) if node.blocks else node.inputs
