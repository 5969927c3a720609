"""The area under part of the ROC curve (McClish, Med Decis Making 1989)."""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import links, rules, small_sample
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric


class PartialAuc(Metric):
    """The raw area over a range of false positive rates, or beside a range of true positive rates.

    Below, x is the rate that the range is of and y the other. Both areas follow from the integral of y dx.
    """

    fixes_classes = merges_runs = True

    def __init__(self, start: float, end: float, of_tpr: bool) -> None:
        self._start, self._end, self._of_tpr = start, end, of_tpr
        self._x, self._y = (0, 1) if of_tpr else (1, 0)
        self.bounds, self.link = (0, end - start), links.logit_between(0, end - start)

    def standardized(self, area: Array) -> Array:
        """0.5 for the chance diagonal and 1 for a perfect score."""
        width, under_diagonal = self.bounds[1], (self._end**2 - self._start**2) / 2
        chance = width - under_diagonal if self._of_tpr else under_diagonal
        return 0.5 + 0.5 * (area - chance) / (width - chance)

    def _steps(self, tally: Tally) -> tuple[Array, ...]:
        """For each entry's step: x at its end, its width and height inside the range, and where that part's
        middle is, as a share of the step and as x and y."""
        (dx, x), (dy, y) = (
            np.array([(tally.pos, tally.neg)[axis], (tally.tp, tally.fp)[axis]()])
            / tally.groups.broadcast(tally.totals[axis])
            for axis in (self._x, self._y)
        )
        left, right = np.clip(x - dx, self._start, self._end), np.clip(x, self._start, self._end)
        width, middle_x, is_upright = right - left, (left + right) / 2, dx == 0
        middle = np.where(width > 0, 1 - (x - middle_x) / dx, 0.5)
        inside = np.where(is_upright, (x >= self._start - 1e-12) & (x < self._end - 1e-12), width / dx)
        return right, width, dy * inside, middle, middle_x, y - dy * (1 - middle)

    def fit(self, tallies: Tallies) -> Fit:
        def partial(tally: Tally) -> Array:
            _, width, height, _, x, y = self._steps(tally)
            return tally.groups.sum(np.array([width * y, height, height * x]))

        above, (integral, rise, x_dy) = tallies.prefix_sum(partial)
        sign = -1 if self._of_tpr else 1

        def influence(tally: Tally) -> tuple[Array, Array]:
            right, width, height, middle, _, _ = self._steps(tally)
            # A row that raises y does so over the rest of the range. One that raises x delays the rest of the rise.
            of_y = self._end - right + width * middle - tally.broadcast(integral)
            of_x = tally.running(height, above[tally.number][1]) - height * middle + tally.broadcast(x_dy - rise)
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
