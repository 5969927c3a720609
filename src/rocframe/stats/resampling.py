"""Resampling as reweighting: sort once, and a replicate is a new set of weights on the tally.

Rows that a statistic cannot tell apart form one *unit*, and units are put in an order that depends on
their values alone. So the draws do not depend on the order of the rows, on the thread count, or on
whether repeated rows came as rows or as counts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from rocframe.stats import influence, ordering, parallel
from rocframe.stats.arrays import Array
from rocframe.stats.draws import Draws
from rocframe.stats.ranking import Ranking
from rocframe.stats.sample import Sample
from rocframe.stats.segments import Segments
from rocframe.stats.statistic import Statistic
from rocframe.stats.tally import Entries, Tallies

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class View:
    """One score, over some of the rows that are drawn together. Comparisons have several."""

    score: Array
    members: Array | None = None

    def __getitem__(self, rows: slice | Array) -> View:
        return View(self.score[rows], None if self.members is None else self.members[rows])

    def of(self, sample: Sample) -> Sample:
        viewed = (
            sample.with_score(self.score)
            if sample.clusters is None
            else replace(sample, score=self.score, clusters=None)
        )
        return viewed if self.members is None else viewed.filter(self.members)


class Resampler(Protocol):
    """The replicates of one group: rows drawn within class where the statistic allows, or whole clusters."""

    draws: Draws

    def tallies(self, drawn: list[Array]) -> Sequence[Tallies]:
        """For each view, a tally in which each replicate is a group."""

    def unit_influence(self) -> Array:
        """For each view, how fast the estimate changes with the number of draws of each unit."""


def resampler(sample: Sample, views: Sequence[View], statistics: Sequence[Statistic]) -> Resampler:
    return (_Reweighting if sample.follow_up is None else _Redrawing)(sample, views, statistics)


class Units:
    """One group's rows as units: its clusters, or else its rows that are alike in all `columns`."""

    def __init__(self, sample: Sample, columns: Sequence[Array], classes: Array | None) -> None:
        """`classes` are the strata, if the draws are to keep their sizes."""
        self._sample = sample
        if sample.clusters is not None:
            self.rows, self.of_row = np.arange(len(sample.score)), sample.clusters.of_row
            self.copies = np.ones(len(self.rows), np.int64) if sample.counts is None else sample.counts
            self.draws = Draws([np.ones(sample.clusters.groups.length, np.int64)])
            return
        timing = [] if sample.follow_up is None else [sample.follow_up.times(), sample.follow_up.status]
        keys = [classes, *timing, ~sample.positive, *reversed(columns), sample.weights]
        order, alike = ordering.lexsort([key for key in keys if key is not None], sample.groups, rising=True)
        firsts = order[alike.starts]
        # In their first order, which censored rows must keep.
        self.of_row, self.rows = ordering.argsort(firsts, Segments.whole(len(firsts)), rising=True)
        self.copies = np.ones(len(alike), np.int64)
        sizes = alike.sizes if sample.counts is None else alike.sum(sample.counts[order])
        cuts = np.empty(0, int) if classes is None else np.flatnonzero(np.diff(classes[firsts])) + 1
        self.draws = Draws(np.split(sizes, cuts))

    def redrawn(self, drawn: list[Array]) -> tuple[Sample, Array]:
        """A sample in which each replicate is a group; and for each of its rows, the original one."""
        counts = (np.hstack(drawn)[:, self.of_row] * self.copies).ravel()
        kept = np.flatnonzero(counts)
        rows = np.tile(self.rows, len(drawn[0]))[kept]
        groups = Segments.equal(len(drawn[0]), len(self.rows)).select(kept)
        return replace(replace(self._sample, counts=None, clusters=None).take(rows, groups), counts=counts[kept]), rows

    def totals(self, shares: Array) -> Array:
        """What one draw of each unit adds to an estimate's error."""
        flat = shares.reshape(-1, shares.shape[-1])
        totals = [np.bincount(self.of_row, each[self.rows] * self.copies) for each in flat]
        return np.reshape(totals, (*shares.shape[:-1], -1))


