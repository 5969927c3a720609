"""The rows that remain without each level, as the whole less the level.

All the rows are put in bins once (`score_bins.py`). A bin's sums add up over levels, so those of the remaining rows
take a subtraction and no pass over the rows. They make a tally, and any metric is then fitted to that.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Entries, LocalTallies, Tally
from rocframe.inference.design import Design, Products
from rocframe.inference.measured import Measured
from rocframe.inference.remaining_clusters import ByCluster, RemainingClusters
from rocframe.inference.score_bins import ScoreBins
from rocframe.inference.statistic import Metric

if TYPE_CHECKING:
    from rocframe.inference.levels import Factor

_LEAST_SHARE = 1e-3
"""Where less of a class's weight remains, a subtraction leaves too few digits."""
_MUCH_WORK = 16
"""Up to this many blocks of rows times levels, copying the rows is quick, and no approximate route is taken."""


@dataclass(frozen=True)
class Whole:
    """All the rows, in bins. Several variables share it."""

    bins: ScoreBins
    by_cluster: ByCluster | None
    value: Array
    contributions: Array | None = None
    """Of the rows, where the bins are coarse."""

    @staticmethod
    def of(measured: Measured, n_levels: int, has_intervals: bool) -> Whole | None:
        """Of a sample in order of score; or None, unless bins will save work and give what the rows do."""
        metric, sample = measured.statistic, measured.sample
        assert isinstance(metric, Metric)
        if metric.reads_rows or sample.follow_up is not None or n_levels < 3 or len(sample.score) == 0:
            return None
        is_long = len(sample.score) * n_levels > _MUCH_WORK * parallel.block()
        if not is_long and (sample.weights is not None or sample.clusters is not None):
            return None
        is_traced = has_intervals and sample.clusters is not None
        for is_coarse in (True, False) if metric.is_pairwise and is_long else (False,):
            if (bins := ScoreBins.of(metric, sample, is_coarse)) is None:
                continue
            whole = Whole(bins, ByCluster.of(bins) if is_traced else None, measured.value)
            if is_coarse:
                traced = measured if is_traced else Measured.of(metric, InMemory(sample), trace=True)
                whole = replace(whole, contributions=traced.contributions())
            if not (is_coarse or metric.is_smooth) or whole._agrees_with(measured, has_intervals):
                return whole
        return None

    def _agrees_with(self, exact: Measured, has_intervals: bool) -> bool:
        """Whether the bins serve for all the rows. They do not where the scores all but separate the classes."""
        entries, sample = self.bins.entries(self.bins.whole[:, None]), exact.sample
        own, _ = _measured(self.bins, entries, self.by_cluster, slice(0, 1))
        if not (self.bins.is_coarse or np.allclose(own.value, exact.value, 1e-7, 1e-10, equal_nan=True)):
            return False
        # A regression's own variance has no more than five digits.
        tolerance = 1e-5 if sample.weights is None and sample.clusters is None else 1e-4
        return not has_intervals or np.allclose(own.variance.total, exact.variance.total, tolerance, 0, equal_nan=True)


