"""Views, copies and changes in place, held against NumPy and pandas."""

# ruff: noqa: E501 (a case is one line)
import random

import numpy as np
import pytest

from tests.frontends.numpy.library import harness

STARTS = (
    "M * s",
    "T.copy()",
    "X.copy()",
    "np.asfortranarray(X)",
    "np.zeros((2, 3)).T",
    "v * t",
    "np.array(s)",
)
ANY_RANK = """
{a}.T  |  {a}.ravel()  |  {a}.T.ravel()  |  {a}.reshape(-1)  |  {a}.flatten()  |  {a}.copy()  |  np.copy({a})
{a}.ravel('F')  |  {a}.ravel('K')  |  {a}.reshape(-1, order='A')  |  {a}[...]  |  {a}[None]  |  {a}.view()
np.array({a})  |  np.asarray({a})  |  np.ascontiguousarray({a})  |  np.asfortranarray({a})  |  {a}.copy('F')
np.asarray({a}, order='F')  |  np.atleast_2d({a})  |  np.squeeze({a})  |  {a}.astype(float, copy=False)
{a}.astype(float)  |  np.where({a} > 0, {a}, s)  |  np.zeros_like({a})  |  {a}.flat[::2]  |  {a}.real
"""
WITH_AXES = """
{a} * t  |  np.sin({a})  |  -{a}  |  np.clip({a}, -1, s)  |  np.cumsum({a}, -1)  |  np.sort({a})  |  {a}[::-1]
{a}[::2]  |  {a}[..., ::2]  |  {a}[..., :1]  |  {a}[0, ...]  |  {a}[..., -1]  |  {a}[..., [0, -1]]  |  {a}[[0, 0]]
np.swapaxes({a}, 0, -1)  |  np.moveaxis({a}, 0, -1)  |  {a}.reshape(len({a}), -1)  |  np.flip({a})
{a}.reshape(-1, len({a}), order='F')  |  np.stack([{a}, {a}])  |  np.concatenate([{a}, {a}], -1)
np.array_split({a}, 2)[0]  |  {a}.sum(0, keepdims=True)  |  np.roll({a}, 1, 0)  |  np.tile({a}, 2)
"""
WRITES = """
{a} += s  |  {a} *= t  |  {a} -= 1.0  |  {a}[...] = s * t  |  {a}.flat[::3] += t  |  {a}.flat[0] = s  |  {a}.fill(t)
{a}.flat = b  |  {a}.ravel()[-1] = t  |  {a}.reshape(-1)[::2] *= s  |  {a}.T.ravel()[0] += s  |  {a}[{a} > 0.4] *= s
np.add({a}, t, out={a})  |  np.copyto({a}, s, where={a} < 0.2)  |  {a}.put(0, t)  |  {a}[...] += {a}.T.sum()
"""


def program(seed):
    """Each line makes an array from an earlier one, or writes to one, at times under a branch."""
    rng, names = random.Random(seed), harness.module("") | harness.inputs(0)
    lines, arrays = [], []

    def run(line):
        exec(line, names)
        lines.append(line)

    for number in range(16):
        source = rng.choice(arrays[-3:]) if arrays else None
        if number > 2 and rng.random() < 0.4:
            write = rng.choice(harness.table(WRITES)).format(a=rng.choice(arrays))
            run(f"if w[{number % 4}] > 0: {write}" if rng.random() < 0.2 else write)
            continue
        if source is None or rng.random() < 0.05:
            made = rng.choice(STARTS)
        else:
            made = rng.choice(harness.table(ANY_RANK) + harness.table(WITH_AXES) * names[source].ndim)
        if isinstance(found := eval(made := made.format(a=source), names), np.ndarray) and found.size < 200:
            arrays.append(f"a{number}")
            run(f"a{number} = {made}")
    return "\n".join([*lines, ", ".join(arrays)])


@pytest.mark.parametrize(
    "seeds", [range(30), pytest.param(range(30, 1500), marks=pytest.mark.long)], ids=["some", "many"]
)
def test_random_views_and_writes(seeds):
    for seed in seeds:
        try:
            harness.require_same_as_numpy(program(seed), aliasing=False)
        except Exception as error:
            error.add_note(program(seed))
            raise


