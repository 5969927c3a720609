"""How the cells of confusion tables vary between samples, and Wilson's limits for shares of them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from rocframe.stats import influence, intervals, ordering, parallel
from rocframe.stats.arrays import Array
from rocframe.stats.confusion import NEGATIVES, POSITIVES, Confusion, Cuts, total
from rocframe.stats.metric import Limits
from rocframe.stats.ranking import Ranking
from rocframe.stats.sample import Clusters, Sample
from rocframe.stats.segments import Segments
from rocframe.stats.tally import Tallies


class Variation:
    def __init__(self, table: Confusion, sample: Sample | None = None, products: Array | None = None) -> None:
        """Rows that are not independent need their `sample`, and the `products` of their cells.

        Those are, for each pair of cells, the sum over rows or clusters of the product of their shares in them.
        """
        self.table = table
        self._products = products
        self._bessel = np.ones(1)
        self.df = None
        """The degrees of freedom of a t reference; None for a normal one."""
        weights = np.array([table.total(POSITIVES), table.total(NEGATIVES)])
        squares = table.cells if table.squares is None else table.squares
        squares = np.array([total(squares, POSITIVES), total(squares, NEGATIVES)])
        self._typical_row = self._typical_unit = _typical_weights(weights, squares)
        if sample is not None and (clusters := sample.clusters) is not None:
            totals = np.array([clusters.totals(part) for part in sample.by_class(sample.weighted().mass())])
            weights, squares = clusters.groups.sum(totals), clusters.groups.sum(totals**2)
            self._typical_unit = _typical_weights(weights, squares)[:, None]
            self._bessel = influence.bessel(clusters.groups.sizes)
            self.df = influence.cluster_df(influence.kish(weights, squares))

    @staticmethod
    def of(table: Confusion, tallies: Tallies, cuts: Cuts) -> Variation:
        if not isinstance(tallies, Ranking) or (sample := tallies.sample).has_independent_rows:
            return Variation(table)
        if sample.follow_up is None and sample.clusters is not None:
            return Variation(table, sample, _cluster_products(sample, sample.clusters, cuts))
        bins = cuts.bins(sample.score)

        def at(rank: int) -> Array:
            cells = [
                passes & truth
                for passes in (bins >= rank, bins < rank)
                for truth in (sample.positive, ~sample.positive)
            ]
            return products_of(sample, [sample.shares(cell) for cell in cells])

        return Variation(table, sample, np.stack(parallel.each(at, cuts.ranks.tolist()), axis=2))

    def covariance(self, first: Array, second: Array) -> Array:
        """The covariance of two functions of the cells, from their gradients."""
        if self._products is None:
            return total(self.table.cells if self.table.squares is None else self.table.squares, first * second)
        covariance: Array = np.einsum("i...,ij...,j...->...", first, self._products, second) * self._bessel
        return covariance

    def correlation(self, first: Array, second: Array) -> Array:
        scale = np.sqrt(self.covariance(first, first) * self.covariance(second, second))
        return np.where(scale > 0, np.clip(self.covariance(first, second) / scale, -1, 1), 0)

    def limits(self, part: Array, whole: Array, guarded: bool = False) -> Limits:
        """Wilson's limits for a share, on its effective number of trials."""
        share = np.clip(self.table.share(part, whole), 0, 1)
        is_simple = self.table.squares is None and self._products is None
        trials = self.table.total(whole) if is_simple else self._trials(share, part, whole)
        return lambda z: (intervals.guarded_wilson if guarded else intervals.wilson)(share, trials, z)

    def _trials(self, share: Array, part: Array, whole: Array) -> Array:
        """The trials that would give the observed variance (Korn and Graubard 1998), within a cap.

        A cell with few rows can miss the heavy weights or the large clusters. The cap is the number of
        trials if each cell had the weights of its class; for an empty cell, the clusters of its class.
        """
        gradient = self.table.gradient(part, whole)
        observed = share * (1 - share) / self.covariance(gradient, gradient)
        varies = (observed > 0) & (share > 1e-12) & (share < 1 - 1e-12)
        typical = np.where(varies, self._typical_row, self._typical_unit)
        # A trace of weight in every cell gives the cap its limit at a share of 0 or 1.
        padded = Confusion(np.maximum(self.table.cells, 0) + 1e-12 * self.table.total(whole), None)
        variance = total(padded.cells * typical[[0, 1, 0, 1]], padded.gradient(part, whole) ** 2)
        cap = padded.share(part, whole) * padded.share(whole - part, whole) / variance
        trials: Array = np.where(varies, np.minimum(observed, cap), cap)
        return trials


def _typical_weights(weights: Array, squares: Array) -> Array:
    """Each class's weighted mean weight; that of everyone, for a class that is absent."""
    return np.where(weights > 0, squares / weights, squares.sum(axis=0) / weights.sum(axis=0))


def products_of(sample: Sample, shares: Sequence[Array]) -> Array:
    """The products of one table's cells, from each row's shares in them."""
    clusters = sample.clusters
    if clusters is not None:
        shares = [clusters.totals(sample.repeated(each)) for each in shares]
    products = np.empty((4, 4, len(sample.groups)))
    for i, j in combinations_with_replacement(range(4), 2):
        product = shares[i] * shares[j]
        sums = sample.groups.sum(sample.repeated(product)) if clusters is None else clusters.groups.sum(product)
        products[i, j] = products[j, i] = sums
    return products


def _cluster_products(sample: Sample, clusters: Clusters, cuts: Cuts) -> Array:
    """The products of the cells at every threshold.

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
