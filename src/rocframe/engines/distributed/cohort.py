"""A frame on a cluster as a cohort: resolve the labels and groups once, then sort each score by range."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal
from weakref import WeakSet

import numpy as np
import pandas as pd
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.engines.distributed import quantiles
from rocframe.engines.distributed.cutting import PROFILE, Counts, Cutting
from rocframe.engines.distributed.parts import RemoteFrame
from rocframe.engines.distributed.ranges import Ranges, range_count
from rocframe.engines.distributed.rows import Layout, RemoteColumn, Rows
from rocframe.engines.distributed.sample import RemoteSample
from rocframe.engines.distributed.survey import Profiles, Reading, Survey, in_pandas
from rocframe.engines.interface import Batch, Call, Cohort
from rocframe.engines.memory.cohort import MemoryCohort, without_outcome
from rocframe.errors import RocError
from rocframe.frames.labels import resolve_outcome
from rocframe.frames.meaning import keys_alike, scores_alike
from rocframe.frames.model import Model
from rocframe.frames.pandas_source import PandasSource, type_of
from rocframe.frames.reference_bins import Binner
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs
from rocframe.options import MAX_TABLE_ROWS, Data

KEYS = ("by", "over", "variables", "grade", "match", "sites")
"""The roles whose columns make up a row's profile."""


