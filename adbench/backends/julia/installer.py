"""A script that gets Julia and its packages through juliapkg, and precompiles them. See `installation`.

Lines that start with "@" are for the parent. It imports nothing of adbench, so that it starts quickly.
"""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
import tomllib
import urllib.request
from pathlib import Path
from typing import Any

_PYTHONCALL = "6099a3de-0909-46bc-b1f4-468b9a2dfc0d"
_STANDARD_LIBRARY = {"LinearAlgebra"}
_DOWNLOADS = "https://julialang-s3.julialang.org/bin/versions.json"
_NETWORK_SECONDS = 3.0
_HEARTBEAT_SECONDS = 20.0
_TAPES_PROJECT = 'name = "ADBenchTapes"\nuuid = "c41e9b7d-25a6-4f03-8d5c-7be2906f1a34"\n\n[deps]\n'
_TAPES = """\
module ADBenchTapes
import ADBench, PrecompileTools
PrecompileTools.@compile_workload ADBench.rehearse_tapes()
end
"""


class Unavailable(Exception):
    """The parent fills in {install}, the remedy, and {error}, what Julia last said."""


def main(request: dict[str, Any]) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    home, package = Path(request["home"]), Path(request["package"])
    manifest = tomllib.loads((package / "Project.toml").read_text())
    try:
        executable, project = request["own"] or _resolve(home, manifest, request["juliacall"])
        load_path = [os.environ.get("JULIA_LOAD_PATH", ""), str(package)]
        active = project
        if request["nan_safe"]:
            active, load_path = _nan_safe_project(home, manifest), ["@", project, *load_path]
        variables = {
            "PYTHON_JULIACALL_EXE": executable,
            "PYTHON_JULIACALL_PROJECT": active,
            "JULIA_LOAD_PATH": os.pathsep.join(load_path),
        }
        found = _precompile(variables, project, request["juliacall"], manifest)
        if not request["nan_safe"]:  # that build serves ForwardDiff alone
            variables = _with_tapes(variables, home, manifest)
    except Unavailable as error:
        _tell("unavailable", " ".join(str(error).split()))
        return
    folder = Path(project) if os.path.isdir(project) else Path(project).parent
    watched = [os.path.realpath(executable), *map(str, folder.glob("*.toml"))]
    _tell("ready", json.dumps({"variables": variables, "project": project, "watched": watched, **found}))


def _tell(kind: str, text: str) -> None:
    # One write, on a line of its own, since Julia writes to the same pipe.
    sys.stdout.write(f"\n@{kind} {text}\n")


def _end_with_parent() -> None:
    """Until then, say now and again that the work goes on, which lets the parent cancel it too."""
    start = time.monotonic()
    with contextlib.suppress(OSError):
        while not select.select([0], [], [], _HEARTBEAT_SECONDS)[0]:
            _tell("progress", f"Still setting up Julia, after {time.monotonic() - start:.0f} s")
    os.killpg(0, signal.SIGKILL)


def _resolve(home: Path, manifest: dict[str, Any], juliacall: str) -> tuple[str, str]:
    ours = not os.environ.get("PYTHON_JULIAPKG_PROJECT")
    if ours:
        os.environ["PYTHON_JULIAPKG_PROJECT"] = str(home / "project")
    project = Path(os.environ["PYTHON_JULIAPKG_PROJECT"])
    try:
        import juliapkg

        _show_requirements(home, manifest, juliacall)
        offline = juliapkg.offline(None)
        resolved = juliapkg.resolve(dry_run=True)
        if not resolved:
            _require_a_source(project, offline)
            _tell("progress", "Installing Julia's packages, which happens once and takes some minutes")
        if ours and not offline and not (resolved and (project / "Manifest.toml").exists()):
            # It may have been written by another version of Julia.
            (project / "Manifest.toml").unlink(missing_ok=True)
            juliapkg.resolve(force=True)
        return shutil.which(juliapkg.executable()) or juliapkg.executable(), juliapkg.project()
    except subprocess.CalledProcessError:
        raise Unavailable(
            "Julia's packages could not be installed: {error} Check the network, and run again."
        ) from None
    except Unavailable:
        raise
    except Exception as error:
        raise Unavailable(
            f"Julia could not be found or installed: {str(error).rstrip('.')}. {{install}}"
        ) from None


def _show_requirements(home: Path, manifest: dict[str, Any], juliacall: str) -> None:
    """Make ours the only juliapkg.json on the path.

    juliacall's own rules out a Julia whose OpenSSL is newer than Python's, but a worker loads Julia's first.
    """
    packages = {
        name: {"uuid": uuid, "version": manifest["compat"][name]}
        for name, uuid in manifest["deps"].items()
        if name not in _STANDARD_LIBRARY
    }
    packages["PythonCall"] = {"uuid": _PYTHONCALL, "version": f"={juliacall}"}
    file = home / "requirements" / "juliapkg.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"julia": manifest["compat"]["julia"], "packages": packages}))
    sys.path[:] = [
        str(file.parent),
        *(entry for entry in sys.path if not any(Path(entry).glob("*/juliapkg.json"))),
    ]


