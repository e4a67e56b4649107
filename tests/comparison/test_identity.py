import subprocess
import sys

import numpy as np
import pandas as pd

import adbench
from adbench.comparison.identity import hashes

SOURCE = """
def helper(v): return {scale} * v
def f(x, data): return helper(x[0]) * SHIFT + WEIGHTS[0]
"""


def hashed(data=None, scale=2, shift=1.0, weights=(1.0,), blank_lines=0):
    space = {"SHIFT": shift, "WEIGHTS": np.array(weights)}
    exec("\n" * blank_lines + SOURCE.format(scale=scale), space)
    return hashes(adbench.LogDensity(space["f"], data, dim=1))


def changed(**changes):
    return [before != after for before, after in zip(hashed(), hashed(**changes))]


def test_each_hash_follows_its_own_side():
    assert changed(blank_lines=3) == [False, False]
    assert changed(scale=3) == changed(shift=2.0) == [True, False]
    assert changed(weights=(2.0,)) == changed(data={"y": 1}) == [False, True]


def test_one_changed_cell_changes_the_hash_of_any_kind_of_data():
    class Holder:
        def __init__(self, y):
            self.y, self.itself = y, self

    y = np.zeros(5000)
    other = np.where(np.arange(5000) == 2500, 1e-300, y)
    for wrap in (lambda y: y, list, lambda y: {"y": y}, lambda y: pd.DataFrame({"y": y, "g": "a"}), Holder):
        assert hashed(wrap(y)) == hashed(wrap(y.copy())) != hashed(wrap(other))


def test_hashes_are_the_same_in_another_process():
    script = (
        "from adbench.comparison.identity import hashes; from adbench.problems import catalog\n"
        "print(hashes(catalog()['garch'].build()))"
    )
    from adbench.problems import catalog

    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == str(hashes(catalog()["garch"].build()))
