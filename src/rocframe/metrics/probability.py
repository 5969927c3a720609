"""How good predicted risks are as probabilities (Steyerberg et al., Epidemiology 2010)."""

from dataclasses import replace
from functools import reduce
from operator import itemgetter

import numpy as np

from rocframe.core import quadrature
from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import links, rules, small_sample
from rocframe.inference.design import Design
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Influence, Metric
from rocframe.language import Note
from rocframe.metrics import logistic


class ProbabilityMetric(Metric):
    needs_probabilities = is_smooth = True

    def estimate(self, measured: Measured) -> Estimate:
        return rules.wald_or_poisson(measured)


def risks(tally: Tally) -> Array:
    return tally.scores.astype(float, copy=False)


def mean_loss(tallies: Tallies, loss: Influence) -> Fit:
    """The mean of what a positive, and a negative, at each score costs."""

    def partial(tally: Tally) -> Array:
        pos, neg = loss(tally)  # fmax makes nothing of an infinite cost that nobody incurs
        return tally.groups.sum(np.fmax(tally.pos * pos, 0) + np.fmax(tally.neg * neg, 0))

    weight = tallies.totals.sum(axis=0)
    mean = tallies.sum(partial) / weight

    def influence(tally: Tally) -> tuple[Array, Array]:
        # An infinite cost that nobody incurs has no influence.
        pos, neg = (
            (np.where(np.isinf(cost), 0, cost) - tally.broadcast(mean)) / tally.broadcast(weight)
            for cost in loss(tally)
        )
        return pos, neg

    return Fit(mean, lambda: influence)


def _prevalence(tallies: Tallies) -> Fit:
    weight = tallies.totals.sum(axis=0)
    share = tallies.totals[0] / weight

    def influence(tally: Tally) -> tuple[Array, Array]:
        pos, neg = np.broadcast_to(tally.broadcast(np.array([1 - share, -share]) / weight), (2, len(tally)))
        return pos, neg

    return Fit(share, lambda: influence)


def _function_of(estimate: Array, *parts: tuple[Fit, Array]) -> Fit:
    """The fit of a function of other estimates, given its derivative in each."""

    def prepared() -> Influence:
        terms = [(fit.influence(), slope) for fit, slope in parts if fit.influence]

        def influence(tally: Tally) -> tuple[Array, Array]:
            pos, neg = zip(
                *([side * tally.broadcast(slope) for side in of_part(tally)] for of_part, slope in terms), strict=True
            )
            return reduce(np.add, pos), reduce(np.add, neg)

        return influence

    return Fit(estimate, prepared)


class Brier(ProbabilityMetric):
    sense = -1
    bounds = (0, 1)

    def fit(self, tallies: Tallies) -> Fit:
        return mean_loss(tallies, lambda tally: ((1 - risks(tally)) ** 2, risks(tally) ** 2))


class ScaledBrier(ProbabilityMetric):
    """1 less the Brier score's ratio to that of giving everyone the prevalence."""

    bounds = (-np.inf, 1)

    def estimate(self, measured: Measured) -> Estimate:
        return rules.wald(measured)

    def fit(self, tallies: Tallies) -> Fit:
        brier, prevalence = Brier().fit(tallies), _prevalence(tallies)
        baseline = np.where(tallies.has_both, prevalence.estimate * (1 - prevalence.estimate), np.nan)
        ratio = brier.estimate / baseline
        return _function_of(
            1 - ratio, (brier, -1 / baseline), (prevalence, ratio * (1 - 2 * prevalence.estimate) / baseline)
        )


class LogLoss(ProbabilityMetric):
    sense = -1
    bounds = (0, np.inf)

    def fit(self, tallies: Tallies) -> Fit:
        few = quadrature.condensed(tallies)
        fit = mean_loss(few, lambda tally: (-np.log(risks(tally)), -np.log1p(-risks(tally))))
        return replace(fit, remarks={"infinite_log_loss": np.isinf(fit.estimate)}, can_condense=True)


class ObservedToExpected(ProbabilityMetric):
    sense = 0
    bounds = (0, np.inf)
    link = links.LOG

    def fit(self, tallies: Tallies) -> Fit:
        observed, expected = _prevalence(tallies), mean_loss(tallies, lambda tally: (risks(tally), risks(tally)))
        ratio = np.where(expected.estimate > 0, observed.estimate / expected.estimate, np.nan)
        fit = _function_of(ratio, (observed, 1 / expected.estimate), (expected, -ratio / expected.estimate))
        return replace(fit, remarks={"all_risks_zero": expected.estimate == 0}, workings=expected.estimate)

    def estimate(self, measured: Measured) -> Estimate:
        """Its effective size is the expected count, which does not depend on what was observed."""
        return rules.wald_or_poisson(measured, per_row=measured.fit.workings)


class CalibrationIntercept(ProbabilityMetric):
    """With the slope fixed at 1: calibration in the large."""

    sense = 0

    def estimate(self, measured: Measured) -> Estimate:
        return rules.wald_or_poisson(measured, is_log=True)

    def as_count(self, measured: Measured) -> tuple[Array, Array]:
        """One more negative removes nearly all the bias of the odds (Jewell, Biometrics 1986)."""
        tallies, sizes = measured.tallies, np.nan_to_num(measured.variance.sizes)
        spread = mean_loss(tallies, lambda tally: (risks(tally) * (1 - risks(tally)),) * 2).estimate
        has_none = (tallies.totals[0] == 0) & (tallies.totals[1] > 0) & ~measured.fit.remarks["certain_risks"]
        return np.where(has_none, 0, np.exp(measured.value) * sizes[1] / (sizes[1] + 1)), sizes.sum(axis=0) * spread

    def fit(self, tallies: Tallies) -> Fit:
        lowest, highest = logistic.class_extremes(tallies)
        is_certain = (lowest == 0).any(axis=0) | (highest == 1).any(axis=0)

        def predictors(tally: Tally) -> tuple[Array, Array]:
            return np.ones((1, len(tally.pos))), links.logit(risks(tally))

        fit = logistic.regress(tallies, predictors, np.zeros((1, 1)), tallies.has_both & ~is_certain).fit
        return replace(fit.mapped(itemgetter(0)), remarks={"certain_risks": is_certain})


class CalibrationSlope(ProbabilityMetric):
    sense = 0

    def estimate(self, measured: Measured) -> Estimate:
        sample = measured.sample
        evenness = 1 if sample.weights is None else Design(sample).effective_rows() / sample.class_rows().sum(axis=0)
        return rules.wald(measured, small_sample.slope_df_factor(evenness, sample.clusters is not None))

    def fit(self, tallies: Tallies) -> Fit:
        lowest, highest = logistic.class_extremes(tallies)
        is_certain = (lowest == 0).any(axis=0) | (highest == 1).any(axis=0)
        overlap, both = (lowest < highest[::-1]).all(axis=0), tallies.has_both

        def predictors(tally: Tally) -> tuple[Array, float]:
            return np.array([np.ones(len(tally.pos)), links.logit(risks(tally))]), 0

        fit = logistic.regress(tallies, predictors, np.array([[0.0], [1.0]]), overlap & ~is_certain).fit
        remarks: dict[Note, Array] = {"certain_risks": is_certain, "no_overlap": both & ~overlap}
        return replace(fit.mapped(itemgetter(1)), remarks=remarks)
