"""What `adbench doctor` says about Julia. It starts no process."""

import os
import shutil

from adbench.backends.contract import Finding
from adbench.backends.julia import installation
from adbench.backends.julia.builds import INSTALL_JULIA, RIVAL_PACKAGES
from adbench.errors import UnavailableError

_SET_UP = "Run `adbench check loglik --backends forwarddiff`, which sets them up or says what is missing."


def diagnose() -> list[Finding]:
    try:
        found = [Finding("juliacall", True, installation.juliacall_version())]
        own, stamp = installation.own_julia(), installation.recorded()
    except UnavailableError as error:
        detail, _, remedy = str(error).rpartition(". ")
        return [Finding("Julia", False, detail, remedy)]
    if stamp is not None:
        versions = dict(stamp["versions"])
        julia = f"{versions.pop('Julia')} at {stamp['variables']['PYTHON_JULIACALL_EXE']}"
        libraries = ", ".join(
            f"{name} {versions[name]}" for name in ("ForwardDiff", "ReverseDiff", "PythonCall")
        )
        return [
            *found,
            Finding("Julia", True, julia),
            Finding("Julia packages", True, f"{libraries} in {stamp['project']}"),
        ]
    executable = own[0] if own else shutil.which(os.environ.get("PYTHON_JULIAPKG_EXE") or "julia")
    if executable is None:
        return [*found, Finding("Julia", False, "not found", INSTALL_JULIA)]
    state = f"not checked yet in {own[1]}" if own else "not set up yet"
    return [
        *found,
        Finding("Julia", True, f"at {executable}"),
        Finding("Julia packages", False, state, _SET_UP),
    ]


def diagnose_rival(backend: str) -> Finding:
    try:
        stamp = installation.recorded(backend)
    except UnavailableError as error:
        return Finding(backend, False, str(error))
    if stamp is None:
        remedy = f"The first run with `--backends all,{backend}` installs it, which takes some minutes."
        return Finding(backend, False, "not set up yet", remedy)
    libraries = ", ".join(f"{name} {stamp['versions'][name]}" for name in RIVAL_PACKAGES[backend][::-1])
    return Finding(backend, True, f"{libraries} in {stamp['project']}")
