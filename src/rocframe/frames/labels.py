"""Reading the outcome: which rows are positive, which negative, and which neither."""

from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from rocframe.errors import RocError, listed
from rocframe.frames.values import is_text
from rocframe.options import Labels, as_list
from rocframe.stats.arrays import Array

_MAX_SPELLINGS = 1000
"""More distinct values than this cannot be two labels, however they are typed."""


@dataclass(frozen=True)
class Outcome:
    positive: Array
    missing: Array | None
    other_labels: list[Any]
    """The labels that are neither positive nor negative, whose rows count as missing."""


def read_outcome(column: pl.Series, positive: Labels, negative: Labels) -> Outcome:
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise RocError(f"Column {column.name!r} has type {column.dtype}, but an outcome is one label a row.")
    if (few := _one_or_two_values(column)) is not None:
        values = list(few)
    else:
        distinct = column.unique().drop_nulls()
        if negative is None and len(distinct) > _MAX_SPELLINGS:
            raise _too_many_labels(column, distinct.head(7).to_list(), len(distinct))
        values = distinct.to_list()

    def rows_of(chosen: list[bool]) -> Array:
        if not any(chosen):
            return np.zeros(len(column), bool)
        if few is None:
            rows = column.is_in(distinct.filter(chosen).implode())
        else:
            rows = column.is_not_null() if all(chosen) else few[values[chosen.index(True)]]
        return (rows.fill_null(False) if rows.null_count() else rows).to_numpy()

    meanings = [_meaning(value) for value in values]
    found = {meaning: value for meaning, value in zip(meanings, values, strict=True) if meaning is not None}
    positives, negatives = _classes(column, found, positive, negative)
    known = positives | negatives
    is_complete = column.null_count() == 0 and all(meaning in known for meaning in meanings)
    return Outcome(
        rows_of([meaning in positives for meaning in meanings]),
        None if is_complete else ~rows_of([meaning in known for meaning in meanings]),
        sorted([value for meaning, value in found.items() if meaning not in known]),
    )


def _one_or_two_values(column: pl.Series) -> dict[Any, pl.Series] | None:
    """Each value with its rows, unless there are more than two. Comparing costs far less than hashing."""
    if column.dtype == pl.Boolean:
        return {value: rows for value, rows in ((True, column), (False, ~column)) if rows.any()}
    found: dict[Any, pl.Series] = {}
    unseen = column.is_not_null()
    while unseen.any():
        if len(found) == 2:
            return None
        first = unseen.arg_max() or 0
        rows = found[column[first]] = column == column.slice(first, 1)
        unseen &= ~rows
    return found


def _meaning(label: Any) -> Hashable:
    """What a label stands for, so that " Yes" is "yes", and 1 is 1.0, True and "1". None if it is blank."""
    if isinstance(label, str):
        text = label.strip().casefold()
        if text in ("", "true", "false"):
            return text == "true" if text else None
        try:
            label = int(text) if text.isdecimal() else float(text)
        except ValueError:
            return text
    if isinstance(label, float | Decimal | np.floating):
        return None if label != label else float(f"{label:.7g}") if label % 1 else float(label)
    meaning: Hashable = label
    return meaning


def _classes(
    column: pl.Series, found: dict[Hashable, Any], positive: Labels, negative: Labels
) -> tuple[set[Hashable], set[Hashable]]:
    """The meanings that count as positive, and as negative."""
    labels = set(found)
    if negative is None and len(labels) > 2:
        raise _too_many_labels(column, list(found.values()), len(labels))
    if positive is None:
        if labels <= {0, 1} or labels <= {-1, 1}:
            return {1}, {0, -1}
        shown = sorted(found.values())
        raise RocError(
            f"Column {column.name!r} has the labels {listed(shown)}, and which is positive is never guessed. "
            f"Name it, as in positive={shown[-1]!r}."
        )
    positives = _named("positive", positive)
    negatives = labels - positives if negative is None else _named("negative", negative)
    if both := positives & negatives:
        raise RocError(f"{listed(both)} is in both positive= and negative=. Put each label in one class.")
    # One class may be absent, but not while a label that may be its other spelling is left over.
    left_over = len(labels) > 1 if negative is None else bool(labels - positives - negatives)
    for name, given, named in (("positive", positive, positives), ("negative", negative, negatives)):
        if given is not None and left_over and not named & labels:
            raise RocError(
                f"{name}={given!r} is not in column {column.name!r}, whose labels are "
                f"{listed(sorted(found.values()))}. Use one of those."
            )
    return positives, negatives


def _named(argument: str, labels: Labels) -> set[Hashable]:
    meanings = {_meaning(label) for label in as_list(labels)}
    if not meanings or None in meanings:
        raise RocError(f"{argument}={labels!r} names no label. Blank and null outcomes count as missing.")
    return meanings


def _too_many_labels(column: pl.Series, values: list[Any], count: int) -> RocError:
    swapped = " If these are scores, the outcome comes first: (truth, score)." if count > 20 else ""
    unknown = " Rows with other labels, such as 'NA', then count as missing." if is_text(column) else ""
    return RocError(
        f"Column {column.name!r} has {count:,} labels ({listed(sorted(values))}), but an outcome has two. "
        f"Name both classes with positive= and negative=; each may be a list.{unknown}{swapped}"
    )
