"""The options that all verbs share, checked at the call, before any row is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, get_args

import polars as pl

from rocframe.errors import RocError, listed

T = TypeVar("T")


class ArrayLike(Protocol):
    def __array__(self) -> Any: ...


Column: TypeAlias = Hashable | pl.Expr | ArrayLike
Columns: TypeAlias = Column | Sequence[Column] | Mapping[Any, Column]
Labels: TypeAlias = Hashable | Iterable[Hashable]
Direction: TypeAlias = Literal["higher", "lower"]
Directions: TypeAlias = Direction | Mapping[Any, Direction]
Missing: TypeAlias = Literal["warn", "drop", "raise"]
Ci: TypeAlias = Literal["auto", "bootstrap", "bca"] | None
AucCi: TypeAlias = Literal["auto", "bootstrap", "bca", "delong"] | None
Numbers: TypeAlias = float | Iterable[float]
Horizons: TypeAlias = Numbers | Mapping[Any, Numbers] | None
Controls: TypeAlias = Literal["all", "event_free"]
Pooling: TypeAlias = Literal["mean", "rows", "positives", "random_effects"]
Bins: TypeAlias = int | Iterable[float]
Range: TypeAlias = tuple[float, float] | list[float]
Arguments: TypeAlias = Mapping[str, Any]
"""The arguments of a verb by name, as `locals()` gives them. A shared option so needs no code in each verb."""

_CONTROLS, _MISSING, _DIRECTIONS = map(get_args, (Controls, Missing, Direction))

MAX_BINS = 10_000
MAX_REPLICATES = 1_000_000
MAX_REPLICATED = 200_000_000
MAX_TABLE_ROWS = 20_000_000
MAX_HORIZONS = 10_000
MAX_SETTINGS = 2000
"""Operating points, prevalences and metrics. Each combination of them is worked out by itself."""


@dataclass(frozen=True)
class Timing:
    """What makes an outcome a censored one."""

    time: Column
    horizon: Horizons
    censored: Labels
    controls: Controls
    needs_follow_up: bool
    """Whether nothing is defined for a group in which nobody is followed to the horizon."""

    @staticmethod
    def of(time: Column, horizon: Horizons, censored: Labels, controls: Controls) -> Timing | None:
        check_choice("controls", controls, _CONTROLS)
        if time is None:
            refuse(horizon is not None or censored is not None or controls != "all", "no time")
            return None
        refuse(horizon is None, "no horizon")
        for each in values_of(horizon):
            check_how_many("times in horizon=", len(as_list(each)), MAX_HORIZONS)
            check_numbers("horizon", each, "times above 0, in the unit of time=", lambda value: value > 0)
        return Timing(time, horizon, censored, controls, needs_follow_up=True)


@dataclass(frozen=True)
class StudyDesign:
    """How the data came about, as `design` was told."""

    weights: Column = None
    counts: Column = None
    cluster: Columns = None
    strata: Columns = None
    fold: Column = None
    repeat: Column = None
    imputation: Column = None

    def given(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if column is not None}


NO_DESIGN = StudyDesign()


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
    cluster: Columns
    missing: Missing
    timing: Timing | None
    design: StudyDesign = NO_DESIGN

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, _MISSING)
        for each in values_of(self.direction):
            check_choice("direction", each, _DIRECTIONS)
        refuse(self.negative is not None and self.timing is not None, "negative with time")
        if self.negative is not None and self.positive is None:
            raise RocError("negative= was given without positive=. Name the positive label too.")

    @staticmethod
    def of(arguments: Arguments) -> Data:
        """Pick the shared options out of a verb's arguments. Those that the verb does not take get their defaults."""
        given = arguments.get
        timing = given("timing") or Timing.of(
            given("time"), given("horizon"), given("censored"), given("controls", "all")
        )
        data = Data(*map(given, _DATA_FIELDS), given("missing", "warn"), timing)  # type: ignore[arg-type, call-arg]
        return data.under(getattr(given("self"), "_design", NO_DESIGN))

    def under(self, design: StudyDesign) -> Data:
        """With the columns of a study design."""
        if design is self.design:
            return self
        shared = {name: column for name, column in design.given().items() if name in _DATA_FIELDS}
        for name in shared:
            refuse(getattr(self, name) is not None, "given twice", name)
        return replace(self, design=design, **shared)

    def keywords(self) -> dict[str, Any]:
        """To hand on to a verb that has the same design."""
        options = {name: getattr(self, name) for name in (*_DATA_FIELDS, "missing") if name not in self.design.given()}
        names = ("time", "horizon", "censored", "controls")
        return options | ({name: getattr(self.timing, name) for name in names} if self.timing else {})


