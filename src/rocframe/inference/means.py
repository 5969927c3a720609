"""The mean of a metric over users, sites or readers, and differences between models in that mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Observations
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.core.text import Text
from rocframe.inference import bootstrap
from rocframe.inference.bootstrap import Bootstrap
from rocframe.inference.design import bessel
from rocframe.inference.estimate import Estimate
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.limits import Wald
from rocframe.inference.measured import Measured
from rocframe.inference.paired import Hypothesis, by_model, together
from rocframe.inference.statistic import Fit, Metric, Statistic


@dataclass(frozen=True)
class Means(Contrast):
    """It gives how many members count, each model's mean, each difference, and then all the means together.

    The sample's groups are the members, which `outer` gathers. Those with an undefined figure are left out.
    """

    metrics: Sequence[Metric]
    outer: Segments
    weighs_by_rows: bool = False
    hypotheses: Sequence[Hypothesis] = ()

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        samples = by_model(rows.sample, len(self.metrics))
        values = np.array(
            [Measured.of(each, InMemory(own), False).value for each, own in zip(self.metrics, samples, strict=True)]
        )
        defined = np.flatnonzero(~np.isnan(values).any(axis=0))
        members, values = self.outer.select(defined), values[:, defined]
        weights = samples[0].class_rows().sum(axis=0)[defined] * 1.0 if self.weighs_by_rows else np.ones(len(defined))
        mean = _Mean(weights, members)
        yield Quantity(members.sizes)
        for metric, own in zip(self.metrics, values, strict=True):
            found = replace(mean.quantity(own), bounds=metric.bounds)
            yield replace(found, resample=None) if self.hypotheses else found
        for each in self.hypotheses:
            found = mean.quantity(values[each.own] - values[each.other])
            yield replace(found, null=each.null, alternative=each.alternative, work=1 / len(self.hypotheses))
        yield together(mean.of(values), mean.covariance(values), mean.size - 1)


class _Mean:
    """A weighted mean, whose variance comes from the spread between its members."""

    def __init__(self, weights: Array, members: Segments) -> None:
        self._weights, self._members = weights, members
        self._shares = weights / members.broadcast(members.sum(weights))
        self.size = 1 / members.sum(self._shares**2)

    def of(self, values: Array) -> Array:
        return np.asarray(self._members.sum(self._weights * values) / self._members.sum(self._weights))

    def covariance(self, values: Array) -> Array:
        # A heavy member pulls the mean toward itself, which its residual must make up for.
        residuals = (values - self._members.broadcast(self.of(values))) * (self._shares / np.sqrt(1 - self._shares))
        return np.where(np.isnan(bessel(self.size)), np.nan, self._members.gram(residuals))

    def quantity(self, values: Array) -> Quantity:
        mean, variance = self.of(values), self.covariance(values[None])[0, 0]
        method = Text.constant("t", len(mean)).only(self._members.sizes > 1)
        estimate = Estimate(Wald(mean, variance), variance, np.fmax(self.size - 1, 1), method)
        return Quantity(mean, estimate, partial(self._resampled, values, mean))

    def _resampled(self, values: Array, mean: Array, resampling: Bootstrap) -> Interval:
        members = Sample(values, np.ones(len(values), bool), self._members, self._weights)
        figure = np.where((self._members.sizes > 1) & np.isfinite(mean), mean, np.nan)
        return resampling.interval(members, bootstrap.plan(members, _MeanScore()), figure)


class _MeanScore(Statistic):
    """The same mean, for resampling its members, which are given as the scores of positive rows."""

    def fit(self, tallies: Tallies) -> Fit:
        total = tallies.totals[0]
        estimate = tallies.sum(lambda tally: tally.groups.sum(tally.pos * tally.scores)) / total

        def influence(tally: Tally) -> tuple[Array, Array]:
            values = (tally.scores - tally.broadcast(estimate)) / tally.broadcast(total)
            return values, values

        return Fit(estimate, lambda: influence)
