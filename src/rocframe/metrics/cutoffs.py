"""Choosing a threshold, and how much that choice varies between samples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference.bootstrap import Bootstrap, Replicate, can_resample, order_statistics
from rocframe.inference.resampling import View, resampler
from rocframe.inference.statistic import Fit, Statistic, runs_of_negatives
from rocframe.metrics.prevalence import reweighted

_ROUNDING = 1e-12

Merit: TypeAlias = Callable[[Array, Array, Array, Array], Array]
"""From tp, fp and the weights of all positives and all negatives, to a figure of about 1 to be maximised."""


def youden(tp: Array, fp: Array, positives: Array, negatives: Array) -> Array:
    index: Array = tp / positives - fp / negatives
    return index


def closest(tp: Array, fp: Array, positives: Array, negatives: Array) -> Array:
    nearness: Array = -np.sqrt((1 - tp / positives) ** 2 + (fp / negatives) ** 2)
    return nearness


def f1(tp: Array, fp: Array, positives: Array, negatives: Array) -> Array:
    score: Array = 2 * tp / (tp + fp + positives)
    return score


def least_cost(cost_fp: float, cost_fn: float) -> Merit:
    return lambda tp, fp, positives, negatives: (cost_fn * tp - cost_fp * fp) / (cost_fn * positives)


def min_specificity(least: float) -> Merit:
    return lambda tp, fp, positives, negatives: _provided(1 - fp / negatives, least, tp / positives)


def min_sensitivity(least: float) -> Merit:
    return lambda tp, fp, positives, negatives: _provided(tp / positives, least, 1 - fp / negatives)


def min_precision(least: float) -> Merit:
    return lambda tp, fp, positives, negatives: _provided(
        np.where(tp + fp > 0, tp / (tp + fp), 1), least, tp / positives
    )


def at_prevalence(merit: Merit, prevalence: float) -> Merit:
    shares = np.array(prevalence), np.array(1 - prevalence)
    return lambda tp, fp, positives, negatives: merit(shares[0] * tp / positives, shares[1] * fp / negatives, *shares)


def _provided(rate: Array, least: float, merit: Array) -> Array:
    return np.where(rate >= least - _ROUNDING, merit, -np.inf)


@dataclass(frozen=True)
class Choice:
    """Each group's threshold. Where none beats testing nobody, `n_optimal`, tp and fp are 0."""

    thresholds: Array
    tp: Array
    fp: Array
    n_optimal: Array


@dataclass(frozen=True)
class Rule(Statistic):
    merit: Merit
    fixes_classes: bool = True
    prefers_lenient: bool = False
    """Whether the last of tied optima is chosen, not the strictest."""

    def _merits(self, tally: Tally) -> tuple[Array, Array, Array]:
        tp, fp = tally.tp(), tally.fp()
        return self.merit(tp, fp, *tally.groups.broadcast(tally.totals)), tp, fp

    def _of_nobody(self, tallies: Tallies) -> Array:
        return self.merit(np.zeros(tallies.n_groups), np.zeros(tallies.n_groups), *tallies.totals)

    def fit(self, tallies: Tallies) -> Fit:
        """The best merit."""
        best = tallies.max(lambda tally: tally.groups.reduce(np.maximum, self._merits(tally)[0], -np.inf))
        return Fit(np.where(tallies.has_both, np.maximum(best, self._of_nobody(tallies)), np.nan), None)

    def merge_keys(self, entries: Entries) -> Array:
        return runs_of_negatives(entries)

    def choose(self, tallies: Tallies) -> Choice:
        good_enough = self.fit(tallies).estimate - _ROUNDING
        if not self.prefers_lenient:
            good_enough[self._of_nobody(tallies) >= good_enough] = np.nan

        def candidate(tally: Tally) -> Choice:
            merits, tp, fp = self._merits(tally)
            optimal = np.flatnonzero(merits >= tally.broadcast(good_enough))
            optimal = optimal[(tally.pos[optimal] > 0) | (tally.neg[optimal] > 0)]  # replicates have empty entries
            groups = tally.groups.select(optimal)
            chosen = optimal[(groups.ends - 1 if self.prefers_lenient else groups.starts)[groups.sizes > 0]]
            return Choice(tally.scores[chosen], tp[chosen], fp[chosen], groups.sizes)

        candidates, count = tallies.map(candidate), tallies.n_groups
        dtype = candidates[0].thresholds.dtype
        choice = Choice(np.zeros(count, dtype), np.zeros(count), np.zeros(count), np.zeros(count, np.int64))
        for place, part in list(zip(tallies.places, candidates, strict=True))[:: 1 if self.prefers_lenient else -1]:
            found = place.start + np.flatnonzero(part.n_optimal)
            choice.thresholds[found], choice.tp[found], choice.fp[found] = part.thresholds, part.tp, part.fp
            choice.n_optimal[place] += part.n_optimal
        return choice


