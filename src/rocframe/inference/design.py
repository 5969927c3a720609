"""The design of a sample, and the one formula that turns influence values into a variance.

A row's *contribution* to an estimate's error is its weight times its influence value. A variance is the sum of the
squared contributions of the independent units, times Bessel's correction. With rows as the units this is DeLong's
variance (Biometrics 1988) for any statistic, and with clusters it is Obuchowski's (Biometrics 1997). Under weights a
class counts as its effective sample size, (sum w)^2 / sum w^2 (Kish 1965).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, ByRows
from rocframe.core.sample import Sample
from rocframe.core.segments import Block
from rocframe.inference import small_sample

_ROUNDING = 1e-13
"""Influence values that vary by less than this, for a whole class's weight, are equal but for rounding."""


def effective_size(weights: Array, squared_weights: Array) -> Array:
    size: Array = weights * (weights / squared_weights)
    return size


def bessel(size: Array) -> Array:
    """n / (n - 1), and NaN where one unit leaves nothing to vary."""
    return np.where(size > 1 + 1e-9, size / (size - 1), np.nan)


def spread_of_differences(covariance: Array) -> Array:
    """From the covariance matrix of several figures, the summed variances of their deviations from their mean."""
    return np.asarray(np.einsum("iig->g", covariance) - covariance.sum(axis=(0, 1)) / len(covariance))


@dataclass(frozen=True)
class Products:
    """Sums of products of contributions. The first axis has the positives and the negatives, or both together.

    The groups are on the last axis. Several estimates have a matrix on the axes in between.
    """

    of_units: Array
    """Over clusters, or over rows where there are no clusters."""
    across_classes: Array | None = None
    """Over clusters, the products of the positives' total with the negatives'."""
    of_rows: Array | None = None
    """Under clusters, the sums as if rows were the units. The design effect is measured against them."""

    def mapped(self, linear: Callable[[Array], Array]) -> Products:
        return Products(linear(self.of_units), None if self.across_classes is None else linear(self.across_classes))

    def of_difference(self, first: int, second: int) -> Products:
        """The squared contributions to the difference of two of the estimates."""

        def squares(matrix: Array) -> Array:
            both = matrix[..., first, first, :] + matrix[..., second, second, :]
            difference = both - 2 * matrix[..., first, second, :]
            return np.where(np.abs(difference) < _ROUNDING * np.abs(both), 0, difference)  # models that rank alike

        return self.mapped(squares)


@dataclass(frozen=True)
class Variance:
    """The variance of each group's estimate, and the amount of data behind it. By class, positives come first."""

    total: Array
    by_class: Array
    sizes: Array
    """Each class's effective number of independent rows."""
    rows: Array
    """The same by the weights alone, before any design effect of clusters."""
    clusters: Array | None
    """Each class's effective number of clusters, if there are clusters."""
    df: Array | None
    """The degrees of freedom that the clusters allow. Without clusters it is None, for a normal reference."""

    @staticmethod
    def joined(parts: Sequence[Variance]) -> Variance:
        """The groups of one after those of another."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Variance(*(None if column[0] is None else np.hstack(column) for column in columns))  # type: ignore[arg-type]

    @property
    def units(self) -> Array:
        """Each class's effective number of clusters, or else of rows."""
        return self.sizes if self.clusters is None else self.clusters


@dataclass(frozen=True)
class Basis:
    """The data behind an estimate that is not a contrast of two classes, such as a concordance."""

    sizes: Array
    """Two effective sample sizes, which stand for those of the classes."""
    members: ByRows
    """For each of the two, which rows belong to it."""
    correction: Array
    """For each row, the factor that takes the place of Bessel's if rows are independent."""