_DATA_FIELDS = [field.name for field in fields(Data)[:-3]]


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

    @staticmethod
    def of(arguments: Arguments) -> Inference:
        given = arguments.get
        return Inference(given("ci"), given("level", 0.95), given("n_boot", 2000), given("seed", 0))

    @property
    def is_analytic(self) -> bool:
        return self.ci in ("auto", "delong")

    @property
    def resamples(self) -> bool:
        return self.ci in ("bootstrap", "bca")


_REFUSED = {
    "delong": "ci='delong' is a method for the AUC, not for {subject}. Use ci='auto' or ci='bootstrap'.",
    "no closed form": "There is no closed-form interval for {subject}. Use ci='bootstrap' or ci=None.",
    "no influence": "The metric {subject!r} has no influence values, so only summary() can give it.",
    "no sense": "Neither a higher nor a lower {subject} is better. Use alternative='two-sided'.",
    "margin": "margin= tests non-inferiority, so it needs alternative='better'.",
    "resampled pooling": "method={subject!r} has an interval of its own. Use ci='auto', or method='mean'.",
    "resampled shared units": "Resampling the groups of over= would ignore the units that they share. Use ci='auto'.",
    "method without over": "method= says how the groups of over= are put together. Pass over= too, or leave it out.",
    "stacked cutoff": (
        "A cutoff's bootstrap cannot be combined over folds, repeats or imputations. "
        "Leave ci= out, or run it on one data set without design()."
    ),
    "lower": (
        "direction='lower' has no meaning for {subject}, which needs the probability of the positive class. "
        "If the column holds the probability of the negative class, pass 1 - p. If it holds points, convert them to "
        "risks with recalibrate()."
    ),
    "lower points": (
        "direction='lower' has no meaning for {subject}, which needs probabilities. "
        "Convert the scores to risks with recalibrate()."
    ),
    "several horizons": (
        "A risk is a probability for one horizon only, so {subject} cannot judge one column at several. "
        "Pass one horizon, or a column for each and horizon={{column: its horizon}}."
    ),
    "event_free": "controls='event_free' leaves people out, which distorts {subject}. Use controls='all'.",
    "prevalence with time": "prevalence= is for case-control data, in which follow-up cannot be judged. Leave it out.",
    "negative with time": "Under time=, name the censored label with censored=, not negative=. Other labels compete.",
    "no time": "horizon=, censored= and controls= describe follow-up. Pass its column as time=, or leave them out.",
    "date without split": "date= is for checking that the splits do not overlap in time. Pass split= too.",
    "given twice": "{subject}= was given to design() already. Give it in one place only.",
    "stacked fit_on": "fit_on= gives one fit for all repeats and imputations. Call recalibrate() without design().",
    "stacked bca": "ci='bca' cannot be combined over folds, repeats or imputations. Use ci='auto' or ci='bootstrap'.",
    "no horizon": "time= needs horizon=: the time by which an event makes someone a case.",
}


def refuse(condition: bool, combination: str, subject: str = "") -> None:
    """Raise if a combination of options for which there is no sound method was asked for."""
    if condition:
        raise RocError(_REFUSED[combination].format(subject=subject))


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    for choice in choices:
        if isinstance(value, type(choice)) and value == choice:
            return
    raise RocError(f"{name}={value!r} is not known. Use one of {listed(choices, most=30)}.")


def is_number(value: object) -> bool:
    """Whether it is a number that a float can hold."""
    if isinstance(value, int):
        return not isinstance(value, bool) and value.bit_length() < 1024
    return isinstance(value, (float, Real)) and not math.isnan(value)


