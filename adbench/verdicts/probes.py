"""A point at which backends are checked, and the ways to draw one."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

Evaluate = Callable[[np.ndarray], np.ndarray]
Candidate = tuple[str, str, np.ndarray | None]  # a name, a kind, and the point if there is one

# A density this many times its size at x0 is somewhere that no optimiser or sampler goes.
_ABSURD = 1e9
_ATTEMPTS = 7

_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Probe:
    """`kind` is "start", "given", "fit", "random", "branch" or "special".

    A fault at a point that no fit has `reached` is a limit, and no verdict.
    """

    id: str
    kind: str
    x: np.ndarray
    reached: bool = True

    @property
    def ordinary(self) -> bool:
        return self.id.startswith(("x0", "near"))

    @property
    def remote(self) -> bool:
        """Whether it may lie far out in a tail."""
        return self.kind == "branch" or self.id.startswith(("far", "edge", "wall", "onset", "removable"))

    @property
    def despite_overflow(self) -> bool:
        """Whether it counts even where float64 gives no finite value, so long as the true one is finite."""
        return self.kind == "given" or self.id.startswith("wall")


class Sampler:
    """Draws around `centre`, inside the support. `units` are the coordinates' own."""

    def __init__(self, evaluate: Evaluate, x0: np.ndarray, seed: int) -> None:
        self._evaluate, self._random = evaluate, np.random.default_rng([seed, 1])
        self.centre, self._limit = x0, np.inf
        self.units = np.ones(x0.size)
        self.missed: list[np.ndarray] = []

    def inside(self, x: np.ndarray) -> bool:
        return bool((abs(self._evaluate(x)) < self._limit).all())

    def is_finite(self, x: np.ndarray) -> bool:
        return bool(np.isfinite(self._evaluate(x)).all())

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
            relative = abs(self.centre) * min(1, 0.9 / reach) if attempt >= _ATTEMPTS - 3 else np.inf
            x = self.centre + reach * (stretch + shift * np.minimum(relative, self.units))
            if self.inside(x):
                return x
            if attempt == 0 and not self.is_finite(x):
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

    def constant(self, name: str, number: float) -> Iterator[Candidate]:
        x = np.full(self.centre.size, number)
        yield name, "special", x
        if not self.inside(x):
            yield f"some-{name}", "special", self.filled(number)

    def far(self) -> Iterator[Candidate]:
        signs = self._random.choice([-1.0, 1.0], self.centre.size)
        for side in (signs, -signs):
            yield "far", "random", self.around(8.0, side)


def point_text(point: str, x: np.ndarray) -> str:
    """Every digit, so that the point can be given back with --at."""
    numbers = ",".join(repr(number).removesuffix(".0") for number in x[:_SHOWN].tolist())
    return f"point {point} ({numbers}{',... in points.csv' if x.size > _SHOWN else ''})"
