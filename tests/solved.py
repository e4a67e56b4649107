"""Functions that call a solver, each beside the same function in closed form."""

import numpy as np
from scipy import integrate, optimize, special

import adbench

X0 = np.array([0.4, 0.7])
TIMES = np.array([0.0, 0.5, 1.0, 1.0, 2.5, 4.0])
TIGHT = {"rtol": 1e-10, "atol": 1e-12}
CASES = {}


def case(closed_form):
    def register(function):
        CASES[function.__name__] = function, lambda x, data: closed_form(*x)
        return function

    return register


def problem(function):
    return adbench.LogDensity(CASES[function][0] if isinstance(function, str) else function, x0=X0)


def bateman(a, b, t):
    return a / (a - b) * (np.exp(-b * t) - np.exp(-a * t))


@case(lambda a, b: np.sum(bateman(a, b, TIMES) ** 2))
def absorption(x, data):
    def slope(y, t, a, b):
        change = np.zeros(2)
        change[0] = -a * y[0]
        change[1] = a * y[0] - b * y[1]
        return change

    return np.sum(integrate.odeint(slope, [1, 0], TIMES, args=tuple(x), **TIGHT)[:, 1] ** 2)


@case(lambda a, b: np.sum(1 / (1 + (1 / b - 1) * np.exp(a * np.linspace(0, 3, 60)))))
def backwards_at_many_times(x, data):
    times = np.linspace(0, -3, 60)
    found = integrate.solve_ivp(lambda t, y: x[0] * y * (1 - y), (0, -3), x[1:], t_eval=times, **TIGHT)
    return found.y.sum() if found.success else -np.inf


@case(lambda a, b: np.exp(-a * b) + np.exp(-a * np.array([2.0, 1.0])) @ [1, 3] + np.exp(-a * (3 + b)))
def dense_output_and_moving_end(x, data):
    found = integrate.solve_ivp(lambda t, y: -x[0] * y, (0, 3 + x[1]), [1.0], dense_output=True, **TIGHT)
    return found.sol(x[1])[0] + found.sol([2.0, 1.0])[0] @ [1, 3] + found.y[0][-1]


@case(lambda a, b: np.sum(bateman(1e5 * a, b, TIMES[1:])))
def stiff(x, data):
    def slope(t, y):
        return [-1e5 * x[0] * y[0], 1e5 * x[0] * y[0] - x[1] * y[1]]

    return integrate.odeint(slope, [1, 0], TIMES, tfirst=True, **TIGHT)[:, 1].sum()


@case(lambda a, b: np.exp(-a * (4 - b)))
def lag(x, data):
    def slope(y, t):
        return -x[0] * y if t > x[1] else 0 * y

    return integrate.odeint(slope, 1.0, TIMES, **TIGHT)[-1, 0]


@case(lambda a, b: np.sum(np.exp(-a * np.maximum(TIMES - b, 0))))
def lag_by_shifted_times(x, data):
    return integrate.odeint(lambda y, t: -x[0] * y, 1.0, np.maximum(TIMES - x[1], 0), **TIGHT).sum()


@case(lambda a, b: np.sum(np.exp(-a * np.arange(1, 8))) * b)
def doses_in_a_loop(x, data):
    y = np.zeros(1)
    for day in range(7):
        y = integrate.solve_ivp(lambda t, y: -x[0] * y, (day, day + 1), y + x[1], **TIGHT).y[:, -1]
    return y[0]


@case(lambda a, b: b + (4 - b / a) / 4)
def threshold(x, data):
    return integrate.odeint(lambda y, t: np.where(y > x[1], 0.25, x[0]), 0.0, TIMES, **TIGHT)[-1, 0]


@case(lambda a, b: (1 - np.exp(-a)) / a * np.exp(-3 * a) * b)
def infusion_that_ends_at_a_time(x, data):
    return integrate.odeint(lambda y, t: x[1] * (t < 1) - x[0] * y, 0.0, TIMES, **TIGHT)[-1, 0]


@case(lambda a, b: b * np.exp((a - 0.4) * np.sin(80) / 20))
def forcing_that_is_off_at_the_point(x, data):
    return integrate.odeint(lambda y, t: (x[0] - 0.4) * np.cos(20 * t) * y, x[1], [0, 4], **TIGHT)[1, 0]


