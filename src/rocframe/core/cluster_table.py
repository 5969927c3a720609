"""Cluster totals in many columns, of which each cluster has few: a patient's are those of the months that they came."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rocframe.core import arranging
from rocframe.core.arrays import Array
from rocframe.core.clusters import Clusters
from rocframe.core.segments import Segments

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class ClusterTable:
    """The sparse counterpart of `Clusters.totals` and `Clusters.products`."""

    def __init__(self, clusters: Clusters, groups: Array) -> None:
        """`groups` has each row's group. A unit in two groups is two clusters."""
        n_groups = int(groups.max(initial=0)) + 1
        self._of_row, self._count = _numbered(_numbered(clusters.units)[0] * n_groups + groups)
        self.has_strata = clusters.strata is not None
        if (strata := clusters.strata) is not None:
            self._stratum, self._sizes = np.zeros((2, self._count), np.int64)
            self._stratum[self._of_row] = _numbered(strata.of_row.astype(np.int64) * n_groups + groups)[0]
            self._sizes[self._of_row] = strata.sizes[strata.of_row]

    def totals(self, values: Array, columns: Array, n_columns: int) -> csc_array:
        """Each cluster's sum of its rows' values, in the column of each row."""
        from scipy.sparse import csc_array

        amounts: Array = values.astype(float)
        return csc_array((amounts, (self._of_row, columns)), shape=(max(self._count, 1), n_columns))

    def products(self, first: csc_array, second: csc_array) -> csc_array:
        """For each column of one table with each of another, the sum of the products of their totals."""
        from scipy.sparse import csc_array, diags_array

        if not (self.has_strata and self._count):
            return csc_array(first.T @ second)
        c = self._sizes
        by_stratum = csc_array((1 / np.sqrt(c - 1), (self._stratum, np.arange(self._count))))  # type: ignore[type-var]
        return csc_array(first.T @ diags_array(c / (c - 1)) @ second - (by_stratum @ first).T @ (by_stratum @ second))


def _numbered(values: Array) -> tuple[Array, int]:
    numbers, distinct = arranging.number_distinct(values, Segments.whole(len(values)))
    return numbers.astype(np.int64), distinct.length
