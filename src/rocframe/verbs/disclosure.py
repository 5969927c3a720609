"""Disclosure control: dividing rows into parts such that no part, and no difference of parts, is a few rows.

A partition is an array of each row's part. A row's `size` is how much it counts toward `min_rows`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rocframe.core import ordering, parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.segments import Segments

UNKNOWN_OUTCOME = 2.0**-26
"""The size of a row that was censored too soon: it needs hiding, but hides no other. Sums of it are exact."""


def crosstab(first: Array, second: Array, size: Array, n_first: int = 0) -> Array:
    height, width = max(int(first.max()) + 1, n_first), int(second.max()) + 1
    cuts = parallel.blocks(len(size), max(parallel.block(), 8 * height * width))
    tables = parallel.each(
        lambda at: np.bincount(first[at] * np.intp(width) + second[at], size[at], height * width), cuts
    )
    return np.asarray(np.sum(tables, axis=0).reshape(height, width))


def is_few(size: Array, min_rows: int) -> Array:
    return (size > 0) & (size < min_rows) & (min_rows > 1)


def singles_out(sets: Array, totals: Array, min_rows: int) -> Array:
    """Which sets differ by only a few rows from some union of a partition's parts.

    `sets` has the size of each set within each part, and `totals` that of the parts.
    """
    return is_few(np.minimum(sets, totals - sets).sum(axis=1), min_rows)


def levels_to_merge(levels: Array, shown: Sequence[Array], size: Array, min_rows: int) -> Array:
    """Mark the levels that must become one, if they are to be shown beside the partitions `shown`."""
    tables = [crosstab(levels, each, size) for each in shown]
    merged = np.any([singles_out(each, each.sum(axis=0), min_rows) for each in tables], axis=0)
    sizes = tables[0].sum(axis=1)
    # The merged level is the whole less the others, so it too must be large enough. The smallest join it first.
    for level in np.argsort(np.where(sizes > 0, sizes, np.inf), kind="stable"):
        if not any(singles_out(each[merged].sum(axis=0)[None], each.sum(axis=0), min_rows) for each in tables):
            break
        merged[level] = True
    return np.asarray(merged)


class Scale:
    """One model's distinct scores, and the places between them at which a report divides the rows.

    Place p lies just below `values[p]`. Every curve, bin and cutoff of the model keeps to the places granted here.
    """

    def __init__(self, scores: Array, size: Array) -> None:
        used = parallel.flatnonzero(size > 0)
        order, ordered = ordering.argsort(parallel.take(scores, used), Segments.whole(len(used)), rising=True)
        order = parallel.take(used, order)
        is_new = Segments.whole(len(order)).changes(ordered)
        self.values = ordered if is_new.all() else ordered.compress(is_new[:-1])
        self._ranks = np.zeros(len(scores), index_type(len(scores) + 1))
        self._ranks[order] = is_new[:-1].cumsum(dtype=self._ranks.dtype)
        self._below = np.append(0, parallel.take(size, order).cumsum()).compress(is_new)
        self._start(len(self.values))

    def _start(self, count: int) -> None:
        self.count, self._places = count, {0, count}
        self._round: dict[int, float | None] = dict.fromkeys(self._places)

    def summed(self, of_values: Callable[[Array], Array]) -> Array:
        """Counts among the distinct scores, which `of_values` is given in rising order."""
        return of_values(self.values)

    def _values_at(self, places: Sequence[int]) -> Array:
        return self.values[list(places)]

    def _sizes_below(self, places: Sequence[int]) -> Array:
        return self._below[list(places)]

    def _place_of_size(self, sizes: Sequence[float]) -> list[int]:
        """Of the scores with which the rows from the lowest up reach these sizes."""
        return list(np.searchsorted(self._below[1:], sizes).tolist())

    def _tables(self, ends: Sequence[int], shown: Sequence[Array], size: Array) -> list[Array]:
        cells = self.cells(ends)
        return [crosstab(cells, partition, size, len(ends)) for partition in shown]

    def cells(self, places: Sequence[int] | None = None) -> Array:
        """Each row's part, counted from 1 by rising score. It is 0 for rows that the model does not use."""
        ends = sorted(self._places) if places is None else places
        of_ranks = np.arange(len(ends), dtype=np.min_scalar_type(len(ends))).repeat(np.diff(ends, prepend=-1))
        return parallel.take(of_ranks, self._ranks)

    def bulk(self, min_rows: int) -> Array:
        """The range of the scores without the few at either end."""
        ends = self._place_of_size([min_rows, self._sizes_below([self.count])[0] - min_rows + 1])
        return np.sort(self._values_at([min(each, self.count - 1) for each in ends])).astype(float)

    def quantile(self, share: float) -> float:
        return float(self._values_at(self._place_of_size([share * self._sizes_below([self.count])[0]]))[0])

    def round_numbers(self) -> list[float]:
        """Those that stand for granted places."""
        return [each for place, each in self._round.items() if each is not None and place in self._places]

    def grant(
        self, places: Sequence[int], shown: Sequence[Array], size: Array, min_rows: int, at: Sequence[float] = ()
    ) -> list[bool]:
        """Grant, in turn, each place that singles out nobody beside those granted and the partitions `shown`.

        `at` has the round numbers that stand for the places. Two in one gap would tell where the scores around it
        lie, so a place gets only one, unless each of those scores is shared by many.
        """
        ends = sorted({0, *places, self.count})
        exposes = np.zeros(len(ends), bool)
        for table in self._tables(ends, shown, size):
            below = table.cumsum(axis=0) - table[0]
            for side in (below, below[-1] - below):
                exposes |= singles_out(side, table.sum(axis=0), min_rows)
        refused, granted = set(np.array(ends)[exposes].tolist()) - self._places, []
        for number, place in enumerate(places):
            is_safe = place not in refused
            is_safe &= not is_few(
                abs(self._sizes_below(list(self._places)) - self._sizes_below([place])), min_rows
            ).any()
            if is_safe and at and self._round.setdefault(place, at[number]) != at[number]:
                is_safe = not is_few(
                    np.diff(self._sizes_below(range(max(place - 1, 0), min(place + 1, self.count) + 1))), min_rows
                ).any()
            self._places |= {place} if is_safe else set()
            granted.append(is_safe)
        return granted