COST = "cost"
"""The column of what it costs to get each row wrong."""


@dataclass(frozen=True)
class RowCosts(Rule):
    """The least total cost, where each row has its own."""

    prevalence: float | None = None
    reads_rows = True

    def choose(self, tallies: Tallies) -> Choice:
        sample = tallies.sample if self.prevalence is None else reweighted(tallies.sample, self.prevalence)
        costs = sample.full_weights(slice(0, len(sample.score))) * sample.columns[COST]
        choice = super().choose(Ranking(Sample(sample.score, sample.positive, sample.groups, costs, sample.counts)))
        sample, groups = tallies.sample, tallies.sample.groups
        passes = (sample.score >= groups.broadcast(choice.thresholds)) & groups.broadcast(choice.n_optimal > 0)
        tp, fp = groups.sum(sample.by_class(sample.repeated(sample.full_weights(slice(0, groups.length))) * passes))
        return replace(choice, tp=tp, fp=fp)


@dataclass(frozen=True)
class Stability:
    """How a rule's threshold varies between replicates, and how it does on the rows that each left out."""

    limits: Array
    has_limits: Array
    """False where a limit is that of testing nobody."""
    rates: Array
    """The mean out-of-bag sensitivity and specificity."""


def stability(sample: Sample, rule: Rule, wanted: Array, bootstrap: Bootstrap) -> Stability:
    def of_group(group: slice, replicate: Replicate) -> tuple[Array, Array, Array]:
        part = sample[group]
        source = resampler(part, [View(part.score)], [rule])
        fields = np.dtype(
            [("flags_nobody", bool), ("threshold", part.score.dtype), ("sensitivity", float), ("specificity", float)]
        )

        def evaluate(drawn: list[Array]) -> Array:
            (inside,), (outside,) = source.tallies(drawn), source.tallies(source.draws.left_out(drawn))
            choice, outside = rule.choose(inside), Ranking(outside.sample) if rule.reads_rows else outside

            def passing(tally: Tally) -> Array:
                passes = (tally.scores >= tally.broadcast(choice.thresholds)) & tally.broadcast(choice.n_optimal > 0)
                return tally.groups.sum(np.array([tally.pos, tally.neg]) * passes)

            tpr, fpr = outside.sum(passing) / outside.totals
            columns = [choice.n_optimal == 0, choice.thresholds, tpr, 1 - fpr]
            return np.asarray(np.rec.fromarrays(columns, fields)[inside.has_both])

        replicates, tail = replicate(source.draws, evaluate), np.array((1 - bootstrap.inference.level) / 2)
        if len(replicates) == 0:
            return np.zeros(2, part.score.dtype), np.zeros(2, bool), np.full(2, np.nan)
        order = np.lexsort((replicates["threshold"], replicates["flags_nobody"]))
        limits = replicates[np.array(order_statistics(order, np.array(len(order)), tail, tail))]
        rates = np.array([replicates["sensitivity"], replicates["specificity"]])
        return (
            limits["threshold"],
            ~limits["flags_nobody"],
            np.nansum(rates, axis=1) / np.count_nonzero(rates == rates, axis=1),
        )

    shape, wanted = (2, len(wanted)), wanted & can_resample(sample)
    result = Stability(np.zeros(shape, sample.score.dtype), np.zeros(shape, bool), np.full(shape, np.nan))
    for group, figures in zip(np.flatnonzero(wanted), bootstrap.over_groups(sample, wanted, of_group), strict=True):
        result.limits[:, group], result.has_limits[:, group], result.rates[:, group] = figures
    return result
