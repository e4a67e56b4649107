import os
import signal
import sys

import numpy as np

import adbench

LIMITS = {"dim": (1, 50), "trouble": (0, 3)}


def loglik(x, data):
    return -0.5 * np.sum((data["y"] - x[0]) ** 2) - 0.5 * np.sum(x**2)


def gradient(x, data):
    slope = -x
    slope[0] += np.sum(data["y"] - x[0])
    return slope


def problem(dim=2, trouble=0):
    """A normal mean <img src=x onerror=alert(1)>"""
    print("a stray print must not confuse the server")
    # These strike only once the request has been accepted.
    if "adbench.api.runner" in sys.argv:
        if trouble == 1:
            os.kill(os.getpid(), signal.SIGSEGV)
        if trouble == 2:
            raise ValueError("<b>no luck</b>")
        if trouble == 3:
            sum(range(10**15))  # never ends, and never lets go of the interpreter
    return adbench.LogDensity(
        loglik, {"y": np.array([1.0, 2.0]), "file": "y.csv"}, dim=dim, gradient=gradient
    )
