"""Tests of several differences at once. Arrays have the members of a family on their first axis."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array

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


def joint_p(differences: Array, covariance: Array, size: Array) -> Array:
    """That all differences are zero: Hotelling's F on the Wald statistic, for `size` independent units."""
    from scipy.special import fdtrc

    defined = np.isfinite(covariance).all(axis=(0, 1)) & np.isfinite(differences).all(axis=0)
    values, vectors = np.linalg.eigh(np.where(defined, covariance, 0).T)
    # Two models that rank alike leave a direction with no variance, and nothing to test in it.
    varies = values > 1e-10 * values[:, -1:]
    along = np.einsum("gij,ig->gj", vectors, np.where(defined, differences, 0))
    wald, rank = np.where(varies, along**2 / values, 0).sum(axis=1), varies.sum(axis=1)
    p_value = fdtrc(rank, size - rank, wald * (size - rank) / (rank * (size - 1)))
    all_equal = (rank == 0) & (np.abs(differences) < 1e-14).all(axis=0)
    return np.where(defined, np.where(all_equal, 1, p_value), np.nan)


def heterogeneity_p(centres: Array, squared_z: Callable[[Array], Array], dfs: Array, most_df: Array) -> Array:
    """That all levels share one true value: the least, over that value, of their summed squared z.

    `centres` is NaN for the levels that do not count. The sum can have several minima, so each round searches
    a grid, and the next narrows in on the best of it.
    """
    from scipy.special import fdtrc

    counts = np.isfinite(centres) & np.isfinite(squared_z(np.zeros(centres.shape[1])))
    low, high = np.where(counts, centres, np.inf).min(axis=0), np.where(counts, centres, -np.inf).max(axis=0)
    best, reach = (low + high) / 2, (high - low) / 2
    for points in (17, 9, 9, 9, 9, 9, 9):
        trials = best + reach * np.linspace(-1, 1, points)[:, None]
        sums = np.where(counts, squared_z(trials), 0).sum(axis=1)
        best, reach = np.take_along_axis(trials, sums.argmin(axis=0)[None], 0)[0], 2 * reach / (points - 1)
    freedom = counts.sum(axis=0) - 1
    ratio, denominator = sums.min(axis=0) / freedom, np.where(counts, dfs, 0).sum(axis=0)
    # Variances from a few clusters each are noisy enough to need Welch's (1951) corrections.
    noise = np.where(counts, 1 / np.fmax(dfs, 1), 0).sum(axis=0) * freedom / ((freedom + 1) ** 2 * (freedom + 2))
    is_clustered = np.isfinite(most_df)
    ratio = np.where(is_clustered, ratio / (1 + 2 * (freedom - 1) * noise), ratio)
    denominator = np.clip(np.where(is_clustered, 1 / (3 * noise), denominator), 1, most_df)
    return np.where(freedom > 0, fdtrc(freedom, denominator, ratio), np.nan)