@case(lambda a, b: np.sum(np.log(np.log1p(a * np.arange(1.0, 9)) / a * b)))
def integrals_in_a_loop(x, data):
    totals = [integrate.quad(lambda t: x[1] / (1 + x[0] * t), 0, end)[0] for end in range(1, 9)]
    return np.sum(np.log(totals))


COUNTS, ARMS = np.array([0, 2, 1, 0, 3, 1, 0, 4]), np.array([0, 1, 1, 0, 1, 0, 1, 0])


def rate(x, row):
    """In a loop over the rows, it reads an index and a mask that change from step to step."""
    return np.where(COUNTS[row] > 0, x[ARMS[row]], 1.0)


def rates(a, b):
    return np.where(COUNTS > 0, np.where(ARMS, b, a), 1.0)


@case(lambda a, b: np.sum(np.expm1(rates(a, b)) / rates(a, b)))
def integrals_by_row(x, data):
    return sum(integrate.quad(lambda t, i: np.exp(rate(x, i) * t), 0, 1, args=i)[0] for i in range(8))


@case(lambda a, b: np.sum(np.exp(-rates(a, b))))
def odes_by_row(x, data):
    def slope(y, t, row):
        return -rate(x, row) * y

    return sum(integrate.odeint(slope, 1.0, [0, 1], args=(i,), **TIGHT)[1, 0] for i in range(8))


@case(lambda a, b: np.sum(np.cbrt(rates(a, b)) + np.sqrt(rates(a, b))))
def roots_by_row(x, data):
    return sum(
        optimize.brentq(lambda z, i: z**3 - rate(x, i), 0, 9, args=i)
        + optimize.fsolve(lambda z, i: z**2 - rate(x, i), 1.0, args=i)[0]
        for i in range(8)
    )


@case(lambda a, b: special.gamma(a) / b**a + np.sqrt(np.pi / a) - np.exp(b))
def infinite_and_singular(x, data):
    gamma = integrate.quad(lambda t, a: t ** (a - 1) * np.exp(-x[1] * t), 0, np.inf, args=x[0])[0]
    gauss = integrate.quad(lambda t: np.exp(-x[0] * t**2), -np.inf, np.inf)[0]
    return gamma + gauss + integrate.quad(np.exp, x[1], -np.inf)[0]


@case(lambda a, b: (a**2 + (b - a) ** 2) / 2 + np.sin(a))
def moving_kink_and_jump(x, data):
    jump = integrate.quad(lambda t: np.cos(t) * (t < x[0]), 0, 1, points=[0.9], epsabs=1e-12)[0]
    return integrate.quad(lambda t: abs(t - x[0]), 0, x[1], epsabs=1e-12)[0] + jump


@case(lambda a, b: b * a**4 / 8 + np.sum(np.expm1(a * np.arange(1, 4)) / np.arange(1, 4)))
def double_and_vector(x, data):
    vector = integrate.quad_vec(lambda t: np.exp(t * np.arange(1, 4)), 0, x[0])[0]
    return integrate.dblquad(lambda y, t: x[1] * t * y, 0, x[0], 0, lambda t: t)[0] + vector.sum()


@case(lambda a, b: np.log(b) / a * np.cbrt(a * b))
def bracket(x, data):
    first = optimize.brentq(lambda z: x[1] - np.exp(x[0] * z), -40, 40)
    return first * optimize.root_scalar(lambda z, c: z**3 - c, args=(x[0] * x[1],), bracket=[-9, 9]).root


@case(lambda a, b: np.sqrt(a * b) + 2 * np.sqrt(a / b) + np.sum(np.sqrt(a + np.arange(3))) + a / (1 - b))
def from_guesses(x, data):
    pair = optimize.fsolve(lambda z: [z[0] * z[1] - x[0], z[0] / z[1] - x[1]], [1, 1])
    roots = optimize.newton(lambda z: z**2 - x[0] - np.arange(3), np.ones(3), fprime=lambda z: 2 * z)
    return pair @ [1, 2] + roots.sum() + optimize.fixed_point(lambda z: x[0] + x[1] * z, 0.0)


@case(lambda a, b: np.log1p(a * b) / a)
def root_of_an_integral(x, data):
    return optimize.brentq(lambda q: integrate.quad(lambda t: np.exp(x[0] * t), 0, q)[0] - x[1], 0, 5)


@case(lambda a, b: a * b)
def bracket_that_may_miss(x, data):
    try:
        return optimize.bisect(lambda z: z - x[0], 1, 2)
    except ValueError:
        return x[0] * x[1]
