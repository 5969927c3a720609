"""Slow answers straight from the definitions, and seeded inputs to try them on."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from scipy import optimize, stats

TIMED = {"truth": "status", "positive": 1, "time": "time", "horizon": 9}
Z = stats.norm.ppf(0.975)


def cohort(seed, n=240, ties=True):
    """Two risks, with every kind of column that a verb can take."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.4
    signal = rng.normal(size=n) + 1.2 * y - 0.8

    def risk(logit):
        p = 1 / (1 + np.exp(-logit))
        return np.clip(p.round(2), 0.01, 0.99) if ties else p

    return pl.DataFrame(
        {
            "y": y,
            "s": risk(signal),
            "t": risk(0.6 * signal + rng.normal(size=n)),
            "g": rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2]),
            "h": rng.integers(2, size=n),
            "w": rng.lognormal(0, 0.6, n),
            "k": rng.integers(4, size=n),
            "unit": rng.integers(n // 4, size=n),
            "time": np.ceil(rng.exponential(np.where(y, 8, 20))),
            "status": np.where(y, rng.choice([1, 0], n, p=[0.8, 0.2]), rng.choice([0, 2], n, p=[0.7, 0.3])),
            "class": np.where(y, "x", rng.choice(["y", "z"], n)),
        }
    )


def assert_same(left, right, tolerance=1e-9):
    assert_frame_equal(left, right, rel_tol=tolerance, abs_tol=1e-12, check_dtypes=False)


def columns(frame, *names):
    return [np.ones(len(frame)) if name is None else frame[name].to_numpy() for name in names]


def wins(y, s):
    """For each positive and negative: 1, 1/2 or 0."""
    return (s[y][:, None] > s[~y]) + 0.5 * (s[y][:, None] == s[~y])


def auc(y, s, w=None):
    w = np.ones(len(y)) if w is None else w
    return w[y] @ wins(y, s) @ w[~y] / w[y].sum() / w[~y].sum()


def kish(w):
    return w.sum() ** 2 / (w**2).sum()


def influence(statistic, w):
    """Each row's weight times the statistic's derivative in that weight, by central differences."""
    steps = 1e-5 * np.diag(w)
    return np.array([(statistic(w + step) - statistic(w - step)) / 2e-5 for step in steps])


def class_variance(y, shares, w):
    return sum((shares[rows] ** 2).sum() * kish(w[rows]) / (kish(w[rows]) - 1) for rows in (y, ~y))


def obuchowski_variance(y, shares, unit):
    pos, neg = (np.array([shares[rows & (unit == u)].sum() for u in np.unique(unit)]) for rows in (y, ~y))
    i10, i01, i = len(set(unit[y])), len(set(unit[~y])), len(set(unit))
    return i10 / (i10 - 1) * pos @ pos + i01 / (i01 - 1) * neg @ neg + 2 * i / (i - 1) * pos @ neg


def newcombe(a, m, n, z=Z):
    def excess(t):
        variance = t * (1 - t) / (m * n) * (1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t)))
        return (a - t) ** 2 - z**2 * variance

    low = optimize.brentq(excess, 0, a - 1e-9, xtol=1e-15) if a > 0 else 0
    return low, optimize.brentq(excess, a + 1e-9, 1, xtol=1e-15) if a < 1 else 1


def logit_limits(a, variance, z=Z):
    centre, reach = np.log(a / (1 - a)), z * np.sqrt(variance) / (a * (1 - a))
    return 1 / (1 + np.exp(reach - centre)), 1 / (1 + np.exp(-reach - centre))


def wilson(successes, trials):
    interval = stats.binomtest(int(successes), int(trials)).proportion_ci(method="wilson")
    return interval.low, interval.high


def average_precision(y, s, w):
    above = s[:, None] <= s
    return (w * y) @ ((above @ (w * y)) / (above @ w).clip(1e-300)) / (w @ y)


def roc_points(y, s, w):
    passes = s >= np.append(np.inf, np.unique(s)[::-1])[:, None]
    return passes @ (w * ~y) / (w @ ~y), passes @ (w * y) / (w @ y)


