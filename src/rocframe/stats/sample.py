"""One model's complete rows, as the statistics take them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocframe.stats import ordering, parallel
from rocframe.stats.arrays import Array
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
    weights: Array | None
    counts: Array | None
    units: Array | None
    """The `cluster=` column, as codes that follow the order of its values."""
    groups: Segments

    def take(self, rows: Array, groups: Segments) -> Sample:
        """These rows, in this order, as these groups."""

        def optional(values: Array | None) -> Array | None:
            return None if values is None else parallel.take(values, rows)

        return Sample(
            parallel.take(self.score, rows),
            parallel.take(self.positive, rows),
            optional(self.weights),
            optional(self.counts),
            optional(self.units),
            groups,
        )

    def filter(self, keep: Array) -> Sample:
        rows = np.flatnonzero(keep)
        return self.take(rows, self.groups.select(rows))

    def __getitem__(self, which: slice) -> Sample:
        """Some neighbouring groups, as views."""
        rows = self.groups.span(which)

        def optional(values: Array | None) -> Array | None:
            return None if values is None else values[rows]

        return Sample(
            self.score[rows],
            self.positive[rows],
            optional(self.weights),
            optional(self.counts),
            optional(self.units),
            self.groups[which],
        )

    def mass(self, power: int = 1) -> Array:
        """What each row adds to a sum of weights, or of a power of them."""
        mass = np.ones(len(self.score)) if self.weights is None else self.weights
        mass = mass if power == 1 else mass**power
        return mass if self.counts is None else mass * self.counts

    def by_class(self, values: Array) -> tuple[Array, Array]:
        """Finite values where the row is positive and zero elsewhere, and the same for the negatives."""
        of_positives = values * self.positive
        return of_positives, values - of_positives

    def class_rows(self) -> Array:
        """The numbers of positive and of negative rows (times their counts) in each group."""
        if self.counts is not None:
            return np.array([self.groups.sum(counts) for counts in self.by_class(self.counts)])
        positives = self.groups.count(self.positive)
        return np.array([positives, self.groups.sizes - positives])

    @cached_property
    def clusters(self) -> Clusters | None:
        if self.units is None:
            return None
        order, units = ordering.argsort(self.units, self.groups)
        runs, groups = self.groups.runs(units)
        of_row = np.empty(len(order), np.int64)
        of_row[order] = runs.owners()
        return Clusters(of_row, groups)
