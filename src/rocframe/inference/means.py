"""The mean of a metric over users, sites or readers, and differences between models in that mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Observations
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.core.text import Text
from rocframe.inference import bootstrap, small_sample
from rocframe.inference.averaging import Average
from rocframe.inference.bootstrap import Bootstrap
from rocframe.inference.design import bessel, spread_of_differences
from rocframe.inference.difference import Mover
from rocframe.inference.estimate import Estimate
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.limits import Hull, Limits, Wald, Wilson, stretched
from rocframe.inference.links import IDENTITY
from rocframe.inference.measured import Measured, side_by_side
from rocframe.inference.paired import Hypothesis, by_model, together
from rocframe.inference.ratio import DIFFERENCE, Scale
from rocframe.inference.resampling import View
from rocframe.inference.shared_units import SharedCovariance, shared_covariance
from rocframe.inference.statistic import Fit, Metric, Statistic

Weighing: TypeAlias = Literal["mean", "rows", "positives"]


@dataclass(frozen=True)
class Means(Contrast):
    """It gives how many members count, each model's mean, each difference, and then all the means together.

    The sample's groups are the members, which `outer` gathers. Those with an undefined figure are left out.
    """

    metrics: Sequence[Metric]
    outer: Segments
    weighing: Weighing = "mean"
    hypotheses: Sequence[Hypothesis] = ()
    scale: Scale = DIFFERENCE

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        samples, is_fixed = by_model(rows.sample, len(self.metrics)), self.weighing == "positives"
        is_traced = closed_form is not None and (is_fixed or rows.sample.clusters is not None)

        def figure(measured: Measured) -> tuple[Array, Array, Measured | None]:
            return measured.value, measured.tallies.totals[0], measured if is_traced else None

        each_model: Iterator[Measured] = (
            Measured.of(each, InMemory(own), False) for each, own in zip(self.metrics, samples, strict=True)
        )
        each_model = side_by_side(self.metrics, samples) if is_traced else each_model
        figures, (positives, *_), traced = zip(*map(figure, each_model), strict=True)
        values = np.array(figures)
        weights = positives if is_fixed else np.ones(values.shape[1])
        if self.weighing == "rows":
            weights = samples[0].class_rows().sum(axis=0) * 1.0
        weights = weights * ~np.isnan(values).any(axis=0)
        members = _Members(values, weights, self.outer)
        yield Quantity(members.groups.sizes)
        mean: _RandomMean | _FixedMean = (
            _FixedMean(members, traced, weights, self.outer)
            if is_traced and is_fixed
            else _RandomMean(members, shared_covariance(traced, weights, self.outer) if is_traced else None)
        )
        for place, metric in enumerate(self.metrics):
            found = replace(mean.quantity(place, None), bounds=metric.bounds)
            yield replace(found, resample=None) if self.hypotheses else found
        for each in self.hypotheses:
            found = self._compared(mean, members, each)
            yield replace(found, null=each.null, alternative=each.alternative, work=1 / len(self.hypotheses))
        yield mean.together()

    def _compared(self, mean: "_RandomMean | _FixedMean", members: "_Members", pair: Hypothesis) -> Quantity:
        """The difference of two models' means; or their ratio, which follows from it and from the two."""
        found, scale = mean.quantity(pair.own, pair.other), self.scale
        own, other = (mean.quantity(each, None).estimate for each in (pair.own, pair.other))
        if scale is DIFFERENCE or not (own and other and found.estimate):
            return found
        sides, variances = np.array([own.value, other.value]), np.array([own.variance, other.variance])
        everywhere = np.ones(len(found.value), bool)
        limits = Mover(
            found.value, own.limits, other.limits, np.zeros(1), found.estimate.variance, everywhere, variances
        )

        def resample(resampling: Bootstrap) -> Interval:
            views = [View(members.values[each]) for each in (pair.own, pair.other)]
            sample = Sample(views[0].score, np.ones(len(members.weights), bool), members.groups, members.weights)
            plan = bootstrap.compared(sample, _MeanScore(), views, scale, sides)
            return resampling.interval(sample, plan, np.where(members.groups.sizes > 1, scale.of(sides), np.nan))

        estimate = scale.estimate(replace(found.estimate, limits=limits))
        return Quantity(scale.of(sides), estimate, found.resample and resample, scale.link, scale.bounds)


class _Members:
    """The figures of the members that count, by model and member."""

    def __init__(self, values: Array, weights: Array, outer: Segments) -> None:
        counted = np.flatnonzero(weights > 0)
        self.groups, self.values, self.weights = outer.select(counted), values[:, counted], weights[counted]

    def of(self, own: int, other: int | None) -> Array:
        """A model's figures, less those of any other."""
        return np.asarray(self.values[own] - (0 if other is None else self.values[other]))

    def mean(self, values: Array) -> Array:
        return np.asarray(self.groups.sum(self.weights * values) / self.groups.sum(self.weights))


