"""Searching for the slices in which a metric is worst.

Features come as small codes, and a condition is a run of one feature's codes. The scores are merged into a few steps,
so that a histogram by code gives the tally of every condition at once, and the metric is fitted to all of them as
groups. The search only proposes slices: no figure in a result comes from it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Entries, LocalTallies, Tally
from rocframe.inference import small_sample
from rocframe.inference.statistic import Metric

_STEPS = 16
_BEAM = 6
"""The slices of each depth that are given a further condition."""
_COARSE_CUTS = 10
"""A range with two ends is first tried at about this many places, and then moved to the best of all."""
_MOST_SHARE = 0.9
_WORTH_TESTING = 2
_CLEAR = 5
"""After a slice this many standard errors worse, the search starts again on the other rows."""


@dataclass(frozen=True)
class Coded:
    """A feature as codes below 256. The first `n_values` stand for values, and the next for a missing one.

    The one after that is for levels too rare to be a slice.
    """

    codes: Array
    n_values: int
    is_ordered: bool


class Condition(NamedTuple):
    feature: int
    low: int
    high: int
    """The last code that meets it."""


Slice: TypeAlias = tuple[Condition, ...]


def members(conditions: Slice, codes: Sequence[Array]) -> Array:
    inside = np.ones(len(codes[0]), bool)
    for feature, low, high in conditions:
        inside &= (codes[feature] >= low) & (codes[feature] <= high)
    return inside


@cache
def _runs(n_values: int, is_ordered: bool, is_fine: bool) -> Array:
    """The first and last codes of a feature's conditions, with that of a missing value first."""
    low, high = np.triu_indices(n_values)
    step = 1 if is_fine else max(round(n_values / _COARSE_CUTS), 1)
    is_tried = (low == 0) | (high == n_values - 1) | ((low % step == 0) & ((high + 1) % step == 0))
    tried = (low == high) | (is_tried if is_ordered else False)
    return np.hstack([[[n_values], [n_values]], np.array([low[tried], high[tried]])])


@dataclass(frozen=True)
class _Tried:
    conditions: Slice
    z: float

    @property
    def merit(self) -> float:
        return self.z * abs(self.z) - small_sample.CONDITION_PENALTY * len(self.conditions)


