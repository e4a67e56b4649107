import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import adbench
from adbench.frontends.numpy.recording import capture
from adbench.program.interpreter import evaluate

CASES = []
DATA = {"y": np.array([0.3, -1.2, 2.0, 0.7, -0.4, 1.1, 0.2])}


def case(function):
    CASES.append(function)
    return function


@case
def elif_chain(x, data):
    if x[0] > 1:
        value = x[1] ** 2
    elif x[0] > 0:
        value = 3
    elif x[2] < 0:
        value = math.exp(x[2])
    else:
        value = -x.sum()
    return value


@case
def nested_early_returns(x, data):
    if x[0] < 0:
        if x[1] < 0:
            return -np.inf
        x = x * 2
    if not x[2] > 0:
        return x[1]
    return x @ x


@case
def logic(x, data):
    inside = -1 < x[0] <= 1 and (x[1] > 0 or not x[2] > 0)
    return (x[0] if inside else x[1]) + ((x[2] > 0 and x[2]) or 0.5)


@case
def writes_in_arms(x, data):
    out = np.zeros(4)
    head = out[:2]
    if x[0] > 0:
        out[0] = 2.0
        head[1] = x[1]
    else:
        out[1:] = x
        out *= 2
    return out * head.sum()


@case
def containers_in_arms(x, data):
    terms, state = [x[0]], {"a": 1.0}
    if x[1] > 0:
        terms.append(x[2])
        state["a"] = x[0]
        pair = (x[0], 1.0)
    else:
        scratch = []
        scratch.append(x[1])
        terms += [scratch[0] * 2]
        pair = (2.0, x[2])
    return sum(terms) * state["a"] + pair[0] * pair[1]


@dataclass
class Accumulator:
    total: float = 0.0

    def __post_init__(self):
        self.total = math.tanh(self.total)

    def add(self, term):
        if term < 0:
            return
        self.total += term

    @property
    def doubled(self):
        return self.__twice() if self.total > 1 else self.total

    def __twice(self):
        return 2 * self.total


@case
def objects(x, data):
    accumulator = Accumulator(x[0])
    for term in x:
        accumulator.add(term)
    return accumulator.doubled


@case
def nonlocal_in_helper(x, data):
    total = 0.0

    def add(term):
        nonlocal total
        total += term

    if x[0] > 0:
        add(x[1])
    add(x[2])
    return total


@case
def break_continue_else(x, data):
    total = 0.0
    for t, y in enumerate(data["y"]):  # noqa: B007
        if y * x[0] < -1:
            continue
        if y * x[1] > 1.5:
            break
        total += y * x[2]
    else:
        total -= 10
    return total + t + data["y"][t]


@case
def return_from_nested_loops(x, data):
    terms = []
    for y in data["y"]:
        for k in range(3):
            if x[k] * y > 3:
                return -x[k]
        terms.append(y * x[0])
    return np.sum(terms)


@case
def while_with_counter(x, data):
    v, trips = np.abs(x) + 1, 0
    while v.sum() > 2 and trips < 6:
        v *= 0.7
        v[0] += 0.01 * data["y"][trips]
        trips += 1
    return v * trips


@case
def while_true_with_break(x, data):
    root = 1.0
    while True:
        steps = [(root * root - 1 - x[0] ** 2) / (2 * root)]
        steps.append(0.0)
        root -= steps[0]
        if abs(steps[0]) < 1e-9:
            break
    return root


@case
def while_with_return_and_outer_state(x, data):
    state, level = {"n": 0}, np.ones(2)
    t = x[0] ** 2
    while t > 0.1:
        if t < x[1]:
            return t
        state["n"] += 1
        level[1] = level[1] + t
        t /= 2
    return state["n"] + level.sum()


@case
def nested_whiles(x, data):
    total, a = 0, abs(x[0]) * 3
    while a > 1:
        b = a
        while b > 0.5:
            b, total = b / 2, total + b * x[1]
        a -= 1
    return total


@case
def filtered_sum(x, data):
    return sum(y * x[0] for y in data["y"] if y > x[1])


@case
def index_by_parameter(x, data):
    v = np.zeros(3)
    v[np.argmax(x)] = x[0]
    r = x.copy()
    r[r < 0] = 0.25
    return v + r[np.argsort(x)] + data["y"][np.argmin(x)] + np.outer(x, x)[np.argmax(x), -1]


@case
def terms_appended_in_one_arm(x, data):
    terms = []
    for y in data["y"]:
        if y > x[0]:
            terms.append(y * x[1])
    return np.sum(terms) + sum(terms)


@case
def range_from_parameters(x, data):
    total = 0.0
    for j in range(1, int(np.ceil(abs(x[0]) * 2))):
        if j == 2:
            continue
        total += x[1] / j
    for j in range(int(x[2]), -2, -1):
        total += j
    return total


@case
def questions_of_type(x, data):
    return x[0] * hasattr(x[0], "__len__") + x[1] * (type(x) is np.ndarray) + x[2] * hasattr(x, "__len__")


@case
def tables_after_a_guard(x, data):
    if x[2] > 2:
        return -np.inf
    table, parameters = pd.DataFrame(data), iter(x)
    table["mu"] = next(parameters) * table["y"]
    table["r"] = table.y - table.mu
    z = table.y if x[1] > 0 else table.r * 2
    return z.std() + table["r"].sum()


def positive(value):
    if value <= 0:
        raise ValueError("must be positive")
    return value


@case
def caught_raise(x, data):
    try:
        return math.sqrt(positive(x[0]))
    except ValueError:
        return -1e10


@case
def caught_factorisation(x, data):
    try:
        factor = np.linalg.cholesky(np.array([[1.0, x[0]], [x[0], 1.0]]))
    except np.linalg.LinAlgError:
        return -1e10
    return factor.sum()


first, second = (lambda x, data: x[0] if x[1] > 0 else 0.0), (lambda x, data: x[1] if x[2] > 0 else 1.0)


@pytest.mark.parametrize("function", [*CASES, first, second], ids=lambda function: function.__name__)
def test_both_sides_agree_with_numpy(function, agrees):
    agrees(function, DATA, points=40)


def test_an_early_return_is_one_branch_at_the_users_line(agrees):
    def guard(x, data):
        if x[0] <= 0:
            return -np.inf
        return np.log(x[0])

    (branch,) = [node for node in agrees(guard).body.walk() if node.op == "cond"]
    assert branch.source.text == "if x[0] <= 0:"


def test_a_branch_on_the_data_leaves_no_trace(agrees):
    program = agrees(lambda x, data: x[0] if data["y"][0] > 0 else x[1], DATA)
    assert [node.op for node in program.body.walk()] == ["index"]


def test_the_result_is_nan_where_the_function_raises():
    def checked(x, data):
        assert x[0] > 0
        return x[0] + positive(x[1])

    program = capture(adbench.LogDensity(checked, None, [1.0, 1.0]))
    assert evaluate(program, np.array([2.0, 3.0])) == 5
    assert np.isnan(evaluate(program, np.array([-2.0, 3.0])))
    assert np.isnan(evaluate(program, np.array([2.0, -3.0])))


def test_capture_leaves_the_users_objects_as_they_were():
    class Model:
        def __init__(self):
            self.scratch, self.last = np.zeros(2), None

        def __call__(self, x, data):
            self.scratch[:] = x
            self.last = x[0]
            return self.scratch.sum()

    model = Model()
    capture(adbench.LogDensity(model, None, [1.0, 2.0]))
    assert model.scratch.tolist() == [1.0, 2.0]
    assert model.last == 1.0
