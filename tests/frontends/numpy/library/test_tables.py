"""Everyday pandas, after a column has come to depend on the parameters."""

# ruff: noqa: E501 (a case is one line)
import numpy as np
import pandas as pd
import pytest

import adbench
from adbench.errors import UntranslatableError
from adbench.frontends.numpy.recording import capture
from tests.frontends.numpy.library import harness

START = "r = FRAME.assign(m=v, e=FRAME.gaps * w); k = pd.DataFrame({'g': list('acb'), 'a': b}); "
CASES = harness.table("""
r.sort_values('y').m, r.sort_values(['g', 'z'], ascending=[True, False]).m.cumsum(), r.sort_index().e
pd.DataFrame({'t': Y, 'm': v}).sort_values('t', ignore_index=True)['m'], r.head(2).m, r.iloc[::-1].m
cut = 0.5; r.query('y > @cut').m, r.query('g == "a"').m, FRAME.query('y > @cut').y * s, r.eval('m - 2 * y')
r.merge(k, on='g').a, FRAME.merge(k, how='left').a, pd.merge(k, r, how='outer')[['a', 'm', 'y']]
r.join(k.set_index('g'), on='g').a, FRAME.join(k.set_index('g').a, on='g').a, r.g.map(k.set_index('g').a)
pd.merge_asof(FRAME[['z']], pd.DataFrame({'z': [-3.0, 0.0, 1.0], 'a': b}), on='z').a
r.groupby('g').agg(total=('m', 'sum'), n=('y', 'size'), top=('e', 'max'), y=('y', 'mean'))
r.groupby('g').agg({'m': 'mean', 'y': 'sum'}), r.groupby('g').m.agg(['sum', 'std']), r.groupby('g').m.agg(a='sum')
r.groupby('g').agg(a=pd.NamedAgg('m', lambda z: np.exp(z).sum()), c=('m', sp.logsumexp))
r.groupby('g').m.agg(np.std), r.groupby('g').m.agg(np.var), r.groupby('g').e.agg(np.mean), r.groupby('g').m.agg(sum)
r.groupby('g').m.transform(np.std), r.groupby('g').m.apply(np.std), r.groupby('g').m.agg(np.median)
r.groupby('g')[['m', 'e']].sum(), r.groupby('g').mean(), r.groupby('g', as_index=False).m.sum().m
r.groupby('g').m.transform('sum'), r.groupby('g').m.transform(lambda z: z - z.mean()), r.groupby('g').size()
r.groupby('g').m.transform(lambda z: np.log(np.exp(z).sum())), r.groupby('g', sort=False).e.count()
d = r.groupby('g').e; d.first(), d.last(), d.shift(), d.diff(), d.cumprod(), d.cummax(), d.cummin(), d.sem()
d = r.groupby('g').m; d.head(1), d.nth(1), d.get_group('a'), d.shift(fill_value=0.0), d.cumcount()
d = (r.m > 0).groupby(r.g); d.any(), d.all(), d.mean()  |  r.set_index(['g', 'z']).m.groupby(level=0).sum()
r.groupby('g')[['m', 'y']].apply(lambda d: d.m @ d.y), [d.m.sum() for _, d in r.groupby('g')]
FRAME.groupby('g')[['y', 'z']].apply(lambda d: (d.y * s - d.z).sum() if t > 2 else s)
FRAME.groupby('g').y.agg(lambda z: (z * s).max()), FRAME.groupby('g').y.transform(lambda z: z * s)
FRAME.groupby('g').y.apply(lambda z: z.sum() * s), FRAME.y.groupby(FRAME.g).agg(lambda z: z.sum()) * s
FRAME.groupby('g')[['y', 'z']].agg(lambda z: z.sum() * s), FRAME.groupby('g')[['y']].transform(lambda z: z * s)
FRAME.apply(lambda row: row.y * s if row.g == 'a' else 0.0, axis=1), r.apply(lambda row: row.m * row['y'], axis=1)
FRAME.y.apply(lambda z: math.exp(z * s)), FRAME.g.map(lambda g: s if g == 'a' else t), FRAME.y.pipe(lambda z: z * s)
[row.m * row.y for row in r.itertuples()], [row['m'] for _, row in r.iterrows()], r.iloc[1].m, r.at[20, 'm']
r.loc[r.y > 0, 'm'], r.loc[[20, 10], ['m', 'y']], r.dropna().m, r.drop_duplicates('g').m, r.e.ffill()
r.rename(columns={'m': 'n'}).n, r.drop(columns='g').sum(axis=1), r.reset_index().m, r.m.reset_index().m
r.pivot(index='z', columns='g', values='m'), r.pivot_table('m', 'g', aggfunc='sum'), r.melt('g', ['m', 'y']).value
pd.concat([r, FRAME.assign(m=1.0)]).m, pd.concat([r, r], keys=[1, 2]).e, pd.concat([FRAME.g, r.m], axis=1).m
r[['m', 'y']] * s, np.exp(r[['m', 'y']]), r[['m', 'y']] @ b[:2], r[['m', 'y']].to_numpy(), FRAME[['y']] * r[['y', 'm']]
len(r), r.shape, 'm' in r, isinstance(r, pd.DataFrame), r.pipe(lambda d: d.m + d.y), r.copy().m
pd.DataFrame([{'g': 'a', 'm': s}, {'g': 'a', 'm': t}]).groupby('g').m.sum()
(FRAME[['y', 'z']] * s).assign(g=FRAME.g).groupby('g').y.sum(), (FRAME[['y', 'z']] * s).apply(lambda z: z.sum())
r.m.set_axis(pd.date_range('2020', periods=4, freq='20D')).resample('MS').mean()
r.m.clip(upper=FRAME.gaps), r.m.clip(nan, s), r.m.clip(t, s), r.e.clip(FRAME.gaps, Y + 1), np.clip(r.m, FRAME.gaps, 3)
r[['m', 'y']].clip(FRAME.gaps, axis=0), FRAME.y.clip(lower=r.e)
""")
REFUSED = harness.table("""
r.sort_values('m').y  |  r.groupby('m').y.sum()  |  r.merge(r, on='m').y_x  |  r.drop_duplicates('m').y
r.m.sort_values() * r.y  |  r.set_index('m').sort_index().y  |  FRAME.groupby(r.m > 0).y.sum()  |  r.nlargest(2, 'm').y
r.groupby('g').m.rank()  |  r.groupby('g').m.quantile(0.3)  |  r.groupby('g').m.idxmax()  |  r.describe()
""")


