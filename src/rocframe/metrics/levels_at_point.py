"""A measure in each level of some variables, at a threshold that is found on all the rows, as in deployment."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Observations, tally
from rocframe.core.sample import Sample
from rocframe.core.text import Text
from rocframe.inference.bootstrap import Bootstrap, Replicates
from rocframe.inference.estimate import Estimate
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.levels import Factor, Levels, with_levels
from rocframe.inference.limits import element, mapped
from rocframe.inference.measured import Measured
from rocframe.inference.ratio import DIFFERENCE, Scale
from rocframe.inference.resampling import View, resampler
from rocframe.inference.single import quantity_of
from rocframe.metrics.cell_covariance import CellCovariance
from rocframe.metrics.confusion import Confusion, Cuts
from rocframe.metrics.estimated_threshold import CENTRE, ERRORS, Candidates, MetricAtPoint, over_thresholds, slope_of
from rocframe.metrics.table_metrics import TableMeasures, TableMetric


@dataclass(frozen=True)
class LevelsAtPoint(Contrast):
    """It gives what `Levels` does, with limits that allow for the threshold's own error."""

    metric: MetricAtPoint
    factors: Sequence[Factor]
    scale: Scale = DIFFERENCE

    tests_jointly = True

    def suits_any_groups(self) -> bool:
        return True

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        sample, codes = rows.sample.without([("level", place) for place in range(len(self.factors))])
        metric, measures, work = self.metric, self.metric.measures, 1 / (1 + 2 * len(codes))
        overall = Measured.of(metric, InMemory(sample), closed_form is not None and metric.traces_rows(sample))
        yield quantity_of(overall, closed_form, work=work)
        candidates = measures.candidates(overall.fit.workings, overall.tallies, sample) if closed_form else None
        found = candidates.found if candidates else overall.fit.workings
        recoded, cuts = found.recoded(sample)
        is_lost = np.isnan(found.table.cells[0, 0])
        del overall
        middle = Cuts(np.array([len(found.thresholds) // 2 + 1], np.uint8), np.ones(1, bool))
        fixed = TableMetric(TableMeasures(measures.names, middle, measures.prevalence))
        _, *at_threshold = Levels(fixed, self.factors, self.scale).quantities(with_levels(recoded, codes), closed_form)
        for own, factor, levels, difference in zip(
            codes, self.factors, at_threshold[::2], at_threshold[1::2], strict=True
        ):
            if candidates:
                levels, difference = self._widened(candidates, cuts, factor, levels, difference)
            lost = np.tile(is_lost, factor.count)  # groups that lack the class which decides the threshold
            for quantity, is_difference in ((levels, False), (difference, True)):
                value = np.where(lost, np.nan, quantity.value)
                resample = partial(self._resampled, sample, own, factor, is_difference, value)
                estimate = quantity.estimate and _blanked(quantity.estimate, lost)
                details = quantity.details if is_difference else np.where(lost, np.nan, quantity.details)
                yield replace(quantity, value=value, details=details, estimate=estimate, resample=resample)

    def _widened(
        self, candidates: Candidates, cuts: Cuts, factor: Factor, levels: Quantity, difference: Quantity
    ) -> tuple[Quantity, Quantity]:
        assert levels.sample is not None
        assert levels.estimate is not None
        assert difference.estimate is not None
        measures, table = self.metric.measures, Confusion.of(tally(levels.sample), cuts)
        cells = CellCovariance.of(table, levels.sample, cuts)
        limits = element(measures.limits_among(candidates, cells), 0)
        values, fixed = measures.values(table.cells)[0], difference.estimate
        variance = levels.estimate.variance
        if not measures.is_fixed.any():
            slope, r = slope_of(values), candidates.correlation(cells, measures.gradient(table.cells))[0, CENTRE]
            variance = variance + slope * (slope - 2 * r * np.sqrt(variance))
        gaps = self.scale.of(np.array([values, measures.values(_rivals(table.cells, factor))[0]]))
        # The gaps between likely thresholds are mostly noise, so a line stands for them unless they leap.
        shifts = np.where(
            candidates.has_leap(gaps, np.sqrt(fixed.variance)), gaps - gaps[CENTRE], ERRORS * slope_of(gaps)
        )

        of_gap = over_thresholds(mapped(fixed.limits, partial(np.add, shifts)), np.zeros(1), self.scale.bounds)
        return (
            replace(levels, estimate=replace(levels.estimate, limits=limits, variance=variance)),
            replace(difference, estimate=replace(fixed, limits=of_gap, variance=fixed.variance + slope_of(gaps) ** 2)),
        )

    def _resampled(
        self, sample: Sample, codes: Array, factor: Factor, is_difference: bool, value: Array, resampling: Bootstrap
    ) -> Interval:
        measures, count = self.metric.measures, factor.count

        def plan(group: slice) -> Replicates:
            part, own = sample[group], codes[sample.groups.span(group)]
            members = [own == level for level in range(count)]
            members += [factor.rivals(own, level) for level in range(count * is_difference)]
            views = [View(part.score, each) for each in (None, *members)]
            source = resampler(part, views, [self.metric] * len(views))

            def estimates(drawn: list[Array]) -> Array:
                everyone, *others = source.tallies(drawn)
                found = measures.point.find(everyone)
                values = np.array([measures.values(found.cells_in(each))[0, 0] for each in others])
                return self.scale.of(values.reshape(2, count, -1)) if is_difference else values

            return Replicates(source.draws, estimates, lambda: np.zeros((count, source.draws.n_units)))

        found = resampling.interval(sample, plan, value.reshape(count, -1))
        se, low, high, p_value = np.reshape([found.se, found.low, found.high, found.p_value], (4, -1))
        return Interval(se, low, high, Text.concatenated([found.method] * count), p_value)


def _rivals(cells: Array, factor: Factor) -> Array:
    """The cells of the rows that each level is compared with."""
    own, levels = cells.reshape(*cells.shape[:-1], factor.count, -1), np.arange(factor.count)
    is_among = factor.rivals(levels, -1)[:, None]
    return np.asarray((own * is_among).sum(axis=-2, keepdims=True) - own * is_among).reshape(cells.shape)


def _blanked(estimate: Estimate, lost: Array) -> Estimate:
    if not lost.any():
        return estimate
    return replace(estimate, limits=mapped(estimate.limits, lambda values: np.where(lost, np.nan, values)))
