"""Likelihoods of three parameters that use masks, uneven groups and pandas, as statisticians write them."""

import math

import numpy as np
import pandas as pd
from scipy import special, stats


def table(n=60):
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(
        {
            "id": np.sort(rng.integers(0, n // 5, n)),
            "site": rng.choice(["north", "south", "west"], n),
            "time": rng.gamma(2, size=n).round(1) + 0.1,
            "event": rng.random(n) < 0.7,
            "a": rng.normal(size=n),
            "b": rng.normal(size=n),
            "y": rng.normal(size=n),
            "count": rng.poisson(1.5, n),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(n) * 3, "D"),
        },
        index=rng.permutation(n) + 100,
    )
    frame["arm"] = pd.Categorical(rng.choice(["low", "high"], n), ["low", "high", "none"])
    frame["chosen"] = ~frame["id"].duplicated()
    frame["lab"] = frame["y"].where(rng.random(n) < 0.8)
    return frame


def linear(x, df):
    return x[0] * df["a"] + x[1] * df["b"]


def huber(x, df):
    r = (df.y - linear(x, df)).to_numpy() / np.exp(x[2])
    small = np.abs(r) <= 1.345
    return -0.5 * np.sum(r[small] ** 2) - np.sum(1.345 * np.abs(r[~small]) - 0.9) - len(r) * x[2]


def tukey(x, df):
    r = df.y.values - linear(x, df).values
    rho = np.full(len(r), 1.0)
    inside = abs(r) < 2
    rho[inside] = 1 - (1 - (r[inside] / 2) ** 2) ** 3
    return -rho.sum()


def split_normal(x, df):
    r = df.y - x[0]
    left, right = r[r < 0], r[r >= 0]
    return stats.norm.logpdf(left, 0, np.exp(x[1])).sum() + stats.norm(0, np.exp(x[2])).logpdf(right).sum()


def peaks_over_a_threshold(x, df):
    y = df.time.to_numpy()
    excess = y[y > x[0]] - x[0]
    if len(excess) == 0:
        return -np.inf
    z = 1 + x[1] * excess / np.exp(x[2])
    if np.any(z <= 0):
        return -np.inf
    return -len(excess) * x[2] - (1 + 1 / x[1]) * np.log(z).sum()


def change_point(x, df):
    before = df.time < np.exp(x[0])
    return (
        stats.poisson.logpmf(df["count"][before], np.exp(x[1])).sum()
        + (df.loc[~before, "count"] * x[2] - np.exp(x[2])).sum()
    )


def finite_terms(x, df):
    terms = stats.norm.logpdf(df.lab, linear(x, df), np.exp(x[2]))
    return terms[np.isfinite(terms)].sum() + np.mean(terms[~np.isnan(terms)])


def stable_softplus(x, df):
    eta = linear(x, df).to_numpy()
    out = np.empty_like(eta)
    up = eta > 0
    out[up] = eta[up] + np.log1p(np.exp(-eta[up]))
    out[~up] = np.log1p(np.exp(eta[~up]))
    return df.event.to_numpy() @ eta - out.sum()


def floored_probabilities(x, df):
    p = special.expit(linear(x, df))
    p[p < 0.2] = 0.2
    p.loc[p > 0.9] = 0.9
    return np.log(p[df.event]).sum() + np.log(1 - p[~df.event]).sum()


def trimmed_squares(x, df):
    r = np.abs(df.y.values - linear(x, df).values)
    return -np.mean(r[r <= np.quantile(r, 0.8)] ** 2)


def both_tails(x, df):
    r = df.y.values - x[0]
    return -np.concatenate([r[r > 0] * x[1], r[r < 0] ** 2 * x[2]]).sum()


def positive_eigenvalues(x, df):
    values = np.linalg.eigvalsh(np.cov(df[["a", "b", "y"]].T) - np.diag(x**2))
    return np.log(values[values > 1e-10]).sum()


def terms_over_a_threshold(x, df):
    r = df.y.values - x[0]
    return sum(math.log(each) for each in r[r > 0])


def outliers_in_a_loop(x, df):
    r, total = df.y.values - x[0], 0.0
    for i in np.where(np.abs(r) > 1)[0]:
        if r[i] > 50:
            break
        total -= np.log(abs(r[i]) - 1) ** 2 * x[1]
    return total


def gaps_between_peaks(x, df):
    return stats.expon.logpdf(np.diff(np.flatnonzero(df.y.values > x[0])), scale=np.exp(x[1])).sum()


def cox_by_rows(x, df):
    df = df.assign(eta=linear(x, df))
    total = 0.0
    for _, row in df[df.event].iterrows():
        total += row["eta"] - np.log(np.exp(df.loc[df.time >= row["time"], "eta"]).sum())
    return total


def cox_sorted(x, df):
    d = df.copy()
    d["risk"] = np.exp(linear(x, d))
    d = d.sort_values("time", ascending=False, kind="stable")
    d["at_risk"] = d["risk"].cumsum().groupby(d["time"]).transform("max")
    return np.log(d.risk / d.at_risk)[d.event].sum()


def cox_efron(x, df):
    t, event, eta = df.time.values, df.event.values, linear(x, df).values
    total = 0.0
    for when in np.unique(t[event]):
        tied = (t == when) & event
        share = np.arange(tied.sum()) / tied.sum()
        total += (
            eta[tied].sum() - np.log(np.exp(eta[t >= when]).sum() - share * np.exp(eta[tied]).sum()).sum()
        )
    return total


def cox_stratified(x, df):
    total = 0.0
    for _, part in df.assign(eta=linear(x, df)).groupby("site"):
        for i in np.flatnonzero(part.event):
            total += part.eta.iloc[i] - special.logsumexp(part.eta[part.time >= part.time.iloc[i]])
    return total


def cox_with_a_guard(x, df):
    t, eta, total = df.time.values, linear(x, df).values, 0.0
    for i in range(len(t)):
        risk = np.exp(eta[t >= t[i]]).sum()
        if risk <= 0:
            return -np.inf
        total += eta[i] - np.log(risk)
    return total


def conditional_logit(x, df):
    d = df.assign(u=linear(x, df)).assign(e=lambda d: np.exp(d.u))
    d["p"] = d.e / d.groupby("id")["e"].transform("sum")
    return np.log(d.query("chosen")["p"]).sum()


def site_effects_by_merge(x, df):
    effects = pd.DataFrame({"site": ["north", "south", "west"], "effect": x})
    d = df.merge(effects, on="site", how="left", validate="many_to_one")
    return -0.5 * ((d["y"] - d["effect"]) ** 2).sum()


def gamma_frailty(x, df):
    d = df.assign(H=df.time * np.exp(linear(x, df)))
    by = d.groupby("id").agg(H=("H", "sum"), events=("event", "sum")).reset_index()
    k = np.exp(x[2])
    return (special.gammaln(k + by.events) - (k + by.events) * np.log(k + by.H)).sum()


def random_intercepts(x, df):
    total = 0.0
    for _, rows in df.groupby("id"):
        r = rows.y.values - rows[["a", "b"]].values @ x[:2]
        total -= 0.5 * (r @ r - r.sum() ** 2 / (len(r) + np.exp(x[2])))
    return total


def marginal_by_quadrature(x, df):
    nodes, weights = np.polynomial.hermite.hermgauss(7)

    def subject(rows):
        eta = linear(x, rows).to_numpy()[:, None] + np.exp(x[2]) * nodes
        return special.logsumexp((rows["count"].to_numpy()[:, None] * eta - np.exp(eta)).sum(0), b=weights)

    return df.groupby("id")[["a", "b", "count"]].apply(subject).sum()


def covariance_by_subject(x, df):
    total = 0.0
    for _, rows in df.groupby("id"):
        cov = np.exp(x[2]) * np.eye(len(rows)) + 0.5
        total += stats.multivariate_normal.logpdf(rows.y, linear(x, rows), cov)
    return total


def panel_autoregression(x, df):
    d = df.assign(r=df.y - linear(x, df)).sort_values(["id", "day"])
    d["lag"] = d.groupby("id")["r"].shift(1)
    d = d.dropna(subset=["lag"])
    return -0.5 * ((d.r - x[2] * d.lag) ** 2).sum()


def monthly_totals(x, df):
    rate = np.exp(linear(x, df)).set_axis(df.day).sort_index()
    return np.log(rate.resample("MS").sum()).sum() + rate.groupby(rate.index.month).mean().sum()


def categories(x, df):
    mean = df.arm.map({"low": x[0], "high": x[1], "none": 0.0}).astype(float)
    return -((df.y - mean) ** 2).groupby(df.arm, observed=False).mean().sum()


def effects_by_label(x, df):
    effect = pd.Series(x, index=["north", "south", "west"])
    return -((df.y - effect.loc[df.site].values) ** 2).sum() - (effect[df.site].to_numpy() @ df.a)


def wide_panel(x, df):
    d = df.assign(r=df.y - linear(x, df), visit=df.groupby("id").cumcount())
    wide = d.pivot(index="id", columns="visit", values="r")
    return -(wide.sub(wide.mean(axis=1), axis=0) ** 2).sum().sum() - wide.diff(axis=1).abs().sum().sum()


def dummies(x, df):
    return -((df.y - pd.get_dummies(df.site).astype(float) @ x) ** 2).sum()


def mixture_in_columns(x, df):
    parts = pd.DataFrame({k: stats.norm.logpdf(df.y, x[k]) for k in range(3)}, index=df.index)
    return parts.apply(special.logsumexp, axis=1).sum() + parts.max(axis=1).sum()


def smoothed_variance(x, df):
    r = (df.y - x[0]).reset_index(drop=True)
    variance = (r**2).ewm(alpha=special.expit(x[1]), adjust=False).mean().shift(1).fillna(1.0)
    return -0.5 * (np.log(variance) + r**2 / variance).sum()


def running_mean(x, df):
    r = df.y - linear(x, df)
    return -((r - r.expanding().mean()) ** 2).sum() - r.rolling(4, min_periods=1).mean().abs().sum()


def penalised_correlation(x, df):
    r = df.y - linear(x, df)
    return -(r**2).sum() - r.corr(df.a) ** 2 - r.cov(df.b) - r.quantile(0.9) - r.cummax().sum()


def filled_by_label(x, df):
    d = df.copy()
    d["mu"] = 0.0
    for number, site in enumerate(["north", "south", "west"]):
        d.loc[d.site == site, "mu"] = x[number] * d.a
    return -((d.y - d.mu) ** 2).sum()


def by_formula(x, df):
    slope, level = x[0], x[1]  # noqa: F841
    return -(df.eval("y - @slope * a - @level") ** 2).sum()


def added_with_gaps(x, df):
    return -((df.lab * x[0]).add(df.a * x[1], fill_value=0) ** 2).sum()


def largest_losses(x, df):
    loss = (df.y - linear(x, df)) ** 2
    return -loss.sort_values().iloc[:40].sum() - loss.nlargest(3).mean()


def decayed_exposure(x, df):
    d = df.sort_values("day").reset_index(drop=True)
    d["stock"] = 0.0
    for i in range(1, len(d)):
        d.loc[i, "stock"] = np.tanh(x[0]) * d.loc[i - 1, "stock"] + d.loc[i, "a"]
    return -((d.y - x[1] * d.stock) ** 2).sum()


def rows_of_a_matrix(x, df):
    scores = df[["a", "b", "y"]] * x
    return (scores[scores > 0] ** 2).sum().sum() + scores.where(scores < 0, 0).to_numpy().sum()


ALL = [
    each
    for name, each in list(globals().items())
    if getattr(each, "__code__", None) and name not in ("table", "linear")
]
