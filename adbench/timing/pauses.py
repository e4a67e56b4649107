"""What garbage collections and other pauses cost an entrant in a long run.

The rounds cannot tell. They are shorter than the time between two full collections, and in a shared
process one entrant is stopped for the garbage of another. So an entrant that may pause also runs alone.
"""

from adbench.timing.clocks import LONG_PAUSE_SECONDS, Batch, Entrant, Pauses

_SLICE_SECONDS = 0.02
# Below both of these, in the rounds, an entrant is taken to have no pauses worth a run of their own.
_LEAST_SHARE, _LEAST_BYTES_PER_SECOND = 0.02, 20e6
# Once its cycles have lasted this long in all, another would add little.
_ENOUGH_SECONDS = 1.0


def in_a_long_run(entrant: Entrant, patience: float) -> Pauses:
    """Over whole cycles, from the end of one long pause to the end of a later one.

    If no long pause comes for `patience` seconds, the short ones of that stretch are all that counts.
    """
    seen = Pauses.of(entrant.batches)
    allocates = entrant.allocated > _LEAST_BYTES_PER_SECOND * entrant.per_call
    # A slow entrant's own calls were long enough to hold their pauses.
    if not (allocates or seen.share > _LEAST_SHARE) or 4 * entrant.per_call > patience:
        return seen
    calls = entrant.calls_in(_SLICE_SECONDS)
    stretch, paused = _until_a_long_pause(entrant, calls, patience)
    cycles: list[Batch] = []
    while paused and _length(cycles) < min(_ENOUGH_SECONDS, patience):
        stretch, paused = _until_a_long_pause(entrant, calls, patience)
        cycles += stretch
    return Pauses.of(cycles or stretch)


def _until_a_long_pause(entrant: Entrant, calls: int, patience: float) -> tuple[list[Batch], bool]:
    stretch: list[Batch] = []
    give_up = entrant.spent + patience
    while entrant.spent < give_up:
        stretch.append(entrant.batch(calls, warmed=True))
        if stretch[-1].paused > LONG_PAUSE_SECONDS:
            return stretch, True
    return stretch, False


def _length(batches: list[Batch]) -> float:
    return sum(batch.working + batch.paused for batch in batches)
