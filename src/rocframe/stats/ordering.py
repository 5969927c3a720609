"""Sorting scores from high to low. Every bit trick of the library is in this file.

NumPy sorts integers several times faster than it argsorts. So scores become order-keeping unsigned
integers, and what must travel with a score (its label, or its row) is packed into the low bits.
"""

import numpy as np

from rocframe.stats import parallel
from rocframe.stats.arrays import Array
from rocframe.stats.segments import Segments


class _Depths:
    """Maps scores to their distance below the highest one, in representable steps, and back.

    A float's bits order like its magnitude. Scores of both signs would need all those bits, so the
    unused magnitudes between zero and the smallest one present (`gap`) are closed up.
    """

    def __init__(self, scores: Array) -> None:
        self.dtype = scores.dtype
        self.signed = np.dtype(f"i{scores.itemsize}")
        self.unsigned = np.dtype(f"u{scores.itemsize}")
        self.magnitude_bits = np.iinfo(self.signed).max
        lows, highs, gaps = zip(
            *parallel.over_blocks(lambda part: self._extent(scores[part]), len(scores)), strict=True
        )
        ends = np.array([max(highs), min(lows)], self.dtype)
        self.has_negative_floats = self.dtype.kind == "f" and ends[1] < 0
        self.gap = min(gaps)
        self.top = self._steps(ends)[0]
        self.bits = int(self.encode(ends)[1]).bit_length()

    def _extent(self, scores: Array) -> tuple[float, float, int]:
        low, high = scores.min(), scores.max()
        if self.dtype.kind != "f":
            return low, high, 0
        magnitudes = np.array([low], self.dtype) if low > 0 else scores
        # Subtracting one wraps the zeros round to the top, out of the minimum's way.
        below = magnitudes.view(self.unsigned) - 1
        below &= self.magnitude_bits
        return low, high, int(below.min())

    def _steps(self, scores: Array) -> Array:
        """A fresh array of integers that rise with the scores, modulo their width."""
        bits = scores.view(self.signed)
        if self.dtype.kind != "f":
            return bits.copy()
        steps: Array = bits & self.magnitude_bits  # -0.0 becomes 0.0
        if self.has_negative_floats:
            steps -= self.gap
            np.maximum(steps, 0, out=steps)
            sign = bits >> (8 * self.signed.itemsize - 1)
            steps ^= sign
            steps -= sign
        return steps

    def encode(self, scores: Array) -> Array:
        steps = self._steps(scores)
        depths: Array = np.subtract(self.top, steps, out=steps)
        return depths.view(self.unsigned)

    def decode_in_place(self, depths: Array) -> None:
        steps = depths.view(self.signed)
        np.subtract(self.top, steps, out=steps)
        if self.has_negative_floats:
            sign = steps & ~self.magnitude_bits
            nonzero = steps != 0
            np.abs(steps, out=steps)
            steps += self.gap
            steps *= nonzero
            steps |= sign


def sort_labelled(scores: Array, positive: Array) -> tuple[Array, Array]:
    """The scores from high to low, and their labels in the same order."""
    if len(scores) == 0:
        return scores, positive
    depths = _Depths(scores)
    if depths.bits == 8 * scores.itemsize:
        order, ordered = argsort(scores, Segments.whole(len(scores)))
        return ordered, parallel.take(positive, order)
    keys = np.empty(len(scores), depths.unsigned)
    labels = np.empty(len(scores), bool)

    def pack(part: slice) -> None:
        np.left_shift(depths.encode(scores[part]), 1, out=keys[part])
        keys[part] |= positive[part]

    def unpack(part: slice) -> None:
        np.bitwise_and(keys[part].astype(np.uint8), 1, out=labels[part].view(np.uint8))
        keys[part] >>= 1
        depths.decode_in_place(keys[part])

    parallel.over_blocks(pack, len(keys))
    _sort(keys)
    parallel.over_blocks(unpack, len(keys))
    return keys.view(scores.dtype), labels


def argsort(scores: Array, groups: Segments) -> tuple[Array, Array]:
    """The order that puts each group's scores from high to low (ties by row), and the scores in that order.

    A key is the group, as many leading bits of the score as fit, and the row.
    """
    if len(scores) == 0:
        return np.empty(0, np.int64), scores
    depths = _Depths(scores)
    row_bits = (len(scores) - 1).bit_length()
    score_bits = min(depths.bits, 64 - row_bits - (len(groups) - 1).bit_length())
    if len(groups) > 1:
        keys = groups.spread(np.arange(len(groups), dtype=np.uint64) << (score_bits + row_bits))
    else:
        keys = np.zeros(len(scores), np.uint64)

    def pack(part: slice) -> None:
        key = depths.encode(scores[part]).astype(np.uint64, copy=False)
        key >>= depths.bits - score_bits
        key <<= row_bits
        key |= np.arange(part.start, part.stop, dtype=np.uint64)
        keys[part] |= key

    parallel.over_blocks(pack, len(keys))
    _sort(keys)
    keys &= (1 << row_bits) - 1
    order = keys.view(np.int64)
    ordered = parallel.take(scores, order)
    if score_bits < depths.bits:
        _repair(order, ordered, groups, depths, depths.bits - score_bits)
    return order, ordered


def _repair(order: Array, ordered: Array, groups: Segments, depths: _Depths, lost_bits: int) -> None:
    """Put right, in place, the scores so close that their keys could not tell them apart."""
    misplaced = np.zeros(len(order) + 1, bool)
    np.greater(ordered[1:], ordered[:-1], out=misplaced[1:-1])
    misplaced[groups.offsets] = False
    if not misplaced.any():
        return
    leading = np.empty(len(order), depths.unsigned)
    parallel.over_blocks(
        lambda part: np.right_shift(depths.encode(ordered[part]), lost_bits, out=leading[part]), len(order)
    )
    alike, _ = groups.runs(leading)
    faulty = np.unique(np.searchsorted(alike.offsets, np.flatnonzero(misplaced), "right") - 1)
    runs = Segments.of_sizes(alike.ends[faulty] - alike.starts[faulty])
    places = runs.indices_from(alike.starts[faulty])
    sources = places[np.lexsort((depths.encode(ordered[places]), runs.owners()))]
    order[places] = order[sources]
    ordered[places] = ordered[sources]


def _sort(keys: Array) -> None:
    """Sort in place: split about the median until each thread has a piece."""
    pieces = [keys]
    while len(pieces) < parallel.threads() and len(pieces[0]) > parallel.BLOCK:
        parallel.each(lambda piece: piece.partition(len(piece) // 2), pieces)
        pieces = [half for piece in pieces for half in np.split(piece, [len(piece) // 2])]
    parallel.each(np.ndarray.sort, pieces)