@pytest.mark.parametrize("case", CASES)
def test_same_values_and_labels(case):
    harness.require_same_as_numpy(START + case, aliasing=False)


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_users_line(case):
    with pytest.raises(UntranslatableError, match=r"^/cases/case_\d+\.py:\d+: .* cannot be translated\. "):
        capture(harness.problem_of(START + case))


def by_subject(x, data):
    def term(rows):
        return np.log(np.exp(x[0] * rows.y - x[1]).sum())

    return data.groupby("id")[["y"]].apply(term).sum()


def by_subject_after_assign(x, data):
    return data.assign(r=data.y - x[0]).groupby("id").r.apply(lambda r: r.mean() ** 2 * x[1]).sum()


def by_row(x, data):
    return data.apply(lambda row: np.tanh(row.y * x[0] + x[1]), axis=1).sum()


@pytest.mark.parametrize("function", [by_subject, by_subject_after_assign, by_row])
def test_the_calls_of_a_function_fold_into_a_loop(function, agrees):
    ids = np.repeat(np.arange(20), np.arange(2, 22))
    program = agrees(function, pd.DataFrame({"id": ids, "y": np.cos(np.arange(len(ids)))}), dim=2, points=2)
    assert not program.notes and len(list(program.body.walk())) < 60


@pytest.mark.long
def test_a_group_too_small_for_a_variance_spoils_no_gradient(pool):
    frame = pd.DataFrame({"g": list("aab"), "y": [1.0, 3.0, 4.0]})
    problem = adbench.LogDensity(lambda x, data: (data.y * x[0]).groupby(data.g).std().sum(), frame, [2.0])
    with adbench.prepare(problem, "jax", pool=pool) as prepared:
        assert prepared.value_and_gradient([2.0])[1] == pytest.approx([2**0.5])
