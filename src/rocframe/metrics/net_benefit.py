"""Net benefit (Vickers and Elkin 2006) and its interval by MOVER (Zou and Donner 2008)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.tally import Entries, Tallies
from rocframe.inference.metric import Limits
from rocframe.inference.statistic import Fit, Statistic
from rocframe.metrics.confusion import EVERYONE, FN, FP, NEGATIVES, POSITIVES, TN, TP, Confusion, Cuts, at_entries
from rocframe.metrics.kaplan_meier import KaplanMeierTables
from rocframe.metrics.variation import Variation

UNFOLLOWED = "nobody who tests positive at some threshold is followed to the horizon"


@dataclass(frozen=True)
class _Term:
    """A share of the table, times a factor. Net benefit is a gain minus a loss of this form."""

    factor: Array
    part: Array
    whole: Array


class NetBenefit(Statistic):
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

    def tables(self, tallies: Tallies) -> tuple[Confusion, Callable[[], Variation]]:
        """The confusion tables, and a way to their variation."""
        table = Confusion.of(tallies, self.cuts)
        if isinstance(tallies, Ranking) and tallies.sample.follow_up is not None:
            censored = KaplanMeierTables(tallies.sample, self.cuts, table)
            return censored.table, censored.variation
        return table, lambda: Variation.of(table, tallies, self.cuts)

    def fit(self, tallies: Tallies) -> Fit:
        table, gain, loss = Confusion.of(tallies, self.cuts), self._gain, self._loss
        if not isinstance(tallies, Ranking) or tallies.sample.follow_up is None:
            return Fit(
                self.estimate(table),
                lambda: partial(at_entries, _gradient(table, gain) - _gradient(table, loss), self.cuts),
            )
        censored = KaplanMeierTables(tallies.sample, self.cuts, table)

        def shares() -> Array:
            return censored.shares(_gradient(censored.table, gain) - _gradient(censored.table, loss))

        estimate = self.estimate(censored.table)
        return Fit(
            estimate, None, shares, {UNFOLLOWED: np.isnan(estimate).any(axis=0) & (tallies.totals.sum(axis=0) > 0)}
        )

    def merge_keys(self, entries: Entries) -> Array:
        return self.cuts.bins(entries.scores)

    def limits(self, variation: Variation) -> Limits:
        """Recover the limits of gain minus loss from Wilson's limits of each."""
        table, terms = variation.table, (self._gain, self._loss)
        r = variation.correlation(*(table.gradient(term.part, term.whole) for term in terms))
        gain, loss = (_reach(variation, term, guarded=self._prevalence is not None) for term in terms)
        estimate = self.estimate(table)

        def at(z: Array) -> tuple[Array, Array]:
            (gain_down, gain_up), (loss_down, loss_up) = gain(z), loss(z)
            down, up = (
                np.sqrt(np.maximum(x * x + y * y - 2 * r * x * y, 0))
                for x, y in ((gain_down, loss_up), (gain_up, loss_down))
            )
            return estimate - down, estimate + up

        return at


def _value(table: Confusion, term: _Term) -> Array:
    value: Array = term.factor * table.share(term.part, term.whole)
    return value


def _gradient(table: Confusion, term: _Term) -> Array:
    gradient: Array = term.factor * table.gradient(term.part, term.whole)
    return gradient


def _reach(variation: Variation, term: _Term, guarded: bool) -> Limits:
    """The distances from a term down to its lower limit and up to its upper one."""
    share = np.clip(variation.table.share(term.part, term.whole), 0, 1)
    limits = variation.limits(term.part, term.whole, guarded)

    def at(z: Array) -> tuple[Array, Array]:
        low, high = limits(z)
        return term.factor * (share - low), term.factor * (high - share)

    return at
