"""The levels of some variables, each against the remaining rows or against a reference level.

Arrays have all groups for one level, and then for the next. A level is a sample of its own: under censoring it
has its own censoring curve, as it would if the rows were filtered.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeAlias

import numpy as np

from rocframe.core import arranging, parallel
from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Observations
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.inference import bootstrap, difference
from rocframe.inference.bootstrap import Bootstrap
from rocframe.inference.design import Design
from rocframe.inference.estimate import Evidence
from rocframe.inference.folds import LevelsOverFolds
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.level_pairs import evidence_at, shared_correlation
from rocframe.inference.measured import Measured, is_taken_by_fold
from rocframe.inference.ratio import DIFFERENCE, Scale
from rocframe.inference.remaining_rows import Remaining, Whole
from rocframe.inference.resampling import View
from rocframe.inference.single import quantity_of
from rocframe.inference.statistic import Metric

_COPIED_ROWS = 8_000_000
_Rivals: TypeAlias = tuple[Array, Evidence | None, Array | None]


@dataclass(frozen=True)
class Factor:
    """A variable whose levels are coded from 0. Those from `n_named` on are null."""

    count: int
    n_named: int
    reference: int | None

    def rivals(self, codes: Array, level: int) -> Array:
        """The rows that a level is compared with."""
        among = codes < self.n_named if self.reference is None else codes == self.reference
        rivals: Array = among & (codes != level)
        return rivals


class LevelKernel(Protocol):
    """A metric's own faster route. It must give what measuring each set of rows by itself would."""

    def overall(self) -> Measured: ...

    def split(self, codes: Array, factor: Factor) -> tuple[Measured, Measured]:
        """The levels, and the rows that each is compared with."""


def with_levels(sample: Sample, codes: Sequence[Array]) -> InMemory:
    return InMemory(sample.with_columns({("level", place): each for place, each in enumerate(codes)}))


@dataclass(frozen=True)
class Levels(Contrast):
    """It gives the overall figure; and then, for each variable, its levels' figures and their differences."""

    metric: Metric
    factors: Sequence[Factor]
    scale: Scale = DIFFERENCE

    tests_jointly = True

    def suits_any_groups(self) -> bool:
        return self.metric.suits_any_groups()

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        sample, codes = rows.sample.without([("level", place) for place in range(len(self.factors))])
        closed_form = closed_form if self.metric.has_closed_form else None
        kernel = _kernel(self.metric, sample) if sample.is_at_hand else None
        work = 1 / (1 + 2 * len(codes))
        sample, order = (sample, slice(None)) if kernel else sample.ranked()
        overall = kernel.overall() if kernel else _measured(self.metric, sample, closed_form)
        yield quantity_of(overall, closed_form, work=work)
        n_levels = sum(each.count for each in self.factors if each.reference is None)
        is_binned = sample.is_at_hand and not kernel and not is_taken_by_fold(self.metric, sample)
        whole = Whole.of(overall, n_levels, closed_form is not None) if is_binned else None
        del overall

        def of_variable(place: int) -> list[Quantity]:
            split = _Split(self.metric, sample, codes[place][order], self.factors[place], closed_form, self.scale)
            return [replace(each, work=work) for each in split.quantities(kernel, whole)]

        # Without a kernel, one variable keeps all the threads busy.
        for some in parallel.blocks(len(codes), parallel.threads() if kernel else 1):
            for pair in parallel.each(of_variable, range(some.start, some.stop)):
                yield from pair


def _kernel(metric: Metric, sample: Sample) -> LevelKernel | None:
    return LevelsOverFolds.of(metric, sample) if is_taken_by_fold(metric, sample) else metric.level_kernel(sample)


def _measured(metric: Metric, sample: Sample, closed_form: ClosedForm) -> Measured:
    return Measured.of(metric, InMemory(sample.rescaled()[0]), closed_form is not None and metric.traces_rows(sample))


def _correlation(products: Array) -> Array:
    return np.asarray(products[0, 1] / np.sqrt(products[0, 0] * products[1, 1])).ravel()


