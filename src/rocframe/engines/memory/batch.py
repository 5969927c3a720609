"""Some neighbouring groups of a cohort, with their rows gathered."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import itemgetter

import numpy as np

from rocframe.core import arranging, ordering, parallel
from rocframe.core.arrays import Array, index_type
from rocframe.core.censoring import CENSORED, FollowUp, stages
from rocframe.core.clusters import Clusters
from rocframe.core.sample import DATA_SET, FOLD, UNIT, Sample
from rocframe.core.segments import Segments
from rocframe.engines.interface import Batch
from rocframe.engines.memory.study_design import DesignColumns
from rocframe.frames.grouping import Grouping
from rocframe.frames.model import Model
from rocframe.frames.scores import Score
from rocframe.inference.stacking import Stacking
from rocframe.options import Timing


@dataclass(frozen=True)
class Shared:
    """What all models have in common, in the input's rows."""

    columns: Mapping[str, Array]
    """By role."""
    missing: Array | None
    timing: Timing | None
    horizons: Sequence[float]
    """Of all models."""
    design: DesignColumns


class MemoryBatch(Batch):
    def __init__(self, shared: Shared, grouping: Grouping, outer: Segments, place: slice, has_members: bool) -> None:
        """`has_members` says whether `over=` splits the groups of the result."""
        super().__init__(outer, place, grouping.groups.length)
        self._shared, self._stages, columns = shared, None, shared.columns
        if "time" in columns:
            is_censored = grouping.arrange(columns["truth"]) == CENSORED
            order, times = ordering.argsort(
                grouping.arrange(columns["time"]), grouping.groups, rising=True, late=is_censored
            )
            self._stages = stages(times, shared.horizons)
            # In the times' own precision, as a threshold is in the scores'.
            horizons = np.array(shared.horizons, times.dtype if times.dtype.kind == "f" else float)
            self._stage_of = dict(zip(shared.horizons, stages(horizons, shared.horizons).tolist(), strict=True))
            del times, is_censored
            grouping = Grouping(grouping.input_rows(order), grouping.groups)
        self._grouping, groups = grouping, grouping.groups
        codes, weights, counts, units = (
            grouping.arrange(columns[role]) if role in columns else None
            for role in ("truth", "weights", "counts", "cluster")
        )
        assert codes is not None
        design = shared.design
        strata = design.strata and replace(design.strata, of_row=grouping.arrange(design.strata.of_row))
        clusters = None if units is None else Clusters(units, groups, strata)
        carried: dict[Hashable, Array] = {
            name: grouping.arrange(columns[name]) for name in (FOLD, DATA_SET) if name in columns
        }
        if units is not None and has_members:
            carried[UNIT] = units
        self._rows = Sample(codes, codes, groups, weights, counts, clusters, columns=carried)
        self._latest: tuple[object, Model] | None = None
        self._data_sets: Array | None = None
        if design.imputations is not None:
            self._stack(design, design.imputations)

    def _stack(self, design: DesignColumns, imputations: Segments) -> None:
        rows, columns = Segments(self._rows.groups.offsets[self.outer.offsets]), self._rows.columns
        present, n_folds = np.ones((imputations.length, len(rows)), bool), None
        if design.has_several_studies:
            present[:] = False
            present[columns[DATA_SET], rows.owners()] = True
        if DATA_SET in columns:
            self._data_sets = np.repeat(present.sum(axis=0), self.outer.sizes)
        if FOLD in columns:  # a group that one fold held out was still scored by a cross-validation
            n_folds = arranging.number_distinct(columns[FOLD], rows)[1].sizes / present.sum(axis=0)
            n_folds = np.where(n_folds >= 2, n_folds, max(design.n_folds, 2))
        present = np.repeat(present, self.outer.sizes, axis=1)
        self.stacking = Stacking(imputations, present, n_folds, self.outer, design.suffix)

    def values_in(self, model: Model, values: Array) -> Array:
        arranged = self._grouping.arrange(values)
        return arranged if model.kept is None else arranged[model.kept]

    def rows_of(self, model: Model) -> Array:
        places = (
            np.arange(self.height, dtype=index_type(self.height))
            if model.kept is None
            else parallel.flatnonzero(model.kept)
        )
        return self._grouping.input_rows(places)

    def models(self, score: Score, complete_in: Sequence[Score], horizons: Sequence[float | None]) -> Iterator[Model]:
        oriented = score.orient(self._grouping.arrange(score.array))
        incomplete = [each for each in complete_in if each.missing is not None]
        for horizon in horizons:
            # Models on the same rows share all that does not depend on the score.
            key = (horizon, [each.name for each in incomplete])
            if self._latest is None or self._latest[0] != key:
                self._latest = None  # frees it first
                self._latest = key, self._outcome(score, incomplete, horizon)
            yield self._latest[1].scored(score, oriented)

    def _outcome(self, score: Score, complete_in: Sequence[Score], horizon: float | None) -> Model:
        """A model whose sample has no scores yet."""
        model, timing = _with_weight(self._complete(score, complete_in, horizon)), self._shared.timing
        model = _followed_up(model) if timing is not None and timing.needs_follow_up else model
        return model if self._data_sets is None else model.of_one_data_set(self._data_sets)

    def _complete(self, score: Score, complete_in: Sequence[Score], horizon: float | None) -> Model:
        sample, shared, timing = self._rows, self._shared, self._shared.timing
        n_missing, kept = np.zeros(len(self), np.int64), None
        if (missing := self._missing(complete_in)) is not None:
            kept = ~missing
            n_missing, sample = sample.rows_where(missing), sample.filter(kept)
        if timing is None or self._stages is None or horizon is None:
            return _counted(score, None, sample, n_missing, kept)
        rows, times = self._grouping.rows, shared.columns["time"]
        assert not isinstance(rows, slice)
        stage = self._stage_of[horizon]
        follow_up = FollowUp(self._rows.positive, self._stages, stage, timing.controls == "all", times, rows)
        follow_up = follow_up if kept is None else follow_up.mapped(itemgetter(kept))
        timed = replace(sample, positive=follow_up.cases(), follow_up=follow_up)
        return _counted(score, horizon, timed, n_missing, kept)

    def split(self, model: Model, codes: Array, count: int, sample: Sample | None) -> Model:
        n_missing = np.zeros(count * len(self), np.int64)
        if (missing := self._missing([model.score])) is not None:
            rows = np.flatnonzero(missing)
            cells = (
                codes[self._grouping.input_rows(rows)].astype(np.int64) * len(self)
                + self._rows.groups.select(rows).owners()
            )
            n_missing += np.bincount(cells, self._rows.weight_power(0, rows), len(n_missing)).astype(np.int64)
        if sample is None:
            sample = model.sample.by_level(self.values_in(model, codes), count)
        counted = sample
        if model.kept is not None and sample.groups.length + (0 if missing is None else len(rows)) < self.height:
            complete = self._complete(model.score, [model.score], model.horizon)  # rows with no part still count
            counted = complete.sample.by_level(self.values_in(complete, codes), count)
        too_short = None if model.too_short is None else np.tile(model.too_short, count)
        own = replace(
            _counted(model.score, model.horizon, counted, n_missing, None), sample=sample, too_short=too_short
        )
        return own if self._data_sets is None else own.of_one_data_set(np.tile(self._data_sets, count))

    def _missing(self, scores: Sequence[Score]) -> Array | None:
        masks = [self._shared.missing, *(each.missing for each in scores)]
        return union([self._grouping.arrange(mask) for mask in masks if mask is not None])


