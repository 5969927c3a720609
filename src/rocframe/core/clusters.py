"""The units that rows share, such as patients with several visits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core import arranging, parallel
from rocframe.core.arrays import Array, ByRows
from rocframe.core.segments import Block, Segments


@dataclass(frozen=True)
class Strata:
    """The strata of a survey, within which its clusters were drawn."""

    of_row: Array
    sizes: Array
    """The number of clusters in each stratum of the whole survey, whether or not they have rows here."""
    df: int
    """The survey's clusters less its strata."""
    has_clusters: bool
    """Otherwise each row is a cluster of its own."""


class Clusters:
    """The clusters of each group, numbered through all groups on first use. A unit in two groups is two clusters."""

    def __init__(self, units: Array, rows: Segments, strata: Strata | None = None) -> None:
        self.units = units
        """Within each group, numbers that follow the order of any strata, and then of the `cluster=` values."""
        self.strata = strata
        self._rows = rows
        self._numbered: tuple[Array, Segments] | None = None
        self._by_stratum: tuple[Segments, Segments, Array] | None = None

    def mapped(self, change: Callable[[Array], Array], rows: Segments) -> Clusters:
        """Those of some of the rows, in groups that lie within these. Close-packed numbers spare them a sort."""
        strata = self.strata and replace(self.strata, of_row=change(self.strata.of_row))
        return Clusters(change(self.units) if self._numbered is None else ~change(self.of_row), rows, strata)

    def _numbering(self) -> tuple[Array, Segments]:
        self._numbered = self._numbered or arranging.number_distinct(self.units, self._rows)
        return self._numbered

    @property
    def of_row(self) -> Array:
        return self._numbering()[0]

    @property
    def groups(self) -> Segments:
        return self._numbering()[1]

    def totals(self, values: ByRows) -> Array:
        """Each cluster's sum of its rows' values, which may have further axes before the rows."""
        totals = np.zeros((*values(slice(0, 0)).shape[:-1], self.groups.length))
        for rows in parallel.blocks(len(self.units)):
            clusters = self.of_row[rows].astype(np.intp)
            for total, own in zip(np.atleast_2d(totals), np.atleast_2d(values(rows)), strict=True):
                np.add.at(total, clusters, own.astype(float, copy=False))
        return totals

    def class_totals(self, values: ByRows, positive: Array) -> Array:
        """The same for the positive rows, and for the others."""
        totals = np.zeros((self.groups.length, 2))
        for rows in parallel.blocks(len(self.units)):
            np.add.at(
                totals.ravel(), self.of_row[rows] * np.intp(2) + ~positive[rows], values(rows).astype(float, copy=False)
            )
        return totals.T

    def by_stratum(self) -> tuple[Segments, Segments, Array]:
        """The clusters of each stratum here, the strata of each group, and each one's size in the whole survey."""
        assert self.strata is not None
        if self._by_stratum is None:
            of_cluster = np.empty(self.groups.length, self.strata.of_row.dtype)
            of_cluster[self.of_row] = self.strata.of_row
            members, strata = self.groups.runs(of_cluster)
            self._by_stratum = members, strata, self.strata.sizes[of_cluster[members.starts]]
        return self._by_stratum

    def products_of(self, values: ByRows) -> Array:
        """The `products` of the `totals` of several sets of values."""
        return self.products(self.totals(values))

    def products(self, totals: Array) -> Array:
        """For each pair of several sets of cluster totals, the sum of their products in each group.

        In a stratum of c clusters it is c / (c - 1) times that of their deviations from the stratum's mean.
        """
        return self.products_in_parts(lambda some: totals[..., some], [slice(0, self.groups.length)])

    def products_in_parts(self, totals_of: ByRows, parts: Sequence[slice]) -> Array:
        """The same where the totals are worked out for some clusters at a time."""
        if self.strata is None:
            return self.groups.sum_parts(lambda block: block.groups.gram(totals_of(block.rows)), parts)
        (members, strata, c), of_strata = self.by_stratum(), {}

        def partial(block: Block) -> Array:
            totals, own = totals_of(block.rows), members.block(block.rows)
            of_strata[block.rows.start] = own.groups.sum(totals)
            return block.groups.gram(totals * own.broadcast(np.sqrt(c / (c - 1))))

        products = self.groups.sum_parts(partial, parts)
        sums = members.sum_parts(lambda block: of_strata[block.rows.start], parts)
        return np.asarray(products - strata.gram(sums / np.sqrt(c - 1)))
