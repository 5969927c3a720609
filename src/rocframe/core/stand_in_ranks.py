"""The order of the labels alone, for what depends only on the shape of the ROC curve.

Keys of 32 bits sort twice as fast as those of 64. So each score is rounded to one of 2^31 slots, which keeps their
order, and the slots are sorted with their labels. The order within a slot matters only if it holds both classes. The
few rows of such slots are looked up again, and put right by their exact scores.
"""

from math import isfinite, isqrt
from operator import methodcaller

import numpy as np

from rocframe.core import ordering, parallel
from rocframe.core.arrays import Array
from rocframe.core.segments import Segments

_SLOTS = 2**31
_MOST_MIXED = 1 / 32
"""Mixed slots for each row, beyond which it is quicker to sort the exact scores."""


def sort_labels(
    scores: Array, positive: Array, groups: Segments, owners: Array | None = None
) -> tuple[Array, Array] | None:
    """Falling ranks, and each group's labels from its high scores to its low; or None if many scores are close.

    A positive and a negative share a rank only if their scores are tied. With `owners`, which has each row's group,
    the rows may come in any order.
    """
    is_long = parallel.block() // 8 <= len(scores) < _SLOTS // 16
    if not is_long or (copies := _keys(scores, positive, groups, owners)) is None:
        return None
    keys, ordered = copies
    ordering.sort(ordered)
    labels = np.empty(len(scores), bool)

    def mixed_slots(part: slice) -> Array:
        np.bitwise_and(ordered[part].astype(np.uint8), 1, out=labels[part].view(np.uint8))
        own = ordered[part.start : part.stop + 1]
        return np.asarray(own.take((own[1:] ^ own[:-1] == 1).nonzero()[0]) >> 1)

    mixed = np.concatenate(parallel.over_blocks(mixed_slots, len(keys)))
    if len(mixed) > _MOST_MIXED * len(scores) + 8:
        return None
    rows = _rows_in(mixed, keys)
    slots, ranks = keys.take(rows) >> 1 << 1, keys.view(np.int32)
    parallel.over_blocks(
        lambda part: ranks.__setitem__(part, np.arange(-part.start, -part.stop, -1, dtype=np.int32)), len(ranks)
    )
    if len(rows):
        by_slot, slots = ordering.argsort(slots, Segments.whole(len(rows)), rising=True)
        rows, in_slot = rows.take(by_slot), Segments.whole(len(rows)).runs(slots)[0]
        order, exact = ordering.argsort(scores.take(rows), in_slot)
        places, tied = in_slot.indices_from(ordered.searchsorted(slots.take(in_slot.starts))), in_slot.runs(exact)[0]
        labels[places], ranks[places] = positive.take(rows.take(order)), -tied.broadcast(places.take(tied.starts))
    return ranks, labels


def _keys(scores: Array, positive: Array, groups: Segments, owners: Array | None) -> tuple[Array, Array] | None:
    """Each row's slot and label, twice. A sample of the scores sets the scale, and shows any crowding."""
    some = np.sort(scores[:: max(isqrt(len(scores)) // 8, 1)].astype(float))
    some = some[np.isfinite(some)]
    width = float(some[-1]) - float(some[0]) if len(some) else 0
    if not (width > 1e-290 and isfinite(top := float(some[-1]) + width / 8) and isfinite(2 * width)):
        return None
    span = 1.25 * width
    # If every row shared its slot with another, a sample of this size would hold about 32 such pairs.
    if np.count_nonzero(np.diff(some) < span / _SLOTS) > 8:
        return None
    # Each group has slots in proportion to its rows.
    firsts = (groups.offsets * (_SLOTS // len(scores))).astype(np.uint32)
    scales = (np.diff(firsts) - 1.0) / span
    keys, copy = np.empty(len(scores), np.uint32), np.empty(len(scores), np.uint32)

    def pack(part: slice) -> None:
        of_rows = groups.block(part).broadcast if owners is None else methodcaller("take", owners[part].astype(np.intp))
        depths = np.subtract(top, scores[part], dtype=float)
        depths.clip(0, span, out=depths)
        depths *= of_rows(scales)
        key = depths.astype(np.int32).view(np.uint32)
        if len(groups) > 1:
            key += of_rows(firsts)
        key += key
        copy[part] = np.bitwise_or(key, positive[part], out=keys[part])

    with np.errstate(over="ignore"):
        parallel.over_blocks(pack, len(keys))
    return keys, copy


def _rows_in(slots: Array, keys: Array) -> Array:
    """The rows of some slots, and of the very few other slots that share both their low and their middle bits."""
    if len(slots) == 0:
        return np.empty(0, np.intp)
    size = 1 << min(len(slots).bit_length() + 6, 19)
    by_low_bits, by_middle_bits = np.zeros((2, size), bool)
    by_low_bits[slots & size - 1] = by_middle_bits[slots >> 8 & size - 1] = True

    def find(part: slice) -> Array:
        cells = keys[part] >> 1
        cells &= size - 1
        found: Array = by_low_bits.take(cells).nonzero()[0] + part.start
        return found.compress(by_middle_bits.take(keys.take(found) >> 9 & size - 1))

    return np.concatenate(parallel.over_blocks(find, len(keys)))
