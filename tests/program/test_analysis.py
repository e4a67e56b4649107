import numpy as np
import pytest

import adbench
from adbench.frontends.numpy.recording import capture
from adbench.program.analysis import active, fingerprint, varying
from adbench.program.graph import Value
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.program.naming import Names


def program_of(function, data=None):
    return capture(adbench.LogDensity(function, data, [0.5]))


def test_a_trip_count_varies_but_carries_no_derivative():
    def halve(x, data):
        t, trips = x[0], 0
        while t > 0.1:
            t, trips = t / 2, trips + 1
        return t + trips

    program = program_of(halve)
    (loop,) = [node for node in program.body.walk() if node.op == "while"]
    assert set(loop.outputs) <= varying(program)
    assert {value.name for value in loop.outputs if value in active(program)} == {"t"}


def test_the_fingerprint_follows_operations_and_data_and_not_names():
    def first(x, data):
        total = x[0] * data
        return total.sum()

    same = fingerprint(program_of(lambda x, data: (x[0] * data).sum(), np.ones(3)))
    assert fingerprint(program_of(first, np.ones(3))) == same
    assert fingerprint(program_of(first, np.array([1.0, 1.0, 2.0]))) != same
    assert fingerprint(program_of(lambda x, data: (x[0] + data).sum(), np.ones(3))) != same


def test_data_scalars_travel_as_data_and_the_codes_own_numbers_do_not():
    program = program_of(lambda x, data: 0.37 * x[0] + data["shift"], {"shift": 12.0})
    assert [(value.name, value.constant) for value in program.data()] == [("shift", 12.0)]


def test_what_a_loop_never_changes_is_computed_before_it():
    program = program_of(lambda x, data: sum(np.exp(x[0]) * y for y in data), np.arange(9.0))
    assert [node.op for node in program.body.walk()].count("exp") == 1
    assert "exp" in [node.op for node in program.body.nodes]


def test_an_endless_loop_is_stopped():
    def climb(x, data):
        t = x[0]
        while t < 1:
            t = 2 * t
        return t

    interpreter = Interpreter()
    interpreter.max_trips = 50
    with pytest.raises(EndlessLoopError):
        interpreter.run(program_of(climb), np.zeros(1))


def test_names_are_unique_identifiers_whatever_the_user_wrote():
    names = Names(["end"])
    given = [names[Value((), name=name)] for name in ("end", "a", "a", 'y"); exit(#', "2nd", "σ")]
    assert given == ["end_2", "a", "a_2", "y_exit", "v2nd", "v"]
