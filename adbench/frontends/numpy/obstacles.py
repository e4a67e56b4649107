"""Say which library call is in the way, when capture stops somewhere inside a library's own code."""

import traceback
from typing import Any

from adbench.errors import AdbenchError, UntranslatableError
from adbench.frontends.numpy.calls import LIBRARY_ENTRIES
from adbench.frontends.numpy.following import is_followed, is_followed_if_traced
from adbench.frontends.numpy.registry import public_name
from adbench.problem.authorship import is_users_file


def with_library_call(refusal: AdbenchError, raised: BaseException) -> AdbenchError:
    """The refusal, which now names the call on the user's line if `raised` came from inside that call."""
    name, inside = None, False
    for frame, _ in traceback.walk_tb(raised.__traceback__):
        file = frame.f_code.co_filename
        if is_users_file(file):
            name, inside = None, False
        elif name is None and frame.f_code in LIBRARY_ENTRIES:
            name = _name(frame.f_locals["function"], frame.f_locals["args"])
        inside = inside or (name is not None and (is_followed(file) or is_followed_if_traced(file)))
    if not (inside and isinstance(refusal, UntranslatableError)):
        return refusal
    line, separator, rest = str(refusal).partition(": ")
    refusal.args = (f"{line}{separator}The call to `{name}` is in the way. Inside it: {rest}",)
    return refusal


def _name(function: Any, args: tuple[Any, ...]) -> str:
    """A method is named after the object that it was called on, and not after the class that defines it."""
    if not (args and hasattr(type(args[0]), function.__name__) and "." in function.__qualname__):
        return public_name(function)
    owner = vars(args[0]).get("dist", args[0]) if hasattr(args[0], "__dict__") else args[0]
    is_distribution = hasattr(owner, "_parse_args") and type(owner).__module__.startswith("scipy.")
    label = f"scipy.stats.{owner.name}" if is_distribution else type(args[0]).__name__
    return label if function.__name__ in ("__init__", "__call__") else f"{label}.{function.__name__}"
