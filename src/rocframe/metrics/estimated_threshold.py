"""The measures of a test at a threshold that was found on the same rows.

The figure aimed at is that of the population at its own threshold. That threshold may be any one whose rate in the
sample is within chance of the target. So the limits are the extremes, over those thresholds, of the limits at each,
with the critical value shared between the two errors: Newcombe's propagation of imprecision (Commun Stat 2011),
here for correlated errors. It needs no density, and holds where scores are tied.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference import intervals, rules, small_sample
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Derived, Limits, Pair, element, mapped
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Influence, Statistic
from rocframe.language import Note
from rocframe.metrics.cell_covariance import CellCovariance
from rocframe.metrics.confusion import FP, TP, Cuts, total
from rocframe.metrics.operating_point import RATES, Found, OperatingPoint
from rocframe.metrics.table_metrics import MEASURES, TableMeasures, TableMetric

_STEPS = np.array([0.4, 0.8, 1.2, 1.5, 1.75, 1.95, 2.25, 2.55, 3, 3.6, 4.5, 6, 10, 25])
ERRORS = np.concatenate([-_STEPS[::-1], [0], _STEPS])[:, None]
"""The errors in the sample's rate, in standard errors, at which a threshold is tried."""
CENTRE = len(_STEPS)
LIKELY = slice(CENTRE - 6, CENTRE + 7)
"""Those within a 95% interval."""

_FIXED_BY = {"fpr": ("fpr", "specificity"), "tpr": ("sensitivity", "fnr"), "top": ("selection_rate",)}
"""The measures that a point fixes. Their limits are for the threshold that was found, since the target is known."""


