"""Weighted counts of the pairs that a permutation has out of order, in n log n time."""

import numpy as np

from rocframe.stats import parallel
from rocframe.stats.arrays import Array


def inversions(ranks: Array, first: Array, second: Array | None) -> tuple[Array, Array | None]:
    """For each element, by its rank: the weight `first` of the earlier elements of higher rank; and, where
    `second` is given, that weight of the later elements of lower rank. `ranks` is a permutation.

    Ranks are sorted from their highest bit down. At each bit, a block of ranks that agree above it is still in
    its first order, and its pairs that differ in the bit are counted with running sums.
    """
    weights = [first] if second is None else [first, second]
    columns = [ranks, *weights, *(np.zeros(len(each), each.dtype) for each in weights)]
    pieces, bit = [columns], max(len(ranks) - 1, 0).bit_length()
    del columns
    while bit and len(pieces[0][0]) > parallel.block() // 8:  # halve until a piece stays in the nearest cache
        bit -= 1
        halves = parallel.each(lambda piece, bit=bit: _halves(piece, bit), pieces)  # type: ignore[misc]
        pieces = [half for pair in halves for half in pair if len(half[0])]

    def finish(piece: list[Array]) -> list[Array]:
        for lower in reversed(range(bit)):
            piece[:] = _sort_by_bit(piece, lower)
        del piece[: 1 + len(weights)]
        return piece

    sums = [np.concatenate(column) for column in zip(*parallel.each(finish, pieces), strict=True)]
    return sums[0], None if second is None else sums[1]


def _count(columns: list[Array], high: Array, size: int) -> None:
    """Add the pairs that differ in a bit, within blocks of `size`."""
    count = (len(columns) - 1) // 2
    low, starts = ~high, np.arange(0, len(high), size)
    for side, (weights, sums) in enumerate(zip(columns[1 : 1 + count], columns[1 + count :], strict=True)):
        counted = weights * (low if side else high)
        firsts, running = counted[starts], counted.cumsum(out=counted)
        if side:
            lasts = running[np.minimum(starts + size, len(high)) - 1]
            np.subtract(lasts if len(starts) == 1 else np.repeat(lasts, size)[: len(high)], running, out=running)
        elif len(starts) > 1:
            running -= np.repeat(running[starts] - firsts, size)[: len(high)]
        running *= high if side else low
        sums += running


def _halves(columns: list[Array], bit: int) -> list[list[Array]]:
    high = columns[0] & (1 << bit) > 0
    _count(columns, high, len(high))
    sides = parallel.flatnonzero(~high), parallel.flatnonzero(high)
    halves: list[list[Array]] = [[], []]
    while columns:  # each is freed as soon as it is split
        column = columns.pop(0)
        for half, rows in zip(halves, sides, strict=True):
            half.append(
                np.broadcast_to(column[0], len(rows)) if column.strides == (0,) else parallel.take(column, rows)
            )
    return halves


def _sort_by_bit(columns: list[Array], bit: int) -> list[Array]:
    half, high = 1 << bit, columns[0] & (1 << bit) > 0
    _count(columns, high, 2 * half)
    # Every full block has as many of one bit as of the other, so each kind's places are known beforehand.
    goes_high, order = np.arange(len(high)) & half > 0, np.empty(len(high), np.intp)
    order[np.flatnonzero(goes_high)], order[np.flatnonzero(~goes_high)] = np.flatnonzero(high), np.flatnonzero(~high)
    return [column.take(order) for column in columns]
