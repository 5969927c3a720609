"""Reading the variables whose levels are subgroups."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.errors import RocError, listed
from rocframe.frames.keys import as_texts, key_codes, read_levels
from rocframe.frames.labels import meaning_of
from rocframe.frames.scores import Score
from rocframe.frames.values import as_numbers
from rocframe.metrics import binning

MAX_LEVELS = 10_000
TIMES = " × "
_MAX_UNBINNED_AMOUNTS = 100
ROWS_PER_CODE = 10
"""Whole numbers are taken for codes, not for amounts, if they have this many rows each on average."""


@dataclass(frozen=True)
class Variable:
    name: str
    codes: Array
    levels: list[str | None]
    """In the variable's own order. Null, if there is any, comes last."""

    @property
    def n_named(self) -> int:
        return len(self.levels) - (None in self.levels)

    def place(self, level: object) -> int:
        """Of a level as the user names it."""
        named = self.levels[: self.n_named]
        for wanted, texts in ((str(level), named), (meaning_of(level), list(map(meaning_of, named)))):
            if texts.count(wanted) == 1:  # type: ignore[arg-type]
                return texts.index(wanted)  # type: ignore[arg-type]
        if len(self.codes):
            raise RocError(f"reference= gives {self.name!r} the level {level!r}, but its levels are {listed(named)}.")
        return 0


def read_variable(
    column: pl.Series, bins: int | list[float] | None, mass: Array | None, n_rows: float = np.inf
) -> Variable:
    """`mass` weights the quantiles. `n_rows`, the rows times their counts, tells whole amounts from codes."""
    if bins is not None:
        return _binned(Score.read(as_numbers(column, "bins"), lower=False), bins, mass)
    codes, levels = read_levels(column.fill_nan(None) if column.dtype.is_float() else column)
    is_amount = column.dtype.is_float() or (column.dtype.is_numeric() and n_rows < ROWS_PER_CODE * len(levels))
    if len(levels) > (most := _MAX_UNBINNED_AMOUNTS if is_amount else MAX_LEVELS):
        raise RocError(
            f"Column {column.name!r} has {len(levels):,} distinct values, and the limit for subgroups is {most:,}. "
            f"Bin it, as with bins={{{column.name!r}: 4}}.{' If they are codes, cast it to text.' * is_amount}"
        )
    if levels.dtype.is_float() and ((levels % 1 == 0) & (levels.abs() < 2**53)).all():
        levels = levels.cast(pl.Int64)  # whole numbers with gaps are floats in pandas
    return Variable(column.name, codes, as_texts(levels))


def intersection(parts: Sequence[Variable]) -> Variable:
    """Its levels are the combinations that occur. A row that lacks any part has the null level."""
    if len(parts) == 1:
        return parts[0]
    name, is_named = TIMES.join(each.name for each in parts), np.all([each.codes < each.n_named for each in parts], 0)
    keys = [pl.Series(~is_named), *(pl.Series(each.codes * is_named) for each in parts)]
    codes, distinct = read_levels(pl.Series(key_codes(keys)))
    if len(distinct) > MAX_LEVELS:
        raise RocError(
            f"The intersection {name!r} has {len(distinct):,} levels, and the limit is {MAX_LEVELS:,}. "
            "Cross fewer variables, or merge or bin their levels."
        )
    rows = np.empty(len(distinct), np.intp)
    rows[codes] = np.arange(len(codes))
    levels = [
        TIMES.join(str(each.levels[each.codes[row]]) for each in parts) if is_named[row] else None for row in rows
    ]
    return Variable(name, codes, levels)


def typed_amounts(column: pl.Series) -> pl.Series | None:
    """Text as numbers, if all of it is numbers and some have fractions. Whole numbers as text are taken for codes."""
    if column.dtype != pl.String:
        return None
    for text in (column.head(100), column):  # the first rows spare most columns the whole cast
        text = text.alias("").str.strip_chars()
        numbers = text.cast(pl.Float64, strict=False)
        if (numbers.is_null() & (text != "")).any():
            return None
    return numbers.alias(column.name) if (numbers.fill_nan(None) % 1 > 0).any() else None


def _binned(values: Score, bins: int | list[float], mass: Array | None) -> Variable:
    edges = _quantile_edges(values, bins, mass) if isinstance(bins, int) else bins
    levels: list[str | None] = list(range_texts(edges))
    codes = values.edge_bins(edges)(values.array) if levels else np.zeros(len(values.array), np.int64)
    if values.missing is None:
        return Variable(values.name, codes, levels)
    return Variable(values.name, np.where(values.missing, len(levels), codes), [*levels, None])


def _quantile_edges(values: Score, count: int, mass: Array | None) -> list[float]:
    rows = Sample(values.array, np.zeros(len(values.array), bool), Segments.whole(len(values.array)), mass)
    return binning.quantile_edges(Ranking(rows if values.missing is None else rows.filter(~values.missing)), count)


def range_texts(edges: list[float]) -> list[str]:
    """The names of the bins between edges: left-closed, and the last closed."""
    ends = list(pairwise(_edge_texts(edges)))
    return [f"[{low}, {high}{')' if place < len(ends) else ']'}" for place, (low, high) in enumerate(ends, 1)]


def _edge_texts(edges: list[float]) -> list[str]:
    """With as few digits as tell the edges apart."""
    for digits in range(4, 18):
        texts = [f"{edge:.0f}" if abs(edge) < 1e15 and edge % 1 == 0 else f"{edge:.{digits}g}" for edge in edges]
        if len(set(texts)) == len(set(edges)):
            break
    return texts
