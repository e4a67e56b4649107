"""Whose code a file holds. Messages blame the user's code alone, and workers get copies of it."""

import functools
import os
import site
import sys
import sysconfig
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
# The built-in problems stand in for a user's, wherever adbench is installed.
_PROBLEMS = os.path.join(_PACKAGE, "problems", "")
_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in (
        *map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        _PACKAGE,
    )
)


@functools.cache
def is_users_file(file: str) -> bool:
    """False for Python's own files, adbench's, and those of every installed package."""
    if file.startswith(_PROBLEMS):
        return True
    installed = {"site-packages", "dist-packages"}.intersection(file.split(os.sep))
    is_compiled = file.endswith((".pyx", ".pxi", ".pxd"))  # tracebacks give these without their folder
    return not (installed or is_compiled or file.startswith((*_LIBRARIES, "<frozen")))


def is_users_module(module: Any) -> bool:
    """Whether a worker may be unable to import `module`, or may hold an older version of it."""
    # Read from the namespace, since some modules answer for any attribute or load on first use.
    namespace = getattr(module, "__dict__", {})
    name, file = namespace.get("__name__", ""), namespace.get("__file__")
    if name == "__main__":
        return True
    package = name.partition(".")[0]
    if package == "adbench" or not isinstance(file, str) or not file.endswith(".py"):
        return False
    return is_users_file(file) and is_users_file(getattr(sys.modules.get(package), "__file__", None) or file)
