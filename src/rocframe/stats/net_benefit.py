"""Net benefit (Vickers and Elkin 2006) and its interval by MOVER (Zou and Donner 2008)."""

from dataclasses import dataclass

import numpy as np

from rocframe.stats.arrays import Array
from rocframe.stats.confusion import (
    EVERYONE,
    FN,
    FP,
    NEGATIVES,
    POSITIVES,
    TN,
    TP,
    Confusion,
    Cuts,
    Variation,
    at_entries,
)
from rocframe.stats.statistic import Fit
from rocframe.stats.tally import Entries, Tallies


@dataclass(frozen=True)
class _Term:
    """A share of the table, times a factor. Net benefit is a gain minus a loss of this form."""

    factor: Array
    part: Array
    whole: Array


class NetBenefit:
    """The net benefit of treating those at or above each cut, valued at the odds of a threshold risk.

    It is measured against treating nobody or, for the cuts marked `against_all`, against treating everyone.
    """

    def __init__(self, cuts: Cuts, risks: Array, harm: Array, against_all: Array, prevalence: float | None) -> None:
        self.cuts = cuts
        self.fixes_classes = prevalence is not None
        self._harm = harm[:, None]
        self._prevalence = prevalence
        odds, against_all = (risks / (1 - risks))[:, None], against_all[:, None]
        found, false_alarms, missed, spared = (self._rate(cell) for cell in (TP, FP, FN, TN))

        def either(none: _Term, none_value: Array, everyone: _Term, everyone_value: Array) -> _Term:
            return _Term(
                np.where(against_all, everyone.factor * everyone_value, none.factor * none_value),
                np.where(against_all, everyone.part, none.part),
                np.where(against_all, everyone.whole, none.whole),
            )

        self._gain = either(found, np.ones(1), spared, odds)
        self._loss = either(false_alarms, odds, missed, np.ones(1))

    def _rate(self, cell: Array) -> _Term:
        if self._prevalence is None:
            return _Term(np.ones(1), cell, EVERYONE)
        if (cell * POSITIVES).any():
            return _Term(np.array(self._prevalence), cell, POSITIVES)
        return _Term(np.array(1 - self._prevalence), cell, NEGATIVES)

    def rate(self, table: Confusion, cell: Array) -> Array:
        """The share of the population in a cell."""
        return _value(table, self._rate(cell))

    def estimate(self, table: Confusion) -> Array:
        estimate: Array = _value(table, self._gain) - _value(table, self._loss) - self._harm
        return estimate

    def fit(self, tallies: Tallies) -> Fit:
        table = Confusion.of(tallies, self.cuts)
        gain, loss = self._gain, self._loss
        return Fit(
            self.estimate(table),
            lambda tally: at_entries(_gradient(table, gain) - _gradient(table, loss), self.cuts, tally),
        )

    def kinds(self, entries: Entries) -> Array:
        return self.cuts.bins(entries.scores)

    def limits(self, variation: Variation) -> tuple[Array, Array]:
        """Recover the limits of gain minus loss from Wilson's limits of each."""
        table = variation.table
        (gain_down, gain_up), (loss_down, loss_up) = (_reach(variation, term) for term in (self._gain, self._loss))
        r = variation.correlation(*(table.gradient(term.part, term.whole) for term in (self._gain, self._loss)))

        def combined(x: Array, y: Array) -> Array:
            reach: Array = np.sqrt(np.maximum(x * x + y * y - 2 * r * x * y, 0))
            return reach

        estimate = self.estimate(table)
        return estimate - combined(gain_down, loss_up), estimate + combined(gain_up, loss_down)


def _value(table: Confusion, term: _Term) -> Array:
    value: Array = term.factor * table.share(term.part, term.whole)
    return value


def _gradient(table: Confusion, term: _Term) -> Array:
    gradient: Array = term.factor * table.gradient(term.part, term.whole)
    return gradient


def _reach(variation: Variation, term: _Term) -> tuple[Array, Array]:
    """The distances from a term down to its lower limit and up to its upper one."""
    share = variation.table.share(term.part, term.whole)
    low, high = variation.limits(term.part, term.whole)
    return term.factor * (share - low), term.factor * (high - share)
