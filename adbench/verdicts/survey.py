"""The points at which backends are checked when the user names none."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from adbench.program.analysis import active
from adbench.program.graph import Program
from adbench.program.holders import is_loop
from adbench.program.interpreter import EndlessLoopError
from adbench.reference.programs import Reference
from adbench.reference.work import Work
from adbench.verdicts.adjoint import Adjoint, NoRuleError
from adbench.verdicts.choices import Trace
from adbench.verdicts.fit import Fit, fits
from adbench.verdicts.landscape import FEW, Landscape, Slopes, TooDearError
from adbench.verdicts.plain import Plain
from adbench.verdicts.probes import Candidate, Evaluate, Probe, Sampler
from adbench.verdicts.removable import beside_removable
from adbench.verdicts.search import Search

_WORK = 6_000_000  # for the reference at all sampled points together
_POINT_EVALUATIONS = 10
_FEWEST = 3  # sampled points besides x0, unless a single evaluation takes half of that work
_MOST = 9  # along a fit, whose other points are screened
_SOLVED = 12  # points of each kind that are solved for
# In float64: for a climb, for its first steps however dear they are, and for one backend's screening.
_CLIMB_WORK, _STEPS_WORK, _SCREENING_WORK = 1_000_000, 30_000_000, 60_000
_STEPS = 30
_OPAQUE_RUNS, _OPAQUE_SCOUTS = 600, 32
_PAST = (4, 32, 256)  # times as far from x0 as a point just across a threshold

T = TypeVar("T")
Point = tuple[str, str, np.ndarray]


@dataclass
class Survey:
    """`probes` are held against the reference. `scouts` are too, where a backend looks wrong in float64.

    Unless there is one of `fits`, there is no telling where a function will be used, and every point counts.
    """

    probes: list[Probe]
    scouts: list[Probe] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    complete: bool = True  # or it ran out of time

    def reaches(self, x: np.ndarray, height: float) -> bool:
        return len(self.fits) != 1 or self.fits[0].reaches(x, height)

    def widths(self, x: np.ndarray) -> np.ndarray | None:
        """Those at the nearest point of a fit's path."""
        if not self.fits:
            return None
        climb = self.fits[0].climb
        return climb.path_widths[int(abs((np.array(climb.path) - x) / climb.widths).max(axis=1).argmin())]


def _remembering(function: Callable[[np.ndarray], T]) -> Callable[[np.ndarray], T]:
    known: dict[bytes, T] = {}

    def remembered(x: np.ndarray) -> T:
        if x.tobytes() not in known:
            known[x.tobytes()] = function(x)
        return known[x.tobytes()]

    return remembered


