"""The tally of the rows that remain without each level, as the whole less the level.

All the rows are put in bins once. A bin's sums add up over levels, so those of the remaining rows take a subtraction
and no pass over the rows. Most statistics name neighbours that they cannot tell apart, and those make the bins. A
smooth function of the risks gets narrow bins instead, and each class's rows in a bin are replaced by two points with
the same first three moments (Gaussian quadrature), which keeps about nine digits.

It serves independent rows without weights. The rule for heavy weights needs every score.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Entries, LocalTallies
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Metric

_QUANTILE_BINS = 256
_BITS_WITHIN_BIN = 52 - 4
"""Of a risk's mantissa. Sixteen bins to each doubling of its distance from 0 or 1 are narrow on the logit scale."""


class Binned:
    """A sample whose groups are in order of score, with its rows in bins."""

    whole: Array
    """The sums of all the rows."""

    def __init__(self, metric: Metric, sample: Sample) -> None:
        self._metric, self._sample = metric, sample
        rows, self._bins = (_narrow_bins if metric.is_smooth else merged_bins)(metric, sample)
        self._highest, self._lowest = sample.score[rows.starts], sample.score[rows.ends - 1]
        self._cell_of_row = 2 * rows.owners() + ~sample.positive
        self.n_entries = len(rows) * (4 if metric.is_smooth else 1)

    @staticmethod
    def of(whole: Measured, n_levels: int) -> Binned | None:
        """The bins, if they will save work and give what the rows do."""
        metric, sample = whole.statistic, whole.sample
        if not isinstance(metric, Metric) or metric.traces_rows(sample):
            return None
        if sample.weights is not None or not sample.has_independent_rows or n_levels < 3 or len(sample.score) == 0:
            return None
        if metric.is_smooth and len(sample.score) < 16 * _QUANTILE_BINS * len(sample.groups):
            return None
        binned = Binned(metric, sample)
        if binned.n_entries > 0.75 * len(sample.score):
            return None
        binned.whole = binned.sums(slice(None))
        if metric.is_smooth:  # risks that all but separate the classes need finer bins than these
            own = binned.measured(binned.whole[:, None])
            is_close = partial(np.allclose, atol=0, equal_nan=True)
            if not is_close(own.value, whole.value, rtol=1e-7, atol=1e-10):
                return None
            if not is_close(own.variance.total, whole.variance.total, rtol=1e-5):  # a regression's is no more exact
                return None
        return binned

    def sums(self, rows: Array | slice, levels: Segments | None = None) -> Array:
        """For some rows, by power: the sums of their distances below their bin's top, by level, bin and class."""
        cells, size = self._cell_of_row[rows], 2 * self._bins.length
        terms = [None if self._sample.counts is None else self._sample.counts[rows]]
        if self._metric.is_smooth:
            depths = np.subtract(self._highest.take(cells >> 1), self._sample.score[rows], dtype=float)
            for _ in range(3):
                terms.append(depths if terms[-1] is None else terms[-1] * depths)
        if levels is None:
            return np.array([np.bincount(cells, each, size) for each in terms]).reshape(len(terms), -1, 2)
        cells = cells + levels.broadcast(size * np.arange(len(levels)))
        sums = [np.bincount(cells, each, size * len(levels)) for each in terms]
        return np.array(sums).reshape(len(terms), len(levels), -1, 2)

    def measured(self, sums: Array) -> Measured:
        """The metric of sets of rows, from their sums. Each set has all the groups."""
        count = sums.shape[1]
        groups = Segments.of_sizes(np.tile(self._bins.sizes, count))
        if self._metric.is_smooth:
            entries = self._quadrature(sums, groups)
        else:
            pos, neg = sums[0].reshape(-1, 2).T
            entries = Entries(np.tile(self._highest, count), pos.copy(), neg.copy(), groups, None)
        tallies = LocalTallies(*_in_parts(entries))
        no_rows = Sample(entries.scores[:0], np.empty(0, bool), Segments.equal(len(groups), 0))
        return Measured(self._metric, no_rows, tallies, self._metric.fit(tallies))

    def _quadrature(self, sums: Array, groups: Segments) -> Entries:
        rows, (mean, second, third) = sums[0], sums[1:] / sums[0]
        width = np.subtract(self._highest, self._lowest, dtype=float)[:, None]
        variance = second - mean * mean
        varies = variance > 1e-9 * width**2  # but for the rounding of the subtraction
        lean = np.where(varies, (third - mean * (3 * variance + mean * mean)) / (2 * variance), 0)
        reach = np.where(varies, np.sqrt(variance + lean * lean), 0)
        share = np.where(varies, (reach + lean) / (2 * reach), 1)
        depths = np.concatenate([mean + lean - reach, mean + lean + reach], axis=-1)
        scores = self._highest[:, None] - np.clip(np.nan_to_num(depths), 0, width)
        order = np.argsort(-scores, axis=-1)
        scores, weights = (
            np.take_along_axis(each, order, -1).ravel()
            for each in (scores, np.concatenate([rows * share, rows * (1 - share)], axis=-1))
        )
        kept = np.flatnonzero(weights > 0)
        weights, is_positive = weights[kept], order.ravel()[kept] % 2 == 0
        groups = Segments(4 * groups.offsets).select(kept)
        return Entries(scores[kept], weights * is_positive, weights * ~is_positive, groups, None)


def merged_bins(metric: Metric, sample: Sample) -> tuple[Segments, Segments]:
    """The rows of each bin, and the bins of each group."""
    runs, groups = sample.groups.runs(sample.score)
    pos = runs.count(sample.positive)
    merged, bins = groups.runs(
        metric.merge_keys(Entries(sample.score[runs.starts], pos, runs.sizes - pos, groups, None))
    )
    return Segments(runs.offsets[merged.offsets]), bins


def _narrow_bins(metric: Metric, sample: Sample) -> tuple[Segments, Segments]:
    risks, groups = sample.score.astype(float, copy=False), sample.groups
    boundary = groups.changes(np.minimum(risks, 1 - risks).view(np.int64) >> _BITS_WITHIN_BIN, risks > 0.5)
    boundary[(groups.starts + groups.sizes * np.arange(_QUANTILE_BINS)[:, None] // _QUANTILE_BINS).ravel()] = True
    return groups.split(boundary)


def _in_parts(entries: Entries) -> tuple[list[Entries], list[slice]]:
    """Parts that stay in cache, and the groups that each covers."""
    blocks = list(map(entries.groups.block, parallel.blocks(len(entries), parallel.block() // 2) or [slice(0, 0)]))
    parts = [
        Entries(entries.scores[at.rows], entries.pos[at.rows], entries.neg[at.rows], at.groups, None) for at in blocks
    ]
    places = [at.which for at in blocks]
    # Empty groups at the end belong to no block.
    nothing = Entries(entries.scores[:0], entries.pos[:0], entries.neg[:0], Segments.equal(1, 0), None)
    return [*parts, nothing], [*places, slice(len(entries.groups) - 1, len(entries.groups))]