class DistributedCohort(Cohort):
    """It has no groups until `survey` is called. Its input rows are then the profiles."""

    def __init__(self, frame: RemoteFrame, call: Call) -> None:
        self._frame, self._call, empty = frame, call, PandasSource(frame.empty())
        self._table = (call.read or MemoryCohort)(empty.read(call.roles), call.data)
        super().__init__(self._table.inputs, call.data)
        given = empty.columns(call.roles)
        keys = {role: value for role, value in call.roles.items() if role in KEYS}
        self.reading = Reading(call.data, {role: call.roles[role] for role in given if role not in keys}, keys)
        self.keys: dict[str, list[pd.Series[Any]]] = {role: given[role] for role in keys}
        self.score_dtype = next(map(type_of, given["score"]), None)
        self.n_rows, self.other_labels = 0, []
        self._surveys: Sequence[Survey] = ()
        self._bins: Mapping[str, int | list[float]] = {}
        self._watched: dict[str, quantiles.Watched] = {}
        self._counted_gaps: Counter[str] = Counter()
        self._in_use: WeakSet[Rows] = WeakSet()

    def __len__(self) -> int:
        return len(self._table)

    def batch(self, place: slice | None = None) -> Batch:
        batch = self._table.batch()
        return _RemoteBatch(self, batch) if self._surveys else batch

    def places(self, rows_each: int, is_light: bool) -> list[tuple[slice, int]]:
        return [(self._table.batch().place, 0)]

    def key_rows(self, place: slice) -> Array:
        return self._table.key_rows(place)

    def gaps(self) -> dict[str, int]:
        return dict(self._counted_gaps)

    def describe_lookalikes(self) -> str | None:
        return self._table.describe_lookalikes()

    def allow(self, task: Literal["resampling", "functions", "whole curves"]) -> None:
        if task == "resampling":
            raise self._frame.platform.refusal("The bootstrap", "Leave ci= at its default.")
        if task == "functions":
            raise self._frame.platform.refusal("A function as metric=", "Name one of the metrics that are built in.")
        if (rows := sum(each.rows for each in self._surveys)) > MAX_TABLE_ROWS:
            raise RocError(
                f"A whole curve of {rows:,} rows could be too large to collect. Pass max_points=, such as 1000."
            )

    def input_weights(self) -> Array | None:
        return None

    def settled_bins(self, bins: Mapping[str, int | list[float]]) -> Mapping[str, int | list[float]]:
        """The trial run on no rows tells which variables have bins, so that the survey can cut them."""
        self._bins = bins
        return {**bins, **{name: edges for name, edges in self.reading.edges.items() if edges}}

    def will_cut(self, periods: Callable[[pl.Series], pl.Series], has_frame: bool) -> None:
        if has_frame:
            remedy = "Append its rows to this frame as a period of their own, and name that period."
            raise self._frame.platform.refusal("A frame as reference=", remedy)
        self.reading = replace(self.reading, periods=periods)

    def binner(self, column: pl.Series, bins: int | list[float]) -> Binner:
        if not self._surveys:
            return super().binner(column, bins)
        example = next(each for each in self.inputs["columns"] if each.name == column.name)
        self._watched[column.name] = quantiles.Watched(example.cast(column.dtype), bins)
        return self._watched[column.name]

    def without_outcome(self, data: Data) -> Cohort:
        if not self._surveys:
            return self._table.without_outcome(data)
        roles = {**self._call.roles, "truth": None, "score": None, "columns": self._call.roles["score"]}
        plain = replace(data, positive=None, negative=None, direction="higher")
        # Its profiles are these, since it has the same rows and keys.
        other = DistributedCohort(self._frame, replace(self._call, data=plain, roles=roles, read=self._read_periods))
        other.reading, other._in_use = replace(other.reading, periods=self.reading.periods), self._in_use
        other.survey()
        return other

    @staticmethod
    def _read_periods(inputs: Inputs, data: Data) -> Cohort:
        return without_outcome({**inputs, "period": inputs["over"], "over": []}, data)

    def survey(self) -> None:
        self._source, data, platform = self._frame.parts(), self._call.data, self._frame.platform
        edges = {
            name: quantiles.edges_of(self._source, self.reading, name, own, platform) if isinstance(own, int) else own
            for name, own in self._bins.items()
        }
        reading = replace(self.reading, edges=edges)
        surveys = [each for each in self._source.gather(lambda frame: Survey.of(reading, frame)) if each.rows]
        if not surveys:
            return
        labels = pl.concat(keys_alike([each.labels for each in surveys]))
        scores = zip(*(each.scores for each in surveys), strict=True)
        samples = [pl.concat(scores_alike([each.values for each in own])) for own in scores]
        clusters = [pl.concat(keys_alike(own)) for own in zip(*(each.clusters for each in surveys), strict=True)]
        self.reading = replace(
            reading,
            read_truth=resolve_outcome(labels, data.positive, data.negative),
            examples={"score": [each.head(1) for each in samples], "cluster": [each.head(1) for each in clusters]},
        )
        self._surveys, self.n_rows = surveys, sum(each.n_rows for each in surveys)
        self.weight_unit = max(each.weight_unit for each in surveys)
        self.scores = [Score.read(each, own.lower) for each, own in zip(samples, self.scores, strict=True)]
        self.score_dtype = in_pandas(samples[0].dtype, [each.score_dtype for each in surveys])
        self._group(samples)
        if "columns" in self.inputs:
            watched = zip(*(each.watched for each in surveys), strict=True)
            self.inputs["columns"] = [pl.concat(keys_alike(own)) for own in watched]

    def _group(self, samples: list[pl.Series]) -> None:
        """The verb reads the profiles as it would read rows. They have no outcome, and no scores."""
        names = {role: [each.name for each in own] for role, own in self.keys.items()}
        self.profiles = profiles = Profiles([each.keys for each in self._surveys], names)
        self.keys, call = profiles.columns, self._call
        inputs: Inputs = {role: [] for role in call.roles} | profiles.inputs()
        inputs |= {
            "truth": [pl.Series(np.zeros(profiles.count, bool))],
            "score": [own.clear(profiles.count) for own in samples],
        }
        if "columns" in inputs:
            inputs["columns"] = [each.clear(profiles.count) for each in self.inputs["columns"]]
        plain = replace(call.data, positive=None, negative=None, missing="drop")
        table: Any = (call.read or MemoryCohort)(inputs, plain)
        self._table, self.group_of_profile = table, table.grouping.codes()
        self.inputs = self.inputs | {role: own for role, own in table.inputs.items() if role not in self.reading.roles}

    def _ranges(self, place: int) -> Ranges:
        score, parts = self.scores[place], [each.scores[place] for each in self._surveys]
        firsts = Segments.of_sizes(np.array([len(each.values) for each in parts])).starts
        rows = Segments.of_sizes(np.array([len(each.mass) for each in parts])).indices_from(firsts)
        profiles = [own[each.profiles] for own, each in zip(self.profiles.of_parts, parts, strict=True)]
        return Ranges.of(
            self.group_of_profile[np.concatenate(profiles)],
            score.orient(score.array)[rows],
            np.concatenate([each.mass for each in parts]),
            range_count(sum(each.rows for each in self._surveys), len(parts)),
            len(self),
        )

    def sorted_rows(self, places: list[int], complete_in: list[int]) -> tuple[Rows, Counts]:
        """The complete rows with some of the scores, sorted by the first."""
        ranges: dict[Any, Ranges] = {("model", place): self._ranges(place) for place in places}
        (name, first), *_ = ranges.items()
        cutting = Cutting(
            self.reading,
            self.profiles.matching(),
            self.group_of_profile,
            self.weight_unit,
            places,
            complete_in,
            any(own for role, own in self.keys.items() if role not in ("by", "over")) or "period" in self.inputs,
            first,
            self._watched,
        )
        parts, counts = cutting.shuffled(self._source)
        self._counted_gaps = counts.gaps
        self.other_labels = sorted(counts.other_labels, key=lambda label: (isinstance(label, str), label))
        self._refuse_gaps(self._call.data)
        self._in_use.add(rows := Rows(Layout(parts, first, name), ranges, self._frame.platform))
        return rows, counts

    @property
    def pairs_rows(self) -> bool:
        """Whether the verb needs all models' scores in each row."""
        return self._call.verb == "compare"

    def close(self) -> None:
        """Let go of the rows, without waiting for Python to find the cycles among their holders."""
        for rows in self._in_use:
            vars(rows).clear()


