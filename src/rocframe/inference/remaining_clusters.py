"""The rows that remain without each level, where levels share clusters.

Their tally, and their rows in each cluster, are the whole less the level. Their clusters' totals of influence values
are not, since every row's value changes with the level that is left out. Those take one pass over the rows for each
level, but no copy, sort or numbering of them.
"""

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.sample import Sample
from rocframe.core.tally import Entries, LocalTallies, Tally
from rocframe.inference.design import Design, Products
from rocframe.inference.measured import Measured, is_taken_by_fold
from rocframe.inference.remaining_rows import merged_bins
from rocframe.inference.statistic import Metric


class RemainingClusters:
    """A clustered sample whose groups are in order of score."""

    def __init__(self, metric: Metric, sample: Sample) -> None:
        assert sample.clusters is not None
        self._metric, self._sample, self._clusters = metric, sample, sample.clusters
        rows, self._bins = merged_bins(metric, sample)
        self._scores, width = sample.score[rows.starts], index_type(2 * len(sample.score))
        # A row's place among the positives' bins and then the negatives'; and the same for clusters.
        self._bin = rows.owners().astype(width) + width(len(rows)) * ~sample.positive
        self._unit = self._clusters.of_row + np.intp(self._clusters.groups.length) * ~sample.positive
        self._whole = self._counts(slice(None))

    @staticmethod
    def serves(metric: Metric, sample: Sample) -> bool:
        is_unweighted = sample.weights is None and sample.follow_up is None
        # A short sample gains more from taking many levels at once.
        is_clustered = sample.clusters is not None and len(sample.score) > parallel.block() // 16
        return metric.rule_needs_no_rows and is_unweighted and is_clustered and not is_taken_by_fold(metric, sample)

    def _counts(self, rows: Array | slice) -> tuple[Array, Array]:
        """Each class's rows by bin, and by cluster."""
        counts = None if self._sample.counts is None else self._sample.counts[rows]
        by_bin = np.bincount(self._bin[rows], counts, 2 * self._bins.length)
        by_cluster = np.bincount(self._unit[rows], counts, 2 * self._clusters.groups.length)
        return by_bin.reshape(2, -1), by_cluster.reshape(2, -1)

    def without(self, rows: Array) -> tuple[Measured, Array]:
        """The metric of all but these rows, and what each cluster adds to its error."""
        metric, sample, clusters = self._metric, self._sample, self._clusters
        by_bin, by_cluster = map(np.subtract, self._whole, self._counts(rows))
        tallies = LocalTallies([Entries(self._scores, by_bin[0], by_bin[1], self._bins, None)])
        fit = metric.fit(tallies)
        assert fit.influence is not None
        influence = fit.influence()

        def of_bins(tally: Tally) -> Array:
            return np.array(influence(tally))

        (values,) = tallies.map(of_bins)
        contributions = sample.repeated(values.take(self._bin))
        contributions[rows] = 0
        totals = np.bincount(self._unit, contributions, by_cluster.size).reshape(2, -1)
        del contributions
        units, matrix, is_present = clusters.groups, clusters.products(totals), by_cluster > 0
        moments = np.array(
            [list(map(units.count, is_present)), tallies.totals, units.sum(by_cluster * 1.0 * by_cluster)]
        )
        present = units.count(is_present[0] | is_present[1])
        design = Design(sample, metric.fixes_classes, np.array([tallies.totals] * 2), (moments, present))
        squares = Products(matrix[[0, 1], [0, 1]], 2 * matrix[0, 1], self._bins.sum(values * values * by_bin))
        return Measured(metric, sample, tallies, fit, lambda: (squares, design)), totals[0] + totals[1]
