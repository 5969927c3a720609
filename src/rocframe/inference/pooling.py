"""One figure from the estimates of several folds, users or sites."""

from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import influence, intervals
from rocframe.inference.statistic import Fit, Statistic


@dataclass(frozen=True)
class Pooled:
    estimate: Array
    se: Array
    df: Array

    def limits(self, level: float) -> tuple[Array, Array]:
        reach = intervals.critical(level, self.df) * self.se
        return self.estimate - reach, self.estimate + reach


def mean(values: Array, weights: Array, groups: Segments) -> Pooled:
    """The weighted mean, with t on the spread between its members."""
    total = groups.sum(weights)
    estimate, shares = groups.sum(weights * values) / total, weights / groups.broadcast(total)
    size = 1 / groups.sum(shares**2)
    # A heavy member pulls the mean toward itself, which its residual must make up for.
    variance = groups.sum((shares * (values - groups.broadcast(estimate))) ** 2 / (1 - shares))
    return Pooled(estimate, np.where(np.isnan(influence.bessel(size)), np.nan, np.sqrt(variance)), np.fmax(size - 1, 1))


class MeanScore(Statistic):
    """The same mean, for resampling its members, which are given as the scores of positive rows."""

    def fit(self, tallies: Tallies) -> Fit:
        total = tallies.totals[0]
        estimate = tallies.sum(lambda tally: tally.groups.sum(tally.pos * tally.scores)) / total

        def influence(tally: Tally) -> tuple[Array, Array]:
            values = (tally.scores - tally.broadcast(estimate)) / tally.broadcast(total)
            return values, values

        return Fit(estimate, lambda: influence)


@dataclass(frozen=True)
class RandomEffects(Pooled):
    tau2: Array
    i2: Array

    def prediction(self, level: float) -> tuple[Array, Array]:
        """Where a new site's true value should lie (Higgins, Thompson and Spiegelhalter 2009)."""
        df = np.where(self.df > 1, self.df - 1, np.nan)
        return Pooled(self.estimate, np.sqrt(self.tau2 + self.se**2), df).limits(level)


def random_effects(values: Array, variances: Array, groups: Segments) -> RandomEffects:
    """REML with the interval of Hartung and Knapp (Stat Med 2001)."""
    df = np.where(groups.sizes > 1, groups.sizes - 1, np.nan)

    def weighted(tau2: Array) -> tuple[Array, Array, Array]:
        weights = 1 / (variances + groups.broadcast(tau2))
        total = groups.sum(weights)
        return weights, total, groups.sum(weights * values) / total

    # Bisect on the sign of the restricted likelihood's slope, which is negative beyond the squared range.
    spans = groups.reduce(np.maximum, values, 0) - groups.reduce(np.minimum, values, 0)
    low, high = np.zeros(len(groups)), 2 * spans**2
    for _ in range(56):
        middle = (low + high) / 2
        weights, total, centre = weighted(middle)
        rises = (
            groups.sum(weights**2 * ((values - groups.broadcast(centre)) ** 2 + groups.broadcast(1 / total))) > total
        )
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    weights, total, centre = weighted(low)
    scatter = groups.sum(weights * (values - groups.broadcast(centre)) ** 2) / df
    scatter[scatter < 1e-12] = 1  # members that agree exactly still have their own errors
    precision = groups.sum(1 / variances)
    typical_variance = df * precision / (precision**2 - groups.sum(variances**-2.0))
    tau2 = np.where(df > 0, low, np.nan)
    return RandomEffects(centre, np.sqrt(scatter / total), df, tau2, tau2 / (tau2 + typical_variance))
