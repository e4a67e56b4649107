import pytest

from adbench.timing import estimates
from adbench.timing.pace import Pace
from adbench.workers import machine


@pytest.fixture(autouse=True)
def own_history(monkeypatch, tmp_path):
    monkeypatch.setenv(machine.CACHE_VARIABLE, str(tmp_path))


def range_at(reading):
    pace = Pace([])
    pace.readings = [reading] * 10
    return pace.range()


def test_a_run_in_a_slow_spell_reaches_back_to_the_quick_ones():
    assert range_at(1.0) == (1.0, 1.0)
    assert range_at(1.6) == pytest.approx((1 / 1.6, 1.0))
    assert range_at(1.0) == pytest.approx((1.0, 1.6))


def test_the_range_widens_the_interval_on_its_own_side():
    samples = {"a": dict.fromkeys(range(10), 16.0)}
    steady, slowed = (estimates.times(samples, pace=pace)["a"] for pace in ((1.0, 1.0), (1 / 1.6, 1.0)))
    assert slowed.low < 10 < steady.low
    assert (slowed.middle, slowed.high) == (steady.middle, steady.high)


def test_a_damaged_history_is_replaced(tmp_path):
    range_at(1.0)
    (file,) = (tmp_path / "pace").iterdir()
    file.write_text("not a number")
    assert range_at(2.0) == (1.0, 1.0)
    assert range_at(1.0) == pytest.approx((1.0, 2.0))


def test_reading_leaves_the_threads_cores_as_they_were():
    cores = machine.cores()
    pace = Pace(cores[-1:])
    pace.read()
    assert machine.cores() == cores and pace.readings[0] > 0