def area_under(x, height, start, end):
    total = 0
    for x0, x1, y0, y1 in zip(x, x[1:], height, height[1:], strict=False):
        left, right = max(x0, start), min(x1, end)
        if right > left:
            total += (right - left) * np.interp((left + right) / 2, [x0, x1], [y0, y1])
    return total


def logistic(y, w, features, offset=0):
    beta = np.zeros(features.shape[1])
    for _ in range(25):
        p = 1 / (1 + np.exp(-features @ beta - offset))
        beta += np.linalg.solve(features.T * (w * p * (1 - p)) @ features, features.T @ (w * (y - p)))
    return beta


def logit(p):
    return np.log(p / (1 - p))


def _brier(y, s, w):
    return np.average((y - s) ** 2, weights=w)


METRICS = {
    "auc": ({}, auc),
    "gini": ({}, lambda y, s, w: 2 * auc(y, s, w) - 1),
    "average_precision": ({}, average_precision),
    "partial_auc": ({"fpr": (0.053, 0.41)}, lambda y, s, w: area_under(*roc_points(y, s, w), 0.053, 0.41)),
    "partial_auc ": ({"tpr": (0.61, 1)}, lambda y, s, w: 0.39 - area_under(*roc_points(y, s, w)[::-1], 0.61, 1)),
    "sensitivity": ({"threshold": 0.4}, lambda y, s, w: np.average(s >= 0.4, weights=w * y)),
    "specificity": ({"threshold": 0.4}, lambda y, s, w: np.average(s < 0.4, weights=w * ~y)),
    "ppv": ({"threshold": 0.4}, lambda y, s, w: np.average(y, weights=w * (s >= 0.4))),
    "npv": ({"threshold": 0.4}, lambda y, s, w: np.average(~y, weights=w * (s < 0.4))),
    "net_benefit": ({"threshold": 0.4}, lambda y, s, w: np.average((s >= 0.4) * (y - ~y * 0.4 / 0.6), weights=w)),
    "brier": ({}, _brier),
    "scaled_brier": ({}, lambda y, s, w: 1 - _brier(y, s, w) / _brier(y, np.average(y, weights=w), w)),
    "log_loss": ({}, lambda y, s, w: np.average(-np.log(np.where(y, s, 1 - s)), weights=w)),
    "calibration_intercept": ({}, lambda y, s, w: logistic(y, w, np.ones((len(y), 1)), logit(s))[0]),
    "calibration_slope": ({}, lambda y, s, w: logistic(y, w, np.column_stack([np.ones(len(y)), logit(s)]))[1]),
    "oe_ratio": ({}, lambda y, s, w: (w @ y) / (w @ s)),
}
"""For each metric that can be compared: its options, and its definition."""


def metric_variance(name, y, shares, w, unit=None, censored=False):
    if name.strip() in ("auc", "gini", "partial_auc") and not censored:
        return class_variance(y, shares, w) if unit is None else obuchowski_variance(y, shares, unit)
    totals, size = (shares, kish(w)) if unit is None else (np.bincount(unit, shares), len(set(unit)))
    return totals @ totals * size / (size - 1)


def censoring_weights(time, status, horizon, w):
    """1 / G before each event, and at the horizon for those beyond it; 0 for those censored sooner."""
    survival = np.ones(len(time))
    for moment in np.unique(time[(status == 0) & (time <= horizon)]):
        lost = w @ ((time == moment) & (status == 0))
        survival[time > moment] *= 1 - lost / (lost + w @ (time > moment))
    return np.where((status == 0) & (time <= horizon), 0, 1 / survival)


def cumulative_incidence(time, status, horizon, w):
    """Aalen and Johansen's."""
    free, incidence = 1, 0
    for moment in np.unique(time[time <= horizon]):
        at_risk, now = w @ (time >= moment), time == moment
        incidence += free * (w @ (now & (status == 1))) / at_risk
        free *= 1 - (w @ (now & (status > 0))) / at_risk
    return incidence
