"""Finding Julia, and saying what to do where there is none."""

import json
import os
import platform
import socket
import subprocess

import pytest

from adbench.backends.julia import installation
from adbench.backends.julia.installer import prefer_installed_julia
from adbench.backends.julia.runtime import RUNTIME
from adbench.backends.julia.setup_log import cause_in, explained
from adbench.errors import UnavailableError


def environment():
    return RUNTIME.environment("forwarddiff", 1, lambda message: None)


@pytest.fixture
def no_julia(tmp_path, monkeypatch):
    for name in os.environ:
        if name.startswith("PYTHON_JULIA") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(installation, "home", lambda: tmp_path / "home")


def test_offline_without_julia_gives_the_remedy(no_julia, monkeypatch):
    monkeypatch.setenv("PYTHON_JULIAPKG_OFFLINE", "yes")
    with pytest.raises(UnavailableError, match=r"OFFLINE is set.*julialang\.org/install"):
        environment()
    (problem,) = [finding for finding in RUNTIME.diagnose() if not finding.ok]
    assert "julialang.org/install" in problem.remedy


def test_a_network_that_never_answers_is_not_waited_for(no_julia, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(UnavailableError, match="cannot be reached"):
            environment()


@pytest.mark.parametrize(
    ("variables", "said"),
    [({"EXE": "julia"}, "Set both"), ({"EXE": "/no/julia", "PROJECT": "."}, "/no/julia is not a program")],
)
def test_a_wrong_variable_is_named(variables, said, no_julia, monkeypatch):
    for name, text in variables.items():
        monkeypatch.setenv(f"PYTHON_JULIACALL_{name}", text)
    with pytest.raises(UnavailableError, match=said):
        environment()
    assert not all(finding.ok for finding in RUNTIME.diagnose())


def test_a_users_project_is_left_alone_and_its_gaps_are_listed(require, tmp_path, monkeypatch):
    require("forwarddiff")
    project = tmp_path / "mine"
    project.mkdir()
    monkeypatch.setenv("PYTHON_JULIACALL_EXE", environment()["PYTHON_JULIACALL_EXE"])
    monkeypatch.setenv("PYTHON_JULIACALL_PROJECT", str(project))
    monkeypatch.setenv("JULIA_LOAD_PATH", os.pathsep.join(["@", "@stdlib"]))
    monkeypatch.setattr(installation, "home", lambda: tmp_path / "home")
    with pytest.raises(UnavailableError, match=r"lacks .*ReverseDiff.*Pkg\.add\(.*PythonCall\", version"):
        environment()
    assert not list(project.iterdir())


def test_a_later_start_costs_no_process(require, monkeypatch):
    require("forwarddiff")
    first = environment()
    monkeypatch.delattr(subprocess, "Popen")
    assert environment() == first
    assert all(finding.ok for finding in RUNTIME.diagnose())


def test_a_failed_set_up_gives_all_of_julias_cause_and_its_log(require, tmp_path, monkeypatch):
    require("forwarddiff")
    project = tmp_path / "mine"
    project.mkdir()
    (project / "Project.toml").write_text("[deps\n")
    monkeypatch.setenv("PYTHON_JULIACALL_EXE", environment()["PYTHON_JULIACALL_EXE"])
    monkeypatch.setenv("PYTHON_JULIACALL_PROJECT", str(project))
    monkeypatch.setattr(installation, "home", lambda: tmp_path / "home")
    with pytest.raises(UnavailableError, match=r"TOML Parser error:\n.*invalid bare key") as caught:
        environment()
    (log,) = (tmp_path / "home").glob("*.log")
    assert str(log) in str(caught.value) and "Stacktrace" in log.read_text()
    assert "Stacktrace" not in str(caught.value) and "network" not in str(caught.value)


@pytest.mark.parametrize(
    ("error", "is_network"),
    [
        ("failed to clone from https://x.invalid, error: GitError(failed to resolve address)", True),
        ("Unsatisfiable requirements detected for package A [1234]:\n A [1234] log:", False),
    ],
)
def test_the_network_is_blamed_only_by_the_error_itself(error, is_network, tmp_path):
    output = f"Warning: RequestError: Could not resolve host\nERROR: {error}\nStacktrace:\n [1] add\n   @ Pkg"
    said = explained("It failed", cause_in(output), tmp_path)
    assert f"ERROR: {error}\n" in said
    assert ("network" in said.replace(str(tmp_path), "")) == is_network


@pytest.mark.skipif(platform.machine() != "x86_64", reason="juliaup's record names the architecture")
def test_a_supported_julia_of_juliaups_is_used_as_it_is(no_julia, tmp_path, monkeypatch):
    def program(path, said):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\necho {said}\n")
        path.chmod(0o755)

    program(tmp_path / "juliaup", "")
    installed = {f"{version}+0.x64.linux.gnu": {"Path": version} for version in ("1.10.9", "1.13.0")}
    for each in installed.values():
        program(tmp_path / "depot/juliaup" / each["Path"] / "bin/julia", f"julia version {each['Path']}")
    (tmp_path / "depot/juliaup/juliaup.json").write_text(json.dumps({"InstalledVersions": installed}))
    monkeypatch.setenv("JULIAUP_DEPOT_PATH", str(tmp_path / "depot"))
    monkeypatch.setenv("PYTHON_JULIAPKG_EXE", "")
    prefer_installed_julia("1.10.3 - 1.12")
    assert os.environ["PYTHON_JULIAPKG_EXE"] == str(tmp_path / "depot/juliaup/1.10.9/bin/julia")
