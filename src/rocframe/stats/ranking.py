"""From a sample's rows to its tally: sort once, then count cache-sized blocks on demand."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rocframe.stats import ordering, parallel
from rocframe.stats.arrays import Array
from rocframe.stats.sample import Sample
from rocframe.stats.segments import Segments
from rocframe.stats.tally import Entries, Tallies, Tally


@dataclass
class _Block:
    """Sorted rows: those of several whole groups, or one score range of one group."""

    sample: Sample
    rows: Array | None
    """Where each row stood before sorting, where that was asked for."""
    place: slice
    merge: bool
    kept: Entries | None = None

    def class_weights(self) -> Array:
        sample = self.sample
        if sample.weights is None:
            return sample.class_rows()
        return np.array([sample.groups.sum(mass) for mass in sample.by_class(sample.mass())])

    def entries(self) -> Entries:
        if self.kept is not None:
            return self.kept
        entries = self._count()
        if len(entries.scores) <= parallel.BLOCK // 8:
            self.kept = entries
        return entries

    def runs(self) -> tuple[Segments, Segments]:
        """The rows of each entry, and the entries of each group."""
        groups = self.sample.groups
        boundary = groups.changes(self.sample.score)
        if self.merge:
            needed = groups.changes(self.sample.positive)
            needed[1:-1] |= ~(boundary[:-2] & boundary[2:])  # a tie may hold both classes, so it stands alone
            boundary &= needed
        return groups.split(boundary)

    def _count(self) -> Entries:
        sample = self.sample
        runs, groups = self.runs()
        are_rows = len(runs) == runs.length

        def tallied(values: Array) -> tuple[Array, Array]:
            pos, neg = sample.by_class(values)
            return (pos, neg) if are_rows else (runs.sum(pos), runs.sum(neg))

        if sample.weights is not None:
            pos, neg = tallied(sample.mass())
        elif sample.counts is not None:
            pos, neg = tallied(sample.counts)
        else:
            pos = sample.positive.astype(np.int64) if are_rows else runs.count(sample.positive)
            neg = (1 if are_rows else runs.sizes) - pos
        scores = sample.score if are_rows else sample.score.take(runs.starts)
        return Entries(scores, pos, neg, None if sample.weights is None else lambda: tallied(sample.mass(2)), groups)


class Ranking(Tallies):
    """The tally of a sample.

    With `trace`, values of its entries can be carried back to the rows. With `merge`, neighbouring scores
    of one class may share an entry, which shortens the tally and keeps the shape of the ROC curve.
    """

    def __init__(self, sample: Sample, *, trace: bool = False, merge: bool = False) -> None:
        self.sample = sample
        merge &= sample.weights is None and sample.counts is None  # summing short runs costs more than it saves
        batches = sample.groups.batches(parallel.BLOCK // 2)
        is_large = [(rows := sample.groups.span(batch)).stop - rows.start > 4 * parallel.BLOCK for batch in batches]
        of_batches = parallel.each_by_size(partial(_sorted_blocks, sample, trace, merge), batches, is_large)
        self._blocks = [block for blocks in of_batches for block in blocks]
        super().__init__(self._blocks, [block.place for block in self._blocks])

    def at_rows(self, of_entries: Callable[[Tally], tuple[Array, Array]]) -> Array:
        """For each row, the value of its entry: the first of the pair if it is positive, else the second."""
        values = np.empty(len(self.sample.score))

        def fill(tally: Tally) -> None:
            block = self._blocks[tally.number]
            assert block.rows is not None
            pos, neg = of_entries(tally)
            if len(tally.scores) < len(block.rows):
                runs, _ = block.runs()
                pos, neg = runs.spread(pos), runs.spread(neg)
            values[block.rows] = np.where(block.sample.positive, pos, neg)

        self.map(fill)
        return values


def _sorted_blocks(sample: Sample, trace: bool, merge: bool, batch: slice) -> list[_Block]:
    part = sample[batch]
    rows = None
    is_plain = not trace and len(part.groups) == 1 and part.weights is None and part.counts is None
    if is_plain and _has_few_scores(part.score):
        part, is_plain, merge = _condensed(part), False, False
    if not is_plain:
        order, score = ordering.argsort(part.score, part.groups)
        positive, weights, counts = (
            None if values is None else parallel.take(values, order)
            for values in (part.positive, part.weights, part.counts)
        )
        assert positive is not None
        if trace:
            rows = np.add(order, sample.groups.span(batch).start, out=order)
    else:
        (score, positive), weights, counts = ordering.sort_labelled(part.score, part.positive), None, None
    if len(part.groups) != 1 or len(score) <= parallel.BLOCK:
        return [_Block(Sample(score, positive, weights, counts, None, part.groups), rows, batch, merge)]
    ranges = _score_ranges(score)
    ordered = Sample(score, positive, weights, counts, None, ranges)
    return [
        _Block(ordered[which], None if rows is None else rows[ranges.span(which)], batch, merge)
        for which in map(slice, range(len(ranges)), range(1, len(ranges) + 1))
    ]


def _has_few_scores(scores: Array) -> bool:
    if len(scores) <= 4 * parallel.BLOCK:
        return False
    sample = scores[:: 16 * len(scores) // parallel.BLOCK]
    return len(np.unique(sample)) < len(sample) // 4


def _condensed(group: Sample) -> Sample:
    """The same rows as counts, tallied block by block: with few distinct scores, nothing leaves the cache."""

    def tallied(rows: slice) -> Entries:
        score, positive = ordering.sort_labelled(group.score[rows], group.positive[rows])
        block = Sample(score, positive, None, None, None, Segments.whole(len(score)))
        return _Block(block, None, slice(0, 1), merge=False).entries()

    parts = parallel.over_blocks(tallied, len(group.score))
    scores = np.tile(np.concatenate([part.scores for part in parts]), 2)
    counts = np.concatenate([part.pos for part in parts] + [part.neg for part in parts])
    positive = np.arange(len(scores)) < len(scores) // 2
    return Sample(scores, positive, None, counts, None, Segments.whole(len(scores))).filter(counts > 0)


def _score_ranges(descending: Array) -> Segments:
    """Cut about every block, and never between tied scores."""
    cuts = [0]
    while cuts[-1] + parallel.BLOCK < len(descending):
        start = cuts[-1] + parallel.BLOCK
        last = descending[start - 1]
        if descending[start] == last:
            start = bisect_left(descending, True, start, key=last.__gt__)
        cuts.append(start)
    if cuts[-1] < len(descending):
        cuts.append(len(descending))
    return Segments(np.array(cuts))
