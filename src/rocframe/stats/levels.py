"""The levels of a variable, each against the remaining rows or against a reference level.

Arrays have all groups for one level, and then for the next. A level is a sample of its own: under censoring it
has its own censoring curve, as it would if the rows were filtered.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rocframe.stats import auc, bootstrap, influence, multiplicity, parallel, remainder
from rocframe.stats.arrays import Array
from rocframe.stats.bootstrap import Bootstrap
from rocframe.stats.difference import Difference
from rocframe.stats.influence import Design, Spread
from rocframe.stats.intervals import Interval
from rocframe.stats.metric import Metric
from rocframe.stats.ranking import Ranking
from rocframe.stats.remainder import Aucs
from rocframe.stats.resampling import View
from rocframe.stats.sample import Sample
from rocframe.stats.segments import Segments
from rocframe.stats.statistic import Fit


class Splitter:
    """Splits one sample by one variable after another."""

    def __init__(self, sample: Sample, metric: Metric, with_intervals: bool, resamples: bool) -> None:
        self.sample, self.metric, self.with_intervals = sample, metric, with_intervals
        is_counted = sample.weights is None and sample.has_independent_rows
        self.whole = remainder.Whole(sample) if type(metric) is auc.Auc and is_counted and not resamples else None
        self.overall = self.whole.ranking if self.whole else self.rank(sample)
        self.overall_fit: Fit | None = None
        self.overall_spread: Spread | None = None
        if self.whole:
            known = self.whole.overall()
            self.overall_fit, self.overall_spread = Fit(known.value, None), known.spread
        df = None if sample.units is None else Design(sample, False).df
        self.most_df = np.full(len(sample.groups), np.inf) if df is None else df
        """Levels that share clusters have no more degrees of freedom than all the rows."""

    def rank(self, sample: Sample) -> Ranking:
        return Ranking(
            sample, trace=self.with_intervals and not sample.has_independent_rows, merge=self.metric.merges_runs
        )

    def split(self, codes: Array, count: int, n_named: int, base: int | None) -> Split:
        """Levels from `n_named` on are null. `base` is the reference level, if there is one."""
        if self.whole:
            return Split(self, self.whole.levels(codes, count), codes, count, n_named, base)
        groups = self.sample.groups
        cells = codes.astype(np.int64) * len(groups) + groups.spread(np.arange(len(groups)))
        return Split(self, self.rank(self.sample.regrouped(cells, count * len(groups))), codes, count, n_named, base)


class Split:
    def __init__(self, of: Splitter, levels: Ranking, codes: Array, count: int, n_named: int, base: int | None) -> None:
        self.of, self.levels, self.codes = of, levels, codes
        self.count, self.n_named, self.base = count, n_named, base
        self.spread: Spread | None = None
        if of.whole:
            self._counted = of.whole.aucs(levels)
            self.fit, self.spread = Fit(self._counted[0].value, None), self._counted[0].spread
        else:
            self.fit = of.metric.fit(levels)
            if of.with_intervals:
                self.spread = influence.spread_of(levels, self.fit, of.metric.fixes_classes)

    def heterogeneity(self) -> Array:
        assert self.spread is not None
        metric, shape = self.of.metric, (self.count, len(self.of.sample.groups))
        centres, squared_z = (
            metric.on_link(self.fit.estimate, self.spread)[0].reshape(shape),
            metric.squared_z(self.levels, self.fit, self.spread),
        )
        centres = np.where(np.arange(self.count)[:, None] < self.n_named, centres, np.nan)
        dfs = (self.spread.independent.min(axis=0) - 1).reshape(shape) * metric.df_share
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
        per_batch = max(1, 4 * parallel.block() // max(len(self.codes), 1))
        batches = [range(start, min(start + per_batch, self.count)) for start in range(0, self.count, per_batch)]
        if resampling is not None:
            whole = resampling.advance
            resampling = replace(resampling, advance=lambda done: whole(done / len(batches)))
        values, found = zip(*(self._by_rows(batch, level, textbook, resampling) for batch in batches), strict=True)
        return np.concatenate(values), Interval.joined(found) if self.of.with_intervals else None

    @staticmethod
    def _interval(difference: Difference, level: float) -> Interval:
        return difference.interval(level, "two-sided", 0, "wald", "mover")

    def _is_rival(self, level: int) -> Array:
        """The rows that a level is compared with."""
        among = self.codes < self.n_named if self.base is None else self.codes == self.base
        rivals: Array = among & (self.codes != level)
        return rivals

    def _by_rows(
        self, batch: range, level: float, textbook: bool, resampling: Bootstrap | None
    ) -> tuple[Array, Interval | None]:
        """For any metric and design: a copy of the rows for each level, in two sides."""
        splitter, metric, groups = self.of, self.of.metric, self.of.sample.groups
        rows = [np.flatnonzero(self._is_rival(each) | (self.codes == each)) for each in batch]
        both = splitter.sample.take(
            np.concatenate(rows), Segments.of_sizes(np.concatenate([groups.select(each).sizes for each in rows]))
        )
        is_own = np.concatenate([self.codes[own] == each for own, each in zip(rows, batch, strict=True)])
        sides = [splitter.rank(both.filter(side)) for side in (is_own, ~is_own)]
        fits = [metric.fit(side) for side in sides]
        value = fits[0].estimate - fits[1].estimate
        if not splitter.with_intervals:
            return value, None
        if resampling is not None:
            plan = bootstrap.plan(
                both, metric, [View(both.score, is_own), View(both.score, ~is_own)], bootstrap.difference
            )
            return value, resampling.interval(both, plan, value, level)
        own, rival = (
            metric.estimate(side, fit, influence.spread_of(side, fit, metric.fixes_classes))
            for side, fit in zip(sides, fits, strict=True)
        )
        difference = Difference.unpaired(own, rival, textbook)
        if (clusters := both.clusters) is not None:
            shares = np.zeros((2, len(is_own)))
            shares[0, is_own], shares[1, ~is_own] = map(influence.row_shares, sides, fits)
            first, second = (clusters.totals(both.repeated(each)) for each in shares)
            cross, *squares = clusters.groups.sum(np.array([first * second, first**2, second**2]))
            correlation = cross / np.sqrt(squares[0] * squares[1])
            difference = difference.sharing_clusters(correlation, np.tile(splitter.most_df, len(batch)))
        return value, self._interval(difference, level)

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
        sizes = self.levels.totals.reshape(2, *cells.shape)[:, : self.n_named]
        remaining = sizes.sum(axis=1, keepdims=True) - sizes
        is_most = (sizes > 20 * remaining).any(axis=0) & (remaining > 0).all(axis=0)
        for level in np.flatnonzero(is_most.any(axis=1)).tolist() if sizes.max(initial=0) > 100 else ():
            groups = is_most[level]
            rest = Ranking(sample.filter(self._is_rival(level) & sample.groups.spread(groups)), merge=True)
            exact, redone = influence.spread_of(rest, self.of.metric.fit(rest), True), cells[level, groups]
            rivals.spread.variance[redone], rivals.spread.terms[:, redone] = (
                exact.variance[groups],
                exact.terms[:, groups],
            )
        return rivals
