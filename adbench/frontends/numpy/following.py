"""Which files capture rewrites and follows. Whom an error is blamed on is `problem.authorship`'s question."""

import functools
import importlib.util
import os
import sys
import sysconfig

from adbench.problem.authorship import is_users_file

_FRONT_END = os.path.join(os.path.dirname(__file__), "")
_TRANSLATIONS = os.path.join(_FRONT_END, "library", "")
_ADAPTER = os.path.join(_TRANSLATIONS, "arguments.py")
# Not the solvers: a call to one means its solution, and not the steps that lead there.
_SCIPY_FORMULAS = ("stats", "special", "linalg", "signal", "spatial", "_lib", "_external")


@functools.cache
def _folder(package: str) -> tuple[str, ...]:
    spec = importlib.util.find_spec(package)
    return (os.path.join(os.path.dirname(spec.origin), ""),) if spec and spec.origin else ()


@functools.cache
def is_followed(file: str) -> bool:
    """The user's files, and those of every installed package that has no translations of its own."""
    if is_users_file(file):
        return True
    if file.startswith(sum(map(_folder, ("numpy", "scipy", "pandas", "adbench")), ("<frozen",))):
        return False
    return "-packages" in file or not file.startswith(sysconfig.get_path("stdlib") + os.sep)


@functools.cache
def is_followed_if_traced(file: str) -> bool:
    """SciPy's Python code. A call on data alone runs as it is."""
    return any(file.startswith(os.path.join(*_folder("scipy"), part, "")) for part in _SCIPY_FORMULAS)


def is_in_composite() -> bool:
    """Whether the translation that asks was called by another translation or by SciPy, and not by the user.

    What a formula of ours or of SciPy's does at an edge is ours to get right. The user's is only measured.
    """
    frame = sys._getframe(2)
    while frame.f_back is not None:
        file = frame.f_code.co_filename
        if file.startswith(_TRANSLATIONS) and file != _ADAPTER:
            return True
        if not file.startswith(_FRONT_END):
            return is_followed_if_traced(file)
        frame = frame.f_back
    return False
