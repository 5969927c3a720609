"""The one assembling of results: keys first, then the model, then the verb's columns, in key order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

import numpy as np
import polars as pl

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.frames.keys import as_texts


@dataclass(frozen=True)
class Thresholds:
    """Observed scores, in their own type."""

    values: pl.Series


ResultColumn: TypeAlias = Array | Text | Thresholds
"""Null is NaN in an array of floats. Other arrays that may hold null are masked arrays."""


@dataclass(frozen=True)
class Chunks:
    """A long column in consecutive pieces, which polars can take without a copy."""

    pieces: list[ResultColumn]

    @staticmethod
    def of(columns: "Sequence[ResultColumn | Chunks]") -> "ResultColumn | Chunks":
        pieces = [piece for each in columns for piece in (each.pieces if isinstance(each, Chunks) else [each])]
        is_long = sum(map(length, pieces)) > len(pieces) * parallel.block() // 8
        return Chunks(pieces) if is_long and not isinstance(pieces[0], Thresholds) else concatenate(pieces)


@dataclass(frozen=True)
class Rows:
    """One model's part of a result, group by group."""

    model: str | None
    columns: Mapping[str, ResultColumn]
    groups: Segments | None = None
    """The rows of each group, unless each has exactly one."""


@dataclass(frozen=True)
class Result:
    keys: Sequence[str]
    key_rows: Array
    """For each group, an input row that has its keys."""
    groups: Array | None
    """The group of each row, unless there are no keys or each group has exactly one row."""
    columns: dict[str, ResultColumn | Chunks]

    @property
    def is_long(self) -> bool:
        """Whether its columns are worth building on threads."""
        return length(next(iter(self.columns.values()))) > parallel.block()


def assemble(parts: list[Rows], keys: Sequence[str], key_rows: Array, n_scores: int) -> Result:
    """It may empty `parts`, so that each column is freed once it has been copied."""
    is_long = "model" in keys and n_scores == 1
    if len(parts) > 1:
        _label_thresholds(parts)
    if clashes := [key for key in keys if key in parts[0].columns or (key == "model" and not is_long)]:
        remedy = "Rename it, or pass one score column." if clashes == ["model"] else "Rename it."
        raise RocError(f"by= has {listed(clashes)}, which is also a column of the result. {remedy}")
    n_groups = len(key_rows)
    if len(parts) == 1 and parts[0].groups is None:
        model = {} if is_long else {"model": Text.constant(parts[0].model, n_groups)}
        return Result(keys, key_rows, None, {**model, **parts[0].columns})
    sizes = np.array([np.ones(n_groups, np.int64) if part.groups is None else part.groups.sizes for part in parts])
    order, models, pieces = None, tuple(part.model for part in parts), [dict(part.columns) for part in parts]
    parts.clear()
    if len(models) > 1 and n_groups > 1:
        firsts = Segments.of_sizes(sizes.ravel()).starts.reshape(sizes.shape)
        order = Segments.of_sizes(sizes.T.ravel()).indices_from(firsts.T.ravel())

    def joined(columns: list[ResultColumn]) -> ResultColumn | Chunks:
        return Chunks.of(columns) if order is None else take(concatenate(columns), order)

    columns = {name: joined([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}
    if not is_long:
        columns = {"model": joined(list(map(Text.constant, models, sizes.sum(axis=1).tolist()))), **columns}
    if not keys:
        return Result(keys, key_rows, None, columns)
    return Result(keys, key_rows, np.repeat(np.arange(n_groups, dtype=np.uint32), sizes.sum(axis=0)), columns)


def _label_thresholds(parts: list[Rows]) -> None:
    """Thresholds of different types share a Float64 column. Grades and dates then go beside it, as text."""
    for name in [name for name, column in parts[0].columns.items() if isinstance(column, Thresholds)]:
        values = [cast(Thresholds, part.columns[name]).values for part in parts]
        is_coded = [each.dtype == pl.Enum or each.dtype.is_temporal() for each in values]
        if not any(is_coded) or all(each.dtype == values[0].dtype for each in values):
            continue
        for place, (part, own) in enumerate(zip(parts, values, strict=True)):
            number, label = (pl.Series("", [], dtype).clear(len(own)) for dtype in (pl.Float64, pl.String))
            if is_coded[place]:
                label = pl.Series(as_texts(own), dtype=pl.String)
            else:
                number = own.cast(pl.Float64)
            columns = list(part.columns.items())
            at = list(part.columns).index(name)
            columns[at : at + 1] = [(name, Thresholds(number)), (f"{name}_label", Thresholds(label))]
            parts[place] = replace(part, columns=dict(columns))


def join(results: Sequence[Result]) -> Result:
    """The groups of one result after those of another. It empties them as it goes, to spare memory."""
    if len(results) == 1:
        return results[0]
    firsts = np.cumsum([0, *(len(each.key_rows) for each in results)]).tolist()
    groups = [each.groups + first for each, first in zip(results, firsts, strict=False) if each.groups is not None]
    columns = {name: Chunks.of([each.columns.pop(name) for each in results]) for name in list(results[0].columns)}
    key_rows = np.concatenate([each.key_rows for each in results])
    return Result(results[0].keys, key_rows, np.concatenate(groups) if groups else None, columns)


def by_member(model: str | None, tables: Mapping[str, ResultColumn], n_members: int, kept: Array | None = None) -> Rows:
    """Rows from columns that list all groups for one member (a threshold, a level), then for the next.

    `kept` marks, in the same order, the rows to keep.
    """
    n_groups = (length(next(iter(tables.values()))) // n_members) if n_members else 0
    order, groups = (
        np.arange(n_members * n_groups).reshape(n_members, n_groups).T.ravel(),
        Segments.equal(n_groups, n_members),
    )
    if kept is not None:
        rows = np.flatnonzero(kept.ravel()[order])
        order, groups = order[rows], groups.select(rows)
    return Rows(model, {name: take(column, order) for name, column in tables.items()}, groups)


def length(column: ResultColumn | Chunks) -> int:
    if isinstance(column, Chunks):
        return sum(map(length, column.pieces))
    if isinstance(column, Thresholds):
        return len(column.values)
    return column.codes.size if isinstance(column, Text) else column.size


def take(column: ResultColumn, rows: Array) -> ResultColumn:
    return Thresholds(column.values.gather(rows)) if isinstance(column, Thresholds) else column.take(rows)


def concatenate(columns: Sequence[ResultColumn]) -> ResultColumn:
    if len(columns) == 1:
        return columns[0]
    if texts := [column for column in columns if isinstance(column, Text)]:
        return Text.concatenated(texts)
    if series := [column.values for column in columns if isinstance(column, Thresholds)]:
        if any(each.dtype != series[0].dtype for each in series):
            series = [each.cast(pl.Float64) for each in series]
        return Thresholds(pl.concat(series))
    arrays = [column for column in columns if isinstance(column, np.ndarray)]
    joined: Array = (np.ma if isinstance(arrays[0], np.ma.MaskedArray) else np).concatenate(arrays)
    return joined
