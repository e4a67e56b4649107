"""Which files capture rewrites and follows. Whom an error is blamed on is `problem.authorship`'s question."""

import functools
import importlib.util
import os
import sysconfig

from adbench.problem.authorship import is_users_file


@functools.cache
def _translated_folders() -> tuple[str, ...]:
    specs = [importlib.util.find_spec(name) for name in ("numpy", "scipy", "pandas", "adbench")]
    return tuple(os.path.dirname(spec.origin) + os.sep for spec in specs if spec and spec.origin)


@functools.cache
def is_followed(file: str) -> bool:
    """The user's files, and those of every installed package that has no translations of its own."""
    if is_users_file(file):
        return True
    if file.startswith((*_translated_folders(), "<frozen")):
        return False
    return "-packages" in file or not file.startswith(sysconfig.get_path("stdlib") + os.sep)
