"""One model's complete rows, as the statistics take them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rocframe.stats import ordering, parallel
from rocframe.stats.arrays import Array
from rocframe.stats.censoring import Censoring, FollowUp
from rocframe.stats.segments import Segments


@dataclass(frozen=True)
class Clusters:
    """The clusters of each group, numbered through all groups. A unit seen in two groups is two clusters."""

    of_row: Array
    groups: Segments

    def totals(self, values: Array) -> Array:
        return np.bincount(self.of_row, values, self.groups.length)


@dataclass(frozen=True)
class Sample:
    """Rows in which each group is contiguous and nothing is missing."""

    score: Array
    positive: Array
    groups: Segments
    weights: Array | None = None
    counts: Array | None = None
    units: Array | None = None
    """The `cluster=` column, as codes that follow the order of its values."""
    follow_up: FollowUp | None = None
    """For a censored outcome, whose positives are the cases at the horizon."""
    # Not `cached_property`, which before Python 3.12 makes all threads wait on one lock.
    _known: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def _mapped(self, change: Callable[[Array], Array], groups: Segments) -> Sample:
        def optional(values: Array | None) -> Array | None:
            return None if values is None else change(values)

        follow_up = self.follow_up
        return Sample(
            change(self.score),
            change(self.positive),
            groups,
            optional(self.weights),
            optional(self.counts),
            optional(self.units),
            follow_up and replace(follow_up, time=change(follow_up.time), status=change(follow_up.status)),
        )

    def take(self, rows: Array, groups: Segments) -> Sample:
        """These rows as these groups. Under censoring, each group's rows must keep their order."""
        return self._mapped(lambda values: parallel.take(values, rows), groups)

    def filter(self, keep: Array) -> Sample:
        rows = np.flatnonzero(keep)
        return self.take(rows, self.groups.select(rows))

    def __getitem__(self, which: slice) -> Sample:
        """Some neighbouring groups, as views."""
        if which.stop - which.start == len(self.groups):
            return self
        rows = self.groups.span(which)
        return self._mapped(lambda values: values[rows], self.groups[which])

    def with_score(self, score: Array) -> Sample:
        """Another score on the same rows, which keeps what has been worked out about them."""
        other = replace(self, score=score)
        other._known.update(self._known)
        return other

    def regrouped(self, cells: Array, count: int) -> Sample:
        """The same rows in `count` new groups, given each row's."""
        order, falling = ordering.argsort(~cells, Segments.whole(len(cells)))
        return self.take(order, Segments.of_sizes(np.bincount(~falling, minlength=count)))

    @property
    def is_plain(self) -> bool:
        """Whether each row counts once."""
        return self.weights is None and self.counts is None and self.follow_up is None

    @property
    def has_independent_rows(self) -> bool:
        """Whether rows bear on an estimate through their tally entry alone."""
        return self.units is None and self.follow_up is None

    def mass(self, power: int = 1) -> Array:
        """What each row adds to a sum of sampling weights, or of a power of them."""
        if self.weights is None or power == 0:
            return np.ones(len(self.score)) if self.counts is None else self.counts
        return self.repeated(self.weights if power == 1 else self.weights**power)

    def repeated(self, values: Array) -> Array:
        """Each row's value times its count."""
        return values if self.counts is None else values * self.counts

    def by_class(self, values: Array) -> tuple[Array, Array]:
        """Finite values where the row is positive and zero elsewhere, and the same for the negatives."""
        of_positives = values * self.positive
        return of_positives, values - of_positives

    def class_sums(self, values: Array) -> Array:
        return np.array([self.groups.sum(part) for part in self.by_class(values)])

    def rows_where(self, mask: Array) -> Array:
        """The number of such rows (times their counts) in each group."""
        return self.groups.count(mask) if self.counts is None else self.groups.sum(self.counts * mask)

    def class_rows(self) -> Array:
        """The numbers of positive and of other rows (times their counts) in each group."""
        positives = self.rows_where(self.positive)
        rows = self.groups.sizes if self.counts is None else self.groups.sum(self.counts)
        return np.array([positives, rows - positives])

    @property
    def censoring(self) -> Censoring | None:
        if self.follow_up is not None and "censoring" not in self._known:
            mass = None if self.weights is None and self.counts is None else self.mass()
            self._known["censoring"] = Censoring(self.follow_up, mass, self.groups)
        return self._known.get("censoring")

    def weighted(self) -> Sample:
        """The same rows as a binary outcome, with any censoring turned into weights, some of them zero."""
        if self.censoring is None:
            return self
        weights = self.censoring.weights if self.weights is None else self.censoring.weights * self.weights
        return replace(self, weights=weights, follow_up=None)

    def shares(self, influence: Array) -> Array:
        """What each row (each copy, under counts) adds to an estimate's error, given its influence value."""
        weights = self.weighted().weights
        shares = influence if weights is None else influence * weights
        return shares if self.follow_up is None else shares + self.through_censoring(shares)

    def through_censoring(self, shares: Array) -> Array:
        """What each row adds by its part in estimating the censoring weights behind `shares`."""
        assert self.censoring is not None
        correction = self.censoring.correction(self.repeated(shares))
        return correction if self.weights is None else correction * self.weights

    @property
    def clusters(self) -> Clusters | None:
        if self.units is not None and "clusters" not in self._known:
            order, units = ordering.argsort(self.units, self.groups)
            runs, groups = self.groups.runs(units)
            of_row = np.empty(len(order), np.int64)
            of_row[order] = runs.owners()
            self._known["clusters"] = Clusters(of_row, groups)
        return self._known.get("clusters")
