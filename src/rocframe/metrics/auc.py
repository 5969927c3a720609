"""The area under the ROC curve, its influence values and its analytic intervals."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.core.text import Text
from rocframe.inference import intervals
from rocframe.inference.influence import Spread
from rocframe.inference.intervals import Interval
from rocframe.inference.metric import Estimate, Metric
from rocframe.inference.statistic import Fit

CHANCE = 0.5
_LITTLE_DATA = 5
_AMPLE_DATA = 10


class Auc(Metric):
    """The chance that a positive outscores a negative, a tie counting one half."""

    fixes_classes = merges_runs = True
    bounds = (0, 1)
    link = "logit"

    def fit(self, tallies: Tallies) -> Fit:
        positives, negatives = tallies.totals
        pairs = positives * negatives
        auc = np.minimum(tallies.sum(_twice_the_wins) / (2 * pairs), 1)
        if ((auc > 1 - 1e-9) & (auc < 1)).any():  # sums of weights round, but perfect separation is exactly 1
            not_won = tallies.sum(lambda tally: tally.groups.sum(tally.pos * tally.fp()))
            auc[(not_won == 0) & (pairs > 0)] = 1

        def influence(tally: Tally) -> tuple[Array, Array]:
            """DeLong's placements, centred and divided by the class's weight."""
            scale = tally.broadcast(0.5 / pairs)
            of_positive = tally.broadcast(2 * (1 - auc) * negatives) - _twice_above(tally.fp(), tally.neg)
            of_negative = _twice_above(tally.tp(), tally.pos) - tally.broadcast(2 * auc * positives)
            of_positive *= scale
            of_negative *= scale
            return of_positive, of_negative

        return Fit(auc, lambda: influence)

    def estimate(self, tallies: Tallies, fit: Fit, spread: Spread) -> Estimate:
        return estimate_of(fit.estimate, spread)

    def interval(self, tallies: Tallies, fit: Fit, spread: Spread, level: float) -> Interval:
        return default_interval(fit.estimate, spread, level)

    def steps(self, spread: Spread) -> Array:
        return np.asarray(spread.sizes[0] * spread.sizes[1])

    def squared_z(self, tallies: Tallies, fit: Fit, spread: Spread) -> Callable[[Array], Array]:
        """Wald's on the logit scale; or, where the interval is widened, Newcombe's if that is smaller."""
        auc = fit.estimate
        centre, se, widened = intervals.logit(auc), intervals.logit_se(auc, spread.variance), is_widened(auc, spread)

        def at(supposed: Array) -> Array:
            wald, true_auc = ((centre - supposed) / se) ** 2, intervals.expit(supposed)
            return np.asarray(
                np.where(
                    widened, np.fmin(wald, (auc - true_auc) ** 2 / newcombe_variance(true_auc, spread.sizes)), wald
                )
            )

        return at


class Gini(Auc):
    """Somers' D, as credit scoring calls it: 2 AUC - 1."""

    bounds = (-1, 1)

    def fit(self, tallies: Tallies) -> Fit:
        doubled = super().fit(tallies).mapped(lambda values: 2 * values)
        return replace(doubled, estimate=doubled.estimate - 1)

    def estimate(self, tallies: Tallies, fit: Fit, spread: Spread) -> Estimate:
        auc = estimate_of(*_as_auc(fit.estimate, spread))
        return Estimate(fit.estimate, spread, lambda z: _as_gini(*auc.limits(z)), auc.is_ample)

    def interval(self, tallies: Tallies, fit: Fit, spread: Spread, level: float) -> Interval:
        auc = default_interval(*_as_auc(fit.estimate, spread), level)
        return Interval(2 * auc.se, *_as_gini(auc.low, auc.high), auc.method, auc.p_value)

    def squared_z(self, tallies: Tallies, fit: Fit, spread: Spread) -> Callable[[Array], Array]:
        auc, spread = _as_auc(fit.estimate, spread)
        return super().squared_z(tallies, Fit(auc, None), spread)


def _as_auc(gini: Array, spread: Spread) -> tuple[Array, Spread]:
    return (gini + 1) / 2, replace(spread, variance=spread.variance / 4)


def _as_gini(low: Array, high: Array) -> tuple[Array, Array]:
    return 2 * low - 1, 2 * high - 1


def estimate_of(auc: Array, spread: Spread) -> Estimate:
    """An AUC as one side of a difference, where Newcombe's variance takes the actual class sizes."""
    widened = is_widened(auc, spread)
    return Estimate(
        auc,
        spread,
        lambda z: widened_limits(auc, spread.variance, widened, spread.sizes, z, z),
        (evidence(auc, spread) >= _AMPLE_DATA) & (spread.variance > 0),
    )


