import numpy as np

import adbench
from adbench.frontends.registry import translate
from adbench.program.decisions import checksum_of
from adbench.program.interpreter import evaluate


def tangled(x, data):
    total, step = np.sort(x)[0], x[0]
    while step > 1:
        step = step / 2
        total = total + step
    for y in (0.5, 1.5, 2.5, 3.5):
        if x[1] > y:
            total = total + (np.exp(x[2:]).sum() if x[2] > y else np.sin(x[2:]).sum())
    return total


def choices_at(x):
    trips = max(np.ceil(np.log2(x[0])), 0)
    return (*np.argsort(x), trips, *((x[1] > y, x[1] > y and x[2] > y) for y in (0.5, 1.5, 2.5, 3.5)))


def test_the_checksum_is_equal_exactly_where_the_choices_are():
    program = translate(adbench.LogDensity(tangled, dim=4)).program
    choices = [node for node in program.body.walk() if node.op in ("cond", "while", "sort")]
    checksum = checksum_of(program, choices)
    points = np.random.default_rng(0).uniform(0.1, 5, (400, 4))
    pairs = {(choices_at(x), float(evaluate(checksum, x))) for x in points}
    assert 50 < len(pairs) == len(dict(pairs)) == len({number for _, number in pairs}) < 400
