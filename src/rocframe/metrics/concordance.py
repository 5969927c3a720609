"""Harrell's (1982) and Uno's (2011) concordance: of the pairs whose order of events is known, the share that the
score has right. With competing risks it is that of Wolbers et al. (2014).

The sample's horizon is tau, and its positives are the events up to then.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.censoring import COMPETING, EVENT
from rocframe.core.inversions import inversions
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.inference import influence
from rocframe.inference.influence import Spread
from rocframe.inference.statistic import Fit, Statistic

_Weights: TypeAlias = Callable[[], Array]
"""Each row's weight, worked out when it is needed."""


@dataclass(frozen=True)
class Concordance(Statistic):
    is_uno: bool

    def fit(self, tallies: Tallies) -> Fit:
        assert isinstance(tallies, Ranking)
        return self.of(tallies.sample, with_shares=False)

    def of(self, sample: Sample, with_shares: bool) -> Fit:
        follow_up, groups = sample.follow_up, sample.groups
        assert follow_up is not None
        is_counted = sample.weights is None and sample.counts is None
        mass = (
            np.broadcast_to(index_type(groups.length)(1), groups.length) if is_counted else sample.weight_power() * 1.0
        )
        censoring = sample.censoring if self.is_uno else None

        def weighing(members: Array, power: int) -> Array:
            if censoring is None:
                return np.asarray(mass * members)
            return parallel.fill(
                lambda rows: mass[rows] * members[rows] * censoring.inverse_survival(rows) ** power, groups.length
            )

        is_event = follow_up.status == EVENT
        # An event is paired with all who outlast it, and with those whom a competing event has put out of danger.
        kinds = [_Pairs(sample, False, ~is_event, partial(weighing, sample.positive, 2), lambda: mass, with_shares)]
        out_of_danger = (follow_up.status == COMPETING) & follow_up.competing_are_controls
        if out_of_danger.any():
            kinds.append(
                _Pairs(
                    sample,
                    True,
                    is_event,
                    partial(weighing, sample.positive, 1),
                    partial(weighing, out_of_danger, 1),
                    with_shares,
                )
            )
        won, paired = np.sum([each.totals() for each in kinds], axis=0)
        estimate = np.where(paired > 0, np.clip(np.round(won / paired, 14), 0, 1), np.nan)

        def shares() -> Array:
            if not with_shares:
                found = self.of(sample, with_shares=True).shares
                assert found is not None
                return found()
            own = np.zeros(groups.length)
            through_weights = None if censoring is None else np.zeros(groups.length)

            def add(power: int, rows: Array, share: Array) -> None:
                share /= 1 if sample.counts is None else sample.counts[rows]
                own[rows] += share
                if through_weights is not None and power:
                    through_weights[rows] += power * share

            # Uno's weight is 1 / G squared at the event; with an earlier competing event, once at each.
            for pairs, powers in zip(kinds, ((2, 0), (1, 1)), strict=False):
                for is_first, power in zip((True, False), powers, strict=True):
                    pairs.share_out(is_first, estimate, paired, partial(add, power))
            if through_weights is not None:
                correction = sample.through_censoring(through_weights.__getitem__)
                parallel.over_blocks(lambda rows: own[rows].__iadd__(correction(rows)), len(own))
            return own

        return Fit(
            estimate,
            None,
            shares,
            {"no event has anyone to be compared with": (paired == 0) & (groups.count(sample.positive) > 0)},
        )


def spread_of(sample: Sample, shares: Array) -> Spread:
    """The infinitesimal jackknife, by cluster if there are any. Events stand for the smaller class."""
    weights, squares = (
        np.array([each[0], each.sum(axis=0)]) for each in replace(sample, follow_up=None).class_moments()
    )
    variance = sample.class_sums(lambda rows: sample.repeated(shares[rows] ** 2, rows)).sum(axis=0)
    variance[variance < 1e-28] = 0
    return influence.overall_spread(
        sample,
        shares,
        variance,
        influence.kish(weights, squares),
        lambda rows: sample.positive[rows] | [[False], [True]],
    )


