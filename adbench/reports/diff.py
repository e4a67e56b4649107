"""What changed from one run to another: the function, verdicts, times and the environment."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from adbench.errors import InputError
from adbench.reports import jsonform, sameness
from adbench.reports.content import facts
from adbench.tables import formatting
from adbench.tables.result import Result
from adbench.timing.estimates import Interval

# A change in time below this share is not worth a failed build, however sure it is.
THRESHOLD = 0.10
# One machine can drift by this factor from one run to the next. Within a run, all rows drift together.
_DRIFT = 2.0
# The environment's entries that say what work was done, and with what.
_WORK = ("versions.", "source_hash", "data_hash", "threads", "dim", "sizes.")
# What differs between two runners of one CI service, whose times can still be compared.
_INCIDENTAL = {"host", "system", "memory_bytes"}
# From best to worst. A verdict that moves along it is a regression.
_STANDING = {"correct": 0, "unverified": 1, "unsupported": 2, "unavailable": 2, "failed": 3, "wrong": 4}

_Pair = tuple[Any, Any]  # a summary row in the earlier run, and in the later


@dataclass(frozen=True)
class Change:
    """One backend and operator. A verdict is "" where that run has no such row."""

    backend: str
    operator: str
    verdict_before: str
    verdict_after: str
    cause: str
    seconds_before: float | None
    seconds_after: float | None
    time: str  # "slower" or "faster" if significant, "same" if not, and "" unless both were timed
    regression: bool

    @property
    def verdict_changed(self) -> bool:
        return bool(self.verdict_before and self.verdict_after) and self.verdict_before != self.verdict_after

    @property
    def factor(self) -> float:
        if not (self.seconds_before and self.seconds_after):
            return math.nan
        return self.seconds_after / self.seconds_before

    @property
    def time_in_words(self) -> str:
        return f"{formatting.ratio(max(self.factor, 1 / self.factor))} {self.time}"


@dataclass(frozen=True)
class Diff:
    """`environment` maps each entry that differs to its two values, None where a run lacks it.

    `function` says how the function changed, and is "" if it did not. That is a regression unless it is to be
    expected, from another problem, other sizes or other data.
    """

    before: str
    after: str
    rows: list[Change]
    environment: dict[str, tuple[str | None, str | None]]
    warnings: list[str]
    function: str
    function_regression: bool

    @property
    def exit_status(self) -> int:
        return int(self.function_regression or any(row.regression for row in self.rows))

    @property
    def answer(self) -> str:
        several = len({row.operator for row in self.rows}) > 1
        worse = [_describe(row, several) for row in self.rows if row.regression]
        moved = [
            _describe(row, several)
            for row in self.rows
            if row.verdict_changed or row.time not in ("", "same")
        ]
        timed = any(row.time for row in self.rows)
        rest = "; ".join(moved) or f"no verdict changed{', and no time changed significantly' * timed}"
        if worse:
            count = formatting.counted(len(worse), "regression")
            return f"{self.function} {count}: {'; '.join(worse)}.".lstrip()
        return f"{self.function} Apart from that, {rest}." if self.function else f"No regression: {rest}."

    def document(self) -> dict[str, Any]:
        """What `--json` prints."""
        return jsonform.plain(asdict(self) | {"answer": self.answer})


def diff(before: Result, after: Result, threshold: float = THRESHOLD) -> Diff:
    """Compare two runs row by row.

    A regression is a function that changed, a verdict that got worse, or a correct row that got slower on the
    same kind of processor, by more than `threshold` and by more than the machine's drift can explain.
    """
    if not 0 <= threshold < math.inf:
        raise InputError(f"The threshold must be a number of at least 0, but is {threshold}.")
    old, new = _rows(before), _rows(after)
    if not old.keys() & new.keys():
        raise InputError(
            f"Runs {before.run['id']} and {after.run['id']} have no backend and operator in common, "
            "so there is nothing to compare."
        )
    environment = _differences(before, after)
    moved = {name for name, values in environment.items() if None not in values}
    machine = [name.partition(".")[2] or name for name in environment if name.startswith("machine")]
    comparable = set(machine) <= _INCIDENTAL
    same_work = comparable and not any(name.startswith(_WORK) for name in moved)
    timed = {
        key: (old[key], new[key]) for key in old if key in new and old[key].seconds > 0 < new[key].seconds
    }
    # Where the work is the very same, a change among the rows can only be noise too.
    times = {key: _time(timed[key], [] if same_work else _peers(key, timed), 1 + threshold) for key in timed}
    rows = [_change(key, old.get(key), new.get(key), times.get(key, ""), comparable) for key in old | new]

    warnings = []
    if machine:
        then = "which can move the times" if comparable else "so no change in time counts as a regression"
        warnings.append(f"The machines differ in {formatting.listing(machine)}, {then}.")
    if any(row.time == "same" and max(row.factor, 1 / row.factor) > 1 + threshold for row in rows):
        warnings.append(
            f"A machine's speed can drift by {_DRIFT:g}× between runs, so a smaller change in time "
            "counts only if the work differs and the backend also moved against two or more others."
        )
    found = sameness.compare(before, after)
    if not found.points and moved & {"source_hash", "data_hash"}:
        warnings.append("The runs checked no point in common, so whether the function changed is not known.")
    if other_problem := before.run["problem"] != after.run["problem"]:
        warnings.append(f"The problems differ: {before.run['problem']} and {after.run['problem']}.")
    excuse = _other_input(moved)
    function = f"The function changed{excuse}: {found.change}." if found.change else ""
    unexpected = bool(function) and not (excuse or other_problem)
    return Diff(before.run["id"], after.run["id"], rows, environment, warnings, function, unexpected)


def _other_input(moved: set[str]) -> str:
    if any(name.startswith("sizes.") for name in moved):
        return " with its sizes"
    return " with its data" if "data_hash" in moved and "source_hash" not in moved else ""


def _rows(result: Result) -> dict[tuple[str, str], Any]:
    return {(row.backend, row.operator): row for row in result.summary.itertuples(index=False)}


def _differences(before: Result, after: Result) -> dict[str, tuple[str | None, str | None]]:
    # An older run, or its folder, may not say these.
    known = [part for part in ("dim", "sizes", "settings") if before.run.get(part) and after.run.get(part)]
    old, new = _facts(before, known), _facts(after, known)
    return {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}


def _facts(result: Result, parts: list[str]) -> dict[str, str]:
    repeated = {f"settings.{name}" for name in result.environment}
    every = facts(result.environment | {part: result.run[part] for part in parts})
    return {name: value for name, value in every if name not in repeated}


def _change(key: tuple[str, str], old: Any, new: Any, time: str, comparable: bool) -> Change:
    verdicts = ("" if old is None else old.verdict, "" if new is None else new.verdict)
    seconds = [float(row.seconds) if row is not None and row.seconds > 0 else None for row in (old, new)]
    worse = all(verdicts) and _STANDING[verdicts[1]] > _STANDING[verdicts[0]]
    # A result that was wrong may well have been quick.
    slower = time == "slower" and comparable and verdicts == ("correct", "correct")
    cause = "" if new is None else new.cause
    return Change(*key, *verdicts, cause, seconds[0], seconds[1], time, worse or slower)


def _peers(key: tuple[str, str], timed: dict[tuple[str, str], _Pair]) -> list[_Pair]:
    """The rows that were timed in turns with this one, in both runs."""
    return [pair for other, pair in timed.items() if other != key and other[1] == key[1]]


def _time(row: _Pair, peers: list[_Pair], limit: float) -> str:
    if _rose(row, peers, limit):
        return "slower"
    return "faster" if _rose(row[::-1], [peer[::-1] for peer in peers], limit) else "same"


def _rose(row: _Pair, peers: list[_Pair], limit: float) -> bool:
    old, new = row
    if not (new.seconds > limit * old.seconds and new.seconds_low > old.seconds_high):
        return False
    if new.seconds_low > _DRIFT * old.seconds_high:
        return True
    ratios = [(_ratio(old, then), _ratio(new, now)) for then, now in peers]
    fell_behind = sum(now.middle > limit * then.middle and now.low > then.high for then, now in ratios)
    # Against a single other, falling behind may as well mean that the other got faster.
    return fell_behind > max(len(peers) / 2, 1)


def _ratio(row: Any, peer: Any) -> Interval:
    """One row's time over another's in one run. Older runs lack the paired columns."""
    column = "relative" if row.relative > 0 < peer.relative else "seconds"
    (middle, low, high), (by, by_low, by_high) = (
        [getattr(each, column + end) for end in ("", "_low", "_high")] for each in (row, peer)
    )
    return Interval(middle=middle / by, low=low / by_high, high=high / by_low if by_low else math.inf)


def _describe(row: Change, with_operator: bool) -> str:
    name = f"{row.backend} ({row.operator})" if with_operator else row.backend
    if row.verdict_changed:
        return f"{name} went from {row.verdict_before} to {row.verdict_after}"
    return f"{name} is {row.time_in_words}"
