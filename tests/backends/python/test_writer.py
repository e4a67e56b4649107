"""Inlining, reusing variables and taking arrays apart must keep the meaning of any program."""

import itertools
import random

import jax
import numpy as np
import pytest
import torch

from adbench.backends.jax import table as jax_table
from adbench.backends.python.calls import define
from adbench.backends.registry import runtime_of
from adbench.backends.torch import table as torch_table
from adbench.program.graph import Block, Node, Program, Value, constant
from adbench.program.interpreter import evaluate
from adbench.program.primitives import PRIMITIVES, make_node
from adbench.program.prune import prune

X = np.array([0.31, -0.73, 1.19, 0.57, -1.41])


class RandomProgram:
    """Scalars through nested branches and loops, under so few names that they often clash."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.x = Value(X.shape, name="x")
        self.data = constant(np.cos(np.arange(5.0)), "a")
        self.nodes = []
        self.scalars = [constant(-0.7, literal=True), constant(0.9, "b")]
        self.counters = [constant(i, literal=True) for i in range(5)]
        self.grow(14, depth=2)
        total = self.scalars[-1]
        for each in self.scalars[-5:-1]:
            total = self.add("add", self.add("multiply", total, constant(0.6, literal=True)), each)
        self.program = Program("f", prune(Block((self.x,), self.nodes, (total,))))

    def name(self):
        return self.random.choice([None, None, "a", "b"])

    def new(self, count, shape=()):
        return tuple(Value(shape, name=self.name()) for _ in range(count))

    def pick(self, count):
        return tuple(self.random.choices(self.scalars[-6:], k=count))

    def add(self, op, *inputs, **params):
        self.nodes.append(make_node(op, *inputs, **params))
        self.nodes[-1].outputs[0].name = self.name()
        return self.nodes[-1].outputs[0]

    def block(self, parameters, results, depth):
        outer = self.nodes, self.scalars, self.counters
        self.nodes = []
        self.scalars = self.scalars + [p for p in parameters if p.dtype == "float"]
        self.counters = self.counters + [p for p in parameters if p.dtype == "int"] * 5
        self.grow(self.random.randrange(6) if depth >= 0 else 0, depth)
        block = Block(parameters, self.nodes, results())
        self.nodes, self.scalars, self.counters = outer
        return block

    def grow(self, steps, depth):
        for _ in range(steps):
            kinds = ["arithmetic"] * 4 + ["element"] * 2 + ["part"] + ["cond", "scan", "repeat"] * (depth > 0)
            found = getattr(self, self.random.choice(kinds))(depth - 1)
            self.scalars = [*self.scalars, *found]

    def arithmetic(self, depth):
        op = self.random.choice(["add", "subtract", "multiply", "negative", "sin", "tanh"])
        return [self.add(op, *self.pick(2 if op in ("add", "subtract", "multiply") else 1))]

    def element(self, depth):
        array = self.random.choice([self.x, self.x, self.data])
        return [self.add("index", array, self.random.choice(self.counters), key=(None,))]

    def part(self, depth):
        start = self.random.randrange(4)
        return [self.add("sum", self.add("index", self.x, key=(slice(start, start + 2, 1),)), axis=(0,))]

    def cond(self, depth):
        predicate = self.add("less", *self.pick(1), constant(0.123, literal=True))
        arms = tuple(self.block((), lambda: self.pick(2), depth) for _ in range(2))
        self.nodes.append(Node("cond", (predicate,), self.new(2), {}, arms))
        return self.nodes[-1].outputs

    def scan(self, depth):
        carried = self.random.randrange(3)
        inputs = (*self.pick(carried), self.random.choice([self.x, self.data]), constant(np.arange(5)))
        body = self.block((*self.new(carried + 1), Value((), "int")), lambda: self.pick(carried + 1), depth)
        outputs = self.new(carried) + self.new(1, (5,))
        self.nodes.append(Node("scan", inputs, outputs, {"carried": carried, "length": 5}, (body,)))
        return [*outputs[:-1], self.add("tanh", self.add("sum", outputs[-1], axis=(0,)))]

    def repeat(self, depth):
        one, three = constant(1, literal=True), constant(3, literal=True)
        carry = (trips := Value((), "int"), *self.new(2))
        test = self.block(carry, lambda: (self.add("less", trips, three),), -1)
        body = self.block(carry, lambda: (self.add("add", trips, one), *self.pick(2)), depth)
        outputs = (Value((), "int"), *self.new(2))
        self.nodes.append(Node("while", (one, *self.pick(2)), outputs, {}, (test, body)))
        return outputs[1:]


def load(program, library, array):
    code = runtime_of(library).emit(program, library)
    data = {
        name: array(entry) if isinstance(entry, np.ndarray) else entry for name, entry in code.data.items()
    }
    return code.source, lambda x: define(code)(x, data)


def test_random_programs_in_torch():
    direction = np.array([1, -2, 0.5, 3, -1])
    for seed in range(200):
        program = RandomProgram(seed).program
        source, f = load(program, "torch", torch.tensor)
        x = torch.tensor(X, requires_grad=True)
        y = f(x)
        assert y.item() == pytest.approx(evaluate(program, X), rel=1e-9), source
        slope = torch.autograd.grad(y, x)[0].numpy() @ direction if y.requires_grad else 0
        expected = (evaluate(program, X + 1e-7 * direction) - evaluate(program, X - 1e-7 * direction)) / 2e-7
        assert slope == pytest.approx(expected, rel=1e-4, abs=1e-5), source


def test_random_programs_in_jax():
    with jax.enable_x64():
        for seed in range(10):
            program = RandomProgram(seed).program
            source, f = load(program, "jax", jax.numpy.asarray)
            assert jax.jit(f)(X) == pytest.approx(evaluate(program, X), rel=1e-9), source


@pytest.mark.parametrize("table", [jax_table, torch_table])
def test_every_primitive_has_a_row(table):
    assert set(PRIMITIVES) <= {*table.TABLE, *table.EXPANSIONS}


def elementwise_programs():
    """Each elementwise primitive, with every choice of which operands are Python numbers."""
    for op, primitive in PRIMITIVES.items():
        if not primitive.elementwise or primitive.params or op in torch_table.EXPANSIONS:
            continue
        for are_numbers in itertools.product([False, True], repeat=primitive.arity):
            x, nodes, operands = Value((3,)), [], []

            def add(op, *inputs, nodes=nodes, **params):
                nodes.append(make_node(op, *inputs, **params))
                return nodes[-1].outputs[0]

            for position, is_number in enumerate(are_numbers):
                is_bool = primitive.takes == "bool" or (op, position) == ("where", 0)
                if is_number:
                    operands.append(constant(True if is_bool else 0.3 + position / 7, literal=True))
                else:
                    operands.append(add("less", x, constant(0.5, literal=True)) if is_bool else x)
            result = add(op, *operands)
            result = add("cast", result, dtype="float") if result.dtype != "float" else result
            yield Program("f", Block((x,), nodes, (result,)))


def test_numbers_may_stand_for_any_operand_and_keep_float64():
    x = np.array([0.2, 0.7, 0.9])
    for program in elementwise_programs():
        source, f = load(program, "torch", torch.tensor)
        np.testing.assert_allclose(
            f(torch.tensor(x)).numpy(), evaluate(program, x), rtol=1e-13, err_msg=source
        )
        source, f = load(program, "jax", np.asarray)
        with jax.enable_x64():
            found = jax.eval_shape(f, x)
        assert (found.shape, found.dtype) == (program.output.shape, float), source
