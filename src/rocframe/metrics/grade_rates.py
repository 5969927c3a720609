"""The two sides of a back-test: the mean predicted risk, and the observed rate with Jeffreys's limits and test."""

from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies
from rocframe.inference import intervals
from rocframe.inference.limits import Limits, Pair
from rocframe.inference.statistic import Fit, Metric
from rocframe.metrics.probability import risks


class MeanRisk(Metric):
    has_closed_form = False

    def fit(self, tallies: Tallies) -> Fit:
        total = tallies.sum(lambda tally: tally.groups.sum((tally.pos + tally.neg) * risks(tally)))
        return Fit(total / tallies.totals.sum(axis=0), None)


@dataclass(frozen=True)
class Jeffreys(Limits):
    """The quantiles of Beta(events + 1/2, non-events + 1/2). See Brown, Cai and DasGupta (Stat Sci 2001)."""

    trials: Array

    def at(self, z: Array) -> Pair:
        from scipy.special import betaincinv, ndtr

        events, others = self.value * self.trials + 0.5, (1 - self.value) * self.trials + 0.5
        low, high = betaincinv(events, others, ndtr(-z)), 1 - betaincinv(others, events, ndtr(-z))
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def understated_p(self, risk: Array, df: Array | None) -> Array:
        """The one-sided p value that the true rate is above `risk`."""
        return self._tail(0.5, risk, df)

    def exact_understated_p(self, risk: Array, df: Array | None) -> Array:
        """The binomial chance of so many events or more. Unlike Jeffreys's p, it holds where under one is expected."""
        return np.where((self.value == 0) & ~np.isnan(risk), 1, self._tail(0, risk, df))

    def _tail(self, prior: float, risk: Array, df: Array | None) -> Array:
        from scipy.special import betainc, ndtri

        tail = betainc(
            self.value * self.trials + prior, (1 - self.value) * self.trials + 1 - prior, np.clip(risk, 0, 1)
        )
        return np.asarray(tail) if df is None else intervals.p_value(ndtri(tail), df, "less")
