"""Cutting the scores into bins, and finding their quantiles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally


@dataclass(frozen=True)
class Binning:
    count: int
    of_entries: Callable[[Tally], Array]
    """Each entry's bin, where 0 has the highest scores."""
    keeps_empty: bool


def by_quantiles(count: int) -> Binning:
    """Bins of equal weight. Tied scores stay together, in the bin that has the middle of their weight."""

    def of_entries(tally: Tally) -> Array:
        weights = tally.pos + tally.neg
        middles = tally.running(weights, tally.above.sum(axis=0)) - weights / 2
        places = middles * tally.groups.broadcast(count / tally.totals.sum(axis=0)) + 1e-9
        return np.asarray(np.minimum(places.astype(np.int64), count - 1))

    return Binning(count, of_entries, keeps_empty=False)


@dataclass(frozen=True)
class Binned:
    """By bin and group; what is given by class has the positives first."""

    weights: Array
    rows: Array
    highest: Array
    lowest: Array


def suited(tallies: Tallies, binning: Binning) -> Binning:
    """The same quantile bins, but for a group with no more scores than bins, where each score gets its own."""
    if binning.keeps_empty:
        return binning
    earlier, distinct = tallies.prefix_sum(lambda tally: tally.groups.sizes)

    def of_entries(tally: Tally) -> Array:
        places = tally.running(np.ones(len(tally), np.int64), earlier[tally.number]) - 1
        return np.where(tally.broadcast(distinct <= binning.count), places, binning.of_entries(tally))

    return replace(binning, of_entries=of_entries) if (distinct <= binning.count).any() else binning


def binned(tallies: Tallies, binning: Binning) -> Binned:
    table = _binned(tallies, binning)
    # Counting the scores takes a pass of its own, which is needless where every bin is filled.
    if table.rows.any(axis=0).all() or (finer := suited(tallies, binning)) is binning:
        return table
    return _binned(tallies, finer)


def _binned(tallies: Tallies, binning: Binning) -> Binned:
    def partial(tally: Tally) -> tuple[Array, tuple[Array, Array], Array, Array]:
        bins = binning.of_entries(tally)
        runs, groups = tally.groups.runs(bins)
        sums = tally.binned(bins, binning.count, (tally.pos, tally.neg, *tally.power(0)))
        places = (bins[runs.starts], groups.owners() + tally.which.start)
        return sums, places, tally.scores[runs.starts], tally.scores[runs.ends - 1]

    parts = tallies.map(partial)
    highest, lowest = np.zeros((2, binning.count, tallies.n_groups), parts[0][2].dtype)
    for (_, places, _, last), (_, early_places, first, _) in zip(parts, parts[::-1], strict=True):
        lowest[places], highest[early_places] = last, first
    weights, rows = np.split(tallies.fold([sums for sums, *_ in parts], np.add, 0)[1], 2)
    return Binned(weights, rows.astype(np.int64), highest, lowest)


def quantiles(tallies: Tallies, shares: Sequence[float]) -> Array:
    """For each share and group, the highest score that has no more than that share of the weight below it."""

    def partial(tally: Tally) -> Array:
        weights = tally.pos + tally.neg
        below = 1 - tally.running(weights, tally.above.sum(axis=0)) / tally.groups.broadcast(tally.totals.sum(axis=0))
        present = np.flatnonzero(weights > 0)
        below, groups = below[present], tally.groups.select(present)
        scores = np.append(tally.scores[present].astype(float), -np.inf)
        firsts = np.array([groups.starts + groups.count(below > share + 1e-12) for share in shares])
        return np.where(firsts < groups.ends, scores[firsts], -np.inf)

    return tallies.max(partial)


def quantile_edges(tallies: Tallies, count: int) -> list[float]:
    """Of one group: the lowest score of each quantile bin that has any, and then the highest of all."""
    table = binned(tallies, by_quantiles(count))
    filled = table.rows.any(axis=0)
    return [*table.lowest[filled][::-1].tolist(), *table.highest[filled][:1].tolist()]
