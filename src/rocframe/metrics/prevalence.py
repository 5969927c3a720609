"""Any metric in a population with another prevalence, for samples that were drawn by outcome."""

from dataclasses import replace
from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.ranking import Unranked
from rocframe.core.sample import Sample
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference import rules
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Influence, Metric
from rocframe.metrics.changed_tallies import ChangedTallies


def class_factors(totals: Array, prevalence: float) -> Array:
    """By class and group, the factor on the weights that gives this prevalence and keeps the total weight."""
    factors = np.array([[prevalence], [1 - prevalence]]) * totals.sum(axis=0) / totals
    return np.where(totals.all(axis=0), factors, 0)


def reweighted(sample: Sample, prevalence: float) -> Sample:
    """Groups that lack a class are left without rows."""
    factors = class_factors(sample.class_moments()[0], prevalence)

    def changed(rows: Sample) -> Sample:
        of_positives, of_negatives = rows.groups.broadcast(factors)
        weights = np.where(rows.positive, of_positives, of_negatives) * (1 if rows.weights is None else rows.weights)
        weighted = replace(rows, weights=weights)
        return weighted if factors.all() else weighted.filter(weights > 0)

    return sample.derived(changed)


def at_prevalence(tallies: Tallies, prevalence: float) -> Tallies:
    """A group that lacks a class has no weight in it."""
    factors = class_factors(tallies.totals, prevalence)
    return ChangedTallies(tallies, partial(_scaled, factors), tallies.totals * factors)


def _scaled(factors: Array, tally: Tally) -> Tally:
    own, (of_pos, of_neg) = factors[:, tally.which], tally.broadcast(factors)

    def powers(power: int) -> tuple[Array, Array]:
        pos, neg = tally.power(power)
        return pos * of_pos**power, neg * of_neg**power

    pos, neg = tally.pos * of_pos, tally.neg * of_neg
    return replace(tally, pos=pos, neg=neg, powers=powers, above=tally.above * own, totals=tally.totals * own)


class AtPrevalence(Metric):
    """The class sizes are then no part of the error, so each row's influence is measured from its class's mean."""

    fixes_classes = True

    def __init__(self, metric: Metric, prevalence: float) -> None:
        self._metric, self._prevalence = metric, prevalence
        for name in ("sense", "bounds", "link", "reads_rows", "has_closed_form", "needs_probabilities"):
            setattr(self, name, getattr(metric, name))

    @property
    def ranks(self) -> bool:
        return self._metric.ranks

    def for_group(self, group: slice) -> Metric:
        own = self._metric.for_group(group)
        assert isinstance(own, Metric)
        return self if own is self._metric else AtPrevalence(own, self._prevalence)

    def merge_keys(self, entries: Entries) -> Array:
        return self._metric.merge_keys(entries)

    def fit(self, tallies: Tallies) -> Fit:
        if self.reads_rows:
            return self._metric.fit(Unranked(reweighted(tallies.sample, self._prevalence), False))
        population = at_prevalence(tallies, self._prevalence)
        fit, factors = self._metric.fit(population), class_factors(tallies.totals, self._prevalence)
        inner = fit.influence

        def prepared() -> Influence:
            assert inner is not None
            own = inner()
            sums = population.sum(lambda tally: tally.groups.sum(np.array(own(tally)) * [tally.pos, tally.neg]))
            means = sums / population.totals

            def influence(tally: Tally) -> tuple[Array, Array]:
                pos, neg = (np.array(own(_scaled(factors, tally))) - tally.broadcast(means)) * tally.broadcast(factors)
                return pos, neg

            return influence

        return replace(fit, estimate=np.where(tallies.has_both, fit.estimate, np.nan), influence=inner and prepared)

    def estimate(self, measured: Measured) -> Estimate:
        """Rules that count events have no place here, since the design fixed their number."""
        return rules.wald(measured) if self.needs_probabilities else self._metric.estimate(measured)
