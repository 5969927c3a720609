"""The tally: each group's distinct scores from high to low, with the weight of each class at each.

Curves and areas are running sums over it. A tally may be one score range of a larger one, so a statistic
written as sums over `Tallies` is exact however the scores are cut up.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from rocframe.stats import parallel
from rocframe.stats.arrays import Array
from rocframe.stats.segments import Segments

R = TypeVar("R")


@dataclass(frozen=True)
class Entries:
    """Distinct scores, and the weight of the positives and of the negatives at each."""

    scores: Array
    pos: Array
    neg: Array
    squares: Callable[[], tuple[Array, Array]] | None
    """Gives each class's summed squared sampling weights, where there are such weights."""
    groups: Segments

    def class_weights(self) -> Array:
        return np.array([self.groups.sum(self.pos), self.groups.sum(self.neg)])

    def entries(self) -> Entries:
        return self

    def merge(self, kinds: Array) -> Entries:
        """Join neighbours of one kind into one entry, which keeps their highest score and no squares."""
        runs, groups = self.groups.runs(kinds)
        return Entries(self.scores[runs.starts], runs.sum(self.pos), runs.sum(self.neg), None, groups)


@dataclass(frozen=True)
class Tally:
    """The entries of some neighbouring groups, or of one score range of them, with what lies outside."""

    scores: Array
    pos: Array
    neg: Array
    squares: Callable[[], tuple[Array, Array]] | None
    groups: Segments
    which: slice
    """The place of these groups among all."""
    number: int
    """The place of this tally among all."""
    above: Array
    """For each class and group, the weight at higher scores than this range."""
    totals: Array
    """For each class and group, the whole weight."""

    def entries(self) -> Entries:
        return Entries(self.scores, self.pos, self.neg, self.squares, self.groups)

    def running(self, values: Array, above: Array) -> Array:
        """The sum of `values` from each group's top score down to each entry, given the sum above here."""
        sums = self.groups.running(values)
        if above.any():
            sums += self.groups.spread(above.astype(sums.dtype))
        return sums

    def tp(self) -> Array:
        """The weight of the positives at or above each score."""
        return self.running(self.pos, self.above[0])

    def fp(self) -> Array:
        """The weight of the negatives at or above each score."""
        return self.running(self.neg, self.above[1])

    def spread(self, of_all_groups: Array) -> Array:
        """A value for each of all groups, in a shape that broadcasts against these entries."""
        return self.groups.spread(of_all_groups[..., self.which])


class Part(Protocol):
    """What can produce entries. Producing them on demand keeps only a few in memory at once."""

    def class_weights(self) -> Array: ...

    def entries(self) -> Entries: ...


class Tallies:
    """The tally of all groups, in parts. Parts that share a group come from its high scores to its low."""

    def __init__(self, parts: Sequence[Part], places: Sequence[slice]) -> None:
        self.parts = parts
        self.places = places
        self.n_groups: int = max(place.stop for place in places)
        self._above, self.totals = self._accumulate(parallel.each(lambda part: part.class_weights(), parts))

    @classmethod
    def of_ranges(cls, ranges: Sequence[Entries]) -> Tallies:
        """From score ranges, the highest first, that each list all groups."""
        return cls(ranges, [slice(0, len(entries.groups)) for entries in ranges])

    def tally(self, number: int) -> Tally:
        entries, place = self.parts[number].entries(), self.places[number]
        totals = self.totals[:, place]
        may_overflow = totals.max(initial=0) >= 2**31  # statistics multiply the classes' counts
        return Tally(
            entries.scores,
            entries.pos.astype(float, copy=False) if may_overflow else entries.pos,
            entries.neg.astype(float, copy=False) if may_overflow else entries.neg,
            entries.squares,
            entries.groups,
            place,
            number,
            self._above[number],
            totals,
        )

    def map(self, work: Callable[[Tally], R]) -> list[R]:
        return parallel.each(lambda number: work(self.tally(number)), range(len(self.parts)))

    def sum(self, partial: Callable[[Tally], Array]) -> Array:
        """Add up partial results, which have a tally's groups on their last axis."""
        return self.prefix_sum(partial)[1]

    def prefix_sum(self, partial: Callable[[Tally], Array]) -> tuple[list[Array], Array]:
        """For each tally, the sum of the partial results at higher scores; and the sum of all."""
        return self._accumulate(self.map(partial))

    def _accumulate(self, partials: list[Array]) -> tuple[list[Array], Array]:
        total = np.zeros((*partials[0].shape[:-1], self.n_groups))
        above = []
        for place, partial in zip(self.places, partials, strict=True):
            above.append(total[..., place].copy())
            total[..., place] += partial
        return above, total
