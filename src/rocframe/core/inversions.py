"""Weighted counts of the pairs that a permutation has out of order, in n log n time."""

from functools import partial

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, is_constant


def inversions(ranks: Array, first: Array, second: Array | None) -> tuple[Array, Array | None]:
    """For each element, by its rank: the weight `first` of the earlier elements of higher rank; and, where
    `second` is given, that weight of the later elements of lower rank. `ranks` is a permutation.

    The arguments are sorted by rank in place, from its highest bit down. At each bit, a block of ranks that agree
    above it is still in its first order, and its pairs that differ in the bit are counted with running sums.
    """
    weights = [first] if second is None else [first, second]
    sums = [np.zeros(len(each), each.dtype) for each in weights]

    def sort(bits: range, piece: slice) -> None:
        own = [[column[piece] for column in columns] for columns in ([ranks], weights, sums)]
        for bit in bits:
            high = own[0][0] & (1 << bit) > 0
            _count(own[1], own[2], high, 2 << bit)
            order = _split_order(high, 1 << bit)
            for column in (*own[0], *own[1], *own[2]):
                if not is_constant(column):
                    column[:] = parallel.take(column, order)

    n_bits = max(len(ranks) - 1, 0).bit_length()
    cached_bits = min(n_bits, (parallel.block() // 4).bit_length() - 1)  # then a piece stays in the nearest cache
    for bits in [*(range(bit, bit + 1) for bit in reversed(range(cached_bits, n_bits))), range(cached_bits)[::-1]]:
        if bits:
            parallel.over_blocks(partial(sort, bits), len(ranks), 2 << bits[0])
    return sums[0], None if second is None else sums[1]


def _count(weights: list[Array], sums: list[Array], high: Array, size: int) -> None:
    """Add the pairs that differ in a bit, within blocks of `size`."""
    low, starts = ~high, np.arange(0, len(high), size)

    def by_block(values: Array) -> Array:
        return values if len(starts) == 1 else np.repeat(values, size)[: len(high)]

    for side, (own, total) in enumerate(zip(weights, sums, strict=True)):
        running = own * (low if side else high)
        firsts = running[starts]
        running.cumsum(out=running)
        if side:
            np.subtract(by_block(running[np.minimum(starts + size, len(high)) - 1]), running, out=running)
        elif len(starts) > 1:
            running -= by_block(running[starts] - firsts)
        running *= high if side else low
        total += running
        del running


def _split_order(high: Array, half: int) -> Array:
    """The order that puts the low elements of each block first. Every full block has `half` of each kind."""
    lows, highs = parallel.flatnonzero(~high), parallel.flatnonzero(high)
    if len(high) <= 2 * half:
        return np.concatenate([lows, highs])
    order, full = np.empty(len(high), lows.dtype), len(high) // (2 * half) * half
    blocks = order[: 2 * full].reshape(-1, 2, half)
    blocks[:, 0], blocks[:, 1] = lows[:full].reshape(-1, half), highs[:full].reshape(-1, half)
    order[2 * full :] = np.concatenate([lows[full:], highs[full:]])
    return order
