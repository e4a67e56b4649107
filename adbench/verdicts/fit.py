"""Where an optimiser or a sampler that starts at x0 goes."""

from dataclasses import dataclass, field

import numpy as np
import scipy.special as sp

from adbench.reference.differences import generic
from adbench.verdicts.climbing import CONVERGED, STALLED, UNBOUNDED, UNFINISHED, Climb
from adbench.verdicts.landscape import FEW, Landscape

_RARITY = 1e-4  # a sampler's share of draws beyond its reach, if the density is normal
_RANDOM_RAYS = 8


@dataclass
class Fit:
    """A climb, and the `rim`: points around its end where a sampler turns back.

    A sampler falls at most `margin` below where it has been. `walls` are points on the way to the rim or
    just past the climb's end, at which float64 is not finite.
    """

    climb: Climb
    margin: float
    rim: list[np.ndarray] = field(default_factory=list)
    walls: list[np.ndarray] = field(default_factory=list)

    @property
    def optimum(self) -> np.ndarray:
        return self.climb.path[-1]

    @property
    def finished(self) -> bool:
        return self.climb.ending == CONVERGED

    def reaches(self, x: np.ndarray, height: float) -> bool:
        """Whether a fit may come to `x`, where the function is `height`."""
        level, levels = self.climb.sign * height, self.climb.levels
        if not level >= levels[0] - 1.01 * self.margin:
            return False
        # A poor start lies below almost everything, so it matters too where the fit went.
        visited = np.array([*self.climb.path, *self.rim, *self.walls])
        slack = np.ptp(visited, axis=0) / 4
        amid = (visited.min(axis=0) - slack <= x) & (x <= visited.max(axis=0) + slack)
        return bool(amid.all()) or not self.finished or level > levels[-1] + self.margin / 10

    def profiled(self, x: np.ndarray) -> np.ndarray:
        """A point that has left the optimum in one coordinate, with the others at their best for it."""
        moved = x != self.optimum
        if moved.sum() != 1:
            return x
        with np.errstate(all="ignore"):
            direction = self.climb.spread(moved / self.climb.widths)
            return np.where(moved, x, self.optimum + direction * ((x - self.optimum) / direction)[moved])

    def along(self, count: int) -> list[np.ndarray]:
        """Points evenly spread between the path's ends."""
        path = np.array(self.climb.path)
        spans = np.maximum(np.ptp(path, axis=0), self.climb.widths)
        lengths = np.cumsum([0, *np.linalg.norm(np.diff(path, axis=0) / spans, axis=1)])
        if not lengths[-1]:
            return []
        places = np.interp(np.arange(1, count + 1) / (count + 1), lengths / lengths[-1], range(len(path)))
        return [path[int(at)] + at % 1 * (path[int(at) + 1] - path[int(at)]) for at in places]

    def explore(self, random: np.random.Generator, runs: int) -> np.ndarray | None:
        """Find the rim. Stops at a point that is clearly higher than the optimum, and returns it."""
        climb, size = self.climb, self.optimum.size
        last_run, self.rim = climb.land.runs + runs, []
        self.walls = [climb.wall] if climb.wall is not None and climb.ending == STALLED else []
        # Where nothing turns a sampler back, the sizes of x0 and of the optimum are all there is to go by.
        sizes = np.maximum(abs(climb.path[0]), abs(self.optimum))
        usual = np.where(sizes > 1e-3 * np.minimum(climb.widths, 1), np.minimum(sizes, 1), 1)
        room = 0.93 * np.maximum(sizes, 8 * usual)  # short of 0, which is a special point
        bounds = np.where(self._flat_axes(), room, np.inf)
        for number in range(_RANDOM_RAYS // 2 + size * (size <= FEW)):
            # After two random lines come those along which each parameter goes furthest, whatever the seed.
            pull = random.normal(size=size)
            if 2 <= number < size + 2 and size <= FEW:
                pull = np.eye(size)[number - 2]
            direction = climb.spread(pull / climb.widths)
            direction = direction / np.sqrt(abs(direction @ (pull / climb.widths)))
            # Such a line follows the few widest directions, which take only their share of the margin.
            margin = self.margin * _fall(min(size, FEW)) / _fall(size)
            if number == 0 or (size > FEW and number == 2) or not np.isfinite(direction).all():
                direction, margin = climb.widths * pull / np.linalg.norm(pull), self.margin
            for side in (direction, -direction):
                x, drop = self._ray(side, margin, room, bounds)
                is_higher = drop < -self.margin / 10 and self.finished
                if is_higher and climb.is_steady(x, climb.levels[-1] - drop, -drop):
                    return x
                self.rim.append(x)
            if climb.land.runs > last_run:
                break
        return None

    def _flat_axes(self) -> np.ndarray:
        """The coordinates along which the function hardly falls on some side."""
        climb, optimum = self.climb, self.optimum
        if optimum.size > FEW:
            return climb.widths > 5 * np.maximum(abs(optimum), 1)
        moves = np.diag(3 * climb.widths)
        levels = [max(climb.level(optimum + move), climb.level(optimum - move)) for move in moves]
        return np.greater(levels, climb.levels[-1] - 0.5)

    def _ray(
        self, direction: np.ndarray, margin: float, room: np.ndarray, bounds: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The furthest point in a direction that has fallen by no more than the margin, and its fall.

        No coordinate moves further than its bound, nor beyond its `room` unless the function is falling.
        """
        climb = self.climb

        def at(length: float) -> np.ndarray:
            return self.optimum + np.clip(length * direction, -bounds, bounds)

        unbounded = abs(direction / room)[np.isinf(bounds)]
        longest = 1 / float(unbounded.max() if unbounded.any() else abs(direction / room).max())
        inner, fallen, outer, length, wall = 0.0, 0.0, np.inf, np.sqrt(1.8 * margin), None
        for attempt in range(10):
            drop = climb.levels[-1] - climb.level(at(length))
            if attempt == 0 and margin / 4 <= drop < np.inf:
                longest = max(longest, 4 * length)
            if length > longest:
                length = longest
                continue
            if drop <= margin:
                inner, fallen = length, drop
                if drop > 0.7 * margin or drop < -margin / 10 or length == longest:
                    break
            else:
                outer, wall = length, at(length) if drop == np.inf else None
            guess = length * np.sqrt(0.9 * margin / max(drop, margin / 100))
            between = (
                0.8 * inner + 0.2 * outer < guess < outer if inner and outer < np.inf else 0 < guess < outer
            )
            length = min(guess if between else (inner + outer) / (2 if inner else 4), longest)
            length = max(length, outer / 10) if not inner else length
        if wall is not None and fallen < 0.7 * margin:
            self.walls.append(wall)
        return at(inner), fallen


def fits(land: Landscape, x0: np.ndarray, terms: int, seed: int) -> list[Fit]:
    """The fit from x0, uphill for a log-density and downhill for a loss. Both or none, if that is unclear.

    The function adds up about `terms` terms.
    """

    def explored(climb: Climb) -> Fit:
        return _explored(climb, terms, land.budget, np.random.default_rng([seed, 3]))

    with np.errstate(all="ignore"):
        height = land.height(x0)
        widths = land.widths(x0, height)
        lean = _lean(land, x0, height, widths)
        clear, peaks, others = abs(lean) >= 0.5, list[Fit](), list[Climb]()
        for sign in (1.0, -1.0) if lean <= 0 else (-1.0, 1.0):
            # No density rises this far above a start, and no loss falls so far below 0.
            climb = Climb(land, x0, widths, sign, 100 * (abs(height) + terms + x0.size))
            climb.go(land.budget)
            if _is_peak(climb) and (fit := explored(climb)).finished:
                peaks.append(fit)
                if clear:
                    break
            else:
                others.append(climb)
        if peaks:
            return peaks
        bounded = [climb for climb in others if climb.ending != UNBOUNDED]
        if clear:
            bounded = others if bounded == others[1:] else others[:1]
        return [explored(climb) for climb in bounded]


def _lean(land: Landscape, x0: np.ndarray, height: float, widths: np.ndarray) -> float:
    """From -1 if the function falls away on every side, as a log-density does, to 1 if it rises."""
    random, votes = np.random.default_rng(43), []
    for reach in (1.0, 4.0, 16.0, 64.0):
        move, stretch = generic(random, (2, x0.size))
        wide, narrow = reach * move * np.maximum(abs(x0), 1), 2 * np.sqrt(reach) * move * widths
        factor = (3 * reach) ** stretch
        # Where the function is not defined so far out, a pair that keeps every sign may do, or a nearer one.
        for pair in ((x0 + wide, x0 - wide), (x0 * factor, x0 / factor), (x0 + narrow, x0 - narrow)):
            if abs(vote := np.sign(sum(land.height(x) - height for x in pair))) == 1:
                votes.append(vote)
                break
    return float(np.mean(votes)) if votes else 0.0


def _is_peak(climb: Climb) -> bool:
    """Whether it ended where the ground falls again further on, and not on a plateau or at an edge."""
    if climb.ending != CONVERGED:
        return False
    travelled, gain = climb.path[-1] - climb.path[0], climb.levels[-1] - climb.levels[0]
    onward = travelled + np.sign(travelled) * np.minimum(climb.widths, np.maximum(abs(climb.path[-1]), 1))
    levels = (climb.level(climb.path[-1] + share * onward) for share in (1, 1 / 4, 1 / 16))
    return bool(next(filter(np.isfinite, levels), np.inf) < climb.levels[-1] - 1e-3 * min(abs(gain), 1))


def _explored(climb: Climb, terms: int, runs: int, random: np.random.Generator) -> Fit:
    for _ in range(3):
        fit = Fit(climb, _unit(climb, terms) * _fall(climb.path[0].size))
        if (higher := fit.explore(random, runs // 2)) is None:
            break
        climb.go(runs // 2, higher)
    else:
        climb.ending = UNFINISHED
        fit.explore(random, runs // 2)
    return fit


def _fall(size: int) -> float:
    """How far below its optimum a normal log-density in `size` dimensions is rarely drawn."""
    return float(sp.gammainccinv(size / 2, _RARITY))


def _unit(climb: Climb, terms: int) -> float:
    """The change in the function that stands for 1 in a log-likelihood.

    A mean loss, or a sum of small squares, has far less than one for each term. Twice its share for each is
    then the residual variance that turns it into a log-likelihood.
    """
    best, gain = -climb.levels[-1], climb.levels[-1] - climb.levels[0]
    is_loss = climb.ending == CONVERGED and terms >= max(8, 2 * climb.path[0].size) and best > 1e-8 * gain
    return 2 * best / terms if is_loss and best < terms / 20 else 1.0
