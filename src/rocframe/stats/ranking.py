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

    def _count(self) -> Entries:
        sample = self.sample
        ties, groups = sample.groups.runs(sample.score)
        distinct = len(ties) == ties.length

        def tallied(values: Array) -> tuple[Array, Array]:
            pos, neg = sample.by_class(values)
            return (pos, neg) if distinct else (ties.sum(pos), ties.sum(neg))

        if sample.weights is not None:
            (pos, neg), squares = tallied(sample.mass()), tallied(sample.mass(2))
        elif sample.counts is not None:
            (pos, neg), squares = tallied(sample.counts), None
        else:
            pos = sample.positive.astype(np.int64) if distinct else ties.count(sample.positive)
            neg, squares = (1 if distinct else ties.sizes) - pos, None
        scores = sample.score if distinct else sample.score.take(ties.starts)
        return Entries(scores, pos, neg, squares, groups)


class Ranking(Tallies):
    """The tally of a sample. With `trace`, values of its entries can be carried back to the rows."""

    def __init__(self, sample: Sample, *, trace: bool) -> None:
        self.sample = sample
        batches = sample.groups.batches(parallel.BLOCK // 2)
        is_large = [sample.groups[batch].length > 4 * parallel.BLOCK for batch in batches]
        of_batches = parallel.each_by_size(partial(_sorted_blocks, sample, trace), batches, is_large)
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
                ties, _ = block.sample.groups.runs(block.sample.score)
                pos, neg = ties.spread(pos), ties.spread(neg)
            values[block.rows] = np.where(block.sample.positive, pos, neg)

        self.map(fill)
        return values


def _sorted_blocks(sample: Sample, trace: bool, batch: slice) -> list[_Block]:
    part = sample[batch]
    rows = None
    if trace or len(part.groups) != 1 or part.weights is not None or part.counts is not None:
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
    if len(part.groups) != 1:
        return [_Block(Sample(score, positive, weights, counts, None, part.groups), rows, batch)]
    ranges = _score_ranges(score)
    ordered = Sample(score, positive, weights, counts, None, ranges)
    return [
        _Block(ordered[which], None if rows is None else rows[ranges.span(which)], batch)
        for which in map(slice, range(len(ranges)), range(1, len(ranges) + 1))
    ]


def _score_ranges(descending: Array) -> Segments:
    """Cut about every block, and never between tied scores."""
    cuts = [0]
    while cuts[-1] + parallel.BLOCK < len(descending):
        start = cuts[-1] + parallel.BLOCK
        last = descending[start - 1]
        if descending[start] == last:
            start = bisect_left(descending, True, start, key=last.__gt__)
        cuts.append(start)
    if len(cuts) == 1 or cuts[-1] < len(descending):
        cuts.append(len(descending))
    return Segments(np.array(cuts))
