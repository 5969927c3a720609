"""From `threshold=`, `fpr=`, `tpr=` or `top=` to the measures of a test there, and the columns that say where."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.engines.interface import Cohort
from rocframe.errors import RocError, listed
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn, Thresholds
from rocframe.frames.scores import Score
from rocframe.metrics.operating_point import Kind, OperatingPoint
from rocframe.options import as_list, check_how_many, check_numbers, for_each_score, is_number, values_of

Threshold: TypeAlias = Any
"""A value of the score's type, a list of them, or a mapping from score column to either."""
CELLS = ("tp", "fp", "fn", "tn")

_TARGETS = {
    "fpr": ("rates from 0 up to 1", lambda rate: 0 <= rate < 1),
    "tpr": ("rates above 0, up to 1", lambda rate: 0 < rate <= 1),
    "top": ("whole numbers of rows, or shares below 1", lambda top: 0 < top < 1 or (1 <= top < 2**63 and top % 1 == 0)),
}


def check_one_point(**given: object) -> None:
    if len(named := [f"{name}=" for name, value in given.items() if value is not None]) > 1:
        raise RocError(f"An operating point is set in one way, but got {' and '.join(named)}. Keep one.")


def targets(kind: Kind, given: object) -> list[float]:
    if kind != "top" and isinstance(given, tuple) and len(given) == 2:
        raise RocError(
            f"A range such as {kind}={given!r} would belong to metric='partial_auc'. "
            f"For two operating points, pass the list {kind}={list(given)!r}."
        )
    check_how_many(f"values in {kind}=", len(as_list(given)))
    return check_numbers(kind, given, *_TARGETS[kind])


def thresholds(given: Threshold) -> list[Any]:
    """One or several, without repeats. Whether they suit the score's type is known once it is read."""
    values = as_list(given)
    if not values or any(each is None or (isinstance(each, Real) and not is_number(each + 0)) for each in values):
        check_numbers("threshold", values, "numbers, or values of the score's own type", lambda value: True)
    if nested := [each for each in values if is_several(each) or not isinstance(each, Hashable)]:
        raise RocError(f"threshold= takes numbers, or values of the score's own type, but got {listed(nested)}.")
    return list(dict.fromkeys(each.item() if isinstance(each, np.number | np.bool_) else each for each in values))


def is_several(option: Any) -> bool:
    """Whether an option came as a list, or as a mapping from score column to one."""
    return any(isinstance(each, Iterable) and not isinstance(each, str) for each in values_of(option))


def of_each_score(given: Threshold, cohort: Cohort, subject: str) -> dict[str, Any]:
    """`threshold=` by score column. Without it, a Boolean score tests positive where it is true."""
    names = [score.name for score in cohort.scores]
    if given is not None:
        return dict(zip(names, for_each_score("threshold", given, names, None), strict=True))
    if others := [score.name for score in cohort.scores if score.dtype != pl.Boolean]:
        raise RocError(
            f"{subject} needs an operating point for {listed(others)}. Pass one of threshold=, fpr=, tpr= or top=. "
            "Only a Boolean score needs none."
        )
    return {score.name: not score.lower for score in cohort.scores}


def check_design(point: OperatingPoint, cohort: Cohort) -> None:
    if point.kind != "top":
        return
    if cohort.inputs["time"]:
        raise RocError(
            "top= counts every row, but under time= some outcomes are not known. Pass the score that flags those rows "
            "as threshold=, or use fpr= or tpr=."
        )
    if point.target >= 1 and (cohort.inputs["weights"] or point.prevalence is not None):
        raise RocError(
            f"top={point.target} counts rows, but under weights= or prevalence= a row stands for others. Pass the "
            f"share of the population to flag, such as top={point.target} / its size."
        )


def check_exact(point: object, has_prevalence: bool) -> None:
    if point is not None:
        raise RocError(
            "ci='exact' takes the threshold as fixed, but fpr=, tpr= and top= find it from the data. Use ci='auto', "
            "which allows for that, or pass threshold=."
        )
    if has_prevalence:
        raise RocError("Under prevalence=, a figure that depends on it is no proportion of rows. Use ci='auto'.")


def check_independent_rows(cohort: Cohort) -> None:
    roles = ("weights", "cluster", "time", "strata", "fold", "repeat", "imputation")
    if given := [role for role in roles if cohort.inputs.get(role)]:
        raise RocError(f"ci='exact' counts independent rows, and so cannot allow for {given[0]}=. Use ci='auto'.")


def given_column(score: Score, values: Sequence[Any], places: Array) -> ResultColumn:
    """Thresholds that the user gave, at these places among them. Numbers are Float64, and others keep their type."""
    if score.is_number:
        return np.array(values, float)[places]
    codes = np.array([0 if each is None else score.physical([each])[0] for each in values], score.array.dtype)
    is_null = np.array([each is None for each in values])[places]
    return Thresholds(score.thresholds(score.orient(codes)[places].ravel(), np.flatnonzero(is_null)))


def found_columns(model: Model, points: Sequence[OperatingPoint]) -> list[ResultColumn]:
    """Each group's threshold at each point. It is null where nobody can be flagged."""
    tallies = model.tallies()
    found = (point.find(tallies) for point in points)
    return [model.thresholds(each.thresholds, ~each.flags_anyone[0]) for each in found]


def cell_columns(cells: Array, model: Model, cohort: Cohort) -> dict[str, ResultColumn]:
    unit = np.resize(model.weight_unit, cells.shape[-1]) * cohort.weight_unit
    return dict(zip(CELLS, cells * unit, strict=True))
