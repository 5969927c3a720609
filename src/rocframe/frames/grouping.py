"""Making the rows of each group contiguous, with the groups in the order of their keys."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.errors import RocError, listed
from rocframe.frames.keys import key_codes
from rocframe.frames.meaning import keys_alike


@dataclass(frozen=True)
class Grouping:
    rows: Array | slice
    """The input rows, group by group."""
    groups: Segments

    @staticmethod
    def in_place(groups: Segments) -> Grouping:
        return Grouping(slice(0, groups.length), groups)

    @staticmethod
    def by_codes(codes: Array) -> Grouping:
        whole = Segments.whole(len(codes))
        if arranging.is_rising(codes):
            return Grouping.in_place(whole.runs(codes)[0])
        rows, ordered = ordering.argsort(codes, whole, rising=True)
        return Grouping(rows, whole.runs(ordered)[0])

    def __getitem__(self, which: slice) -> Grouping:
        """Some neighbouring groups."""
        if which.stop - which.start == len(self.groups):
            return self
        span = self.groups.span(which)
        if isinstance(self.rows, slice):
            return Grouping(slice(self.rows.start + span.start, self.rows.start + span.stop), self.groups[which])
        return Grouping(self.rows[span], self.groups[which])

    def arrange(self, values: Array) -> Array:
        return values[self.rows] if isinstance(self.rows, slice) else parallel.take(values, self.rows)

    def input_rows(self, places: Array) -> Array:
        """The input rows at these places."""
        if isinstance(self.rows, slice):
            return places + np.int64(self.rows.start) if self.rows.start else places
        return parallel.take(self.rows, places)

    def codes(self) -> Array:
        """The group of each row, in the frame's order."""
        codes = np.repeat(np.arange(len(self.groups), dtype=np.uint32), self.groups.sizes)
        return codes if isinstance(self.rows, slice) else parallel.scatter(codes, self.rows)

    def first_rows(self) -> Array:
        return self.input_rows(self.groups.starts)


def group_rows(keys: list[pl.Series], height: int) -> Grouping:
    if not keys:
        return Grouping.in_place(Segments(np.array([0, height] if height else [0])))
    return Grouping.by_codes(key_codes(keys))


def match_groups(known: list[pl.Series], keys: list[pl.Series], height: int) -> Array:
    """For each of `height` rows, the place of its keys among the known ones; -1 if they are not there."""
    if not keys:
        return np.zeros(height, np.int64)
    together = group_rows(
        [pl.concat(keys_alike(pair)) for pair in zip(known, keys, strict=True)], len(known[0]) + height
    )
    codes = together.codes()
    if len(np.unique(codes[: len(known[0])])) < len(known[0]):
        raise RocError(
            f"The keys in {listed(key.name for key in keys)} mix values that print alike, such as 1 and '1'. "
            "Cast them to one type."
        )
    place_of_code = np.full(len(together.groups), -1)
    place_of_code[codes[: len(known[0])]] = np.arange(len(known[0]))
    return np.asarray(place_of_code[codes[len(known[0]) :]])


def group_like(known: list[pl.Series], keys: list[pl.Series], height: int) -> Grouping:
    """The rows that have each of the known keys."""
    if not keys:
        return Grouping.in_place(Segments.whole(height))
    count = len(known[0])
    rows, groups = arranging.regroup(match_groups(known, keys, height) % (count + 1), count + 1)
    return Grouping(rows, groups)[0:count]
