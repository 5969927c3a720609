"""The difference of two estimates: DeLong's test where data are ample, and MOVER where they are not.

MOVER (Zou and Donner, Stat Med 2008) recovers the limits of a difference from those of its two sides. Its
term for correlated sides is our own: the published one loses most of the power for similar models.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.inference.design import Variance
from rocframe.inference.estimate import Estimate, Evidence
from rocframe.inference.limits import Limits, Pair, Wald


@dataclass(frozen=True)
class Mover(Limits):
    """The limits of `first` minus `second`. In the groups `is_wald` they are Wald's."""

    first: Limits
    second: Limits
    correlation: Array
    variance: Array
    is_wald: Array
    variances: Array
    """Of the two sides."""

    def at(self, z: Array) -> Pair:
        wald, r = z * np.sqrt(self.variance), self.correlation
        if self.is_wald.all():
            return self.value - wald, self.value + wald
        (l1, u1), (l2, u2) = (np.abs(np.array(side.at(z)) - side.value) for side in (self.first, self.second))
        imbalance = r * (np.sqrt(l1 * u1) - np.sqrt(l2 * u2)) ** 2
        is_open = np.isinf(np.array([l1, u1, l2, u2])).any(axis=0)  # as a likelihood ratio's limits can be
        r, imbalance = np.where(is_open, 0, r), np.where(is_open, 0, imbalance)
        # With a negative correlation our term would narrow lopsided limits, so there it is the published one.
        down, up = (
            np.sqrt(np.maximum((1 - r) * (x * x + y * y) + np.where(r < 0, r * (x - y) ** 2, imbalance), 0))
            for x, y in ((l1, u2), (u1, l2))
        )
        return self.value - np.where(self.is_wald, wald, down), self.value + np.where(self.is_wald, wald, up)

    def signed_z(self, null: float, among: Array) -> Array:
        wald = Wald(self.value, self.variance).signed_z(null, among)
        return np.where(self.is_wald, wald, super().signed_z(null, among & ~self.is_wald))


def paired(first: Evidence, second: Evidence, variance: Variance, textbook: bool, wald_name: str) -> Estimate:
    """Two estimates from the same rows, given the variance of their difference. `textbook` forces pROC's test."""
    is_wald = (first.is_normal & second.is_normal) | textbook
    df = variance.df
    if df is None or textbook:
        sizes = np.minimum(first.variance.sizes, second.variance.sizes)
        df = np.where(is_wald, np.inf, satterthwaite(variance.by_class, sizes - 1))
    return _difference(first, second, variance.total, df, is_wald, wald_name)


def unpaired(
    first: Evidence, second: Evidence, textbook: bool, correlation: Array | None = None, most_df: Array | None = None
) -> Estimate:
    """Two estimates from different rows. If those share clusters, they have a `correlation` and fewer `df`."""
    is_wald = (first.is_normal & second.is_normal) | textbook
    sides = (first.variance, second.variance)
    variances = np.array([side.total for side in sides])
    variance = variances[0] + variances[1]
    if correlation is None or most_df is None:
        welch = satterthwaite(variances, np.array([side.sizes.sum(axis=0) - 1 for side in sides]))
        terms, sizes = np.vstack([side.by_class for side in sides]), np.vstack([side.sizes for side in sides])
        df = np.where(is_wald, welch, satterthwaite(terms, sizes - 1))
    else:
        variance = np.maximum(variance - 2 * np.nan_to_num(correlation) * np.sqrt(variances[0] * variances[1]), 0)
        df = np.minimum(satterthwaite(variances, np.array([side.df for side in sides])), most_df)
        df = np.full(len(df), np.inf) if textbook else df
    return _difference(first, second, variance, df, is_wald, "wald")


def _difference(
    first: Evidence, second: Evidence, variance: Array, df: Array, is_wald: Array, wald_name: str
) -> Estimate:
    own, other = first.variance.total, second.variance.total
    r = (own + other - variance) / (2 * np.sqrt(own * other))
    r = np.where(np.isfinite(r), np.clip(r, -1, 1) * np.minimum(first.correlation_factor, second.correlation_factor), 0)
    value = first.limits.value - second.limits.value
    limits = Mover(value, first.limits, second.limits, r, variance, is_wald, np.array([own, other]))
    df = np.maximum(df * np.minimum(first.df_factor, second.df_factor), 1)
    return Estimate(limits, variance, df, Text(is_wald.astype(np.uint8), ("mover", wald_name)))


def satterthwaite(terms: Array, dfs: Array) -> Array:
    """The degrees of freedom of a sum of variances. Where that is undefined, it is the least of their own."""
    dfs = np.fmax(dfs, 1)
    df = terms.sum(axis=0) ** 2 / (terms**2 / dfs).sum(axis=0)
    return np.asarray(np.where(np.isnan(df), dfs.min(axis=0), df))
