"""Weighted counts of the pairs of rows whose scores are in the order of their times, in n log n time."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.inversions import inversions
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments

Weights: TypeAlias = Callable[[], Array]
"""Each row's weight, worked out when it is needed."""


class Pairs:
    """Pairs of a `first` and a `second` that comes later, weighted by the product of the two weights.

    At one time, rows marked `comes_later` follow the others, and rows with the same mark are not a pair.
    """

    def __init__(
        self, sample: Sample, backwards: bool, comes_later: Array, first: Weights, second: Weights, both_ways: bool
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
            tied_with = _weight_at_other_times(parallel.take(other, tied), is_new_moment, ties, is_first)
        paired_with = _weight_at_other_times(
            parallel.scatter(other, by_rank), self._is_new_moment, self._groups, is_first
        )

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

    def contribute(self, is_first: bool, estimate: Array, total: Array, add: Callable[[Array, Array], None]) -> None:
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


def _weight_at_other_times(weights: Array, is_new_moment: Array, groups: Segments, later: bool) -> Array:
    """For each row, the weight in its group at earlier moments, or at later ones."""
    moments = None
    if not is_new_moment.all():
        moments, groups = groups.split(is_new_moment)
        weights = moments.sum(weights)
    apart = groups.later(weights) if later else groups.earlier(weights)
    return apart if moments is None else np.repeat(apart, moments.sizes)
