"""Reading columns of numbers: weights and counts, and the casts that scores share with them."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.errors import RocError, listed

_MAX_TOTAL_COUNT = 2**53
_TEXT = (pl.String, pl.Categorical, pl.Enum)


@dataclass(frozen=True)
class Values:
    """A column as an array. What stands in a missing row has no meaning."""

    array: Array
    missing: Array | None


def gather(column: pl.Series, rows: Array) -> pl.Series:
    """`Series.gather` runs a query, which takes three times as long and reads a name such as "^a$" as a pattern."""
    return column[rows]


def as_mask(column: pl.Series) -> Array:
    """Booleans with no null. Unpacking their bits takes a while, and a cast can do that on threads."""
    if len(column) <= 4 * parallel.block():
        return column.to_numpy()
    return parallel.fill(lambda rows: column[rows].cast(pl.UInt8).to_numpy().view(bool), len(column), bool)


def is_text(column: pl.Series) -> bool:
    return isinstance(column.dtype, _TEXT)


def as_numbers(column: pl.Series, role: str) -> pl.Series:
    """The column as floats, integers or Booleans, with text of plain numbers cast and blank text null."""
    dtype = column.dtype
    if dtype.is_float() or dtype.is_integer() or isinstance(dtype, pl.Boolean):
        return column
    if is_text(column):
        return _parsed(column, role)
    if isinstance(dtype, pl.Decimal) and dtype.scale > 15:  # older polars would round these twice
        return column.cast(pl.String).cast(pl.Float64)
    if dtype.is_decimal() or dtype == pl.Null:
        return column.cast(pl.Float64)
    raise RocError(f"Column {column.name!r} has type {dtype}, but {role}= needs one number in each row. Cast it.")


def _parsed(column: pl.Series, role: str) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    unread = text.filter(numbers.is_null() & (text != ""))
    if len(unread) == 0:
        return numbers
    values = unread.unique(maintain_order=True).head(7)
    if values.str.contains("%", literal=True).any():
        remedy = "Remove the % sign and divide by 100."
    elif values.str.contains(r"\d,\d").any():
        remedy = "If the comma is a decimal mark, read the file with that setting; if it groups digits, remove it."
    else:
        remedy = "Replace them with numbers, or with null where they mean missing."
        if role == "score":
            remedy += " For ordered grades, use a polars Enum or an ordered pandas categorical."
    raise RocError(f"Column {column.name!r} ({role}=) has text that is not a number: {listed(values)}. {remedy}")


def to_values(column: pl.Series) -> Values:
    """A column of floats, integers or Booleans. Null and NaN are missing."""
    if column.dtype.is_float():
        array = column.to_numpy()
        has_nan = any(
            parallel.over_blocks(lambda rows: math.isnan(array[rows].min()), len(array), 4 * parallel.block())
        )
        return Values(array, np.isnan(array) if has_nan else None)
    if column.dtype in (pl.Int128, pl.UInt128):
        narrow = column.cast(pl.Int64, strict=False)
        if narrow.null_count() > column.null_count():
            raise too_wide(column.name)
        column = narrow
    if column.null_count():
        return Values(column.fill_null(strategy="zero").to_numpy(), column.is_null().to_numpy())
    return Values(column.to_numpy(), None)


def too_wide(name: object) -> RocError:
    return RocError(f"Column {name!r} has integers beyond 64 bits. Rank or rescale it first.")


def _amounts(column: pl.Series, role: str) -> tuple[Values, float]:
    """Finite numbers, zero or more, with 1 in the missing rows; and the largest of them."""
    values = to_values(as_numbers(column, role))
    array = values.array if values.missing is None else np.where(values.missing, 1, values.array)
    least, most = parallel.extremes(array) if len(array) else (0, 0)
    if not (least >= 0 and np.isfinite(most)):
        raise RocError(
            f"Column {column.name!r} has negative or infinite {role}: "
            f"{listed(np.unique(array[(array < 0) | np.isinf(array)]).tolist())}. Correct or remove those rows."
        )
    return Values(array, values.missing), float(most)


def read_weights(column: pl.Series) -> tuple[Values, float]:
    """The weights, and the unit that they are in: 1, unless their squares would overflow or vanish."""
    values, most = _amounts(column, "weights")
    weights = values.array.astype(np.float64, copy=False)
    largest = most if values.missing is None else weights[~values.missing].max(initial=0)
    if largest == 0 or 1e-30 < largest < 1e30:
        return Values(weights, values.missing), 1.0
    unit = float(np.ldexp(0.5, np.frexp(largest)[1]))  # dividing by a power of two is exact
    return Values(weights / unit, values.missing), unit


def read_counts(column: pl.Series) -> Values:
    values, _ = _amounts(column, "counts")
    counts = values.array
    if counts.dtype.kind == "f" and (fractional := counts != np.floor(counts)).any():
        raise RocError(
            f"Column {column.name!r} has counts that are not whole numbers: {listed(counts[fractional].tolist())}. "
            "For sampling weights, use weights= instead of counts=."
        )
    if counts.sum(dtype=np.float64) > _MAX_TOTAL_COUNT:
        raise RocError(f"The counts in column {column.name!r} add up to more than 2^53. Use weights= instead.")
    return Values(counts.astype(np.int64, copy=False), values.missing)


def read_times(column: pl.Series) -> Values:
    if column.dtype.is_temporal():
        raise RocError(
            f"Column {column.name!r} has type {column.dtype}, but time= takes the length of follow-up as a number, "
            "such as days. Subtract the start, and take the total days."
        )
    values = to_values(as_numbers(column, "time"))
    times = values.array.view(np.uint8) if values.array.dtype == bool else values.array
    times = times if values.missing is None else np.where(values.missing, 0, times)
    if times.min(initial=0) < 0:
        raise RocError(
            f"Column {column.name!r} has negative times: {listed(times[times < 0].tolist())}. "
            "Correct or remove those rows."
        )
    return Values(times, values.missing)
