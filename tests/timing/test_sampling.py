"""The sampler, on simulated clocks. Nothing here depends on how fast the tests run."""

import itertools
import math

import numpy as np
import pytest

from adbench.errors import BackendError
from adbench.timing.clocks import wall_clock
from adbench.timing.sampling import busy_warning, sample
from adbench.workers.meters import Heap, Reading


class Machine:
    def __init__(self, seed=0, noise=0.02, drift=0.0, taken=0.0):
        self.rng = np.random.default_rng(seed)
        self.noise, self.drift, self.taken = noise, drift, taken
        self.now, self.phase, self.log = 0.0, self.rng.uniform(0, 7), []

    def clock(self, per_call, name="", pause=0.0, every=1):
        made = 0

        def run(calls, lead_in):
            nonlocal made
            slowdown = math.exp(self.drift * math.sin(3 * self.now + self.phase))
            seconds = calls * per_call * slowdown * self.rng.lognormal(0, self.noise)
            seconds += pause * ((made + calls) // every - made // every)
            made += calls
            share = self.rng.uniform(0, 2 * self.taken)
            self.now += seconds / (1 - share)
            self.log.append((name, seconds))
            return Reading(seconds / (1 - share), share)

        return run

    def sample(self, budget=math.inf, **costs):
        return sample({name: self.clock(cost, name) for name, cost in costs.items()}, budget=budget)


FIVE = {"a": 4e-8, "b": 35e-6, "c": 48e-6, "d": 175e-6, "e": 2e-3}


def test_a_clear_ranking_settles_in_about_a_second():
    machine = Machine()
    sampling = machine.sample(**FIVE)
    assert machine.now < 1.1
    assert {name: time.middle for name, time in sampling.times().items()} == pytest.approx(FIVE, rel=0.03)
    assert busy_warning(sampling) == ""


def test_batches_are_long_interleaved_and_shuffled():
    machine = Machine()
    machine.sample(**FIVE)
    batches = machine.log[-100:]
    passes = [tuple(name for name, _ in batches[start : start + 5]) for start in range(0, 100, 5)]
    assert all(sorted(each) == sorted(FIVE) for each in passes)
    assert len(set(passes)) > 10
    assert min(seconds for _, seconds in batches) > 0.005


@pytest.mark.parametrize("noise", [0.005, 0.05, 0.25])
def test_the_same_work_entered_twice_ties_19_times_in_20(noise):
    ties = 0
    for seed in range(60):
        machine = Machine(seed, noise, drift=0.3)
        layout = machine.rng.lognormal(0, 0.02)
        ties += machine.sample(a=50e-6, twin=50e-6 * layout).ratio("a", "twin").is_tie
    assert ties >= 57


def test_a_fifth_slower_is_no_tie():
    for seed in range(20):
        assert not Machine(seed, noise=0.05, drift=0.3).sample(a=50e-6, b=60e-6).ratio("b", "a").is_tie


def test_ratios_repeat_on_a_machine_that_drifts_and_is_shared():
    runs = [Machine(seed, noise=0.1, drift=0.3, taken=0.3).sample(**FIVE).times() for seed in range(5)]
    for one, other in itertools.combinations(FIVE, 2):
        ratios = np.array([run[one].middle / run[other].middle for run in runs])
        assert ratios == pytest.approx(FIVE[one] / FIVE[other], rel=0.1)


def test_rare_collections_are_charged_to_the_entrant_that_causes_them():
    machine = Machine()
    clocks = {"tidy": machine.clock(50e-6), "littering": machine.clock(50e-6, pause=0.025, every=1000)}
    times = sample(clocks).times()
    assert times["littering"].middle == pytest.approx(75e-6, rel=0.12)
    assert times["tidy"].middle == pytest.approx(50e-6, rel=0.03)


def test_one_off_work_in_the_first_batch_is_not_timed():
    steady, first = Machine().clock(1e-6), iter([0.4])
    sampling = sample({"a": lambda calls, lead_in: Reading(steady(calls, 0).seconds + next(first, 0))})
    assert max(sampling.entrants["a"].samples.values()) < 1.1e-6


def test_time_lost_to_other_processes_is_left_out_and_reported():
    sampling = Machine(taken=0.4).sample(a=50e-6, b=90e-6)
    assert sampling.times()["a"].middle == pytest.approx(50e-6, rel=0.03)
    assert "too busy" in busy_warning(sampling) and "of the core" in busy_warning(sampling)


def test_sampling_ends_with_a_warning_when_the_noise_is_too_great():
    machine = Machine(noise=0.9)
    sampling = machine.sample(a=50e-6, b=55e-6)
    assert machine.now < 6
    assert "uncertain" in busy_warning(sampling)


@pytest.mark.parametrize(("seconds", "rounds"), [(2.0, 3), (25.0, 1)])
def test_a_slow_entrant_is_cut_short_and_the_others_go_on(seconds, rounds):
    machine = Machine()
    sampling = machine.sample(budget=60, quick=50e-6, other=90e-6, slow=seconds)
    slow = sampling.entrants["slow"]
    assert slow.cut_short and len(slow.rounds) == rounds and slow.spent < 60
    assert len(sampling.entrants["quick"].rounds) >= 10
    assert sampling.times()["slow"].middle == pytest.approx(seconds, rel=0.1)
    assert not sampling.ratio("slow", "quick").is_tie


@pytest.mark.parametrize("good_batches", [0, 9])
def test_an_entrant_that_fails_is_dropped(good_batches):
    machine = Machine()
    steady, left = machine.clock(1e-5), iter(range(good_batches))

    def fragile(calls, lead_in):
        if next(left, None) is None:
            raise BackendError("gone", "crash")
        return steady(calls, lead_in)

    sampling = sample({"fragile": fragile, "sound": machine.clock(2e-5)})
    assert list(sampling.times()) == ["sound"]
    assert sampling.errors["fragile"].cause == "crash"


def test_one_stall_of_the_machine_is_charged_to_nobody():
    steady, stalls = Machine().clock(50e-6), iter([0] * 12 + [0.3])
    sampling = sample({"a": lambda calls, lead_in: Reading(steady(calls, 0).seconds + next(stalls, 0))})
    assert sampling.times()["a"].middle == pytest.approx(50e-6, rel=0.03)


def test_long_pauses_that_recur_are_in_the_time():
    machine = Machine(0)
    sampling = sample({"tidy": machine.clock(50e-6), "pausing": machine.clock(50e-6, pause=0.3, every=1500)})
    assert sampling.times()["pausing"].middle == pytest.approx(50e-6 + 0.3 / 1500, rel=0.1)
    assert sampling.entrants["pausing"].gc_fraction == 0
    assert not sampling.ratio("pausing", "tidy").is_tie


@pytest.mark.parametrize("per_call", [1e-4, 2e-3, 8e-3, 0.03])
def test_caches_that_another_entrant_emptied_are_refilled_off_the_clock(per_call):
    last = [None]

    def clock(name, refill):
        def run(calls, lead_in):
            cold, last[0] = last[0] != name and not lead_in, name
            return Reading(calls * per_call + cold * refill)

        return run

    times = sample({"large": clock("large", 0.004), "small": clock("small", 0.0)}).times()
    assert times["large"].middle == pytest.approx(times["small"].middle, rel=0.01)


def test_a_wall_clock_leaves_out_the_garbage_of_its_lead_in():
    made = []
    clock = wall_clock(lambda: made.append(1), lambda: Heap(0.1 * len(made), 100 * len(made)))
    heap = clock(2, 1).heap
    assert (heap.collecting_seconds, heap.allocated_bytes) == pytest.approx((0.2, 200))


class SharedHeap:
    """One collector for several entrants: it stops whichever of them fills the heap."""

    def __init__(self, filled):
        self.filled = filled

    def clock(self, per_call, garbage):
        def run(calls, lead_in):
            collections, self.filled = divmod(self.filled + calls * garbage, 1e9)
            return Reading(
                calls * per_call + 0.25 * collections, 0.0, Heap(0.25 * collections, calls * garbage)
            )

        return run


@pytest.mark.parametrize("filled", [0, 0.5e9, 0.8e9, 0.9999e9])
def test_collections_rarer_than_the_rounds_are_charged_to_whoever_made_the_garbage(filled):
    heap = SharedHeap(filled)
    sampling = sample({"littering": heap.clock(50e-6, 100_000), "tidy": heap.clock(60e-6, 16)})
    littering, times = sampling.entrants["littering"], sampling.times()
    assert times["littering"].middle == pytest.approx(75e-6, rel=0.03)
    assert times["tidy"].middle == pytest.approx(60e-6, rel=0.03)
    assert (littering.allocated, littering.gc_fraction) == pytest.approx((100_000, 1 / 3), rel=0.05)


def test_doubt_about_collections_widens_the_ratio_and_is_not_blamed_on_the_machine():
    heap = SharedHeap(0)
    sampling = sample({"littering": heap.clock(50e-6, 300_000), "tidy": heap.clock(60e-6, 16)})
    assert sampling.ratio("littering", "tidy").spread > 0.12
    assert busy_warning(sampling) == ""
