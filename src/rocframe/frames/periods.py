"""Reading the periods of `over=`, and finding the reference among them."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.errors import RocError, listed
from rocframe.frames.keys import as_texts, read_levels
from rocframe.frames.labels import meaning_of
from rocframe.frames.values import gather, is_text
from rocframe.options import is_number

MAX_PERIODS = 5_000

_TYPED_DATE = (
    r"^\s*((?:19|2\d)\d\d)[-/.年]?(\d{1,2})月?(?:[-/.]?(\d{1,2})日?)?(?:[ T](\d{1,2}):(\d\d)(?::(\d\d))?.*)?\s*$"
)
"""Only dates with the year first can be read without guessing which part is the month."""


@dataclass(frozen=True)
class Periods:
    """The reference is level 0, and the other periods follow in their own order."""

    codes: Array
    keys: pl.Series
    """Of the periods other than the reference."""

    @property
    def count(self) -> int:
        return len(self.keys) + 1


def check_every(every: str | None) -> None:
    if every is not None and not (isinstance(every, str) and re.fullmatch(r"[1-9]\d{0,3}(m|h|d|w|mo|q|y)", every)):
        raise RocError(
            f"every={every!r} is not a length of time. Write a whole number and a unit: "
            "'1d', '1w', '1mo', '1q' or '1y'; or '1h' and '15m' for hours and minutes."
        )


def period_keys(column: pl.Series, every: str | None) -> pl.Series:
    """Each row's period. Under `every`, that is the date on which the period starts."""
    if every is None:
        return column.fill_nan(None) if column.dtype.is_float() else column
    name, column, is_daily = column.name, column.alias(""), every[-1] not in "hm"
    if is_text(column) or column.dtype == pl.Null:
        codes, texts = read_levels(column)
        moments = parse_dates(texts)
        if len(unread := texts.filter(moments.is_null() & (texts.cast(pl.String).str.strip_chars() != ""))):
            raise RocError(
                f"Column {name!r} (over=) has text that is not a date: {listed(unread)}. "
                "Write dates with the year first, as 2024-01-31, or convert the column to dates."
            )
        starts = moments.dt.truncate(every)
        return gather(starts.dt.date() if is_daily else starts, codes).alias(name)
    if column.dtype not in (pl.Date, pl.Datetime):
        raise RocError(
            f"every= cuts dates, but column {name!r} has type {column.dtype}. Convert it, or leave every= out."
        )
    if column.dtype == pl.Date and not is_daily:
        raise RocError(
            f"every={every!r} is shorter than a day, but column {name!r} has no times. For months, write '1mo'."
        )
    return column.dt.truncate(every).alias(name)


def parse_dates(texts: pl.Series) -> pl.Series:
    """Text as naive datetimes, with null for what is no date."""
    parts = texts.alias("").cast(pl.String).str.extract_groups(_TYPED_DATE).struct.unnest()
    year, month, day, *time = (pl.col(name) for name in parts.columns)
    written = pl.format("{}-{}-{} {}:{}:{}", year, month, day.fill_null("1"), *(each.fill_null("0") for each in time))
    return parts.select(written.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)).to_series()


def read_periods(keys: pl.Series, reference: list[object] | Array, every: str | None) -> Periods:
    """`reference` names some periods, or marks the rows that came from a reference frame."""
    if isinstance(reference, np.ndarray):
        own, levels = read_levels(keys.filter(~reference))
        _check_count(levels)
        codes = np.zeros(len(keys), np.min_scalar_type(len(levels) + 1))
        codes[~reference] = own.astype(codes.dtype) + 1
        return Periods(codes, levels)
    codes, levels = read_levels(keys)
    _check_count(levels)
    is_later = np.ones(len(levels), bool)
    for each in reference if len(levels) else ():
        is_later[_place(levels, each, every)] = False
    numbers = (is_later.cumsum() * is_later).astype(np.min_scalar_type(len(levels) + 1))
    return Periods(parallel.take(numbers, codes), gather(levels, np.flatnonzero(is_later)))


def _check_count(levels: pl.Series) -> None:
    if len(levels) > MAX_PERIODS:
        raise RocError(
            f"Column {levels.name!r} has {len(levels):,} periods, and the limit is {MAX_PERIODS:,}. "
            "Cut dates into longer periods, as with every='1mo'."
        )


def _place(levels: pl.Series, wanted: object, every: str | None) -> int:
    """Where a period is, given as its value, or as a date in any form."""
    texts = as_texts(levels)
    for given, among in ((str(wanted), texts), (meaning_of(str(wanted)), list(map(meaning_of, texts)))):
        if among.count(given) == 1:  # type: ignore[arg-type]
            return among.index(given)  # type: ignore[arg-type]
    if not is_number(wanted):
        moment = parse_dates(pl.Series([str(wanted)]))
        starts = parse_dates(pl.Series(texts, dtype=pl.String))
        found = (starts == (moment.dt.truncate(every) if every else moment)).arg_true()
        if len(found) == 1:
            return int(found[0])
    hint = " To cut dates into months, pass every='1mo'." * (every is None and levels.dtype.is_temporal())
    raise RocError(f"reference= has {wanted!r}, but the periods of {levels.name!r} are {listed(texts)}.{hint}")
