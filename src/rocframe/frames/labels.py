"""Reading the outcome: which rows are positive, which negative, and which neither."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.censoring import CENSORED, COMPETING, EVENT
from rocframe.errors import RocError, listed
from rocframe.frames.values import as_mask, is_text
from rocframe.options import Labels, as_list

_MAX_SPELLINGS = 1000
"""More distinct values than this cannot be two labels, however they are typed."""
_NOT_AN_EVENT: set[Hashable] = {"na", "n/a", "null", "missing", "?", "."}
_TRUE = pl.Series([True])


@dataclass(frozen=True)
class Outcome:
    codes: Array
    """Whether each row is positive; or its status, or its class."""
    missing: Array | None
    other_labels: list[Any]
    """The labels that belong to no class, whose rows count as missing."""


class _Labels:
    """A column's labels by their meaning, and the rows that have any chosen ones."""

    def __init__(self, column: pl.Series, may_be_many: bool, whole: "_Labels | None" = None) -> None:
        """If the column is a part of one, `whole` has the labels of all its parts."""
        if (dtype := column.dtype).is_nested() or dtype.is_object():
            raise RocError(f"Column {column.name!r} has type {column.dtype}, but an outcome is one label a row.")
        self._column = column
        self._few = _one_or_two_values(column)
        if self._few is None:
            self._distinct = column.unique().drop_nulls()
            if not may_be_many and len(self._distinct) > _MAX_SPELLINGS:
                raise _too_many_labels(column, self._distinct.head(7).to_list(), len(self._distinct))
        self._values = self._distinct.to_list() if self._few is None else list(self._few)
        self._shared: set[Hashable] = _shared_numbers(self._values) if whole is None else whole._shared
        self._meanings = list(map(self._meaning if self._shared else meaning_of, self._values))
        self.found = dict(zip(self._meanings, self._values, strict=True))
        self.found.pop(None, None)

    def _meaning(self, label: Any) -> Hashable:
        return _spelling(label) if (meaning := meaning_of(label)) in self._shared else meaning

    def named(self, label: Any) -> Hashable:
        """The meaning of a label as the user gives it."""
        if not self._values and isinstance(label, str):  # before a lazy query's rows show whether codes stay apart
            return _spelling(label) or None
        if (number := meaning_of(label)) in self._shared and _spelling(label) not in self.found:
            both = sorted(value for value in self._values if meaning_of(value) == number)
            raise RocError(
                f"The label {label!r} could mean any of {listed(both)} in column {self._column.name!r}. "
                "Give it as it is written there, or spell them the same if they are one label."
            )
        return self._meaning(label)

    def rows_of(self, meanings: Collection[Hashable]) -> Array:
        chosen = [meaning in meanings for meaning in self._meanings]
        if not any(chosen):
            return np.zeros(len(self._column), bool)
        if self._few is None:
            rows = self._column.is_in(self._distinct.filter(chosen).implode())
        else:
            rows = self._column.is_not_null() if all(chosen) else self._few[self._values[chosen.index(True)]]
        return as_mask(rows.fill_null(False) if rows.null_count() else rows)

    def codes(self, meanings: Sequence[Hashable]) -> Array:
        """Each row's place among these meanings; 0 where it has none."""
        places = [meanings.index(meaning) if meaning in meanings else 0 for meaning in self._meanings]
        if self._few is not None:
            return np.asarray(
                sum(
                    (self.rows_of([each]) * meanings.index(each) for each in self.found),
                    np.zeros(len(self._column), int),
                )
            )
        return self._column.replace_strict(self._distinct, places, default=0, return_dtype=pl.UInt16).to_numpy()

    def outcome(self, codes: Array, known: Collection[Hashable]) -> Outcome:
        is_complete = self._column.null_count() == 0 and all(meaning in known for meaning in self._meanings)
        others = sorted(value for meaning, value in self.found.items() if meaning not in known)
        return Outcome(codes, None if is_complete else ~self.rows_of(known), others)


def read_outcome(column: pl.Series, positive: Labels, negative: Labels) -> Outcome:
    labels = _Labels(column, may_be_many=negative is not None)
    positives, negatives = binary_classes(column, labels, positive, negative)
    return labels.outcome(labels.rows_of(positives), positives | negatives)


def resolve_outcome(labels: pl.Series, positive: Labels, negative: Labels) -> Callable[[pl.Series], Outcome]:
    """A reader for each part of a column, given all its labels: a part alone may have only one."""
    whole = _Labels(labels, negative is not None)
    positives, negatives = binary_classes(labels, whole, positive, negative)

    def read(column: pl.Series) -> Outcome:
        own = _Labels(column, may_be_many=True, whole=whole)
        return own.outcome(own.rows_of(positives), positives | negatives)

    return read


