"""Sorting rows across a cluster: into ranges of groups and, within a large group, of scores."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.ordering import reversed_scores
from rocframe.core.ranking import sorted_rows
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments

RANGE_ROWS = 2_000_000
"""The rows in one range, which is what a worker's thread holds at a time."""

Packed: TypeAlias = dict[Hashable, Any]
"""Rows as plain arrays, whose size a scheduler can tell, so that it can spill them to disk."""
_OWN = ("score", "positive", "weights", "counts")


def range_count(rows: int, n_parts: int) -> int:
    """Few rows still take a few ranges, so that several workers have a share."""
    return max(-(-rows // RANGE_ROWS), min(n_parts, 4))


def pack(sample: Sample, rows: slice) -> Packed | None:
    if rows.stop == rows.start:
        return None
    own: Packed = {name: getattr(sample, name) for name in _OWN}
    block = sample.groups.block(rows)
    columns: Packed = {name: values[rows] for name, values in {**own, **sample.columns}.items() if values is not None}
    filled = np.flatnonzero(block.groups.sizes)
    return columns | {"groups": np.array([filled + block.which.start, block.groups.sizes[filled]])}


def unpack(parcels: Sequence[Packed], n_groups: int, dtype: Any) -> Sample:
    """The rows of some parcels, group by group. Without any, the scores still have their `dtype`."""
    if not parcels:
        return Sample(np.empty(0, dtype), np.empty(0, bool), Segments.equal(n_groups, 0))

    def joined(name: Hashable) -> Array:
        # Tied rows may have been counted in some parcels only.
        parts = [each[name] if name in each else np.ones(len(each["score"]), np.int64) for each in parcels]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    columns = {name: joined(name) for name in {name: 0 for each in parcels for name in each} if name != "groups"}
    score, positive = columns.pop("score"), columns.pop("positive")
    owners, sizes = np.hstack([each["groups"] for each in parcels])
    groups = Segments.of_sizes(np.bincount(owners, sizes, n_groups).astype(np.int64))
    sample = Sample(score, positive, groups, columns.pop("weights", None), columns.pop("counts", None), columns=columns)
    if (owners[1:] >= owners[:-1]).all():
        return sample
    order = np.argsort(owners, kind="stable")
    return sample.take(Segments.of_sizes(sizes[order]).indices_from(Segments.of_sizes(sizes).starts[order]), groups)


def in_order(sample: Sample) -> Sample:
    """Each group from high scores to low."""
    if len(sample.score) == 0:
        return sample
    return sample.ranked()[0] if sample.columns else sorted_rows(sample, trace=False)[0]


@dataclass(frozen=True)
class Ranges:
    """Each boundary is a group and a score, and begins a range.

    Where one recurs, the ranges between hold that score alone: it has more rows than one worker should.
    """

    groups: Array
    scores: Array
    n_groups: int

    @staticmethod
    def of(groups: Array, scores: Array, mass: Array, count: int, n_groups: int) -> Ranges:
        """From sampled rows, each of which stands for `mass` of them."""
        order = np.lexsort((reversed_scores(scores), groups))
        places = np.searchsorted(mass[order].cumsum(), mass.sum() * np.arange(1, count) / count)
        cuts = order[places] if len(order) else order
        return Ranges(groups[cuts].astype(np.int64), scores[cuts], n_groups)

    def __len__(self) -> int:
        return len(self.groups) + 1

    def span(self, number: int) -> slice:
        """The groups that may have rows in a range."""
        last = self.groups[number] if number < len(self.groups) else self.n_groups - 1
        return slice(int(self.groups[number - 1]) if number else 0, int(last) + 1)

    def repeats(self) -> list[range]:
        """The runs of equal boundaries."""
        runs = Segments.whole(len(self.groups)).runs(self.groups, self.scores)[0]
        return list(map(range, runs.starts.tolist(), runs.ends.tolist()))

    def split(self, sample: Sample) -> list[Packed | None]:
        """A parcel for each range."""
        sample, cuts = in_order(sample), [0]
        for run in self.repeats():
            group, score = self.groups[run.start], self.scores[run.start]
            rows = sample.groups.span(slice(group, group + 1))
            rising = sample.score[rows][::-1]
            start, end = rows.stop - bisect_right(rising, score), rows.stop - bisect_left(rising, score)
            cuts += [start + (end - start) * each // max(len(run) - 1, 1) for each in range(len(run))]
        return [pack(sample, rows) for rows in map(slice, cuts, [*cuts[1:], len(sample.score)])]

    def merge(self, number: int, parcels: list[Packed]) -> Packed:
        sample = in_order(unpack(parcels, self.n_groups, self.scores.dtype))
        return (pack(sample, slice(0, len(sample.score))) or {}) | {"number": number}

    def rows(self, part: Packed) -> Sample:
        """Of a merged part. All groups are listed."""
        columns = {name: values for name, values in part.items() if name != "number"}
        return unpack([columns] if columns else [], self.n_groups, self.scores.dtype)


def rescored(sample: Sample, old: Hashable, new: Hashable) -> Sample:
    """The same rows, with the column `new` as their score and the score as the column `old`."""
    if old == new:
        return sample
    others = {name: values for name, values in sample.columns.items() if name != new}
    return replace(sample, score=sample.columns[new], columns=others | {old: sample.score})
