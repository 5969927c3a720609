"""One score at one horizon: what a verb works on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import tally
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.frames.result import ResultColumn, Rows, Thresholds, by_member, length
from rocframe.frames.scores import Score


@dataclass(frozen=True)
class Model:
    score: Score
    horizon: float | None
    sample: Sample
    class_rows: Array
    """The positive and the negative rows of each group, with those of weight zero."""
    n_censored: Array | None
    n_missing: Array
    kept: Array | None
    """Which of the batch's rows, in group order, are in the sample; None for all."""
    too_short: Array | None
    """The groups in which nobody is followed to the horizon, if there are any."""
    weight_unit: Array | float = 1.0
    """What a weight of 1 stands for in each group, beyond the cohort's own unit."""
    n_data_sets: Array | None = None
    """How many repeats or imputations each group's rows are a stack of. The counts above are those of one."""

    def of_one_data_set(self, n_data_sets: Array) -> Model:
        """With its counts of rows divided among so many stacked data sets."""
        stacked = replace(self, n_data_sets=n_data_sets)
        return replace(
            stacked,
            class_rows=stacked.per_data_set(self.class_rows),
            n_censored=None if self.n_censored is None else stacked.per_data_set(self.n_censored),
            n_missing=stacked.per_data_set(self.n_missing),
        )

    def per_data_set(self, rows: Array, groups: Segments | None = None) -> Array:
        """Counts of stacked rows as the nearest whole numbers for one data set, but at least 1 where there are any.

        The last axis has one count for each group, or else those of `groups`.
        """
        if self.n_data_sets is None:
            return rows
        divisor = self.n_data_sets if groups is None else groups.broadcast(self.n_data_sets)
        return np.asarray(np.maximum(np.rint(rows / divisor), rows > 0).astype(np.int64))

    def scored(self, score: Score, oriented: Array) -> Model:
        """The same outcome with another score, given in all the batch's rows."""
        sample = self.sample.with_score(oriented if self.kept is None else oriented[self.kept])
        return replace(self, score=score, sample=sample)

    def keeping(self, rows: Array) -> Model:
        kept = rows
        if self.kept is not None:
            kept = self.kept.copy()
            kept[self.kept] = rows
        return replace(self, sample=self.sample.filter(rows), kept=kept)

    def tallies(self, merge: bool = False, trace: bool = False) -> Tallies:
        """Of stacked data sets, the weights are the mean of theirs; but rows are counted in all."""
        sample = self.sample
        if self.n_data_sets is not None:
            shares = np.repeat(1 / self.n_data_sets, sample.groups.sizes)
            sample = replace(sample, weights=shares if sample.weights is None else sample.weights * shares)
        return tally(sample, merge, trace)

    def thresholds(self, oriented: Array, is_null: Array) -> Thresholds:
        return Thresholds(self.score.thresholds(oriented.ravel(), np.flatnonzero(is_null)))

    def no_thresholds(self, count: int) -> Thresholds:
        """For the points of a mean curve, each of which stands for a different threshold in each curve."""
        return self.thresholds(np.zeros(count, self.score.array.dtype), np.ones(count, bool))

    def rows(self, columns: Mapping[str, ResultColumn], groups: Segments | None = None) -> Rows:
        return self.placed(Rows(self.score.name, columns, groups))

    def rows_by_member(self, tables: Mapping[str, ResultColumn], n_members: int, kept: Array | None = None) -> Rows:
        return self.placed(by_member(self.score.name, tables, n_members, kept))

    def placed(self, rows: Rows) -> Rows:
        """With this model's horizon as the first column, if it has one."""
        if self.horizon is None:
            return rows
        horizon = np.full(length(next(iter(rows.columns.values()))), self.horizon)
        return replace(rows, columns={"horizon": horizon, **rows.columns})
