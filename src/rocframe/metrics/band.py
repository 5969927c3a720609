"""The ROC curve's height at given false positive rates."""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import intervals
from rocframe.inference.design import Design
from rocframe.inference.statistic import Fit, Statistic


class Heights(Statistic):
    """Tied scores make a sloping step, which is interpolated. On an upright step, the top counts."""

    fixes_classes = merges_runs = True
    has_closed_form = False

    def __init__(self, rising_fpr: Array) -> None:
        self._fpr = rising_fpr

    def fit(self, tallies: Tallies) -> Fit:
        grid, count = self._fpr, len(self._fpr)

        def partial(tally: Tally) -> Array:
            negatives = tally.groups.broadcast(tally.totals[1])
            x, dx = tally.fp() / negatives, tally.neg / negatives
            passed = np.searchsorted(grid, x - 1e-12)  # the first grid point that the whole step is left of
            heights: Array = tally.binned(passed, count + 1, [tally.pos])[0, :-1].cumsum(axis=0)
            sloping = np.flatnonzero((tally.pos > 0) & (dx > 0))
            firsts = np.searchsorted(grid, x[sloping] - dx[sloping], "right")
            crossed = Segments.of_sizes(np.maximum(passed[sloping] - firsts, 0))
            points, steps = crossed.indices_from(firsts), sloping[crossed.owners()]
            owners = np.searchsorted(tally.groups.offsets, steps, "right") - 1
            heights[points, owners] += tally.pos[steps] * (1 - (x[steps] - grid[points]) / dx[steps])
            return heights

        tpr = np.minimum(tallies.sum(partial) / tallies.totals[0], 1)
        tpr[grid == 1] = 1
        return Fit(np.where(tallies.has_both, tpr, np.nan), None)

    def widened(self, tpr: Array, low: Array, high: Array, design: Design, level: float) -> tuple[Array, Array]:
        """Bootstrap limits, stretched to what the size of each class allows at best.

        Replicates never pass the most extreme row, so alone they are too sure near the edges of the chart.
        """
        if design.df is not None:  # and with few clusters, too sure everywhere
            stretch = intervals.critical(level, design.df) / intervals.critical(level) * np.sqrt(1 + 1 / design.df)
            low, high = np.maximum(tpr - (tpr - low) * stretch, 0), np.minimum(tpr + (high - tpr) * stretch, 1)
        grid, (positives, negatives) = self._fpr[:, None], design.sizes if design.clusters is None else design.clusters
        wilson_low, wilson_high = intervals.wilson(tpr, positives, intervals.critical(level))
        low = np.where(grid * negatives < 1 - 1e-9, 0 * low, np.minimum(low, wilson_low))
        return np.where(grid == 1, tpr, low), np.maximum(high, wilson_high)
