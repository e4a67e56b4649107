"""The points at which backends are checked when the user names none."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from adbench.program.graph import Program
from adbench.reference.work import Work
from adbench.verdicts.choices import Trace
from adbench.verdicts.search import Search

Evaluate = Callable[[np.ndarray], np.ndarray]

_WORK = 6_000_000  # for the reference at all sampled points together
_POINT_EVALUATIONS = 10
_FEWEST = 3  # sampled points besides x0, unless a single evaluation takes half of that work
_SOLVED = 12  # points of each kind that are solved for
# A density this many times its size at x0 is somewhere that no optimiser or sampler goes.
_ABSURD = 1e9
_ATTEMPTS = 7

_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Probe:
    """`kind` is "start", "given", "random", "branch" or "special"."""

    id: str
    kind: str
    x: np.ndarray

    @property
    def remote(self) -> bool:
        """Whether it may lie far out in a tail."""
        return self.id.startswith(("far", "branch", "edge"))

    @property
    def ordinary(self) -> bool:
        return self.id.startswith(("x0", "near"))


class _Sampler:
    def __init__(self, evaluate: Evaluate, x0: np.ndarray, seed: int) -> None:
        self._evaluate, self._random = evaluate, np.random.default_rng([seed, 1])
        self.centre, self._limit = x0, np.inf
        self.missed: list[np.ndarray] = []

    def inside(self, x: np.ndarray) -> bool:
        return bool((abs(self._evaluate(x)) < self._limit).all())

    def settle(self) -> bool:
        """Move the centre into the support, if x0 is not in it."""
        x0, noise = self.centre, self._random.uniform(0.2, 0.8, self.centre.size)
        wider = (
            x0 + scale * self._random.normal(size=x0.size) for scale in (0.3, 1, 3, 10) for _ in range(3)
        )
        guesses = itertools.chain([x0, abs(x0) + noise / 10, noise, np.sort(noise) / x0.size], wider)
        found = next(filter(self.inside, guesses), None)
        if found is not None:
            self.move(found)
        return found is not None

    def move(self, centre: np.ndarray) -> None:
        self.centre, self._limit = centre, _ABSURD * (1 + float(abs(self._evaluate(centre)).max()))

    def around(self, scale: float, signs: np.ndarray | None = None) -> np.ndarray | None:
        """A point about `scale` from the centre, or nearer if the support ends before that."""
        size = self.centre.size
        shift = (
            self._random.uniform(-1, 1, size) if signs is None else signs * self._random.uniform(0.9, 1, size)
        )
        stretch = self._random.uniform(-0.1, 0.1, size) * self.centre
        for attempt in range(_ATTEMPTS):
            reach = scale * 0.85 ** (attempt**2)
            # The last tries keep every sign, which suits tiny scales and probabilities.
            relative = (
                np.minimum(abs(self.centre), 1) * min(1, 0.9 / reach) if attempt >= _ATTEMPTS - 3 else 1.0
            )
            x = self.centre + reach * (stretch + shift * relative)
            if self.inside(x):
                return x
            if attempt == 0 and not np.isfinite(self._evaluate(x)).all():
                self.missed.append(x)
        return None

    def filled(self, number: float) -> np.ndarray | None:
        """`number` in every coordinate that the support lets it stand in."""
        x = self.centre.copy()
        for group in np.array_split(np.arange(x.size), min(x.size, 12)):
            trial = x.copy()
            trial[group] = number
            x = trial if self.inside(trial) else x
        return x

    def candidates(self) -> Iterator[tuple[str, str, np.ndarray | None]]:
        """In order of worth, since a dear problem gets only the first few."""
        size = self.centre.size
        signs = self._random.choice([-1.0, 1.0], size)
        yield "near", "random", self.around(0.3)
        yield from self._constant("zeros", 0.0)
        yield "wide", "random", self.around(2.0)
        yield from self._constant("ones", 1.0)
        yield "far", "random", self.around(8.0, signs)
        yield "far", "random", self.around(8.0, -signs)
        if size > 1:
            yield "ties", "special", np.full(size, float(np.median(self.centre)) or 0.5)
        yield "wide", "random", self.around(4.0)
        yield "near", "random", self.around(1.0)
        yield "near", "random", self.around(0.02)
        # A kink in one coordinate leaves nothing checked at zeros, so each gets a turn alone.
        for axis in range(size if 1 < size <= 4 else 0):
            yield "zero", "special", np.where(np.arange(size) == axis, 0.0, self.centre)

    def _constant(self, name: str, number: float) -> Iterator[tuple[str, str, np.ndarray | None]]:
        x = np.full(self.centre.size, number)
        yield name, "special", x
        if not self.inside(x):
            yield f"some-{name}", "special", self.filled(number)


def _labelled(found: list[tuple[str, str, np.ndarray]]) -> list[Probe]:
    first: dict[bytes, tuple[str, str, np.ndarray]] = {}
    for name, kind, x in found:
        first.setdefault((x + 0.0).tobytes(), (name, kind, x.copy()))
    distinct = list(first.values())
    totals, seen = Counter(name for name, _, _ in distinct), Counter[str]()
    probes = []
    for name, kind, x in distinct:
        seen[name] += 1
        probes.append(Probe(f"{name}-{seen[name]}" if totals[name] > 1 else name, kind, x))
    return probes


def _sampled(sampler: _Sampler, count: int) -> list[tuple[str, str, np.ndarray]]:
    found = []
    for name, kind, x in sampler.candidates():
        if x is not None:
            found.append((name, kind, x))
            count -= kind == "random" or sampler.inside(x)
        if count <= 0:
            break
    return found + [("outside", "random", x) for x in sampler.missed]


def opaque_probes(evaluate: Evaluate, x0: np.ndarray, seed: int) -> list[Probe]:
    """For code whose branches cannot be seen."""
    sampler = _Sampler(evaluate, x0, seed)
    sampler.settle()
    return _labelled([("x0", "start", x0), *_sampled(sampler, 100)])


def program_probes(
    program: Program, work: Work, x0: np.ndarray, seed: int, tick: Callable[[], None]
) -> list[Probe]:
    # A probe must not run a loop much longer than x0 does, or the work would have no bound.
    trips = max(map(len, Trace(program, x0).outcomes.values()), default=0)
    search = Search(program, work.plain, max(2000, 10 * trips), tick)
    traces: dict[bytes, Trace] = {}

    def traced(x: np.ndarray) -> Trace:
        if x.tobytes() not in traces:
            traces[x.tobytes()] = search.trace(x)
        return traces[x.tobytes()]

    sampler, found = _Sampler(lambda x: traced(x).result, x0, seed), [("x0", "start", x0)]
    if not sampler.settle() and (
        way_in := next((t for t in search.other_sides([traced(x0)]) if t.finite), None)
    ):
        sampler.move(way_in.x)
    found.append(("inside", "random", sampler.centre))
    affordable = int(_WORK / (_POINT_EVALUATIONS * work.evaluation))
    fewest = _FEWEST if work.evaluation < _WORK / 2 else 1
    found += _sampled(sampler, max(affordable, fewest))

    # A special point may sit on a kink, where it checks neither side.
    generic = [traced(x) for _, kind, x in found if kind != "special"]
    solved = min(max(affordable, fewest), _SOLVED)
    found += [
        ("branch", "branch", trace.x) for trace in itertools.islice(search.other_sides(generic), solved)
    ]
    edges = itertools.islice(search.edges(sampler.centre, generic), solved // 3)
    found += [(name, "special", x) for name, x in edges]
    return _labelled([each for each in found if each[0] == "x0" or traced(each[2]).ended])


def point_text(point: str, x: np.ndarray) -> str:
    """Every digit, so that the point can be given back with --at."""
    numbers = ",".join(repr(number).removesuffix(".0") for number in x[:_SHOWN].tolist())
    return f"point {point} ({numbers}{',... in points.csv' if x.size > _SHOWN else ''})"
