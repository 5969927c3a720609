"""The tally: each group's distinct scores from high to low, with the weight of each class at each.

Curves and areas are running sums over it. A tally may be one score range of a larger one, so a statistic
written as sums over `Tallies` is exact however the scores are cut up.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Block, Segments

R = TypeVar("R")


@dataclass(frozen=True)
class Entries:
    """Distinct scores, and the weight of the positives and of the negatives at each."""

    scores: Array
    pos: Array
    neg: Array
    groups: Segments
    powers: Callable[[int], tuple[Array, Array]] | None
    """Under sampling weights, gives each class's sums of a power of them."""

    def class_weights(self) -> Array:
        return np.array([self.groups.sum(self.pos), self.groups.sum(self.neg)])

    def __len__(self) -> int:
        return len(self.scores)

    def entries(self) -> Entries:
        return self

    def power(self, power: int) -> tuple[Array, Array]:
        """Each class's rows (for 0), or its summed squared weights (for 2)."""
        return (self.pos, self.neg) if self.powers is None else self.powers(power)

    def within(self, block: Block) -> Entries:
        def powers(power: int) -> tuple[Array, Array]:
            pos, neg = self.power(power)
            return pos[block.rows], neg[block.rows]

        scores, pos, neg = (each[block.rows] for each in (self.scores, self.pos, self.neg))
        return Entries(scores, pos, neg, block.groups, self.powers and powers)

    def merge(self, keys: Array) -> Entries:
        """Join neighbours that share a key into one entry, which keeps their highest score and no powers."""
        runs, groups = self.groups.runs(keys)
        return Entries(self.scores[runs.starts], runs.sum(self.pos), runs.sum(self.neg), groups, None)


@dataclass(frozen=True)
class Tally(Entries):
    """The entries of some neighbouring groups, or of one score range of them, with what lies outside."""

    which: slice
    """The place of these groups among all."""
    number: int
    """The place of this tally among all."""
    above: Array
    """For each class and group, the weight at higher scores than this range."""
    totals: Array
    """For each class and group, the whole weight."""

    def running(self, values: Array, above: Array) -> Array:
        """The sum of `values` from each group's top score down to each entry, given the sum above here."""
        sums = self.groups.running(values)
        if np.count_nonzero(above):
            sums += self.groups.broadcast(above.astype(sums.dtype))
        return sums

    def tp(self) -> Array:
        """The weight of the positives at or above each score."""
        return self.running(self.pos, self.above[0])

    def fp(self) -> Array:
        """The weight of the negatives at or above each score."""
        return self.running(self.neg, self.above[1])

    def places(self) -> Array:
        """For each class and entry, the share of the class's weight above its middle."""
        above = np.array([self.tp() - self.pos / 2, self.fp() - self.neg / 2])
        return np.asarray(above / self.groups.broadcast(self.totals))

    def broadcast(self, of_all_groups: Array) -> Array:
        """A value for each of all groups, in a shape that broadcasts against these entries."""
        return self.groups.broadcast(of_all_groups[..., self.which])

    def only(self, groups: Array) -> Tally:
        """Some of its groups. Their `which` is a list of places, and serves only for indexing."""
        kept = Segments.of_sizes(self.groups.sizes[groups])
        entries, which = kept.indices_from(self.groups.starts[groups]), cast(slice, self.which.start + groups)
        scores, pos, neg = (each.take(entries) for each in (self.scores, self.pos, self.neg))
        return Tally(scores, pos, neg, kept, None, which, self.number, self.above[:, groups], self.totals[:, groups])

    def binned(self, bins: Array, n_bins: int, columns: Sequence[Array]) -> Array:
        """Sums by column, bin and group, where a bin's entries are neighbours."""
        runs, groups = self.groups.runs(bins)
        sums = np.zeros((len(columns), n_bins, len(groups)))
        sums[:, bins[runs.starts], groups.owners()] = [runs.sum(column) for column in columns]
        return sums


class Part(Protocol):
    """What can produce entries. Producing them on demand keeps only a few in memory at once."""

    def __len__(self) -> int:
        """At least the number of entries."""

    def class_weights(self) -> Array: ...

    def entries(self) -> Entries: ...


