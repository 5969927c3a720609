"""Differences between models on the same rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Observations
from rocframe.core.sample import Sample
from rocframe.inference import bootstrap, difference
from rocframe.inference.bootstrap import Bootstrap
from rocframe.inference.design import Design
from rocframe.inference.estimate import Estimate, Evidence
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.intervals import Alternative, Interval
from rocframe.inference.limits import Wald
from rocframe.inference.measured import Measured
from rocframe.inference.ratio import DIFFERENCE, Scale
from rocframe.inference.resampling import View
from rocframe.inference.single import quantity_of
from rocframe.inference.statistic import Metric


@dataclass(frozen=True)
class Hypothesis:
    """That one model minus another (or their ratio), given by their places, equals `null`."""

    own: int
    other: int
    null: float = 0
    alternative: Alternative = "two-sided"


def with_scores(sample: Sample, scores: Sequence[Array]) -> InMemory:
    """The rows with several models' scores, as a comparison takes them."""
    return InMemory(sample.with_columns({("score", place): score for place, score in enumerate(scores)}))


def by_model(sample: Sample, count: int) -> list[Sample]:
    """The inverse of `with_scores`."""
    sample, scores = sample.without([("score", place) for place in range(count)])
    return list(map(sample.with_score, scores))


@dataclass(frozen=True)
class Paired(Contrast):
    """It gives each model's figure, then each difference, and then all the figures together for a joint test."""

    metrics: Sequence[Metric]
    hypotheses: Sequence[Hypothesis]
    wald_name: str
    advance: Callable[[float], None]
    """It is told of each model that has been measured."""
    scale: Scale = DIFFERENCE

    tests_jointly = True

    def suits_any_groups(self) -> bool:
        return all(each.suits_any_groups() for each in self.metrics)

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        samples, count = by_model(rows.sample, len(self.metrics)), len(self.metrics)
        has_variance = closed_form is not None and self.metrics[0].has_closed_form
        contributions = samples[0].room(count * has_variance)
        evidence: list[Evidence] = []

        def figure(place: int) -> Quantity:
            """This is a function so that one model's tally is freed before the next is made."""
            measured = Measured.of(self.metrics[place], InMemory(samples[place]), has_variance)
            if has_variance:
                measured.keep_contributions_in(contributions[place])
                evidence.append(measured.evidence())
            self.advance(1)
            return replace(quantity_of(measured, None), resample=None)

        figures = list(map(figure, range(count)))
        yield from figures
        values = np.array([each.value for each in figures])
        if has_variance:
            design = Design(samples[0], self.metrics[0].fixes_classes)
            products = design.products(contributions)
        contributions = np.empty((0, 0))
        for each in self.hypotheses:
            estimate, scale, both = None, self.scale, values[[each.own, each.other]]
            if has_variance:
                variance = design.variance(products.of_difference(each.own, each.other))
                sides = evidence[each.own], evidence[each.other]
                estimate = scale.estimate(difference.paired(*sides, variance, closed_form == "delong", self.wald_name))
            resample = partial(self._resampled, samples, each, both)
            work = 1 / len(self.hypotheses)
            yield Quantity(
                scale.of(both), estimate, resample, scale.link, scale.bounds, each.null, each.alternative, work
            )
        if not has_variance:
            yield Quantity(values)
        else:
            yield together(values, design.covariance(products)[0], evidence[0].variance.units.min(axis=0) - 1)

    def _resampled(self, samples: list[Sample], pair: Hypothesis, sides: Array, resampling: Bootstrap) -> Interval:
        places, sample = (pair.own, pair.other), samples[0]
        metrics, views = [self.metrics[each] for each in places], [View(samples[each].score) for each in places]
        return resampling.interval(
            sample, bootstrap.compared(sample, metrics, views, self.scale, sides), self.scale.of(sides)
        )


def together(values: Array, covariance: Array, df: Array) -> Quantity:
    variances = np.einsum("iig->ig", covariance)
    return Quantity(values, Estimate(Wald(values, variances), variances, df, covariance=covariance))
