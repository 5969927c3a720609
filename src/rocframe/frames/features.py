"""Reading the features that slices are made from, and writing a condition for people and as SQL."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.errors import RocError
from rocframe.frames.keys import as_texts, read_levels
from rocframe.frames.values import as_numbers, is_text, to_values
from rocframe.frames.variables import typed_amounts
from rocframe.language import worded
from rocframe.metrics.slice_search import Coded

_MOST_LEVELS = 200
"""Only so many of a feature's levels, the commonest, can be slices."""
_FEW_VALUES = 100
"""Up to this many distinct numbers or ordered levels, as with ages, each can be an end of a range."""
_QUANTILES = np.array([0.01, *np.arange(1, 40) / 40, 0.99])
_NAN = "CAST('NaN' AS DOUBLE)"
"""polars and DuckDB both put NaN above every number, so a rule must set it aside."""


@dataclass(frozen=True)
class Binned:
    """A feature in one group."""

    coded: Coded
    written: Callable[[int, int], tuple[str, str]]
    """From the first and last code of a condition to its words and its SQL."""


@dataclass(frozen=True)
class Feature:
    name: str
    sql: str
    values: Array
    """Numbers, days, or the codes of `levels`."""
    missing: Array | None
    levels: list[tuple[str, str]] | None = None
    """Each in words and as an SQL literal."""
    is_ordered: bool = True
    is_date: bool = False
    has_nan: bool = False

    @staticmethod
    def read(column: pl.Series) -> Feature:
        name, dtype, sql = column.name, column.dtype, '"' + column.name.replace('"', '""') + '"'
        if (amounts := typed_amounts(column)) is not None:
            column, sql = amounts, f"TRY_CAST(TRIM({sql}) AS DOUBLE)"
        elif is_text(column) or dtype in (pl.Boolean, pl.Null):
            codes, levels = read_levels(column)
            texts = [each for each in as_texts(levels) if each is not None]
            literals = [each.upper() if dtype == pl.Boolean else "'" + each.replace("'", "''") + "'" for each in texts]
            is_ordered = dtype == pl.Enum and len(texts) <= _FEW_VALUES
            missing = codes == len(texts) if column.null_count() else None
            return Feature(name, sql, codes, missing, list(zip(texts, literals, strict=True)), is_ordered)
        elif dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None):
            days = to_values(column.cast(pl.Date).to_physical())
            return Feature(
                name, sql if dtype == pl.Date else f"CAST({sql} AS DATE)", days.array, days.missing, is_date=True
            )
        elif not dtype.is_numeric():
            raise RocError(
                f"Column {name!r} (features=) has type {dtype}, for which a rule cannot be written. "
                "Use numbers, text, Booleans, or dates without a time zone."
            )
        values = to_values(as_numbers(column, "features"))
        has_nan = values.missing is not None and np.count_nonzero(values.missing) > column.null_count()
        return Feature(name, sql, values.array, values.missing, has_nan=bool(has_nan))

    def mapped(self, change: Callable[[Array], Array]) -> Feature:
        return replace(self, values=change(self.values), missing=None if self.missing is None else change(self.missing))

    def binned(self, counts: Array | None) -> Binned:
        """Numbers are cut at round values near their quantiles. The outcome has no part in this."""
        known = slice(None) if self.missing is None else ~self.missing
        present, counts = self.values[known], None if counts is None else counts[known]
        codes, count, written = (
            self._in_ranges(present, counts) if self.levels is None else self._in_levels(present, counts)
        )
        if self.missing is not None:
            codes[self.missing] = count

        def write(low: int, high: int) -> tuple[str, str]:
            name, sql = self.name, self.sql
            if low == count:
                return worded(
                    ("is_missing", name)
                ), f"({sql} IS NULL OR {sql} = {_NAN})" if self.has_nan else f"{sql} IS NULL"
            if (low, high) == (0, count - 1) and self.levels is None:
                return worded(("is_known", name)), f"{sql} < {_NAN}" if self.has_nan else f"{sql} IS NOT NULL"
            return written(low, high)

        return Binned(Coded(codes, count, self.is_ordered), write)

    def _in_levels(
        self, present: Array, counts: Array | None
    ) -> tuple[Array, int, Callable[[int, int], tuple[str, str]]]:
        assert self.levels is not None
        levels, sizes = self.levels, np.bincount(present.astype(np.intp), counts, len(self.levels) + 1)
        kept = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_LEVELS)])
        numbers = np.full(len(sizes), len(kept) + 1, np.uint8)
        numbers[kept] = np.arange(len(kept))

        def write(low: int, high: int) -> tuple[str, str]:
            texts, literals = zip(*(levels[each] for each in kept[low : high + 1]), strict=True)
            if low == high:
                return f"{self.name} = {texts[0]}", f"{self.sql} = {literals[0]}"
            return worded(("is_among", self.name, ", ".join(texts))), f"{self.sql} IN ({', '.join(literals)})"

        return parallel.take(numbers, self.values), len(kept), write

    def _in_ranges(
        self, present: Array, counts: Array | None
    ) -> tuple[Array, int, Callable[[int, int], tuple[str, str]]]:
        edges, is_whole = _edges(present, counts)
        cuts = np.array(edges, self.values.dtype)

        def passed(rows: slice) -> Array:
            own, codes = self.values[rows], np.zeros(rows.stop - rows.start, np.uint8)
            for cut in cuts:
                codes += (own >= cut).view(np.uint8)
            return codes

        def literal(number: float) -> tuple[str, str]:
            if self.is_date:
                return (text := str(date(1970, 1, 1) + timedelta(number))), f"DATE '{text}'"
            text = repr(int(number) if number % 1 == 0 and abs(number) < 2**53 else number)
            # DuckDB reads a long plain literal as a decimal, and may round it otherwise.
            if "e" in text and "." not in text:  # older polars would take it for a whole number
                return text, text.replace("e", ".0e")
            return text, text + "e0" * (len(text) > 15 and "." in text and "e" not in text)

        def write(low: int, high: int) -> tuple[str, str]:
            name, sql = self.name, self.sql
            start, end = literal(edges[max(low - 1, 0)]), literal(edges[min(high, len(edges) - 1)])
            least, most = (
                edges[low - 1] if low else present.min().item(),
                edges[high] - 1 if high < len(edges) else present.max().item(),
            )
            if is_whole and least == most:
                return f"{name} = {literal(least)[0]}", f"{sql} = {literal(least)[1]}"
            if low == 0:
                return f"{name} < {end[0]}", f"{sql} < {end[1]}"
            if high == len(edges):
                return f"{name} ≥ {start[0]}", f"{sql} >= {start[1]}" + f" AND {sql} < {_NAN}" * self.has_nan
            return f"{start[0]} ≤ {name} < {end[0]}", f"{sql} >= {start[1]} AND {sql} < {end[1]}"

        return parallel.fill(passed, len(self.values), np.uint8), len(edges) + 1, write


