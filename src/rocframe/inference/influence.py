"""From influence values to the variance of an estimate, and the amount of data behind it.

Without clusters this is DeLong's variance (Biometrics 1988) for any statistic; with them, Obuchowski's
(Biometrics 1997). Under weights a class counts as its Kish size, (sum w)^2 / sum w^2.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, ByRows
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Block
from rocframe.core.tally import Tallies, Tally
from rocframe.inference.statistic import Fit

_ROUNDING = 1e-13
"""Influence values that vary by less than this, for a whole class's weight, are equal but for rounding."""


@dataclass(frozen=True)
class Spread:
    """How uncertain each group's estimate is. What is given by class has the positives first."""

    variance: Array
    terms: Array
    """Each class's own part of the variance."""
    sizes: Array
    """Each class's effective number of independent rows."""
    units: Array | None
    """Under clusters, each class's effective number of them."""

    @staticmethod
    def joined(parts: Sequence[Spread]) -> Spread:
        """The groups of one after those of another."""
        units = [part.units for part in parts if part.units is not None]
        variance, terms, sizes = map(
            np.hstack, zip(*((part.variance, part.terms, part.sizes) for part in parts), strict=True)
        )
        return Spread(variance, terms, sizes, np.hstack(units) if units else None)

    @property
    def df(self) -> Array | None:
        """The degrees of freedom of a t reference; None for a normal one."""
        return None if self.units is None else cluster_df(self.units)

    @property
    def independent(self) -> Array:
        """Each class's effective number of clusters, or else of rows."""
        return self.sizes if self.units is None else self.units


def cluster_df(units: Array) -> Array:
    df: Array = np.fmax(1, np.fmin(units[0], units[1]) - 1)
    return df


def kish(weights: Array, squared_weights: Array) -> Array:
    size: Array = weights * (weights / squared_weights)
    return size


def bessel(size: Array) -> Array:
    """n / (n - 1), and NaN where one unit leaves nothing to vary."""
    return np.where(size > 1 + 1e-9, size / (size - 1), np.nan)


def spread_of(tallies: Tallies, fit: Fit, fixes_classes: bool) -> Spread:
    if isinstance(tallies, Ranking) and not tallies.sample.has_independent_rows:
        return Design(tallies.sample, fixes_classes).spread(row_shares(tallies, fit))
    assert fit.influence is not None
    influence = fit.influence()

    def partial(tally: Tally) -> Array:
        squares = tally.power(2)
        sums = [tally.groups.sum(each * each * square) for each, square in zip(influence(tally), squares, strict=True)]
        return np.array([sums, [tally.groups.sum(square) for square in squares]])

    sums, squared_weights = tallies.sum(partial)
    return independent_spread(sums, tallies.totals, squared_weights, fixes_classes)


def independent_spread(sums: Array, weights: Array, squared_weights: Array, fixes_classes: bool) -> Spread:
    """From each class's summed squared shares."""
    sizes = kish(weights, squared_weights)
    free = sizes if fixes_classes else kish(weights.sum(axis=0), squared_weights.sum(axis=0))
    terms = _without_rounding(sums, sizes) * bessel(free)
    return Spread(terms[0] + terms[1], terms, sizes, None)


def overall_spread(sample: Sample, shares: Array, variance: Array, sizes: Array, members: ByRows) -> Spread:
    """For what is not a contrast of two classes, given its `variance` and `sizes` were rows independent.

    `members` marks the rows that stand for each of the two sizes.
    """
    clusters, units = sample.clusters, None
    if clusters is not None:
        totals = clusters.totals(lambda rows: members(rows) * sample.weight_power(1, rows))
        units = kish(clusters.groups.sum(totals), clusters.groups.sum(totals**2))
        squares = sample.products(lambda rows: shares[None, rows])[0, 0]
        clustered = np.where(variance == 0, 0, squares) * bessel(clusters.groups.sizes)
        variance, sizes = clustered, _by_design_effect(sizes, variance / clustered, units)
    return Spread(variance, np.array([variance, variance]) / 2, sizes, units)


def _by_design_effect(sizes: Array, efficiency: Array, units: Array) -> Array:
    """Sizes divided by the design effect, but no less than the clusters and no more than the rows."""
    return np.asarray(np.fmin(np.fmax(sizes * efficiency, units), sizes))


