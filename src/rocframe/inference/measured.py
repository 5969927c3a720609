"""A statistic fitted to a sample, and the way from its influence values to its variance."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from rocframe.core import parallel, quadrature
from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Observations
from rocframe.core.ranking import Unranked
from rocframe.core.sample import FOLD, Sample
from rocframe.core.tally import Tallies, Tally
from rocframe.core.text import Text
from rocframe.inference import heavy_weights
from rocframe.inference.design import Design, Products, Variance
from rocframe.inference.estimate import Estimate, Evidence
from rocframe.inference.limits import Wald
from rocframe.inference.statistic import Fit, Influence, Statistic


class Measured:
    """What an interval rule works from. The variance is worked out when it is first asked for."""

    def __init__(
        self,
        statistic: Statistic,
        sample: Sample,
        tallies: Tallies,
        fit: Fit,
        squares: Callable[[], tuple[Products, Design]] | None = None,
    ) -> None:
        """`squares` is another way to `tallied_squares`, for a fit that has no influence values of its own."""
        self.statistic, self.sample, self.tallies, self.fit = statistic, sample, tallies, fit
        self._squares, self._fitted = squares, fit.estimate
        self._variance: Variance | None = None
        self._contributions: Array | None = None

    @staticmethod
    def of(statistic: Statistic, rows: Observations, trace: bool) -> Measured:
        """With `trace`, each row's contribution can be had."""
        sample = rows.sample
        if is_taken_by_fold(statistic, sample):
            from rocframe.inference.folds import over_folds  # it builds on this class

            return over_folds(statistic, sample, trace)
        tallies = Unranked(sample, trace) if statistic.reads_rows else rows.tallies(statistic.merges_runs, trace)
        return Measured(statistic, sample, tallies, statistic.fit(tallies))

    @property
    def value(self) -> Array:
        return self.fit.estimate

    def contributions(self) -> Array:
        """What each row (each copy, under counts) adds to the estimate's error."""
        if self._contributions is None:
            self._contributions = _contributions(self.tallies, self.fit)
        return self._contributions

    def keep_contributions_in(self, space: Array) -> None:
        """Store the contributions beside those of other models, and take the variance from them."""
        space[:] = self.contributions()
        self._contributions = space

    @property
    def variance(self) -> Variance:
        if self._variance is None:
            self._variance = self._worked_out()
        return self._variance

    def _worked_out(self) -> Variance:
        sample, fit, fixes_classes = self.sample, self.fit, self.statistic.fixes_classes
        is_tallied = fit.influence is not None and self._contributions is None and sample.has_independent_rows
        if self._squares is None and not is_tallied:
            design = Design(sample, fixes_classes)
            if fit.basis is not None:
                return design.variance_on(fit.basis(), self.contributions())
            return design.variance(design.squares(self.contributions()))
        squares, design = self.tallied_squares()
        return design.variance(squares)

    def tallied_squares(self) -> tuple[Products, Design]:
        """Independent rows of one class at one score have the same influence, so the tally gives their squares."""
        if self._squares is not None:
            return self._squares()
        assert self.fit.influence is not None
        influence = self.fit.influence()

        def partial(tally: Tally) -> Array:
            weights = tally.power(2)
            sums = [tally.groups.sum(each * each * own) for each, own in zip(influence(tally), weights, strict=True)]
            return np.array([sums, [tally.groups.sum(own) for own in weights]])

        squares, squared_weights = self._tallies_for(self.fit).sum(partial)
        moments = np.array([self.tallies.totals, squared_weights])
        return Products(squares), Design(self.sample, self.statistic.fixes_classes, moments)

    def _tallies_for(self, fit: Fit) -> Tallies:
        return quadrature.condensed(self.tallies) if fit.can_condense else self.tallies

    def estimate(self, textbook: bool = False) -> Estimate:
        """By the statistic's own rule; or by Wald's with a normal reference, as textbooks and pROC have it."""
        estimate = self.statistic.estimate(self)
        if textbook:
            method = Text.constant("delong", len(self.value))
            return replace(estimate, limits=Wald(self.value, estimate.variance), df=None, method=method)
        if self.sample.weights is None or self.statistic.reads_rows or self.fit.contributions:
            return estimate
        return heavy_weights.widened(estimate, self.statistic, self.tallies, self._fitted)

    def evidence(self) -> Evidence:
        evidence = self.estimate().evidence
        assert evidence is not None, "a metric's interval rule must give its evidence"
        return evidence

    def covariance_of(self, coefficients: Fit) -> tuple[Array, Design]:
        """The covariance matrix of a regression's coefficients, and the design that gave it."""
        assert coefficients.influence is not None
        sample, influence, tallies = self.sample, coefficients.influence(), self._tallies_for(coefficients)
        if sample.has_independent_rows:

            def partial(tally: Tally) -> Array:
                sides = zip(influence(tally), tally.power(2), strict=True)
                return np.array([[tally.groups.sum(each * (one * own)) for one in each] for each, own in sides])

            squared_weights = tallies.sum(lambda tally: np.array(list(map(tally.groups.sum, tally.power(2)))))
            design = Design(sample, False, np.array([self.tallies.totals, squared_weights]))
            return design.covariance(Products(tallies.sum(partial)))[0], design

        design = Design(sample)
        return design.covariance(sample.summed_by_unit(lambda rows: _regression_products(rows, influence)))[0], design


def _regression_products(sample: Sample, influence: Influence) -> Products:
    def of_few(rows: slice) -> Array:
        """In a regression a row's influence follows from its own score and class, so it needs no sorting."""
        block, positive = sample.groups.block(rows), sample.positive[rows]
        nothing = np.zeros((2, len(block.groups)))
        own = Tally(sample.score[rows], positive, ~positive, block.groups, None, block.which, 0, nothing, nothing)
        return np.where(positive, *influence(own))

    def of_rows(rows: slice) -> Array:
        size = max(parallel.block() // 8, 1)  # each row takes many temporaries
        starts = range(rows.start, max(rows.stop, rows.start + 1), size)
        return np.hstack([of_few(slice(start, min(start + size, rows.stop))) for start in starts])

    return Design(sample).pooled_products(sample.contributions(of_rows))


def is_taken_by_fold(statistic: Statistic, sample: Sample) -> bool:
    return statistic.ranks and FOLD in sample.columns


def _contributions(tallies: Tallies, fit: Fit) -> Array:
    if fit.contributions is not None:
        return fit.contributions()
    assert fit.influence is not None
    if fit.estimate.ndim > 1:
        return np.array([_contributions(tallies, fit.mapped(itemgetter(place))) for place in range(len(fit.estimate))])
    return tallies.sample.column(_weighted, tallies.at_rows(fit.influence()))


def _weighted(sample: Sample, values: Array) -> Array:
    weighted = sample.contributions(values.__getitem__)
    parallel.over_blocks(lambda rows: values.__setitem__(rows, weighted(rows)), len(values))
    return values


def side_by_side(statistics: Sequence[Statistic], samples: Sequence[Sample]) -> Iterator[Measured]:
    """Several scores of the same rows, measured so that their rows' contributions can be combined."""
    room = samples[0].room(len(samples))
    for place, (statistic, sample) in enumerate(zip(statistics, samples, strict=True)):
        measured = Measured.of(statistic, InMemory(sample), True)
        measured.keep_contributions_in(room[place])
        yield measured