class Remaining:
    """For one variable. The rows of null levels are part of no remainder."""

    def __init__(self, whole: Whole, codes: Array, factor: Factor, levels: Measured, order: Array) -> None:
        """`levels` has the sample's rows in the `order` of the levels."""
        self._whole, self._order, self._levels, bins = whole, order, levels, whole.bins
        self._rows = Segments(levels.sample.groups.offsets[:: len(bins.sample.groups)])
        self._has_name = has_name = np.arange(factor.count) < factor.n_named
        is_named = codes < factor.n_named if self._rows.offsets[factor.n_named] < len(order) else None
        self._named = bins.whole if is_named is None else bins.sums(parallel.flatnonzero(is_named))
        self._by_cluster = whole.by_cluster and whole.by_cluster.with_levels(codes, is_named, has_name, levels, order)
        sums = np.array([*levels.sample.class_moments(), levels.sample.class_rows()])
        own = sums.reshape(3, 2, factor.count, -1) * has_name[:, None]
        rest = own.sum(axis=2, keepdims=True) - own
        is_lost = (rest[:2] < _LEAST_SHARE * own[:2]) & (rest[2] > 0)
        self.serves = ~(is_lost.any(axis=(0, 1, 3)) & (bins.is_coarse or bins.sample.weights is not None))
        """For each level, whether its remainder can be had in this way."""
        self._values = self._pairwise(is_named, own[0], rest[0]) if bins.is_coarse else None

    def _pairwise(self, is_named: Array | None, own: Array, rest: Array) -> Array:
        """The exact mean over the remaining pairs: all pairs, less those of a level's rows, plus those within it."""
        bins, levels = self._whole.bins, self._levels
        value, contributions = self._whole.value, self._whole.contributions
        if is_named is not None:
            named = Measured.of(bins.metric, InMemory(bins.sample.filter(is_named)), trace=True)
            value, contributions = named.value, np.zeros(len(is_named))
            contributions[is_named] = named.contributions()
        assert contributions is not None
        taken = levels.sample.groups.sum_blocks(
            lambda at: at.groups.sum(levels.sample.repeated(contributions.take(self._order[at.rows]), at.rows))
        )
        within = np.nan_to_num((levels.value.reshape(own[0].shape) - value) * own[0] * own[1])
        change = (within - (own + rest).prod(axis=0) * taken.reshape(own[0].shape)) / rest.prod(axis=0)
        values, ends = value + change, bins.metric.bounds
        return np.select([np.abs(values - end) < 1e-11 for end in ends], ends, values)  # but for rounding

    def without(self, batch: slice) -> tuple[Measured, Array | None]:
        """The metric without each of some levels; and under clusters, its correlation with the level's own."""
        bins, rows = self._whole.bins, self._order[self._rows.span(batch)]
        sums = bins.sums(rows, self._rows[batch])
        sums[:, ~self._has_name[batch]] = 0
        entries = bins.entries(np.subtract(self._named[:, None], sums, out=sums))
        del sums
        rest, correlation = _measured(bins, entries, self._by_cluster, batch)
        if self._values is not None:
            rest.fit = replace(rest.fit, estimate=np.where(np.isnan(rest.value), np.nan, self._values[batch].ravel()))
        return rest, correlation


@dataclass(frozen=True, kw_only=True)
class _Summed(Sample):
    """Stands in for rows of which only sums are known. Under clusters, a table's cells are read off its rows.

    It then has a row for each bin and class, unless the metric is a smooth one.
    """

    sums: Array
    """By class and group: the rows, their weights, and their squared weights."""

    def class_rows(self) -> Array:
        return np.asarray(self.sums[0])

    def class_moments(self) -> Array:
        return self.sums[1:]

    def cluster_moments(self) -> Array:
        assert isinstance(self.clusters, RemainingClusters)
        return self.clusters.moments


def _measured(
    bins: ScoreBins, entries: Entries, by_cluster: ByCluster | None, batch: slice
) -> tuple[Measured, Array | None]:
    """The metric of the rows that remain without each of a batch of levels, from their tally."""
    metric, count, tallies = bins.metric, batch.stop - batch.start, LocalTallies.of(entries)
    moments, tallies.has_few_points = np.array([tallies.totals] * 3), True
    if entries.powers is not None:
        moments[::2] = entries.groups.sum(np.array([entries.powers(0), entries.powers(2)]))
    rows_per_entry = 0 if by_cluster is None or metric.is_smooth else 2
    scores, groups = entries.scores.repeat(rows_per_entry), Segments(rows_per_entry * entries.groups.offsets)
    weights = None if entries.powers is None else np.broadcast_to(1.0, len(scores))
    sample = _Summed(scores, np.tile([True, False], len(scores) // 2), groups, weights, sums=moments)
    of_rows = Measured(metric, sample, tallies, metric.fit(tallies))
    if by_cluster is None:
        return of_rows, None
    assert of_rows.fit.influence is not None
    influence = of_rows.fit.influence()

    def at_entries(tally: Tally) -> Array:
        return np.stack(influence(tally), axis=-1)

    has_rows = np.stack([entries.pos > 0, entries.neg > 0], axis=-1)  # elsewhere a subtraction would leave rounding
    values = np.where(has_rows, np.concatenate(tallies.map(at_entries)), 0)
    clusters = RemainingClusters(by_cluster, batch)
    matrix = clusters.by_part(bins.lines(entries, values, count))
    correlation = matrix[2, :2].sum(axis=0) / np.sqrt(matrix[2, 2] * matrix[:2, :2].sum(axis=(0, 1)))
    row_squares = entries.groups.sum(values.T * values.T * entries.power(2))
    squares = Products(matrix[[0, 1], [0, 1]], 2 * matrix[0, 1], row_squares)
    sample = replace(sample, clusters=clusters, counts=has_rows[:, :rows_per_entry].ravel())
    design = Design(sample, metric.fixes_classes)
    return Measured(metric, sample, tallies, of_rows.fit, lambda: (squares, design)), correlation
