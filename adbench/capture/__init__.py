"""From a Python function to a program. Knows NumPy and SciPy, and no backend."""

from adbench.capture.recording import capture

__all__ = ["capture"]
