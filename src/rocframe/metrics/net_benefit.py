"""Net benefit (Vickers and Elkin 2006) and its interval by MOVER (Zou and Donner 2008).

At a threshold risk t, with odds = t / (1 - t), it is a gain minus a loss:

    against treating nobody:    TP / n - odds * FP / n
    against treating everyone:  odds * TN / n - FN / n

With a given prevalence p, TP / n becomes p * TP / positives, FP / n becomes (1 - p) * FP / negatives, and so on.
"""

from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.tally import Entries, Tallies
from rocframe.inference import rules
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Derived, Pair, Wilson, element
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric, Statistic
from rocframe.metrics.cell_covariance import CellCovariance
from rocframe.metrics.confusion import EVERYONE, FN, FP, NEGATIVES, POSITIVES, TN, TP, Confusion, Cuts, at_entries
from rocframe.metrics.kernels.kaplan_meier import KaplanMeierTables


@dataclass(frozen=True)
class _Term:
    """A gain or a loss: `factor` times the sum of some cells of the table, over the sum of others."""

    factor: Array
    numerator_cells: Array
    denominator_cells: Array

    @property
    def cells(self) -> Pair:
        return self.numerator_cells, self.denominator_cells

    def times(self, factor: Array) -> "_Term":
        return _Term(self.factor * factor, *self.cells)


class NetBenefit(Statistic):
    """The net benefit of treating those at or above each cut, valued at the odds of a threshold risk.

    It is measured against treating nobody or, for the cuts marked `against_all`, against treating everyone.
    Its details are the population's shares of true and of false positives.
    """

    def __init__(
        self, cuts: Cuts, risks: Array, harm: Array, against_all: Array, prevalence: float | None, is_censored: bool
    ) -> None:
        self.cuts, self._is_censored = cuts, is_censored
        self.fixes_classes = prevalence is not None
        self._harm = harm[:, None]
        self._prevalence = prevalence
        odds, against_all = (risks / (1 - risks))[:, None], against_all[:, None]
        tp, fp, fn, tn = (self._rate(cell) for cell in (TP, FP, FN, TN))

        def either(against_nobody: _Term, against_everyone: _Term) -> _Term:
            fields = zip(vars(against_everyone).values(), vars(against_nobody).values(), strict=True)
            return _Term(*(np.where(against_all, *pair) for pair in fields))

        self._gain = either(against_nobody=tp, against_everyone=tn.times(odds))
        self._loss = either(against_nobody=fp.times(odds), against_everyone=fn)

    def _rate(self, cell: Array) -> _Term:
        if self._prevalence is None:
            return _Term(np.ones(1), cell, EVERYONE)
        if (cell * POSITIVES).any():
            return _Term(np.array(self._prevalence), cell, POSITIVES)
        return _Term(np.array(1 - self._prevalence), cell, NEGATIVES)

    def traces_rows(self, sample: Sample) -> bool:
        return False

    def fit(self, tallies: Tallies) -> Fit:
        table, gain, loss = Confusion.of(tallies, self.cuts), self._gain, self._loss
        censored = KaplanMeierTables(tallies.sample, self.cuts, table) if self._is_censored else None
        table = table if censored is None else censored.table
        benefit = _value(table, gain) - _value(table, loss) - self._harm

        def gradient() -> Array:
            return np.asarray(_gradient(table, gain) - _gradient(table, loss))

        fit = Fit(
            benefit,
            lambda: partial(at_entries, gradient(), self.cuts),
            details=lambda: np.array([_value(table, self._rate(cell)) for cell in (TP, FP)]),
            workings=partial(CellCovariance.of, table, cuts=self.cuts),
        )
        if censored is None:
            return fit
        return replace(
            fit,
            influence=None,
            contributions=lambda: censored.contributions(gradient()),
            remarks={"flagged_unfollowed": np.isnan(benefit).any(axis=0) & (tallies.totals.sum(axis=0) > 0)},
            workings=lambda sample: censored.cell_covariance(),
        )

    def merge_keys(self, entries: Entries) -> Array:
        return self.cuts.bins(entries.scores)

    def estimate(self, measured: Measured) -> Estimate:
        """Recover the limits of gain minus loss from Wilson's limits of each, by the published MOVER rule."""
        cells: CellCovariance = measured.fit.workings(measured.sample)
        terms, benefit = (self._gain, self._loss), np.atleast_2d(measured.value)
        r = cells.correlation(*(cells.table.gradient(*term.cells) for term in terms))
        shares = [cells.limits(*term.cells) for term in terms]

        def reach(term: _Term, share: Wilson, z: Array) -> Pair:
            """Zou's estimate - l and u - estimate. A rate of one class has a Poisson bound at counts of 1 or 2."""
            low, high = (share if self._prevalence is None else share.guarded()).at(z)
            return term.factor * (share.value - low), term.factor * (high - share.value)

        def at(z: Array) -> Pair:
            (gain_down, gain_up), (loss_down, loss_up) = map(reach, terms, shares, (z, z))
            down, up = (
                np.sqrt(np.maximum(x * x + y * y - 2 * r * x * y, 0))
                for x, y in ((gain_down, loss_up), (gain_up, loss_down))
            )
            return benefit - down, benefit + up

        return Estimate(Derived(benefit, at), np.broadcast_to(np.nan, benefit.shape), cells.df)


class NetBenefitAt(Metric):
    """Net benefit at one threshold risk."""

    needs_probabilities = True

    def __init__(self, cut: Cuts, risk: float, is_censored: bool, prevalence: float | None = None) -> None:
        self._curve = NetBenefit(cut, np.array([risk]), np.zeros(1), np.zeros(1, bool), prevalence, is_censored)
        self.fixes_classes = self._curve.fixes_classes

    def fit(self, tallies: Tallies) -> Fit:
        return self._curve.fit(tallies).mapped(itemgetter(0))

    def merge_keys(self, entries: Entries) -> Array:
        return self._curve.merge_keys(entries)

    def estimate(self, measured: Measured) -> Estimate:
        limits, rates = element(self._curve.estimate(measured).limits, 0), measured.fit.details
        assert rates is not None
        rows, _ = rules.rows_and_events(measured.variance)
        events = rows * rates()[:, 0].min(axis=0)
        return rules.estimate_of(
            measured, limits, rows, events, in_tests=rules.wald_where_ample(measured, events, limits)
        )


def _value(table: Confusion, term: _Term) -> Array:
    value: Array = term.factor * table.share(*term.cells)
    return value


def _gradient(table: Confusion, term: _Term) -> Array:
    gradient: Array = term.factor * table.gradient(*term.cells)
    return gradient
