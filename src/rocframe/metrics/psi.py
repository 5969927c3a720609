"""The population stability index of each period against a reference, and its test.

Tables have the periods on their first axis, with the reference first; then the groups; then the bins.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.cluster_table import ClusterTable
from rocframe.core.sample import Sample
from rocframe.inference import small_sample
from rocframe.inference.design import bessel, effective_size

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_LEAST_EXPECTED = 5
"""Cochran's rule: for the likelihood ratio test, rarer bins are merged until they expect this many rows."""
_MOST_CORRELATED_BINS = 32
"""The design effect comes from a covariance matrix, for which neighbouring bins are merged down to this many."""


@dataclass(frozen=True)
class Drift:
    """By period (without the reference) and group."""

    psi: Array
    p_value: Array


class PeriodRows:
    """A sample's rows by period, with all that does not depend on the column whose drift is measured."""

    def __init__(self, sample: Sample, codes: Array, count: int) -> None:
        self._sample, self._shape = sample, (count, len(sample.groups))
        self._cells = sample.column(lambda rows, own: rows.cells(own, count).astype(np.int32), codes)
        self.is_reference = codes == 0
        self.rows = self._table(None, 1, 0)[..., 0].astype(np.int64)
        """By period and group, times any counts."""
        self._sizes = self.rows.astype(float)
        if sample.weights is not None:
            self._sizes = effective_size(self._table(None, 1, 1), self._table(None, 1, 2))[..., 0]
        self.clusters: Array | None = None
        """The number of clusters, by period and group."""
        if sample.clusters is not None:
            self._has_strata = sample.clusters.strata is not None
            self._units = ClusterTable(sample.clusters, sample.groups.owners()) if sample.is_at_hand else None
            self.clusters, weights, squares = sample.summed_by_unit(self._cluster_moments, self._cells)
            self._effective_clusters = effective_size(weights, squares)

    def _table(self, bins: Array | None, n_bins: int, power: int) -> Array:
        """The sums of a power of the weights."""
        size = self._shape[0] * self._shape[1] * n_bins

        def summed(sample: Sample, cells: Array, bins: Array | None = None) -> Array:
            is_plain, table = sample.counts is None and (sample.weights is None or power == 0), np.zeros(size)
            for rows in parallel.blocks(len(cells), max(parallel.block() // 2, size)):
                places = cells[rows] if bins is None else cells[rows] * np.int32(n_bins) + bins[rows]
                table += np.bincount(places, None if is_plain else sample.weight_power(power, rows), size)
            return table

        return self._sample.summed(summed, self._cells, *([] if bins is None else [bins])).reshape(*self._shape, n_bins)

    def drift(self, bins: Array, n_bins: int, is_tested: bool) -> Drift:
        """Given each row's bin."""
        table = self._table(bins, n_bins, 1)
        shares = table / table.sum(axis=-1, keepdims=True)
        filled = np.where(table > 0, shares, 0.5 / self.rows[..., None])
        terms = (filled[1:] - filled[0]) * np.log(filled[1:] / filled[0])
        psi = np.where((table[1:] > 0) | (table[0] > 0), terms, 0).sum(axis=-1)
        psi[np.isnan(shares[1:, :, 0] + shares[0, :, 0])] = np.nan
        return Drift(psi, self._p_value(psi, shares, bins) if is_tested else np.full(psi.shape, np.nan))

    def _p_value(self, psi: Array, shares: Array, bins: Array) -> Array:
        """Yurdakul's (2018) chi-square test; where some bin is thin, the likelihood ratio test, which it nears."""
        from scipy.special import chdtrc, fdtrc

        effect, evenness = self._design_effect(bins, shares.shape[-1])
        own, base = self._sizes[1:] / effect, self._sizes[0] / effect
        expected = _pooled(shares, self._sizes) * np.minimum(own, base)[..., None]
        is_ample = ((expected == 0) | (expected >= small_sample.AMPLE_BIN)).all(axis=-1)
        statistic, df = psi / (1 / own + 1 / base), (expected > 0).sum(axis=-1) - 1.0
        if (thin := ~is_ample & ~np.isnan(statistic)).any():
            counts = np.array(np.broadcast_arrays(shares[1:] * own[..., None], shares[0] * base[..., None]))
            statistic[thin], df[thin] = _likelihood_ratio(counts[:, thin], expected[thin])
        freedom = np.maximum(df * evenness, 1)
        if self.clusters is None:
            p_value = chdtrc(freedom, statistic * freedom / df)
        else:
            clusters = np.minimum(self._effective_clusters[1:], self._effective_clusters[0])
            p_value = fdtrc(freedom, freedom * np.maximum(clusters - 1, 1), statistic / df)
        return np.where(np.isnan(statistic), np.nan, np.where(df > 0, p_value, 1))

    def _design_effect(self, bins: Array, n_bins: int) -> tuple[Array | float, Array | float]:
        """Rao and Scott's (1984) corrections: the mean design effect, and the share of degrees of freedom kept.

        The effect is over and above Kish's, and is not let fall below it, since thin bins miss the heavy units.
        """
        if self._sample.weights is None and self.clusters is None:
            return 1.0, 1.0
        if n_bins > _MOST_CORRELATED_BINS:
            bins, n_bins = bins * np.int32(_MOST_CORRELATED_BINS) // n_bins, _MOST_CORRELATED_BINS
        table = self._table(bins, n_bins, 1)
        total = table.sum(axis=-1, keepdims=True)
        gradient = (np.eye(n_bins) - (table / total)[..., None]) / total[..., None]
        if self.clusters is None:
            own = gradient * self._table(bins, n_bins, 2)[..., None, :] @ gradient.mT
            # With no drift, both samples tell how the weights vary by bin, and the larger tells it better.
            ratio = (self._sizes[1:] / self._sizes[0])[..., None, None]
            covariance = own[1:] * ratio + own[0] / ratio
        else:
            if not self._has_strata:  # their products have a correction of their own
                gradient *= np.sqrt(bessel(self._effective_clusters))[..., None, None]
            within, across = self._sample.summed_by_unit(partial(self._cluster_products, n_bins), self._cells, bins)
            own, shared = gradient @ within @ gradient.mT, gradient[1:] @ across[1:] @ gradient[0].mT
            covariance = own[1:] + own[0] - shared - shared.mT
        pooled = _pooled(table / total, self._sizes)
        scale = np.where(pooled > 0, pooled**-0.5, 0)
        scaled, df = covariance * scale[..., None] * scale[..., None, :], np.maximum((pooled > 0).sum(axis=-1) - 1, 1)
        mean, squares = np.einsum("...ii", scaled) / df, np.square(scaled).sum(axis=(-2, -1)) / df
        if self.clusters is not None:  # the noise in a matrix from few clusters adds this much to its squares
            noise = df * mean**2 / (self._effective_clusters[1:] + self._effective_clusters[0])
            squares = np.maximum(squares - noise, mean**2)
        effect = np.maximum(mean / (1 / self._sizes[1:] + 1 / self._sizes[0]), 1)
        return effect, np.where(mean > 1e-30, np.minimum(mean**2 / squares, 1), 1)

    def _by_cluster(self, rows: Sample, columns: Array, n_bins: int) -> tuple[ClusterTable, csc_array]:
        """The clusters, and each one's weight in each bin of each period."""
        assert rows.clusters is not None
        units = self._units or ClusterTable(rows.clusters, rows.groups.owners())
        return units, units.totals(rows.weight_power(1), columns, self._shape[0] * self._shape[1] * n_bins)

    def _cluster_moments(self, rows: Sample, cells: Array) -> tuple[Array, ...]:
        """The number of clusters, and the sums of their weights and of the squares of those."""
        totals = self._by_cluster(rows, cells, 1)[1]
        moments = np.diff(totals.indptr), totals.sum(axis=0), (totals**2).sum(axis=0)
        return tuple(each.reshape(self._shape) for each in moments)

    def _cluster_products(self, n_bins: int, rows: Sample, cells: Array, bins: Array) -> Array:
        """Over clusters, the products of a period's bins with its own, and with the reference's."""
        totals: Any
        units, totals = self._by_cluster(rows, cells * np.int32(n_bins) + bins, n_bins)
        width = self._shape[1] * n_bins
        products, reference = np.zeros((2, self._shape[0], width, n_bins)), totals[:, :width]
        for period in range(self._shape[0]):
            own = totals[:, period * width : (period + 1) * width]
            for side, other in enumerate((own, reference)):
                found = units.products(own, other).tocoo()
                products[side, period, found.row, found.col % n_bins] = found.data
        return products.reshape(2, *self._shape, n_bins, n_bins)


def _pooled(shares: Array, sizes: Array) -> Array:
    """The shares of each period and the reference together."""
    counts = shares * sizes[..., None]
    return np.asarray((counts[1:] + counts[0]) / (sizes[1:] + sizes[0])[..., None])


def _likelihood_ratio(counts: Array, expected: Array) -> tuple[Array, Array]:
    """The statistic of some tables of two samples by bins, with Williams's (1976) correction; and its df."""
    from scipy.special import xlogy

    n_tables, n_bins = expected.shape
    rare = np.where(expected.round(9) < _LEAST_EXPECTED, expected, 0)
    merged = np.where(rare > 0, n_bins + (rare.cumsum(axis=-1) - rare).round(9) // _LEAST_EXPECTED, np.arange(n_bins))
    places = (merged + 2 * n_bins * np.arange(n_tables)[:, None]).astype(np.intp).ravel()
    counts = np.array([np.bincount(places, each.ravel(), 2 * expected.size).reshape(n_tables, -1) for each in counts])
    sizes, both = counts.sum(axis=-1, keepdims=True), counts.sum(axis=0)
    fitted, df = sizes * both / sizes.sum(axis=0), (both > 0).sum(axis=-1) - 1
    statistic = 2 * np.where(both > 0, xlogy(counts, counts / fitted), 0).sum(axis=(0, -1))
    excess = np.where(both > 0, np.minimum((1 / fitted).sum(axis=0) - 1 / both, 1), 0).sum(axis=-1) / 6
    return np.maximum(statistic, 0) / (1 + excess / np.maximum(df, 1)), df