class _Surveyor:
    """Collects points in order of worth, since a dear problem gets only the first few."""

    def __init__(self, evaluate: Evaluate, x0: np.ndarray, seed: int) -> None:
        self._evaluate, self._seed = _remembering(evaluate), seed
        self.sampler, self.survey = Sampler(self._evaluate, x0, seed), Survey([])
        self.probes: list[Point] = [("x0", "start", x0)]
        self.scouts: list[Point] = []

    def reached(self, x: np.ndarray) -> bool:
        return self.survey.reaches(x, float(self._evaluate(x).sum()))

    def climb(self, land: Landscape, terms: int) -> None:
        with contextlib.suppress(TooDearError):
            if self.sampler.inside(self.sampler.centre):
                self.survey.fits = fits(land, self.sampler.centre, terms, self._seed)

    def sample(self, count: int) -> None:
        self.probes.append(("inside", "random", self.sampler.centre))
        fitted = self.survey.fits
        count = min(count, _MOST * len(fitted) or count)
        for name, kind, x in self._along(fitted) if fitted else self._around():
            if x is None:
                continue
            if count > 0 and name != "far" * bool(fitted) and self.reached(x):
                self.probes.append((name, kind, x))
                count -= kind != "special" or self.sampler.inside(x)
            elif fitted:
                self.scouts.append((name, kind, x))
            else:
                break
        self.probes += [("outside", "random", x) for x in self.sampler.missed]

    def _around(self) -> Iterator[Candidate]:
        sampler = self.sampler
        yield "near", "random", sampler.around(0.3)
        yield from sampler.constant("zeros", 0.0)
        yield "wide", "random", sampler.around(2.0)
        yield from sampler.constant("ones", 1.0)
        yield from sampler.far()
        yield from self._ties()
        yield "wide", "random", sampler.around(4.0)
        yield "near", "random", sampler.around(1.0)
        yield "near", "random", sampler.around(0.02)
        yield from self._zeros(4)

    def _along(self, fitted: Sequence[Fit]) -> Iterator[Candidate]:
        sampler, random = self.sampler, np.random.default_rng([self._seed, 4])
        start, widths = sampler.centre, fitted[0].climb.path_widths[0]
        move = np.minimum(widths, np.maximum(abs(start), 1)) * random.uniform(-1, 1, start.size)
        nearer = (start + move / 4**times for times in range(1, 12))
        for fit in fitted:
            yield "optimum", "fit", fit.optimum
            yield from (("draw", "fit", x) for x in fit.rim[:1])
        # x0 is often special, so that the other points need an ordinary one beside it.
        yield "near", "random", next(filter(self.reached, filter(sampler.inside, nearer)), None)
        yield from sampler.constant("zeros", 0.0)
        for fit in fitted:
            yield from (("path", "fit", x) for x in fit.along(1))
            yield from (("draw", "fit", x) for x in fit.rim[2:4])
        yield from sampler.constant("ones", 1.0)
        yield from self._ties()
        sampler.move(fitted[0].optimum)
        sizes = np.maximum(abs(start), abs(sampler.centre))
        sampler.units = np.maximum(np.ptp([sampler.centre, *fitted[0].rim], axis=0) / 2, sizes / 8)
        yield from sampler.far()
        for fit in fitted:
            zeros = [(name, kind, fit.profiled(x)) for name, kind, x in self._zeros(FEW)]
            rim = [("draw", "fit", x) for x in fit.rim]
            path = [
                ("path", "fit", x) for pair in zip(fit.along(10), fit.climb.path[2::2] * 10) for x in pair
            ]
            yield from filter(None, itertools.chain(*itertools.zip_longest(zeros, rim[::2], path, rim[1::2])))

    def _ties(self) -> Iterator[Point]:
        centre = self.sampler.centre
        if centre.size > 1:
            yield "ties", "special", np.full(centre.size, float(np.median(centre)) or 0.5)

    def _zeros(self, most: int) -> Iterator[Point]:
        """A kink in one coordinate leaves nothing checked at zeros, so each gets a turn alone."""
        centre = self.sampler.centre
        for axis in range(centre.size if 1 < centre.size <= most else 0):
            yield "zero", "special", np.where(np.arange(centre.size) == axis, 0.0, centre)

    def add_solved(self, points: Iterable[Point]) -> None:
        for name, kind, x in points:
            self.probes.append((name, kind, x))
            # The threshold may be within reach after all, once the other parameters adapt to it.
            for fit in () if self.reached(x) else self.survey.fits:
                if self.reached(better := fit.profiled(x)):
                    self.probes.append((name, kind, better))

    def finished(self, scouts: int) -> Survey:
        distinct: dict[bytes, tuple[bool, str, str, np.ndarray]] = {}
        for name, kind, x in self.probes:
            distinct.setdefault((x + 0.0).tobytes(), (False, name, kind, x.copy()))
        most = len(distinct) + scouts
        for name, kind, x in self.scouts:
            if len(distinct) < most and np.isfinite(self._evaluate(x)).all():
                distinct.setdefault((x + 0.0).tobytes(), (True, name, kind, x.copy()))
        totals, seen = Counter(name for _, name, _, _ in distinct.values()), Counter[str]()
        for scout, name, kind, x in distinct.values():
            seen[name] += 1
            label = f"{name}-{seen[name]}" if totals[name] > 1 else name
            probe = Probe(label, kind, x, kind in ("start", "fit") or self.reached(x))
            (self.survey.scouts if scout else self.survey.probes).append(probe)
        return self.survey


def opaque_survey(evaluate: Evaluate, x0: np.ndarray, seed: int, gradient: Slopes | None) -> Survey:
    """For code whose branches cannot be seen. With no `gradient`, it is not one that anybody fits."""
    surveyor = _Surveyor(evaluate, x0, seed)
    surveyor.sampler.settle()
    if gradient:
        budget = _OPAQUE_RUNS if x0.size <= FEW else _OPAQUE_RUNS // 3
        surveyor.climb(Landscape(lambda x: float(evaluate(x).sum()), budget, gradient), 1)
    surveyor.sample(100 if x0.size <= 100 else _FEWEST + 2)
    return surveyor.finished(_OPAQUE_SCOUTS)


def most_trips(program: Program, x0: np.ndarray) -> int:
    """A probe must not run a loop much longer than x0 does, or the work would have no bound."""
    return max(2000, 10 * max(map(len, Trace(program, x0).outcomes.values()), default=0))


