"""What keeps the reference quick at large shapes and on large matrices loses none of its digits."""

import flint
import gmpy2
import numpy as np
import pytest
import scipy.special as sp

from adbench.reference.arithmetic import PRECISE, rough
from adbench.reference.pairs import PAIRS
from adbench.reference.products import partial_products
from adbench.reference.scalars import FUNCTIONS


def at(bits, name, *numbers):
    with gmpy2.context(precision=bits):
        return FUNCTIONS[name](*map(gmpy2.mpfr, numbers))


BY_BALLS = {
    "gammainc": lambda a, z: z.gamma_lower(a, regularized=1),
    "gammaincc": lambda a, z: z.gamma_upper(a, regularized=1),
    "betainc": lambda a, b, z: z.beta_lower(a, b, regularized=1),
}
SMALL = [(1e-9, 0.5), (0.3, 1e-30), (3.0, 2.5), (2.5, 90.0), (7.0, 400.0), (40.5, 41.0)]
CASES = [(name, each) for name in ("gammainc", "gammaincc") for each in SMALL] + [
    ("betainc", each) for each in [(0.5, 0.5, 0.3), (2.0, 3.0, 0.9), (30.5, 1e-6, 0.99), (1.0, 40.0, 1e-20)]
]


@pytest.mark.parametrize(("name", "numbers"), CASES)
def test_incomplete_functions_agree_with_ball_arithmetic(name, numbers):
    with flint.ctx.workprec(2000), gmpy2.context(precision=400):
        mantissa, exponent = BY_BALLS[name](*map(flint.arb, numbers)).mid().man_exp()
        expected = gmpy2.mpfr(int(mantissa)) * gmpy2.exp2(int(exponent))
        assert abs(at(256, name, *numbers) / expected - 1) < 2.0**-250


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("gammaincc", (1e4, 1.009e4)),
        ("gammaincc", (1e4, 1.3e4)),
        ("gammainc", (1e6, 0.998e6)),
        ("betainc", (1e4, 3e4, 0.251)),
        ("betainc", (5e5, 0.5, 0.99999)),
    ],
)
def test_incomplete_functions_at_large_shapes(name, numbers):
    found = at(256, name, *numbers)
    assert float(found) == pytest.approx(getattr(sp, name)(*numbers), rel=1e-9)
    assert abs(found - at(512, name, *numbers)) < 2.0**-248 * found


@pytest.mark.parametrize("spread", [0, 8])
def test_sliced_products_keep_the_digits_of_pairs(spread):
    random = np.random.default_rng(0)
    scales = 10.0 ** np.linspace(-spread, spread, 40)
    left = PAIRS.divide(random.normal(size=(6, 40)) * scales, 3.0)
    right = PAIRS.divide(random.normal(size=(40, 5)) / scales[:, None], 7.0)
    assert partial_products(left, right) is not None
    with gmpy2.context(precision=256):
        errors = PRECISE.lift(PAIRS.matmul(left, right)) - PRECISE.lift(left) @ PRECISE.lift(right)
    assert (abs(rough(errors)) < 2.0**-103 * (abs(left.real) @ abs(right.real))).all()


def test_a_product_whose_small_terms_matter_is_not_sliced():
    left = np.array([[1.0, 1e-20], [1e-20, 1.0], [1.0, 1.0]])
    assert partial_products(left, left[:, ::-1].T) is None
