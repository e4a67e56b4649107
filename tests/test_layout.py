"""The rules of docs/architecture.md, and what an installed wheel holds."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = [*(ROOT / "adbench").rglob("*.py"), *(ROOT / "api").rglob("*.py")]


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_import_linter_finds_a_circle_inside_a_function(tmp_path):
    for part in ("adbench", "api"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("__pycache__"))
    with open(tmp_path / "adbench" / "program" / "graph.py", "a") as graph:
        graph.write("\n\ndef planted():\n    from adbench.program import prune\n")
    linter = [
        Path(sys.executable).with_name("lint-imports"),
        "--no-cache",
        "--config",
        ROOT / "pyproject.toml",
    ]
    done = subprocess.run(linter, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "1 broken" in done.stdout and "No cycles are allowed in adbench.program" in done.stdout


@pytest.mark.parametrize("library", ["torch", "jax", "juliacall", "juliapkg", "opacus"])
def test_a_runtime_is_imported_in_its_own_folder_alone(library):
    folders = {
        file.parent.name for file in SOURCES for name in imports_of(file) if name.partition(".")[0] == library
    }
    homes = {"opacus": {"torch"}, "jax": {"jax", "numpyro", "pymc"}}
    assert folders <= homes.get(library, {re.sub("call|pkg", "", library)})


@pytest.mark.parametrize("command", [["-c", "import adbench"], ["-m", "adbench", "--help"]])
def test_importing_and_asking_for_help_load_no_runtime(command):
    done = subprocess.run([sys.executable, "-X", "importtime", *command], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "adbench" in loaded
    assert not loaded & {"torch", "jax", "juliacall"}


def test_a_wheel_holds_everything_and_runs_from_another_folder(tmp_path):
    source, site, work = (tmp_path / name for name in ("source", "site", "work"))
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "results", "build", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        held = set(wheel.namelist())
        wheel.extractall(site)
    assert {name.partition("/")[0] for name in held if ".dist-info" not in name} == {"adbench"}
    places = {"adbench": "adbench", "api": "adbench/api", "julia/src": "adbench/_julia/src"}
    wanted = {
        f"{place}/{file.relative_to(ROOT / folder)}"
        for folder, place in places.items()
        for file in (ROOT / folder).rglob("*.*")
        if "__pycache__" not in file.parts
    }
    assert wanted | {"adbench/_julia/Project.toml"} <= held

    work.mkdir()
    before = set(site.rglob("*"))
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    done = subprocess.run(
        [sys.executable, "-S", "-m", "adbench", "check", "loglik", "--backends", "jax", "--json"],
        cwd=work,
        env={**os.environ, "PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert [row["verdict"] for row in json.loads(done.stdout)["summary"]] == ["correct"], done.stderr
    assert len(list(work.glob("results/*/report.html"))) == 1
    assert set(site.rglob("*")) == before