def tally_of(part: Part, which: slice, number: int, above: Array, totals: Array) -> Tally:
    entries = part.entries()
    # Statistics multiply the classes' counts.
    wide = np.int64 if entries.pos.dtype.kind != "f" and totals.max(initial=0) < 2**31 else float
    pos, neg = entries.pos.astype(wide, copy=False), entries.neg.astype(wide, copy=False)
    return Tally(entries.scores, pos, neg, entries.groups, entries.powers, which, number, above, totals)


class Tallies(ABC):
    """The tally of all groups, in parts. Parts that share a group come from its high scores to its low.

    A partial result is an array with a tally's groups on its last axis.
    """

    sample: Sample
    """The rows that were tallied. Only an engine that holds them in memory has them."""

    is_traced = False
    """Whether the rows' contributions will be asked for."""

    condensed: Tallies | None = None
    """What `quadrature.condensed` has made of it."""
    has_few_points = False
    """Whether its entries stand for many rows already, and so must not be condensed."""

    def __init__(self, places: Sequence[slice], class_weights: Sequence[Array], n_entries: int) -> None:
        """For each part, the groups that it covers and each class's weight in them. `n_entries` may be too high."""
        self.places, self.n_entries = places, n_entries
        self.n_groups: int = max(place.stop for place in places)
        self.above, self.totals = self.fold(class_weights, np.add, 0)

    @property
    def has_both(self) -> Array:
        """The groups that have weight in both classes."""
        return np.asarray(self.totals.all(axis=0))

    @abstractmethod
    def map(self, work: Callable[[Tally], R]) -> list[R]:
        """The result of `work` for each part."""

    def at_rows(self, of_entries: Callable[[Tally], tuple[Array, Array]], dtype: DTypeLike = float) -> Array:
        """Carry values of the entries back to the rows, where those are at hand: see `Ranking`."""
        raise NotImplementedError

    def sum(self, partial: Callable[[Tally], Array]) -> Array:
        return self.prefix_sum(partial)[1]

    def max(self, partial: Callable[[Tally], Array]) -> Array:
        return self.fold(self.map(partial), np.maximum, -np.inf)[1]

    def prefix_sum(self, partial: Callable[[Tally], Array]) -> tuple[list[Array], Array]:
        """For each tally, the sum of the partial results at higher scores; and the sum of all."""
        return self.fold(self.map(partial), np.add, 0)

    def fold(self, partials: Sequence[Array], operation: np.ufunc, start: float) -> tuple[list[Array], Array]:
        if len(partials) == 1 and operation is np.add and start == 0 and partials[0].shape[-1] == self.n_groups:
            return [np.zeros(partials[0].shape)], partials[0].astype(float)
        total = np.full((*partials[0].shape[:-1], self.n_groups), start, float)
        above = []
        for place, partial in zip(self.places, partials, strict=True):
            above.append(total[..., place].copy())
            operation(above[-1], partial, out=total[..., place])
        return above, total


class LocalTallies(Tallies):
    """A tally whose parts are in this process."""

    def __init__(self, parts: Sequence[Part], places: Sequence[slice] | None = None) -> None:
        """Without `places`, the parts are score ranges that each list all groups."""
        self.parts, weights = parts, parallel.each(lambda part: part.class_weights(), parts)
        super().__init__(places or [slice(0, each.shape[1]) for each in weights], weights, sum(map(len, parts)))

    @staticmethod
    def of(entries: Entries) -> LocalTallies:
        """In parts that stay in cache."""
        spans = parallel.blocks(len(entries), parallel.block() // 2) or [slice(0, 0)]
        blocks, last = list(map(entries.groups.block, spans)), len(entries.groups)
        if blocks[-1].which.stop < last:  # empty groups at the end belong to no block
            blocks.append(Block(slice(0, 0), slice(last - 1, last), Segments.equal(1, 0)))
        return LocalTallies(list(map(entries.within, blocks)), [block.which for block in blocks])

    def map(self, work: Callable[[Tally], R]) -> list[R]:
        def on_part(number: int) -> R:
            place = self.places[number]
            return work(tally_of(self.parts[number], place, number, self.above[number], self.totals[:, place]))

        return parallel.each(on_part, range(len(self.parts)))
