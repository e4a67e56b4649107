import io
import json
import shutil

import pandas as pd
import pytest

import adbench
from adbench.store import Store, files
from adbench.tables.columns import COLUMNS


def table(server, run, name):
    return pd.read_csv(io.StringIO(server.http.get(f"/runs/{run['id']}/{name}.csv").text))


def test_a_run_from_request_to_report(server):
    response = server.post(timed=True)
    assert (response.status_code, set(response.json())) == (202, {"id", "status"})
    run = server.ended(response.json()["id"])

    assert response.headers["Location"] == f"/runs/{run['id']}"
    assert (run["status"], run["command"], run["dim"], run["progress"]) == ("done", "compare", 2, None)
    (row,) = run["summary"]
    assert list(row) == list(COLUMNS["summary"])
    assert (row["problem"], row["verdict"], row["line"]) == ("toy", "correct", None)
    assert 0 < row["seconds_low"] <= row["seconds"] <= row["seconds_high"]
    for name in files.NAMES:
        served = server.http.get(f"/runs/{run['id']}/{name}").content
        assert served == (server.out / run["id"] / name).read_bytes()
    assert "correct" in server.http.get(f"/runs/{run['id']}/report.md").text
    assert Store(server.out, create=False).load("latest").run["id"] == run["id"]

    shutil.rmtree(server.out / run["id"])
    assert list(table(server, run, "summary")["verdict"]) == ["correct"]


def test_a_built_in_problem_with_sizes_and_operators(server):
    run = server.run(
        problem_id="loglik", backends=["jax"], sizes={"rows": 9, "dim": 3.0}, operators="gradient,hvp"
    )
    verdicts = {row["operator"]: row["verdict"] for row in run["summary"]}
    assert (run["dim"], run["command"], verdicts) == (3, "check", {"gradient": "correct", "hvp": "correct"})


def test_own_data_points_and_x0_are_what_runs(server):
    run = server.run(data={"y": [10, 20, 30]}, x0=[0.1, 0.2, 0.3], points=[[1, 2, 3]])
    results = table(server, run, "checks").set_index("component")["result"]
    assert list(results[["x[0]", "x[1]", "x[2]"]]) == [56, -2, -3]
    assert "own data for: y" in run["notes"][-1] and "data" not in run["request"]
    assert run["request"].items() >= {"omitted": ["data"], "x0": [0.1, 0.2, 0.3]}.items()
    assert run["sizes"] == {"dim": 3, "trouble": 0}
    assert not list(server.out.glob(".posted-*"))

    plain = table(server, server.run(points=[[1, 2]]), "checks").set_index("component")["result"]
    assert plain["x[0]"] == 0


def test_a_run_from_the_cli_is_served(server):
    problem = adbench.LogDensity(
        lambda x, data: x @ x, dim=1, gradient=lambda x, data: x * float("nan"), name="=cli"
    )
    result = adbench.check(problem, backends="gradient", points=[[1.0]])
    Store(server.out).save(result)

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    run = json.loads(server.http.get(f"/runs/{result.run['id']}").text, parse_constant=refuse)
    assert (run["status"], run["request"], run["summary"][0]["verdict"]) == ("done", None, "wrong")
    assert [each["id"] for each in server.http.get("/runs?problem==cli").json()["runs"]] == [run["id"]]
    assert list(table(server, run, "summary")["problem"]) == ["'=cli"]
    assert server.http.get(f"/runs/{run['id']}/events").json()["events"] == []


def test_events_by_polling_and_as_a_stream(server):
    with server.machine_busy():
        path = f"/runs/{server.submit()}/events"
        first = server.http.get(path).json()["events"][0]
        second = server.http.get(path, params={"after": 1, "wait": 60}).json()["events"][0]
    assert [(each["number"], each["message"]) for each in (first, second)] == [(1, "Queued"), (2, "Started")]

    stream = server.http.get(path, headers={"Accept": "text/event-stream", "Last-Event-ID": "1"})
    *steps, end = [json.loads(line[6:]) for line in stream.text.splitlines() if line.startswith("data: ")]
    assert steps == server.http.get(path).json()["events"][1:]
    assert "Reading toy" in [step["message"] for step in steps]
    assert (steps[-1]["message"], end["status"]) == ("Done", "done")


def test_paging_is_not_shifted_by_new_runs(server):
    with server.machine_busy():
        ids = [server.submit() for _ in range(3)]
        first = server.http.get("/runs", params={"limit": 2}).json()
        server.submit()
        second = server.http.get("/runs", params={"limit": 1, "before": first["next"]}).json()
    assert [run["id"] for run in first["runs"] + second["runs"]] == ids[::-1]
    assert server.http.get("/runs", params={"problem": "absent"}).json() == {"runs": [], "next": None}


def test_a_sweep(server):
    body = {"problem_id": "toy", "backends": "gradient", "grid": {"dim": [4, 1]}}
    sweep = server.http.post("/sweeps?wait=120", json=body).json()
    assert sweep["status"] == "done" and "gradient from dim=1 to 4" in sweep["answer"]
    assert [server.get(run_id)["dim"] for run_id in sweep["run_ids"]] == [1, 4]
    rows = pd.read_csv(io.StringIO(server.http.get(f"/sweeps/{sweep['id']}/sweep.csv").text))
    assert (list(rows["dim"]), list(rows["run"])) == ([1, 4], sweep["run_ids"])
    assert "<svg" in server.http.get(f"/sweeps/{sweep['id']}/sweep.svg").text
    assert server.http.get("/sweeps").json()["sweeps"][0]["id"] == sweep["id"]
    assert server.http.get(f"/runs/{sweep['id']}").status_code == 404


