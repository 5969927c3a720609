"""Logistic regression of the outcome on functions of the score, for all groups at once, by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import TypeAlias

import numpy as np

from rocframe.core import quadrature
from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.inference.statistic import Fit

_MAX_STEPS = 100
_GENTLE = 4
"""With no larger coefficients on the logit of a risk, a condensed tally gives the fit to eight digits or more."""

Predictors: TypeAlias = Callable[[Tally], tuple[Array, Array | float]]
"""At each entry, the features (on the first axis) and the offset."""


@dataclass(frozen=True)
class Regression:
    fit: Fit
    """Of the coefficients."""
    inverse_information: Array


def regress(
    tallies: Tallies,
    predictors: Predictors,
    start: Array,
    wanted: Array,
    ridge: Array | float = 0,
    of_risks: bool = True,
) -> Regression:
    """The coefficients are NaN outside the `wanted` groups. `ridge` pulls them to `start`, per unit of weight.

    `of_risks` says that the scores are risks, and the predictors smooth in their logit.
    """
    size, weight = len(start), tallies.totals.sum(axis=0)
    pairs = list(combinations_with_replacement(range(size), 2))
    origin = np.broadcast_to(start, (size, tallies.n_groups))
    accepted, step = origin.copy(), np.zeros(origin.shape)
    if (few := quadrature.condensed(tallies)) is not tallies:
        close = regress(few, predictors, start, wanted, ridge)
        steepest = np.abs(close.fit.estimate).max(axis=0)
        if of_risks and (steepest[wanted] < _GENTLE).all():
            return replace(close, fit=replace(close.fit, can_condense=True))
        accepted = np.where(steepest < 20, close.fit.estimate, origin)
    best, inverse = np.full(tallies.n_groups, -np.inf), np.full((tallies.n_groups, size, size), np.nan)
    active, penalty = wanted.copy(), np.broadcast_to(ridge, len(wanted))

    def fitted(tally: Tally, coefficients: Array) -> tuple[Array, Array, Array, Array]:
        features, offset = predictors(tally)
        linear = np.einsum("k...,k...->...", features, tally.broadcast(coefficients)) + offset
        smaller_odds = np.exp(-np.abs(linear))
        smaller_risk = smaller_odds / (1 + smaller_odds)
        return features, linear, smaller_risk, 0.5 + np.copysign(0.5 - smaller_risk, linear)

    def partial(tally: Tally) -> Array:
        """The log likelihood, its gradient and its curvature."""
        sums, is_active = np.zeros((1 + size + len(pairs), len(tally.groups))), active[tally.which]
        if not is_active.any():
            return sums
        # Small groups can take many more steps than the rest.
        chosen = (
            np.flatnonzero(is_active) if 2 * (tally.groups.sizes @ is_active) < tally.groups.length else slice(None)
        )
        tally = tally if isinstance(chosen, slice) else tally.only(chosen)
        features, linear, smaller_risk, risk = fitted(tally, accepted + step)
        trials, groups = np.add(tally.pos, tally.neg, dtype=float), tally.groups
        sums[0, chosen] = groups.sum(tally.pos * linear - trials * (np.maximum(linear, 0) - np.log1p(-smaller_risk)))
        sums[1 : 1 + size, chosen] = groups.dot(features, tally.pos - trials * risk)
        trials *= smaller_risk * (1 - smaller_risk)
        sums[1 + size :, chosen] = np.vstack([groups.dot(features[i:], features[i] * trials) for i in range(size)])
        return sums

    for _ in range(_MAX_STEPS):
        if not active.any():
            break
        sums, moved = tallies.sum(partial) / weight, accepted + step - origin
        likelihood = sums[0] - penalty * (moved**2).sum(axis=0) / 2
        improved = np.flatnonzero(active & (likelihood >= best - 1e-13))
        gradient = (sums[1 : 1 + size] - penalty * moved)[:, improved]
        curvature = np.empty((len(improved), size, size))
        for (i, j), values in zip(pairs, sums[1 + size :, improved], strict=True):
            curvature[:, i, j] = curvature[:, j, i] = values + (1e-14 * values + penalty[improved] + 1e-300) * (i == j)
        accepted[:, improved] += step[:, improved]
        best[improved], inverse[improved] = likelihood[improved], np.linalg.inv(curvature)
        step /= 2  # where the last step overshot
        step[:, improved] = np.einsum("gij,jg->ig", inverse[improved], gradient)
        step /= np.maximum(1, np.abs(step).max(axis=0) / 20)
        settled = improved[(step[:, improved] * gradient).sum(axis=0) < 1e-14]
        accepted[:, settled] += step[:, settled]
        step[:, settled], active[settled] = 0, False
    coefficients = np.where(wanted & ~active, accepted, np.nan)
    inverse_information = inverse.T / weight

    def influence(tally: Tally) -> tuple[Array, Array]:
        features, _, _, risk = fitted(tally, coefficients)
        leverage = np.einsum("ik...,k...->i...", tally.broadcast(inverse_information), features)
        return leverage * (1 - risk), -leverage * risk

    return Regression(Fit(coefficients, lambda: influence), inverse_information)


def class_extremes(tallies: Tallies) -> tuple[Array, Array]:
    """Each class's lowest score in each group, and its highest."""

    def partial(tally: Tally) -> Array:
        ends = np.full((2, 2, len(tally.groups)), -np.inf)
        for side, weights in enumerate((tally.pos, tally.neg)):
            present = np.flatnonzero(weights > 0)
            groups = tally.groups.select(present)
            filled = groups.sizes > 0
            ends[0, side, filled] = -tally.scores[present[groups.ends[filled] - 1]].astype(float)
            ends[1, side, filled] = tally.scores[present[groups.starts[filled]]]
        return ends

    negated_lowest, highest = tallies.max(partial)
    return -negated_lowest, highest
