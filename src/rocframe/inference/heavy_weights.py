"""Widening an interval for the heavy rows that a sample may have missed.

Where low scores are sampled sparsely, a positive among them would carry a large weight. Most samples have few such
positives or none, and then their variance says nothing of it. The negatives show where the heavy weights are. So the
statistic is fitted again with further positives there, as Fay and Feuer (Stat Med 1997) add one event of the largest
weight, and the limit on that side becomes the score limit for their count. The same is done with the classes swapped.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.core.text import Text
from rocframe.inference import small_sample
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Derived, Hull, Limits, Pair
from rocframe.inference.statistic import Statistic

R = TypeVar("R")

_ADDED_ROWS = 4
"""About as many as a sample with none can have missed. Adding that many keeps the limit within reach of the data."""


def widened(estimate: Estimate, statistic: Statistic, tallies: Tallies, fitted: Array) -> Estimate:
    """The estimate as it is, except in the groups whose weights clearly depend on the score.

    `fitted` is the statistic of the tally, which differs from the estimate if the tally is a coarse one.
    """
    rows, placed_rows, squares, placed_squares, near_rows, near_weight = tallies.sum(_sums)
    # If weights do not depend on the score, the average row is halfway down its class's weight.
    excess = np.maximum(squares / tallies.totals**2 - 1 / rows, 1e-12)
    depends = (np.abs(placed_rows / rows - 0.5) > small_sample.WEIGHT_TREND_Z * np.sqrt(excess / 12)) & tallies.has_both
    for guide in np.flatnonzero(depends.any(axis=1)).tolist():
        place, heavy = placed_squares[guide] / squares[guide], squares[guide] / tallies.totals[guide]
        # The other class may be lighter throughout, as in a case-control study. Its own heavy rows tell best.
        lighter = np.fmin(tallies.totals[1 - guide] / rows[1 - guide] * near_rows[guide] / near_weight[guide], 1)
        # Light rows pull `place` toward the middle. Taking out the mean weight errs the other way, so go halfway.
        even = tallies.totals[guide] ** 2 / rows[guide]
        inside = np.clip((place + (placed_squares[guide] - even / 2) / (squares[guide] - even)) / 2, 0.01, 0.99)
        seen = _weight_around(tallies, guide, inside)
        weight = np.where(depends[guide], np.where(seen > 0, np.minimum(seen, heavy), heavy * lighter), 0)
        refitted = statistic.fit(_WithRows(tallies, guide, place, _ADDED_ROWS * weight)).estimate
        jump = np.where(depends[guide], refitted - fitted, np.nan) / _ADDED_ROWS
        jump[np.abs(jump) < 1e-12 * np.abs(estimate.value)] = 0  # rounding must not choose the side that is widened
        evidence = estimate.evidence and replace(
            estimate.evidence,
            limits=_allowing_for(jump, estimate.evidence.limits),
            is_normal=estimate.evidence.is_normal & ~depends[guide],
        )
        estimate = replace(estimate, limits=_allowing_for(jump, estimate.limits), evidence=evidence)
    if (method := estimate.method) is None or not depends.any():
        return estimate
    labels = (*method.labels, *(f"{label}+heavy_rows" for label in method.labels))
    return replace(estimate, method=Text(method.codes + len(method.labels) * depends.any(axis=0), labels))


def _sums(tally: Tally) -> Array:
    """By class: its rows and squared weights, each also times their place; and its rows and weight among the other."""
    weights, squares, places = np.array([tally.pos, tally.neg]), np.array(tally.power(2)), tally.places()
    rows, nearness = np.array(tally.power(0)), (places * (1 - places))[::-1]
    terms = (rows, rows * places, squares, squares * places, rows * nearness, weights * nearness)
    return np.array(list(map(tally.groups.sum, terms)))


def _weight_around(tallies: Tallies, guide: int, place: Array) -> Array:
    """The typical weight of the other class's rows well inside the heavy ones, whose middle is at `place`."""

    def partial(tally: Tally) -> Array:
        middle = tally.broadcast(place)
        is_inside = np.abs(tally.places()[guide] - middle) < 0.8 * np.minimum(middle, 1 - middle)
        return tally.groups.sum(np.array([tally.power(2)[1 - guide], (tally.pos, tally.neg)[1 - guide]]) * is_inside)

    return np.asarray(np.divide(*tallies.sum(partial)))


class _WithRows(Tallies):
    """A tally with a further `weight` of one class, where the class `guide` has passed the share `place` of its own."""

    def __init__(self, tallies: Tallies, guide: int, place: Array, weight: Array) -> None:
        self.places, self.n_entries, self.n_groups = tallies.places, tallies.n_entries, tallies.n_groups
        self._tallies, self._guide, self._at = tallies, guide, place * tallies.totals[guide]
        self._added = np.outer(np.arange(2) != guide, weight)
        self.totals = tallies.totals + self._added

    def map(self, work: Callable[[Tally], R]) -> list[R]:
        guide, at, added = self._guide, self._at, self._added

        def with_rows(tally: Tally) -> R:
            own, was_passed = added[:, tally.which], tally.above[guide] >= at[tally.which]
            is_passed = (tally.tp, tally.fp)[guide]() >= tally.broadcast(at)
            is_here = is_passed & (tally.groups.earlier(is_passed * 1) == 0) & tally.groups.broadcast(~was_passed)
            pos, neg = np.array([tally.pos, tally.neg]) + tally.groups.broadcast(own) * is_here
            return work(
                replace(tally, pos=pos, neg=neg, above=tally.above + own * was_passed, totals=tally.totals + own)
            )

        return self._tallies.map(with_rows)


def _allowing_for(jump: Array, limits: Limits) -> Limits:
    """Widen limits by solving d^2 = z^2 (variance + d * jump), where each missed row moves the estimate by `jump`."""
    value, (least, most) = limits.value, limits.at(np.full(limits.value.shape[-1], 30.0))

    def at(z: Array) -> Pair:
        (low, high), half = limits.at(z), z * z * jump / 2
        limit = value + half + np.sign(jump) * np.hypot((high - low) / 2, half)
        return np.maximum(np.minimum(limit, low), np.minimum(least, low)), np.minimum(
            np.maximum(limit, high), np.maximum(most, high)
        )

    return Hull(value, limits, Derived(value, at))
