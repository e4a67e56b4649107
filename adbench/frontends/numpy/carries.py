"""Work out what a loop must carry, from which earlier results each of its steps reads."""

import bisect
import heapq
from dataclasses import dataclass, field

from adbench.frontends.numpy.steps import Step
from adbench.program.graph import Value

Place = tuple[int, int]  # a kind of step, and a position among its results or its reads
Column = list[tuple[int, Value]]  # what one read is, at each step of its kind

_LONGEST_LAG = 64


class Irregular(Exception):
    """The steps read earlier results in no fixed pattern."""


@dataclass(eq=False)
class Variable:
    """A result that later steps read, with as much history as they need. Lag 1 is the latest."""

    written: dict[int, int]  # by kind of step: which result
    depth: int = 1
    initial: dict[int, Value] = field(default_factory=dict)  # by lag
    times: list[int] = field(default_factory=list)
    history: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Bank:
    """Results that later steps read in no fixed order, kept in the rows of one array."""

    row: dict[Value, int]
    size: int
    initial: list[Value]  # for its first rows


class Carries:
    def __init__(self, steps: list[Step], kinds: list[int]) -> None:
        self._steps, self._kinds = steps, kinds
        self.origin = {
            result: (time, position)
            for time, step in enumerate(steps)
            for position, result in enumerate(step.results)
        }
        self.variables: list[Variable] = []
        self.lags: dict[Place, tuple[Variable, int]] = {}
        self.banks: list[Bank] = []
        self.banked: dict[Place, Bank] = {}

    def writer(self, value: Value) -> Place:
        time, position = self.origin[value]
        return self._kinds[time], position

    def plan(self, columns: dict[Place, Column], banked: bool) -> None:
        """Give each column that reads earlier results a variable and a lag, or failing that a bank."""
        groups: list[tuple[set[Place], list[Place]]] = []
        for place, column in columns.items():
            writers = {self.writer(value) for _, value in column if value in self.origin}
            if writers:
                readers = [place]
                for group in [group for group in groups if not writers.isdisjoint(group[0])]:
                    groups.remove(group)
                    writers, readers = writers | group[0], readers + group[1]
                groups.append((writers, readers))
        for writers, readers in groups:
            read = {place: columns[place] for place in readers}
            try:
                self._plan_variable(writers, read)
            except Irregular:
                if not banked:
                    raise
                self._plan_bank(read)

    def variable(self, written: dict[int, int]) -> Variable:
        variable = Variable(written)
        for time, (step, kind) in enumerate(zip(self._steps, self._kinds)):
            if kind in written:
                variable.times.append(time)
                variable.history.append(step.results[written[kind]])
        return variable

    def _plan_variable(self, writers: set[Place], columns: dict[Place, Column]) -> None:
        if len(dict(writers)) < len(writers):
            raise Irregular
        variable, lags = self.variable(dict(writers)), {}
        number = {value: at for at, value in enumerate(variable.history)}
        for place, column in columns.items():
            reads = [(bisect.bisect_left(variable.times, time), value) for time, value in column]
            found = {written - number[value] for written, value in reads if value in number}
            lag = found.pop()
            if found or lag > _LONGEST_LAG:
                raise Irregular
            for written, value in reads:
                if value not in number and (
                    lag <= written or variable.initial.setdefault(lag - written, value) is not value
                ):
                    raise Irregular
            variable.depth = max(variable.depth, lag)
            lags[place] = (variable, lag)
        self.variables.append(variable)
        self.lags |= lags

    def _plan_bank(self, columns: dict[Place, Column]) -> None:
        last_read: dict[Value, int] = {}
        for column in columns.values():
            for time, value in column:
                last_read[value] = max(time, last_read.get(value, 0))
        initial = [value for value in last_read if value not in self.origin]
        row = {value: at for at, value in enumerate(initial)}
        # A step reads before it writes, so a row is free again in the step that last reads it.
        busy = sorted((last_read[value], at) for value, at in row.items())
        for value in sorted(
            (value for value in last_read if value in self.origin), key=self.origin.__getitem__
        ):
            free = busy and busy[0][0] <= self.origin[value][0]
            row[value] = heapq.heappop(busy)[1] if free else len(busy)
            heapq.heappush(busy, (last_read[value], row[value]))
        bank = Bank(row, len(busy) + 1, initial)  # the last row takes what is never read
        self.banks.append(bank)
        self.banked |= dict.fromkeys(columns, bank)
