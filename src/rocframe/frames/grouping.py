"""Making the rows of each group contiguous, with the groups in the order of their keys."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from rocframe.errors import RocError
from rocframe.frames.values import Values, is_text, to_values
from rocframe.stats import ordering, parallel
from rocframe.stats.arrays import Array
from rocframe.stats.segments import Segments


@dataclass(frozen=True)
class Grouping:
    rows: Array | slice
    """The input rows, group by group."""
    groups: Segments

    @staticmethod
    def in_place(groups: Segments) -> Grouping:
        return Grouping(slice(0, groups.length), groups)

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


def gather(column: pl.Series, rows: Array) -> pl.Series:
    """polars would read a name such as "^a$" as a pattern."""
    return column.alias("").gather(rows).alias(column.name)


def group_rows(keys: list[pl.Series], height: int) -> Grouping:
    for key in keys:
        if key.dtype.is_nested() or key.dtype == pl.Object:
            raise RocError(f"Column {key.name!r} has type {key.dtype}, which cannot be a key. Use plain values.")
    if not keys or height == 0:
        return Grouping.in_place(Segments(np.array([0, height] if height else [0])))
    if (codes := _joint_codes(keys)) is not None:
        rows, ordered = ordering.argsort(codes, Segments.whole(height))
        return Grouping(rows, Segments.whole(height).runs(ordered)[0])
    names = [str(number) for number in range(len(keys))]
    members = (
        pl.DataFrame(dict(zip(names, keys, strict=True)))
        .with_row_index("row")
        .group_by(names)
        .agg("row")
        .sort(names, nulls_last=True)
        .get_column("row")
    )
    return Grouping(members.explode().to_numpy(), Segments.of_sizes(members.list.len().to_numpy()))


def _joint_codes(keys: list[pl.Series]) -> Array | None:
    """Falling codes for the combinations of keys, where each key has its own."""
    joint = None
    for key in keys:
        if (codes := _falling_codes(key.alias("key"))) is None:
            return None
        if joint is None:
            joint = codes
            continue
        radix = int(codes.max()) + 1
        if (span := (int(joint.max()) + 1) * radix) >> 64:
            return None
        joint = joint.astype(np.min_scalar_type(span))
        joint *= radix
        np.add(joint, codes, out=joint, casting="unsafe")
    return joint


def _falling_codes(key: pl.Series) -> Array | None:
    """Whole numbers that fall as the key rises, where they come cheaply. Sorting those beats hashing."""
    if key.null_count() == len(key):
        return None
    if key.dtype in (pl.String, pl.Categorical):
        return _dictionary_codes(key) if _has_few_values(key) else None
    return _offset_codes(key) if _is_whole(key.dtype) else None


def _is_whole(dtype: pl.DataType) -> bool:
    """Whether values are held as whole numbers that NumPy has a type for, in the values' order."""
    is_coded = dtype.is_integer() or dtype.is_temporal() or dtype in (pl.Enum, pl.Boolean)
    return is_coded and dtype not in (pl.Int128, pl.UInt128)


def _dictionary_codes(key: pl.Series) -> Array:
    dictionary = pl.Categories.random()
    coded = key.to_frame().lazy().cast(pl.String).cast(pl.Categorical(dictionary)).collect().to_series()
    places = coded.to_physical()
    # By index, since iterating over a dictionary never ends in polars 1.
    size = int(places.fill_null(0).to_numpy().max()) + 1
    words = pl.Series([dictionary[place] for place in range(size)], dtype=pl.String)
    ranks = words.rank("ordinal", descending=True).fill_null(0).extend_constant(0, 1).to_numpy()
    if key.null_count():
        places = places.fill_null(len(ranks) - 1)
    else:
        ranks = np.maximum(ranks, 1) - 1
    return parallel.take(ranks.astype(np.min_scalar_type(len(ranks))), places.to_numpy())


def _offset_codes(key: pl.Series) -> Array | None:
    """Each value's distance below the highest, unless that and null cannot fit in 64 bits."""
    physical = key.cast(pl.UInt8) if key.dtype == pl.Boolean else key.to_physical()
    values = (physical.fill_null(strategy="max") if key.null_count() else physical).to_numpy()
    highest = values.max()
    span = int(highest) - int(values.min()) + 1
    if span >> 64:
        return None
    codes = np.empty(len(values), np.min_scalar_type(span))
    np.subtract(highest, values, out=codes, casting="unsafe")
    if span >> 8 * values.itemsize - 1 and codes.itemsize > values.itemsize:
        codes &= (1 << 8 * values.itemsize) - 1  # the subtraction wrapped round
    if key.null_count():
        codes += key.is_not_null().to_numpy()  # null stays 0, and so comes last
    return codes


def _has_few_values(key: pl.Series) -> bool:
    """Whether a long column repeats itself so much that a dictionary of its values stays in cache."""
    if len(key) < parallel.block():
        return False
    sample = key.gather_every(8 * len(key) // parallel.block())
    return sample.n_unique() < len(sample) // 2


def read_levels(column: pl.Series) -> tuple[Array, pl.Series]:
    """Each row's place among the column's distinct values, and those values in their order, null last."""
    falling = _falling_codes(column.alias("key"))
    if falling is not None and falling.itemsize <= 2:
        rows, start = np.full(int(falling.max()) + 1, -1), 0
        while start < len(falling) and rows.min() < 0:  # usually every code shows early
            part = falling[start : start + parallel.block() // 8]
            rows[part.astype(np.intp)], start = np.arange(start, start + len(part)), start + len(part)
        places = ((rows >= 0)[::-1].cumsum()[::-1] - 1).astype(falling.dtype)
        codes = len(rows) - 1 - falling if rows.min() >= 0 else parallel.take(places, falling)
        return codes, gather(column, rows[rows >= 0][::-1])
    grouping = group_rows([column], len(column))
    return grouping.codes(), gather(column, grouping.first_rows())


def read_units(column: pl.Series) -> Values:
    """Numbers that follow the order of the column's values. Null, NaN and blank text are missing."""
    if column.dtype.is_float() or (column.dtype.is_integer() and _is_whole(column.dtype)):
        return to_values(column)
    codes, units = read_levels(column)
    blank = units.cast(pl.String).str.strip_chars() == "" if is_text(units) else units.is_null()
    missing = blank.fill_null(True).to_numpy()
    return Values(codes, missing[codes] if missing.any() else None)


def match_groups(known: list[pl.Series], keys: list[pl.Series], height: int) -> Array:
    """For each of `height` rows, the place of its keys among the known ones; -1 if they are not there."""
    if not keys:
        return np.zeros(height, np.int64)
    frames = [pl.DataFrame(each).cast({pl.Enum: pl.String, pl.Categorical: pl.String}) for each in (known, keys)]
    together = group_rows(pl.concat(frames, how="vertical_relaxed").get_columns(), len(known[0]) + height)
    codes = together.codes()
    place_of_code = np.full(len(together.groups), -1)
    place_of_code[codes[: len(known[0])]] = np.arange(len(known[0]))
    return np.asarray(place_of_code[codes[len(known[0]) :]])


def group_like(known: list[pl.Series], keys: list[pl.Series], height: int) -> Grouping:
    """The rows that have each of the known keys."""
    if not keys:
        return Grouping.in_place(Segments.whole(height))
    count = len(known[0])
    rows, groups = ordering.regroup(match_groups(known, keys, height) % (count + 1), count + 1)
    return Grouping(rows, groups)[0:count]
