"""One meaning (type, unit, zone and levels) for a column that comes in parts: Dask's partitions, or `fit_on=`.

Parts may store the same value differently, so they are compared only after they have passed through here.
"""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import polars as pl

from rocframe.errors import RocError, listed
from rocframe.frames.labels import meaning_of
from rocframe.frames.values import as_numbers, is_text


def scores_alike(parts: Sequence[pl.Series]) -> list[pl.Series]:
    """The parts of a score in one type. They hold grades if the first does; otherwise their text is numbers."""
    if _filled(parts)[0].dtype != pl.Enum:
        parts = [each if each.dtype.is_temporal() else as_numbers(each, "score") for each in parts]
    if any(each.dtype == pl.UInt64 for each in parts) and any(each.dtype.is_signed_integer() for each in parts):
        parts = [each.cast(pl.Float64) for each in parts]  # no integer of 64 bits holds both
    return _alike(parts)


def keys_alike(parts: Sequence[pl.Series]) -> list[pl.Series]:
    """The parts of a key or an outcome in one type. The order of any levels plays no part."""
    return _alike([each.cast(pl.String) if is_text(each) else each for each in parts])


def _filled(parts: Sequence[pl.Series]) -> Sequence[pl.Series]:
    """The parts whose types count. One with no value may have any type."""
    return [each for each in parts if each.null_count() < len(each)] or parts[:1]


def _alike(parts: Sequence[pl.Series]) -> list[pl.Series]:
    filled = _filled(parts)
    name, types = parts[0].name, [each.dtype for each in filled]
    if all(each.dtype == types[0] for each in parts):
        return list(parts)
    if orders := [each.categories.to_list() for each in types if isinstance(each, pl.Enum)]:
        labels = _one_order(name, [_spelled_as(each, orders[0]) for each in orders])
        return [_as_grades(each, labels) for each in parts]
    if pl.String in types:
        labels = [label for each in filled if is_text(each) for label in each.unique().drop_nulls()]
        return [each if is_text(each) else _as_text(each, labels) for each in parts]
    try:
        dtype = _holding_all(types)
        return [
            each.cast(dtype) if each.null_count() < len(each) else pl.Series(name, [], dtype).clear(len(each))
            for each in parts
        ]
    except (TypeError, pl.exceptions.PolarsError) as error:
        raise RocError(
            f"Column {name!r} has types that cannot be compared, in different frames or partitions: "
            f"{listed(dict.fromkeys(types))}. Cast it to the same type in all of them."
        ) from error


def _holding_all(types: Sequence[pl.DataType]) -> pl.DataType:
    """The type that loses nothing. polars alone would take the coarser unit, and read a date as a number."""
    kinds = {
        "number" if each.is_numeric() or each == pl.Boolean
        else ("moment", getattr(each, "time_zone", None) is None) if each in (pl.Date, pl.Datetime)
        else each.base_type()
        for each in types
    }  # fmt: skip
    if len(kinds) > 1:
        raise TypeError
    if kinds == {"number"}:
        return pl.concat([pl.DataFrame(schema={"": each}) for each in types], how="vertical_relaxed").dtypes[0]
    return max(types, key=lambda each: (None, "ms", "us", "ns").index(getattr(each, "time_unit", None)))


def _one_order(name: str, orders: Sequence[list[str]]) -> list[str]:
    """All the levels, in the only order that agrees with each part's."""
    sorter: TopologicalSorter[str] = TopologicalSorter({level: [] for order in orders for level in order})
    steps = {step for order in orders for step in pairwise(order)}
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        levels = list(sorter.static_order())
        if steps.issuperset(pairwise(levels)):
            return levels
    except CycleError:
        pass
    shown = " and ".join(f"[{each}]" for each in list(dict.fromkeys(listed(order, 12) for order in orders))[:3])
    raise RocError(
        f"Column {name!r} has grades that give no single order, in different frames or partitions: {shown}. "
        "Give it the same ordered categories in all of them."
    )


def _spelled_as(values: Sequence[object], labels: Sequence[str]) -> list[str]:
    """The values as text. A number or Boolean takes its spelling in `labels`, so that 2.0 meets "2"."""
    known = set(labels)
    spellings = {meaning: label for label in labels if not isinstance(meaning := meaning_of(label), str)}
    texts = [str(each) if str(each) in known else spellings.get(meaning_of(each), str(each)) for each in values]
    return texts if len(set(texts)) == len(texts) else list(map(str, values))


def _as_text(column: pl.Series, labels: Sequence[str]) -> pl.Series:
    plain = column.alias("").cast(pl.String) if is_text(column) else column.alias("")
    values = plain.unique().drop_nulls()
    if values.is_empty():
        return pl.Series(column.name, [], pl.String).clear(len(column))
    texts = _spelled_as(values.to_list(), labels)
    return plain.replace_strict(values, texts, default=None, return_dtype=pl.String).alias(column.name)


def _as_grades(column: pl.Series, levels: list[str]) -> pl.Series:
    if column.dtype == (dtype := pl.Enum(levels)):
        return column
    texts = _as_text(column.fill_nan(None) if column.dtype.is_float() else column, levels)
    if unknown := sorted(filter(str.strip, set(texts.unique().drop_nulls()) - set(levels))):
        raise RocError(
            f"Column {column.name!r} has {listed(unknown)}, but in another frame or partition its grades are "
            f"{listed(levels, 12)}. Give it the same ordered categories in all of them."
        )
    return texts.cast(dtype, strict=False)