ARRAYS = harness.table("""
r = (N * s)[:2, :2]; r.flat[::3] += t; r  |  r = np.eye(3); r.flat[::4] += b; r  |  r = M.T; r.flat[1:6] = b; M
r = np.array(s); k = r; r += t; k  |  r = np.zeros(()); k = r; r += t; k  |  r = s * 2; k = r; r += t; k
r = np.asarray(s); k = float(r); r += t; k, s  |  r = v[0, ...]; r += t; v  |  r = v[0]; r += t; v
r = np.squeeze(v[:1]); r *= t; v  |  r = np.where(s > 0, s, t); k = [r]; r += t; k
r = (FRAME.gaps * s).max(); k = r; r += t; k  |  r = M.T * s; r.ravel()[0] = t; r
r = M.T * s; r.T.ravel()[0] = t; r  |  r = M[:, GROUP]; r.reshape(-1)[0] = t; r
r = np.zeros((3, 3)); np.einsum('ii->i', r)[:] = b; r  |  r = N * s; np.einsum('ii->i', r)[:] += b; r
r = M * s; np.einsum('ij->ji', r)[0] = b; r  |  v[:2] = w[:2] * s; v[[0, 0, 3]]  |  r = np.array(s); r.view()[...] = t; r
""")
SERIES = harness.table("""
r = FRAME.y * s; k = r; r += t; k  |  r = FRAME.y.copy(); k = [r]; r *= v; k[0]  |  r = FRAME.y * s; r += FRAME.z[1:]; r
r = FRAME.y * s; k = r.copy(); r -= t; k, r  |  r = pd.Series(COUNTS); k = r; r += s; k
r = FRAME[['y', 'z']] * s; k = r; r /= t; k  |  r = FRAME.y * s; r.iloc[1] = t; r.loc[40] = 0.5; r.iat[-2] *= s; r
r = FRAME.y.copy(); r.iloc[1:3] = b[:2]; r[10] = s; r  |  r = FRAME.y * s; r[FRAME.z > 0] = FRAME.z[::-1] * t; r
r = FRAME.y * s; r[r < 0] = t; r  |  r = FRAME.y * s; r.loc[r > 0] *= t; r  |  r = FRAME.y * s; k = r; r[5] = t; k
r = FRAME.y * s; r[r > 0] = FRAME.z[::-1] * t; r  |  r = FRAME.gaps * s; k = r; r.fillna(t, inplace=True); k
r = FRAME.gaps * s; r.iloc[1] = t; r * 2, r.dropna()  |  r = FRAME.y * s; r.iloc[0] = nan; r.dropna()
r = FRAME.y * s; r.name = 'r'; r.index = GROUP; r.to_frame()['r']  |  r = FRAME[['y', 'z']] * s; r['k'] = v; r
r = FRAME.copy(); k = r; r['m'] = v; r['m'] += s; r.y *= t; k[['m', 'y']]
r = FRAME.copy(); r.loc[r.g == 'a', 'm'] = s; r.loc[r.g == 'b', 'm'] = r.y * t; r.at[20, 'y'] = s; r[['m', 'y']]
r = FRAME.assign(m=v); r.loc[r.m > 0, 'm'] = t; r.m  |  r = FRAME.assign(m=v); r.sort_values('y', inplace=True); r.m
r = FRAME.copy(); r[['j', 'k']] = M[:2].T; del r['g']; r
""")
UNDER_A_BRANCH = [
    "r = FRAME.y.copy(); k = r\nif v[0] > 0: r += s\nelse: r *= 2.0\nk",
    "r = FRAME.y * s; k = r\nif v[1] > 0: r.iloc[2] = t\nk",
    "r = np.array(1.0); k = r\nif v[0] > 0: r += s\nk",
]


@pytest.mark.parametrize("case", ARRAYS + SERIES + UNDER_A_BRANCH)
def test_a_change_shows_wherever_it_does_in_the_library(case):
    harness.require_same_as_numpy(case, aliasing=False)


def test_a_series_filled_in_a_loop_folds():
    case = (
        "y = pd.Series(np.cos(np.arange(40))); h = pd.Series(index=y.index, dtype=float); h.iloc[0] = t\n"
        "for i in range(1, 40): h.iloc[i] = s * h.iloc[i - 1] + y.iloc[i - 1] ** 2\n"
        "np.log(h).sum()"
    )
    program = harness.require_same_as_numpy(case, aliasing=False)
    assert not program.notes and len(list(program.body.walk())) < 40
