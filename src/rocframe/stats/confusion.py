"""Confusion tables at given thresholds, and the sampling variation of their cells.

Arrays have the cells (tp, fp, fn, tn) on their first axis, then the thresholds, then the groups.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from rocframe.stats import influence, intervals, ordering
from rocframe.stats.arrays import Array
from rocframe.stats.sample import Clusters, Sample
from rocframe.stats.segments import Segments
from rocframe.stats.tally import Tallies, Tally

TP, FP, FN, TN = np.eye(4)[:, :, None, None]
"""Masks of the cells. Sums of them are sets of cells."""
POSITIVES, NEGATIVES = TP + FN, FP + TN
EVERYONE = POSITIVES + NEGATIVES


class Cuts:
    """Thresholds in the scores' own dtype, in any order. A row tests positive at or above one."""

    def __init__(self, values: Array, reachable: Array) -> None:
        self._ascending = np.unique(values[reachable])
        self.n_bins = len(self._ascending) + 1
        # A row passes a threshold if its bin is at least that threshold's rank.
        self.ranks = np.where(reachable, np.searchsorted(self._ascending, values) + 1, self.n_bins)

    def bins(self, scores: Array) -> Array:
        return np.searchsorted(self._ascending, scores, "right")

    def split(self, binned: Array) -> tuple[Array, Array]:
        """From sums by bin (on the second axis from the end), the sums that pass each threshold and fail it."""
        padding = np.zeros_like(binned[..., :1, :])
        passing = np.concatenate([padding, binned[..., ::-1, :]], axis=-2).cumsum(axis=-2)
        failing = np.concatenate([padding, binned], axis=-2).cumsum(axis=-2)
        return passing[..., self.n_bins - self.ranks, :], failing[..., self.ranks, :]


@dataclass(frozen=True)
class Confusion:
    cells: Array
    squares: Array | None
    """The cells' sums of squared sampling weights, where there are such weights."""

    @staticmethod
    def of(tallies: Tallies, cuts: Cuts) -> Confusion:
        def binned(tally: Tally) -> Array:
            runs, groups = tally.groups.runs(bins := cuts.bins(tally.scores))
            columns = (tally.pos, tally.neg, *(tally.squares() if tally.squares else ()))
            sums = np.zeros((len(columns), cuts.n_bins, len(groups)))
            sums[:, bins[runs.starts], groups.owners()] = [runs.sum(column) for column in columns]
            return sums

        passing, failing = cuts.split(tallies.sum(binned))
        squares = np.concatenate([passing[2:], failing[2:]]) if len(passing) > 2 else None
        return Confusion(np.concatenate([passing[:2], failing[:2]]), squares)

    def total(self, cells: Array) -> Array:
        return _total(self.cells, cells)

    def share(self, part: Array, whole: Array) -> Array:
        share: Array = self.total(part) / self.total(whole)
        return share

    def gradient(self, part: Array, whole: Array) -> Array:
        """How fast a share changes with the weight in each cell."""
        gradient: Array = (part - self.share(part, whole) * whole) / self.total(whole)
        return gradient


def _total(values: Array, cells: Array) -> Array:
    """The sum over a set of cells, which may differ between thresholds."""
    total: Array = np.einsum("c...,c...->...", values, cells)
    return total


def at_entries(gradient: Array, cuts: Cuts, tally: Tally) -> tuple[Array, Array]:
    """The influence values of a function of the cells, at each threshold."""
    passes = cuts.bins(tally.scores) >= cuts.ranks[:, None]
    tp, fp, fn, tn = tally.spread(gradient)
    return np.where(passes, tp, fn), np.where(passes, fp, tn)


