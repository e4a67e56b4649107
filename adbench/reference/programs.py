"""The reference for a captured program."""

from typing import Any

import numpy as np

from adbench.program.graph import Node, Program, Value
from adbench.program.holders import solvers
from adbench.reference import pairs
from adbench.reference.differences import Directions, PreciseNeighbourhood, Rung, difference, scaled_ladder
from adbench.reference.machine import Machine
from adbench.reference.noise import NoisyMachine
from adbench.reference.slack import LooseMachine, shrink
from adbench.reference.work import Work, estimate


class Reference:
    """One program, with the arithmetic that its size allows. Its work is counted at `x`."""

    def __init__(self, program: Program, x: np.ndarray) -> None:
        self.program = program
        self.work: Work = estimate(program, x)
        self.paired = self.work.needs_pairs
        self.has_solvers = bool(solvers(program.body))
        self.constants: dict[Value, Any] = {}

    def near(self, x: np.ndarray) -> "ProgramNeighbourhood":
        return ProgramNeighbourhood(self, x)


class ProgramNeighbourhood(PreciseNeighbourhood):
    def __init__(self, reference: Reference, x: np.ndarray) -> None:
        super().__init__(x)
        self.reference, self.work = reference, reference.work.evaluation
        self.has_solvers = reference.has_solvers
        self._ladder = scaled_ladder(x)
        self.precision = (
            f"differences in {pairs.BITS}-bit double-double arithmetic, for the size of the data"
            if reference.paired
            else "differences in 256 bits or more"
        )
        self._machines: dict[Any, tuple[Machine, np.ndarray]] = {}
        self._plans: dict[Any, Any] = {}

    def ladder(self, order: int, directions: Directions) -> list[Rung]:
        if not self.reference.paired:
            return self._ladder
        # With no bits to spare the steps follow the coordinates that move.
        moving = np.any(directions, axis=0) if directions else slice(None)
        scale = max(int(np.frexp(abs(self.x[moving]).min())[1]), 0)
        return [Rung(pairs.BITS, scale + exponent) for exponent in ((-22, -28) if order > 1 else (-34, -42))]

    def estimate(self, directions: Directions, variant: Any = None) -> np.ndarray:
        if not self.reference.paired or not directions:
            return super().estimate(directions, variant)
        order = len(directions)
        rung = self.ladder(order, directions)[-1]
        sides = (1,) if order == 1 else (1, -1)
        quotients = [
            self.quotient(difference(directions, self.x.size, side), order, rung, variant) for side in sides
        ]
        return np.mean(quotients, axis=0)

    def uncertainty(self, order: int, rung: Rung) -> np.ndarray:
        if not self.reference.paired:
            return self.resolution(order, rung)
        # Pairs round where float64 does, only with twice the bits.
        inside = np.nan_to_num(self.rounding((), 0, False), posinf=0.0)
        return self.resolution(order, rung) + np.ldexp(inside, 58 - pairs.BITS - order * rung.exponent)

    def sample(self, rung: Rung, offset: np.ndarray, variant: Any) -> np.ndarray:
        key = rung.bits, variant
        if key not in self._machines:
            reference = self.reference
            bits = pairs.WORKING_BITS if reference.paired else rung.bits
            setting = reference.program, bits, reference.paired, reference.constants
            machine = Machine(*setting) if variant is None else variant[0](*setting, *variant[1:])
            machine.plans = self._plans
            if reference.paired:  # a noisy one holds several arrays for each of the program's
                self._machines = {key: kept for key, kept in self._machines.items() if key[1] is None}
            self._machines[key] = machine, machine.start(self.x)
        machine, value = self._machines[key]
        return machine.moved(offset, rung.exponent) if offset.any() else value

    def rounding(self, directions: Directions, sample: int, inherent: bool) -> np.ndarray:
        def measure() -> np.ndarray:
            moved = abs(
                self.estimate(directions, (NoisyMachine, sample, inherent)) - self.quick(directions).value
            )
            return np.where(np.isnan(moved), np.inf, moved)

        return self.remember(("rounding", sample, inherent), directions, measure)

    def rounding_of(self, nodes: frozenset[Node], directions: Directions) -> np.ndarray:
        """How far the rounding of some nodes alone moves a derivative."""
        moved = [self.estimate(directions, (NoisyMachine, sample, False, nodes)) for sample in range(2)]
        self.release()
        return np.nan_to_num(abs(moved - self.quick(directions).value), nan=np.inf).max(axis=0)

    def slack(self, directions: Directions, sample: int) -> np.ndarray:
        def measure() -> np.ndarray:
            moved = abs(self.estimate(directions, (LooseMachine, sample)) - self.quick(directions).value)
            return np.where(np.isnan(moved), np.inf, moved) / shrink(self.reference.program)

        return self.remember(("slack", sample), directions, measure)

    def at(self, x: np.ndarray) -> "ProgramNeighbourhood":
        return self.reference.near(x)

    def release(self) -> None:
        self._machines = {}
