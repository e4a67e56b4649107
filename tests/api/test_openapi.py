"""Schemathesis against the OpenAPI document of a real server."""

import importlib.util
import os
import subprocess
import sys

import pytest

# Runs are held up during the test, so a generated `wait` would outlast the client's patience.
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    wait = (case.query or {}).get("wait")
    try:
        if 0.01 < float(wait[-1] if isinstance(wait, list) else wait) <= 86_400:
            case.query["wait"] = ([*wait[:-1], 0.01] if isinstance(wait, list) else 0.01)
    except (TypeError, ValueError, IndexError, OverflowError):
        pass
"""

# Every check is on, with two exceptions that follow from the contract.
CONFIG = """
# DELETE cancels a run, which stays readable with the status `cancelled`.
checks.use_after_free.enabled = false

# Whether a size, a point or an operator fits depends on the problem, which a schema cannot say.
[[operations]]
include-method = "POST"
checks.positive_data_acceptance.expected-statuses = ["2xx", "404", "409", "422", "429"]

# Only a finished job has files, and no generated one finishes.
[[operations]]
include-path-regex = '^/runs/.*[.]'
parameters."path.id" = "{run}"

[[operations]]
include-path-regex = '^/sweeps/.*[.]'
parameters."path.id" = "{sweep}"
"""


@pytest.mark.skipif(not importlib.util.find_spec("schemathesis"), reason="Schemathesis is not installed")
def test_schemathesis_finds_nothing(server, full, tmp_path):
    run = server.run()
    sweep = server.http.post(
        "/sweeps?wait=120", json={"problem_id": "toy", "backends": "gradient", "grid": {"dim": [1]}}
    )
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(run=run["id"], sweep=sweep.json()["id"]))
    (tmp_path / "hooks.py").write_text(HOOKS)
    effort = ["--max-examples", "100"] if full else ["--max-examples", "3", "--phases", "examples,fuzzing"]
    command = ["run", f"{server.url}/openapi.json", "--seed", "1", "--continue-on-failure", *effort]
    with server.machine_busy():
        done = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", *command],
            cwd=tmp_path,
            env=os.environ | {"SCHEMATHESIS_HOOKS": "hooks", "NO_PROXY": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