def _twice_above(running: Array, tied: Array) -> Array:
    """Twice the weight above each score, plus that tied with it. Doubling keeps counts whole, and fast."""
    running += running
    running -= tied
    return running


def _twice_the_wins(tally: Tally) -> Array:
    wins = _twice_above(tally.tp(), tally.pos)
    wins *= tally.neg
    return tally.groups.sum(wins)


def delong_interval(auc: Array, spread: Spread, level: float) -> Interval:
    """The Wald interval, clipped to [0, 1], as pROC gives it."""
    se = np.sqrt(spread.variance)
    reach = intervals.critical(level) * se
    p_value = intervals.p_value(intervals.z_score(auc - CHANCE, se))
    method = Text.constant("delong", len(auc)).only(~np.isnan(auc))
    return Interval(se, np.maximum(auc - reach, 0), np.minimum(auc + reach, 1), method, p_value)


def default_interval(auc: Array, spread: Spread, level: float) -> Interval:
    """DeLong's variance on the logit scale, widened to Newcombe's interval where there is little data."""
    smaller = spread.sizes.min(axis=0)
    sizes = np.array([smaller, smaller])
    widened = is_widened(auc, spread)
    z, t = intervals.critical(level), intervals.critical(level, spread.df)
    low, high = widened_limits(auc, spread.variance, widened, sizes, t, z)
    logit_z = intervals.logit(auc) / intervals.logit_se(auc, spread.variance)
    p_value = intervals.p_value(logit_z, spread.df)
    if widened.any():
        score_z = (auc - CHANCE) / np.sqrt(newcombe_variance(np.array(CHANCE), sizes))
        p_value = np.where(widened, np.fmax(p_value, intervals.p_value(score_z)), p_value)
    method = Text(widened.view(np.uint8), ("delong_logit", "delong_logit+newcombe")).only(~np.isnan(auc))
    return Interval(np.sqrt(spread.variance), low, high, method, p_value)


def evidence(auc: Array, spread: Spread) -> Array:
    """How much data stands behind an AUC: the smaller class, times the distance to the nearer bound."""
    # Rounded, so that weights of 0.1 and of 1 fall on the same side of a limit.
    return np.asarray(np.round(spread.sizes.min(axis=0) * np.minimum(auc, 1 - auc), 9))


def is_widened(auc: Array, spread: Spread) -> Array:
    widened: Array = (evidence(auc, spread) < _LITTLE_DATA) | ~(spread.variance > 0)
    return widened


def widened_limits(
    auc: Array, variance: Array, widened: Array, sizes: Array, logit_z: Array, score_z: Array
) -> tuple[Array, Array]:
    """The logit limits, stretched in the groups `widened` to contain Newcombe's."""
    low, high = intervals.logit_limits(auc, variance, logit_z)
    if widened.any():
        few = np.flatnonzero(widened)
        auc, sizes, z = auc[few], sizes[:, few], np.broadcast_to(score_z, widened.shape)[few]
        below, above = _newcombe_lower(np.array([auc, 1 - auc]), sizes, z)
        low[few], high[few] = np.fmin(low[few], below), np.fmax(high[few], 1 - above)
    return low, high


def newcombe_variance(auc: Array, sizes: Array) -> Array:
    """The variance of the estimate if the true AUC were `auc` (Newcombe, Stat Med 2006, method 5)."""
    m, n = sizes
    variance: Array = auc * (1 - auc) * (1 + ((m + n) / 2 - 1) * _dependence(auc)) / (m * n)
    return variance


def _dependence(auc: Array) -> Array:
    """(1 - auc) / (2 - auc) + auc / (1 + auc), in fewer steps."""
    dependence: Array = 2 - 3 / (2 + auc * (1 - auc))
    return dependence


def _newcombe_lower(auc: Array, sizes: Array, z: Array) -> Array:
    """Solve (auc - t)^2 = z^2 V(t) below `auc`.

    It is Wilson's equation with a number of trials that hardly changes with t, so iterating Wilson's
    solution converges. Aitken's extrapolation makes each round square the error.
    """
    m, n = sizes
    least_pull = z * z / (m * n)
    further_pull = least_pull * ((m + n) / 2 - 1)

    def wilson(limit: Array) -> Array:
        return intervals.wilson_lower(auc, least_pull + further_pull * _dependence(limit))

    limit = auc
    for _ in range(4):
        first = wilson(limit)
        second = wilson(first)
        bend = second - 2 * first + limit
        limit = np.where(np.abs(bend) > 1e-14, second - (second - first) ** 2 / bend, second)
    return limit
