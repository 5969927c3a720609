"""One model's complete rows, as the statistics take them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array, ByRows
from rocframe.core.censoring import Censoring, FollowUp
from rocframe.core.clusters import Clusters
from rocframe.core.segments import Block, Segments

R = TypeVar("R")
Rows: TypeAlias = slice | Array

FOLD = "fold"
"""The column that tells which fitted model scored a row. No two repeats or imputations share a value."""
DATA_SET = "data set"
"""The column that tells which repeat or imputation a row belongs to, counted from 0."""
UNIT = "unit"
"""The column that names a row's cluster in a way that holds across groups."""


@dataclass(frozen=True)
class Sample:
    """Rows in which each group is contiguous and nothing is missing.

    Code that reaches them only through their tally, or through the methods from `summed` to `room`, also runs where
    they are on a cluster. Those methods take `work(sample, *columns)`, which is then run on each worker's share.
    """

    score: Array
    positive: Array
    groups: Segments
    weights: Array | None = None
    counts: Array | None = None
    clusters: Clusters | None = None
    follow_up: FollowUp | None = None
    """For a censored outcome, whose positives are the cases at the horizon."""
    columns: Mapping[Hashable, Array] = field(default_factory=dict)
    """Further values of the rows, such as another model's scores, which follow them through every selection."""
    is_at_hand: ClassVar[bool] = True
    # Not `cached_property`, which before Python 3.12 makes all threads wait on one lock.
    _known: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def summed(self, work: Callable[..., R], *columns: Array) -> R:
        """Sums over the rows, for each group: an array, or a tuple or dataclass of them."""
        return work(self, *columns)

    def summed_by_unit(self, work: Callable[..., R], *columns: Array) -> R:
        """The same for sums over clusters, each of which `work` sees whole."""
        return work(self, *columns)

    def column(self, work: Callable[..., Array], *columns: Array) -> Array:
        """A value for each row, which depends on that row alone."""
        return work(self, *columns)

    def derived(self, work: Callable[..., Sample], *columns: Array) -> Sample:
        """Some of the rows in groups that lie within these, and in the same order."""
        return work(self, *columns)

    def coarsened(self, work: Callable[[Sample], Array]) -> Sample:
        """The same rows with a new score, which is one of a few bytes."""
        return self.with_score(work(self))

    def score_range(self) -> Array:
        """Each group's least and greatest score, or NaN."""
        ends = [self.groups.reduce(end, self.score, 0) for end in (np.minimum, np.maximum)]
        return np.where(self.groups.sizes > 0, np.array(ends, float), np.nan)

    def stacked(self, columns: Sequence[Array]) -> Array:
        """Several columns as one array."""
        return self.column(lambda rows, *own: np.array(own), *columns)

    def room(self, count: int) -> Array:
        """Space for several columns of floats."""
        return np.empty((count, len(self.score)))

    def _mapped(self, change: Callable[[Array], Array], groups: Segments) -> Sample:
        def optional(values: Array | None) -> Array | None:
            return None if values is None else change(values)

        clusters, follow_up = self.clusters, self.follow_up
        return Sample(
            change(self.score),
            change(self.positive),
            groups,
            optional(self.weights),
            optional(self.counts),
            clusters and clusters.mapped(change, groups),
            follow_up and follow_up.mapped(change),
            {name: change(values) for name, values in self.columns.items()},
        )

    def take(self, rows: Array, groups: Segments) -> Sample:
        """These rows as these groups. Under censoring, each group's rows must keep their order."""
        return self._mapped(lambda values: parallel.take(values, rows), groups)

    def filter(self, keep: Array) -> Sample:
        rows = parallel.flatnonzero(keep)
        return self.take(rows, self.groups.select(rows))

    def __getitem__(self, which: slice) -> Sample:
        """Some neighbouring groups, as views."""
        if which.stop - which.start == len(self.groups):
            return self
        rows = self.groups.span(which)
        return self._mapped(lambda values: values[rows], self.groups[which])

    def _sharing(self, score: Array, columns: Mapping[Hashable, Array]) -> Sample:
        """The same rows, which share all that has been worked out about them."""
        shared = (self.positive, self.groups, self.weights, self.counts, self.clusters, self.follow_up)
        other = Sample(score, *shared, columns)
        object.__setattr__(other, "_known", self._known)
        return other

    def with_score(self, score: Array) -> Sample:
        return self._sharing(score, self.columns)

    def with_columns(self, columns: Mapping[Hashable, Array]) -> Sample:
        return self._sharing(self.score, {**self.columns, **columns})

    def without(self, names: Sequence[Hashable]) -> tuple[Sample, list[Array]]:
        """The sample without some of its columns, and those columns."""
        others = {name: values for name, values in self.columns.items() if name not in names}
        return self._sharing(self.score, others), [self.columns[name] for name in names]

    def rescaled(self) -> tuple[Sample, Array | float]:
        """Scale up the weights of groups in which their squares would vanish, and give each group's unit."""
        if self.weights is None or self.weights.min(initial=1) > 1e-60:
            return self, 1.0
        unit = np.ldexp(1.0, np.frexp(self.groups.reduce(np.maximum, self.weights, 1))[1])  # dividing by it is exact
        return replace(self, weights=self.weights / self.groups.broadcast(unit)), unit

    def regrouped(self, cells: Array, count: int) -> Sample:
        """The same rows in `count` new groups, given each row's."""

        def in_order(rows: Sample, own: Array) -> Sample:
            if arranging.is_rising(own):
                return rows._mapped(lambda values: values, arranging.groups_of(own, count))
            return rows.take(*arranging.regroup(own, count))

        return self.derived(in_order, cells)

    def by_level(self, codes: Array, count: int) -> Sample:
        """The same rows with all groups for one of `count` levels, and then for the next."""
        return self.regrouped(self.column(lambda rows, own: rows.cells(own, count), codes), count * len(self.groups))

    def cells(self, codes: Array, count: int) -> Array:
        """Each row's group in `by_level`."""
        if (n_groups := len(self.groups)) == 1 and codes.dtype.kind == "u":
            return codes
        return self.groups.fill(
            lambda block: codes[block.rows] * np.int64(n_groups) + block.broadcast(np.arange(n_groups)),
            np.min_scalar_type(count * n_groups),
        )

    def split(self, column: Hashable) -> tuple[Sample, Array, Segments]:
        """Split the groups by a column. Returns that sample, where its rows came from, and each group's parts."""
        rest, (codes,) = self.without([column])
        order, ordered = ordering.argsort(codes, self.groups, rising=True)
        members, outer = self.groups.runs(ordered)
        return rest.take(order, members), order, outer

    def merged(self, outer: Segments) -> Sample:
        """The same rows with the groups that `outer` gathers as one, in which a shared cluster counts once."""
        groups = Segments(self.groups.offsets[outer.offsets])
        clusters = self.clusters and Clusters(self.columns[UNIT], groups, self.clusters.strata)
        return Sample(self.score, self.positive, groups, self.weights, self.counts, clusters)

    def ranked(self) -> tuple[Sample, Rows]:
        """The rows in an order that spares their subsets a sort, and where each came from.

        Censored rows stay in the order of their times.
        """
        if self.follow_up is not None:
            return self, slice(None)
        order, score = ordering.argsort(self.score, self.groups)
        return self.with_score(self.positive).take(order, self.groups).with_score(score), order

    @property
    def outcome(self) -> Array:
        """Whether each row is positive; or its class, where there are several."""
        return self.columns.get("class", self.positive)

    @property
    def is_plain(self) -> bool:
        """Whether each row counts once."""
        return self.weights is None and self.counts is None and self.follow_up is None

    @property
    def has_independent_rows(self) -> bool:
        """Whether rows bear on an estimate through their tally entry alone."""
        return self.clusters is None and self.follow_up is None

    def weight_power(self, power: int = 1, rows: Rows = slice(None)) -> Array:
        """What each row adds to a sum of sampling weights, or of a power of them."""
        if self.weights is None or power == 0:
            return (
                np.ones(len(self.score[rows] if isinstance(rows, slice) else rows))
                if self.counts is None
                else self.counts[rows]
            )
        return self.repeated(self.weights[rows] if power == 1 else self.weights[rows] ** power, rows)

    def repeated(self, values: Array, rows: Rows = slice(None)) -> Array:
        """Each row's value times its count."""
        return values if self.counts is None else values * self.counts[rows]

    def by_class(self, values: Array, rows: Rows = slice(None)) -> Array:
        """Finite values where the row is positive and zero elsewhere, and the same for the negatives."""
        both = np.empty((2, len(values)), values.dtype)
        np.subtract(values, np.multiply(values, self.positive[rows], out=both[0]), out=both[1])
        return both

    def class_sums(self, values: ByRows) -> Array:
        return self.groups.sum_blocks(
            lambda block: block.groups.sum(self.by_class(values(block.rows), block.rows)), parallel.block() // 2
        )

    def rows_where(self, mask: Array) -> Array:
        """The number of such rows (times their counts) in each group."""
        return self.groups.count(mask) if self.counts is None else self.groups.sum(self.counts * mask)

    def class_rows(self) -> Array:
        """The numbers of positive and of other rows (times their counts) in each group."""
        positives = self.rows_where(self.positive)
        rows = self.groups.sizes if self.counts is None else self.groups.sum(self.counts)
        return np.array([positives, rows - positives])

    def class_moments(self) -> Array:
        """Each class's summed weights, with those of any censoring; and the same of their squares."""
        if self.weights is None and self.follow_up is None:
            return np.array([self.class_rows()] * 2, float)

        def partial(block: Block) -> Array:
            weights = self.full_weights(block.rows)
            classes = self.by_class(self.repeated(weights, block.rows), block.rows)
            return np.array([block.groups.sum(classes), block.groups.dot(classes, weights)])

        moments: Array = self._once("moments", lambda: self.groups.sum_blocks(partial))
        return moments

    def cluster_moments(self) -> Array:
        """For each class, the sums over clusters of its weight's powers 0 (where it has any), 1 and 2."""
        clusters = self.clusters
        assert clusters is not None

        def moments() -> Array:
            totals = clusters.class_totals(lambda rows: self.repeated(self.full_weights(rows), rows), self.positive)
            present = [clusters.groups.count(each > 0) for each in totals]
            return np.array([present, clusters.groups.sum(totals), clusters.groups.sum(np.square(totals, out=totals))])

        known: Array = self._once("cluster moments", moments)
        return known

    def _once(self, name: str, work_out: Callable[[], Any]) -> Any:
        if name not in self._known:
            self._known[name] = work_out()
        return self._known[name]

    @property
    def censoring(self) -> Censoring | None:
        if (follow_up := self.follow_up) is None:
            return None
        weights = None if self.weights is None and self.counts is None else lambda rows: self.weight_power(1, rows)
        censoring: Censoring = self._once("censoring", lambda: Censoring(follow_up, weights, self.groups))
        return censoring

    def full_weights(self, rows: slice) -> Array:
        """Rows' sampling weights times those of any censoring, some of which are zero."""
        if (censoring := self.censoring) is None:
            return np.ones(rows.stop - rows.start) if self.weights is None else self.weights[rows]
        return censoring.weights(rows) if self.weights is None else censoring.weights(rows) * self.weights[rows]

    def contributions(self, influence: ByRows) -> ByRows:
        """What each row (each copy, under counts) adds to an estimate's error, given its influence value."""
        if self.weights is None and self.follow_up is None:
            return influence

        def own(rows: slice) -> Array:
            contributions: Array = influence(rows) * self.full_weights(rows)
            return contributions

        if self.follow_up is None:
            return own
        correction = self.through_censoring(own)
        return lambda rows: own(rows) + correction(rows)

    def through_censoring(self, contributions: ByRows) -> ByRows:
        """What each row adds by its part in estimating the censoring weights behind `contributions`."""
        assert self.censoring is not None
        weights, correction = (
            self.weights,
            self.censoring.correction(lambda rows: self.repeated(contributions(rows), rows)),
        )
        return correction if weights is None else lambda rows: correction(rows) * weights[rows]
