"""The units that rows share, such as patients with several visits."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rocframe.core import arranging, parallel
from rocframe.core.arrays import Array, ByRows
from rocframe.core.segments import Segments


class Clusters:
    """The clusters of each group, numbered through all groups on first use. A unit in two groups is two clusters."""

    def __init__(self, units: Array, rows: Segments) -> None:
        self.units = units
        """Within each group, numbers that follow the order of the `cluster=` column's values."""
        self._rows = rows
        self._numbered: tuple[Array, Segments] | None = None

    def mapped(self, change: Callable[[Array], Array], rows: Segments) -> Clusters:
        """Those of some of the rows, in groups that lie within these. Close-packed numbers spare them a sort."""
        return Clusters(change(self.units) if self._numbered is None else ~change(self.of_row), rows)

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

    def products(self, totals: Array) -> Array:
        """For each pair of several sets of cluster totals, the sum of their products in each group."""
        return self.groups.gram(totals)
