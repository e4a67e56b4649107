"""A node cannot be made from inputs that its primitive does not take."""

import pytest

from adbench.program.graph import Value
from adbench.program.primitives import make_node
from adbench.program.shape_rules import ShapeError

WHOLE = slice(0, 3, 1)


@pytest.mark.parametrize(
    ("op", "shapes", "params"),
    [
        ("matmul", [(2, 3), (2, 3)], {}),
        ("matmul", [(), (3,)], {}),
        ("matmul", [(2, 3, 3), (3, 3)], {}),
        ("matmul", [(2, 3, 3), (4, 3, 3)], {}),
        ("add", [(2,), (3,)], {}),
        ("add", [(2,)], {}),
        ("exp", [(2,)], {"axis": 0}),
        ("sum", [(2, 3)], {"axis": (2,)}),
        ("sum", [(2, 3)], {"axis": (1, 0)}),
        ("sum", [(2, 3)], {"axis": ()}),
        ("sum", [(2, 3)], {}),
        ("cumsum", [(2, 3)], {"axis": -1}),
        ("reshape", [(2, 3)], {"shape": (5,)}),
        ("broadcast_to", [(2, 3)], {"shape": (3,)}),
        ("transpose", [(2, 3)], {"axes": (0, 0)}),
        ("concatenate", [(2, 3), (3, 3)], {"axis": 1}),
        ("stack", [(2,), (3,)], {"axis": 0}),
        ("index", [(3, 3)], {"key": (WHOLE,)}),
        ("index", [(2,)], {"key": (WHOLE,)}),
        ("index", [(3, 3), (2,), (2,)], {"key": (None, None)}),
        ("put", [(3, 3), (2,), ()], {"key": (None, WHOLE)}),
        ("scatter_add", [(3,), (2,)], {"size": 4}),
        ("cholesky", [(2, 3)], {}),
        ("eigh", [(2, 3, 3)], {}),
        ("solve", [(3, 3), (2,)], {}),
    ],
)
def test_bad_inputs_are_an_error_that_names_the_operation(op, shapes, params):
    with pytest.raises(ShapeError, match=f"^{op} needs"):
        make_node(op, *map(Value, shapes), **params)
