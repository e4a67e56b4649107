"""`scipy.signal`, with which time series are filtered without a Python loop."""

from typing import Any

import numpy as np
from scipy import signal

from adbench.frontends.numpy.calls import steps
from adbench.frontends.numpy.library.arguments import converted, translation
from adbench.frontends.numpy.library.numerics import convolve, convolved
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import asarray


@translation(signal.lfilter)
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    b, a, x = (np.atleast_1d(converted(each, float)) for each in (b, a, x))
    if x.ndim != 1:
        refuse("`scipy.signal.lfilter` of a matrix", "Filter each row in a loop.")
    b, feedback, order = b / a[0], a[1:] / a[0], max(len(a), len(b)) - 1
    # The moving average is one array operation, and what is left of it after the last step joins the state.
    driven = np.pad(convolved(x, b, 0, len(x) + len(b) - 1), (0, order + 1 - len(b)))
    if zi is not None:
        driven = driven + np.pad(asarray(zi), (0, len(x)))
    weights = list(feedback)
    recent: list[Any] = [0.0] * len(weights)
    outputs = []
    for at in steps(range(len(x) if weights else 0)):
        output = driven[at]
        for weight, earlier in zip(weights, recent):
            output = output - weight * earlier
        recent = [output, *recent[:-1]]
        outputs.append(output)
    y = asarray(outputs) if weights else driven[: len(x)]
    if zi is None:
        return y
    owed = convolved(y, feedback, len(x) - 1, len(weights)) if weights else np.zeros(0)
    return y, driven[len(x) :] - np.pad(owed, (0, order - len(weights)))


@translation(signal.convolve, signal.fftconvolve)
def convolve_signals(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Any:
    a, v = asarray(in1), asarray(in2)
    if a.ndim != 1:
        refuse("A convolution in several dimensions", "Convolve each row, or add shifted slices.")
    return convolved(a, v, (len(v) - 1) // 2, len(a)) if mode == "same" else convolve(a, v, mode)
