"""Keys as whole numbers that rise with them, null last. Sorting those is quicker than any grouping by the keys."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from rocframe.core import arranging, parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.segments import Segments
from rocframe.errors import RocError, listed
from rocframe.frames.values import Values, gather, is_text, to_values

_FEW_VALUES = 500
"""Up to here, Python is quicker than a few calls of polars."""


def key_codes(keys: list[pl.Series]) -> Array:
    """For each row, a number that rises with the first key, then with the next."""
    joint, *others = map(_codes, keys)
    for codes in others:
        span, radix = _span(joint), _span(codes)
        if span * radix >> 64:
            joint, codes = packed(joint), packed(codes)
            span, radix = _span(joint), _span(codes)
        joint = joint.astype(np.min_scalar_type(span * radix))
        joint *= radix
        np.add(joint, codes, out=joint, casting="unsafe")
    return joint


def read_levels(column: pl.Series) -> tuple[Array, pl.Series]:
    """Each row's place among the column's distinct values, and those values in their order, null last."""
    codes = _codes(column)
    if _span(codes) > max(len(codes), 256):
        codes = packed(codes)
    if (rows := arranging.a_row_of_each(codes)).min() >= 0:
        return codes, gather(column, rows)
    return parallel.take(((rows >= 0).cumsum() - 1).astype(codes.dtype), codes), gather(column, rows[rows >= 0])


def read_units(column: pl.Series) -> Values:
    """Numbers that follow the order of the column's values. Null, NaN and blank text are missing."""
    if column.dtype.is_float() or (column.dtype.is_integer() and _is_whole(column.dtype)):
        return to_values(column)
    codes, units = read_levels(column)
    blank = units.alias("").cast(pl.String).str.strip_chars() == "" if is_text(units) else units.is_null()
    missing = blank.fill_null(True).to_numpy()
    return Values(codes, missing[codes] if missing.any() else None)


def lookalikes(values: Iterable[object]) -> list[list[str]]:
    """Among distinct values, the sets of texts that differ only in case or in the spaces around them."""
    spellings: dict[str, list[str]] = {}
    for value in values:
        if isinstance(value, str):
            spellings.setdefault(value.strip().lower(), []).append(value)
    return sorted(sorted(each) for each in spellings.values() if len(each) > 1)


def describe_lookalikes(keys: Iterable[pl.Series]) -> str | None:
    """A warning about the keys whose values were probably meant to be one, if there are any."""
    found = []
    for key in filter(is_text, keys):
        if len(key) > _FEW_VALUES:
            key = key.unique().cast(pl.String)
        if len(key) > _FEW_VALUES and key.str.strip_chars().str.to_lowercase().n_unique() == len(key):
            continue
        found += [f"{listed(each)} in {key.name!r}" for each in lookalikes(set(key.to_list()))]
    if not found:
        return None
    shown = "; ".join(list(dict.fromkeys(found))[:4]) + ("; ..." if found[4:] else "")
    return (
        f"Some groups differ only in case or spaces, and were kept apart: {shown}. "
        "If they are the same, spell them the same."
    )


def as_texts(levels: pl.Series) -> list[str | None]:
    """Values as they are written in a result's column of text."""
    if levels.dtype.is_temporal() or levels.dtype == pl.Binary:
        return [None if each is None else str(each) for each in levels]
    return levels.cast(pl.String).to_list()


def _span(codes: Array) -> int:
    return int(codes.max(initial=0)) + 1


def packed(codes: Array) -> Array:
    """In the same order, with no number left out."""
    if _span(codes) <= len(codes) // 8 and arranging.a_row_of_each(codes).min() >= 0:
        return codes
    falling, numbers = arranging.number_distinct(codes, Segments.whole(len(codes)))
    return np.subtract(numbers.length - 1, falling, out=falling).view(f"u{falling.itemsize}")


def _codes(key: pl.Series) -> Array:
    if key.dtype.is_nested() or key.dtype == pl.Object:
        raise RocError(f"Column {key.name!r} has type {key.dtype}, which cannot be a key. Use plain values.")
    if key.null_count() == len(key):
        return np.zeros(len(key), np.uint8)
    key = key.alias("")
    if _is_whole(key.dtype) and (offsets := _offsets(key)) is not None:
        return offsets
    places, values = _dictionary(key)
    ranks = values.rank("dense")
    ranks = ranks.fill_null(ranks.max() + 1).to_numpy() - 1  # type: ignore[operator]
    return parallel.take(ranks.astype(np.min_scalar_type(len(ranks))), places)


def _is_whole(dtype: pl.DataType) -> bool:
    """Whether values are held as whole numbers that NumPy has a type for, in the values' order."""
    is_coded = dtype.is_integer() or dtype.is_temporal() or dtype in (pl.Enum, pl.Boolean)
    return is_coded and dtype not in (pl.Int128, pl.UInt128)


def _offsets(key: pl.Series) -> Array | None:
    """Each value's distance above the lowest, unless that and null cannot fit in 63 bits."""
    physical = key.cast(pl.UInt8) if key.dtype == pl.Boolean else key.to_physical()
    values = (physical.fill_null(strategy="max") if key.null_count() else physical).to_numpy()
    lowest, highest = parallel.extremes(values)
    span = int(highest) - int(lowest) + 1
    if span >> 63:
        return None
    codes = parallel.fill(
        lambda rows: (values[rows] - lowest).view(f"u{values.itemsize}"), len(values), np.min_scalar_type(span)
    )
    if key.null_count():
        codes += key.is_null().to_numpy()
    return codes


def _dictionary(key: pl.Series, seed: int = 0) -> tuple[Array, pl.Series]:
    """Each row's place among the distinct values, and those values in no order.

    One row claims each slot of a hash table. The few that differ from their slot's claimant go round again.
    This is quicker than polars' own grouping or casting, and stays on threads inside a lazy query.
    """
    bits, width = max(len(key).bit_length() - 2, 10), index_type(len(key))
    table = np.zeros(1 << bits, width)

    def slots_of(some: pl.Series) -> Array:
        return np.asarray((some.hash(seed).to_numpy() >> 64 - bits).view(np.int64))

    def claim(rows: slice) -> Array:
        table[slots := slots_of(key[rows])] = np.arange(rows.start + 1, rows.stop + 1, dtype=width)
        return slots

    sampled = np.arange(0, len(key), 64, dtype=width)
    table[slots_of(gather(key, sampled))] = sampled + 1
    has_few = len(key) > parallel.block() and np.count_nonzero(table) < len(sampled) // 4  # then the sample has most
    places = np.empty(len(key), width) if has_few else parallel.fill(claim, len(key), width)
    claimed = np.flatnonzero(table > 0)
    values = gather(key, table[claimed] - 1).rechunk()
    table[claimed] = np.arange(len(claimed))

    def strays(rows: slice) -> Array:
        places[rows] = own = table.take(slots_of(key[rows]) if has_few else places[rows])
        differs = key[rows].ne_missing(gather(values, own.view(f"u{own.itemsize}")))
        return rows.start + np.flatnonzero(differs.to_numpy()) if differs.any() else np.empty(0, np.intp)

    if len(rest := np.concatenate(parallel.over_blocks(strays, len(key)))):
        further, more = _dictionary(key.gather(rest), seed + 1)
        places[rest], values = further + len(values), pl.concat([values, more])
    return places, values
