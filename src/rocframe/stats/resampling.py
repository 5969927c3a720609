"""Resampling as reweighting: sort once, and a replicate is a new set of weights on the tally.

Rows that a statistic cannot tell apart form one *unit*, and units are put in an order that depends on
their values alone. So the draws do not depend on the order of the rows, on the thread count, or on
whether repeated rows came as rows or as counts.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rocframe.stats import parallel
from rocframe.stats.arrays import Array
from rocframe.stats.ranking import Ranking
from rocframe.stats.sample import Sample
from rocframe.stats.segments import Segments
from rocframe.stats.statistic import Statistic
from rocframe.stats.tally import Entries, Tallies

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ROWS_PER_BINOMIAL = 16
"""Drawing a unit's count outright costs about as much as drawing this many rows."""


class _Stratum:
    """Units from which as many rows are drawn, with replacement, as they hold."""

    def __init__(self, sizes: Array) -> None:
        self.sizes = sizes
        self.rows = int(sizes.sum())
        self.filled = np.flatnonzero(sizes)
        self.by_row = 0 < self.rows <= _ROWS_PER_BINOMIAL * len(self.filled)
        self.cost = self.rows if self.by_row else _ROWS_PER_BINOMIAL * len(self.filled)
        if self.by_row:
            self.unit_of_row = np.repeat(np.arange(len(sizes)), sizes)

    def draw(self, rng: np.random.Generator, replicates: int) -> Array:
        """How many rows each replicate draws from each unit."""
        width = len(self.sizes)
        if self.by_row and self.rows <= parallel.BLOCK:
            units = self.unit_of_row.take(rng.integers(self.rows, size=(replicates, self.rows)))
            units += np.arange(0, replicates * width, width)[:, None]
            return np.bincount(units.ravel(), minlength=replicates * width).reshape(replicates, width)
        drawn = np.zeros((replicates, width), np.int64)
        if self.by_row:
            for replicate in drawn:
                self._draw_in_pieces(rng, replicate)
        elif self.rows:
            drawn[:, self.filled] = rng.multinomial(self.rows, self.sizes[self.filled] / self.rows, replicates)
        return drawn

    def _draw_in_pieces(self, rng: np.random.Generator, drawn: Array) -> None:
        """Share the draws among cache-sized pieces first, which leaves their distribution as it is."""
        pieces = np.array_split(self.unit_of_row, -(-self.rows // parallel.BLOCK))
        shares = rng.multinomial(self.rows, [len(piece) / self.rows for piece in pieces])
        for piece, share in zip(pieces, shares, strict=True):
            counts = np.bincount(piece.take(rng.integers(len(piece), size=share)) - piece[0])
            drawn[piece[0] : piece[0] + len(counts)] += counts


@dataclass(frozen=True)
class View:
    """One score, over some of the rows that are drawn together. Comparisons have several."""

    score: Array
    members: Array | None

    def __getitem__(self, rows: slice) -> View:
        return View(self.score[rows], None if self.members is None else self.members[rows])


class Resampler:
    """The replicates of one group: rows drawn within class where the statistic allows, or whole clusters."""

    def __init__(self, sample: Sample, views: Sequence[View], statistic: Statistic) -> None:
        self.entries = [_merged_entries(_viewed(sample, view), statistic) for view in views]
        self._loadings: list[csr_array] | None = None
        if sample.weights is None and sample.units is None and len(views) == 1 and views[0].members is None:
            # The units are the tally's own cells.
            strata = [self.entries[0].pos, self.entries[0].neg]
        else:
            strata = self._link_units(sample, views)
        self.sizes = np.concatenate(strata)
        self._strata = list(map(_Stratum, strata if statistic.fixes_classes else [self.sizes]))

    def _link_units(self, sample: Sample, views: Sequence[View]) -> list[Array]:
        """Find the units, and the weight that a draw of each puts on each cell of each tally."""
        from scipy.sparse import csr_array

        cells = [_cells(sample, view, entries) for view, entries in zip(views, self.entries, strict=True)]
        if sample.clusters is not None:
            rows, units, weights = np.arange(len(sample.score)), sample.clusters.of_row, sample.mass()
            strata = [np.ones(sample.clusters.groups.length, np.int64)]
        else:
            weights = np.ones(len(sample.score)) if sample.weights is None else sample.weights
            order = np.lexsort([weights, *cells, ~sample.positive])
            alike, classes = sample.groups.runs(*(column[order] for column in (weights, *cells, sample.positive)))
            rows, units = order[alike.starts], np.arange(classes.length)
            sizes = alike.sizes if sample.counts is None else alike.sum(sample.counts[order])
            strata, weights = np.split(sizes, [np.count_nonzero(sample.positive[rows])]), weights[rows]
        self._loadings = []
        for cell, entries in zip(cells, self.entries, strict=True):
            seen = cell[rows] >= 0
            shape = (2 * len(entries.scores), sum(map(len, strata)))
            self._loadings.append(csr_array((weights[seen], (cell[rows][seen], units[seen])), shape=shape))
        return strata

    def replicate(
        self,
        evaluate: Callable[[list[Array]], Array],
        n_boot: int,
        seed: int,
        advance: Callable[[float], None],
    ) -> Array:
        """`evaluate` blocks of draws (one array for each stratum) and join the results on the last axis."""
        cost = max(1, len(self.sizes), sum(stratum.cost for stratum in self._strata))
        block = max(1, parallel.BLOCK // cost)

        def run(start: int) -> Array:
            rng = np.random.Generator(np.random.SFC64([seed, start]))
            replicates = min(block, n_boot - start)
            values = evaluate([stratum.draw(rng, replicates) for stratum in self._strata])
            advance(replicates / n_boot)
            return values

        return np.concatenate(parallel.each(run, range(0, n_boot, block)), axis=-1)

    def tallies(self, draws: list[Array]) -> list[Tallies]:
        """For each view, a tally in which each replicate is a group."""
        if self._loadings is None:
            cells = [draws if len(draws) == 2 else np.hsplit(draws[0], 2)]
        else:
            drawn = np.hstack(draws).T
            cells = [np.hsplit((loadings @ drawn).T, 2) for loadings in self._loadings]
        replicates = len(draws[0])
        tallies = []
        for (pos, neg), entries in zip(cells, self.entries, strict=True):
            groups = Segments(np.arange(replicates + 1) * len(entries.scores))
            scores = np.tile(entries.scores, replicates)
            tallies.append(Tallies.of_ranges([Entries(scores, pos.ravel(), neg.ravel(), None, groups)]))
        return tallies

    def unit_influence(self, statistic: Statistic) -> Array:
        """For each view, how fast the estimate changes with the number of draws of each unit."""
        of_views = []
        for number, entries in enumerate(self.entries):
            tallies = Tallies.of_ranges([entries])
            cells = np.concatenate(statistic.fit(tallies).influence(tallies.tally(0)), axis=-1)
            of_views.append(cells if self._loadings is None else cells @ self._loadings[number])
        return np.array(of_views)


def _viewed(sample: Sample, view: View) -> Sample:
    viewed = Sample(view.score, sample.positive, sample.weights, sample.counts, None, sample.groups)
    return viewed if view.members is None else viewed.filter(view.members)


def _merged_entries(sample: Sample, statistic: Statistic) -> Entries:
    """One group's tally, with the neighbours merged that the statistic cannot tell apart."""

    def merged(entries: Entries) -> Entries:
        return entries.merge(statistic.kinds(entries))

    parts = Ranking(sample).map(lambda tally: merged(tally.entries()))
    if len(parts) == 1:
        return parts[0]
    scores, pos, neg = (
        np.concatenate(column) for column in zip(*((p.scores, p.pos, p.neg) for p in parts), strict=True)
    )
    return merged(Entries(scores, pos, neg, None, Segments.whole(len(scores))))


def _cells(sample: Sample, view: View, entries: Entries) -> Array:
    """Each row's place among the entries' positives and then their negatives; -1 outside the view."""
    count = len(entries.scores)
    cells: Array = count - 1 - np.searchsorted(entries.scores[::-1], view.score) + count * ~sample.positive
    return cells if view.members is None else np.where(view.members, cells, -1)