class _RandomMean:
    """The members stand for others like them, so the variance comes from the spread between them."""

    def __init__(self, members: _Members, shared: SharedCovariance | None) -> None:
        self._members, self._shared = members, shared
        self._shares = members.weights / members.groups.broadcast(members.groups.sum(members.weights))
        self._size = 1 / members.groups.sum(self._shares**2)

    def _spread(self, values: Array) -> Array:
        groups, mean = self._members.groups, self._members.mean(values)
        # A heavy member pulls the mean toward itself, which its residual must make up for.
        residuals = (values - groups.broadcast(mean)) * (self._shares / np.sqrt(1 - self._shares))
        return np.where(np.isnan(bessel(self._size)), np.nan, groups.gram(residuals))

    def quantity(self, own: int, other: int | None) -> Quantity:
        values = self._members.of(own, other)
        mean, variance, df = self._members.mean(values), self._spread(values[None])[0, 0], np.fmax(self._size - 1, 1)
        if self._shared is not None:
            variance, df = self._shared.added_to(variance, df, self._shared.of(own, other))
        method = Text.constant("t" if self._shared is None else "obuchowski_rockette", len(mean))
        estimate = Estimate(Wald(mean, variance), variance, df, method.only(self._members.groups.sizes > 1))
        return Quantity(mean, estimate, partial(self._resampled, values, mean))

    def together(self) -> Quantity:
        covariance, df = self._spread(self._members.values), self._size - 1
        if (shared := self._shared) is not None:
            of_differences = spread_of_differences(shared.matrix)
            df = shared.added_to(spread_of_differences(covariance), df, of_differences)[1]
            covariance = covariance + shared.matrix * (of_differences > 0)
        return together(self._members.mean(self._members.values), covariance, df)

    def _resampled(self, values: Array, mean: Array, resampling: Bootstrap) -> Interval:
        groups = self._members.groups
        members = Sample(values, np.ones(len(values), bool), groups, self._members.weights)
        figure = np.where((groups.sizes > 1) & np.isfinite(mean), mean, np.nan)
        return resampling.interval(members, bootstrap.plan(members, _MeanScore()), figure)


class _FixedMean:
    """The members are all that there are, so the variance comes from their rows (Janes and Pepe, Biometrika 2009)."""

    def __init__(self, members: _Members, traced: Sequence[Measured], weights: Array, outer: Segments) -> None:
        self._members, self._metric = members, traced[0].statistic
        averages = [Average(each, outer, weights) for each in traced]
        self._design = averages[0].design(traced[0].sample.merged(outer))
        self._products = self._design.products(
            traced[0].sample.stacked([each.contributions(self._design) for each in averages])
        )
        self._covariance = self._design.covariance(self._products)[0]
        units = self._design.sizes if self._design.clusters is None else self._design.clusters
        self._df, self._trials = small_sample.rarer_class_df(units), np.fmin(*units)

    def quantity(self, own: int, other: int | None) -> Quantity:
        mean, (least, most) = self._members.mean(self._members.of(own, other)), self._metric.bounds
        variance = self._covariance[own, own]
        limits: Limits = Wald(mean, variance, self._metric.link)
        if other is not None:
            variance = np.maximum(self._design.covariance(self._products.of_difference(own, other))[0], 0)
            limits = Wald(mean, variance)
        elif np.isfinite(most - least) and self._metric.link is not IDENTITY:
            share = (mean - least) / (most - least)
            is_thin = (self._trials * np.minimum(share, 1 - share) < small_sample.LITTLE_DATA) | ~(variance > 0)
            limits = Hull(
                mean, limits, stretched(Wilson(share, np.where(is_thin, self._trials, np.nan)), (least, most))
            )
        return Quantity(mean, Estimate(limits, variance, self._df, Text.constant("wald", len(mean))))

    def together(self) -> Quantity:
        return together(self._members.mean(self._members.values), self._covariance, self._df)


class _MeanScore(Statistic):
    """The same mean, for resampling its members, which are given as the scores of positive rows."""

    def fit(self, tallies: Tallies) -> Fit:
        total = tallies.totals[0]
        estimate = tallies.sum(lambda tally: tally.groups.sum(tally.pos * tally.scores)) / total

        def influence(tally: Tally) -> tuple[Array, Array]:
            values = (tally.scores - tally.broadcast(estimate)) / tally.broadcast(total)
            return values, values

        return Fit(estimate, lambda: influence)
