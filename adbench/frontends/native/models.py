"""What the front ends for modelling libraries share."""

import contextlib
import importlib.util
from collections.abc import Iterator

from adbench.errors import AdbenchError, InputError, UserCodeError
from adbench.frontends.origin import located, raised_at


def require_extra(extra: str, *packages: str) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise InputError(f"from_{extra} needs {package}. Run `pip install {package}`.")


@contextlib.contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Report what a model raises as the user's error, with its line."""
    try:
        yield
    except AdbenchError:
        raise
    except Exception as error:
        raise UserCodeError(
            located(f"{name} raised {type(error).__name__}: {error}", raised_at(error))
        ) from error
