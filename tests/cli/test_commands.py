import json
from pathlib import Path

import pandas as pd
import pytest

from adbench.cli import matrix
from adbench.problems import catalog
from adbench.store import Store
from adbench.store.database import DiskFullError
from tests.reports import samples

MODEL = """
import numpy as np
import adbench

def loglik(x, data):
    return -np.sum((data["y"] - x[0]) ** 2) * np.exp(x[1])

def masked(x, data):
    return np.sum(np.where(x > 0, np.sqrt(x), 0.0))

def named(p, data):
    return -(p["mu"] ** 2) - np.sum(p["b"] ** 2)

def terms(x, data):
    return x[0] * np.arange(3.0) - x[1] ** 2

def make(dim, data):
    return adbench.LogDensity(loglik, data, dim=dim)
"""


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "obs.csv").write_text("y;z\n1,5;1\n2,5;\n")


@pytest.fixture
def torch(require):
    require("torch")


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_compare_answers_last_and_the_run_reads_back(adbench, torch):
    done = adbench("compare loglik --set rows=20 --dim 2 --backends torch --out kept")
    assert done.status == 0
    assert done.out.splitlines()[-1].startswith("torch is the fastest correct backend")
    assert "Timing" in done.err
    (run,) = strict(adbench("runs --out kept --json").out)
    assert pd.read_csv(f"kept/{run['id']}/summary.csv")["seconds"][0] > 0
    assert run["id"] in adbench("runs --out kept").out
    assert adbench(f"show {run['id'][:-2]} --out kept").out == done.out
    assert "| **torch** | correct |" in adbench("show latest --out kept --markdown").out


def test_check_takes_data_and_negative_points_and_keeps_the_files_notes(adbench, torch):
    done = adbench(
        "check model.py:loglik --data obs.csv --x0 -0.1,0.2 --at -1,0 --at 2,0 --backends torch --json"
    )
    document = strict(done.out)
    assert done.status == 0
    assert [row["result"] for row in document["checks"] if row["component"] == "x[0]"] == [12.0, 0.0]
    assert document["summary"][0]["seconds"] is None
    (note,) = [note for note in document["run"]["notes"] if "missing" in note]
    assert note in adbench("show").out


def test_a_wrong_gradient_fails_the_check_with_its_line_and_fix(adbench, torch):
    done = adbench("check model.py:masked --x0 1,2 --at -1,2 --backends torch")
    assert done.status == 1
    for part in ("wrong (masked-nan)", "model.py:9", "np.where(x > 0", "--at -1.0,2.0"):
        assert part in done.out
    assert done.out.count("Fix:") == 1


@pytest.mark.parametrize(
    ("arguments", "operator"),
    [
        (["model.py:named", "--x0", '{"mu": 1, "b": [1, 2]}', "--at", '{"b": [0, 1], "mu": -2}'], "gradient"),
        (["model.py:terms", "--dim", "2", "--at", "1,2", "--array-valued"], "jacobian"),
        (
            ["model.py:terms", "--dim", "2", "--at", "1,2", "--pointwise", "--operators", "per-sample"],
            "per-sample",
        ),
    ],
)
def test_other_kinds_of_function(adbench, torch, arguments, operator):
    (row,) = strict(adbench("check --backends torch --json", *arguments).out)["summary"]
    assert (row["operator"], row["verdict"]) == (operator, "correct")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("compare", "Name a problem"),
        ("compare nothing", "loglik"),
        ("compare loglik --backends jacks", "forwarddiff"),
        ("compare loglik --backends=", "backends"),
        ("compare loglik --operators curl", "hessian"),
        ("compare loglik --threads 0", "threads"),
        ("compare loglik --timeout 0", "timeout"),
        ("compare loglik --calls 0", "calls"),
        ("compare loglik --json --markdown", "not both"),
        ("compare loglik --all-problems", "Leave out PROBLEM"),
        ("compare --all-problems --backends jacks", "forwarddiff"),
        ("compare loglik --set dim=2,3", "adbench sweep"),
        ("compare loglik --decimal ,", "--data"),
        ("compare loglik --out model.py", "is a file"),
        ("check loglik --at 1,2", "needs 10"),
        ("check loglik --dim 2 --at nan,1", "finite"),
        ("check model.py:loglik", "--x0"),
        ("check model.py:loglik --dim 2 --data absent.csv", "absent.csv"),
        ("check model.py:terms --dim 2", "shape (3,)"),
        ("sweep loglik", "--set"),
        ("sweep loglik --set size=1,2", "rows, dim"),
        ("export loglik --to fortran", "torch"),
        ("show", "no finished run"),
        ("diff a b", "no run 'a'"),
        ("runs --status odd", "done"),
        ("serve --port 0 --problems absent", "not a folder"),
    ],
)
def test_bad_input_gives_2_and_a_message(adbench, line, says):
    done = adbench(line)
    assert (done.status, done.out) == (2, "")
    assert says in done.err.partition("Error: ")[2]


