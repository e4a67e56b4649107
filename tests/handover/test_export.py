import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import adbench
from adbench import export
from adbench.errors import InputError

PROBLEM = adbench.LogDensity(lambda x, data: np.sum(np.tanh(x * data)), np.arange(3.0), dim=3)


@pytest.mark.parametrize("runtime", ["julia", "torch", "jax"])
def test_it_writes_the_translated_code_into_a_new_folder(tmp_path, runtime):
    files = export(PROBLEM, runtime, tmp_path / "a" / "b")
    assert sorted(files) == sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert any(b"tanh" in file.read_bytes() for file in files)


def test_what_cannot_be_exported_is_refused_and_writes_nothing(tmp_path):
    native = adbench.LogDensity(native={"jax": lambda x, data: x[0]}, dim=1)
    for problem, runtime, words in [
        (PROBLEM, "stan", "forwarddiff.*julia, torch, jax"),
        (native, "jax", "your own code"),
    ]:
        with pytest.raises(InputError, match=words):
            export(problem, runtime, tmp_path / "out")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        export(PROBLEM, "jax", tmp_path / "file")


def test_a_backends_name_writes_that_backend_alone(tmp_path):
    assert [file.stem for file in export(PROBLEM, "forwarddiff", tmp_path)] == ["forwarddiff"] * 2 + [
        "prelude"
    ]


CALLS = """
import runpy, sys, numpy as np, pandas as pd
sys.modules["adbench"] = None
for line in sys.stdin:
    script, call = line.split(" ", 1)
    names = runpy.run_path(script)
    x, saved = names["load"]()
    try:
        print(float(eval(call, {"f": names["f"], "x": x, "saved": saved, "pd": pd, "np": np})))
    except ValueError as error:
        print(error)
"""
RAW = {"t": [1.0, 2.0, 4.0], "my y": [0.3, -1.2, 0.8], "group": [1, 2, 1], "N": 3}
OTHER = {"t": [9.0, 3.0, 0.5], "my y": [2.5, 1.0, -4.0], "group": [2, 2, 1], "N": 3}
WEIGHTS = np.array([0.5, 1.5, 2.5])


def arrays(data):
    return {name: np.array(entry) if isinstance(entry, list) else entry for name, entry in data.items()}


def derived(x, d):
    mean = x[d["group"] - 1] * np.log(d["t"]) + d["my y"][0] / d["N"]
    return -np.sum(WEIGHTS * (d["my y"] - d["my y"].mean() - mean) ** 2)


def on_a_table(x, d):
    return -((d["my y"] - x[0] * np.log(d.t) - x[1]) ** 2).sum()


def ranked(x, d):
    return np.sum(x[0] * np.unique(d["t"]) + x[1])


def first_only(x, d):
    return x[0] * {1: 0.5, 2: 0.25}[int(d["group"][0])] + x[1]


def bare(x, y):
    return np.sum(x[0] * np.log(y) + x[1] * y[0])


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_exported_code_takes_raw_data_or_refuses_it(tmp_path, library):
    x, table = np.array([0.4, -0.7]), pd.DataFrame(RAW).assign(id=list("abc"))
    cases = [
        (derived, arrays(RAW), "f(x, saved)", derived(x, arrays(RAW))),
        (derived, arrays(RAW), f"f(x, {OTHER})", derived(x, arrays(OTHER))),
        (derived, arrays(RAW), f"f(x, {OTHER | {'N': 4}})", "N = 3"),
        (derived, arrays(RAW), f"f(x, {OTHER | {'t': [1.0]}})", "shape (3,)"),
        (derived, arrays(RAW), f"f(x, {OTHER | {'group': [1.5, 1, 1]}})", "int64"),
        (derived, arrays(RAW), "f(x, {})", "no entry 't'"),
        (on_a_table, table, f"f(x, pd.DataFrame({OTHER}))", on_a_table(x, pd.DataFrame(OTHER))),
        (bare, np.array(RAW["t"]), f"f(x, {OTHER['t']})", bare(x, np.array(OTHER["t"]))),
        (ranked, arrays(RAW), "f(x, saved)", ranked(x, RAW)),
        (ranked, arrays(RAW), f"f(x, {OTHER})", "takes the prepared data"),
        (first_only, arrays(RAW), "f(x, saved)", first_only(x, RAW)),
        (first_only, arrays(RAW), f"f(x, {OTHER})", "takes the prepared data"),
    ]
    scripts = {
        function: export(
            adbench.LogDensity(function, data, x, name="f"), library, tmp_path / function.__name__
        )[0]
        for function, data in {function: data for function, data, *_ in cases}.items()
    }
    asked = "".join(f"{scripts[function]} {call}\n" for function, _, call, _ in cases)
    done = subprocess.run([sys.executable, "-c", CALLS], input=asked, capture_output=True, text=True)
    for (*_, expected), line in zip(cases, done.stdout.splitlines() or [done.stderr], strict=True):
        assert expected in line if isinstance(expected, str) else float(line) == pytest.approx(expected)
