"""Which Julia and which project a worker uses. They are set up once, and a stamp remembers the outcome."""

import hashlib
import importlib.metadata
import json
import math
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from adbench.backends.julia.builds import OWN_JULIA, RIVAL_PACKAGES, STANDARD
from adbench.errors import BackendError, UnavailableError
from adbench.workers.process import Worker

_HERE = Path(__file__).resolve().parent
# Inside the package in a wheel, and beside it in a checkout.
PACKAGE = next(
    folder.resolve()
    for folder in (_HERE.parents[1] / "_julia", _HERE.parents[2] / "julia")
    if folder.is_dir()
)
_SETTINGS = (*OWN_JULIA, "JULIA_DEPOT_PATH", "JULIA_LOAD_PATH", "JULIA_CPU_TARGET", "HOME")
_FIXED = {
    # Only BLAS uses further threads. Julia's own would need signal handlers that clash with Python's.
    "PYTHON_JULIACALL_THREADS": "1",
    # Left unset, juliacall compiles for seconds just to ask how many threads there are.
    "PYTHON_JULIACALL_HANDLE_SIGNALS": "no",
    "PYTHON_JULIACALL_STARTUP_FILE": "no",
}
# Each backend of a run asks in turn, and only the first should wait for a set-up that fails.
_RETRY_SECONDS = 10.0
_failures: dict[Path, tuple[float, str]] = {}


def home() -> Path:
    """adbench's folder for Julia: in a virtual environment if it can be, and never in site-packages."""
    if sys.prefix != sys.base_prefix and os.access(sys.prefix, os.W_OK):
        return Path(sys.prefix, "adbench-julia").resolve()
    return Path(platformdirs.user_cache_dir("adbench")) / f"julia-{_digest(sys.prefix)}"


def juliacall_version() -> str:
    try:
        return importlib.metadata.version("juliacall")
    except importlib.metadata.PackageNotFoundError:
        raise UnavailableError(
            "juliacall is not installed. Install it with `pip install juliacall`."
        ) from None


def own_julia() -> tuple[str, str] | None:
    """The executable and project that the user has chosen, if any."""
    executable, project = (os.environ.get(name) for name in OWN_JULIA)
    if not executable and not project:
        return None
    if not executable or not project:
        raise UnavailableError(f"Only one of {' and '.join(OWN_JULIA)} is set. Set both, or neither.")
    if (found := shutil.which(executable)) is None:
        raise UnavailableError(
            f"{OWN_JULIA[0]}={executable} is not a program. Point it at Julia, or unset it."
        )
    if not os.path.exists(project):
        raise UnavailableError(
            f"{OWN_JULIA[1]}={project} does not exist. Point it at a Julia project, or unset it."
        )
    return os.path.abspath(found), os.path.abspath(project)


def recorded(build: str = STANDARD) -> dict[str, Any] | None:
    """The outcome of the last set-up under today's settings, if nothing that it rests on has changed."""
    try:
        stamp = json.loads(_stamp_file(build).read_text())
        same = all(_changed_at(path) == then for path, then in stamp["watched"].items())
        # Their times say nothing: Julia touches a cache file whenever it loads it.
        return stamp if same and all(map(os.path.exists, stamp["files"])) else None
    except (OSError, ValueError, KeyError):
        return None


def worker_variables(build: str, progress: Callable[[str], None]) -> dict[str, str]:
    if (stamp := recorded(build)) is None:
        settings = _stamp_file(build)
        failed_at, reason = _failures.get(settings, (-math.inf, ""))
        if time.monotonic() - failed_at < _RETRY_SECONDS:
            raise UnavailableError(reason)
        try:
            stamp = _set_up(build, progress)
        except UnavailableError as error:
            _failures[settings] = time.monotonic(), str(error)
            raise
    return {**stamp["variables"], **_FIXED}


def _set_up(build: str, progress: Callable[[str], None]) -> dict[str, Any]:
    request = (build, own_julia(), home(), PACKAGE, juliacall_version())
    try:
        home().mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(home() / "setup.lock")
        while not _acquired(lock):
            progress("Waiting for another process, which is setting up Julia")
        try:
            if (stamp := recorded(build)) is None:
                stamp = _run_installer(request, progress)
                stamp["watched"] = {path: _changed_at(path) for path in stamp["watched"]}
                _stamp_file(build).write_text(json.dumps(stamp))
            return stamp
        finally:
            lock.release()
    except OSError as error:
        raise UnavailableError(f"Julia cannot be set up in {home()}: {error}.") from None


def _acquired(lock: filelock.BaseFileLock) -> bool:
    try:
        lock.acquire(timeout=2)
    except filelock.Timeout:
        return False
    return True


def _run_installer(request: tuple[Any, ...], progress: Callable[[str], None]) -> dict[str, Any]:
    installer = Worker("adbench.backends.julia.installer")
    try:
        return installer.ask("install", *request, timeout=math.inf, progress=progress)
    except UnavailableError:
        raise
    except BackendError as error:
        raise UnavailableError(f"Setting up Julia failed. {error} Its log is in {home()}.") from None
    finally:
        installer.kill()


def _stamp_file(build: str) -> Path:
    chosen = {
        name: text
        for name, text in os.environ.items()
        if name in _SETTINGS or name.startswith("PYTHON_JULIAPKG_")
    }
    patterns = ["Project.toml", "src/*.jl", *(["ext/*.jl"] if build in RIVAL_PACKAGES else [])]
    sources = [path.read_bytes() for pattern in patterns for path in sorted(PACKAGE.glob(pattern))]
    facts = (
        sorted(chosen.items()),
        own_julia(),
        shutil.which("julia"),
        juliacall_version(),
        str(PACKAGE),
        build,
    )
    return home() / f"ready-{_digest((facts, sources))}.json"


def _changed_at(path: str) -> int | None:
    return os.stat(path).st_mtime_ns if os.path.exists(path) else None


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
