"""From influence values to the variance of an estimate, and the amount of data behind it.

Without clusters this is DeLong's variance (Biometrics 1988) for any statistic; with them, Obuchowski's
(Biometrics 1997). Under weights a class counts as its Kish size, (sum w)^2 / sum w^2.
"""

from __future__ import annotations

from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from rocframe.stats.arrays import Array
from rocframe.stats.ranking import Ranking
from rocframe.stats.sample import Sample
from rocframe.stats.statistic import Fit
from rocframe.stats.tally import Tallies, Tally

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


def overall_spread(sample: Sample, shares: Array, variance: Array, sizes: Array, members: Array) -> Spread:
    """For what is not a contrast of two classes, given its `variance` and `sizes` were rows independent.

    `members` marks the rows that stand for each of the two sizes.
    """
    clusters, units = sample.clusters, None
    if clusters is not None:
        totals = np.array([clusters.totals(each) for each in members * sample.mass()])
        units = kish(clusters.groups.sum(totals), clusters.groups.sum(totals**2))
        squares = clusters.groups.sum(clusters.totals(sample.repeated(shares)) ** 2)
        clustered = np.where(variance == 0, 0, squares) * bessel(clusters.groups.sizes)
        variance, sizes = clustered, _by_design_effect(sizes, variance / clustered, units)
    return Spread(variance, np.array([variance, variance]) / 2, sizes, units)


def _by_design_effect(sizes: Array, efficiency: Array, units: Array) -> Array:
    """Sizes divided by the design effect, but no less than the clusters and no more than the rows."""
    return np.asarray(np.fmin(np.fmax(sizes * efficiency, units), sizes))


def covariances_of(ranking: Tallies, fit: Fit) -> tuple[Array, Spread]:
    """The covariance matrix of several estimates, on the first two axes; and the spread of the first."""
    spread = spread_of(ranking, fit.mapped(itemgetter(0)), False)
    if isinstance(ranking, Ranking) and not ranking.sample.has_independent_rows:
        return Design(ranking.sample, False).covariances(row_shares(ranking, fit))[0], spread
    assert fit.influence is not None
    influence = fit.influence()

    def partial(tally: Tally) -> Array:
        sides = zip(influence(tally), tally.power(2), strict=True)
        return np.asarray(
            np.sum([[tally.groups.sum(values * (one * square)) for one in values] for values, square in sides], axis=0)
        )

    return ranking.sum(partial) * bessel(spread.sizes.sum(axis=0)), spread


def row_shares(ranking: Ranking, fit: Fit) -> Array:
    """What each row adds to the error of an estimate: see `Sample.shares`."""
    if fit.shares is not None:
        return fit.shares()
    assert fit.influence is not None
    if fit.estimate.ndim == 1:
        return ranking.sample.shares(ranking.at_rows(fit.influence()))
    return np.array([row_shares(ranking, fit.mapped(itemgetter(place))) for place in range(len(fit.estimate))])


def _without_rounding(sums: Array, sizes: Array) -> Array:
    return np.where(sums * sizes < _ROUNDING**2, 0, sums)


class Design:
    """How a sample was drawn. It turns rows' shares, or sums and differences of them, into variances."""

    def __init__(self, sample: Sample, fixes_classes: bool) -> None:
        self._sample = sample
        self._clusters = clusters = sample.clusters
        fixes_classes &= sample.follow_up is None  # who will be a case is not known at the outset
        weighted = sample.weighted()
        if weighted.weights is None:
            self._sizes = np.where((rows := sample.class_rows()) > 0, rows, np.nan)
        else:
            self._sizes = kish(weighted.class_sums(weighted.mass()), weighted.class_sums(weighted.mass(2)))
        if fixes_classes:
            self._factors = bessel(self._sizes)
        else:
            self._factors = bessel(kish(sample.groups.sum(sample.mass()), sample.groups.sum(sample.mass(2))))
        if clusters is not None:
            totals = np.array([clusters.totals(part) for part in weighted.by_class(weighted.mass())])
            self._units = kish(clusters.groups.sum(totals), clusters.groups.sum(totals**2))
            self._overall = bessel(clusters.groups.sizes)
            present = np.array([clusters.groups.count(part > 0) for part in totals])
            self._cluster_factors = bessel(present) if fixes_classes else self._overall

    @property
    def df(self) -> Array | None:
        return None if self._clusters is None else cluster_df(self._units)

    def spread(self, shares: Array) -> Spread:
        _sample, sizes = self._sample, self._sizes
        row_terms = _without_rounding(self._class_dots(shares[None], shares)[:, 0], sizes) * self._factors
        if self._clusters is None:
            return Spread(row_terms[0] + row_terms[1], row_terms, sizes, None)
        totals, groups = self._cluster_totals(shares), self._clusters.groups
        terms = _without_rounding(groups.sum(totals**2), sizes) * self._cluster_factors
        own = terms[0] + terms[1]
        variance = own + 2 * self._overall * groups.sum(totals[0] * totals[1])
        # The two classes' shares can cancel within each cluster.
        variance[(variance <= _ROUNDING * own) | (own == 0)] = 0
        return Spread(variance, terms, _by_design_effect(sizes, row_terms / terms, self._units), self._units)

    def covariances(self, shares: Array) -> tuple[Array, Array]:
        """The covariance matrix of several estimates (on the first two axes), and each class's own part of it."""
        _sample, clusters = self._sample, self._clusters
        if clusters is None:
            terms = (
                np.swapaxes([self._class_dots(shares, one) for one in shares], 0, 1)
                * np.broadcast_to(self._factors, self._sizes.shape)[:, None, None]
            )
            return terms[0] + terms[1], terms
        pos, neg = np.swapaxes([self._cluster_totals(one) for one in shares], 0, 1)
        sums = [
            [clusters.groups.dot(left, one) for one in right] for left, right in ((pos, pos), (neg, neg), (pos, neg))
        ]
        terms = np.array(sums[:2]) * np.broadcast_to(self._cluster_factors, self._sizes.shape)[:, None, None]
        return terms[0] + terms[1] + (sums[2] + np.swapaxes(sums[2], 0, 1)) * self._overall, terms

    def _class_dots(self, several: Array, one: Array) -> Array:
        sample, one = self._sample, self._sample.repeated(one)
        return np.array([sample.groups.dot(several, one * rows) for rows in (sample.positive, ~sample.positive)])

    def _cluster_totals(self, shares: Array) -> Array:
        assert self._clusters is not None
        return np.array([self._clusters.totals(part) for part in self._sample.by_class(self._sample.repeated(shares))])
