"""How the cells of confusion tables vary between samples, and Wilson's limits for shares of them."""

from __future__ import annotations

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.inference import small_sample
from rocframe.inference.design import Design, Products
from rocframe.inference.limits import Wilson
from rocframe.metrics.confusion import NEGATIVES, POSITIVES, Confusion, Cuts, total
from rocframe.metrics.kernels.threshold_sweep import cluster_products

_FEW_THRESHOLDS = 4
"""Up to this many, a pass for each costs less than one sort for all."""


class CellCovariance:
    def __init__(self, table: Confusion, sample: Sample, products: Array | None = None) -> None:
        """Rows that are not independent need `products`.

        Those are, for each pair of cells, the sum over rows or clusters of the product of their contributions.
        """
        self.table, self._products = table, products
        self._squares = squares = table.cells if table.squares is None else table.squares
        moments = np.array([[total(each, POSITIVES), total(each, NEGATIVES)] for each in (table.cells, squares)])
        self._design = Design(sample, False, moments)
        self.df = self._design.df
        self._typical_row = self._typical_unit = _typical_weights(*moments)
        if sample.clusters is not None:
            self._typical_unit = _typical_weights(*sample.cluster_moments()[1:])[:, None]

    @staticmethod
    def of(table: Confusion, sample: Sample, cuts: Cuts) -> CellCovariance:
        if sample.has_independent_rows:
            return CellCovariance(table, sample)
        return CellCovariance(table, sample, sample.summed_by_unit(lambda rows: _products(rows, cuts)))

    def covariance(self, first: Array, second: Array) -> Array:
        """The covariance of two functions of the cells, from their gradients."""
        if self._products is None:
            summed = total(self._squares, first * second)
        else:
            summed = np.einsum("i...,ij...,j...->...", first, self._products, second)
        return self._design.covariance(Products(summed[None]), corrects_rows=False)[0]

    def correlation(self, first: Array, second: Array) -> Array:
        scale = np.sqrt(self.covariance(first, first) * self.covariance(second, second))
        return np.where(scale > 0, np.clip(self.covariance(first, second) / scale, -1, 1), 0)

    def limits(self, part: Array, whole: Array) -> Wilson:
        """Wilson's limits for a share, on its effective number of trials."""
        share = np.clip(self.table.share(part, whole), 0, 1)
        is_simple = self.table.squares is None and self._products is None
        return Wilson(share, self.table.total(whole) if is_simple else self._trials(share, part, whole))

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
        trials: Array = np.where(varies, small_sample.capped_trials(observed, cap), cap)
        return trials


def _products(sample: Sample, cuts: Cuts) -> Array:
    if sample.follow_up is None and sample.clusters is not None and len(cuts.ranks) > _FEW_THRESHOLDS:
        return cluster_products(sample, sample.clusters, cuts)

    def at(rank: int) -> Array:
        def cells(rows: slice) -> Array:
            passes, positive = cuts.passes(sample.score[rows], rank), sample.positive[rows]
            return np.array([side & truth for side in (passes, ~passes) for truth in (positive, ~positive)])

        return np.asarray(Design(sample).pooled_products(sample.contributions(cells)).of_units[0])

    return np.stack(list(map(at, cuts.ranks.tolist())), axis=2)


def _typical_weights(weights: Array, squares: Array) -> Array:
    """Each class's weighted mean weight; that of everyone, for a class that is absent."""
    return np.where(weights > 0, squares / weights, squares.sum(axis=0) / weights.sum(axis=0))
