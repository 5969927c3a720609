"""A sample's rows in bins of score, whose sums are all that a metric needs of any set of them.

Most metrics name neighbours that they cannot tell apart, and those make the bins. A smooth function of the risks gets
narrow bins, with two points for each class (`core/quadrature.py`). A mean over pairs, such as the AUC, may have
*coarse* bins, which serve for its influence values but not for its estimate. Under weights, further cuts let the rule
for heavy weights see where those lie.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from rocframe.core import parallel, quadrature
from rocframe.core.arrays import Array, index_type
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Entries, Tally
from rocframe.inference.statistic import Metric

_COARSE_BINS = 8192
_BINS_FOR_WEIGHTS = 512


class ScoreBins:
    """Sums have their kinds on the first axis, and the bin and the class (positives first) on the last two.

    The kinds are the weights, and for a smooth metric their products with the first three powers of a row's *depth*
    below its bin's top. Under weights there follow the rows, the squared weights, and those times the depth.
    """

    def __init__(self, metric: Metric, ranking: Ranking, starts: list[Array], is_coarse: bool) -> None:
        """`starts` marks, for each part of the tally, the entries that begin a bin."""
        self.metric, self.sample, self.is_coarse = metric, ranking.sample, is_coarse
        sample, firsts = self.sample, np.cumsum([0, *map(np.count_nonzero, starts)])
        width = index_type(2 * firsts[-1])

        def cells(tally: Tally) -> tuple[Array, Array]:
            own = 2 * (starts[tally.number].cumsum(dtype=width) + width(firsts[tally.number] - 1))
            return own, own

        self.cell_of_row = ranking.at_rows(cells, width)
        """Twice its bin's number, and one more for a negative."""
        rows, self.groups = sample.groups.runs(self.cell_of_row)
        self.cell_of_row += ~sample.positive
        self._highest, self._lowest = sample.score.take(rows.starts), rows.last(sample.score)
        self.n_entries = len(rows) * (4 if metric.is_smooth else 1)
        self.whole = self.sums(None)

    @staticmethod
    def of(metric: Metric, sample: Sample, is_coarse: bool) -> ScoreBins | None:
        """Of a sample in order of score; or None, if there would be nearly as many as rows."""
        if metric.is_smooth and len(sample.score) < quadrature.LONG // 2 * len(sample.groups):
            return None
        ranking = Ranking(sample, trace=True, merge=metric.merges_runs)
        steps = _COARSE_BINS if is_coarse else 0 if sample.weights is None else _BINS_FOR_WEIGHTS

        def starts(tally: Tally) -> Array:
            is_new = np.zeros(len(tally) + 1, bool)
            if metric.is_smooth:
                is_new = quadrature.bin_starts(tally, ranking.n_entries, ranking.n_groups)
            elif not is_coarse:
                is_new = tally.groups.changes(metric.merge_keys(tally))
            if steps:
                is_new |= tally.groups.changes(
                    (np.nan_to_num(tally.places()).sum(axis=0) * (steps / 2)).astype(np.int32)
                )
            return is_new[:-1]

        marks = ranking.map(starts)
        if sum(map(np.count_nonzero, marks)) * (4 if metric.is_smooth else 1) > 0.75 * len(sample.score):
            return None
        return ScoreBins(metric, ranking, marks, is_coarse)

    def depths(self, rows: Array | slice) -> Array:
        return np.subtract(self._highest.take(self.cell_of_row[rows] >> 1), self.sample.score[rows], dtype=float)

    def sums(self, rows: Array | None, levels: Segments | None = None) -> Array:
        """Of some rows, or of all. With `levels`, which divides those rows, it has an axis for them after the first."""
        sample, size = self.sample, 2 * self.groups.length
        sets = levels or Segments.whole(len(sample.score) if rows is None else len(rows))
        is_smooth, is_weighted = self.metric.is_smooth, sample.weights is not None
        shape = 1 + 3 * is_smooth + (2 + is_smooth) * is_weighted, len(sets) * size

        def of_rows(span: slice) -> Array:
            sums = np.zeros(shape)
            for start in range(span.start, span.stop, step := parallel.block() // 2):
                part = slice(start, min(start + step, span.stop))
                own = part if rows is None else rows[part].astype(np.intp)
                cells = self.cell_of_row[own] + sets.block(part).broadcast(size * np.arange(len(sets)))
                for total, term in zip(sums, self._terms(own), strict=False):
                    np.add.at(total, cells, term.astype(float, copy=False))
            return sums

        # A short table is worth a copy for each thread's share of the rows.
        first, *others = parallel.over_blocks(of_rows, sets.length, max(parallel.block(), 8 * shape[0] * shape[1])) or [
            np.zeros(shape)
        ]
        return sum(others, first).reshape(shape[0], *[len(sets)] * (levels is not None), -1, 2)

    def _terms(self, rows: Array | slice) -> Iterator[Array]:
        sample = self.sample
        yield (term := sample.weight_power(1, rows))
        if self.metric.is_smooth:
            depths = self.depths(rows)
            yield from accumulate([term * depths, depths, depths], np.multiply)
        yield sample.weight_power(0, rows)
        yield (squares := sample.weight_power(2, rows))
        yield squares * depths

    def entries(self, sums: Array) -> Entries:
        """The tally of sets of rows, from their sums. Each set has all the groups."""
        count, is_smooth = sums.shape[1], self.metric.is_smooth
        groups = Segments.of_sizes(np.tile(self.groups.sizes * (4 if is_smooth else 1), count))
        amounts = [sums[0]]
        if self.sample.weights is not None:  # a subtraction leaves traces of weight where there is no row
            rows, squares = sums[1 + 3 * is_smooth :][:2]
            amounts = [np.maximum(sums[0], 0) * (rows > 0), rows, np.maximum(squares, 0) * (rows > 0)]
        if is_smooth:
            scores, amounts = self._points(sums, amounts)
        else:
            scores = self._highest if count == 1 else np.tile(self._highest, count)
        (pos, neg), *others = (each.reshape(-1, 2).T.copy() for each in amounts)
        return Entries(scores, pos, neg, groups, (lambda power: tuple(others[power // 2])) if others else None)

    def _points(self, sums: Array, amounts: list[Array]) -> tuple[Array, list[Array]]:
        """The scores by set, bin, point and class; and the amounts at them, with a further axis for the class."""
        width = np.subtract(self._highest, self._lowest, dtype=float)[:, None]
        depths, shares = quadrature.two_points(sums, width)
        spread = [each * shares for each in amounts]
        if len(amounts) > 1:  # the squared weights keep their own mean depth
            lower = np.nan_to_num((sums[-1] / sums[-2] - depths[0]) / (depths[1] - depths[0])).clip(0, 1)
            spread[2] = amounts[2] * np.array([1 - lower * (shares[1] > 0), lower * (shares[1] > 0)])
        # A point without weight may have any risk that has a logit.
        scores = np.where(spread[0] > 0, self._highest[:, None] - depths, 0.5)
        return np.moveaxis(scores, 0, 2).ravel(), [np.moveaxis(each, 0, 2)[..., None] * np.eye(2) for each in spread]

    def lines(self, entries: Entries, values: Array, count: int) -> list[Array]:
        """A row's value is a straight line in its depth. These are the intercepts and any slopes, by set and cell."""
        if not self.metric.is_smooth:
            return [values.reshape(count, -1)]
        own = np.einsum("sbpcc->psbc", values.reshape(count, -1, 2, 2, 2))
        depths = self._highest[:, None] - np.moveaxis(entries.scores.reshape(count, -1, 2, 2), 2, 0)
        has_two = (entries.pos + entries.neg > 0).reshape(count, -1, 2, 2)[:, :, 1]
        slope = np.where(has_two & (depths[1] > depths[0]), (own[1] - own[0]) / (depths[1] - depths[0]), 0)
        return [(own[0] - slope * depths[0]).reshape(count, -1), slope.reshape(count, -1)]
