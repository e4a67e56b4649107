import sys
import time

import numpy as np
import pytest

from adbench.workers.meters import MemoryRise, Stopwatch


def test_sleeping_is_not_counted_as_lost():
    watch = Stopwatch()
    time.sleep(0.5)
    wall, lost = watch.read()
    assert wall - lost >= 0.45


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset a process's peak")
def test_the_rise_in_memory_is_a_peak_and_leaves_out_earlier_peaks():
    np.ones(30_000_000)
    rise = MemoryRise()
    np.ones(10_000_000)
    assert 70e6 < rise.read() < 120e6
