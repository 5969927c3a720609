"""The ROC curve's height at given false positive rates, and a band around it.

The band's limits are the extremes over the ways of sharing the critical value between the two rates (Newcombe, Commun
Stat 2011). For the whole curve at once, the critical value is that of an equal-precision band (Nair 1984).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Observations
from rocframe.core.sample import Sample
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import bootstrap, intervals, small_sample
from rocframe.inference.bootstrap import Bootstrap, Replicates
from rocframe.inference.design import Design, effective_size
from rocframe.inference.estimate import Estimate
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.limits import Derived, GuardedWilson, Pair
from rocframe.inference.measured import Measured
from rocframe.inference.single import quantity_of
from rocframe.inference.statistic import Fit, Statistic
from rocframe.metrics.auc import Auc
from rocframe.metrics.operating_point import bisected

_STEPS = 127
_ANGLES = np.linspace(0, np.pi / 2, 5)[:, None, None]


def _heights(tallies: Tallies, rates: Array) -> Array:
    """At rates by point and group: the height, and by class what the ties there take off a proportion's variance."""

    def partial(tally: Tally) -> Array:
        groups, room = tally.groups, rates[:, tally.which] * tally.totals[1] - tally.above[1]
        if not len(tally):
            return np.zeros((3, *room.shape))
        tp, fp, reach = groups.running(tally.pos), groups.running(tally.neg), room + 1e-12 * tally.totals[1]
        count = bisected(groups, len(room), lambda place: fp.take(groups.starts + place, mode="clip") <= reach)
        step = groups.starts + count
        tp, fp = (np.where(count > 0, each.take(step - 1, mode="clip"), 0) for each in (tp, fp))
        tied = np.array([each.take(step, mode="clip") for each in (tally.pos, tally.neg)])
        part = np.where((count < groups.sizes) & (room > fp), (room - fp) / tied[1], 0)
        sums = np.array([tp + part * tied[0], *(part * (1 - part) * tied)])
        return np.asarray(sums / tally.totals[[0, 0, 1], None])

    return tallies.sum(partial)


def _whole_curve_z(level: float, sizes: Array) -> Array:
    """The level's quantile of a standardised Brownian bridge's largest value (Miller and Siegmund, Biometrics 1982).

    The curve's error is a mixture of the two classes' bridges. Within a few rows of its ends, a bridge moves in
    steps too coarse to add to its crossings.
    """
    span, z = np.log1p(sizes / small_sample.AMPLE_DATA).sum(axis=0), np.array(3.0)
    for _ in range(20):
        crossings = (span * (z - 1 / z) + 4 / z) / np.sqrt(2 * np.pi)
        z = np.sqrt(np.maximum(2 * np.log(crossings / (1 - level)), 1))
    return np.asarray(np.maximum(z, intervals.critical(level)))


