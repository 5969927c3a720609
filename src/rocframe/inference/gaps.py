"""The largest gap between the levels of a variable.

That gap is biased upward, and resampling it does not help. So all pairs of levels get limits that hold together, by the
range of normal variables (Tukey's method; Agresti, Bini, Bertaccini and Ryu, Biometrics 2008). The largest true gap
then lies between the largest lower limit and the largest upper one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from rocframe.core.arrays import Array
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Pair

_GRID = np.linspace(-9, 9, 145)


@dataclass(frozen=True)
class Rate:
    """A rate in each level, and its difference and ratio in each pair of levels."""

    values: Array
    """By level and group."""
    differences: Estimate | None
    ratios: Estimate | None

    @property
    def n_levels(self) -> Array:
        return np.asarray(np.count_nonzero(~np.isnan(self.values), axis=0))

    @cached_property
    def p_values(self) -> Array:
        """Of each pair by itself."""
        assert self.differences is not None
        return self.differences.limits.p_value(0, self.differences.df, "two-sided")


@dataclass(frozen=True)
class Gap:
    """For each group. It is undefined unless every rate is known in two levels or more."""

    gap: Array
    ratio: Array
    lowest: Array
    highest: Array
    """The level with the highest value of the rate that has the largest gap."""

    @staticmethod
    def of(rates: Sequence[Rate]) -> Gap:
        values = np.array([each.values for each in rates])
        least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        known = np.where(np.all([each.n_levels > 1 for each in rates], axis=0), 1, np.nan)
        widest = np.take_along_axis(values, np.nan_to_num(most - least).argmax(axis=0)[None, None], 0)[0]
        # Of equal levels, the first is named lowest and the last highest.
        lowest, highest = np.fmin(widest, np.inf).argmin(axis=0), np.fmax(widest, -np.inf)[::-1].argmax(axis=0)
        return Gap(
            (most - least).max(axis=0) * known, np.fmin.reduce(least / most) * known, lowest, len(widest) - 1 - highest
        )


def gap_limits(rates: Sequence[Rate], level: float) -> tuple[Pair, Pair, Array]:
    """The limits of the gap and of the ratio, and the p value that inverts them. The rates are one family."""
    from scipy.special import ndtr, ndtri, stdtrit

    counts = np.array([each.n_levels for each in rates])
    n_groups, z = counts.shape[1], _critical(counts, level)
    gaps, ratios, p_values = [], [], []
    for rate in rates:
        if rate.differences is None or rate.ratios is None:
            nothing = np.full(n_groups, np.nan)
            return (nothing, nothing), (nothing, nothing), nothing
        df, own = rate.differences.df, np.resize(z, len(rate.differences.value))
        own = own if df is None else -stdtrit(df, ndtr(-own))
        low, high = rate.differences.limits.at(own)
        gaps.append([np.maximum(np.maximum(low, -high), 0), np.minimum(np.maximum(high, -low), 1)])
        p_values.append(np.where(np.isnan(low), np.nan, rate.p_values))
        low, high = rate.ratios.limits.at(own)
        ratios.append([np.minimum(low, 1 / high), np.minimum(np.minimum(high, 1 / low), 1)])
    gap_low, gap_high = np.fmax.reduce(np.hstack(gaps).reshape(2, -1, n_groups), axis=1)
    ratio_low, ratio_high = np.fmin.reduce(np.hstack(ratios).reshape(2, -1, n_groups), axis=1)
    least = np.fmin.reduce(np.hstack(p_values).reshape(-1, n_groups))
    return (gap_low, gap_high), (ratio_low, ratio_high), _any_beyond(-ndtri(np.maximum(least, 1e-300) / 2), counts)


def _any_beyond(z: Array, counts: Array) -> Array:
    """The chance that some pair of equal levels is over z standard errors apart, given each rate's number of levels.

    It is the tail of the studentized range. SciPy's takes a tenth of a second for each value.
    """
    from scipy.special import ndtr

    width, others = (np.sqrt(2) * z)[..., None], np.maximum(counts - 1, 1)[..., None]
    top = width / 2 + _GRID
    below, density = ndtr(top), np.exp(-(top**2) / 2) / np.sqrt(2 * np.pi)
    some_far_below = -np.expm1(others * np.log1p(-np.minimum(ndtr(top - width) / below, 1)))
    tails = ((others + 1) * density * below**others * some_far_below).sum(axis=-1) * (_GRID[1] - _GRID[0])
    return np.asarray(-np.expm1(np.log1p(-np.minimum(tails, 1)).sum(axis=0)))


def _critical(counts: Array, level: float) -> Array:
    distinct, places = np.unique(counts, axis=1, return_inverse=True)
    return np.array([_critical_for(tuple(each), level) for each in distinct.T.tolist()])[places.ravel()]


@lru_cache(1024)
def _critical_for(counts: tuple[int, ...], level: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(lambda z: _any_beyond(np.array([z]), np.array(counts)[:, None])[0] - (1 - level), 0, 16))
