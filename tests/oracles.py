"""Slow answers straight from the definitions, and seeded inputs to try them on."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from scipy import optimize, stats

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