class Variation:
    """How the cells vary between samples, under the sample's weights and clusters."""

    def __init__(self, table: Confusion, sample: Sample, cuts: Cuts, level: float) -> None:
        self.table = table
        self._is_simple = sample.weights is None and sample.clusters is None
        self._squares = table.cells if table.squares is None else table.squares
        self._products = None
        df = None
        if sample.clusters is not None:
            self._products = _cluster_products(sample, sample.clusters, cuts)
            self._cluster_squares = np.array([self._product(cells, cells) for cells in (POSITIVES, NEGATIVES)])
            weights = np.array([table.total(POSITIVES), table.total(NEGATIVES)])
            df = influence.cluster_df(influence.kish(weights, self._cluster_squares)[:, 0])
            count = sample.clusters.groups.sizes
            self._bessel = np.where(count > 1, count / (count - 1), np.nan)
        self.critical = intervals.critical(level, df)

    def _product(self, first: Array, second: Array) -> Array:
        assert self._products is not None
        product: Array = np.einsum("i...,ij...,j...->...", first, self._products, second)
        return product

    def covariance(self, first: Array, second: Array) -> Array:
        """The covariance of two functions of the cells, from their gradients."""
        if self._products is None:
            return _total(self._squares, first * second)
        covariance: Array = self._product(first, second) * self._bessel
        return covariance

    def correlation(self, first: Array, second: Array) -> Array:
        scale = np.sqrt(self.covariance(first, first) * self.covariance(second, second))
        return np.where(scale > 0, np.clip(self.covariance(first, second) / scale, -1, 1), 0)

    def limits(self, part: Array, whole: Array) -> tuple[Array, Array]:
        """Wilson's limits for a share, on its effective number of trials."""
        share = self.table.share(part, whole)
        trials = self.table.total(whole) if self._is_simple else self._trials(share, part, whole)
        return intervals.wilson(share, trials, self.critical)

    def _trials(self, share: Array, part: Array, whole: Array) -> Array:
        """The trials that would give the observed variance (Korn and Graubard 1998), within a cap.

        A cell with few rows can miss the heavy weights or the large clusters. The cap is the number of
        trials if each cell had the weights of its class; for an empty cell, the clusters of its class.
        """
        gradient = self.table.gradient(part, whole)
        observed = share * (1 - share) / self.covariance(gradient, gradient)
        squares = np.array([_total(self._squares, POSITIVES), _total(self._squares, NEGATIVES)])
        if self._products is not None:
            squares = np.where(observed > 0, squares, self._cluster_squares)
        weights = np.array([self.table.total(POSITIVES), self.table.total(NEGATIVES)])
        typical = np.where(weights > 0, squares / weights, squares.sum(axis=0) / weights.sum(axis=0))
        # A trace of weight in every cell gives the cap its limit at a share of 0 or 1.
        padded = Confusion(self.table.cells + 1e-12 * self.table.total(whole), None)
        variance = _total(padded.cells * typical[[0, 1, 0, 1]], padded.gradient(part, whole) ** 2)
        cap = padded.share(part, whole) * padded.share(whole - part, whole) / variance
        trials: Array = np.where(observed > 0, np.minimum(observed, cap), cap)
        return trials


def _cluster_products(sample: Sample, clusters: Clusters, cuts: Cuts) -> Array:
    """For each pair of cells, the sum over clusters of the product of their weights in those cells.

    As the threshold falls, a cluster's table changes only at its own rows. Summing those changes costs
    one sort, not a table for each cluster and threshold.
    """
    n_groups, n_clusters = len(sample.groups), clusters.groups.length
    keys = clusters.of_row * cuts.n_bins + cuts.bins(sample.score)
    order, keys = ordering.argsort(keys, Segments.whole(len(keys)))
    steps, _ = Segments.whole(len(keys)).runs(keys)
    cluster, bins = np.divmod(keys[steps.starts], cuts.n_bins)
    within, _ = Segments.whole(len(cluster)).runs(cluster)
    group = clusters.groups.owners()[cluster]
    added = np.array([steps.sum(mass[order]) for mass in sample.by_class(sample.mass())])
    passing = np.array([within.running(weights) for weights in added])
    totals = passing[:, within.ends - 1]
    after = np.concatenate([passing, within.spread(totals) - passing])
    before = after - np.concatenate([added, -added])
    nobody = np.concatenate([np.zeros((2, n_clusters)), totals])
    products = np.empty((4, 4, len(cuts.ranks), n_groups))
    for i, j in combinations_with_replacement(range(4), 2):
        change = after[i] * after[j] - before[i] * before[j]
        binned = np.bincount(bins * n_groups + group, change, cuts.n_bins * n_groups)
        start = np.bincount(group[within.starts], nobody[i] * nobody[j], n_groups)
        products[i, j] = products[j, i] = start + cuts.split(binned.reshape(cuts.n_bins, n_groups))[0]
    return products
