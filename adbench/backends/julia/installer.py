"""A worker process that gets Julia and its packages through juliapkg, and precompiles them.

It is a process of its own, since juliapkg loads an OpenSSL that Julia's may clash with.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
import tomllib
import urllib.request
from pathlib import Path
from typing import Any

from adbench.backends.julia.builds import INSTALL_JULIA, NAN_SAFE, RIVAL_PACKAGES, STANDARD
from adbench.backends.julia.setup_log import cause_in, explained
from adbench.errors import UnavailableError
from adbench.workers import serving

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


class Installer:
    def install(
        self, build: str, own: tuple[str, str] | None, home: Path, package: Path, juliacall: str
    ) -> dict[str, Any]:
        """Set up one of `builds`, and return what its stamp holds."""
        self._home, self._juliacall = home, juliacall
        self._manifest = tomllib.loads((package / "Project.toml").read_text())
        self._start_log(home / f"setup-{build.rpartition(':')[2]}.log")
        threading.Thread(target=_heartbeat, daemon=True).start()
        rivals = RIVAL_PACKAGES.get(build, ())
        executable, project = own or self._resolve(STANDARD)
        if rivals and not own:
            # A project of its own leaves the standard one, and what was compiled for it, as it is.
            os.environ.update(PYTHON_JULIAPKG_EXE=executable, PYTHON_JULIAPKG_PROJECT=str(home / build))
            executable, project = self._resolve(build)
        active, load_path = project, [os.environ.get("JULIA_LOAD_PATH", ""), str(package)]
        if build == NAN_SAFE:
            active, load_path = _nan_safe_project(home, self._manifest), ["@", project, *load_path]
        variables = {
            "PYTHON_JULIACALL_EXE": executable,
            "PYTHON_JULIACALL_PROJECT": active,
            "JULIA_LOAD_PATH": os.pathsep.join(load_path),
            "ADBENCH_JULIA_PACKAGES": " ".join(rivals),
        }
        found = self._precompile(variables, project, build)
        if build == STANDARD:
            variables = _with_tapes(variables, home, self._manifest)
        folder = Path(project) if os.path.isdir(project) else Path(project).parent
        watched = [os.path.realpath(executable), *map(str, folder.glob("*.toml"))]
        return {"variables": variables, "project": project, "watched": watched, **found}

    def _start_log(self, log: Path) -> None:
        """Send there all that this process and Julia print."""
        self._log = log
        with log.open("w") as file:
            for stream in (1, 2):
                os.dup2(file.fileno(), stream)

    def _failure(self, failure: str, since: int, stderr: str = "") -> UnavailableError:
        print(stderr, flush=True)
        said = self._log.read_bytes()[since:].decode(errors="replace")
        return UnavailableError(explained(failure, cause_in(said), self._log))

    def _packages(self, build: str) -> dict[str, str]:
        """The UUID of each package that the project must have."""
        rivals = {name: self._manifest["weakdeps"][name] for name in RIVAL_PACKAGES.get(build, ())}
        return {**self._manifest["deps"], **rivals, "PythonCall": _PYTHONCALL}

    def _resolve(self, build: str) -> tuple[str, str]:
        ours = build != STANDARD or not os.environ.get("PYTHON_JULIAPKG_PROJECT")
        if not os.environ.get("PYTHON_JULIAPKG_PROJECT"):
            os.environ["PYTHON_JULIAPKG_PROJECT"] = str(self._home / "project")
        project, since = Path(os.environ["PYTHON_JULIAPKG_PROJECT"]), self._log.stat().st_size
        try:
            import juliapkg

            prefer_installed_julia(self._manifest["compat"]["julia"])
            juliapkg.state.reset_state()
            self._show_requirements(build)
            offline = juliapkg.offline(None)
            resolved = juliapkg.resolve(dry_run=True)
            if not resolved:
                _require_a_source(project, offline)
                what = "Julia's packages" if build == STANDARD else RIVAL_PACKAGES[build][-1]
                serving.report(f"Installing {what}, which happens once and takes some minutes")
            if ours and not offline and not (resolved and (project / "Manifest.toml").exists()):
                # It may have been written by another version of Julia.
                (project / "Manifest.toml").unlink(missing_ok=True)
                juliapkg.resolve(force=True)
            return shutil.which(juliapkg.executable()) or juliapkg.executable(), juliapkg.project()
        except subprocess.CalledProcessError as error:
            raise self._failure(
                "Julia's packages could not be installed", since, error.stderr or ""
            ) from None
        except UnavailableError:
            raise
        except Exception as error:
            failure = explained("Julia could not be found or installed", str(error), self._log)
            raise UnavailableError(f"{failure} {INSTALL_JULIA}") from None

    def _show_requirements(self, build: str) -> None:
        """Make ours the only juliapkg.json on the path.

        juliacall's own rules out a Julia whose OpenSSL is newer than Python's, but a worker loads Julia's
        first.
        """
        versions = {**self._manifest["compat"], "PythonCall": f"={self._juliacall}"}
        packages = {
            name: {"uuid": uuid, "version": versions[name]}
            for name, uuid in self._packages(build).items()
            if name not in _STANDARD_LIBRARY
        }
        file = (
            self._home / ("requirements" if build == STANDARD else f"requirements-{build}") / "juliapkg.json"
        )
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps({"julia": versions["julia"], "packages": packages}))
        others = [Path(entry) for entry in sys.path]
        sys.path[:] = [
            str(file.parent),
            *(
                str(each)
                for each in others
                if not [*each.glob("juliapkg.json"), *each.glob("*/juliapkg.json")]
            ),
        ]

    def _precompile(self, variables: dict[str, str], project: str, build: str) -> dict[str, Any]:
        executable, active = variables["PYTHON_JULIACALL_EXE"], variables["PYTHON_JULIACALL_PROJECT"]
        command = [executable, f"--project={active}", "--startup-file=no"]
        command += [str(Path(__file__).with_name("precompile.jl")), self._juliacall]
        command += [f"{name}={uuid}" for name, uuid in self._packages(build).items()]
        facts: dict[str, list[str]] = {"missing": [], "version": [], "file": []}
        since = self._log.stat().st_size
        try:
            julia = subprocess.Popen(
                command, env={**os.environ, **variables}, stdout=subprocess.PIPE, text=True
            )
        except OSError as error:
            raise UnavailableError(f"{executable} cannot be run: {error.strerror}. {INSTALL_JULIA}") from None
        assert julia.stdout is not None
        for line in map(str.strip, julia.stdout):
            kind, _, text = line.partition(" ")
            if kind in facts:
                facts[kind].append(text)
            elif kind == "progress":
                serving.report(text)
            else:
                print(line, flush=True)
        if facts["missing"]:
            specs = [
                f'PackageSpec(name="{name}", version="{self._juliacall}")'
                if name == "PythonCall"
                else f'PackageSpec("{name}")'
                for name in facts["missing"]
            ]
            raise UnavailableError(
                f"The Julia project {project} lacks {', '.join(facts['missing'])}. Add what is missing with: "
                f"{executable} --project={project} -e 'using Pkg; Pkg.add([{', '.join(specs)}])'"
            )
        if julia.wait() or not facts["file"]:
            raise self._failure(f"{executable} could not load adbench's Julia package", since)
        return {"versions": dict(text.split() for text in facts["version"]), "files": facts["file"]}


def _heartbeat() -> None:
    """Say now and again that the work goes on, which lets the parent cancel it too."""
    start = time.monotonic()
    while True:
        time.sleep(_HEARTBEAT_SECONDS)
        serving.report(f"Still setting up Julia, after {time.monotonic() - start:.0f} s")


def prefer_installed_julia(supported: str) -> None:
    """Name a supported Julia that is here already. Left to itself, juliapkg has juliaup add the newest."""
    from juliapkg.compat import Compat
    from juliapkg.find_julia import ju_find_julia_noinstall, julia_version

    if os.environ.get("PYTHON_JULIAPKG_EXE") or not shutil.which("juliaup"):
        return
    versions, on_path = Compat.parse(supported), shutil.which("julia")
    if found := ju_find_julia_noinstall(versions):
        os.environ["PYTHON_JULIAPKG_EXE"] = found[0]
    elif on_path and (version := julia_version(on_path)) and version in versions:
        os.environ["PYTHON_JULIAPKG_EXE"] = on_path


def _require_a_source(project: Path, offline: bool) -> None:
    """Fail within seconds if there is no Julia here and none can be fetched: juliapkg waits without limit."""
    here = shutil.which("julia") or shutil.which("juliaup") or os.environ.get("PYTHON_JULIAPKG_EXE")
    if here or (project / "pyjuliapkg" / "install").exists():
        return
    if offline or not _downloads_answer():
        reason = "PYTHON_JULIAPKG_OFFLINE is set" if offline else "its download site cannot be reached"
        raise UnavailableError(f"Julia is not installed, and {reason}. {INSTALL_JULIA}")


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
    serving.report("Precompiling ReverseDiff's instructions in Julia")
    command += ["--startup-file=no", "-e", "import ADBenchTapes"]
    loaded = subprocess.run(command, env={**os.environ, **extended}, check=False).returncode == 0
    return extended if loaded else variables


if __name__ == "__main__":
    serving.serve(Installer())
