"""Selections by masks that depend on the parameters."""

# ruff: noqa: E501 (a case is one line)
import numpy as np
import pytest

import adbench
from adbench.errors import UntranslatableError
from adbench.frontends.numpy.recording import capture
from tests.frontends.numpy.library import harness

# `k` keeps some entries and drops some, wherever it is evaluated.
_START = "k = v > v.mean(); "
SOUND = harness.table("""
v[k].sum(), np.mean(v[k] ** 2), v[k].var(), np.prod(v[k]), v[k].max(), np.min(v[k]), sp.logsumexp(v[k])
sum(v[k]), max(v[k]), len(v[k]), v[k].size, v[k].shape[0], np.linalg.norm(v[k]), (v[k] > 1).any()
np.log(v[v > 0]).sum(), np.sqrt(v[v > 0]).sum(), (t * np.log(-v[v < 0])).sum(), (v[v > 0] ** s).sum()
np.log(v[k] - v.mean()).sum(), (np.log(Y[Y * s > 0]) * t).sum(), (1 / (COUNTS * s)[COUNTS * s > 0]).sum()
(Y[v > 0] - w[v > 0]).sum(), v[k] @ w[k], np.average(v[k], weights=p[k]), np.dot(Y[k], v[k])
stats.norm.logpdf(Y[k], v[k], t).sum(), stats.gamma.logpdf(v[v > 0], t).sum(), stats.t(t).logpdf(v[k]).sum()
r = np.zeros(4); r[v > 0] = np.log(v[v > 0]); r[v <= 0] = v[v <= 0] * s; r
v[k] *= t; v[~k] = s; v  |  r = v[k]; r -= s; r[r > 0] = t; r.sum()  |  r = v[k]; r[r > 0.5].sum()
M[M > 0].sum(), M[:, k].sum(), M[:, k].sum(1), M[0, k].sum(), M.T[k].mean(0), M.T[k, 1].sum(), M[..., k].max()
(M.T[k] @ b).sum(), M.T[k].T @ M.T[k], np.exp(M.T[k]).sum(1).sum(), (M.T[k] * v[k][:, None]).sum(0)
M[:, k] = 0.0; M  |  r = M.T.copy(); r[k] = b; r  |  M[M < 0] **= 2; M  |  (b @ M[:, k]).sum(), M.T[k][:, 0].sum()
at = np.flatnonzero(k); w[at].sum(), at[0], at[-1], w[at[0]], len(at), b[GROUP[k]].sum()
at = np.nonzero(k); w[at] = v[at]; w  |  at = np.where(k)[0]; w[at].sum()  |  w[k.nonzero()].sum()
np.extract(k, w).sum(), np.compress(k, M, 1).sum(), np.cumsum(v[k])[-1], np.where(v[k] > 1, s, w[k]).sum()
np.log(np.concatenate([v[v > 0], -v[v < 0], [t]])).sum(), np.append(v[k], s).mean(), np.hstack([v[k], w]).sum()
np.place(w, k, np.exp(v[k])); w  |  np.place(w, k, b); w  |  np.place(w, k, s); w
r = FRAME.y * v; r[r > 0].sum(), np.log(r[r > 0]).sum(), len(r[r > 0]), r.loc[k].mean(), r[k].values.sum()
r = FRAME.gaps * v; r[r != 5].sum(), r[r != 5].std(), np.std(r[r != 5]), r[r != 5].count(), r[r < 50].abs().max()
FRAME.y[k].sum(), FRAME.loc[k, 'z'].sum(), FRAME[k].y.sum(), len(FRAME[k]), (FRAME.y[k] * FRAME.z[k]).sum()
r = FRAME.assign(e=v); r[r.e > 0].e.sum(), r.loc[r.e > 0, 'y'].sum(), r.query('e > 0 and y > 0')['e'].sum()
""")
VALUES_ONLY = harness.table("""
np.median(v[k]), np.quantile(v[k], 0.3), np.nansum((v + GAPS)[k]), np.nanmean((w + GAPS)[v != 9])
v[v > 99].sum(), v[v > 99].mean(), np.log(v[v > 99]).sum(), len(v[v > 99]), (FRAME.y * v)[v > 99].max()
r = v[v > 1.5]; r.max() if r.size else s
""")
REFUSED = harness.table("""
v[k]  |  np.sort(v[k])[0]  |  np.diff(v[k]).sum()  |  v[k][1:].sum()  |  [z for z in v[k]][0]
(v[k][:, None] - v[k]).sum()  |  v[k].sum() + (v[k] * w[v > v.mean() + 1e-9]).sum()  |  M[GROUP[:1], k].sum()
T[0, :, k].sum(0)  |  FRAME[k].groupby('g').y.sum()
""")


@pytest.mark.parametrize("case", SOUND + VALUES_ONLY)
def test_same_values(case):
    harness.require_same_as_numpy(_START + case, aliasing=False)


@pytest.mark.long
def test_dropped_entries_reach_no_gradient(backend, pool):
    assert harness.faults(backend, [_START + case for case in SOUND], pool) == {}


@pytest.mark.parametrize("case", REFUSED)
def test_what_needs_its_size_is_refused_at_its_line(case):
    with pytest.raises(UntranslatableError, match=r"case_\d+\.py:\d+: .* mask that depends"):
        capture(harness.problem_of(_START + case))


def test_a_plain_sum_costs_one_choice():
    program = capture(adbench.LogDensity(lambda x, data: np.sum(x[x > 0] ** 2), dim=3))
    assert [node.op for node in program.body.walk()] == ["greater", "integer_power", "where", "sum"]