@dataclass(frozen=True)
class _Split:
    metric: Metric
    sample: Sample
    codes: Array
    factor: Factor
    closed_form: ClosedForm
    scale: Scale

    def quantities(self, kernel: LevelKernel | None, whole: Whole | None) -> list[Quantity]:
        closed_form, estimate, correlation, most_df = self.closed_form, None, None, None
        if kernel:
            levels, rest = kernel.split(self.codes, self.factor)
            others, rivals = rest.value, closed_form and rest.evidence()
        else:
            levels, found = self._at_hand(whole) if self.sample.is_at_hand else self._elsewhere()
            values, evidence, correlations = zip(*found, strict=True)
            others, rivals = np.concatenate(values), closed_form and Evidence.joined(evidence)
            if closed_form and (df := Design(self.sample).df) is not None:
                # Levels that share clusters have no more degrees of freedom than all the rows.
                correlation, most_df = np.concatenate(correlations), np.tile(df, self.factor.count)
        own, sides, scale = quantity_of(levels, closed_form), np.array([levels.value, others]), self.scale
        if rivals and own.estimate and own.estimate.evidence:
            estimate = difference.unpaired(own.estimate.evidence, rivals, closed_form == "delong", correlation, most_df)
            estimate = scale.estimate(estimate)
        resample = partial(self._resampled_differences, sides)
        return [
            replace(own, sample=levels.sample, resample=partial(self._resampled_levels, own.value)),
            Quantity(scale.of(sides), estimate, resample, scale.link, scale.bounds, scale.null),
        ]

    def _at_hand(self, whole: Whole | None) -> tuple[Measured, list[_Rivals]]:
        order, groups = self._by_level()
        levels = _measured(self.metric, self.sample.take(order, groups), self.closed_form)
        if whole and self.factor.reference is None:
            return levels, self._by_subtraction(whole, levels, order)
        # For any metric and design, each level has its own copy of the rows that it is compared with.
        batches = self._batches(len(self.codes))
        is_large = [len(self.codes) > 4 * parallel.block()] * len(batches)
        return levels, parallel.each_by_size(partial(self._rivals, levels, order), batches, is_large)

    def _elsewhere(self) -> tuple[Measured, list[_Rivals]]:
        """On a cluster the copies are made on the workers, for as many levels at a time as those have room for."""
        sample, factor, n_groups = self.sample, self.factor, len(self.sample.groups)
        shares_clusters = self.closed_form is not None and sample.clusters is not None

        def rivals(batch: slice) -> _Rivals:
            def stacked(rows: Sample, codes: Array) -> Sample:
                masks = [factor.rivals(codes, each) for each in range(batch.start, batch.stop)]
                own = [codes == each for each in range(batch.start, batch.stop) if shares_clusters]
                return rows.take(*replace(self, sample=rows)._stacked(masks + own))

            found = _measured(self.metric, sample.derived(stacked, self.codes), self.closed_form)
            if not shares_clusters:
                return found.value, found.evidence() if self.closed_form else None, None
            sides = np.arange(len(found.value)).reshape(2, -1)
            correlation = shared_correlation(found, n_groups, sides)
            return found.value[sides[0]], evidence_at(found.evidence(), sides[0]), correlation

        batches = parallel.blocks(factor.count, max(1, _COPIED_ROWS // sample.groups.length))
        levels = _measured(self.metric, sample.by_level(self.codes, factor.count), self.closed_form)
        return levels, list(map(rivals, batches))

    def _by_level(self) -> tuple[Array, Segments]:
        count = self.factor.count
        return arranging.regroup(self.sample.cells(self.codes, count), count * len(self.sample.groups))

    def _batches(self, size_of_each: int) -> list[slice]:
        return parallel.blocks(self.factor.count, max(1, parallel.block() // max(size_of_each, 1)))

    def _by_subtraction(self, whole: Whole, levels: Measured, order: Array) -> list[_Rivals]:
        remaining, size = Remaining(whole, self.codes, self.factor, levels, order), parallel.block()

        def rivals(batch: slice) -> _Rivals:
            if not remaining.serves[batch.start]:
                return self._rivals(levels, order, batch)
            rest, correlation = remaining.without(batch)
            return rest.value, rest.evidence() if self.closed_form else None, correlation

        batches = Segments.of_sizes(np.where(remaining.serves, whole.bins.n_entries, size + 1)).batches(size)
        if whole.bins.n_entries > 4 * size:
            return list(map(rivals, batches))
        return parallel.each(rivals, batches, at_once=2 if whole.bins.n_entries > size else None)

    def _stacked(self, masks: Iterable[Array]) -> tuple[Array, Segments]:
        """The rows of each mask, as groups of their own."""
        groups, rows = self.sample.groups, list(map(parallel.flatnonzero, masks))
        return np.concatenate(rows), Segments.of_sizes(np.concatenate([groups.select(each).sizes for each in rows]))

    def _rivals(self, levels: Measured, order: Array, batch: slice) -> _Rivals:
        """The figure of the rows that some levels are compared with, and its correlation with the level's own."""
        sample, count = self.sample, batch.stop - batch.start
        rows, groups = self._stacked(self.factor.rivals(self.codes, each) for each in range(batch.start, batch.stop))
        rivals = _measured(self.metric, sample.take(rows, groups), self.closed_form)
        evidence = rivals.evidence() if self.closed_form else None
        if evidence is None or (clusters := sample.clusters) is None:
            return rivals.value, evidence, None
        n_groups, n_clusters, own_groups = len(clusters.groups), clusters.groups.length, levels.sample.groups
        which = slice(batch.start * n_groups, batch.stop * n_groups)
        span, firsts = own_groups.span(which), np.repeat(np.arange(count) * n_clusters, n_groups)

        def totals(rows: Array, groups: Segments, contributions: Array) -> Array:
            sums = np.zeros(count * n_clusters)
            for block in groups.blocks():
                part = rows[block.rows]
                cells = clusters.of_row.take(part) + block.broadcast(firsts)
                np.add.at(sums, cells, sample.repeated(contributions[block.rows], part))
            return sums.reshape(count, n_clusters)

        own = totals(order[span], own_groups[which], levels.contributions()[span])
        products = clusters.products(np.array([own, totals(rows, groups, rivals.contributions())]))
        return rivals.value, evidence, _correlation(products)

    def _resampled_levels(self, value: Array, resampling: Bootstrap) -> Interval:
        levels = self.sample.take(*self._by_level())
        return resampling.interval(levels, bootstrap.plan(levels, self.metric), value)

    def _resampled_differences(self, sides: Array, resampling: Bootstrap) -> Interval:
        batches, by_level, found = self._batches(len(self.codes)), sides.reshape(2, self.factor.count, -1), []
        resampling = resampling.share(1 / len(batches))
        for batch in batches:
            levels = range(batch.start, batch.stop)
            rows, groups = self._stacked(self.factor.rivals(self.codes, each) | (self.codes == each) for each in levels)
            both = self.sample.take(rows, groups)
            is_own = self.codes[rows] == groups.broadcast(np.repeat(levels, len(self.sample.groups)))
            views = [View(both.score, is_own), View(both.score, ~is_own)]
            own = by_level[:, batch].reshape(2, -1)
            plan = bootstrap.compared(both, self.metric, views, self.scale, own)
            found.append(resampling.interval(both, plan, self.scale.of(own)))
        return Interval.joined(found)
