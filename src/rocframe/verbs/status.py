"""Traffic lights. A light leaves green only for a change that is for the worse, past its limit and beyond chance."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.options import Data, Range, as_list, is_number

StatusLimits: TypeAlias = Mapping[str, Range] | None

CUSTOMARY = {
    "psi": (0.1, 0.25),
    "auc": (0.025, 0.05),
    "gini": (0.05, 0.1),
    "ks": (0.05, 0.1),
    "oe_ratio": (0.1, 0.2),
    "calibration_slope": (0.1, 0.2),
    "calibration_intercept": (0.1, 0.2),
}
"""How much worse a figure must be for amber and for red, in its own units."""

_SHARES_OF_REFERENCE = (0.1, 0.2)
"""The limits of any other metric."""

IDEALS = {"oe_ratio": 1.0, "calibration_slope": 1.0, "calibration_intercept": 0.0}
"""The best values of the metrics for which neither higher nor lower is better."""


def check_limits(limits: StatusLimits, names: Sequence[str]) -> dict[str, tuple[float, float]]:
    """The user's limits over the customary ones. `names` are the figures that get a light."""
    if limits is not None and not isinstance(limits, Mapping):
        raise RocError(
            f"limits= is a mapping from metric to its two limits, such as limits={{{names[0]!r}: (0.1, 0.25)}}."
        )
    checked = dict(CUSTOMARY)
    for name, given in (limits or {}).items():
        if name not in names:
            raise RocError(f"limits= names {name!r}, but the figures that get a status here are {listed(names, 12)}.")
        pair = as_list(given)
        if not (len(pair) == 2 and all(map(is_number, pair)) and 0 <= pair[0] <= pair[1]):
            raise RocError(
                f"limits= gives {name!r} the value {given!r}. It takes how much worse the figure must be for amber "
                "and then for red: two rising numbers, 0 or more, such as (0.1, 0.25)."
            )
        checked[name] = (float(pair[0]), float(pair[1]))
    return checked


def worsening(name: str, sense: int, value: Array, reference: Array) -> Array:
    """How much worse a figure is than its reference. With no better direction and no ideal, any change counts."""
    if name in IDEALS:
        return np.asarray(np.abs(value - IDEALS[name]) - np.abs(reference - IDEALS[name]))
    return np.asarray(sense * (reference - value) if sense else np.abs(value - reference))


def limits_of(name: str, limits: Mapping[str, tuple[float, float]], reference: Array) -> Array:
    """The limits for amber and for red, at each value of the reference."""
    if name in limits:
        return np.multiply.outer(limits[name], np.ones(reference.shape))
    return np.multiply.outer(_SHARES_OF_REFERENCE, np.abs(reference))


def status(worse_by: Array, limits: Array | tuple[float, float], p_adjusted: Array, level: float) -> Text:
    """It is null where there is no figure or no test."""
    is_real = (p_adjusted < 1 - level) & (worse_by > 0)
    codes = is_real * ((worse_by > limits[0]).astype(np.uint8) + (worse_by > limits[1]))
    return Text(np.where(np.isnan(worse_by) | np.isnan(p_adjusted), 3, codes).ravel(), ("green", "amber", "red", None))


def refuse_stacked(data: Data, verb: str) -> None:
    """These tests count each person once."""
    for name in ("repeat", "imputation"):
        if getattr(data.design, name) is not None:
            raise RocError(
                f"{verb} has no sound method for stacked data sets. Leave {name}= out of design(), and filter the "
                f"frame to one {name}, or pass its column as by= to see each."
            )
