import pytest

from adbench.program.analysis import active
from adbench.program.graph import Block, Node, Program, Value, constant
from adbench.program.holders import carried, holder
from adbench.program.prune import prune


def test_an_unknown_operation_is_not_taken_for_a_loop():
    x, inner, output = Value((1,)), Value((1,)), Value((1,))
    node = Node("fold", (x,), (output,), {}, (Block((inner,), [], (inner,)),))
    program = Program("f", Block((x,), [node], (output,)))
    for analyse in (lambda: active(program), lambda: prune(program.body), lambda: carried(node)):
        with pytest.raises(KeyError, match="fold"):
            analyse()


def test_a_branch_has_no_carry_and_its_arms_must_agree():
    arms = Block((), [], (constant(1.0),)), Block((), [], (constant([1.0, 2.0]),))
    node = Node("cond", (Value((), "bool"),), (Value(()),), {}, arms)
    assert list(holder(node).faults(node)) == ["an arm's results should be (float[]), not (float[2])"]
    with pytest.raises(TypeError, match="not a loop"):
        carried(node)


def test_a_scan_must_keep_the_type_of_its_carry():
    state = Value(())

    def faults(result):
        body = Block((state,), [], (result,))
        node = Node("scan", (constant(0.0),), (Value(()),), {"carried": 1, "length": 3}, (body,))
        return list(holder(node).faults(node))

    assert faults(state) == []
    assert faults(constant(1)) == ["the next carry should be (float[]), not (int[])"]
