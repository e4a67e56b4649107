"""The server's two kinds of child process, `intake` and `runner`.

The server runs no user's code and parses no body itself. So its answers stay quick, and a function that
hangs or crashes costs one child, which is replaced.
"""

import functools
import traceback
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from adbench.errors import AdbenchError, InputError
from adbench.workers.process import Worker

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


def living(child: Worker | None, module: str) -> Worker:
    """`child` if it lives, or else a new one."""
    return child if child and child.responsive() else Worker(f"{__package__}.{module}", shares_output=True)


def explained(method: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer]:
    """For a child's methods: a fault of ours goes to the server's log, and its client gets a sentence."""

    @functools.wraps(method)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Answer:
        try:
            return method(*arguments, **keywords)
        except AdbenchError:
            raise
        except MemoryError:
            raise InputError("Memory ran out. Ask for smaller sizes or less data.") from None
        except Exception as error:
            traceback.print_exc()
            said = f"{type(error).__name__}: {error}"
            raise AdbenchError(f"adbench has a fault ({said}). The server's log has the traceback.") from None

    return call
