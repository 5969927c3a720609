"""Intervals, critical values and p values."""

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
    def undefined(shape: tuple[int, ...]) -> Interval:
        se, low, high, p_value = np.full((4, *shape), np.nan)
        return Interval(se, low, high, Text.constant(None, shape[-1]), p_value)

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


def gap(value: Array, null: Array | float) -> Array:
    """`value - null`, where rounding is no evidence even if there is no error."""
    difference = value - null
    return np.where(np.abs(difference) < 1e-14, 0, difference)


def binomial_quantile(p: Array, size: Array, z: Array) -> Array:
    """The share of `size` trials that lies at the normal quantile z, by Cornish and Fisher's (1938) expansion.

    It is below 0 where even a count of 0 is likelier than that, and likewise above 1.
    """
    spread, skew = np.sqrt(p * (1 - p) / size), (1 - 2 * p) / (6 * size)
    z = np.where(z * skew < 0, np.sign(z) * np.minimum(np.abs(z), spread / np.abs(2 * skew)), z)  # where it would turn
    return np.asarray(p + z * spread + skew * (z * z - 1))


def wilson(p: Array, size: Array, z: Array) -> tuple[Array, Array]:
    """Wilson's (1927) score limits for a proportion `p` of `size` trials."""
    z2_per_trial = z * z / size
    return wilson_lower(p, z2_per_trial), 1 - wilson_lower(1 - p, z2_per_trial)


def wilson_lower(p: Array, z2_per_trial: Array) -> Array:
    """The lower limit, given z squared over the trials. In this form it is exactly 0 at p = 0."""
    lower: Array = p * p / (p + z2_per_trial / 2 + np.sqrt(z2_per_trial * (p * (1 - p) + z2_per_trial / 4)))
    return lower
