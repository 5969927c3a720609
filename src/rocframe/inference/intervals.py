"""Intervals that many statistics share, each with the test that inverts it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text

Alternative: TypeAlias = Literal["two-sided", "greater", "less"]


@dataclass(frozen=True)
class Interval:
    """Limits for each group, the method that gave them, and the p value that inverts them."""

    se: Array
    low: Array
    high: Array
    method: Text
    p_value: Array

    @staticmethod
    def undefined(n_groups: int) -> Interval:
        se, low, high, p_value = np.full((4, n_groups), np.nan)
        return Interval(se, low, high, Text.constant(None, n_groups), p_value)

    @staticmethod
    def joined(parts: Sequence[Interval]) -> Interval:
        """The groups of one after those of another, without their methods."""
        se, low, high, p_value = np.hstack([[part.se, part.low, part.high, part.p_value] for part in parts])
        return Interval(se, low, high, Text.constant(None, len(se)), p_value)


def critical(level: float, df: Array | None = None) -> Array:
    """The two-sided critical value: normal, or t on `df` degrees of freedom."""
    if df is None:
        return np.array(-NormalDist().inv_cdf((1 - level) / 2))
    from scipy.special import stdtrit

    distinct, places = np.unique(df, return_inverse=True)  # t quantiles are slow, and sizes repeat
    return np.asarray(-stdtrit(distinct, (1 - level) / 2))[places].reshape(df.shape)


def p_value(z: Array, df: Array | None = None, alternative: Alternative = "two-sided") -> Array:
    from scipy.special import ndtr, stdtr

    lower_tail = {"two-sided": -np.abs(z), "greater": -z, "less": z}[alternative]
    one_sided = ndtr(lower_tail) if df is None else stdtr(df, lower_tail)
    return np.asarray(2 * one_sided if alternative == "two-sided" else one_sided)


def two_sided_level(level: float, alternative: Alternative) -> float:
    """The level of the two-sided interval that shares a limit with the one asked for."""
    return level if alternative == "two-sided" else 2 * level - 1


def open_ended(low: Array, high: Array, alternative: Alternative) -> tuple[Array, Array]:
    """A one-sided interval has no limit on its other side."""
    infinite = np.where(np.isnan(low), np.nan, np.inf)
    return -infinite if alternative == "less" else low, infinite if alternative == "greater" else high


def z_score(difference: Array, se: Array) -> Array:
    """`difference / se`, where no difference is no evidence even if there is no error either."""
    return np.where((difference == 0) & (se == 0), 0, difference / se)


def logit(p: Array) -> Array:
    odds: Array = np.log(np.divide(p, 1 - p))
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
    return wilson_lower(p, pull), 1 - wilson_lower(1 - p, pull)


def wilson_lower(p: Array, pull: Array) -> Array:
    """The lower limit, given z squared over the trials. In this form it is exactly 0 at p = 0."""
    lower: Array = p * p / (p + pull / 2 + np.sqrt(pull * (p * (1 - p) + pull / 4)))
    return lower


def logit_with_wilson(p: Array, variance: Array, size: Array, z: Array) -> tuple[Array, Array]:
    """The logit interval, widened to contain Wilson's wherever `size` is not NaN."""
    (logit_low, logit_high), (wilson_low, wilson_high) = logit_limits(p, variance, z), wilson(p, size, z)
    return np.fmin(logit_low, wilson_low), np.fmax(logit_high, wilson_high)


def guarded_wilson(p: Array, size: Array, z: Array) -> tuple[Array, Array]:
    """Wilson's limits, with a Poisson bound for one or two successes or failures, where they cover too seldom.

    See Brown, Cai and DasGupta (Stat Sci 2001), section 4.1.1.
    """
    from scipy.special import gammaincinv, ndtr

    limits = wilson(p, size, z)
    for limit, count, sign in zip(limits, (p * size, (1 - p) * size), (1, -1), strict=True):
        few = np.broadcast_to((count > 0.5) & (count < 2.5), limit.shape)
        counts, sizes, tails = (np.broadcast_to(each, limit.shape)[few] for each in (count, size, 2 * ndtr(-z)))
        bound = gammaincinv(counts, tails) / sizes
        limit[few] = np.minimum(limit[few], bound) if sign > 0 else np.maximum(limit[few], 1 - bound)
    return limits