class _Pairs:
    """Pairs of a `first` and a `second` that comes later, weighted by the product of the two weights.

    At one time, rows marked `comes_later` follow the others, and rows with the same mark are not a pair.
    """

    def __init__(
        self, sample: Sample, backwards: bool, comes_later: Array, first: _Weights, second: _Weights, both_ways: bool
    ) -> None:
        self._groups = groups = sample.groups
        self._order, self._is_new_moment = _in_time_order(sample, backwards, comes_later)
        # Ranks rise with group and score, and among ties with position, so only strict wins are inversions.
        self._by_rank, ranked = ordering.argsort(parallel.take(sample.score, self._order), groups, rising=True)
        self._is_new_score = groups.changes(ranked)
        del ranked
        ranks = parallel.scatter(np.arange(groups.length, dtype=index_type(groups.length)), self._by_rank)
        weights = [parallel.take(each(), self._order) for each in (first, second)]
        self._outscored_by, self._outscores = inversions(ranks, weights[0], weights[1] if both_ways else None)
        self._weights = weights[0], weights[1] if both_ways else parallel.take(weights[1], self._by_rank)
        """By rank."""

    def _side(self, is_first: bool) -> Callable[[slice], tuple[Array, Array]]:
        """For rows by rank, the weight of their pairs on one side that the first wins, and of them all."""
        (own, other), by_rank, is_new = self._weights[:: 1 if is_first else -1], self._by_rank, self._is_new_score
        strict = self._outscores if is_first else self._outscored_by
        assert strict is not None
        (tied, ties), tied_with = arranging.ties_of(is_new), np.empty(0)
        if len(tied):
            is_new_moment = ties.changes(parallel.take(self._is_new_moment.cumsum(dtype=tied.dtype), by_rank[tied]))
            tied_with = _apart(parallel.take(other, tied), is_new_moment, ties, is_first)
        paired_with = _apart(parallel.scatter(other, by_rank), self._is_new_moment, self._groups, is_first)

        def of_ranks(ranks: slice) -> tuple[Array, Array]:
            won, ties = (
                strict[ranks].astype(float),
                slice(*tied.searchsorted(np.array([ranks.start, ranks.stop], tied.dtype))),
            )
            won[tied[ties] - ranks.start] += tied_with[ties] / 2
            return won * own[ranks], paired_with.take(by_rank[ranks]) * (1.0 * own[ranks])

        return of_ranks

    def totals(self) -> Array:
        """Each group's weight of pairs that the first wins, and of them all."""
        side = self._side(is_first=False)
        return self._groups.sum_blocks(
            lambda block: block.groups.sum(np.array(side(block.rows))), parallel.block() // 4
        )

    def share_out(self, is_first: bool, estimate: Array, total: Array, add: Callable[[Array, Array], None]) -> None:
        """Tell `add` of rows of the sample, and of what their pairs on one side add to the estimate's error."""
        side = self._side(is_first)

        def of_block(ranks: slice) -> None:
            block, (won, paired) = self._groups.block(ranks), side(ranks)
            rows = self._order.take(self._by_rank[ranks]).astype(np.intp)
            add(rows, (won - block.broadcast(estimate) * paired) / block.broadcast(total))

        parallel.over_blocks(of_block, self._groups.length, parallel.block() // 4)


def _in_time_order(sample: Sample, backwards: bool, comes_later: Array) -> tuple[Array, Array]:
    """The order, and where in it a moment begins.

    Rows that share a moment are in rising order of score, so that none counts as having outscored a later one.
    """
    assert sample.follow_up is not None
    time = sample.follow_up.times()
    keys = (ordering.reversed_scores(time) if backwards else time, comes_later, sample.score)
    order, _ = arranging.lexsort(keys, sample.groups, rising=True)
    return order, sample.groups.changes(parallel.take(time, order), parallel.take(comes_later, order))


def _apart(weights: Array, is_new_moment: Array, groups: Segments, later: bool) -> Array:
    """For each row, the weight in its group at earlier moments, or at later ones."""
    moments = None
    if not is_new_moment.all():
        moments, groups = groups.split(is_new_moment)
        weights = moments.sum(weights)
    apart = groups.later(weights) if later else groups.earlier(weights)
    return apart if moments is None else np.repeat(apart, moments.sizes)
