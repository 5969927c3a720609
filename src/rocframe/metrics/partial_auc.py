"""The area under part of the empirical ROC curve (Dodd and Pepe, Biometrics 2003)."""

from typing import NamedTuple

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import links, rules, small_sample
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric

_POSITIVES, _NEGATIVES = 0, 1


class _Steps(NamedTuple):
    """For each distinct score, the part of its step of the curve that lies inside the range."""

    right: Array
    """x at its end."""
    width: Array
    height: Array
    middle: Array
    """Where its middle is, as a share of the whole step."""
    x: Array
    y: Array
    """The rates at its middle."""


class PartialAuc(Metric):
    """The raw area over a range of false positive rates, or beside a range of true positive rates.

    Below, x is the rate that the range is of and y the other. Both areas follow from the integral of y dx.
    """

    fixes_classes = merges_runs = True

    def __init__(self, start: float, end: float, of_tpr: bool) -> None:
        self._start, self._end, self._of_tpr = start, end, of_tpr
        self._x, self._y = (_POSITIVES, _NEGATIVES) if of_tpr else (_NEGATIVES, _POSITIVES)
        self.bounds, self.link = (0, end - start), links.logit_between(0, end - start)

    def standardized(self, area: Array) -> Array:
        """McClish's (Med Decis Making 1989) index: 0.5 for the chance diagonal and 1 for a perfect score."""
        width, under_diagonal = self.bounds[1], (self._end**2 - self._start**2) / 2
        chance = width - under_diagonal if self._of_tpr else under_diagonal
        return 0.5 + 0.5 * (area - chance) / (width - chance)

    def _steps(self, tally: Tally) -> _Steps:
        (dx, x), (dy, y) = (
            np.array([(tally.pos, tally.neg)[axis], (tally.tp, tally.fp)[axis]()])
            / tally.groups.broadcast(tally.totals[axis])
            for axis in (self._x, self._y)
        )
        left, right = np.clip(x - dx, self._start, self._end), np.clip(x, self._start, self._end)
        width, middle_x, is_upright = right - left, (left + right) / 2, dx == 0
        middle = np.where(width > 0, 1 - (x - middle_x) / dx, 0.5)
        inside = np.where(is_upright, (x >= self._start - 1e-12) & (x < self._end - 1e-12), width / dx)
        return _Steps(right, width, dy * inside, middle, middle_x, y - dy * (1 - middle))

    def fit(self, tallies: Tallies) -> Fit:
        def partial(tally: Tally) -> Array:
            """Over the range, the integrals of y dx, of dy and of x dy."""
            steps = self._steps(tally)
            return tally.groups.sum(np.array([steps.width * steps.y, steps.height, steps.height * steps.x]))

        above, (integral, rise, x_dy) = tallies.prefix_sum(partial)
        sign = -1 if self._of_tpr else 1

        def influence(tally: Tally) -> tuple[Array, Array]:
            """The derivatives of the integral of y dx, for a row of each class at the score s, ties counting half.

            A row of y's class raises y at all lower scores:  integral of (1[score <= s] - y) dx.
            A row of x's class pushes those to the right:    -integral of (1[score <= s] - x) dy.
            """
            steps = self._steps(tally)
            width_below = self._end - steps.right + steps.width * steps.middle
            _, rise_in_earlier_tallies, _ = above[tally.number]
            rise_above = tally.running(steps.height, rise_in_earlier_tallies) - steps.height * steps.middle
            of_y = width_below - tally.broadcast(integral)
            of_x = rise_above + tally.broadcast(x_dy - rise)
            of_x, of_y = (
                sign * each / tally.groups.broadcast(tally.totals[axis])
                for each, axis in ((of_x, self._x), (of_y, self._y))
            )
            return (of_x, of_y) if self._of_tpr else (of_y, of_x)

        width = self.bounds[1]
        area = width - integral if self._of_tpr else integral
        area = np.where(area < 1e-13, 0, np.where(area > width - 1e-13, width, area))  # the bounds, but for rounding
        return Fit(np.where(tallies.has_both, area, np.nan), lambda: influence)

    def estimate(self, measured: Measured) -> Estimate:
        """Wald's limits on the logit scale, widened to contain Wilson's where there is little data."""
        (share, variance), sizes = rules.as_share(measured), measured.variance.sizes
        trials = np.minimum(sizes[self._y], sizes[self._x] * self.bounds[1])
        events = sizes[self._y] * np.minimum(share, 1 - share)
        is_thin = (trials.round(9) < small_sample.AMPLE_DATA) | (events.round(9) < small_sample.LITTLE_DATA)
        limits = rules.logit_with_wilson(measured, np.where(is_thin | ~(variance > 0), trials, np.nan))
        return rules.proportion(measured, limits, trials, events=events)
