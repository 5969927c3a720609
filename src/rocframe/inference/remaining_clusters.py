"""The clusters of the rows that remain without each level.

A cluster's weight is the whole less the level. Its total of influence values is not, since every row's value changes
with the level that is left out. But rows in one bin share that value, so the totals for many levels at once are the
product of a sparse matrix (clusters by bins) with a small dense one (bins by levels).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rocframe.core import arranging, parallel
from rocframe.core.arrays import Array, ByRows, index_type
from rocframe.core.clusters import Clusters
from rocframe.core.segments import Block, Segments
from rocframe.inference.measured import Measured
from rocframe.inference.score_bins import ScoreBins


@dataclass(frozen=True)
class ByCluster:
    """A sample's rows in order of cluster and class, and what it takes to leave out each level of a variable.

    A cluster has three *parts*: for its remaining positives, for its remaining negatives, and for the level's own rows.
    """

    bins: ScoreBins
    order: Array
    parts: Segments
    """The rows of each, of which the third has none."""
    part_of_row: Array
    cells: Array
    loadings: list[Array]
    """Each row's weight, which is 0 if its level is null; and for a smooth metric, that times its depth in its bin."""
    moments: Array
    """By class, level and group, the `Sample.cluster_moments` of the remaining rows."""
    n_clusters: Array
    codes: Array | None = None
    own: Array | None = None
    """What a row adds to the error of its own level's figure."""

    @staticmethod
    def of(bins: ScoreBins) -> ByCluster:
        """With nothing left out yet: see `with_levels`."""
        sample, clusters = bins.sample, bins.sample.clusters
        assert clusters is not None
        count = 3 * clusters.groups.length
        parts = parallel.fill(
            lambda at: 3 * clusters.of_row[at].astype(np.intp) + ~sample.positive[at],
            len(sample.score),
            index_type(count),
        )
        order, members = arranging.regroup(parts, count)
        parts = parallel.take(parts, order)
        cells, moments = parallel.take(bins.cell_of_row, order), sample.cluster_moments()[:, :, None]
        return ByCluster(
            bins, order, members, parts, cells, _loadings(bins, order, None), moments, clusters.groups.sizes[None]
        )

    def with_levels(
        self, codes: Array, is_named: Array | None, has_name: Array, levels: Measured, by_level: Array
    ) -> ByCluster:
        """`is_named` is by row, and `has_name` by level. `levels` has the sample's rows in the order `by_level`."""
        own = replace(
            self,
            loadings=self.loadings if is_named is None else _loadings(self.bins, self.order, is_named),
            codes=parallel.take(codes, self.order),
            own=parallel.take(parallel.scatter(levels.sample.repeated(levels.contributions()), by_level), self.order),
        )
        return own._with_moments(
            levels.sample.cluster_moments()[1:].reshape(2, 2, len(has_name), -1) * has_name[:, None]
        )

    def _with_moments(self, of_levels: Array) -> ByCluster:
        """From the sums of each level's own cluster weights, and of their squares.

        A part of weight W, of which the level has w, keeps (W - w)^2. It is lost where it has no other level.
        """
        weights, squares = of_levels
        n_levels, clusters = weights.shape[1], self.bins.sample.clusters
        assert clusters is not None

        def partial(block: Block) -> Array:
            assert self.codes is not None
            span = self.parts.span(slice(3 * block.rows.start, 3 * block.rows.stop))
            shape = n_levels, len(block.groups)
            rows = span.start + (self.loadings[0][span] > 0).nonzero()[0]
            part, w = self.part_of_row.take(rows) - np.intp(3 * block.rows.start), self.loadings[0][rows]
            cluster, size = part // 3, n_levels * shape[1]
            cell = self.codes.take(rows) * np.intp(shape[1]) + block.groups.owners().take(cluster)
            by_class = cell + (part - 3 * cluster) * size

            def present_and_alone(unit: Array, cells: Array, size: int) -> list[Array]:
                """The units, each counted under one of its levels; and those that have no other level."""
                is_new = Segments.whole(len(unit)).changes(unit)[:-1]
                is_mixed = np.zeros(3 * block.groups.length, bool)
                is_mixed[unit[1:].compress((cells[1:] != cells[:-1]) > is_new[1:])] = True
                firsts = cells.compress(is_new)
                return [np.bincount(firsts, each, size) for each in (None, ~is_mixed.take(unit.compress(is_new)))]

            times_whole = np.bincount(by_class, np.bincount(part, w).take(part) * w, 2 * size)
            sums = [times_whole, *present_and_alone(part, by_class, 2 * size), *present_and_alone(cluster, cell, size)]
            return np.concatenate(sums).reshape(8, *shape)

        sums = clusters.groups.sum_parts(partial, self.batches(0, parallel.block() // 2))
        times_whole, present, alone = sums[:6].reshape(3, 2, *sums.shape[1:])
        whole = np.array([present, weights, times_whole]).sum(axis=2, keepdims=True)
        moments = whole - np.array([alone, weights, 2 * times_whole - squares])
        return replace(self, moments=moments * (moments[0] > 0), n_clusters=(sums[6].sum(axis=0) - sums[7]).astype(int))

    def batches(self, cost_of_each: int, size: int) -> list[slice]:
        """Of clusters, by their rows and a further cost."""
        rows = self.parts.offsets[::3]
        return Segments(rows + cost_of_each * np.arange(len(rows))).batches(size)

    def totals(self, tables: list[Array], levels: slice, clusters: slice) -> Array:
        """By cluster, part, quantity and level, from `tables` of the lines by cell, quantity and level."""
        from scipy.sparse import csr_array

        own_parts = slice(3 * clusters.start, 3 * clusters.stop)
        rows, parts, (n_cells, count, n_levels) = self.parts.span(own_parts), self.parts[own_parts], tables[0].shape
        cells, size = self.cells[rows], count * n_levels
        codes = cells[:0] if self.codes is None else self.codes[rows]
        chosen = ((codes >= levels.start) & (codes < levels.stop)).nonzero()[0]
        part = self.part_of_row[rows].take(chosen) - np.intp(own_parts.start)
        level = codes.take(chosen).astype(np.intp) - levels.start
        targets, sources = part * size + level, cells.take(chosen) * np.intp(size) + level
        totals: Any = None
        for loading, table in zip(self.loadings, tables, strict=True):
            weights = np.ascontiguousarray(loading[rows])
            matrix = csr_array((weights, cells, parts.offsets.astype(cells.dtype)), (len(parts), n_cells))
            product = (matrix @ table.reshape(n_cells, size)).ravel()
            for first in range(0, size, n_levels):  # less the level's own rows
                np.subtract.at(product[first:], targets, table.ravel()[first:].take(sources) * weights.take(chosen))
            totals = product if totals is None else np.add(totals, product, out=totals)
        if self.own is not None:
            np.add.at(totals, (part // 3 * 3 + 2) * size + level, self.own[rows].take(chosen))
        return np.asarray(totals.reshape(-1, 3, count, n_levels))


def _loadings(bins: ScoreBins, order: Array, is_named: Array | None) -> list[Array]:
    sample = bins.sample
    weights = np.broadcast_to(1.0, len(order))
    if not sample.is_plain or is_named is not None:
        weights = parallel.fill(
            lambda at: sample.weight_power(1, order[at]) * (1 if is_named is None else is_named[order[at]]), len(order)
        )
    if not bins.metric.is_smooth:
        return [weights]
    return [weights, parallel.fill(lambda at: weights[at] * bins.depths(order[at]), len(order))]


class RemainingClusters(Clusters):
    """Stands in for the clusters that remain without each of some levels. Its rows are the cells of each level."""

    def __init__(self, whole: ByCluster, levels: slice) -> None:
        assert whole.bins.sample.clusters is not None
        self._whole, self._levels, self._all = whole, levels, whole.bins.sample.clusters
        self._numbered = np.empty(0, np.intp), Segments.of_sizes(whole.n_clusters[levels].ravel())
        self.strata, self.moments = self._all.strata, whole.moments[:, :, levels].reshape(3, 2, -1)

    def products_of(self, values: ByRows) -> Array:
        own = values(slice(None))
        lines = own.reshape(len(own), self._levels.stop - self._levels.start, -1)
        return self._products([lines], lambda totals: totals[:, 0] + totals[:, 1])

    def by_part(self, lines: list[Array]) -> Array:
        """The products of the totals of the positives, of the negatives, and of the level's own rows."""
        return self._products([each[None] for each in lines], lambda totals: totals[:, :, 0])

    def _products(self, lines: list[Array], wanted: Callable[[Array], Array]) -> Array:
        """`lines` are by quantity, level and cell."""
        tables = [np.ascontiguousarray(np.moveaxis(each, -1, 0), float) for each in lines]
        products = self._all.products_in_parts(
            lambda some: np.moveaxis(wanted(self._whole.totals(tables, self._levels, some)), 0, -1),
            self._whole.batches(tables[0][0].size, parallel.block()),
        )
        return products.reshape(*products.shape[:2], -1)