def _counted(score: Score, horizon: float | None, sample: Sample, n_missing: Array, kept: Array | None) -> Model:
    if sample.follow_up is None:
        class_rows = sample.class_rows() if sample.positive.dtype == bool else np.zeros((2, len(n_missing)), np.int64)
        return Model(score, None, sample, class_rows, None, n_missing, kept, None)
    lost = sample.follow_up.lost(sample.groups)
    cases, known = sample.rows_where(sample.positive), sample.rows_where(sample.follow_up.is_known(lost))
    return Model(
        score, horizon, sample, np.array([cases, known - cases]), sample.rows_where(lost), n_missing, kept, None
    )


def _with_weight(model: Model) -> Model:
    """Rows of no weight are counted, and have no other part. Groups of tiny weights are scaled up."""
    if model.sample.weights is None or model.sample.weights.min(initial=1) > 1e-60:
        return model
    model = model.keeping(model.sample.weights > 0)
    sample, unit = model.sample.rescaled()
    return replace(model, sample=sample, weight_unit=unit)


def _followed_up(model: Model) -> Model:
    """Without the groups whose follow-up ends before the horizon, for which nothing is defined."""
    follow_up, groups = model.sample.follow_up, model.sample.groups
    assert follow_up is not None
    too_short = ~follow_up.reaches_horizon(groups) & (groups.sizes > 0)
    return (
        replace(model.keeping(np.repeat(~too_short, groups.sizes)), too_short=too_short) if too_short.any() else model
    )


def union(masks: Sequence[Array | None]) -> Array | None:
    present = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, present) if present else None
