"""The only two derivative rules that adbench adds to a library."""

from typing import Any, TypeVar

T = TypeVar("T")


def scale_gradient(v: T, factor: Any) -> T:
    """Return `v`. Derivatives of every order treat it as `v0 + factor * (v - v0)`, with `v0` held."""
    return v


def stop_gradient(v: T) -> T:
    """Return `v`. Derivatives of every order treat it as a constant."""
    return v
