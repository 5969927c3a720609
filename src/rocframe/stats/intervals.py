"""Intervals that many statistics share, each with the test that inverts it."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rocframe.stats.arrays import Array
from rocframe.stats.text import Text


@dataclass(frozen=True)
class Interval:
    """Limits for each group, the method that gave them, and the p value that inverts them."""

    se: Array
    low: Array
    high: Array
    method: Text
    p_value: Array


def critical(level: float, df: Array | None = None) -> Array:
    """The two-sided critical value: normal, or t on `df` degrees of freedom."""
    if df is None:
        return np.array(-NormalDist().inv_cdf((1 - level) / 2))
    from scipy.special import stdtrit

    distinct, places = np.unique(df, return_inverse=True)  # t quantiles are slow, and sizes repeat
    return np.asarray(-stdtrit(distinct, (1 - level) / 2))[places].reshape(df.shape)


def two_sided_p(statistic: Array, df: Array | None = None) -> Array:
    from scipy.special import ndtr, stdtr

    tail = -np.abs(statistic)
    return np.asarray(2 * (ndtr(tail) if df is None else stdtr(df, tail)))


def z_score(difference: Array, se: Array) -> Array:
    """`difference / se`, where no difference is no evidence even if there is no error either."""
    return np.where((difference == 0) & (se == 0), 0, difference / se)


def logit(p: Array) -> Array:
    odds: Array = np.log(p) - np.log1p(-p)
    return odds


def expit(x: Array) -> Array:
    p: Array = 1 / (1 + np.exp(-x))
    return p


def logit_se(estimate: Array, variance: Array) -> Array:
    """The delta-method standard error on the logit scale; NaN where it would give no width."""
    se = np.sqrt(variance) / (estimate * (1 - estimate))
    return np.where(np.isfinite(se) & (se > 0), se, np.nan)


def logit_limits(estimate: Array, variance: Array, z: Array) -> tuple[Array, Array]:
    centre, reach = logit(estimate), z * logit_se(estimate, variance)
    return expit(centre - reach), expit(centre + reach)


def wilson(p: Array, size: Array, z: Array) -> tuple[Array, Array]:
    """Wilson's (1927) score limits for a proportion `p` of `size` trials."""
    pull = z * z / size
    root = np.sqrt(pull * (p * (1 - p) + pull / 4))
    # In this form the limits are exactly 0 at p = 0 and exactly 1 at p = 1.
    return p * p / (p + pull / 2 + root), 1 - (1 - p) ** 2 / (1 - p + pull / 2 + root)
