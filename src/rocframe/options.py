"""The options that all verbs share, checked at the call, before any row is read."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypeVar, get_args

import polars as pl

from rocframe.errors import RocError, listed

T = TypeVar("T")

Column: TypeAlias = Hashable | pl.Expr
Columns: TypeAlias = Column | Sequence[Column]
Labels: TypeAlias = Hashable | Iterable[Hashable]
Direction: TypeAlias = Literal["higher", "lower"]
Directions: TypeAlias = Direction | Mapping[Any, Direction]
Missing: TypeAlias = Literal["warn", "drop", "raise"]
Ci: TypeAlias = Literal["auto", "bootstrap", "bca"] | None
AucCi: TypeAlias = Literal["auto", "bootstrap", "bca", "delong"] | None

MAX_REPLICATES = 1_000_000
MAX_TABLE_ROWS = 20_000_000


@dataclass(frozen=True)
class Data:
    """Which columns to read, and how."""

    truth: Column
    score: Columns
    by: Columns
    positive: Labels
    negative: Labels
    direction: Directions
    weights: Column
    counts: Column
    cluster: Column
    missing: Missing

    def __post_init__(self) -> None:
        check_reading(self.positive, self.negative, self.direction, self.missing)


def check_reading(positive: Labels, negative: Labels, direction: Directions, missing: Missing) -> None:
    check_choice("missing", missing, get_args(Missing))
    for each in direction.values() if isinstance(direction, Mapping) else [direction]:
        check_choice("direction", each, get_args(Direction))
    if negative is not None and positive is None:
        raise RocError("negative= was given without positive=. Name the positive label too.")


@dataclass(frozen=True)
class Inference:
    """Which interval to give."""

    ci: AucCi
    level: float
    n_boot: int
    seed: int

    def __post_init__(self) -> None:
        check_choice("ci", self.ci, ("auto", None, "bootstrap", "bca", "delong"))
        check_fraction("level", self.level)
        check_whole("n_boot", self.n_boot, 2, MAX_REPLICATES)
        check_whole("seed", self.seed, 0)

    @property
    def resamples(self) -> bool:
        return self.ci in ("bootstrap", "bca")


_REFUSED = {
    "delong": "ci='delong' is an interval for the AUC, not for {subject}. Use ci='auto' or ci='bootstrap'.",
    "lower": (
        "{subject} needs the probability of the positive class, so direction='lower' has no meaning. "
        "If the column holds the probability of the negative class, pass 1 - p."
    ),
}


def refuse(condition: bool, combination: str, subject: str) -> None:
    """Raise if a combination of options for which there is no sound method was asked for."""
    if condition:
        message = _REFUSED[combination].format(subject=subject)
        raise RocError(message[0].upper() + message[1:] if message.startswith(subject) else message)


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise RocError(f"{name}={value!r} is not known. Use one of {listed(choices, most=30)}.")


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def check_fraction(name: str, value: float) -> None:
    """Strictly between 0 and 1."""
    if not (is_number(value) and 0 < value < 1):
        hint = f" For {value:g}%, write {value / 100:g}." if is_number(value) and 1 < value < 100 else ""
        raise RocError(f"{name}={value!r} must be a number between 0 and 1.{hint}")


def check_not_negative(name: str, value: float) -> None:
    if not (is_number(value) and 0 <= value < math.inf):
        raise RocError(f"{name}={value!r} must be a finite number, 0 or more.")


def check_whole(name: str, value: int, least: int, most: float = math.inf) -> None:
    if not (is_number(value) and isinstance(value, Integral) and least <= value <= most):
        limits = f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
        raise RocError(f"{name}={value!r} must be a whole number, {limits}.")


def check_table_size(groups: int, rows_each: int, rows_are: str) -> None:
    if groups * rows_each > MAX_TABLE_ROWS:
        raise RocError(
            f"{groups:,} groups times {rows_each:,} {rows_are} is over the limit of {MAX_TABLE_ROWS:,}. "
            f"Ask for fewer {rows_are}, or for fewer groups at a time."
        )


def as_list(value: Any) -> list[Any]:
    """One value or several, as a list."""
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes | pl.Expr)
    return list(value) if several else [value]


def for_each_score(name: str, value: T | Mapping[Any, T], scores: Sequence[str], default: T | None) -> list[T]:
    """An option given once, or as a mapping from score column to its value."""
    if not isinstance(value, Mapping):
        return [value] * len(scores)
    given = {str(column): each for column, each in value.items()}
    if unknown := [column for column in given if column not in scores]:
        raise RocError(f"{name}= names {listed(unknown)}, but the score columns are {listed(scores)}.")
    if default is not None:
        return [given.get(score, default) for score in scores]
    if lacking := [score for score in scores if score not in given]:
        raise RocError(f"{name}= has no entry for {listed(lacking)}. Give one for each score column.")
    return [given[score] for score in scores]