class _Reweighting:
    def __init__(self, sample: Sample, views: Sequence[View], statistics: Sequence[Statistic]) -> None:
        self._statistics = statistics
        self._entries = [_merged_entries(view.of(sample), each) for view, each in zip(views, statistics, strict=True)]
        self._loadings: list[csr_array] | None = None
        if sample.weights is None and sample.clusters is None and len(views) == 1 and views[0].members is None:
            cells = [self._entries[0].pos, self._entries[0].neg]  # the units are the tally's own cells
            self.draws = Draws(cells if statistics[0].fixes_classes else [np.concatenate(cells)])
        else:
            self._link_units(sample, views)

    def _link_units(self, sample: Sample, views: Sequence[View]) -> None:
        """Find the units, and the weight that a draw of each puts on each cell of each tally."""
        from scipy.sparse import csr_array

        cells = [_cells(sample, view, entries) for view, entries in zip(views, self._entries, strict=True)]
        units = Units(sample, cells, ~sample.positive if self._statistics[0].fixes_classes else None)
        weights = units.copies * (1.0 if sample.weights is None else sample.weights[units.rows])
        self.draws, self._loadings = units.draws, []
        for cell, entries in zip(cells, self._entries, strict=True):
            seen = cell[units.rows] >= 0
            places = (cell[units.rows][seen], units.of_row[seen])
            shape = (2 * len(entries.scores), len(self.draws.sizes))
            self._loadings.append(csr_array((weights[seen], places), shape=shape))

    def tallies(self, drawn: list[Array]) -> list[Tallies]:
        if self._loadings is None:
            cells = [drawn if len(drawn) == 2 else np.hsplit(drawn[0], 2)]
        else:
            by_unit = np.hstack(drawn).T
            cells = [np.hsplit((loadings @ by_unit).T, 2) for loadings in self._loadings]
        replicates = len(drawn[0])
        tallies = []
        for (pos, neg), entries in zip(cells, self._entries, strict=True):
            ranges = [
                Entries(
                    entries.scores[part] if replicates == 1 else np.tile(entries.scores[part], replicates),
                    pos[:, part].ravel(),
                    neg[:, part].ravel(),
                    Segments.equal(replicates, part.stop - part.start),
                    None,
                )
                for part in parallel.blocks(len(entries.scores)) or [slice(0, 0)]
            ]
            tallies.append(Tallies.of_ranges(ranges))
        return tallies

    def unit_influence(self) -> Array:
        of_views = []
        for number, entries in enumerate(self._entries):
            tallies = Tallies.of_ranges([entries])
            fit = self._statistics[number].fit(tallies)
            if fit.influence is None:
                return np.zeros((len(self._entries), 1))
            cells = np.concatenate(fit.influence()(tallies.tally(0)), axis=-1)
            of_views.append(
                cells
                if self._loadings is None
                else (cells.reshape(-1, cells.shape[-1]) @ self._loadings[number]).reshape(*cells.shape[:-1], -1)
            )
        return np.array(of_views)


class _Redrawing:
    """Under censoring each replicate estimates its own censoring weights, so it needs its rows."""

    def __init__(self, sample: Sample, views: Sequence[View], statistics: Sequence[Statistic]) -> None:
        self._sample, self._views, self._statistics = sample, views, statistics
        columns = [each for view in views for each in (view.score, view.members) if each is not None]
        self._units = Units(sample, columns, None)
        self.draws = self._units.draws.costing(len(self._units.rows))

    def tallies(self, drawn: list[Array]) -> list[Ranking]:
        sample, rows = self._units.redrawn(drawn)
        return [Ranking(view[rows].of(sample)) for view in self._views]

    def unit_influence(self) -> Array:
        of_views = []
        for view, statistic in zip(self._views, self._statistics, strict=True):
            ranking = Ranking(view.of(self._sample), trace=True)
            fit = statistic.fit(ranking)
            if fit.influence is None and fit.shares is None:
                return np.zeros((len(self._views), 1))
            shares = np.zeros((*fit.estimate.shape[:-1], len(view.score)))
            shares[..., slice(None) if view.members is None else view.members] = influence.row_shares(ranking, fit)
            of_views.append(self._units.totals(shares))
        return np.array(of_views)


def _merged_entries(sample: Sample, statistic: Statistic) -> Entries:
    """One group's tally, with the neighbours merged that the statistic cannot tell apart."""
    parts = Ranking(sample, merge=statistic.merges_runs).map(lambda tally: tally.merge(statistic.kinds(tally)))
    if len(parts) == 1:
        return parts[0]
    columns = zip(*((part.scores, part.pos, part.neg) for part in parts), strict=True)
    scores, pos, neg = map(np.concatenate, columns)
    del parts, columns
    joined = Entries(scores, pos, neg, Segments.whole(len(scores)), None)
    return joined.merge(statistic.kinds(joined))


def _cells(sample: Sample, view: View, entries: Entries) -> Array:
    """Each row's place among the entries' positives and then their negatives; -1 outside the view."""
    count = len(entries.scores)
    order, rising = ordering.argsort(view.score, sample.groups, rising=True)  # bisection is far quicker in order
    places = parallel.scatter(np.searchsorted(entries.scores[::-1], rising), order)
    cells: Array = count - 1 - places + count * ~sample.positive
    return cells if view.members is None else np.where(view.members, cells, -1)
