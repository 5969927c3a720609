"""Sorting scores from high to low.

NumPy sorts integers several times faster than it argsorts. So scores become order-keeping unsigned
integers, and what must travel with a score (its label, or its row) is packed into the low bits.
"""

from operator import lt
from typing import Any

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.segments import Segments

_INTEGERS = {size: (np.dtype(f"i{size}"), np.dtype(f"u{size}")) for size in (1, 2, 4, 8)}
_KEY_BITS = 62
_AS_FLOAT = 1 << 61
"""Added to a key of up to `_KEY_BITS`, it gives the bits of an ordinary float. Without AVX-512, those sort faster."""


class _Depths:
    """Maps scores to their distance below the highest one, in representable steps, and back.

    A float's bits order like its magnitude. Scores that reach zero would need all those bits, so the
    unused magnitudes between zero and the smallest one present (`gap`) are closed up.
    With `rising`, the distance is that above the lowest.
    """

    def __init__(self, scores: Array, rising: bool = False) -> None:
        self.dtype, self.rising = scores.dtype, rising
        self.signed, self.unsigned = _INTEGERS[scores.itemsize]
        self.magnitude_bits = (1 << 8 * scores.itemsize - 1) - 1
        highs, lows, gaps = zip(
            *parallel.over_blocks(lambda part: self._survey(scores[part]), len(scores)), strict=True
        )
        ends = np.array([max(highs), min(lows)], self.dtype)
        self.has_gap, self.gap = self.dtype.kind == "f" and ends[1] <= 0, min(gaps)
        self.has_negatives = self.has_gap and ends[1] < 0
        self.top, self.bottom = self._steps(ends).tolist()
        self.bits = ((self.top - self.bottom) % (1 << 8 * scores.itemsize)).bit_length()

    def _survey(self, scores: Array) -> tuple[Any, Any, int]:
        """The highest and the lowest; and, for floats, the unused magnitudes above zero."""
        high, low = scores.max(), scores.min()
        if self.dtype.kind != "f":
            return high, low, 0
        if low > 0:
            return high, low, int(low.view(self.signed)) - 1
        below = scores.view(self.unsigned) - 1  # zeros wrap round to the top, out of the minimum's way
        below &= self.magnitude_bits
        return high, low, int(below.min())

    def _steps(self, scores: Array) -> Array:
        """A fresh array of integers that rise with the scores, modulo their width."""
        bits = scores.view(self.signed)
        if self.dtype.kind != "f":
            return bits.copy()
        steps: Array = bits & self.magnitude_bits  # -0.0 becomes 0.0
        if self.has_gap:
            steps -= self.gap
            if steps.min(initial=0) < 0:  # there are zeros
                np.maximum(steps, 0, out=steps)
        if self.has_negatives:
            sign = bits >> (8 * self.signed.itemsize - 1)
            steps ^= sign
            steps -= sign
        return steps

    def encode(self, scores: Array) -> Array:
        steps = self._steps(scores)
        depths: Array = (
            np.subtract(steps, self.bottom, out=steps) if self.rising else np.subtract(self.top, steps, out=steps)
        )
        return depths.view(self.unsigned)

    def decode_in_place(self, depths: Array) -> None:
        steps = depths.view(self.signed)
        if self.rising:
            steps += self.bottom
        else:
            np.subtract(self.top, steps, out=steps)
        if self.has_gap:
            sign = steps & ~self.magnitude_bits
            zeros = np.flatnonzero(steps == 0)
            np.abs(steps, out=steps)
            steps += self.gap
            steps |= sign
            steps[zeros] = 0


def reversed_scores(scores: Array) -> Array:
    """Scores of the same type in the opposite order. This is exact, and undoes itself."""
    return np.asarray(np.subtract(0, scores) if scores.dtype.kind == "f" else ~scores)


def sort_labelled(scores: Array, positive: Array) -> tuple[Array, Array]:
    """The scores from high to low, and their labels in the same order."""
    if len(scores) == 0:
        return scores, positive
    depths = _Depths(scores)
    if depths.bits >= min(8 * scores.itemsize, _KEY_BITS):
        order, ordered = argsort(scores, Segments.whole(len(scores)))
        return ordered, parallel.take(positive, order)
    keys = np.empty(len(scores), depths.unsigned)
    labels = np.empty(len(scores), bool)

    def pack(part: slice) -> None:
        key = depths.encode(scores[part])
        key += key
        np.bitwise_or(key, positive[part], out=keys[part])

    def unpack(part: slice) -> None:
        own = keys[part]
        np.bitwise_and(own.astype(np.uint8), 1, out=labels[part].view(np.uint8))
        own >>= 1
        depths.decode_in_place(own)

    parallel.over_blocks(pack, len(keys))
    sort(keys)
    parallel.over_blocks(unpack, len(keys))
    return keys.view(scores.dtype), labels


def is_sorted(scores: Array, groups: Segments) -> bool:
    """Whether each group's scores are from high to low already. Shuffled ones show at a glance."""
    first = scores[: min(8, int(groups.ends[0]))].tolist() if len(scores) else []
    if any(map(lt, first, first[1:])):
        return False
    if len(scores) > 64 and _out_of_order(scores[:64], groups.offsets[: groups.offsets.searchsorted(64)]).any():
        return False
    return not _out_of_order(scores, groups.offsets).any()


