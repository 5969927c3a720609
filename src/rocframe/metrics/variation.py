"""How the cells of confusion tables vary between samples, and Wilson's limits for shares of them."""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np

from rocframe.core import ordering, parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.clusters import Clusters
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.inference import influence, intervals
from rocframe.inference.metric import Limits
from rocframe.metrics.confusion import NEGATIVES, POSITIVES, Confusion, Cuts, total

_FEW_THRESHOLDS = 4
"""Up to this many, a pass for each costs less than one sort for all."""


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
            _, weights, squares = sample.cluster_moments()
            self._typical_unit = _typical_weights(weights, squares)[:, None]
            self._bessel = influence.bessel(clusters.groups.sizes)
            self.df = influence.cluster_df(influence.kish(weights, squares))

    @staticmethod
    def of(table: Confusion, tallies: Tallies, cuts: Cuts) -> Variation:
        if not isinstance(tallies, Ranking) or (sample := tallies.sample).has_independent_rows:
            return Variation(table)
        if sample.follow_up is None and sample.clusters is not None and len(cuts.ranks) > _FEW_THRESHOLDS:
            return Variation(table, sample, _cluster_products(sample, sample.clusters, cuts))

        def at(rank: int) -> Array:
            def cells(rows: slice) -> Array:
                passes, positive = cuts.passes(sample.score[rows], rank), sample.positive[rows]
                return np.array([side & truth for side in (passes, ~passes) for truth in (positive, ~positive)])

            return sample.products(sample.shares(cells))

        return Variation(table, sample, np.stack(list(map(at, cuts.ranks.tolist())), axis=2))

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


def _cluster_products(sample: Sample, clusters: Clusters, cuts: Cuts) -> Array:
    """The products of the cells at every threshold.

    As the threshold falls, a cluster's table changes only at its own rows. Summing those changes costs
    one sort, not a table for each cluster and threshold.
    """
    n_bins, n_clusters = cuts.n_bins, clusters.groups.length
    keys = parallel.fill(
        lambda rows: cuts.bins(sample.score[rows]) - clusters.of_row[rows] * np.int64(n_bins),
        len(sample.score),
        index_type(n_clusters * n_bins),
    )
    order, keys = ordering.argsort(keys, Segments.whole(len(keys)))
    members = Segments.of_sizes(np.bincount(clusters.of_row, minlength=n_clusters))

    def changes(batch: slice) -> tuple[slice, Array]:
        """By bin, and in a further one the products while nobody passes."""
        block, span = clusters.groups.block(batch), members.span(batch)
        rows, n_groups = order[span].astype(np.intp), len(block.groups)
        steps, within = members[batch].runs(keys[span])
        cells = keys[span][steps.starts] % n_bins * np.intp(n_groups) + within.broadcast(block.groups.owners())
        added = steps.sum(sample.by_class(sample.weight_power(1, rows), rows))
        passing = within.running(added)
        totals = within.last(passing)
        after = np.concatenate([passing, within.broadcast(totals) - passing]).astype(float)
        before = after - np.concatenate([added, -added])
        sums = np.zeros((4, 4, n_bins + 1, n_groups))
        for i, j in combinations_with_replacement(range(4), 2):
            binned = np.bincount(cells, after[i] * after[j] - before[i] * before[j], n_bins * n_groups)
            sums[i, j, :-1] = sums[j, i, :-1] = binned.reshape(n_bins, n_groups)
        sums[2:, 2:, -1] = block.groups.gram(totals.astype(float))
        return block.which, sums

    total = np.zeros((4, 4, n_bins + 1, len(sample.groups)))
    for which, sums in parallel.each(changes, members.batches(parallel.block() // 8)):
        total[..., which] += sums
    products: Array = total[:, :, -1:] + cuts.split(total[:, :, :-1])[0]
    return products
