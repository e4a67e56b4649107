"""Every elementwise translation against its library, on zeros, ties, infinities, NaN, views and nothing."""

import numpy as np
import pytest
import scipy.special as sp

from adbench.frontends.numpy import library  # noqa: F401
from adbench.frontends.numpy.recording import capture
from adbench.frontends.numpy.registry import translation_of
from adbench.problem.definition import Function
from adbench.program.interpreter import evaluate

pytestmark = pytest.mark.filterwarnings("ignore")

EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    -2.0,
    3.0,
    0.5,
    -0.5,
    2.5,
    -3.5,
    1e-9,
    -1e-9,
    40.0,
    np.inf,
    -np.inf,
    np.nan,
]
FUNCTIONS = {
    f"{module.__name__}.{name}": function
    for module in (np, sp)
    for name, function in sorted(vars(module).items(), reverse=True)
    if isinstance(function, np.ufunc) and not function.signature and translation_of(function)
    if any(set(types.partition("-")[0]) == {"d"} for types in function.types) and name == function.__name__
    if not name.endswith(("gammaincinv", "gammainccinv", "betaincinv", "dtri", "dtrit"))
    or name == "ndtri"  # roots
}
# Those that are not ufuncs, with the number of their arrays.
ARITIES = {
    **dict.fromkeys([np.sinc, np.i0, np.fix, np.round, np.nan_to_num, np.isposinf, np.isneginf], 1),
    **dict.fromkeys([sp.factorial, sp.zeta], 1),
    **dict.fromkeys([np.isclose, np.isin, sp.comb], 2),
    **dict.fromkeys([np.clip, np.where], 3),
}
FUNCTIONS |= {function.__name__: function for function in ARITIES}
# With an infinite order, power or number of degrees of freedom, these may give NaN or another limit.
WITHOUT_LIMITS = (
    "binom boxcox boxcox1p comb fdtr fdtrc inv_boxcox inv_boxcox1p poch powm1 pseudo_huber rgamma"
)
BESSEL = ("iv", "jve", "k0e", "k1e", "kn", "log_wright_bessel", "wright_bessel", "yn", "yve")


def operands(count):
    """Every pair of edge values, or a seeded sample of the triples."""
    grid = np.reshape(np.meshgrid(*[EDGES] * count), (count, -1))
    return np.random.default_rng(count).permutation(grid, axis=1)[:, :600]


def applied(x, data):
    """The parameters are quotients, so that capture cannot take them for finite. Each is a reversed view."""
    function, arrays, traced, size = data
    rows = (x[0::2] / x[1::2]).reshape(len(arrays), -1)
    given = [rows[at, ::-1] if at in traced else each for at, each in enumerate(arrays)]
    return np.concatenate([np.zeros(1), np.ravel(function(*[each[:size] for each in given]))])


def differences(function, arrays, traced, size=None):
    data = (function, arrays, traced, size)
    program = capture(Function(applied, data, x0=np.ones(2 * arrays.size)))
    values = arrays[:, ::-1].ravel()
    x = np.column_stack(
        [np.where(np.isfinite(values), values, np.nan_to_num(np.sign(values))), np.isfinite(values)]
    )
    found, expected = evaluate(program, x.ravel()), applied(x.ravel(), data)
    assert found.shape == expected.shape
    wrong = np.flatnonzero(~np.isclose(found, expected, rtol=1e-9, atol=1e-15, equal_nan=True))
    return {(*arrays[:, (at - 1) % arrays.shape[1]].tolist(),): (found[at], expected[at]) for at in wrong}


def faults(name):
    function = FUNCTIONS[name]
    count = ARITIES.get(function) or function.nin
    arrays, found = operands(count), {}
    for traced in dict.fromkeys([tuple(range(count)), *[(at,) for at in range(count)]]):
        found |= differences(function, arrays, traced)
    found |= differences(function, arrays, (count - 1,), 0)
    return {at: pair for at, pair in found.items() if not is_excused(name.rpartition(".")[2], at, *pair)}


def is_excused(name, operands, ours, theirs):
    if np.isnan(operands).any():  # a NaN has no sign, and SciPy sometimes returns before it has seen one
        return np.isnan(ours) or name in ("signbit", "copysign", "beta", "kn")
    if np.isinf(ours) and np.isinf(theirs):  # at a pole either sign is as good
        return name in ("beta", "poch", "powm1", "yve")
    if name in BESSEL and (
        operands[-1] == 0 or np.isinf(operands).any()
    ):  # one of the two gives up at a pole
        return not (np.isfinite(ours) and np.isfinite(theirs))
    return np.isinf(operands).any() and name in WITHOUT_LIMITS.split()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_agrees_with_the_library(name):
    assert faults(name) == {}
