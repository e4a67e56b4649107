"""What the reference and the verdicts need to know of a primitive, beyond its value."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, Flag, auto

from adbench.program.graph import Node


class Kind(Enum):
    """How an operation comes by its result, which says how it rounds."""

    MOVE = auto()  # only moves numbers about, so NumPy's own function serves in any arithmetic
    SELECT = auto()  # passes some of its inputs on unchanged
    EXACT = auto()  # computes, and never rounds
    ARITHMETIC = auto()  # one rounding of a sum, product or quotient
    SUM = auto()  # adds many terms, in an order of the library's choosing
    FUNCTION = auto()  # good to about the last place
    SERIES = auto()  # a series or continued fraction, good to some tens of units in the last place
    TRANSFORM = auto()  # linear, and exact for inputs nearby
    FACTORISATION = auto()  # exact for a matrix near its first input


class Trait(Flag):
    NONE = 0

    # The choice that it makes by its float inputs. Where that changes, it has a kink or a jump.
    COMPARES = auto()
    BY_SIDE = auto()  # of zero, or of its other inputs
    BY_RANK = auto()  # which entry is the extreme one
    BY_ORDER = auto()
    BY_STEP = auto()  # which whole number is next to it
    BY_DETERMINANT = auto()  # its sign
    CHOOSES = COMPARES | BY_SIDE | BY_RANK | BY_ORDER | BY_STEP | BY_DETERMINANT
    BY_INDEX = auto()  # its whole or boolean inputs choose among the others

    # Where it goes wrong in float64.
    STEEP_AT_ZERO = auto()  # of its first input: the slope is infinite, or libraries divide by it
    STEEP_AT_ORIGIN = auto()  # where the result is zero
    STEEP_AT_ONE = auto()
    GROWS = auto()  # overflows for moderate inputs
    SHRINKS = auto()  # underflows for moderate inputs
    ANY_SCALE = auto()  # as good for very large or small inputs as for moderate ones

    # How libraries round its derivatives.
    SATURATES = auto()  # the slope comes from the result, as in 1 - tanh**2, with an error of that size
    CURVED = auto()  # the slope is such a function, which gives the curvature that error
    SHIFTED = auto()  # the slope is exp(input - result), which is as uncertain as the result is large
    LOG_OF_SUM = auto()  # the logarithm of a sum that was rounded near 1

    # Of factorisations.
    PIVOTED = auto()  # general elimination, whose derivative may not hold for a singular matrix
    BY_SVD = auto()  # some libraries differentiate it through singular vectors
    UNORDERED = auto()  # the library chooses the order along the last axis of all its outputs
    TRIANGULAR = auto()  # its matrix is triangular as a matter of course
    NORMWISE = auto()  # its errors are relative to the largest entry, even where an entry is zero
    SPECTRAL = auto()  # its vector outputs are a spectrum, whose repeated values are a hazard


@dataclass(frozen=True)
class Cost:
    """`count(node)` steps, each of about `price` microseconds in the reference's MPFR numbers.

    `paired` says whether double-double arithmetic makes a large node quicker.
    """

    count: Callable[[Node], float]
    price: float
    paired: bool = True


BASIC = 0.25  # one sum or product


def per_entry(price: float, paired: bool = True) -> Cost:
    return Cost(lambda node: max(value.size for value in (*node.inputs, *node.outputs)), price, paired)


def cubic(share: float, paired: bool = True) -> Cost:
    """`share * n**3` steps for each matrix, and two passes over it for each right side."""

    def count(node: Node) -> float:
        matrix, *right = node.inputs
        return min(matrix.shape[-2:]) * (matrix.size * share + 2 * math.fsum(each.size for each in right))

    return Cost(count, BASIC, paired)


COPYING = Cost(lambda node: node.outputs[0].size / 20, BASIC)
MULTIPLYING = Cost(lambda node: 2 * node.outputs[0].size * node.inputs[0].shape[-1], BASIC)
TRANSFORMING = Cost(
    lambda node: 4 * node.outputs[0].size * (8 + node.outputs[0].size.bit_length()), BASIC, False
)