def _require_a_source(project: Path, offline: bool) -> None:
    """Fail within seconds if there is no Julia here and none can be fetched: juliapkg waits without limit."""
    here = shutil.which("julia") or shutil.which("juliaup") or os.environ.get("PYTHON_JULIAPKG_EXE")
    if here or (project / "pyjuliapkg" / "install").exists():
        return
    if offline or not _downloads_answer():
        reason = "PYTHON_JULIAPKG_OFFLINE is set" if offline else "its download site cannot be reached"
        raise Unavailable(f"Julia is not installed, and {reason}. {{install}}")


def _downloads_answer() -> bool:
    answered = threading.Event()

    def ask() -> None:
        try:
            urllib.request.urlopen(urllib.request.Request(_DOWNLOADS, method="HEAD")).close()
            answered.set()
        except OSError:
            return

    # A thread, since no socket time-out covers looking up the name.
    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(_NETWORK_SECONDS)
    return answered.is_set()


def _nan_safe_project(home: Path, manifest: dict[str, Any]) -> str:
    """NaN-safe mode is compiled into ForwardDiff. A project of its own keeps both builds in Julia's cache."""
    folder = home / "nan-safe"
    folder.mkdir(exist_ok=True)
    package = f'[extras]\nForwardDiff = "{manifest["deps"]["ForwardDiff"]}"\n'
    (folder / "Project.toml").write_text(f"{package}\n[preferences.ForwardDiff]\nnansafe_mode = true\n")
    return str(folder)


def _with_tapes(variables: dict[str, str], home: Path, manifest: dict[str, Any]) -> dict[str, str]:
    """Add a package of ReverseDiff's instructions, precompiled, if Julia can load it."""
    folder = home / "tapes"
    (folder / "src").mkdir(parents=True, exist_ok=True)
    needs = {"ADBench": manifest["uuid"], "PrecompileTools": manifest["deps"]["PrecompileTools"]}
    project = _TAPES_PROJECT + "".join(f'{name} = "{uuid}"\n' for name, uuid in needs.items())
    for path, text in ((folder / "Project.toml", project), (folder / "src" / "ADBenchTapes.jl", _TAPES)):
        if not path.exists() or path.read_text() != text:  # Julia 1.10 recompiles what was touched
            path.write_text(text)
    load_path = os.pathsep.join([variables["JULIA_LOAD_PATH"], str(folder)])
    extended = {**variables, "JULIA_LOAD_PATH": load_path}
    command = [variables["PYTHON_JULIACALL_EXE"], f"--project={variables['PYTHON_JULIACALL_PROJECT']}"]
    _tell("progress", "Precompiling ReverseDiff's instructions in Julia")
    command += ["--startup-file=no", "-e", "import ADBenchTapes"]
    loaded = subprocess.run(command, env={**os.environ, **extended}, check=False).returncode == 0
    return extended if loaded else variables


def _precompile(
    variables: dict[str, str], project: str, juliacall: str, manifest: dict[str, Any]
) -> dict[str, Any]:
    executable, active = variables["PYTHON_JULIACALL_EXE"], variables["PYTHON_JULIACALL_PROJECT"]
    needed = [f"{name}={uuid}" for name, uuid in {**manifest["deps"], "PythonCall": _PYTHONCALL}.items()]
    command = [
        executable,
        f"--project={active}",
        "--startup-file=no",
        str(Path(__file__).with_name("precompile.jl")),
    ]
    facts: dict[str, list[str]] = {"missing": [], "version": [], "file": []}
    try:
        julia = subprocess.Popen(
            [*command, juliacall, *needed], env={**os.environ, **variables}, stdout=subprocess.PIPE, text=True
        )
    except OSError as error:
        raise Unavailable(f"{executable} cannot be run: {error.strerror}. {{install}}") from None
    assert julia.stdout is not None
    for line in map(str.strip, julia.stdout):
        kind, _, text = line.partition(" ")
        if kind in facts:
            facts[kind].append(text)
        else:
            print(line)
    if facts["missing"]:
        specs = [
            f'PackageSpec(name="{name}", version="{juliacall}")'
            if name == "PythonCall"
            else f'PackageSpec("{name}")'
            for name in facts["missing"]
        ]
        raise Unavailable(
            f"The Julia project {project} lacks {', '.join(facts['missing'])}. Add what is missing with: "
            f"{executable} --project={project} -e 'using Pkg; Pkg.add([{', '.join(specs)}])'"
        )
    if julia.wait() or not facts["file"]:
        raise Unavailable(f"{executable} could not load adbench's Julia package: {{error}} {{install}}")
    return {"versions": dict(text.split() for text in facts["version"]), "files": facts["file"]}


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
