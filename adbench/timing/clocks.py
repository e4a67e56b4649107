"""Clocks, and one entrant's batches on its clock."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from adbench.errors import BackendError
from adbench.workers.meters import Heap, Reading

# (calls, untimed calls to make first) -> what the timed calls took
Clock = Callable[[int, int], Reading]

# A pause this long, in seconds and in batches, is too rare for any affordable round to hold its fair share.
LONG_PAUSE_SECONDS, _LONG_PAUSE_BATCHES = 0.05, 5
MOST_CALLS = 10**8
# Refilling the caches takes a few milliseconds at most, which a call this long does not notice.
_LONG_CALL_SECONDS = 0.05


@dataclass(frozen=True)
class Batch:
    """The seconds of some calls, in two parts: `paused` is garbage collection and any other long pause."""

    working: float
    paused: float
    collecting: float  # the part of `paused` that the runtime says was garbage collection


@dataclass(frozen=True)
class Pauses:
    """What pauses add to a long run, as shares of the time between them."""

    share: float = 0.0
    collecting: float = 0.0

    @classmethod
    def of(cls, batches: list[Batch]) -> "Pauses":
        working = sum(batch.working for batch in batches)
        paused, collecting = sum(each.paused for each in batches), sum(each.collecting for each in batches)
        return cls(paused / working, collecting / working) if working else cls()

    @property
    def factor(self) -> float:
        return 1 + self.share

    @property
    def doubt(self) -> float:
        """On the logarithm of a time. The share rests on a few pauses, which differ by about a fifth."""
        return math.log(self.factor) / 5


@dataclass
class Entrant:
    clock: Clock
    # A round's number -> (calls, their working seconds)
    rounds: dict[int, tuple[int, float]] = field(default_factory=dict)
    batches: list[Batch] = field(default_factory=list)  # those of the rounds
    pauses: Pauses = Pauses()
    spent: float = 0.0
    lost: float = 0.0
    per_call: float = math.inf  # working seconds
    allocated: float = math.nan  # bytes per call, in the latest batch
    cut_short: bool = False

    @property
    def samples(self) -> dict[int, float]:
        """Seconds per call in each round, with the round's fair share of the pauses."""
        return {
            number: self.pauses.factor * seconds / calls for number, (calls, seconds) in self.rounds.items()
        }

    @property
    def gc_fraction(self) -> float:
        return self.pauses.collecting / self.pauses.factor

    def batch(self, calls: int, *, warmed: bool = False) -> Batch:
        """Unless it is `warmed`, a few untimed calls refill the caches that other entrants have emptied."""
        lead_in = 0 if warmed or self.per_call > _LONG_CALL_SECONDS else max(1, min(calls // 8, 8))
        reading = self.clock(calls, lead_in)
        if not 0 <= reading.seconds < math.inf:
            raise BackendError(f"Its clock read {reading.seconds} seconds.", "error")
        with_lead_in = reading.seconds * (1 + lead_in / calls)
        self.spent += with_lead_in
        self.lost += with_lead_in * reading.lost_share
        self.allocated = reading.heap.allocated_bytes / calls
        seconds = reading.seconds * (1 - reading.lost_share)
        collecting = min(reading.heap.collecting_seconds * (1 - reading.lost_share), seconds)
        working, usual = max(seconds - collecting, 1e-9), calls * self.per_call
        if self.rounds and working - usual > max(LONG_PAUSE_SECONDS, _LONG_PAUSE_BATCHES * usual):
            working = usual
        return Batch(working, max(seconds - working, 0.0), collecting)

    def calls_in(self, seconds: float) -> int:
        return max(1, min(round(seconds / self.per_call), MOST_CALLS))

    def add(self, number: int, calls: int, seconds: float) -> None:
        calls_before, seconds_before = self.rounds.get(number, (0, 0.0))
        self.rounds[number] = calls_before + calls, seconds_before + seconds


def wall_clock(step: Callable[[], object], heap: Callable[[], Heap] = Heap) -> Clock:
    """A clock in this process, around whole calls of `step`. `heap` reads the totals of its runtime."""

    def clock(calls: int, lead_in: int) -> Reading:
        for _ in range(lead_in):
            step()
        before = heap()
        start = time.perf_counter()
        for _ in range(calls):
            step()
        return Reading(time.perf_counter() - start, 0.0, heap().since(before))

    return clock