class SliceSearch:
    def __init__(
        self,
        group: Sample,
        features: Sequence[Coded],
        metric: Metric,
        worsening: Callable[[Array, Array], Array],
        min_rows: float,
    ) -> None:
        """`worsening` says how much worse the first of two figures is."""
        self._features, self._metric, self._worsening, self._min_rows = features, metric, worsening, min_rows
        self._codes = [each.codes for each in features]
        steps, self._scores = _in_steps(group, metric)
        self._width = 2 * len(self._scores)
        cells = steps + np.uint16(len(self._scores)) * ~group.positive
        self._joint = [codes * np.uint16(self._width) + cells for codes in self._codes]
        self._counts, self._weights = group.counts, group.counts
        self._is_weighted = group.weights is not None or group.follow_up is not None
        if self._is_weighted:  # on the scale of the effective sample size
            weights, squares = group.class_moments().sum(axis=(1, 2))
            self._weights = group.repeated(group.full_weights(slice(0, len(steps)))) * (weights / squares)
        self._among = np.ones(len(steps), bool)
        self._everyone = np.zeros(self._width)

    def best(self, depth: int, limit: int) -> list[Slice]:
        """Up to `limit` slices, none of which mostly repeats an earlier one."""
        found: list[Slice] = []
        is_covered, is_clear = np.zeros((2, len(self._among)), bool)
        while len(found) < limit:
            self._among = ~is_clear
            self._everyone = self._histogram(0, np.flatnonzero(self._among))[0].sum(axis=0)
            for tried in self._candidates(depth):
                inside = members(tried.conditions, self._codes)
                # A slice that is not clearly bad by its own rows must not borrow from one that is.
                borrows = tried.z < _CLEAR and self._share(is_clear, inside) > 1.25 * self._share(is_clear, ~inside)
                if len(found) < limit and not borrows and self._share(is_covered, inside) <= 0.5:
                    found.append(tried.conditions)
                    is_covered |= inside
                    if tried.z >= _CLEAR:
                        is_clear |= inside
                        break
            else:
                break
        return found

    def _share(self, part: Array, whole: Array) -> float:
        return float(np.average(part[whole], weights=None if self._counts is None else self._counts[whole]))

    def _candidates(self, depth: int) -> list[_Tried]:
        """Those worth testing, the best first. A beam search finds them, and the best are then refined."""
        pool: dict[Slice, _Tried] = {}
        beam = [_Tried((), 0)]
        for _ in range(depth):
            longer: dict[Slice, _Tried] = {}
            for parent, children in zip(beam, parallel.each(self._extended, beam), strict=True):
                longer |= {each.conditions: each for each in children if each.z > parent.z}
                pool |= {
                    each.conditions: each for each in children if each.merit > parent.merit or not parent.conditions
                }
            beam = sorted(longer.values(), key=lambda each: -each.z)[:_BEAM]
        ranked = sorted((each for each in pool.values() if each.z >= _WORTH_TESTING), key=lambda each: -each.merit)
        refined = parallel.each(self._refined, ranked[:2])
        return sorted([*refined, *ranked[2:]], key=lambda each: -each.merit)

    def _extended(self, parent: _Tried) -> list[_Tried]:
        """The parent with the best condition on each other feature."""
        used = {each.feature for each in parent.conditions}
        return self._with_best(parent.conditions, [each for each in range(len(self._codes)) if each not in used], False)

    def _refined(self, tried: _Tried) -> _Tried:
        """Each condition in turn is moved to its best place given the others, or dropped if they do as well."""
        for _ in range(2 if len(tried.conditions) > 1 else 1):
            for feature in [each.feature for each in tried.conditions]:
                others = tuple(each for each in tried.conditions if each.feature != feature)
                options = [tried, *self._with_best(others, [feature], True)]
                if others and len(others) < len(tried.conditions):
                    options += self._with_best(others[1:], [others[0].feature], True)
                tried = max(options, key=lambda each: each.merit)
        return tried

    def _with_best(self, conditions: Slice, features: Sequence[int], is_fine: bool) -> list[_Tried]:
        rows = np.flatnonzero(members(conditions, self._codes) & self._among)
        runs, tables, sizes = [], [], []
        for feature in features:
            coded, (table, size) = self._features[feature], self._histogram(feature, rows)
            own = _runs(coded.n_values, coded.is_ordered, is_fine)
            table, size = (np.concatenate([0 * each[:1], each]).cumsum(axis=0) for each in (table, size))
            inside = size[own[1] + 1] - size[own[0]]
            own = own[:, (inside >= self._min_rows) & (inside < size[-1])]
            runs.append(own)
            tables.append(table[own[1] + 1] - table[own[0]])
            sizes.append(own.shape[1])
        if not sum(sizes):
            return []
        found = []
        for feature, own, z in zip(
            features, runs, np.split(self._z(np.vstack(tables)), np.cumsum(sizes)[:-1]), strict=True
        ):
            # A range has two ends to fit to the noise, so it must do clearly better than a tail.
            is_range = (
                (own[0] > 0) & (own[1] < self._features[feature].n_values - 1) & self._features[feature].is_ordered
            )
            if len(z) and z[best := np.argmax(z * np.abs(z) - small_sample.CONDITION_PENALTY / 2 * is_range)] > 0:
                found.append(_Tried(tuple(sorted([*conditions, Condition(feature, *own[:, best].tolist())])), z[best]))
        return found

    def _histogram(self, feature: int, rows: Array) -> tuple[Array, Array]:
        """The weight by code, and by class and step; and the rows by code."""
        joint, count = self._joint[feature].take(rows), self._features[feature].n_values + 2

        def sums(weights: Array | None) -> Array:
            table = np.bincount(joint, None if weights is None else weights.take(rows), count * self._width)
            return table.reshape(count, self._width).astype(float)

        table = sums(self._weights)
        return table, (sums(self._counts) if self._is_weighted else table).sum(axis=1)

    def _z(self, tables: Array) -> Array:
        """By how many standard errors each slice is worse than the other rows."""
        everyone, count = self._everyone, len(self._scores)
        share = tables.sum(axis=1) / everyone.sum()
        # A few average rows keep a tiny slice from seeming certain.
        padding = everyone * min(3 / max(min(everyone[:count].sum(), everyone[count:].sum()), 1), 0.1)
        pos, neg = np.hsplit(np.maximum(np.vstack([tables, everyone - tables]), 0) + padding, 2)
        groups = Segments.equal(len(pos), count)
        tallies = LocalTallies([Entries(np.tile(self._scores, len(pos)), pos.ravel(), neg.ravel(), groups, None)])
        fit = self._metric.fit(tallies)
        assert fit.influence is not None
        influence = fit.influence()

        def squares(tally: Tally) -> Array:
            of_pos, of_neg = influence(tally)
            return tally.groups.sum(tally.pos * of_pos**2 + tally.neg * of_neg**2)

        z = self._worsening(*fit.estimate.reshape(2, -1)) / np.sqrt(tallies.sum(squares).reshape(2, -1).sum(axis=0))
        return np.where(np.isfinite(z) & (share <= _MOST_SHARE), z, 0)


def _in_steps(group: Sample, metric: Metric) -> tuple[Array, Array]:
    """Each row's step, from the highest scores, and a score that stands for each step.

    The steps are those that the metric tells apart if they are few. Otherwise each has an equal part of both classes.
    """
    ranking = Ranking(Sample(group.score, group.positive, group.groups, group.weights, group.counts), trace=True)
    parts = ranking.map(lambda tally: (tally.scores, tally.pos, tally.neg))
    scores, pos, neg = map(np.concatenate, zip(*parts, strict=True))
    entries = Entries(scores, pos, neg, Segments.whole(len(scores)), None)
    runs = entries.groups.runs(metric.merge_keys(entries))[0]
    if len(runs) > _STEPS:
        mass = pos / max(pos.sum(), 1e-300) + neg / max(neg.sum(), 1e-300)
        runs = entries.groups.runs(((mass.cumsum() - mass / 2) * (_STEPS / mass.sum()) + 1e-9).astype(int))[0]
    steps, firsts = runs.owners(), np.cumsum([0, *(len(part[0]) for part in parts)])
    of_rows = ranking.at_rows(lambda tally: (steps[firsts[tally.number] : firsts[tally.number + 1]],) * 2, np.uint16)
    if not metric.needs_probabilities or len(runs) <= 2:
        return of_rows, scores[runs.starts]
    return of_rows, np.clip(runs.sum((pos + neg) * scores) / runs.sum(pos + neg), 1e-9, 1 - 1e-9)
