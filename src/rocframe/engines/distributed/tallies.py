"""A tally whose score ranges are on a cluster's workers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Entries, Tallies, Tally, tally_of

if TYPE_CHECKING:
    from rocframe.engines.distributed.sample import RemoteSample

R = TypeVar("R")


class _Shared:
    """The entries of a few scores whose rows fill several ranges. They are kept here, since no worker has them all."""

    def __init__(self, parts: Sequence[tuple[Array, Array, Array]], n_groups: int, has_weights: bool) -> None:
        """`parts` are what `sums` gave for each range."""
        owners, scores, sums = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        self._distinct = np.unique(scores)
        self._keys, firsts, places = np.unique(self._key(owners, scores), return_index=True, return_inverse=True)
        powers = np.array([[np.bincount(places, each, len(firsts)) for each in both] for both in sums], float)
        pos, neg = powers[1] if has_weights else powers[1].astype(np.int64)
        groups = Segments.of_sizes(np.bincount(owners[firsts], minlength=n_groups))
        self.entries = Entries(
            scores[firsts], pos, neg, groups, (lambda at: tuple(powers[at])) if has_weights else None
        )

    @staticmethod
    def sums(rows: Sample) -> tuple[Array, Array, Array]:
        """Each entry's group and score, and each class's sums of the weights' powers 0, 1 and 2."""
        parts = Ranking(rows).map(
            lambda tally: (
                tally.groups.owners() + tally.which.start,
                tally.scores,
                np.array([tally.power(0), (tally.pos, tally.neg), tally.power(2)], float),
            )
        )
        owners, scores, sums = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        return owners, scores, sums

    def _key(self, owners: Array, scores: Array) -> Array:
        return np.asarray(owners * len(self._distinct) - self._distinct.searchsorted(scores))

    def entry_of(self, rows: Sample) -> Array:
        return self._keys.searchsorted(self._key(rows.groups.owners(), rows.score))


class RemoteTallies(Tallies):
    """Only small tables travel: each part's class weights here, and the weights above it back."""

    def __init__(self, sample: RemoteSample, merge: bool) -> None:
        self.sample, self._remote, self._merge = sample, sample, merge
        runs = {run[0]: run for run in sample.tied_ranges()}
        self._tied = {number for run in runs.values() for number in run}
        found = sample.gather(self._outline)
        outlines: list[tuple[slice, Array, int]] = []
        self._firsts: dict[int, int] = {}
        self._shared: dict[int, _Shared] = {}
        for number, own in enumerate(found):
            if run := runs.get(number):
                place = sample.span(number)
                shared = _Shared([found[each] for each in run], place.stop - place.start, sample.weights is not None)
                self._shared[len(outlines)] = shared
                self._firsts |= dict.fromkeys(run, len(outlines))
                outlines.append((place, shared.entries.class_weights(), len(shared.entries)))
            elif number not in self._tied:
                self._firsts[number] = len(outlines)
                outlines += own
        places, weights, sizes = zip(*outlines, strict=True)
        super().__init__(places, weights, sum(sizes))

    def _outline(self, rows: Sample, number: int) -> Any:
        span = self._remote.span(number)
        if number in self._tied:
            return _Shared.sums(rows[span])
        ranking = Ranking(rows[span], merge=self._merge)
        return [
            (slice(span.start + place.start, span.start + place.stop), part.class_weights(), len(part))
            for place, part in zip(ranking.places, ranking.parts, strict=True)
        ]

    def _placed(self, part: Any, number: int) -> Tally:
        place = self.places[number]
        return tally_of(part, place, number, self.above[number], self.totals[:, place])

    def map(self, work: Callable[[Tally], R]) -> list[R]:
        def on_range(rows: Sample, number: int) -> dict[int, R]:
            if number in self._tied:
                return {}
            parts = enumerate(Ranking(rows[self._remote.span(number)], merge=self._merge).parts, self._firsts[number])
            return {place: work(self._placed(part, place)) for place, part in parts}

        results = {place: work(self._placed(each.entries, place)) for place, each in self._shared.items()}
        for own in self._remote.gather(on_range) if len(results) < len(self.places) else ():
            results |= own
        return [results[place] for place in range(len(results))]

    def at_rows(self, of_entries: Callable[[Tally], tuple[Array, Array]], dtype: DTypeLike = float) -> Any:
        """The values stay on the workers, and are worked out there whenever they are used."""

        def values(rows: Sample, number: int) -> Array:
            own, first = rows[self._remote.span(number)], self._firsts[number]
            if number not in self._tied:
                ranking = Ranking(own, trace=True, merge=self._merge)
                return ranking.at_rows(lambda tally: of_entries(self._placed(tally, first + tally.number)), dtype)
            shared = self._shared[first]
            (pos, neg), places = of_entries(self._placed(shared.entries, first)), shared.entry_of(own)
            return np.where(own.positive, pos[places], neg[places]).astype(dtype)

        return self._remote.bound(values)
