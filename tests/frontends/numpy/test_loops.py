import functools

import numpy as np
import pytest

CASES = []


def case(function):
    CASES.append(function)
    return function


def make_data(n):
    rng = np.random.default_rng(0)
    return {"y": rng.normal(size=n), "g": rng.integers(0, 4, n), "X": rng.normal(size=(n, 6))}


@case
def filled_recursion(x, data):
    y = data["y"]
    v = np.empty(len(y))
    v[:2] = 1.0
    for t in range(2, len(y)):
        v[t] = 0.1 * x[0] * v[t - 1] + 0.1 * x[1] * v[t - 2] + y[t - 1]
    return v @ y


@case
def moving_window(x, data):
    z = data["y"] * x[0]
    return np.array([x[1:4] @ z[t - 3 : t][::-1] for t in range(3, len(z))]).sum()


@case
def window_of_own_results(x, data):
    e = np.zeros(len(data["y"]))
    for t in range(2, len(e)):
        e[t] = data["y"][t] - 0.1 * x[:2] @ e[t - 2 : t]
    return e @ e


@case
def generator(x, data):
    return sum((y - x[g]) ** 2 for y, g in zip(data["y"], data["g"]))


@case
def reduction_by_function(x, data):
    return functools.reduce(lambda state, y: np.tanh(x[0] * state + y), data["y"], 0.0)


@case
def branch_on_data(x, data):
    total, terms = 0.0, []
    for y, g in zip(data["y"], data["g"]):
        if g == 0:
            total += np.sin(x[0] * y)
            terms.append(0.0)
        elif g == 1:
            continue
        else:
            total -= x[1] * y
            terms.append(total * x[2])
    return total + np.array(terms) @ np.arange(len(terms))


@case
def branch_on_parameters(x, data):
    out = np.zeros(len(data["y"]))
    for t, y in enumerate(data["y"]):
        r = y - x[0]
        if abs(r) < 1:
            out[t] = r * r
        else:
            out[t] = abs(r)
    return out @ data["y"]


@case
def early_return(x, data):
    h, total = 1.0, 0.0
    for y in data["y"]:
        h = 2 + 0.3 * x[0] * y + 0.1 * h
        if h <= 0:
            return -np.inf
        total += np.log(h)
    return total


@case
def nested(x, data):
    mu = np.zeros(len(data["y"]))
    for i in range(len(mu)):
        for j in range(6):
            mu[i] += data["X"][i, j] * x[j]
    return mu @ data["y"]


@case
def filled_matrix(x, data):
    table = np.empty((len(data["y"]), 6))
    table[0] = x
    for t in range(1, len(table)):
        for j in range(6):
            table[t, j] = np.tanh(table[t - 1] @ data["X"][j]) + x[j]
    return (table * data["X"]).sum()


@case
def learning(x, data):
    values, total = np.zeros(4), 0.0
    for reward, choice in zip(data["y"], data["g"]):
        total += values[choice] - np.log(np.exp(x[0] * values).sum())
        values[choice] += 0.1 * x[1] * (reward - values[choice])
    return total


@case
def ratings_in_a_dict(x, data):
    rating, total = {team: x[team] for team in range(4)}, 0.0
    for margin, home in zip(data["y"], data["g"].tolist()):
        away = (home + 1 + (margin > 0)) % 4
        surprise = margin - rating[home] + rating[away]
        rating[home] += 0.1 * surprise
        rating[away] -= 0.1 * surprise
        total += surprise**2
    return total


@case
def state_that_restarts(x, data):
    level, total = x[0], 0.0
    for y, g in zip(data["y"], data["g"]):
        if g == 0:
            level = x[5] * 1
        level = 0.5 * level + y
        total += level
    return total


@case
def counted_while(x, data):
    t, total = 0, 0.0
    while t < len(data["y"]):
        total += data["y"][t] * x[t % 3]
        t += 1
    return total


@case
def two_loops(x, data):
    means = [x[0] + x[1] * y for y in data["y"]]
    total = 0.0
    for mean, y in zip(means, data["y"]):
        total += (mean - y) ** 2
    return total + means[3]


@case
def while_in_a_loop(x, data):
    total = 0.0
    for y in data["y"]:
        r = abs(y * x[0])
        while r > 1:
            r = r / 2
        total += r
    return total


def size(program):
    return sum(1 + len(node.inputs) for node in program.body.walk())


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_a_loop_stays_a_loop(function, agrees):
    short, long = (agrees(function, make_data(n), dim=6, points=3) for n in (60, 240))
    assert long.notes == ()
    assert any(node.op == "scan" for node in long.body.walk())
    assert size(long) <= 1.5 * size(short)


def test_a_filled_recursion_carries_numbers_and_not_the_array(agrees):
    program = agrees(filled_recursion, make_data(50), dim=6)
    (scan,) = [node for node in program.body.walk() if node.op == "scan"]
    assert [value.shape for value in scan.inputs[: scan.params["carried"]]] == [(), ()]


def test_an_unrolled_loop_is_reported_with_its_line(agrees):
    def growing(x, data):
        z = x[0] * data["y"]
        return sum(np.sort(z[:t])[0] ** 2 for t in range(1, len(z)))

    (note,) = agrees(growing, make_data(30)).notes
    assert "unrolled" in note
    assert f"test_loops.py:{growing.__code__.co_firstlineno + 2}" in note