MODEL = """
import numpy as np, adbench
from pathlib import Path
from fresh_parts import prior
scale = float(Path(__file__).with_suffix(".txt").read_text())
def f(x, data):
    return scale * x[0] + prior.shift(x) + {constant}
problem = adbench.LogDensity(f, dim=1, gradient=lambda x, data: np.array([scale]))
"""


def test_each_run_uses_the_files_as_they_are_now(server):
    def value(constant, shift, scale):
        (server.problems / "fresh.py").write_text(MODEL.format(constant=constant))
        (server.problems / "fresh_parts" / "prior.py").write_text(f"def shift(x):\n    return {shift}\n")
        (server.problems / "fresh.txt").write_text(str(scale))
        checks = table(server, server.run(problem_id="fresh", points=[[1]]), "checks").set_index("component")
        assert checks["result"]["value"] == checks["reference"]["value"]
        return checks["result"]["value"]

    def listed():
        return [problem["id"] for problem in server.http.get("/problems").json()["problems"]]

    assert "fresh" not in listed()
    (server.problems / "fresh_parts").mkdir()
    edits = [(1, 10, 100), (2, 10, 100), (2, 20, 100), (2, 20, 200)]
    assert [value(*edit) for edit in edits] == [111, 112, 122, 222]
    assert "fresh" in listed()
    (server.problems / "fresh.py").unlink()
    assert "fresh" not in listed() and server.post(problem_id="fresh").status_code == 404


def test_the_catalog(server):
    listing = server.http.get("/problems").json()
    assert {"loglik", "toy"} <= {problem["id"] for problem in listing["problems"]}
    assert "broken.py:1: RuntimeError" in listing["broken"]["broken.py"]
    toy = server.http.get("/problems/toy").json()
    assert toy["sizes"]["dim"] == {"default": 2, "low": 1, "high": 50}
    assert (toy["operators"][0], toy["data"]) == ("gradient", {"y": {"shape": [2], "type": "number"}})
    backends = {each["name"]: each for each in server.http.get("/backends").json()["backends"]}
    assert [name for name, each in backends.items() if not each["default"]] == ["mooncake", "zygote"]
    assert len(backends) == 7 and backends["jax"]["available"]


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"problem_id": "nope"}, 404, "The problems are: loglik"),
        ({"problem_id": "broken"}, 404, "broken on purpose"),
        ({"problem_id": "problems/toy.py:problem"}, 404, "Unknown problem"),
        ({"backends": "tensorflow"}, 422, "forwarddiff, reversediff"),
        ({"backends": []}, 422, "backends"),
        ({"operators": ["curl"]}, 422, "gradient, jacobian"),
        ({"code": "print(1)"}, 422, "code: There is no such field. The fields are: problem_id"),
        ({"sizes": {"dim": 51}}, 422, "from 1 to 50"),
        ({"sizes": {"dim": True}}, 422, "sizes.dim"),
        ({"sizes": {"rows": 5}}, 422, "Its sizes are: dim"),
        ({"points": [[1.0]]}, 422, "needs 2"),
        ({"points": [[1, 2]] * 101}, 422, "at most 100"),
        ({"data": {"file": "other.csv"}}, 422, "A request may give: y"),
        ({"data": {"y": "y.csv"}}, 422, "data.y must be a number"),
        ({"problem_id": "loglik", "backends": "jax", "data": {"y": [1, 0]}}, 422, "shapes agree"),
        ({"sizes": {f"n{n}": "" for n in range(1001)}}, 422, "1,001 entries"),
        ({"x0": [0.5] * 51}, 422, "own data is too large. toy needs a whole number from 1 to 50 for dim"),
        (
            {"problem_id": "gaussian-process", "backends": "jax", "data": dict.fromkeys("ty", [1] * 90_000)},
            422,
            "from 2 to 2,000 for rows, but got 90000",
        ),
        (
            {
                "problem_id": "loglik",
                "backends": "jax",
                "sizes": {"rows": 1, "dim": 100_000},
                "operators": "hessian",
            },
            422,
            "80 GB",
        ),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(server, fields, status, words):
    before = server.http.get("/runs?limit=1").json()
    response = server.post(**fields)
    assert response.status_code == status and words in response.json()["detail"]
    assert server.http.get("/runs?limit=1").json() == before


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "body"),
        ("{", "not JSON"),
        ("[]", "body"),
        ('{"problem_id": "toy", "points": [[NaN, 1e999]]}', "finite"),
        ('{"problem_id": "toy", "data": {"y": [1' + "0" * 400 + "]}}", "too large"),
        ('{"problem_id": "toy", "\\ud800": 1}', ""),
        ("[" * 100_000, "body"),
    ],
    ids=range(7),
)
def test_an_unreadable_body_is_the_clients_fault(server, body, words):
    response = server.http.post("/benchmark", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422) and words in response.json()["detail"]


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"dim": [1, 99]}, "from 1 to 50"),
        ({"dim": [1] * 9, "trouble": [0] * 9}, "81 combinations"),
        ({}, "grid"),
    ],
)
def test_a_bad_sweep_is_refused(server, grid, words):
    response = server.http.post("/sweeps", json={"problem_id": "toy", "grid": grid})
    assert response.status_code == 422 and words in response.json()["detail"]


@pytest.mark.parametrize("path", ["nope", "latest", "nope/events", "nope/summary.csv", "..%2Fadbench.sqlite"])
def test_an_unknown_run_is_404(server, path):
    assert server.http.get(f"/runs/{path}", headers={"Accept": "text/event-stream"}).status_code == 404