class _RemoteBatch(Batch):
    """All groups, with none of their rows at hand."""

    def __init__(self, cohort: DistributedCohort, of_profiles: Batch) -> None:
        super().__init__(of_profiles.outer, of_profiles.place, 0)
        self._cohort = cohort
        self._latest: tuple[Rows, Counts] | None = None

    def models(self, score: Score, complete_in: Sequence[Score], horizons: Sequence[float | None]) -> Iterator[Model]:
        cohort, names = self._cohort, [each.name for each in self._cohort.scores]
        place, others = names.index(score.name), [names.index(each.name) for each in complete_in or [score]]
        if self._latest is None or not cohort.pairs_rows:
            self._latest = None  # frees it first
            self._latest = cohort.sorted_rows(others if cohort.pairs_rows else [place], others)
        counts = self._counts(cohort.group_of_profile, len(self))
        has_weights, has_clusters = (bool(cohort.inputs[role]) for role in ("weights", "cluster"))
        sample = RemoteSample.of(self._latest[0], ("model", place), counts[2:4], has_weights, has_clusters)
        yield Model(score, None, sample, counts[:2], None, counts[4], None, None)

    def _counts(self, cell_of_profile: Array, count: int) -> Array:
        assert self._latest is not None
        return np.array([np.bincount(cell_of_profile, each, count) for each in self._latest[1].rows], np.int64)

    def values_in(self, model: Model, values: Array) -> Any:
        assert self._latest is not None
        if model.sample.is_at_hand:  # there are no rows
            return values[:0]
        return RemoteColumn(self._latest[0], lambda rows, _: values.take(rows.columns[PROFILE]))

    def split(self, model: Model, codes: Array, count: int, sample: Sample | None) -> Model:
        assert sample is not None
        counts = self._counts(codes.astype(np.int64) * len(self) + self._cohort.group_of_profile, count * len(self))
        return replace(model, sample=sample, class_rows=counts[:2], n_missing=counts[4])
