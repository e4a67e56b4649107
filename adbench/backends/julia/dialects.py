"""What sets apart the Julia that each library's skilled user writes."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Dialect:
    library: str
    # Operations go on a tape, so each operation on arrays should be one instruction.
    records: bool = False
    # The tape is recorded once, so a choice is made afresh only if it is arithmetic.
    replays: bool = False
    # The library differentiates through writes to an array.
    mutates: bool = True


FORWARDDIFF = Dialect("ForwardDiff")
REVERSEDIFF = Dialect("ReverseDiff", records=True)

DIALECTS = {
    "forwarddiff": FORWARDDIFF,
    "reversediff": REVERSEDIFF,
    "reversediff-compiled": replace(REVERSEDIFF, replays=True),
}
