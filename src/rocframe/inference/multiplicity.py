"""Tests of several differences at once. Arrays have the members of a family on their first axis."""

from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.inference.estimate import Evidence
from rocframe.inference.infer import Quantity

Adjustment: TypeAlias = Literal["holm", "bonferroni", "bh", "none"] | None
ADJUSTMENTS = ("holm", "bonferroni", "bh", "none", None)


def adjusted(p_values: Array, method: Adjustment) -> Array:
    """Holm's, Bonferroni's or Benjamini and Hochberg's p values. Undefined tests do not count."""
    if method in (None, "none"):
        return p_values
    count = np.count_nonzero(~np.isnan(p_values), axis=0)
    if method == "bonferroni":
        return np.asarray(np.minimum(p_values * count, 1))
    order = np.argsort(p_values, axis=0)
    ordered, rank = np.take_along_axis(p_values, order, 0), np.arange(len(p_values))[:, None]
    if method == "holm":
        scaled = np.maximum.accumulate(ordered * (count - rank))
    else:
        scaled = np.fmin.accumulate((ordered * count / (rank + 1))[::-1])[::-1]
    result = np.empty_like(p_values)
    np.put_along_axis(result, order, np.minimum(scaled, 1), 0)
    return result


def joint_p(together: Quantity) -> Array:
    """Test that several figures are all equal, by Hotelling's F on the Wald statistic of their differences."""
    from scipy.special import fdtrc

    if (figures := together.estimate) is None or figures.covariance is None or figures.df is None:
        return np.full(together.value.shape[-1], np.nan)
    own, differences, size = figures.covariance, figures.value[1:] - figures.value[0], figures.df + 1
    covariance = own[1:, 1:] - own[:1, 1:] - own[1:, :1] + own[0, 0]
    covariance[np.abs(covariance) < 1e-13 * own[0, 0]] = 0
    defined = np.isfinite(covariance).all(axis=(0, 1)) & np.isfinite(differences).all(axis=0)
    values, vectors = np.linalg.eigh(np.where(defined, covariance, 0).T)
    # Two models that rank alike leave a direction with no variance, and nothing to test in it.
    varies = values > 1e-10 * values[:, -1:]
    along = np.einsum("gij,ig->gj", vectors, np.where(defined, differences, 0))
    wald, rank = np.where(varies, along**2 / values, 0).sum(axis=1), varies.sum(axis=1)
    p_value = fdtrc(rank, size - rank, wald * (size - rank) / (rank * (size - 1)))
    all_equal = (rank == 0) & (np.abs(differences) < 1e-14).all(axis=0)
    return np.where(defined, np.where(all_equal, 1, p_value), np.nan)


def heterogeneity_p(levels: Evidence, count: int, n_named: int, most_df: Array | None) -> Array:
    """Test that the first `n_named` of `count` levels share one true value.

    The statistic is the least, over that value, of the summed squared critical values at which the levels' limits meet
    it. The sum can have several minima, so each round searches a grid, and the next narrows in on the best of it.
    Levels in clusters have at most `most_df` degrees of freedom.
    """
    from scipy.special import fdtrc

    values, distance = levels.limits.value.reshape(count, -1), levels.limits.distance()
    widths = np.diff(levels.limits.at(np.ones(values.size)), axis=0).reshape(values.shape)
    counts = (np.arange(count)[:, None] < n_named) & np.isfinite(values) & (widths > 0)
    dfs = ((np.fmin(*levels.variance.units) - 1) * levels.df_factor).reshape(values.shape)
    low, high = np.where(counts, values, np.inf).min(axis=0), np.where(counts, values, -np.inf).max(axis=0)
    best, reach = (low + high) / 2, (high - low) / 2
    for points in (17, 9, 9, 9, 9, 9, 9):
        trials = np.clip(best + reach * np.linspace(-1, 1, points)[:, None], low, high)
        squares = distance(np.tile(trials, count)).reshape(points, *values.shape) ** 2
        sums = np.where(counts, np.nan_to_num(squares, nan=np.inf, posinf=np.inf), 0).sum(axis=1)
        best, reach = np.take_along_axis(trials, sums.argmin(axis=0)[None], 0)[0], 2 * reach / (points - 1)
    freedom = counts.sum(axis=0) - 1
    ratio, denominator = sums.min(axis=0) / freedom, np.where(counts, dfs, 0).sum(axis=0)
    if most_df is not None:  # variances from a few clusters each are noisy enough to need Welch's (1951) corrections
        noise = np.where(counts, 1 / np.fmax(dfs, 1), 0).sum(axis=0) * freedom / ((freedom + 1) ** 2 * (freedom + 2))
        ratio, denominator = ratio / (1 + 2 * (freedom - 1) * noise), np.minimum(1 / (3 * noise), most_df)
    denominator = np.maximum(denominator, 1)
    return np.where(freedom > 0, fdtrc(freedom, denominator, ratio), np.nan)