def read_status(column: pl.Series, positive: Labels, censored: Labels) -> Outcome:
    """`positive` is the event and `censored` its absence; any other label competes."""
    labels = _Labels(column, may_be_many=False)
    found, shown = labels.found, listed(sorted(labels.found.values()))
    if censored is None and len(found) > 2:
        if 0 not in found or (positive is not None and 0 in _named("positive", positive, labels)):
            raise RocError(
                f"Column {column.name!r} has the labels {shown}. Name the one that means censored, with censored=."
            )
        censored = 0
    if positive is None and (len(found) > 2 or censored not in (None, 0)):
        raise RocError(f"Column {column.name!r} has the labels {shown}. Name the event with positive=.")
    events, unfinished = binary_classes(column, labels, positive, None if positive is None else censored, "censored")
    if suspect := [value for meaning, value in found.items() if meaning in _NOT_AN_EVENT - events - unfinished]:
        raise RocError(
            f"Column {column.name!r} has the label {listed(suspect)}, which would count as a competing event. "
            "Replace it with null if it means missing, or rename it."
        )
    status = np.full(len(column), COMPETING, np.uint8)
    for code, meanings in ((EVENT, events), (CENSORED, unfinished)):
        status -= labels.rows_of(meanings).view(np.uint8) * (COMPETING - code)
    return labels.outcome(status, found)


def read_classes(column: pl.Series, classes: Sequence[Hashable]) -> Outcome:
    labels = _Labels(column, may_be_many=False)
    meanings = [labels.named(label) for label in classes]
    if None in meanings or len(set(meanings)) < len(meanings):
        raise RocError(f"The classes {listed(classes)} must be distinct labels, whatever their case, and not blank.")
    if unnamed := sorted(value for meaning, value in labels.found.items() if meaning not in meanings):
        raise RocError(
            f"Column {column.name!r} has {listed(unnamed)}, but there are scores for {listed(classes, 12)} only. "
            "Give each label a column, or filter those rows out."
        )
    return labels.outcome(labels.codes(meanings), meanings)


def _one_or_two_values(column: pl.Series) -> dict[Any, pl.Series] | None:
    """Each value with its rows, unless there are more than two. Comparing costs far less than hashing."""
    if column.dtype == pl.Boolean:
        return {value: rows for value, rows in ((True, column), (False, ~column)) if rows.any()}
    found: dict[Any, pl.Series] = {}
    unseen = column.is_not_null() if column.null_count() else _TRUE.new_from_index(0, len(column))
    while unseen.any():
        if len(found) == 2:
            return None
        first = unseen.arg_max() or 0
        rows = found[column[first]] = column == column.slice(first, 1)
        unseen &= ~rows
    return found


def meaning_of(label: Any) -> Hashable:
    """What a label stands for, so that " Yes" is "yes", and 1 is 1.0, True and "1". None if it is blank."""
    if isinstance(label, int):
        return label
    if isinstance(label, str):
        text = label.strip().casefold()
        if text in ("", "true", "false"):
            return text == "true" if text else None
        try:
            label = int(text) if text.isdecimal() else float(text)
        except ValueError:
            return text
    if isinstance(label, Decimal):
        label = int(label) if label.is_finite() and label == label.to_integral() else float(label)
    if isinstance(label, float | np.floating):
        return None if label != label else float(f"{label:.7g}") if label % 1 else float(label)
    meaning: Hashable = label
    return meaning


def _spelling(label: Any) -> Hashable:
    return label.strip().casefold() if isinstance(label, str) else label


def _shared_numbers(values: Sequence[Any]) -> set[Hashable]:
    """The numbers that several labels stand for, as the codes "250.0" and "250.00" do. Those labels stay apart.

    In an outcome of 0 and 1, or -1 and 1, they are mere spellings.
    """
    meanings = list(map(meaning_of, set(map(_spelling, values))))
    if len(set(meanings)) == len(meanings):
        return set()
    times = Counter(meanings)
    numbers = {meaning for meaning in times if meaning is not None and not isinstance(meaning, str)}
    return set() if numbers in ({0, 1}, {-1, 1}) else {number for number in numbers if times[number] > 1}


def binary_classes(
    column: pl.Series, own: _Labels, positive: Labels, negative: Labels, other: str = "negative"
) -> tuple[set[Hashable], set[Hashable]]:
    """The meanings that count as positive, and as negative."""
    found, labels = own.found, set(own.found)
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
    positives = _named("positive", positive, own)
    negatives = labels - positives if negative is None else _named(other, negative, own)
    if both := positives & negatives:
        raise RocError(f"{listed(both)} is in both positive= and {other}=. Put each label in one class.")
    # One class may be absent, but not while a label that may be its other spelling is left over.
    left_over = len(labels) > 1 if negative is None else bool(labels - positives - negatives)
    for name, given, named in (("positive", positive, positives), (other, negative, negatives)):
        # With no censoring at all there is no 0, and 0 is no slip of the pen.
        if given is not None and left_over and not named & labels and (name, named) != ("censored", {0}):
            raise RocError(
                f"{name}={given!r} is not in column {column.name!r}, whose labels are "
                f"{listed(sorted(found.values()))}. Use one of those."
            )
    return positives, negatives


def _named(argument: str, labels: Labels, own: _Labels) -> set[Hashable]:
    meanings = {own.named(label) if isinstance(label, Hashable) else None for label in as_list(labels)}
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
