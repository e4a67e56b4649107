"""A run's folder as the baseline of `adbench diff`. format-1-run/ is a folder as that release wrote it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import adbench
from adbench.errors import InputError
from adbench.reports.diff import diff
from adbench.store import folders
from adbench.tables.columns import COLUMNS

OLD = Path(__file__).with_name("format-1-run")


@pytest.fixture(scope="module")
def checked():
    def check(sign=-1, shift=0, y=(1.0, 2.0), x0=(0.5, 0.25), **options):
        # The constants are part of the source, as they are in a model that someone edits.
        space = {"np": np}
        exec(f"def f(x, d): return -np.sum((d - x[0]) ** 2) + {sign} * np.sum(x**2) + {shift}", space)

        def gradient(x, d):
            return 2 * sign * x + [2 * np.sum(d - x[0]), 0]

        problem = adbench.LogDensity(space["f"], np.array(y), x0, gradient=gradient)
        return adbench.check(problem, "gradient", pool=pool, **options)

    with adbench.Pool() as pool:
        yield check


def test_a_folder_reads_back_as_the_run(store, make_result, plain_report):
    result = make_result(problem="=1+1;-x")
    found = folders.load(store.save(result))
    assert (found.run, found.environment) == (result.run, result.environment)
    for name in COLUMNS:
        pd.testing.assert_frame_equal(getattr(found, name), getattr(result, name), check_exact=True)


def test_a_folder_of_format_1_is_a_baseline(checked):
    old = folders.load(OLD)
    assert (old.run["problem"], old.run["dim"], list(old.summary["verdict"])) == ("f", 2, ["correct"])
    same, flipped = diff(old, checked()), diff(old, checked(sign=1))
    assert (same.exit_status, same.answer) == (0, "No regression: no verdict changed.")
    assert not any(name.startswith("settings") for name in same.environment)
    assert flipped.exit_status == 1
    assert flipped.function == (
        "The function changed: at x0, its value went from -2.8125 to -2.1875 "
        "and its gradient for x[0] went from 3 to 5."
    )


def test_a_change_that_x0_hides_shows_at_the_other_points(checked):
    found = diff(checked(x0=(0, 0)), checked(sign=1, x0=(0, 0)))
    assert found.exit_status == 1 and found.answer.startswith("The function changed: at the point")


def test_what_else_is_said_of_the_function(checked):
    base = checked()
    assert "and its gradient is the same" in diff(base, checked(shift=1)).function
    other_data = diff(base, checked(y=(1.0, 3.0)))
    assert other_data.exit_status == 0 and other_data.answer.startswith("The function changed with its data")
    apart = diff(base, checked(sign=1, points=[[7, 8]]))
    assert apart.function == "" and "no point in common" in apart.warnings[-1]
    assert diff(base, checked(sign=1, points=[[0.5, 0.25]])).function_regression


def test_a_summary_and_an_environment_are_enough(tmp_path):
    for name in ("summary.csv", "environment.json"):
        shutil.copy(OLD / name, tmp_path)
    assert diff(folders.load(tmp_path), folders.load(OLD)).answer == "No regression: no verdict changed."


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("summary.csv", None, "has no summary.csv"),
        ("summary.csv", "<<<<<<< HEAD\n1\n", "summary.csv is not as adbench wrote it"),
        ("checks.csv", "result\n1;5\n", "checks.csv is not as adbench wrote it"),
        ("environment.json", json.dumps([]), "environment.json is not as"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, name, text, words):
    folder = shutil.copytree(OLD, tmp_path / "run")
    (folder / name).unlink() if text is None else (folder / name).write_text(text)
    with pytest.raises(InputError, match=words):
        folders.load(folder)
