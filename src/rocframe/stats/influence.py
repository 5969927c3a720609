"""From influence values to the variance of an estimate, and the amount of data behind it.

Without clusters this is DeLong's variance (Biometrics 1988) for any statistic; with them, Obuchowski's
(Biometrics 1997). Under weights a class counts as its Kish size, (sum w)^2 / sum w^2.
"""

from dataclasses import dataclass

import numpy as np

from rocframe.stats.arrays import Array
from rocframe.stats.ranking import Ranking
from rocframe.stats.sample import Clusters, Sample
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


def cluster_df(units: Array) -> Array:
    df: Array = np.fmax(1, np.fmin(units[0], units[1]) - 1)
    return df


def spread_of(ranking: Ranking, fit: Fit, fixes_classes: bool) -> Spread:
    if ranking.sample.units is None:
        return tally_spread(ranking, fit, fixes_classes)
    return row_spread(ranking.sample, ranking.at_rows(fit.influence), fixes_classes)


def tally_spread(tallies: Tallies, fit: Fit, fixes_classes: bool) -> Spread:
    """The spread for independent rows, which needs only the tally."""

    def partial(tally: Tally) -> Array:
        squares = tally.squares() if tally.squares else (tally.pos, tally.neg)
        sums = [
            tally.groups.sum(values * values * square)
            for values, square in zip(fit.influence(tally), squares, strict=True)
        ]
        return np.array([sums, [tally.groups.sum(square) for square in squares]])

    sums, squared_weights = tallies.sum(partial)
    return _independent(sums, tallies.totals, squared_weights, fixes_classes)


def row_spread(sample: Sample, influence: Array, fixes_classes: bool) -> Spread:
    """The spread from each row's influence value, which may be a difference between models."""
    groups = sample.groups

    def class_sums(values: Array) -> Array:
        return np.array([groups.sum(part) for part in sample.by_class(values)])

    plain = sample.weights is None and sample.counts is None
    weights = sample.class_rows().astype(float) if sample.weights is None else class_sums(sample.mass())
    squared_weights = weights if sample.weights is None else class_sums(sample.mass(2))
    sums = class_sums(influence**2 if plain else influence**2 * sample.mass(2))
    rows = _independent(sums, weights, squared_weights, fixes_classes)
    if sample.clusters is None:
        return rows
    return _clustered(sample, sample.clusters, influence, rows, fixes_classes)


def kish(weights: Array, squared_weights: Array) -> Array:
    size: Array = weights * (weights / squared_weights)
    return size


def _bessel(size: Array) -> Array:
    """n / (n - 1), and NaN where one unit leaves nothing to vary."""
    return np.where(size > 1 + 1e-9, size / (size - 1), np.nan)


def _without_rounding(sums: Array, sizes: Array) -> Array:
    return np.where((sums * sizes < _ROUNDING**2) | (np.isnan(sizes) & (sums == 0)), 0, sums)


def _independent(sums: Array, weights: Array, squared_weights: Array, fixes_classes: bool) -> Spread:
    sizes = kish(weights, squared_weights)
    free = sizes if fixes_classes else kish(weights.sum(axis=0), squared_weights.sum(axis=0))
    terms = _without_rounding(sums, sizes) * _bessel(free)
    return Spread(terms[0] + terms[1], terms, sizes, None)


def _clustered(sample: Sample, clusters: Clusters, influence: Array, rows: Spread, fixes_classes: bool) -> Spread:
    groups, mass = clusters.groups, sample.mass()
    weights = np.array([clusters.totals(part) for part in sample.by_class(mass)])
    totals = np.array([clusters.totals(part) for part in sample.by_class(mass * influence)])
    overall = _bessel(groups.sizes)
    factors = _bessel(np.array([groups.count(part > 0) for part in weights])) if fixes_classes else overall
    terms = _without_rounding(groups.sum(totals**2), rows.sizes) * factors
    variance = terms[0] + terms[1] + 2 * overall * groups.sum(totals[0] * totals[1])
    # The two classes' shares can cancel within each cluster.
    variance[variance <= _ROUNDING * (terms[0] + terms[1])] = 0
    variance[terms[0] + terms[1] == 0] = 0
    units = kish(groups.sum(weights), groups.sum(weights**2))
    sizes = np.fmin(np.fmax(rows.sizes * rows.terms / terms, units), rows.sizes)
    return Spread(variance, terms, sizes, units)
