import numpy as np
import pytest

from adbench.errors import TranslationError
from adbench.program import products, selection
from adbench.program.builder import Builder
from adbench.program.graph import Block, Node, Program, Value, constant
from adbench.program.interpreter import evaluate
from adbench.program.verification import verify

ROWS, COLUMNS = np.array([[2, 0], [2, 1]]), np.array([1, 3])


def changed(array, change):
    array = array.copy()
    change(array)
    return array


CASES = {
    "promotion": (lambda b, a: b.apply("add", b.apply("less", a, 0), 2), lambda a: (a < 0) + 2),
    "empty": (
        lambda b, a: b.apply("concatenate", a, selection.take(b, a, range(0), 0), axis=0),
        lambda a: a,
    ),
    "reversed": (lambda b, a: selection.take(b, a, range(3, -1, -2), 1), lambda a: a[:, ::-2]),
    "gather": (
        lambda b, a: selection.gather(b, a, [b.lift(ROWS), b.lift(COLUMNS)]),
        lambda a: a[ROWS, COLUMNS],
    ),
    "along": (
        lambda b, a: selection.take_along(b, a, b.apply("argsort", a, axis=1), 1),
        lambda a: np.sort(a, 1),
    ),
    "scatter": (
        lambda b, a: selection.scatter(b, a, [b.lift(ROWS)], b.lift(np.arange(4.0).reshape(2, 2, 1, 1))),
        lambda a: changed(a, lambda each: each.__setitem__(ROWS, np.arange(4.0).reshape(2, 2, 1, 1))),
    ),
    "scatter_add": (
        lambda b, a: selection.scatter_add(b, a, [b.lift(ROWS)], selection.take(b, a, 0, 0)),
        lambda a: changed(a, lambda each: np.add.at(each, ROWS, a[0])),
    ),
    "diagonal": (lambda b, a: selection.diagonal(b, a, 2, 0, -1), lambda a: a.diagonal(-1, 2, 0)),
    "einsum": (
        lambda b, a: products.einsum(b, [(a, "ijk"), (a, "ilk"), (b.lift(np.ones(4)), "l")], "ji"),
        lambda a: np.einsum("ijk,ilk,l->ji", a, a, np.ones(4)),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_lowering_is_well_formed_and_gives_what_numpy_gives(name):
    lowered, plain = CASES[name]
    builder, point = Builder(), np.random.default_rng(0).normal(size=24)
    expected = plain(point.reshape(3, 4, 2))

    def body(x):
        result = lowered(builder, builder.reshape(x, (3, 4, 2)))
        assert result.shape == expected.shape
        return [builder.reshape(builder.cast(result, "float"), (result.size,))]

    program = Program(name, builder.record([Value((24,))], body))
    verify(program)
    np.testing.assert_allclose(evaluate(program, point), expected.ravel(), rtol=1e-13)


def test_a_complex_number_is_no_constant():
    with pytest.raises(TypeError, match="real numbers only"):
        constant([1 + 2j])


X, OUT, INNER = Value((3,)), Value((3,)), Value((3,))
ARM = Block((), [Node("exp", (X,), (INNER,))], (INNER,))
MALFORMED = {
    "not defined there": [Node("exp", (INNER,), (OUT,))],
    "defined already": [Node("exp", (X,), (OUT,)), Node("log", (X,), (OUT,))],
    "outputs should be": [Node("sum", (X,), (OUT,), {"axis": (0,)})],
    "do not fit": [Node("add", (X, constant(np.ones(2))), (OUT,))],
    "share one dtype": [Node("add", (X, constant(1)), (OUT,))],
    "outside its axis": [Node("index", (X, constant([0, 1, 3])), (OUT,), {"key": (None,)})],
    "no such operation": [Node("exponential", (X,), (OUT,))],
    "its predicate": [Node("cond", (X,), (OUT,), {}, (ARM, ARM))],
    "`exp` reads a value": [
        Node("cond", (constant(True),), (Value((3,)),), {}, (ARM, ARM)),
        Node("exp", (INNER,), (OUT,)),
    ],
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_program_is_refused(fault):
    with pytest.raises(TranslationError, match=fault):
        verify(Program("f", Block((X,), MALFORMED[fault], (OUT,))))
