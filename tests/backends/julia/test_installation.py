"""Finding Julia, and saying what to do where there is none."""

import os
import socket
import subprocess

import pytest

from adbench.backends.julia import installation
from adbench.backends.julia.runtime import RUNTIME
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