class Heights(Statistic):
    """Tied scores make a sloping step, which is interpolated. On an upright step, the top counts."""

    fixes_classes = merges_runs = True
    bounds = (0, 1)

    def __init__(self, rising_fpr: Array, whole_curve_level: float | None = None) -> None:
        """With a `whole_curve_level`, the limits at that level hold all the heights at once."""
        self._fpr, self._level = rising_fpr, whole_curve_level

    def traces_rows(self, sample: Sample) -> bool:
        return False

    def fit(self, tallies: Tallies) -> Fit:
        figures = _heights(tallies, np.broadcast_to(self._fpr[:, None], (len(self._fpr), tallies.n_groups)))
        tpr = np.where(self._fpr[:, None] == 1, 1, np.minimum(figures[0], 1))
        return Fit(np.where(tallies.has_both, tpr, np.nan), None, workings=figures)

    def estimate(self, measured: Measured) -> Estimate:
        sample, tallies, tpr, grid = measured.sample, measured.tallies, measured.value, self._fpr[:, None]
        if sample.clusters is None:
            sizes, df, scale = effective_size(tallies.totals, tallies.sum(_squared_weights)), None, np.ones(1)
        else:  # the design effects, and the correlation of the classes, are those of the curve's area
            variance = Measured.of(Auc(), InMemory(sample), trace=True).variance
            sizes, df, scale = variance.sizes, variance.df, np.sqrt(variance.total / variance.by_class.sum(axis=0))
            scale = np.where(scale > 0, scale, 1)
        own, _, ties = measured.fit.workings
        negatives = _trials(grid, ties, sizes[1])
        if self._level is not None:
            scale = scale * _whole_curve_z(self._level, sizes) / intervals.critical(self._level)

        def limit(z: Array, side: int) -> Array:
            rates = intervals.binomial_quantile(grid, negatives, (2 * side - 1) * z * np.sin(_ANGLES))
            rates[0] = grid
            figures = _heights(tallies, rates.reshape(len(_ANGLES) * len(grid), -1)).reshape(3, *rates.shape)
            heights = np.minimum(figures[0], 1)
            wilson = GuardedWilson(heights, _trials(heights, figures[1], sizes[0]))
            found = (np.fmin, np.fmax)[side].reduce(wilson.at(z * np.maximum(np.cos(_ANGLES), 1e-9))[side])
            # Over folds the estimate is a mean of curves, and the tally is that of their rows together.
            found = (np.minimum, np.maximum)[side](found, found + tpr - own)
            return np.where(grid == 1, tpr, found)

        def at(z: Array) -> Pair:
            return np.where(grid == 0, 0 * tpr, limit(z * scale, 0)), limit(z * scale, 1)

        return Estimate(Derived(tpr, at), np.full(tpr.shape, np.nan), df)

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


def _squared_weights(tally: Tally) -> Array:
    return np.array(list(map(tally.groups.sum, tally.power(2))))


def _trials(rate: Array, ties: Array, size: Array) -> Array:
    """Rows that a sloping step counts in part vary less than those counted whole. One is added, to be safe."""
    variance = rate * (1 - rate) + 1 / size
    return np.asarray(size * variance / np.maximum(variance - ties, 1 / size))


@dataclass(frozen=True)
class ResampledBand(Contrast):
    """A band for all the heights at once, whose critical value is a quantile of the replicates' largest deviations."""

    heights: Heights

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        found, sample = quantity_of(Measured.of(self.heights, rows, trace=False), "auto"), rows.sample
        assert found.estimate is not None
        limits, df, coarse = found.estimate.limits, found.estimate.df, _in_steps(rows)
        plan, stepped = bootstrap.plan(coarse, self.heights), Measured.of(self.heights, InMemory(coarse), trace=False)
        centre, both = stepped.value, (limits, stepped.estimate().limits)
        down, up = np.max([np.abs(np.array(each.at(np.array(2.0))) - each.value) / 2 for each in both], axis=0) + 1e-9
        up[limits.at(np.array(2.0))[0] == 0] = np.inf  # the band starts at 0 there, however high a replicate is

        def of_group(group: slice) -> Replicates:
            own = plan(group)

            def largest(drawn: list[Array]) -> Array:
                deviations = own.estimates(drawn) - centre[:, group]
                return np.asarray(np.maximum(deviations / up[:, group], -deviations / down[:, group]).max(axis=0))

            return replace(own, estimates=largest)

        def resample(resampling: Bootstrap) -> Interval:
            level = resampling.inference.level
            largest = replace(resampling, alternative="less").interval(sample, of_group, 0 * found.value[0])
            z = np.maximum(largest.high / intervals.critical(level), 1) * intervals.critical(level, df)
            low, high = limits.at(z)
            return replace(largest, low=low, high=high)

        yield replace(found, resample=resample)


def _in_steps(rows: Observations) -> Sample:
    """The rows scored by which of some even steps along the curve they are in.

    The largest deviation hardly depends on finer detail, and a replicate then takes no longer for more rows.
    """

    def step(tally: Tally) -> tuple[Array, Array]:
        positives, negatives = tally.groups.broadcast(tally.totals)
        steps = np.nan_to_num(1 - (tally.tp() / positives + tally.fp() / negatives) / 2).clip(0, 1) * _STEPS
        return steps, steps

    return rows.sample.with_score(rows.tallies(trace=True).at_rows(step, np.uint8))