def program_survey(reference: Reference, x0: np.ndarray, seed: int, fitted: bool) -> Survey:
    """`fitted` says that the function is a log-density or a loss."""
    program, work = reference.program, reference.work
    search = Search(program, work.plain, most_trips(program, x0))
    traced, plain = _remembering(search.trace), Plain(program, search.max_trips)
    surveyor = _Surveyor(plain, x0, seed)
    sampler = surveyor.sampler
    if not sampler.settle() and (
        way_in := next((t for t in search.other_sides([traced(x0)]) if t.finite), None)
    ):
        sampler.move(way_in.x)
    start = sampler.centre
    if fitted:
        surveyor.climb(_landscape(program, work, plain), _terms(program))
    affordable = int(_WORK / (_POINT_EVALUATIONS * work.evaluation))
    affordable = max(affordable, _FEWEST if work.evaluation < _WORK / 2 else 1)
    surveyor.sample(affordable)
    for fit in () if work.is_too_much else surveyor.survey.fits:
        # float64 gives out here. That misleads a fit if the true function would have let it go on.
        floor = fit.climb.levels[-1] - fit.margin
        walls = (x for x in fit.walls[:4] if fit.climb.sign * reference.near(x).value.sum() >= floor)
        surveyor.probes += [("wall", "fit", x) for x in itertools.islice(walls, 2)]

    # A special point may sit on a kink, where it checks neither side. What is solved for from the optimum
    # is most likely to be within reach.
    sampled = sorted(surveyor.probes, key=lambda each: each[0] != "optimum")
    generic = [traced(x) for _, kind, x in sampled if kind != "special" and search.nodes]
    solved = min(affordable, _SOLVED)
    across = list(itertools.islice(search.other_sides(generic), solved))
    surveyor.add_solved(("branch", "branch", trace.x) for trace in across)
    edges = itertools.islice(
        search.edges([sampler.centre, *[start] * (sampler.centre is not start)], generic), solved // 3
    )
    surveyor.add_solved((name, "special", x) for name, x in edges)

    scouts = int(np.clip(_SCREENING_WORK / (work.plain * (1 + x0.size / 100)), 10, 40))
    visited = [
        sampler.centre,
        *(x for _, kind, x in surveyor.probes + surveyor.scouts[:scouts] if kind != "special"),
    ]
    removable = beside_removable(program, visited, search.max_trips)
    surveyor.probes += [("removable", "special", x) for x in itertools.islice(removable, solved // 3)]
    surveyor.scouts[:0] = _well_past(search, traced(x0), across + generic) if generic else []
    surveyor.probes = [
        each
        for each in surveyor.probes
        if each[0] == "x0" or surveyor.sampler.is_finite(each[2]) or traced(each[2]).ended
    ]
    return surveyor.finished(scouts)


def _well_past(search: Search, start: Trace, traces: Sequence[Trace]) -> list[Point]:
    """Two arms often agree just past their threshold, and part only far beyond it."""
    branches = [node for node in search.nodes if node.blocks or node.op == "where"]
    crossed = (next((t for t in traces if t.finite and t.differs(start, node)), None) for node in branches)
    ends = list(dict.fromkeys(filter(None, crossed)))[:2]
    return [("beyond", "branch", start.x + times * (end.x - start.x)) for end in ends for times in _PAST]


def _landscape(program: Program, work: Work, plain: Plain) -> Landscape:
    adjoint = Adjoint(program, plain.max_trips)

    def gradient(x: np.ndarray) -> np.ndarray | None:
        try:
            return adjoint.gradient(x)
        except NoRuleError:
            return None
        except (EndlessLoopError, IndexError, np.linalg.LinAlgError):
            return np.zeros(x.size)

    calls: list[int] = []

    def height(x: np.ndarray) -> float:
        before = plain.solver_calls
        found = float(plain(x).sum())
        calls.append(plain.solver_calls - before)
        # Where solvers work several times as hard as at the start, one run counts as several.
        land.runs += calls[-1] // (3 * max(calls[0], 1))
        return found

    # The reverse pass has no short cut for the small steps of a loop.
    gradient_runs = 40 if any(map(is_loop, program.body.walk())) else 4
    step = 2 + (2 * program.x.size if program.x.size <= max(FEW, gradient_runs) else gradient_runs)
    runs = min(max(_CLIMB_WORK / work.plain, _STEPS * step), _STEPS_WORK / work.plain)
    land = Landscape(height, int(runs), gradient, gradient_runs)
    return land


def _terms(program: Program) -> int:
    """The longest axis or loop that depends on x: roughly the number of observations."""
    trips = [node.params.get("length", 1) for node in program.body.walk() if is_loop(node)]
    return max([*trips, *(size for value in active(program) for size in value.shape)])
