"""What changed from one run to another: verdicts, times and the environment."""

import math
from dataclasses import dataclass
from typing import Any

from adbench.errors import InputError
from adbench.reports.content import facts
from adbench.tables import formatting
from adbench.tables.result import Result

# A change in time below this share is not worth a failed build, however sure it is.
THRESHOLD = 0.10
# One machine doing the very same work can drift by nearly this factor from one run to the next.
_DRIFT = 2.0
# The environment's entries that say what work was done, and with what.
_WORK = ("versions.", "source_hash", "data_hash", "threads", "dim")
# What differs between two runners of one CI service, whose times can still be compared.
_INCIDENTAL = {"host", "system", "memory_bytes"}
# From best to worst. A verdict that moves along it is a regression.
_STANDING = {"correct": 0, "unverified": 1, "unsupported": 2, "unavailable": 2, "failed": 3, "wrong": 4}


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
    """`environment` maps each entry that differs to its two values, None where a run lacks it."""

    before: str
    after: str
    rows: list[Change]
    environment: dict[str, tuple[str | None, str | None]]
    warnings: list[str]

    @property
    def exit_status(self) -> int:
        return int(any(row.regression for row in self.rows))

    @property
    def answer(self) -> str:
        several = len({row.operator for row in self.rows}) > 1
        if worse := [_describe(row, several) for row in self.rows if row.regression]:
            return f"{formatting.counted(len(worse), 'regression')}: {'; '.join(worse)}."
        moved = [row for row in self.rows if row.verdict_changed or row.time in ("slower", "faster")]
        if moved:
            return f"No regression: {'; '.join(_describe(row, several) for row in moved)}."
        timed = any(row.time for row in self.rows)
        return f"No regression: no verdict changed{', and no time changed significantly' if timed else ''}."


def diff(before: Result, after: Result, threshold: float = THRESHOLD) -> Diff:
    """Compare two runs row by row.

    A change in time is significant if the two 95% intervals do not overlap and it exceeds `threshold`.
    A regression is a verdict that got worse, or a correct row that got slower on the same kind of processor.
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
    limit = max(1 + threshold, _DRIFT) if same_work else 1 + threshold
    rows = [_change(key, old.get(key), new.get(key), limit, comparable) for key in old | new]

    warnings = []
    if machine:
        then = "which can move the times" if comparable else "so no change in time counts as a regression"
        warnings.append(f"The machines differ in {formatting.listing(machine)}, {then}.")
    if before.run["problem"] != after.run["problem"]:
        warnings.append(f"The problems differ: {before.run['problem']} and {after.run['problem']}.")
    if same_work and any(row.time == "same" and _beyond(row.factor, 1 + threshold) for row in rows):
        warnings.append(
            "The source, data, versions and processor are the same, "
            f"so a change in time within {_DRIFT:g}× is put down to the machine's drift."
        )
    return Diff(before.run["id"], after.run["id"], rows, environment, warnings)


def _rows(result: Result) -> dict[tuple[str, str], Any]:
    return {(row.backend, row.operator): row for row in result.summary.itertuples(index=False)}


def _differences(before: Result, after: Result) -> dict[str, tuple[str | None, str | None]]:
    old, new = _facts(before), _facts(after)
    return {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}


def _facts(result: Result) -> dict[str, str]:
    settings = {key: value for key, value in result.run["settings"].items() if key not in result.environment}
    return dict(facts(result.environment | {"dim": result.run["dim"], "settings": settings}))


def _change(key: tuple[str, str], old: Any, new: Any, limit: float, comparable: bool) -> Change:
    verdicts = ("" if old is None else old.verdict, "" if new is None else new.verdict)
    seconds = [float(row.seconds) if row is not None and row.seconds > 0 else None for row in (old, new)]
    time = _time(old, new, limit) if all(seconds) else ""
    worse = all(verdicts) and _STANDING[verdicts[1]] > _STANDING[verdicts[0]]
    # A result that was wrong may well have been quick.
    slower = time == "slower" and comparable and verdicts == ("correct", "correct")
    cause = "" if new is None else new.cause
    return Change(*key, *verdicts, cause, seconds[0], seconds[1], time, worse or slower)


def _time(old: Any, new: Any, limit: float) -> str:
    if _beyond(new.seconds / old.seconds, limit):
        if new.seconds_low > old.seconds_high:
            return "slower"
        if new.seconds_high < old.seconds_low:
            return "faster"
    return "same"


def _beyond(factor: float, limit: float) -> bool:
    return max(factor, 1 / factor) > limit


def _describe(row: Change, with_operator: bool) -> str:
    name = f"{row.backend} ({row.operator})" if with_operator else row.backend
    if row.verdict_changed:
        return f"{name} went from {row.verdict_before} to {row.verdict_after}"
    return f"{name} is {row.time_in_words}"
