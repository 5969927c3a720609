"""A sample whose rows are on a cluster's workers.

The statistics reach rows through a few methods of `Sample`, which take a function of the rows. Here those functions
run on the workers, on ordinary samples. Anything that would read a column directly is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import reduce
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from rocframe.core import arranging
from rocframe.core.arrays import Array
from rocframe.core.clusters import Clusters
from rocframe.core.observations import tally
from rocframe.core.sample import UNIT, Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.engines.distributed import ranges
from rocframe.engines.distributed.ranges import Packed
from rocframe.engines.distributed.rows import Layout, OnRows, RemoteColumn, Rows, layout_of
from rocframe.engines.distributed.tallies import RemoteTallies

R = TypeVar("R")

HASHES = (("cluster", 0), ("cluster", 1))
"""The columns that tell clusters apart: two hashes of 64 bits, since no one process sees all the ids."""


@dataclass(frozen=True, kw_only=True)
class RemoteSample(Sample):
    """Its groups' sizes are those of the rows times their counts."""

    rows: Rows
    view: OnRows[Sample] | None = None
    """From the stored rows of a range to this sample's."""
    layout: Layout | None = None
    """The order that the view depends on, if any."""
    outer: Segments | None = None
    """What gathers the view's groups into this sample's, once any columns have been worked out."""
    has_few_scores: bool = False
    is_at_hand = False

    def __post_init__(self) -> None:
        """The workers would know nothing of a column that was replaced here."""
        score, positive, weights = (getattr(each, "name", None) for each in (self.score, self.positive, self.weights))
        has_own_weights = self.counts is None and (self.weights is None or weights == "weights")
        if score is None or positive != "positive" or not has_own_weights:
            RemoteColumn.stored(self.rows, None).refuse()

    @staticmethod
    def of(rows: Rows, score: Hashable, class_rows: Array, has_weights: bool, has_clusters: bool) -> Sample:
        """`class_rows` counts the rows that have any weight."""
        positive: Any = RemoteColumn(rows, lambda own, _: own.positive, None, "positive")
        weights = _weights(rows) if has_weights else None
        sample = RemoteSample(RemoteColumn.stored(rows, score), positive, Segments.whole(0), weights, rows=rows)
        return sample._counted(class_rows, has_clusters)

    def _counted(self, class_rows: Array, has_clusters: bool) -> Sample:
        known: dict[str, Any] = {"class rows": class_rows}
        sample = replace(self, groups=Segments.of_sizes(class_rows.sum(axis=0)), clusters=None)._knowing(known)
        if not class_rows.any():
            return sample._no_rows(has_clusters)
        return replace(sample, clusters=cast(Clusters, _Clusters(sample)))._knowing(known) if has_clusters else sample

    def _knowing(self, known: dict[str, Any]) -> RemoteSample:
        object.__setattr__(self, "_known", known)
        return self

    def _sharing(self, score: Array, columns: Mapping[Hashable, Array]) -> Sample:
        return replace(self, score=score, columns=columns)._knowing(self._known)

    @property
    def _name(self) -> Hashable:
        return cast(RemoteColumn, self.score).name

    def _layout(self, columns: Sequence[Any] = ()) -> Layout:
        return layout_of([self, *columns]) or self.rows.latest

    def _on_rows(self, work: Callable[..., R], columns: Sequence[Any]) -> OnRows[R]:
        """`work` as a function of the stored rows."""
        view, outer, readers = self.view, self.outer, [each.values for each in columns]

        def run(stored: Sample, number: int) -> R:
            rows = stored if view is None else view(stored, number)
            values = [each(rows, number) for each in readers]
            return work(
                rows if outer is None else replace(rows, groups=Segments(rows.groups.offsets[outer.offsets])), *values
            )

        return run

    def on_part(self, work: Callable[..., R], columns: Sequence[Any]) -> Callable[[Packed], R | None]:
        """The same as a function of a part, which gives None if that has no rows."""
        run, layout, name = self._on_rows(work, columns), self._layout(columns), self._name

        def on_part(part: Packed) -> R | None:
            if "score" not in part:
                return None
            return run(ranges.rescored(layout.ranges.rows(part), layout.score, name), part["number"])

        return on_part

    def _no_rows(self, has_clusters: bool = False) -> Sample:
        """An ordinary sample, since no rows need no cluster."""
        groups, codes = Segments.equal(len(self.groups), 0), np.empty(0, np.int64)
        scores = np.empty(0, np.uint8 if self.has_few_scores else self._layout().ranges.scores.dtype)
        weights, clusters = (
            None if self.weights is None else np.empty(0),
            Clusters(codes, groups) if has_clusters else None,
        )
        columns = dict.fromkeys([*self.columns, UNIT], codes)
        return Sample(scores, np.empty(0, bool), groups, weights, None, clusters, columns=columns)

    def gather(self, work: OnRows[R]) -> list[R]:
        """`work` for this sample's rows in each range."""
        layout, opened, nothing = self._layout(), self.on_part(lambda rows: rows, ()), self._no_rows()

        def run(part: Packed) -> Any:
            return work(opened(part) or nothing, part["number"]) if part["number"] < len(layout.ranges) else None

        return layout.parts.gather(run)[: len(layout.ranges)]

    def span(self, number: int) -> slice:
        """The groups that may have rows in a range."""
        return (
            self._layout().ranges.span(number)
            if self.view is None and self.outer is None
            else slice(0, len(self.groups))
        )

    def tied_ranges(self) -> list[range]:
        """The runs of ranges that share their scores."""
        own = self._layout().ranges
        return [range(len(own))] if self.has_few_scores else [run[1:] for run in own.repeats() if run[1:]]

    def bound(self, values: OnRows[Array]) -> RemoteColumn:
        return RemoteColumn(self.rows, values, self._layout())

    def _each(self, work: Callable[..., R], columns: Sequence[Any]) -> list[R]:
        return [each for each in self._layout(columns).parts.gather(self.on_part(work, columns)) if each is not None]

    def summed(self, work: Callable[..., R], *columns: Array) -> R:
        return _total(self._each(work, columns))

    def summed_by_unit(self, work: Callable[..., R], *columns: Array) -> R:
        return self.summed(work, *columns) if self.clusters is None else self._by_cluster(work, columns)

    def _by_cluster(self, work: Callable[..., R], columns: Sequence[Any]) -> R:
        """The rows are shuffled once more, so that each cluster is whole on some worker."""
        layout, n_groups, n_columns = self._layout(columns), len(self.groups), len(columns)
        count = max(len(layout.ranges), ranges.range_count(self.groups.length, 1) if self.view else 1)
        count = min(count, 8 * len(layout.ranges))  # counts can make the groups look much larger than they are

        def by_hash(rows: Sample, *values: Array) -> list[Any]:
            flat: Packed = {(i, j): each for i, own in enumerate(values) for j, each in enumerate(np.atleast_2d(own))}
            rows = replace(rows, columns={**{name: rows.columns[name] for name in HASHES}, **flat})
            order, targets = arranging.regroup((rows.columns[HASHES[0]] % np.uint64(count)).astype(np.int32), count)
            chosen = (order[start:end] for start, end in zip(targets.starts, targets.ends, strict=True))
            parcels = (ranges.pack(rows.take(own, rows.groups.select(own)), slice(0, len(own))) for own in chosen)
            return [each and (each, [own.shape[:-1] for own in values]) for each in parcels]

        def merge(number: int, parcels: list[Any]) -> Any:
            if not parcels:
                return None
            rows, shapes = ranges.unpack([own for own, _ in parcels], n_groups, None), parcels[0][1]
            order, alike = arranging.lexsort([rows.columns[name] for name in HASHES], Segments.whole(len(rows.score)))
            units = np.empty(len(order), np.int64)
            units[order] = alike.owners()
            values = [
                np.array([rows.columns[i, j] for j in range(shapes[i][0])]) if shapes[i] else rows.columns[i, 0]
                for i in range(n_columns)
            ]
            return work(replace(rows, clusters=Clusters(units, rows.groups), columns={UNIT: units}), *values)

        split = self.on_part(by_hash, columns)
        shuffled = layout.parts.shuffle(lambda part: split(part) or [None] * count, merge, count)
        sums: list[R | None] = shuffled.gather(lambda own: own)
        return _total([each for each in sums if each is not None])

    def column(self, work: Callable[..., Array], *columns: Any) -> Any:
        readers = [each.values for each in columns]

        def values(rows: Sample, number: int) -> Array:
            return work(rows, *(each(rows, number) for each in readers))

        return RemoteColumn(self.rows, values, layout_of(columns))

    def derived(self, work: Callable[..., Sample], *columns: Array) -> Sample:
        view = self._on_rows(work, columns)
        sample = replace(self, clusters=None, view=view, outer=None, layout=layout_of([self, *columns]))
        class_rows, has_weights = sample.summed(lambda rows: (rows.class_rows(), np.array(rows.weights is not None)))
        sample = replace(sample, weights=_weights(self.rows) if has_weights else None)
        return sample._counted(class_rows, self.clusters is not None)

    def coarsened(self, work: Callable[[Sample], Array]) -> Sample:
        view = self._on_rows(lambda rows: rows.coarsened(work), ())
        return replace(self, view=view, has_few_scores=True)._knowing(self._known)

    def merged(self, outer: Segments) -> Sample:
        return replace(self, outer=outer)._counted(outer.sum(self.class_rows()), self.clusters is not None)

    def room(self, count: int) -> Any:
        return self.rows.room(count)

    def score_range(self) -> Array:
        found = np.array(self._each(Sample.score_range, ()))
        return np.array([np.fmin.reduce(found[:, 0]), np.fmax.reduce(found[:, 1])])

    def class_rows(self) -> Array:
        rows: Array = self._once("class rows", lambda: self.summed(Sample.class_rows))
        return rows

    def class_moments(self) -> Array:
        if self.weights is None:
            return super().class_moments()
        moments: Array = self._once("moments", lambda: self.summed(Sample.class_moments))
        return moments

    def cluster_moments(self) -> Array:
        return self.of_clusters()[0]

    def of_clusters(self) -> tuple[Array, Array]:
        """The moments and the number of the clusters, from one shuffle."""

        def work(rows: Any) -> tuple[Array, Array]:
            return rows.cluster_moments(), rows.clusters.groups.sizes

        found: tuple[Array, Array] = self._once("clusters", lambda: self._by_cluster(work, ()))
        return found

    def ranked(self) -> tuple[Sample, slice]:
        return self, slice(None)

    def rescaled(self) -> tuple[Sample, float]:
        return self, 1.0


def _weights(rows: Rows) -> Any:
    return RemoteColumn(rows, lambda own, _: cast(Array, own.weights), None, "weights")


class _Clusters:
    """What is known of the clusters without their rows."""

    strata = None

    def __init__(self, sample: RemoteSample) -> None:
        self._sample = sample

    @property
    def groups(self) -> Segments:
        return Segments.of_sizes(self._sample.of_clusters()[1])

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        cast(RemoteColumn, self._sample.score).refuse()


@tally.register
def _tally(sample: RemoteSample, merge: bool = False, trace: bool = False) -> Tallies:
    layout = sample.layout or sample.rows.sorted_by(sample._name)
    return RemoteTallies(replace(sample, layout=layout)._knowing(sample._known), merge)


def _total(parts: Sequence[R]) -> R:
    """The sum of arrays, or of tuples or dataclasses of them."""
    first: Any = parts[0]
    if is_dataclass(first):
        return cast(
            R, cast(Any, type(first))(*(_total([getattr(each, own.name) for each in parts]) for own in fields(first)))
        )
    if isinstance(first, tuple):
        return cast(R, tuple(map(_total, zip(*parts, strict=True))))
    return cast(R, first if first is None else reduce(np.add, cast(Any, parts)))