def _out_of_order(scores: Array, starts: Array, rising: bool = False) -> Array:
    """Where a score should come before the previous one in its group."""
    misplaced = np.zeros(len(scores) + 1, bool)
    (np.less if rising else np.greater)(scores[1:], scores[:-1], out=misplaced[1:-1])
    misplaced[starts] = False
    return misplaced


def argsort(
    scores: Array, groups: Segments, *, rising: bool = False, among: Array | None = None, late: Array | None = None
) -> tuple[Array, Array]:
    """The order that puts each group's scores from high to low (or `rising`), and the scores in that order.

    Ties keep their order, but that rows marked `late` follow the others. With `among`, only those rows are listed.
    A key is the group, as many leading bits of the score as fit, any mark, and the row.
    """
    if len(scores) == 0:
        return np.empty(0, np.int64), scores
    scores = scores.view(np.uint8) if scores.dtype == bool else scores
    depths = _Depths(scores, rising)
    row_bits, group_bits = (len(scores) - 1).bit_length(), (len(groups) - 1).bit_length()
    low_bits = row_bits + (late is not None)
    score_bits = min(depths.bits, _KEY_BITS - low_bits - group_bits)
    lost_bits = depths.bits - score_bits
    width: Any = np.uint32 if group_bits + score_bits + low_bits <= 32 else np.uint64
    keys, last_key = np.empty(len(scores), width), (1 << group_bits + score_bits + low_bits) - 1

    def pack(part: slice) -> None:
        key = depths.encode(scores[part]).astype(width, copy=False)
        if lost_bits:
            key >>= lost_bits
        key <<= low_bits
        key = np.bitwise_or(key, np.arange(part.start, part.stop, dtype=width), out=keys[part])
        if group_bits:
            block = groups.block(part)
            key |= block.groups.broadcast(
                np.arange(block.which.start, block.which.stop, dtype=width) << score_bits + low_bits
            )
        if late is not None:
            key |= late[part].astype(width) << row_bits
        if among is not None:
            key |= (among[part].astype(width) - 1) & last_key  # so that the rows left out sort last

    parallel.over_blocks(pack, len(keys))
    sort(keys)
    if among is not None:
        groups = Segments.of_sizes(groups.count(among))
        keys = keys[: groups.length].copy()
    # One of the two results takes over the keys' memory.
    if scores.itemsize == keys.itemsize:
        order, ordered = np.empty(len(keys), index_type(len(scores))), keys.view(scores.dtype)
    else:
        order, ordered = keys.view(f"i{keys.itemsize}"), np.empty(len(keys), scores.dtype)

    def unpack(part: slice) -> None:
        rows = (keys[part] & (1 << row_bits) - 1).view(f"i{keys.itemsize}")
        if lost_bits:
            scores.take(rows, out=ordered[part], mode="clip")
        else:
            keys[part] >>= low_bits
            whole_depths = ordered[part].view(depths.unsigned)
            np.bitwise_and(keys[part], (1 << score_bits) - 1, out=whole_depths, casting="unsafe")
            depths.decode_in_place(whole_depths)
        order[part] = rows

    parallel.over_blocks(unpack, len(keys))
    if lost_bits:
        _repair(order, ordered, groups, depths, lost_bits)
    return order, ordered


def _repair(order: Array, ordered: Array, groups: Segments, depths: _Depths, lost_bits: int) -> None:
    """Put right, in place, the scores so close that their keys could not tell them apart."""
    misplaced = _out_of_order(ordered, groups.offsets, depths.rising)
    if not misplaced.any():
        return
    # Leading bits rise within each group, so bisection finds the rows that share them.
    faults = np.flatnonzero(misplaced)
    owners = np.searchsorted(groups.offsets, faults, "right") - 1
    shared = depths.encode(ordered[faults]) >> lost_bits

    def edge(inside: Array, outside: Array) -> Array:
        while (unsettled := np.abs(outside - inside) > 1).any():
            middle = np.where(unsettled, (inside + outside) // 2, inside)
            is_alike = depths.encode(ordered[middle]) >> lost_bits == shared
            inside, outside = np.where(is_alike, middle, inside), np.where(is_alike, outside, middle)
        return inside

    is_first = np.append(True, (shared[1:] != shared[:-1]) | (owners[1:] != owners[:-1]))
    faults, owners, shared = faults[is_first], owners[is_first], shared[is_first]
    firsts = edge(faults, groups.starts[owners] - 1)
    runs = Segments.of_sizes(edge(faults, groups.ends[owners]) + 1 - firsts)
    places = runs.indices_from(firsts)
    sources = places[np.lexsort((depths.encode(ordered[places]), runs.owners()))]
    order[places] = order[sources]
    ordered[places] = ordered[sources]


def sort(keys: Array) -> None:
    """Sort unsigned keys of up to `_KEY_BITS` in place: split about the median until each thread has a piece."""

    def sort_piece(piece: Array) -> None:
        if piece.itemsize < 8 or len(piece) < 2048:
            piece.sort()
            return
        piece += _AS_FLOAT
        piece.view(float).sort()
        piece -= _AS_FLOAT

    pieces = [keys]
    while len(pieces[0]) > parallel.block() and len(pieces) < parallel.threads():
        parallel.each(lambda piece: piece.partition(len(piece) // 2), pieces)
        pieces = [half for piece in pieces for half in np.split(piece, [len(piece) // 2])]
    parallel.each(sort_piece, pieces)
