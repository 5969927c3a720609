"""Arranging rows by whole-number codes or by several columns, and numbering their distinct values."""

from collections.abc import Iterable

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.ordering import argsort
from rocframe.core.segments import Block, Segments


def lexsort(columns: Iterable[Array], groups: Segments, *, rising: bool = False) -> tuple[Array, Segments]:
    """The order of each group's rows by one column as in `argsort`, then by the next; and the runs of equal rows."""
    order: Array | None = None
    for column in columns:
        if order is None:
            order, ordered = argsort(column, groups, rising=rising)
            is_new = groups.changes(ordered)
        else:
            tied, ties = ties_of(is_new)
            rows = parallel.take(order, tied)
            inner, ordered = argsort(parallel.take(column, rows), ties, rising=rising)
            order[tied], is_new[tied] = parallel.take(rows, inner), ties.changes(ordered)[:-1]
        if is_new.all():
            break
    assert order is not None
    return order, Segments(parallel.flatnonzero(is_new))


def ties_of(is_new: Array) -> tuple[Array, Segments]:
    """From `Segments.changes`, the places that share their value with a neighbour, and the runs of those."""
    tied = parallel.flatnonzero(~(is_new[:-1] & is_new[1:]))
    return tied, Segments(np.append(is_new[tied], True).nonzero()[0])


def is_rising(codes: Array) -> bool:
    """Shuffled ones show among the first few."""
    return all((some[1:] >= some[:-1]).all() for some in (codes[:256], codes))


def regroup(cells: Array, count: int) -> tuple[Array, Segments]:
    """The order that makes `count` groups contiguous, given each row's; and those groups."""
    order, ordered = argsort(cells, Segments.whole(len(cells)), rising=True)
    return order, groups_of(ordered, count)


def groups_of(rising: Array, count: int) -> Segments:
    """`count` groups, given each row's."""
    runs, sizes = Segments.whole(len(rising)).runs(rising)[0], np.zeros(count, np.int64)
    sizes[rising[runs.starts]] = runs.sizes
    return Segments.of_sizes(sizes)


def a_row_of_each(codes: Array) -> Array:
    """For each code from 0 to the highest, a row that has it; or -1."""
    rows = np.full(int(codes.max(initial=0)) + 1, -1)
    rows[codes[::64]] = np.arange(0, len(codes), 64)  # a few long groups all show among these
    for part in parallel.blocks(len(codes)) if rows.min() < 0 else ():
        rows[codes[part].astype(np.intp)] = np.arange(part.start, part.stop)
    return rows


def sizes_of(codes: Array, counts: Array | None = None) -> Array:
    """The rows that have each code, times their counts."""
    span = int(codes.max()) + 1

    def partial(rows: slice) -> Array:
        return np.bincount(codes[rows], None if counts is None else counts[rows], span)

    return np.asarray(
        np.sum(parallel.over_blocks(partial, len(codes), max(parallel.block(), 8 * span)), axis=0).astype(np.int64)
    )


def number_distinct(values: Array, groups: Segments) -> tuple[Array, Segments]:
    """Number the distinct values of one group after another, from high to low; and give each group's numbers."""
    if values.dtype.kind in "iu":
        highest = groups.reduce(np.maximum, values, 0)
        spans = (highest - groups.reduce(np.minimum, values, 0)).view(f"u{values.itemsize}") + 1.0
        if spans.sum() <= 8 * len(values):
            return _tick_off(values, groups, highest, Segments.of_sizes(spans.astype(np.int64)))
    order, ordered = argsort(values, groups)
    is_new = groups.changes(ordered)[:-1]
    del ordered
    return parallel.scatter(_places(is_new), order), Segments.of_sizes(groups.count(is_new))


def _tick_off(values: Array, groups: Segments, highest: Array, table: Segments) -> tuple[Array, Segments]:
    """Whole numbers that lie close together need no sorting: each has its cell in a table."""

    def cells(block: Block) -> Array:
        depths = (block.broadcast(highest) - values[block.rows]).view(f"u{values.itemsize}")
        return np.asarray(depths.astype(np.intp) + block.broadcast(table.starts))

    is_present = np.zeros(table.length, bool)
    parallel.over_blocks(lambda rows: is_present.__setitem__(cells(groups.block(rows)), True), len(values))
    places = _places(is_present)
    return groups.fill(lambda block: places.take(cells(block)), places.dtype), Segments.of_sizes(
        table.count(is_present)
    )


def _places(marks: Array) -> Array:
    """The place of the latest mark among the marks."""
    places = marks.astype(index_type(len(marks)))
    places[:1] -= 1
    return places.cumsum(out=places)
