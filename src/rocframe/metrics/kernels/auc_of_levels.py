"""The AUC of each level of a variable and of the remaining rows, for all levels in one pass.

Here a row's placement is the other class's weight above it, ties counting half. Its placement among the
remaining rows is that among all, less that among the level's own. So the sums that DeLong's variance needs
follow from running sums over the whole tally, looked up at the level's entries, and the cost does not grow with
the number of levels. This holds for whole counts of independent rows.
"""

from dataclasses import dataclass

import numpy as np

from rocframe.core import ordering
from rocframe.core.arrays import Array, index_type
from rocframe.core.ranking import Ranking, Unranked
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.inference.design import Design, Products
from rocframe.inference.levels import Factor
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric


@dataclass(frozen=True)
class _Sums:
    """By class and group: the rows, and the sums of their placements and of the squares of those."""

    rows: Array
    placed: Array
    squared: Array
    rounding: Array
    """The size of the sums that `squared` was worked out from."""

    def take(self, groups: Array) -> "_Sums":
        return _Sums(*(each[:, groups] for each in vars(self).values()))


def _placements(tally: Tally) -> tuple[Array, Array]:
    """Each class's weight at each entry, and its placement."""
    weights, placements = np.empty((2, 2, len(tally.pos)))
    weights[0], weights[1] = tally.pos, tally.neg
    np.multiply(weights[::-1], -0.5, out=placements)
    placements[0] += tally.fp()
    placements[1] += tally.tp()
    return weights, placements


