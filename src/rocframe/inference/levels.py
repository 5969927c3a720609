"""The levels of a variable, each against the remaining rows or against a reference level.

Arrays have all groups for one level, and then for the next. A level is a sample of its own: under censoring it
has its own censoring curve, as it would if the rows were filtered.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rocframe.core import arranging, parallel
from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.inference import bootstrap, influence, multiplicity
from rocframe.inference.bootstrap import Bootstrap
from rocframe.inference.difference import Difference
from rocframe.inference.influence import Design, Spread
from rocframe.inference.intervals import Interval
from rocframe.inference.metric import Estimate, Metric
from rocframe.inference.resampling import View
from rocframe.inference.statistic import Fit
from rocframe.metrics import auc, remainder
from rocframe.metrics.remainder import Aucs


class Splitter:
    """Splits one sample by one variable after another."""

    def __init__(self, sample: Sample, metric: Metric, with_intervals: bool, resamples: bool) -> None:
        self.metric, self.with_intervals = metric, with_intervals
        is_counted = sample.weights is None and sample.has_independent_rows
        self.whole = remainder.Whole(sample) if type(metric) is auc.Auc and is_counted and not resamples else None
        df = None if sample.clusters is None else Design(sample, False).df
        self.most_df = np.full(len(sample.groups), np.inf) if df is None else df
        """Levels that share clusters have no more degrees of freedom than all the rows."""
        self.sample, self._rows = (sample, slice(None)) if self.whole else sample.ranked()

    def overall(self) -> Measured:
        if self.whole is None:
            return self.measure(self.sample, self.with_intervals)
        known = self.whole.overall()
        return Measured(self.whole.ranking, Fit(known.value, None), known.spread, None)

    def measure(self, sample: Sample, with_spread: bool) -> Measured:
        metric, needs_rows = self.metric, with_spread and not sample.has_independent_rows
        ranking = Ranking(sample, trace=needs_rows, merge=metric.merges_runs)
        fit = metric.fit(ranking)
        if not needs_rows:
            spread = influence.spread_of(ranking, fit, metric.fixes_classes) if with_spread else None
            return Measured(ranking, fit, spread, None)
        shares = influence.row_shares(ranking, fit)
        spread = Design(sample, metric.fixes_classes).spread(shares)
        return Measured(ranking, fit, spread, None if sample.clusters is None else shares)

    def split(self, codes: Array, count: int, n_named: int, base: int | None) -> Split:
        """Levels from `n_named` on are null. `base` is the reference level, if there is one."""
        return Split(self, codes[self._rows], count, n_named, base)


@dataclass(frozen=True)
class Measured:
    ranking: Ranking
    fit: Fit
    spread: Spread | None
    shares: Array | None
    """Of the rows, where they have clusters."""

    def estimate(self, metric: Metric) -> Estimate:
        assert self.spread is not None
        return metric.estimate(self.ranking, self.fit, self.spread)


class Split:
    def __init__(self, of: Splitter, codes: Array, count: int, n_named: int, base: int | None) -> None:
        self.of, self.codes = of, codes
        self.count, self.n_named, self.base = count, n_named, base
        if of.whole:
            ranking = of.whole.levels(codes, count)
            self._counted = of.whole.aucs(ranking)
            self.levels = Measured(ranking, Fit(self._counted[0].value, None), self._counted[0].spread, None)
            return
        groups = of.sample.groups
        cells = groups.fill(
            lambda block: codes[block.rows] * np.int64(len(groups)) + block.broadcast(np.arange(len(groups))),
            np.min_scalar_type(count * len(groups)),
        )
        self._order, of_levels = arranging.regroup(cells, count * len(groups))
        self.levels = of.measure(of.sample.take(self._order, of_levels), of.with_intervals)

    def heterogeneity(self) -> Array:
        ranking, fit, spread = self.levels.ranking, self.levels.fit, self.levels.spread
        assert spread is not None
        metric, shape = self.of.metric, (self.count, len(self.of.sample.groups))
        centres, squared_z = (
            metric.on_link(fit.estimate, spread)[0].reshape(shape),
            metric.squared_z(ranking, fit, spread),
        )
        centres = np.where(np.arange(self.count)[:, None] < self.n_named, centres, np.nan)
        dfs = ((spread.independent.min(axis=0) - 1) * metric.df_share(ranking)).reshape(shape)
        return multiplicity.heterogeneity_p(
            centres,
            lambda common: squared_z(np.tile(common, self.count)).reshape(*common.shape[:-1], *shape),
            dfs,
            self.of.most_df,
        )

    def differences(self, level: float, textbook: bool, resampling: Bootstrap | None) -> tuple[Array, Interval | None]:
        if self.of.whole:
            sides = (auc.estimate_of(side.value, side.spread) for side in (self._counted[0], self._counted_rivals()))
            difference = Difference.unpaired(next(sides), next(sides), textbook)
            return difference.value, self._interval(difference, level) if self.of.with_intervals else None
        # For any metric and design, each level has its own copy of the rows that it is compared with.
        n_rows = len(self.codes)
        batches = parallel.blocks(self.count, max(1, parallel.block() // max(n_rows, 1)))
        of_batch = partial(self._rivals, self.of.with_intervals and resampling is None)
        found = parallel.each_by_size(of_batch, batches, [n_rows > 4 * parallel.block()] * len(batches))
        values, rivals, correlations = zip(*found, strict=True)
        value = self.levels.fit.estimate - np.concatenate(values)
        if not self.of.with_intervals:
            return value, None
        if resampling is not None:
            whole, by_level = resampling.advance, value.reshape(self.count, -1)
            resampling = replace(resampling, advance=lambda done: whole(done / len(batches)))
            return value, Interval.joined(
                [self._resampled(each, by_level[each].ravel(), level, resampling) for each in batches]
            )
        difference = Difference.unpaired(self.levels.estimate(self.of.metric), Estimate.joined(rivals), textbook)
        if self.of.sample.clusters is not None:
            difference = difference.sharing_clusters(np.concatenate(correlations), np.tile(self.of.most_df, self.count))
        return value, self._interval(difference, level)

    @staticmethod
    def _interval(difference: Difference, level: float) -> Interval:
        return difference.interval(level, "two-sided", 0, "wald", "mover")

    def _is_rival(self, level: int) -> Array:
        """The rows that a level is compared with."""
        among = self.codes < self.n_named if self.base is None else self.codes == self.base
        rivals: Array = among & (self.codes != level)
        return rivals

    def _stacked(self, masks: Iterable[Array]) -> tuple[Array, Segments]:
        """The rows of each mask, as groups of their own."""
        groups, rows = self.of.sample.groups, list(map(parallel.flatnonzero, masks))
        return np.concatenate(rows), Segments.of_sizes(np.concatenate([groups.select(each).sizes for each in rows]))

    def _rivals(self, with_spread: bool, batch: slice) -> tuple[Array, Estimate | None, Array | None]:
        """The value in the rows that some levels are compared with, and its correlation with the level's own."""
        rows, groups = self._stacked(map(self._is_rival, range(batch.start, batch.stop)))
        rivals = self.of.measure(self.of.sample.take(rows, groups), with_spread)
        estimate = rivals.estimate(self.of.metric) if with_spread else None
        own, clusters = self.levels, self.of.sample.clusters
        if clusters is None or rivals.shares is None or own.shares is None:
            return rivals.fit.estimate, estimate, None
        n_groups, n_clusters, count = len(clusters.groups), clusters.groups.length, batch.stop - batch.start
        which, own_groups = slice(batch.start * n_groups, batch.stop * n_groups), own.ranking.sample.groups
        span, firsts = own_groups.span(which), np.repeat(np.arange(count) * n_clusters, n_groups)

        def totals(rows: Array, groups: Segments, shares: Array) -> Array:
            sums = np.zeros(count * n_clusters)
            for block in map(groups.block, parallel.blocks(len(rows))):
                part = rows[block.rows]
                cells = clusters.of_row.take(part) + block.broadcast(firsts)
                np.add.at(sums, cells, self.of.sample.repeated(shares[block.rows], part))
            return sums

        sides = [totals(self._order[span], own_groups[which], own.shares[span]), totals(rows, groups, rivals.shares)]
        products = Segments.of_sizes(np.tile(clusters.groups.sizes, count)).gram(np.array(sides))
        return rivals.fit.estimate, estimate, products[0, 1] / np.sqrt(products[0, 0] * products[1, 1])

    def _resampled(self, batch: slice, value: Array, level: float, resampling: Bootstrap) -> Interval:
        levels = range(batch.start, batch.stop)
        rows, groups = self._stacked(self._is_rival(each) | (self.codes == each) for each in levels)
        both = self.of.sample.take(rows, groups)
        is_own = self.codes[rows] == groups.broadcast(np.repeat(levels, len(self.of.sample.groups)))
        views = [View(both.score, is_own), View(both.score, ~is_own)]
        return resampling.interval(
            both, bootstrap.plan(both, self.of.metric, views, bootstrap.difference), value, level
        )

    def _counted_rivals(self) -> Aucs:
        """The AUC of the rows that each level is compared with, from the levels' own tallies."""
        sample, (own, rivals) = self.of.sample, self._counted
        cells = np.arange(self.count * len(sample.groups)).reshape(self.count, len(sample.groups))
        if self.base is not None:
            rivals = own.take(np.tile(cells[self.base], self.count))
            rivals.value[cells[self.base]] = np.nan
            return rivals
        if self.n_named < self.count:
            # Null's own rival, all the named rows, is what is left of them when a level with no rows is taken away.
            is_named = self.codes < self.n_named
            named = remainder.Whole(sample.filter(is_named))
            rivals = named.aucs(named.levels(self.codes[is_named], self.count))[1]
        sizes = self.levels.ranking.totals.reshape(2, *cells.shape)[:, : self.n_named]
        remaining = sizes.sum(axis=1, keepdims=True) - sizes
        is_most = (sizes > 20 * remaining).any(axis=0) & (remaining > 0).all(axis=0)
        for level in np.flatnonzero(is_most.any(axis=1)).tolist() if sizes.max(initial=0) > 100 else ():
            groups = is_most[level]
            rest = Ranking(sample.filter(self._is_rival(level) & sample.groups.broadcast(groups)), merge=True)
            exact, redone = influence.spread_of(rest, self.of.metric.fit(rest), True), cells[level, groups]
            rivals.spread.variance[redone], rivals.spread.terms[:, redone] = (
                exact.variance[groups],
                exact.terms[:, groups],
            )
        return rivals
