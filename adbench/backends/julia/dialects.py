"""What sets apart the Julia that each library's skilled user writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Dialect:
    library: str
    # Operations go on a tape, so each operation on arrays should be one instruction.
    records: bool = False
    # The tape is recorded once, so a choice is made afresh only if it is arithmetic.
    replays: bool = False
    # The library differentiates through writes to an array.
    mutates: bool = True
    # A number that carries derivatives has a type of its own.
    wraps_numbers: bool = True
    # A loop over numbers is faster than operations on arrays, each of which allocates.
    loops: bool = False
    # The names that it takes from its own module in julia/ext, in place of the usual ones.
    homes: Mapping[str, str] = field(default_factory=dict)


_PLAIN = "betaln inverse lgamma log_softmax over pow solve"
_MOONCAKE = f"{_PLAIN} argsort sort"
_ZYGOTE = (
    f"{_PLAIN} acos acosh asin atanh buffer concatenate cos entries expand gammainc gammaincc log "
    "log10 log1p log2 lower_cholesky on_integers pack polygamma replaced scatter_add sin sqrt tan unfilled"
)
_REVERSEDIFF = Dialect("ReverseDiff", records=True)

DIALECTS = {
    "forwarddiff": Dialect("ForwardDiff", loops=True),
    "reversediff": _REVERSEDIFF,
    "reversediff-compiled": replace(_REVERSEDIFF, replays=True),
    "mooncake": Dialect(
        "Mooncake",
        wraps_numbers=False,
        loops=True,
        homes=dict.fromkeys(_MOONCAKE.split(), ".MooncakePrelude"),
    ),
    "zygote": Dialect(
        "Zygote", wraps_numbers=False, mutates=False, homes=dict.fromkeys(_ZYGOTE.split(), ".ZygotePrelude")
    ),
}
EVERY_LIBRARY = "ForwardDiff ReverseDiff Mooncake Zygote"