class AucOfLevels:
    """It holds the placements at each entry of the tally of all the rows, and each row's entry."""

    def __init__(self, metric: Metric, sample: Sample) -> None:
        self._metric, self._sample = metric, sample
        ranking = Ranking(sample, trace=True, merge=True)

        def outline(tally: Tally) -> Array:
            weights, placements = _placements(tally)
            ties, sum_of = tally.groups.count((tally.pos > 0) & (tally.neg > 0)), tally.groups.sum
            placed = np.multiply(weights, placements, out=weights)
            return np.array(
                [*sum_of(placed), *sum_of(np.multiply(placed, placements, out=placed)), tally.groups.sizes, ties]
            )

        above, sums = ranking.fold(outlines := ranking.map(outline), np.add, 0)
        self._sums, self._entries = (sums[:2], sums[2:4]), Segments.of_sizes(sums[4].astype(np.int64))
        firsts, count = np.cumsum([0, *(int(each[4].sum()) for each in outlines)]), self._entries.length
        self._placements, self._below = np.empty((2, count)), np.empty((2, count))
        """The latter has each class's weighted placements, summed from the middle of each entry down."""
        self._tied_weights = np.empty((2, count)) if sums[5].any() else None

        def filled(tally: Tally) -> tuple[Array, Array]:
            own, (weights, placements) = slice(*firsts[tally.number : tally.number + 2]), _placements(tally)
            self._placements[:, own] = placements
            if self._tied_weights is not None:
                self._tied_weights[:, own] = weights
            for side, placed in enumerate(np.multiply(weights, placements, out=weights)):
                passed = tally.running(placed, above[tally.number][side]) - placed / 2
                self._below[side, own] = tally.broadcast(sums[side]) - passed
            numbers = np.arange(own.start, own.stop, dtype=index_type(count))
            return numbers, numbers

        self._entry_of_row = ranking.at_rows(filled, index_type(count))
        self._tallies = Unranked(sample, False)

    def overall(self) -> Measured:
        return self._measured(self._tallies, self._overall())

    def split(self, codes: Array, factor: Factor) -> tuple[Measured, Measured]:
        levels = self._levels(codes, factor.count)
        (own, rivals), sample = self._own_and_remaining(levels), self._sample
        cells = np.arange(levels.n_groups).reshape(factor.count, len(sample.groups))
        if factor.reference is not None:
            rivals = own.take(np.tile(cells[factor.reference], factor.count))
            rivals.placed[:, cells[factor.reference]] = np.nan
            return self._measured(levels, own), self._measured(levels, rivals)
        if factor.n_named < factor.count:
            # Null's own rival, all the named rows, is what is left of them when a level with no rows is taken away.
            is_named = codes < factor.n_named
            named = AucOfLevels(self._metric, sample.filter(is_named))
            rivals = named._own_and_remaining(named._levels(codes[is_named], factor.count))[1]
        # The sums cancel where a level holds nearly all rows, so there they are taken directly.
        is_most = np.asarray((own.rows > 20 * rivals.rows).any(axis=0) & rivals.rows.all(axis=0))[
            cells[: factor.n_named]
        ]
        for level in np.flatnonzero(is_most.any(axis=1)).tolist() if own.rows.max(initial=0) > 100 else ():
            groups = is_most[level]
            rest = AucOfLevels(
                self._metric, sample.filter(factor.rivals(codes, level) & sample.groups.broadcast(groups))
            )
            for column, exact in zip(vars(rivals).values(), vars(rest._overall()).values(), strict=True):
                column[:, cells[level, groups]] = exact[:, groups]
        return self._measured(levels, own), self._measured(levels, rivals)

    def _overall(self) -> _Sums:
        return _Sums(self._tallies.totals, *self._sums, self._sums[1])

    def _measured(self, ranking: Tallies, sums: _Sums) -> Measured:
        pairs, centred = sums.rows[0] * sums.rows[1], sums.squared - sums.placed**2 / sums.rows
        centred[centred < 1e-14 * sums.rounding] = 0
        least, width = self._metric.bounds[0], self._metric.bounds[1] - self._metric.bounds[0]
        design = Design(ranking.sample, True, np.array([sums.rows, sums.rows]))
        squares = Products(centred * (width / pairs) ** 2)
        fit = Fit(least + width * sums.placed[1] / pairs, None)
        return Measured(self._metric, ranking.sample, ranking, fit, lambda: (squares, design))

    def _levels(self, codes: Array, n_levels: int) -> Ranking:
        """A tally whose groups are each level's rows of each group. Its scores are the entries here, negated."""
        sample, count = self._sample, self._entries.length
        keys: Array = codes.astype(np.int32 if n_levels * count < 2**31 else np.int64)
        keys *= -count
        keys -= self._entry_of_row
        if sample.counts is None:
            (keys, positive), counts = ordering.sort_labelled(keys, sample.positive), None
        else:
            order, keys = ordering.argsort(keys, Segments.whole(len(keys)))
            positive, counts = sample.positive[order], sample.counts[order]
        firsts = (np.arange(n_levels + 1) * count).astype(keys.dtype)
        starts = np.append(firsts[:-1, None] + self._entries.starts, firsts[-1]).astype(keys.dtype)
        cells = Segments(len(keys) - np.searchsorted(keys[::-1], -starts, "right"))
        keys += cells.broadcast(np.repeat(firsts[:-1], len(self._entries)))
        return Ranking(Sample(keys, positive, cells, counts=counts))

    def _own_and_remaining(self, levels: Ranking) -> tuple[_Sums, _Sums]:
        """For each group of `levels`, its own sums and those of the other rows of its group."""
        n_levels = levels.n_groups // max(len(self._entries), 1)
        totals, all_placed, all_squared = (np.tile(each, n_levels) for each in (self._tallies.totals, *self._sums))

        def partial(tally: Tally) -> Array:
            entries, (own, local), sums = np.negative(tally.scores, dtype=np.intp), _placements(tally), []
            placements, dot = [each.take(entries) for each in self._placements], tally.groups.dot
            for side in (0, 1):
                # The level's part of this class's placement rises by `step` at each entry, for all that is `beyond`.
                step, rest = own[1 - side], placements[side] - local[side]
                beyond = tally.broadcast(totals[side]) - placements[1 - side]
                less = dot(beyond[None], step)[0]
                squares = self._below[side].take(entries)
                squares -= np.multiply(beyond, local[side], out=beyond)
                if self._tied_weights is not None:
                    squares += self._tied_weights[side].take(entries) * step / 8
                less_squared = 2 * dot(squares[None], step)[0]
                own_local, own_rest = (
                    np.multiply(own[side], local[side], out=beyond),
                    np.multiply(own[side], rest, out=squares),
                )
                less, less_squared = less + tally.groups.sum(own_rest), less_squared + dot(own_rest[None], rest)[0]
                sums.append([tally.groups.sum(own_local), dot(own_local[None], local[side])[0], less, less_squared])
            return np.swapaxes(sums, 0, 1)

        placed, squared, less, less_squared = levels.sum(partial)
        remaining = _Sums(totals - levels.totals, all_placed - less, all_squared - less_squared, 10 * all_squared)
        return _Sums(levels.totals, placed, squared, squared), remaining