def test_an_error_shows_users_text_as_it_is(adbench):
    Path("model.py").write_text("raise ValueError('[/bold] ' + chr(27) + '[2J')")
    assert "[/bold] \\x1b[2J" in adbench("check model.py:f --dim 1").err


def test_a_result_that_cannot_be_stored_is_still_shown(adbench, torch, monkeypatch):
    def full(self, result):
        raise DiskFullError("The disk is full.")

    monkeypatch.setattr(Store, "save", full)
    done = adbench("check model.py:masked --x0 1,2 --at 1,2 --backends torch")
    assert (done.status, done.out.splitlines()[-1]) == (1, "torch is correct.")
    assert "not stored. The disk is full." in done.err


def test_all_problems_gives_a_matrix_and_goes_on_past_a_broken_file(adbench, torch, monkeypatch):
    def few(folder):
        entries = catalog(folder)
        entries._entries = {name: entries[name] for name in ("dense-layer", "mine")}
        return entries

    monkeypatch.setattr(matrix, "catalog", few)
    Path("own").mkdir()
    Path("own/mine.py").write_text(
        MODEL.split("def make")[0] + "problem = adbench.LogDensity(loglik, {'y': 1.0}, dim=2)"
    )
    Path("own/broken.py").write_text("1 / 0")
    done = adbench("compare --all-problems --problems own --backends torch --operators gradient")
    assert done.status == 1
    assert done.out.splitlines()[2].startswith("mine ")
    assert "dense-layer was left out" in done.out
    assert "ZeroDivisionError" in done.out
    (table,) = Path("results").glob("matrix-*.csv")
    assert pd.read_csv(table)["run"].tolist() == [run["id"] for run in Store("results").runs()]


def test_sweep_gives_a_factory_the_data_and_says_what_it_reused(adbench, torch):
    line = "sweep model.py:make --data obs.csv --set dim=2 --backends torch"
    document = strict(adbench(line, "--json").out)
    assert [(row["dim"], row["verdict"], row["line"]) for row in document["table"]] == [(2, "correct", None)]
    again = adbench(line)
    assert "--fresh" in again.out
    assert (again.status, again.out.splitlines()[-1]) == (0, "Fastest correct backend: torch at dim=2.")


def test_diff_is_a_gate(adbench):
    store = Store("results")
    store.save(samples.result([samples.row("a", 1.0), samples.row("b")], id="old"))
    rows = [samples.row("a", 2.5), samples.row("b", verdict="wrong")]
    store.save(samples.result(rows, environment={"versions": {"lib": "2.0"}}, id="new"))
    done = adbench("diff old new")
    assert done.status == 1
    assert "versions.lib: 1.0 -> 2.0" in done.out
    assert done.out.splitlines()[-1] == "2 regressions: a is 2.50× slower; b went from correct to wrong."
    assert [r["regression"] for r in strict(adbench("diff old new --json --threshold 160").out)["rows"]] == [
        False,
        True,
    ]
    assert adbench("diff new old --markdown").status == 0
    store.folder("old").rename("baseline")
    assert adbench("diff baseline latest").out == done.out
    assert adbench("diff ./baseline results/new --out nowhere").out == done.out


def test_problems_doctor_and_export(adbench):
    assert "loglik (rows=1000 dim=10)" in adbench("problems").out
    assert strict(adbench("problems --json").out)[0]["sizes"]["dim"]["default"] == 10
    assert {"julia", "torch", "jax"} == {row["runtime"] for row in strict(adbench("doctor --json").out)}
    assert "ready" in adbench("doctor").out.splitlines()[-1]
    written = adbench("export model.py:loglik --data obs.csv --dim 2 --to jax --out code").out.split()
    assert sorted(map(Path, written)) == sorted(Path("code").iterdir()) != []
    assert not Path("results").exists()