def _edges(values: Array, counts: Array | None) -> tuple[list[float], bool]:
    """Round numbers at which to cut, and whether the values are all whole."""
    order = None if counts is None else np.argsort(values)
    ordered = np.sort(values) if order is None else values[order]
    finite = (
        slice(*(np.searchsorted(ordered, *end) for end in ((-np.inf, "right"), (np.inf, "left"))))
        if values.dtype.kind == "f"
        else slice(None)
    )
    if len(ordered := ordered[finite]) == 0:
        return [], False
    is_new = ordered[1:] != ordered[:-1]
    if np.count_nonzero(is_new) < _FEW_VALUES:
        distinct = [ordered[0].item(), *ordered[1:][is_new].tolist()]
        windows, is_whole = list(pairwise(distinct)), all(each % 1 == 0 for each in distinct)
    else:
        shares = np.array([_QUANTILES - 0.005, _QUANTILES + 0.005])
        if counts is None:
            places = (shares * len(ordered)).astype(int)
        else:
            running = counts[order][finite].cumsum()
            places = np.searchsorted(running, (shares * running[-1]).astype(np.int64), "right")
        windows, is_whole = [], values.dtype.kind != "f"
        for low, high in ordered[places].T:
            # A value that many rows share is cut off from both its neighbours.
            near = ordered.take(
                [ordered.searchsorted(low) - 1, ordered.searchsorted(low, "right")], mode="clip"
            ).tolist()
            windows += [(low.item(), high.item())] if low < high else pairwise([near[0], low.item(), near[1]])
    edges = {
        values.dtype.type(edge := _roundest(low, high, values.dtype.type)).item(): edge
        for low, high in windows
        if low < high
    }
    return sorted(edges.values()), is_whole


def _roundest(above: float, most: float, held: type[np.generic]) -> float:
    """The number with the fewest digits that, in the column's own precision, is over `above` and at most `most`."""
    first = -math.floor(math.log10(max(abs(above), abs(most)))) - 1
    for digits in range(max(first, -307), first + 19):
        middle = (above + most + 1) // 2 if isinstance(most, int) else above / 2 + most / 2
        for number in (round(middle, digits), round(most, digits)):
            if above < (number if isinstance(most, int) else held(number).item()) <= most:
                return number + 0
    return most
