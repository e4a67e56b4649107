"""`numpy.fft` and `scipy.fft`, from the primitives `fft`, `rfft` and `irfft` along the last axis."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
import scipy.linalg

from adbench.frontends.numpy.library.arguments import converted, known, refuse_argument, translation
from adbench.frontends.numpy.library.complex_arrays import linear
from adbench.frontends.numpy.library.complexes import as_complex_array, is_complex, joined, rule
from adbench.frontends.numpy.tracer import apply, asarray

Transform = Callable[..., Any]


def _fitted(a: Any, size: int) -> Any:
    """Cut or padded with zeros along the last axis."""
    missing = size - a.shape[-1]
    return a[..., :size] if missing <= 0 else np.concatenate([a, np.zeros((*a.shape[:-1], missing))], -1)


def _scaled(a: Any, size: int, norm: str | None, inverse: bool, undone: float = 0.0) -> Any:
    """`undone` is the power of the size that `a` has been divided by already."""
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'Invalid norm value {norm}; should be "backward", "ortho" or "forward".')
    power = (0.5 if norm == "ortho" else float((norm == "forward") != inverse)) - undone
    return a / size**power if power else a


def _along_one_axis(transform: Transform) -> Transform:
    def on_axis(a: Any, n: Any = None, axis: int = -1, norm: str | None = None, workers: Any = None) -> Any:
        a = as_complex_array(a) if is_complex(a) else converted(a, float)
        n = known(n, "The length of a Fourier transform")
        if n is not None and n < 1:
            raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
        return np.moveaxis(transform(np.moveaxis(a, axis, -1), n and int(n), norm), -1, axis)

    return on_axis


@_along_one_axis
def fft(a: Any, n: int | None, norm: str | None) -> Any:
    a = as_complex_array(_fitted(a, n := n or a.shape[-1]))
    return _scaled(joined(*apply("fft", a.real, a.imag)), n, norm, inverse=False)


@_along_one_axis
def ifft(a: Any, n: int | None, norm: str | None) -> Any:
    """With its parts exchanged, the transform is its own inverse."""
    a = as_complex_array(_fitted(a, n := n or a.shape[-1]))
    return _scaled(joined(*apply("fft", a.imag, a.real)[::-1]), n, norm, inverse=True)


@_along_one_axis
def rfft(a: Any, n: int | None, norm: str | None) -> Any:
    return _scaled(joined(*apply("rfft", _fitted(a, n := n or a.shape[-1]))), n, norm, inverse=False)


@_along_one_axis
def irfft(a: Any, n: int | None, norm: str | None) -> Any:
    a = as_complex_array(_fitted(a, (n := n or 2 * (a.shape[-1] - 1)) // 2 + 1))
    return _scaled(apply("irfft", a.real, a.imag, size=n), n, norm, inverse=True, undone=1.0)


def _along_several(last: Transform, others: Transform, usual: tuple[int, ...] | None) -> Transform:
    def on_axes(
        a: Any, s: Any = None, axes: Any = usual, norm: str | None = None, workers: Any = None
    ) -> Any:
        axes = range(-(np.ndim(a) if s is None else len(s)), 0) if axes is None else axes
        sizes = [None if size == -1 else size for size in ([None] * len(axes) if s is None else s)]
        stages = [(others, size, axis) for size, axis in zip(sizes, axes, strict=True)]
        stages[-1] = (last, *stages[-1][1:])
        for transform, size, axis in stages if last is irfft else stages[::-1]:
            a = transform(a, size, axis, norm)
        return a

    return on_axes


def _shift(sign: int) -> Transform:
    def shift(x: Any, axes: Any = None) -> Any:
        x = asarray(x)
        axes = range(x.ndim) if axes is None else np.atleast_1d(axes).tolist()
        return np.roll(x, [sign * (x.shape[axis] // 2) for axis in axes], tuple(axes))

    return shift


def _register(name: str, transform: Transform) -> None:
    for module in (np.fft, scipy.fft):
        translation(getattr(module, name))(transform)


for _name, _last, _others in (
    ("fft", fft, fft),
    ("ifft", ifft, ifft),
    ("rfft", rfft, fft),
    ("irfft", irfft, ifft),
):
    _register(_name, _last)
    _register(f"{_name}2", _along_several(_last, _others, (-2, -1)))
    _register(f"{_name}n", _along_several(_last, _others, None))
for _name, _sign in (("fftshift", 1), ("ifftshift", -1)):
    _register(_name, _shift(_sign))
    for _module in (np.fft, scipy.fft):
        rule(getattr(_module, _name))(linear(getattr(_module, _name)))


def _cosine_weights(size: int, norm: str | None, inverse: bool) -> np.ndarray:
    first = math.sqrt(0.5) if norm == "ortho" else 0.5 if inverse else 1.0
    scale = _scaled(2.0, 2 * size, norm, inverse)
    return scale * np.r_[first, np.ones(size - 1)] * np.exp(-0.5j * np.pi * np.arange(size) / size)


def _cosine(inverse: bool) -> Transform:
    """The transform of type 2 or its inverse, through a Fourier transform of twice the length."""

    @_along_one_axis
    def transform(a: Any, n: int | None, norm: str | None) -> Any:
        a = _fitted(a, n := n or a.shape[-1])
        weights = _cosine_weights(n, norm, inverse)
        return (fft(a * weights, 2 * n)[..., :n] if inverse else rfft(a, 2 * n)[..., :n] * weights).real

    def cosine(x: Any, type: int = 2, n: Any = None, axis: int = -1, norm: str | None = None) -> Any:
        if type != 2:
            refuse_argument("A discrete cosine transform", f"type={type}")
        return transform(asarray(x), n, axis, norm)

    return cosine


translation(scipy.fft.dct)(_cosine(inverse=False))
translation(scipy.fft.idct)(_cosine(inverse=True))


@translation(scipy.linalg.solve_circulant)
def solve_circulant(c: Any, b: Any) -> Any:
    c, b = asarray(c), asarray(b)
    if c.ndim != 1:
        refuse_argument(scipy.linalg.solve_circulant, "a stack of matrices")
    return irfft(rfft(b.T) / rfft(c), len(c)).T