class Design:
    """How a sample was drawn: as rows or in clusters, within strata or not, and with its class sizes fixed or not."""

    def __init__(self, sample: Sample, fixes_classes: bool = False, moments: Array | None = None) -> None:
        """`moments` are each class's summed weights and squared weights, where the caller has them already."""
        self._sample, self._clusters = sample, sample.clusters
        self.moments = sample.class_moments() if moments is None else moments
        # Under censoring, who will be a case is not known at the outset.
        self._fixes_classes = fixes_classes and sample.follow_up is None
        self.sizes = effective_size(*self.moments)
        self.clusters: Array | None = None
        if sample.clusters is not None:
            self._cluster_moments, self._n_clusters = sample.cluster_moments(), sample.clusters.groups.sizes
            self.clusters = self._effective_clusters(*self._cluster_moments)

    def _effective_clusters(self, present: Array, weights: Array, squared_weights: Array) -> Array:
        """A survey counts as one more than its degrees of freedom, or as the clusters that have any of these rows."""
        size, strata = effective_size(weights, squared_weights), self._clusters.strata if self._clusters else None
        return (
            size if strata is None else np.minimum(present + 0 * size if strata.has_clusters else size, strata.df + 1)
        )

    @property
    def df(self) -> Array | None:
        return None if self.clusters is None else small_sample.rarer_class_df(self.clusters)

    def effective_rows(self) -> Array:
        """Each group's effective sample size, by the sampling weights alone."""
        sample = self._sample
        moments = self.moments if sample.follow_up is None else replace(sample, follow_up=None).class_moments()
        return effective_size(moments[0, 0] + moments[0, 1], moments[1, 0] + moments[1, 1])

    def _row_factors(self) -> Array:
        return bessel(self.sizes if self._fixes_classes else self.effective_rows())

    def corrections(self, corrects_rows: bool = True) -> tuple[Array, Array]:
        """Bessel's correction for all the units, and the one for each class's own."""
        if self._clusters is None or self._clusters.strata is not None:  # strata bring their own
            factors = self._row_factors() if corrects_rows and self._clusters is None else np.ones(1)
            return factors, factors
        overall = bessel(self._n_clusters)
        return overall, bessel(self._cluster_moments[0]) if self._fixes_classes else overall

    def covariance(self, products: Products, corrects_rows: bool = True) -> tuple[Array, Array]:
        """The variance or the covariance matrix, and each class's own part of it.

        Proportions of independent rows need no correction, since score limits do not estimate their variance.
        """
        overall, factors = self.corrections(corrects_rows)
        if factors.ndim > 1:
            factors = factors.reshape(2, *[1] * (products.of_units.ndim - 2), -1)
        by_class = products.of_units * factors
        total = by_class.sum(axis=0)
        return total if products.across_classes is None else total + products.across_classes * overall, by_class

    def variance(self, squares: Products) -> Variance:
        """From the squared contributions to one estimate."""
        sizes, kept = self.sizes, self._without_rounding(squares.of_units)
        total, by_class = self.covariance(Products(kept, squares.across_classes))
        if self.clusters is not None:
            own = by_class.sum(axis=0)  # the two classes' contributions can cancel within each cluster
            total[(total <= _ROUNDING * own) | (own == 0)] = 0
            if squares.of_rows is not None:
                as_rows = self._without_rounding(squares.of_rows) * self._row_factors()
                sizes = _by_design_effect(sizes, as_rows / by_class, self.clusters)
        return Variance(total, by_class, sizes, self.sizes, self.clusters, self.df)

    def variance_on(self, basis: Basis, contributions: Array) -> Variance:
        """The same for an estimate that brings its own amount of data."""
        sample, sizes, clusters = self._sample, basis.sizes, None
        squares = sample.class_sums(
            lambda rows: sample.repeated(np.square(contributions[rows]) * basis.correction[rows], rows)
        )
        total = squares.sum(axis=0)
        total[total * sizes[0] < _ROUNDING**2] = 0
        if self._clusters is not None:
            weights = self._clusters.totals(lambda rows: basis.members(rows) * sample.weight_power(1, rows))
            clusters = self._effective_clusters(
                *self._clusters.groups.sum(np.array([weights > 0, weights, weights**2]))
            )
            products = self.pooled_products(lambda rows: contributions[None, rows])
            clustered = Design(sample, False, self.moments).covariance(products)[0][0, 0]
            clustered *= total != 0
            total, sizes = clustered, _by_design_effect(sizes, total / clustered, clusters)
        df = None if clusters is None else small_sample.rarer_class_df(clusters)
        return Variance(total, np.array([total, total]) / 2, sizes, basis.sizes, clusters, df)

    def _without_rounding(self, squares: Array) -> Array:
        return np.where(squares * self.sizes < _ROUNDING**2, 0, squares)

    def squares(self, contributions: Array) -> Products:
        """The squared contributions to one estimate, by class."""
        return self._sample.summed_by_unit(_squares, contributions)

    def products(self, contributions: Array) -> Products:
        """The products of the contributions to each pair of several estimates, by class."""
        return self._sample.summed_by_unit(products, contributions)

    def pooled_products(self, contributions: ByRows) -> Products:
        """The same with the classes together, which serves where their sizes are not fixed."""
        sample, clusters = self._sample, self._clusters
        if clusters is not None:
            return Products(clusters.products_of(lambda rows: sample.repeated(contributions(rows), rows))[None])

        def partial(block: Block) -> Array:
            own = contributions(block.rows).astype(float, copy=False)
            return block.groups.gram(own if sample.counts is None else own * np.sqrt(sample.counts[block.rows]))

        return Products(sample.groups.sum_blocks(partial, parallel.block() // 4)[None])


def _squares(sample: Sample, contributions: Array) -> Products:
    of_rows = sample.class_sums(lambda rows: sample.repeated(np.square(contributions[rows]), rows))
    if sample.clusters is None:
        return Products(of_rows)
    matrix = sample.clusters.products(_cluster_totals(sample, contributions))
    return Products(matrix[[0, 1], [0, 1]], 2 * matrix[0, 1], of_rows)


def products(sample: Sample, contributions: Array) -> Products:
    """`Design.products` of rows that are at hand."""
    if (clusters := sample.clusters) is not None:
        pos, neg = np.stack(parallel.each(lambda own: _cluster_totals(sample, own), list(contributions)), axis=1)
        by_class = np.array([clusters.products(pos), clusters.products(neg)])
        return Products(by_class, clusters.products(pos + neg) - by_class[0] - by_class[1])

    def partial(block: Block) -> Array:
        own, positive = contributions[:, block.rows], sample.positive[block.rows]
        own = own if sample.counts is None else own * np.sqrt(sample.counts[block.rows])
        classes = (np.flatnonzero(positive), np.flatnonzero(~positive))
        return np.array([block.groups.select(rows).gram(own.take(rows, axis=1)) for rows in classes])

    return Products(sample.groups.sum_blocks(partial))


def _cluster_totals(sample: Sample, contributions: Array) -> Array:
    assert sample.clusters is not None
    return sample.clusters.class_totals(lambda rows: sample.repeated(contributions[rows], rows), sample.positive)


def _by_design_effect(sizes: Array, efficiency: Array, clusters: Array) -> Array:
    """Divide sizes by the design effect, but keep them between the numbers of clusters and of rows."""
    return np.asarray(np.fmin(np.fmax(sizes * efficiency, clusters), sizes))
