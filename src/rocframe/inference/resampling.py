"""Resampling as reweighting: sort once, and a replicate is a new set of weights on the tally."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import DTypeLike

from rocframe.core import ordering, parallel
from rocframe.core.arrays import Array, count_type, index_type
from rocframe.core.observations import InMemory
from rocframe.core.ranking import Ranking, Unranked
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Entries, LocalTallies, Tallies
from rocframe.inference.draws import Draws, most_drawn
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Statistic
from rocframe.inference.units import Units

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
        viewed = (sample if sample.clusters is None else replace(sample, clusters=None)).with_score(self.score)
        return viewed if self.members is None else viewed.filter(self.members)


class Resampler(Protocol):
    """The replicates of one group: rows drawn within class where the statistic allows, or whole clusters."""

    draws: Draws

    def tallies(self, drawn: list[Array]) -> Sequence[Tallies]:
        """For each view, a tally in which each replicate is a group."""

    def unit_influence(self) -> Array:
        """For each view, how fast the estimate changes with the number of draws of each unit."""


def resampler(sample: Sample, views: Sequence[View], statistics: Sequence[Statistic]) -> Resampler:
    needs_rows = sample.follow_up is not None or statistics[0].reads_rows
    return (_Redrawing if needs_rows else _Reweighting)(sample, views, statistics)


class _Reweighting:
    def __init__(self, sample: Sample, views: Sequence[View], statistics: Sequence[Statistic]) -> None:
        self._statistics = statistics
        self._entries = [_merged_entries(view.of(sample), each) for view, each in zip(views, statistics, strict=True)]
        self._loadings: list[csr_array] | None = None
        if sample.weights is None and sample.clusters is None and len(views) == 1 and views[0].members is None:
            cells = [self._entries[0].pos, self._entries[0].neg]  # the units are the tally's own cells
            self.draws = Draws(cells if statistics[0].fixes_classes else [np.concatenate(cells)])
            # The shape of the curve takes few temporaries, so longer portions serve it.
            self.draws.evaluated_on(self.draws.n_units // (4 if statistics[0].merges_runs else 1))
        else:
            self._link_units(sample, views)

    def _link_units(self, sample: Sample, views: Sequence[View]) -> None:
        """Find the units, and the weight that a draw of each puts on each cell of each tally."""
        from scipy.sparse import csr_array

        cells = [_cells(sample, view, entries) for view, entries in zip(views, self._entries, strict=True)]
        units = Units(sample, cells, ~sample.positive if self._statistics[0].fixes_classes else None)
        one = np.ones((), self._drawn_type(sample))
        weights = units.of_copies(np.broadcast_to(one, len(sample.score)) if sample.weights is None else sample.weights)
        self.draws, self._loadings = units.draws.evaluated_on(sum(map(len, self._entries))), []
        for view, entries in zip(views, self._entries, strict=True):
            cell = parallel.take(cells.pop(0), units.rows)
            seen = slice(None) if view.members is None else cell >= 0
            shape = (2 * len(entries.scores), self.draws.n_units)
            self._loadings.append(csr_array((weights[seen], (cell[seen], units.of_row[seen])), shape=shape))

    def _drawn_type(self, sample: Sample) -> DTypeLike:
        """What holds the weight that a replicate puts on a cell. Whole numbers take a quarter of the room, or less."""
        clusters = sample.clusters
        if not sample.is_plain or (clusters is not None and clusters.strata is not None):
            return float
        rows = max(int(side.max(initial=0)) for each in self._entries for side in (each.pos, each.neg))
        return count_type(most_drawn(rows) if clusters is None else rows * most_drawn(1))

    def tallies(self, drawn: list[Array]) -> list[Tallies]:
        if self._loadings is None:
            cells = [drawn if len(drawn) == 2 else np.hsplit(drawn[0], 2)]
        else:
            width = float if drawn[0].dtype.kind == "f" else self._loadings[0].dtype
            by_unit = np.concatenate([each.T for each in drawn], dtype=width)
            cells = [np.hsplit((loadings @ by_unit).T, 2) for loadings in self._loadings]
        return [_in_ranges(entries.scores, *own) for own, entries in zip(cells, self._entries, strict=True)]

    def unit_influence(self) -> Array:
        of_views = []
        for number, entries in enumerate(self._entries):
            tallies = _in_ranges(entries.scores, entries.pos[None], entries.neg[None])
            fit = self._statistics[number].fit(tallies)
            if fit.influence is None:
                return np.zeros((len(self._entries), 1))
            cells = np.concatenate(list(chain(*zip(*tallies.map(fit.influence()), strict=True))), axis=-1)
            of_views.append(
                cells
                if self._loadings is None
                else (cells.reshape(-1, cells.shape[-1]) @ self._loadings[number]).reshape(*cells.shape[:-1], -1)
            )
        return np.array(of_views)


class _Redrawing:
    """Replicates with rows of their own, for statistics that read rows or that estimate censoring weights."""

    def __init__(self, sample: Sample, views: Sequence[View], statistics: Sequence[Statistic]) -> None:
        self._sample, self._views, self._statistics = sample, views, statistics
        columns = [each for view in views for each in (view.score, view.members) if each is not None]
        unscored = sample.with_score(np.broadcast_to(0, len(sample.score)))  # the views have the scores
        is_stratified = statistics[0].fixes_classes and sample.follow_up is None
        classes = sample.outcome if is_stratified else None
        self._units = Units(unscored, [*columns, *sample.columns.values()], classes)
        self.draws = self._units.draws.with_replicate_size(len(self._units.rows) * max(len(sample.columns) - 1, 1))

    def tallies(self, drawn: list[Array]) -> list[Tallies]:
        sample, rows = self._units.redrawn(drawn)
        viewed = (view[rows].of(sample) for view in self._views)
        return [Unranked(each, False) if self._statistics[0].reads_rows else Ranking(each) for each in viewed]

    def unit_influence(self) -> Array:
        of_views = []
        for view, statistic in zip(self._views, self._statistics, strict=True):
            measured = Measured.of(statistic, InMemory(view.of(self._sample)), trace=True)
            if measured.fit.influence is None and measured.fit.contributions is None:
                return np.zeros((len(self._views), 1))
            contributions = np.zeros((*measured.value.shape[:-1], len(view.score)))
            contributions[..., slice(None) if view.members is None else view.members] = measured.contributions()
            of_views.append(self._units.totals(contributions))
        return np.array(of_views)


def _in_ranges(scores: Array, pos: Array, neg: Array) -> Tallies:
    """A tally with a group for each row of `pos` and `neg`. A single one is cut into score ranges."""
    ranges = [
        Entries(
            scores[part] if len(pos) == 1 else np.tile(scores[part], len(pos)),
            pos[:, part].ravel(),
            neg[:, part].ravel(),
            Segments.equal(len(pos), part.stop - part.start),
            None,
        )
        for part in parallel.blocks(len(scores), parallel.block() // 2 if len(pos) == 1 else len(scores))
        or [slice(0, 0)]
    ]
    return LocalTallies(ranges)


def _merged_entries(sample: Sample, statistic: Statistic) -> Entries:
    """One group's tally, with the neighbours merged that the statistic cannot tell apart."""

    def merged(entries: Entries) -> list[Array]:
        own = entries.merge(statistic.merge_keys(entries))
        return [own.scores, *map(stored, (own.pos, own.neg))]

    def stored(weights: Array) -> Array:
        return weights if sample.weights is not None else weights.astype(count_type(weights.max(initial=0)))

    ranking = Ranking(sample)
    parts = ranking.map(merged)
    del ranking
    for place in range(1, len(parts)):  # a run may go on from one part into the next
        last, first = parts[place - 1], parts[place]
        seam = merged(_one_group(np.array([a[-1], b[0]]) for a, b in zip(last, first, strict=True)))
        if len(seam[0]) == 1:
            parts[place - 1] = [column[:-1] for column in last]
            parts[place] = [np.concatenate([joined, column[1:]]) for column, joined in zip(first, seam, strict=True)]
    return _one_group(map(np.concatenate, zip(*parts, strict=True)))


def _one_group(columns: Iterable[Array]) -> Entries:
    scores, pos, neg = columns
    return Entries(scores, pos, neg, Segments.whole(len(scores)), None)


def _cells(sample: Sample, view: View, entries: Entries) -> Array:
    """Each row's place among the entries' positives and then their negatives; -1 outside the view."""
    count, rising = len(entries), entries.scores[::-1].copy()
    order, scores = ordering.argsort(view.score, sample.groups, rising=True)  # bisection is far quicker in order
    places = parallel.fill(
        lambda rows: count - 1 - rising.searchsorted(scores[rows]), len(order), index_type(2 * count)
    )
    cells = parallel.scatter(places, order)
    cells += cells.dtype.type(count) * ~sample.positive
    return cells if view.members is None else np.where(view.members, cells, -1)