@dataclass(frozen=True)
class Candidates:
    """The thresholds at `ERRORS`, with the covariance of the cells at each."""

    found: Found
    cells: CellCovariance
    of_rate: Array
    """The gradient of the rate that the point fixes."""
    rate_events: Array
    """The variance of the number of rows that pass, of those that decide the threshold."""

    def has_leap(self, values: Array, se: Array) -> Array:
        """Where a figure moves by more than its error at a tied score that may be on either side of the threshold."""
        table = self.found.table
        weights = np.diff(table.total(TP + FP)[LIKELY], axis=0)
        rows = weights if table.squares is None else weights**2 / np.diff(total(table.squares, TP + FP)[LIKELY], axis=0)
        scores = np.diff(self.found.n_scores[LIKELY], axis=0)
        tied = np.tile(np.where(rows > scores + 0.5, scores, np.nan), len(se) // max(scores.shape[-1], 1))
        return np.asarray((np.abs(np.diff(values[LIKELY], axis=0)) / tied > se).any(axis=0))

    def correlation(self, cells: CellCovariance, gradient: Array) -> Array:
        """That of the rate with some measures, of these rows or of each of several parts of them."""
        times = gradient.shape[-1] // max(self.of_rate.shape[-1], 1)
        rate_variance = np.tile(self.cells.covariance(self.of_rate, self.of_rate), times)
        of_rate = np.tile(self.of_rate, times)

        def of_measure(own: Array) -> Array:
            return np.asarray(cells.covariance(own, of_rate) / np.sqrt(cells.covariance(own, own) * rate_variance))

        correlations = np.array(list(map(of_measure, gradient.swapaxes(0, 1))))
        return np.where(np.isfinite(correlations), np.clip(correlations, -1, 1), 0)


def over_thresholds(fixed: Limits, correlation: Array, bounds: Array | tuple[float, float]) -> Limits:
    """From limits at each candidate (on the second axis from the end), those that allow for the choice among them."""
    values = fixed.value
    centre = values[..., CENTRE, :]

    def at(z: Array) -> Pair:
        low, high = fixed.at(z)
        spent = np.where(np.abs(ERRORS) <= z, ERRORS / z, np.nan)
        free, tied = np.sqrt((1 - correlation**2) * (1 - spent**2)), -correlation * spent

        def moved(share: Array) -> Array:
            """By this share of the way to the upper limit, or to the lower if it is negative."""
            limit = np.where(share < 0, low, high)
            return np.where(np.isinf(values) & ~np.isnan(share), limit, values + np.abs(share) * (limit - values))

        lowest, highest = np.fmin.reduce(moved(tied - free), axis=-2), np.fmax.reduce(moved(tied + free), axis=-2)
        return np.maximum(np.minimum(lowest, centre), bounds[0]), np.minimum(np.maximum(highest, centre), bounds[1])

    return Derived(centre, at)


def slope_of(values: Array) -> Array:
    """How far a figure, given at each candidate, moves for a standard error of the rate."""
    likely = values[LIKELY]
    slope = (likely[-1] - likely[0]) / (2 * ERRORS[LIKELY][-1])
    return np.where(np.isfinite(slope), slope, 0)


class MeasuresAtPoint(TableMeasures):
    """Estimates by measure and group, with an axis of one threshold between them."""

    def __init__(self, names: Sequence[str], point: OperatingPoint) -> None:
        super().__init__(names, Cuts(np.ones(1, np.uint8), np.ones(1, bool)), point.prevalence)
        self.point, self._rate = point, TableMeasures([RATES[point.kind]], self.cuts, point.prevalence)
        self.is_fixed = np.array([name in _FIXED_BY[point.kind] for name in names])[:, None, None]

    def merge_keys(self, entries: Entries) -> Array:
        return Statistic.merge_keys(self, entries)

    def fit(self, tallies: Tallies) -> Fit:
        point = self.point
        found = point.find(tallies)
        cells = found.table.cells

        def prepared() -> Influence:
            """A row's own influence, less its influence on the rate times the measure's slope against that rate."""
            rate, gradient, of_rate = point.rate(tallies.totals), self.gradient(cells), self._rate.gradient(cells)
            ends = np.array(intervals.wilson(rate, point.trials(found.table), intervals.critical(0.95)))
            along = np.diff(point.find(tallies, ends).table.cells, axis=1) / (ends[1] - ends[0])
            gradient -= of_rate * np.where(self.is_fixed, 0, (gradient * along[:, None]).sum(axis=0))

            def influence(tally: Tally) -> tuple[Array, Array]:
                passes, (tp, fp, fn, tn) = found.passes(tally), tally.broadcast(gradient)
                return np.where(passes, tp, fn), np.where(passes, fp, tn)

            return influence

        remarks: dict[Note, Array] = {"target_out_of_reach": ~found.flags_anyone[0] & ~np.isnan(cells[0, 0])}
        return Fit(self.values(cells), prepared, remarks=remarks, details=lambda: cells, workings=found)

    def candidates(self, found: Found, tallies: Tallies, sample: Sample) -> Candidates:
        point = self.point
        rate, trials = point.rate(tallies.totals), point.trials(found.table)
        if (share := self._rate.share(RATES[point.kind])) is not None and not (
            sample.is_plain and sample.clusters is None
        ):
            # The design effect depends on the rate, and ties can leave the one attained far from the target.
            near = point.find(tallies, rate + np.outer([-4, 0, 4], np.sqrt(rate * (1 - rate) / trials)))
            rates = _covariance(near, sample).limits(*share)
            nearest = np.nan_to_num(np.abs(rates.value - rate)).argmin(axis=0)
            trials = np.take_along_axis(rates.trials, nearest[None], 0)[0]
        shifts = intervals.binomial_quantile(rate, trials, ERRORS) - rate
        shifts[CENTRE] = 0
        shifts[CENTRE::-1], shifts[CENTRE:] = (
            np.minimum.accumulate(shifts[CENTRE::-1]),
            np.maximum.accumulate(shifts[CENTRE:]),
        )
        found = point.find(tallies, rate + shifts)
        of_rate = self._rate.gradient(found.table.cells)[:, 0]
        return Candidates(found, _covariance(found, sample), of_rate, trials * rate * (1 - rate))

    def limits_among(self, candidates: Candidates, cells: CellCovariance, guarded: bool = False) -> Limits:
        """The limits by measure and group, from the `cells` at the candidates: of all the rows, or of their levels."""
        fixed, bounds = self.limits(cells, guarded), np.array([MEASURES[name].bounds for name in self.names])
        gradient = self.gradient(cells.table.cells)
        errors = [np.sqrt(cells.covariance(own, own)[CENTRE]) for own in gradient.swapaxes(0, 1)]
        # Which side of tied scores the threshold is on turns on the rate at one end of them, not at each candidate.
        leaps = np.array(list(map(candidates.has_leap, fixed.value, errors)))[:, None]
        correlation = np.where(leaps | self.is_fixed, 0, candidates.correlation(cells, gradient))
        if self.is_fixed.any():
            places = np.where(self.is_fixed & ~leaps, CENTRE, np.arange(len(ERRORS))[:, None])
            fixed = mapped(fixed, lambda values: np.take_along_axis(values, places, 1))
        return over_thresholds(fixed, correlation, bounds.T[..., None])

    def estimate(self, measured: Measured) -> Estimate:
        candidates = self.candidates(measured.fit.workings, measured.tallies, measured.sample)
        limits = self.limits_among(candidates, candidates.cells)
        with_axis = mapped(limits, lambda values: values[:, None])
        return Estimate(with_axis, np.full(measured.value.shape, np.nan), candidates.cells.df)


class MetricAtPoint(TableMetric):
    """One measure of the table at an operating point."""

    measures: MeasuresAtPoint

    def estimate(self, measured: Measured) -> Estimate:
        measures, value, variance = self.measures, measured.value, measured.variance.total
        candidates = measures.candidates(measured.fit.workings, measured.tallies, measured.sample)
        cells = candidates.cells
        limits, guarded = (element(measures.limits_among(candidates, cells, each), 0) for each in (False, True))
        trials, events = (each[CENTRE] for each in self.amount_of_data(cells))
        values, gradient = measures.values(cells.table.cells)[0], measures.gradient(cells.table.cells)[:, 0]
        at_threshold = cells.covariance(gradient, gradient)[CENTRE]
        leaps = candidates.has_leap(values, np.sqrt(at_threshold))
        # Tests take the limits at the threshold that was found, stretched to the variance of the influence values.
        slope = 0 if measures.is_fixed.any() else slope_of(values)
        padded = variance + small_sample.ROWS_AT_THRESHOLD * slope**2 / np.maximum(candidates.rate_events, 0.25)
        stretch, fixed = (
            np.sqrt(padded / at_threshold),
            measures.limits(_covariance(measured.fit.workings, measured.sample), guarded=True),
        )
        is_smooth = ~leaps & (stretch > 0) & np.isfinite(stretch)

        def at(z: Array) -> Pair:
            low, high = np.array(fixed.at(z * np.where(is_smooth, stretch, 1)))[:, 0, 0]
            if is_smooth.all():
                return low, high
            low, high = np.where(is_smooth, (low, high), guarded.at(z))
            return low, high

        factor = np.where(
            leaps, 0, np.minimum(small_sample.correlation_factor(trials), np.nan_to_num(variance / padded))
        )
        return rules.estimate_of(
            measured, limits, trials, events, in_tests=Derived(value, at), correlation_factor=factor
        )


def _covariance(found: Found, sample: Sample) -> CellCovariance:
    return (
        CellCovariance(found.table, sample)
        if sample.has_independent_rows
        else CellCovariance.of(found.table, *found.recoded(sample))
    )
