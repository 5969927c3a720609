"""The levels of one variable, such as periods, and the differences within chosen pairs of them.

Arrays have all groups for one level (or pair), and then for the next. Each level is measured once, however many
pairs it is in.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.cluster_table import ClusterTable
from rocframe.core.observations import InMemory, Observations, Tallied
from rocframe.core.sample import Sample
from rocframe.inference import bootstrap, difference
from rocframe.inference.bootstrap import Bootstrap
from rocframe.inference.design import Design
from rocframe.inference.estimate import Estimate, Evidence
from rocframe.inference.infer import ClosedForm, Contrast, Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.limits import Derived, Limits, Pair
from rocframe.inference.measured import Measured
from rocframe.inference.ratio import DIFFERENCE, Scale
from rocframe.inference.resampling import View
from rocframe.inference.single import quantity_of
from rocframe.inference.statistic import Metric

_GRID = np.geomspace(0.05, 100, 128)
"""Critical values close enough for interpolation to keep five digits."""


@dataclass(frozen=True)
class LevelPairs(Contrast):
    """For each metric: the levels' figures, and then on each scale each pair's first level against its second.

    The rows come with one variable's codes, from `with_levels`.
    """

    metrics: Sequence[Metric]
    count: int
    pairs: Array = field(default_factory=lambda: np.zeros((2, 0), int))
    scales: Sequence[Scale] = (DIFFERENCE,)

    def suits_any_groups(self) -> bool:
        return all(each.suits_any_groups() for each in self.metrics)

    def quantities(self, rows: Observations, closed_form: ClosedForm) -> Iterator[Quantity]:
        sample, (codes,) = rows.sample.without([("level", 0)])
        n_groups, metrics = len(sample.groups), self.metrics
        cells = by_level(sample, codes, self.count)
        sides = (self.pairs[:, :, None] * n_groups + np.arange(n_groups)).reshape(2, -1)
        is_traced = closed_form is not None and any(each.traces_rows(cells) for each in metrics)
        tallies = InMemory(cells).tallies(all(each.merges_runs for each in metrics), is_traced)
        most_df = Design(sample).df if sample.clusters else None
        work = 1 / ((1 + len(self.scales)) * len(metrics))
        for metric in metrics:
            measured = Measured.of(metric, Tallied(cells, tallies), is_traced)
            own = quantity_of(measured, closed_form, work=work)
            yield replace(own, sample=cells)
            estimate = _difference(measured, own.estimate, sides, most_df, closed_form == "delong")
            for scale in self.scales:
                value = scale.of(own.value[sides])
                resample = partial(_resampled, metric, sample, codes, self.pairs, scale, value)
                compared = estimate and scale.estimate(estimate)
                yield Quantity(value, compared, resample, scale.link, scale.bounds, scale.null, work=work)


def by_level(sample: Sample, codes: Array, count: int) -> Sample:
    """The same rows, with a group for each level of each group."""
    return sample.by_level(codes, count).rescaled()[0]


def _difference(
    measured: Measured, levels: Estimate | None, sides: Array, most_df: Array | None, textbook: bool
) -> Estimate | None:
    if levels is None or levels.evidence is None or sides.size == 0:
        return None
    first, second = (evidence_at(levels.evidence, each) for each in sides)
    if most_df is None:
        return difference.unpaired(first, second, textbook)
    correlation = shared_correlation(measured, len(most_df), sides)
    return difference.unpaired(first, second, textbook, correlation, most_df[sides[0] % len(most_df)])


def shared_correlation(measured: Measured, n_groups: int, sides: Array) -> Array:
    """The correlation of two levels' estimates, which comes from the clusters that they share."""

    def summed(cells: Sample, contributions: Array) -> tuple[Array, Array]:
        assert cells.clusters is not None
        owners = cells.groups.owners()
        clusters = ClusterTable(cells.clusters, owners % n_groups)
        totals = clusters.totals(cells.repeated(contributions), owners, len(cells.groups))
        products = clusters.products(totals, totals).tocsr()
        return products[sides[0], sides[1]], products.diagonal()

    shared, squares = measured.sample.summed_by_unit(summed, measured.contributions())
    return np.asarray(shared / np.sqrt(squares[sides[0]] * squares[sides[1]]))


def evidence_at(evidence: Evidence, places: Array) -> Evidence:
    """The evidence of the groups at some places, which may repeat."""

    def taken(owner: object) -> dict[str, Array]:
        return {name: each[..., places] for name, each in vars(owner).items() if isinstance(each, np.ndarray)}

    variance = replace(evidence.variance, **taken(evidence.variance))
    return replace(evidence, variance=variance, limits=_limits_at(evidence.limits, places), **taken(evidence))


def _limits_at(limits: Limits, places: Array) -> Limits:
    """A group's limits take one critical value at a time, so each repeat of a place waits for a turn of its own."""
    order = np.argsort(places, kind="stable")
    repeat = np.empty(len(places), int)
    repeat[order] = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    turns = np.split(np.argsort(repeat, kind="stable"), np.bincount(repeat).cumsum()[:-1])
    if len(turns) > len(_GRID):
        return _interpolated(limits, places)

    def at(z: Array) -> Pair:
        z, (low, high) = np.broadcast_to(z, places.shape), np.empty((2, len(places)))
        for turn in turns:
            of_all = np.ones(len(limits.value))
            of_all[places[turn]] = z[turn]
            low[turn], high[turn] = (each[places[turn]] for each in limits.at(of_all))
        return low, high

    return Derived(limits.value[places], at)


def _interpolated(limits: Limits, places: Array) -> Limits:
    """The same from a table of the distances to the limits, where a place repeats too often to take turns."""
    distinct, columns = np.unique(places, return_inverse=True)
    value = limits.value[places]
    table = np.array(
        [(np.array(limits.at(np.full(len(limits.value), z))) - limits.value)[:, distinct] / z for z in _GRID]
    )

    def at(z: Array) -> Pair:
        place = np.interp(
            np.log(np.nan_to_num(np.broadcast_to(z, places.shape), nan=1)), np.log(_GRID), np.arange(len(_GRID))
        )
        below = np.minimum(place.astype(int), len(_GRID) - 2)
        start, end = table[below, :, columns].T, table[below + 1, :, columns].T
        low, high = value + z * np.where(np.isinf(start + end), end, start + (place - below) * (end - start))
        return low, high

    return Derived(value, at)


def _resampled(
    metric: Metric, sample: Sample, codes: Array, pairs: Array, scale: Scale, value: Array, resampling: Bootstrap
) -> Interval:
    """The two levels of a pair are drawn together, so that a cluster in both stays whole."""
    if value.size == 0:
        return Interval.undefined(value.shape)
    found = []
    for (first, second), own in zip(pairs.T, value.reshape(-1, len(sample.groups)), strict=True):
        kept = (codes == first) | (codes == second)
        both, is_first = sample.filter(kept), codes[kept] == first
        views = [View(both.score, is_first), View(both.score, ~is_first)]
        plan = bootstrap.plan(both, metric, views, scale.of)
        found.append(resampling.share(1 / pairs.shape[1]).interval(both, plan, own))
    return Interval.joined(found)
