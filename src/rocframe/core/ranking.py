"""From a sample's rows to its tally: sort once, then count cache-sized blocks on demand."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from rocframe.core import ordering, parallel, stand_in_ranks
from rocframe.core.arrays import Array, count_type, index_type
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Entries, LocalTallies, Tally

_GOLDEN_RATIO = 0x9E3779B97F4A7C15
"""The multiplier of Fibonacci hashing (Knuth, TAOCP 6.4)."""


@dataclass
class _Block:
    """Sorted rows: those of several whole groups, or one score range of one group."""

    sample: Sample
    rows: Array | None
    """Where each row stood before sorting, where that was asked for."""
    place: slice
    merge: bool
    kept: Entries | None = None
    are_rows: bool = False
    """Whether each row is known to be an entry of its own, which spares later passes the search for ties."""

    def __len__(self) -> int:
        return len(self.sample.score if self.kept is None else self.kept)

    def class_weights(self) -> Array:
        sample = self.sample
        return (
            sample.class_rows()
            if sample.weights is None
            else sample.class_sums(lambda rows: sample.weight_power(1, rows))
        )

    def entries(self) -> Entries:
        if self.kept is not None:
            return self.kept
        entries = self._count()
        is_narrow = self.sample.is_plain and (self.merge or self.are_rows)
        if is_narrow or len(entries.scores) <= parallel.block() // 8:  # they take little room
            self.kept = entries
        return entries

    def boundaries(self) -> Array:
        """Where each entry begins, as in `Segments.changes`."""
        groups = self.sample.groups
        boundary = groups.changes(self.sample.score)
        if not (self.merge and self.sample.is_plain):  # summing the weights of short runs costs more than it saves
            return boundary
        needed = groups.changes(self.sample.positive)
        if (needed > boundary).any():  # a tie may hold both classes, so it stands alone
            needed[1:-1] |= ~(boundary[:-2] & boundary[2:])
            needed &= boundary
        return needed

    def _count(self) -> Entries:
        sample = self.sample
        runs = groups = sample.groups
        if not (are_rows := self.are_rows):
            runs, groups = groups.split(boundary := self.boundaries())
            are_rows = self.are_rows = len(runs) == runs.length

        def powers(power: int) -> tuple[Array, Array]:
            pos, neg = sample.by_class(sample.weight_power(power))
            return (pos, neg) if are_rows else (_sums(pos, runs, boundary), _sums(neg, runs, boundary))

        if not sample.is_plain:
            pos, neg = powers(1)
        elif are_rows:
            pos, neg = sample.positive.view(np.int8), (~sample.positive).view(np.int8)
        else:
            pos, neg = _class_rows(sample.positive, runs, boundary)
        scores = sample.score if are_rows else sample.score.take(runs.starts)
        return Entries(scores, pos, neg, groups, None if sample.weights is None else powers)


def _sums(values: Array, runs: Segments, boundary: Array) -> Array:
    """`runs.sum`, which is slow where most runs are one row."""
    if len(runs) < 0.75 * runs.length:
        return runs.sum(values)
    sums, further = values.take(runs.starts), (~boundary).nonzero()[0]
    np.add.at(sums, further - np.arange(1, len(further) + 1), values.take(further))
    return sums


def _class_rows(positive: Array, runs: Segments, boundary: Array) -> tuple[Array, Array]:
    """Each run's positives and negatives. Most runs keep their first row's class, and are put right where not."""
    sizes = runs.sizes
    sizes = sizes.astype(count_type(sizes.max()))
    flips = ((positive[1:] != positive[:-1]) > boundary[1:-1]).nonzero()[0] + 1
    if len(flips) > runs.length // 32:
        pos = runs.count(positive).astype(sizes.dtype)
        return pos, sizes - pos
    pos = sizes * positive.take(runs.starts)
    if len(flips):
        owners = runs.offsets.searchsorted(flips) - 1
        np.add.at(pos, owners, ((runs.ends[owners] - flips) * np.where(positive[flips], 1, -1)).astype(pos.dtype))
    return pos, sizes - pos


class Ranking(LocalTallies):
    """The tally of a sample.

    With `trace`, values of its entries can be carried back to the rows. With `merge`, neighbouring scores
    of one class may share an entry, which shortens the tally and keeps the shape of the ROC curve. Ranks may then
    stand in for the scores.
    """

    def __init__(self, sample: Sample, *, trace: bool = False, merge: bool = False) -> None:
        self.sample, censoring = sample, sample.censoring
        ranked = Sample(sample.score, sample.positive, sample.groups, sample.weights, sample.counts)

        # Merging about halves the entries.
        size = parallel.block() if merge and sample.is_plain else parallel.block() // 2

        def blocks(batch: slice) -> list[_Block]:
            part, span, among = ranked[batch], ranked.groups.span(batch), None
            if censoring is not None:
                weights = parallel.fill(
                    lambda own: sample.full_weights(slice(span.start + own.start, span.start + own.stop)),
                    len(part.score),
                )
                part, among = replace(part, weights=weights), censoring.is_weighed[span]
            part, rows = sorted_rows(part, trace, among, merge)
            if rows is not None and span.start:
                rows = rows + index_type(span.stop)(span.start)
            if len(part.groups) != 1 or len(part.score) <= size:
                return [_Block(part, rows, batch, merge)]
            part = replace(part, groups=_score_ranges(part.score, size))
            ranges = (slice(number, number + 1) for number in range(len(part.groups)))
            return [
                _Block(part[each], None if rows is None else rows[part.groups.span(each)], batch, merge)
                for each in ranges
            ]

        batches = ranked.groups.batches(size)
        spans = map(ranked.groups.span, batches)
        is_large = [rows.stop - rows.start > 4 * parallel.block() for rows in spans]
        self._blocks = [block for some in parallel.each_by_size(blocks, batches, is_large) for block in some]
        super().__init__(self._blocks, [block.place for block in self._blocks])

    def at_rows(self, of_entries: Callable[[Tally], tuple[Array, Array]], dtype: DTypeLike = float) -> Array:
        """For each row, the value of its entry: the first of the pair if it is positive, else the second.

        Rows that censoring leaves without weight get 0.
        """
        values: Array = (np.empty if self.sample.follow_up is None else np.zeros)(len(self.sample.score), dtype)

        def fill(tally: Tally) -> None:
            block = self._blocks[tally.number]
            assert block.rows is not None
            pos, neg = of_entries(tally)
            entries = (
                block.sample.groups.split(block.boundaries())[0].owners()
                if len(pos) < len(block.rows)
                else np.arange(len(pos))
            )
            if pos is not neg:
                entries += len(pos) * block.sample.positive
                neg = np.concatenate([neg, pos])
            values[block.rows.astype(np.intp, copy=False)] = neg.take(entries)

        self.map(fill)
        return values


class Unranked(LocalTallies):
    """Stands in for the tally of a sample, for statistics that read its rows and need no sort."""

    def __init__(self, sample: Sample, is_traced: bool) -> None:
        self.sample, self.is_traced, count = sample, is_traced, len(sample.groups)
        pos, neg = sample.class_sums(lambda rows: sample.weight_power(1, rows))
        super().__init__([Entries(np.zeros(count), pos, neg, Segments.equal(count, 1), None)])


def sorted_rows(
    part: Sample, trace: bool, among: Array | None = None, needs_only_order: bool = False
) -> tuple[Sample, Array | None]:
    """Each group (or its rows `among`) from high scores to low; and with `trace`, where each row came from."""
    if among is None and ordering.is_sorted(part.score, part.groups):
        return part, np.arange(len(part.score), dtype=index_type(len(part.score))) if trace else None
    if part.is_plain and not trace:
        is_alone = len(part.groups) == 1
        needs_only_order &= not (is_alone and part.score.itemsize <= 4)  # those are short keys already
        if needs_only_order and (found := stand_in_ranks.sort_labels(part.score, part.positive, part.groups)):
            return Sample(*found, part.groups), None
        if is_alone:
            if (counted := _as_counts(part)) is None:
                return Sample(*ordering.sort_labelled(part.score, part.positive), part.groups), None
            part = counted
    order, score = ordering.argsort(part.score, part.groups, among=among)
    groups = part.groups if among is None else Segments.of_sizes(part.groups.count(among))
    weights, counts = (None if each is None else parallel.take(each, order) for each in (part.weights, part.counts))
    return Sample(score, parallel.take(part.positive, order), groups, weights, counts), order if trace else None


def _as_counts(group: Sample) -> Sample | None:
    """The same rows as counts, if a sample shows that there are few scores. Those are counted in a hash table."""
    scores, bits = group.score, (parallel.block() // 4).bit_length() - 1
    as_bits = f"u{scores.itemsize}"
    if len(scores) <= 4 * parallel.block():
        return None
    some = scores[:: 16 * len(scores) // parallel.block()]
    if len(common := np.unique(some)) >= len(some) // 4:
        return None

    def buckets_of(values: Array) -> Array:
        buckets: Array = np.multiply(values.view(as_bits), _GOLDEN_RATIO, dtype=np.uint64)
        buckets >>= 64 - bits
        return buckets.view(np.int64)

    table = np.full(1 << bits, common[0])
    table[buckets_of(common)] = common

    def counted(rows: slice) -> tuple[Array, Array]:
        """The rows by bucket and class; and the strays, whose score is not their bucket's."""
        cells = buckets_of(scores[rows])
        strays = (table.take(cells).view(as_bits) != scores[rows].view(as_bits)).nonzero()[0]
        cells += cells
        cells += group.positive[rows]
        cells[strays] = 2 * len(table)
        return np.bincount(cells, minlength=2 * len(table) + 1).take(taken), strays + rows.start

    taken = (2 * np.unique(buckets_of(common))[:, None] + [0, 1]).ravel()
    counts, strays = zip(*parallel.over_blocks(counted, len(scores)), strict=True)
    rest = np.concatenate(strays)
    return Sample(
        np.concatenate([table[taken // 2], scores.take(rest)]),
        np.concatenate([taken % 2 == 1, group.positive.take(rest)]),
        Segments.whole(len(taken) + len(rest)),
        counts=(times := np.concatenate([sum(counts), np.ones(len(rest), np.int64)])),
    ).filter(times > 0)


def _score_ranges(descending: Array, size: int) -> Segments:
    """Cut about every `size` scores, and never between tied scores."""
    cuts = [0]
    while cuts[-1] + size < len(descending):
        start = cuts[-1] + size
        last = descending[start - 1]
        if descending[start] == last:
            start = bisect_left(descending, True, start, key=last.__gt__)
        cuts.append(start)
    if cuts[-1] < len(descending):
        cuts.append(len(descending))
    return Segments(np.array(cuts))
