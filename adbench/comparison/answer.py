"""The line that answers the question: which backend to use, by how much, and from how many calls on."""

import math
from collections.abc import Callable, Sequence

from adbench.comparison.rows import Row
from adbench.tables.columns import VERDICTS
from adbench.tables.formatting import counted, duration, listing, ratio

Tied = Callable[[Row, Row], bool]


def answer(rows: Sequence[Row], tied: Tied | None, calls: int | None) -> str:
    """The answer for the rows of one operator. `tied` is None where nothing was timed."""
    correct = [row for row in rows if row.outcome.verdict == "correct"]
    if tied and (timed := [row for row in correct if row.time]):
        return _fastest(timed, "the fastest correct backend", tied, calls) + _faster_but_not_right(
            rows, calls
        )
    if correct:
        return _roll_call(rows)
    isolated = [row for row in rows if row.outcome.verdict == "wrong" and row.outcome.isolated]
    if tied and (timed := [row for row in isolated if row.time]):
        best = min(timed, key=lambda row: row.cost(calls))
        cause = f", cause {best.outcome.cause}" if best.outcome.cause else ""
        elsewhere = _fastest(timed, "the fastest of those that are right elsewhere", tied, calls)
        return (
            f"No backend is correct everywhere. {elsewhere} "
            f"Warning: {best.label} is wrong at isolated special points (point {best.outcome.point}{cause})."
        )
    unverified = any(row.outcome.verdict == "unverified" for row in rows)
    return f"No backend {'could be verified as' if unverified else 'is'} correct: {_roll_call(rows)}"


def _fastest(rows: Sequence[Row], title: str, tied: Tied, calls: int | None) -> str:
    best, *others = sorted(rows, key=lambda row: row.cost(calls))
    equals = [row for row in others if row.rank == best.rank or tied(row, best)]
    slower = [row for row in others if row not in equals]
    claim = f"{_listed([best, *equals])} {'tie as' if equals else 'is'} {title}"
    cost = f"{duration(best.cost(None))} per call"
    if calls:
        claim += f" for {counted(calls, 'call')}"
        cost = f"{duration(best.cost(calls))} with its preparation, at {cost}"
    if slower:
        cost += f", {ratio(slower[0].cost(calls) / best.cost(calls))} faster than {slower[0].label}"
    return f"{claim}: {cost}.{_break_even(best, others, tied) if calls else _pay_off(best, slower)}"


def _pay_off(best: Row, slower: Sequence[Row]) -> str:
    if not slower:
        return f" Preparing {best.label} took {_preparation(best)}."
    last = max(slower, key=lambda row: _crossing(best, row))
    calls = _crossing(best, last)
    when = f"against {last.label} after about {_about(calls)} calls" if calls > 1 else "from the first call"
    return f" Preparing {best.label} ({_preparation(best)}) pays off {when}."


def _preparation(row: Row) -> str:
    return duration(row.prepare_seconds) + " in a warm process" * bool(
        row.preparation and row.preparation.warm
    )


def _break_even(best: Row, others: Sequence[Row], tied: Tied) -> str:
    quicker = [row for row in others if row.cost(None) < best.cost(None) and not tied(row, best)]
    if not quicker:
        return ""
    first = min(quicker, key=lambda row: _crossing(row, best))
    return f" Preparing {first.label} would pay off after about {_about(_crossing(first, best))} calls."


def _crossing(quick: Row, slow: Row) -> float:
    """The number of calls from which `quick` has cost less in all."""
    return (quick.prepare_seconds - slow.prepare_seconds) / max(slow.cost(None) - quick.cost(None), 1e-15)


def _faster_but_not_right(rows: Sequence[Row], calls: int | None) -> str:
    best = min(row.cost(calls) for row in rows if row.outcome.verdict == "correct")
    said = ""
    for verdict in ("wrong", "unverified"):
        if faster := [row for row in rows if row.outcome.verdict == verdict and row.cost(calls) < best]:
            said += f" {_listed(faster)} ran faster, but {_is(faster)} {verdict}."
    return said


def _roll_call(rows: Sequence[Row]) -> str:
    clauses = []
    for verdict in VERDICTS:
        if group := [row for row in rows if row.outcome.verdict == verdict]:
            clause = f"{_listed(group)} {verdict if verdict == 'failed' else f'{_is(group)} {verdict}'}"
            only_isolated = verdict == "wrong" and all(row.outcome.isolated for row in group)
            clauses.append(clause + " at isolated special points" * only_isolated)
    return "; ".join(clauses) + "."


def _listed(rows: Sequence[Row]) -> str:
    return listing(row.label for row in rows)


def _is(rows: Sequence[Row]) -> str:
    return "is" if len(rows) == 1 else "are"


def _about(number: float) -> str:
    return f"{math.ceil(float(f'{number:.2g}')):,}"
