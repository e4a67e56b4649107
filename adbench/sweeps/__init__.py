"""One comparison at each of several sizes: which backend is fastest where?"""

from adbench.sweeps.running import SweepResult, run

__all__ = ["SweepResult", "run"]
