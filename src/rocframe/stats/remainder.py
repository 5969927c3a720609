"""The AUC of each level of a variable and of the remaining rows, for all levels in one pass.

A row's placement among the remaining rows is its placement among all, less that among the level's own. So
the sums that DeLong's variance needs follow from running sums over the whole tally, looked up at the level's
entries. The cost does not grow with the number of levels. It holds for whole counts of independent rows.
"""

from dataclasses import replace

import numpy as np

from rocframe.stats import influence, ordering
from rocframe.stats.arrays import Array
from rocframe.stats.influence import Spread
from rocframe.stats.ranking import Ranking
from rocframe.stats.sample import Sample
from rocframe.stats.segments import Segments
from rocframe.stats.tally import Tally


class Whole:
    """A sample's tally, with each row's entry in it."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.ranking = ranking = Ranking(sample, trace=True, merge=True)
        parts = ranking.map(lambda tally: np.array([tally.pos, tally.neg, tally.tp(), tally.fp()], float))
        firsts = np.cumsum([0, *(part.shape[1] for part in parts)])

        def numbers(tally: Tally) -> tuple[Array, Array]:
            own = np.arange(firsts[tally.number], firsts[tally.number + 1])
            return own, own

        self._entry_of_row = ranking.at_rows(numbers, np.int32 if firsts[-1] < 2**31 else np.int64)
        self._entries = Segments.of_sizes(ranking.sum(lambda tally: tally.groups.sizes).astype(np.int64))
        weights, running = np.split(np.hstack(parts), 2)
        # For each class: its weight at each entry and through it; its placement, which here is the other
        # class's weight above; and its weighted placements summed down to the middle of the entry.
        placement = (running - weights / 2)[::-1]
        placed = weights * placement
        through = np.array([self._entries.running(each) for each in placed]) - placed / 2
        self._columns = (weights, running, placement, through)
        self._sums = self._entries.sum(np.array([placed, placed * placement]))

    def levels(self, codes: Array, n_levels: int) -> Ranking:
        """A tally whose groups are each level's rows of each group. Its scores are the entries here, negated."""
        sample, count = self.sample, self._entries.length
        keys: Array = codes.astype(np.int32 if n_levels * count < 2**31 else np.int64)
        keys *= -count
        keys -= self._entry_of_row
        if sample.counts is None:
            (keys, positive), counts = ordering.sort_labelled(keys, sample.positive), None
        else:
            order, keys = ordering.argsort(keys, Segments.whole(len(keys)))
            positive, counts = sample.positive[order], sample.counts[order]
        starts = np.append(np.arange(n_levels)[:, None] * count + self._entries.starts, n_levels * count)
        cells = Segments(len(keys) - np.searchsorted(keys[::-1], (-starts).astype(keys.dtype), "right"))
        keys += cells.spread((np.repeat(np.arange(n_levels), len(self._entries)) * count).astype(keys.dtype))
        return Ranking(Sample(keys, positive, cells, counts=counts), is_sorted=True)

    def remainders(self, levels: Ranking) -> tuple[Array, Spread]:
        """For each group of `levels`, the AUC of the other rows of its group, and its spread.

        The sums cancel where a level holds nearly all rows, so take the remainder of such a level directly.
        """
        n_levels = levels.n_groups // max(len(self._entries), 1)
        totals, (placed, squared) = np.tile(self.ranking.totals, n_levels), np.tile(self._sums, n_levels)

        def partial(tally: Tally) -> Array:
            entries, own = -tally.scores.astype(np.intp), (tally.pos.astype(float), tally.neg.astype(float))
            own_running = (tally.tp(), tally.fp())
            sums = []
            for side in (0, 1):
                weight, running, placement, through = (column[side].take(entries) for column in self._columns)
                step = own[1 - side]  # the level's part of this class's placement rises by this much here
                local = own_running[1 - side] - step / 2
                beyond = tally.spread(totals[side]) - running
                rest = placement - local
                sums.append(
                    [
                        tally.groups.sum(step * (beyond + weight / 2) + own[side] * rest),
                        tally.groups.sum(
                            step
                            * (
                                2 * (tally.spread(placed[side]) - through - local * beyond)
                                - weight * (local - step / 4)
                            )
                            + own[side] * rest * rest
                        ),
                    ]
                )
            return np.array(sums).swapaxes(0, 1)

        less, less_squared = levels.sum(partial)
        sizes, placed = totals - levels.totals, placed - less
        pairs = sizes[0] * sizes[1]
        centred = squared - less_squared - placed**2 / sizes
        centred[centred < 1e-13 * squared] = 0
        spread = influence.independent_spread(centred / pairs**2, sizes, sizes, fixes_classes=True)
        return placed[1] / pairs, spread


def with_groups(spread: Spread, groups: Array) -> Spread:
    return replace(
        spread, variance=spread.variance[groups], terms=spread.terms[:, groups], sizes=spread.sizes[:, groups]
    )
