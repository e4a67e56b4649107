"""The Julia package's own tests, and exported code, in plain Julia."""

import json
import re

import numpy as np
import pytest

import adbench
from adbench.backends.julia.installation import PACKAGE


@pytest.mark.long
def test_the_julia_package_passes_its_tests(run_julia):
    assert re.search(r"ADBench +\| +(\d+) +\1 ", run_julia(PACKAGE / "test" / "runtests.jl", package=True))


def test_exported_code_runs_without_adbench(run_julia, tmp_path):
    def grouped(x, data):
        return np.where(data["seen"], x[data["group"]] * data["y"], 0.0).sum()

    data = {
        "seen": np.array([True, False, True]),
        "group": np.array([1, 1, 0]),
        "y": np.array([2, np.nan, 5]),
    }
    problem = adbench.LogDensity(grouped, data, x0=[0.5, 0.25])
    script, *_ = adbench.export(problem, "reversediff-compiled", tmp_path)
    with script.open("a") as text:
        text.write('other = Dict("seen" => [true, true, false], "group" => [0, 1, 1], "y" => [4, 2, 1])\n')
        text.write('println("other: ", objective(other)(x0))\n')
        text.write(
            'println("short: ", try objective((; SAVED.data..., y = [1.0])) catch error error.msg end)\n'
        )
    printed = dict(line.split(": ") for line in run_julia(script, package=False).splitlines())
    assert (float(printed["value"]), json.loads(printed["gradient"])) == (3.0, [5.0, 2.0])
    assert float(printed["other"]) == 2.5 and "y of size (3,)" in printed["short"]