def covariances_of(tallies: Tallies, fit: Fit) -> tuple[Array, Spread]:
    """The covariance matrix of several estimates, on the first two axes; and the amount of data behind the first.

    A row's influence must follow from its own score and class, as in a regression.
    """
    assert fit.influence is not None
    influence = fit.influence()
    if isinstance(tallies, Ranking) and not (sample := tallies.sample).has_independent_rows:

        def of_few(rows: slice) -> Array:
            block, positive = sample.groups.block(rows), sample.positive[rows]
            nothing = np.zeros((2, len(block.groups)))
            entries = Tally(
                sample.score[rows], positive, ~positive, block.groups, None, block.which, 0, nothing, nothing
            )
            return np.where(positive, *influence(entries))

        def of_rows(rows: slice) -> Array:
            size = max(parallel.block() // 8, 1)  # each row takes many temporaries
            starts = range(rows.start, max(rows.stop, rows.start + 1), size)
            return np.hstack([of_few(slice(start, min(start + size, rows.stop))) for start in starts])

        design, shares = Design(sample, False), sample.shares(of_rows)
        covariance = sample.products(shares) * design.overall_factor
        return covariance, design.spread(
            None if sample.clusters is None else parallel.fill(lambda rows: shares(rows)[0], len(sample.score))
        )
    spread = spread_of(tallies, fit.mapped(itemgetter(0)), False)

    def partial(tally: Tally) -> Array:
        sides = zip(influence(tally), tally.power(2), strict=True)
        return np.asarray(
            np.sum([[tally.groups.sum(values * (one * square)) for one in values] for values, square in sides], axis=0)
        )

    return tallies.sum(partial) * bessel(spread.sizes.sum(axis=0)), spread


def row_shares(ranking: Ranking, fit: Fit) -> Array:
    """What each row adds to the error of an estimate: see `Sample.shares`."""
    if fit.shares is not None:
        return fit.shares()
    assert fit.influence is not None
    if fit.estimate.ndim == 1:
        values = ranking.at_rows(fit.influence())
        shares = ranking.sample.shares(values.__getitem__)
        parallel.over_blocks(lambda rows: values.__setitem__(rows, shares(rows)), len(values))
        return values
    return np.array([row_shares(ranking, fit.mapped(itemgetter(place))) for place in range(len(fit.estimate))])


def _without_rounding(sums: Array, sizes: Array) -> Array:
    return np.where(sums * sizes < _ROUNDING**2, 0, sums)


class Design:
    """How a sample was drawn. It turns rows' shares, or sums and differences of them, into variances."""

    def __init__(self, sample: Sample, fixes_classes: bool) -> None:
        self._sample = sample
        self._clusters = clusters = sample.clusters
        fixes_classes &= sample.follow_up is None  # who will be a case is not known at the outset
        self._sizes = kish(*sample.class_moments())
        self._factors = bessel(self._sizes if fixes_classes else effective_rows(sample))
        self.overall_factor = self._factors if clusters is None else bessel(clusters.groups.sizes)
        """Bessel's correction, where the classes are not fixed."""
        if clusters is not None:
            present, *moments = sample.cluster_moments()
            self._units = kish(*moments)
            self._cluster_factors = bessel(present) if fixes_classes else self.overall_factor

    @property
    def df(self) -> Array | None:
        return None if self._clusters is None else cluster_df(self._units)

    def spread(self, shares: Array | None) -> Spread:
        """Without `shares`, it gives only the amount of data."""
        sample, sizes = self._sample, self._sizes
        shares = np.broadcast_to(0.0, len(sample.score)) if shares is None else shares
        squares = sample.class_sums(lambda rows: sample.repeated(np.square(shares[rows]), rows))
        row_terms = _without_rounding(squares, sizes) * self._factors
        if self._clusters is None:
            return Spread(row_terms[0] + row_terms[1], row_terms, sizes, None)
        products = self._clusters.groups.gram(self._cluster_totals(shares))
        terms = _without_rounding(products[[0, 1], [0, 1]], sizes) * self._cluster_factors
        own = terms[0] + terms[1]
        variance = own + 2 * self.overall_factor * products[0, 1]
        # The two classes' shares can cancel within each cluster.
        variance[(variance <= _ROUNDING * own) | (own == 0)] = 0
        return Spread(variance, terms, _by_design_effect(sizes, row_terms / terms, self._units), self._units)

    def covariances(self, shares: Array) -> tuple[Array, Array]:
        """The covariance matrix of several estimates (on the first two axes), and each class's own part of it."""
        sample, clusters = self._sample, self._clusters
        if clusters is None:

            def partial(block: Block) -> Array:
                own, positive = shares[:, block.rows], sample.positive[block.rows]
                own = own if sample.counts is None else own * np.sqrt(sample.counts[block.rows])
                classes = (np.flatnonzero(positive), np.flatnonzero(~positive))
                return np.array([block.groups.select(rows).gram(own.take(rows, axis=1)) for rows in classes])

            terms = sample.groups.sum_blocks(partial) * np.broadcast_to(self._factors, self._sizes.shape)[:, None, None]
            return terms[0] + terms[1], terms
        pos, neg = np.stack(parallel.each(self._cluster_totals, list(shares)), axis=1)
        sums = np.array([clusters.groups.gram(pos), clusters.groups.gram(neg)])
        terms = sums * np.broadcast_to(self._cluster_factors, self._sizes.shape)[:, None, None]
        across_classes = clusters.groups.gram(pos + neg) - sums[0] - sums[1]
        return terms[0] + terms[1] + across_classes * self.overall_factor, terms

    def _cluster_totals(self, shares: Array) -> Array:
        assert self._clusters is not None
        sample = self._sample
        return self._clusters.class_totals(lambda rows: sample.repeated(shares[rows], rows), sample.positive)


def effective_rows(sample: Sample) -> Array:
    """Each group's Kish size, by the sampling weights alone."""
    rows = sample if sample.follow_up is None else replace(sample, follow_up=None)
    return kish(*rows.class_moments().sum(axis=1))
