"""The scales on which two figures are compared: their difference, or their ratio.

A ratio's limits are the values R at which the limits of `first - R * second` meet zero (Fieller 1954; Donner and Zou,
Stat Methods Med Res 2012). So they need no logarithm, and hold where a figure is zero.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.inference.difference import Mover
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Derived, Pair
from rocframe.inference.links import IDENTITY, LOG, Link


@dataclass(frozen=True)
class Scale:
    name: str
    of: Callable[[Array], Array]
    """From the two figures, on the first axis."""
    null: float
    link: Link
    bounds: tuple[float, float]
    estimate: Callable[[Estimate], Estimate]
    """From the estimate of their difference."""
    slopes: Callable[[Array], Array]
    """Its derivatives in the two figures, up to a common factor."""


def _ratio(sides: Array) -> Array:
    """It has no meaning for a negative figure."""
    return np.where((sides[0] >= 0) & (sides[1] >= 0), sides[0] / sides[1], np.nan)


def _fieller(difference: Estimate) -> Estimate:
    mover = difference.limits
    assert isinstance(mover, Mover)
    values, (own, other) = np.array([mover.first.value, mover.second.value]), mover.variances
    covariance, ratio = (own + other - mover.variance) / 2, _ratio(values)
    r = np.where(
        mover.is_wald,
        np.nan_to_num(covariance / np.sqrt(own * other), posinf=0, neginf=0).clip(-1, 1),
        mover.correlation,
    )

    def lowest(values: Array, down: Array, up: Array, typical: Array) -> Array:
        """The lesser root of a quadratic in R. The upper limit is the inverse of this for the inverse ratio."""
        a, c = values[::-1] ** 2 - (1 - r) * np.array([up[1], down[0]]) ** 2 - r * typical[::-1] ** 2
        b = values[0] * values[1] - r * typical[0] * typical[1]
        root = c / (b + np.sqrt(np.maximum(b * b - a * c, 0)))
        return np.where((c > 0) & (root > 0), root, 0)

    def at(z: Array) -> Pair:
        reaches = np.abs(np.array([mover.first.at(z), mover.second.at(z)]).swapaxes(0, 1) - values)
        down, up = np.where(mover.is_wald, z * np.sqrt(mover.variances), reaches)
        typical = np.sqrt(down * up)
        low, high = lowest(values, down, up, typical), 1 / lowest(values[::-1], down[::-1], up[::-1], typical[::-1])
        is_known = ~np.isnan(down + up).any(axis=0)
        return np.where(is_known, np.minimum(low, ratio), np.nan), np.where(is_known, np.maximum(high, ratio), np.nan)

    variance = np.maximum(own - 2 * ratio * covariance + ratio**2 * other, 0) / values[1] ** 2
    return replace(difference, limits=Derived(ratio, at), variance=variance)


DIFFERENCE = Scale(
    "difference",
    lambda sides: sides[0] - sides[1],
    0,
    IDENTITY,
    (-np.inf, np.inf),
    lambda estimate: estimate,
    lambda sides: np.array([np.ones_like(sides[0]), -np.ones_like(sides[1])]),
)
RATIO = Scale("ratio", _ratio, 1, LOG, (0, np.inf), _fieller, lambda sides: np.array([sides[1], -sides[0]]))
SCALES = {each.name: each for each in (DIFFERENCE, RATIO)}