def check_fraction(name: str, value: float) -> None:
    """Strictly between 0 and 1."""
    if not (is_number(value) and 0 < value < 1):
        hint = f" For {value:g}%, write {value / 100:g}." if is_number(value) and 2 <= value < 100 else ""
        raise RocError(f"{name}={value!r} must be a number between 0 and 1.{hint}")


def check_not_negative(name: str, value: float) -> None:
    if not (is_number(value) and 0 <= value < math.inf):
        raise RocError(f"{name}={value!r} must be a finite number, 0 or more.")


def check_positive(name: str, value: float) -> None:
    if not (is_number(value) and 0 < value < math.inf):
        raise RocError(f"{name}={value!r} must be a finite number above 0.")


def check_numbers(name: str, value: object, wanted: str, is_valid: Callable[[float], bool]) -> list[float]:
    """One number or several, without repeats."""
    given = as_list(value)
    wrong = [each for each in given if not (is_number(each) and is_valid(each))]
    if wrong or not given:
        raise RocError(f"{name}= takes {wanted}, but got {listed(wrong) or 'none'}.")
    return list(dict.fromkeys(int(each) if isinstance(each, Integral) else float(each) for each in given))


def as_grid(values: Iterable[float]) -> list[float]:
    """Rising, and rid of the rounding in np.arange(0.05, 1, 0.05): a risk of 0.15 is meant to meet its third."""
    return sorted({float(f"{value:.15g}") for value in values})


def count_bins(bins: int | list[float]) -> int:
    return bins if isinstance(bins, int) else len(bins) - 1


def check_bins(bins: Bins) -> int | list[float]:
    if not isinstance(bins, Iterable):
        check_whole("bins", bins, 1, MAX_BINS)
        return int(bins)
    given = as_list(bins)
    edges = as_grid(check_numbers("bins", given, "a count or rising edges", lambda edge: True))
    if not 2 <= len(given) == len(edges) <= MAX_BINS + 1 or given != sorted(given):
        raise RocError(f"bins={listed(given)} must be from 2 to {MAX_BINS + 1:,} edges, each above the last.")
    return edges


def check_whole(name: str, value: int, least: int, most: float = math.inf) -> None:
    if not (is_number(value) and isinstance(value, (int, Integral)) and least <= value <= most):
        limits = f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
        raise RocError(f"{name}={value!r} must be a whole number, {limits}.")


def check_how_many(things: str, count: int, most: int = MAX_SETTINGS) -> None:
    if count > most:
        raise RocError(f"There are {count:,} {things}, and the limit is {most:,}. Ask for fewer, or use several calls.")


def check_table_size(groups: int, rows_each: int, rows_are: str) -> None:
    if groups * rows_each > MAX_TABLE_ROWS:
        raise RocError(
            f"{groups:,} groups times {rows_each:,} {rows_are} is over the limit of {MAX_TABLE_ROWS:,}. "
            f"Ask for fewer {rows_are}, or for fewer groups at a time."
        )


def check_replicates(n_boot: int, figures: int) -> None:
    if n_boot * figures > MAX_REPLICATED:
        raise RocError(
            f"n_boot={n_boot:,} times {figures:,} figures in each replicate is over the limit of {MAX_REPLICATED:,}. "
            "Ask for fewer replicates, or for fewer thresholds or rates."
        )


def as_list(value: Any) -> list[Any]:
    """One value or several, as a list."""
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes | pl.Expr)
    return list(value) if several else [value]


def values_of(option: Any) -> list[Any]:
    """The values of an option that may be a mapping from score column to its value."""
    return [option] if isinstance(option, str) or not isinstance(option, Mapping) else list(option.values())


def for_each_score(name: str, value: T | Mapping[Any, T], scores: Sequence[str], default: T | None) -> list[T]:
    """An option given once, or as a mapping from score column to its value."""
    if isinstance(value, str) or not isinstance(value, Mapping):
        return [value] * len(scores)
    given = {str(column): each for column, each in value.items()}
    if unknown := [column for column in given if column not in scores]:
        raise RocError(f"{name}= names {listed(unknown)}, but the score columns are {listed(scores)}.")
    if default is not None:
        return [given.get(score, default) for score in scores]
    if lacking := [score for score in scores if score not in given]:
        raise RocError(f"{name}= has no entry for {listed(lacking)}. Give one for each score column.")
    return [given[score] for score in scores]
