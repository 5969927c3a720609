"""A Dask frame as a cohort: resolve the labels and groups once, then shuffle each score by range."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.engines.dask import partitions
from rocframe.engines.dask.partitions import Plan, Survey
from rocframe.engines.dask.tallies import RemoteTallies
from rocframe.engines.interface import Batch, Cohort
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError
from rocframe.frames.grouping import group_rows
from rocframe.frames.keys import describe_lookalikes
from rocframe.frames.labels import resolve_outcome
from rocframe.frames.meaning import keys_alike, scores_alike
from rocframe.frames.model import Model
from rocframe.frames.pandas_source import PandasSource, type_of
from rocframe.frames.roles import roles_of
from rocframe.frames.scores import Score
from rocframe.frames.values import gather
from rocframe.options import MAX_TABLE_ROWS, Data

IN_MEMORY = "Bring the columns that it needs, or a sample of the rows, into pandas with .compute() and call it there."
RANGE_ROWS = 2_000_000
"""The rows in one score range, which is what a worker's thread holds at a time."""


class _RemoteBatch(Batch):
    """All groups, with none of their rows at hand."""

    def __init__(self, cohort: "DistributedCohort") -> None:
        super().__init__(Segments.equal(len(cohort), 1), slice(0, len(cohort)), 0)
        self._cohort = cohort

    def models(self, score: Score, complete_in: Sequence[Score], horizons: Sequence[float | None]) -> Iterator[Model]:
        yield self._cohort.model(score, complete_in)


class DistributedCohort(Cohort):
    """It has no groups until `survey` is called."""

    def __init__(self, frame: Any, data: Data) -> None:
        self._surveys: Sequence[Survey] = ()
        self.other_labels = []
        self._counted_gaps: Counter[str] = Counter()
        empty, roles = PandasSource(frame._meta), roles_of(data)
        self._empty = MemoryCohort(empty.read(roles), data)
        super().__init__(self._empty.inputs, data)
        names = empty.names(roles)
        self._frame = frame[list(dict.fromkeys(name for each in names.values() for name in each))]
        self._data, self._by, self._keys = data, names["by"], frame._meta[names["by"]]
        self._first_score = names["score"][0]
        self.score_dtype = type_of(frame._meta[self._first_score])

    def __len__(self) -> int:
        return len(self._keys) if self._surveys else 0

    def batch(self, place: slice | None = None) -> Batch:
        return _RemoteBatch(self) if self._surveys else self._empty.batch(place)

    def places(self, rows_each: int, is_light: bool) -> list[tuple[slice, int]]:
        return [(slice(0, len(self)), 0)]

    def key_rows(self, place: slice) -> Array:
        return np.arange(len(self))

    def keys(self) -> "list[pd.Series[Any]]":
        return [self._keys[name] for name in self._by]

    def gaps(self) -> dict[str, int]:
        return dict(self._counted_gaps)

    def describe_lookalikes(self) -> str | None:
        return describe_lookalikes(PandasSource(self._keys).read({"by": self._by})["by"])

    def allow(self, task: Literal["resampling", "whole curves"]) -> None:
        if task == "resampling":
            raise RocError(f"The bootstrap is not available on Dask frames. Leave ci= at its default. Or: {IN_MEMORY}")
        if (rows := sum(each.rows for each in self._surveys)) > MAX_TABLE_ROWS:
            raise RocError(
                f"A whole curve of {rows:,} rows could be too large to collect. Pass max_points=, such as 1000."
            )

    def survey(self) -> None:
        lenient = dask.delayed(replace(self._data, missing="drop"), traverse=False)
        surveys = dask.compute(
            *(
                dask.delayed(partitions.survey)(part, lenient, self._by, self._first_score)
                for part in self._frame.to_delayed()
            )
        )
        self._surveys = surveys = [each for each in surveys if each.rows]
        if not surveys:
            return
        labels = pl.concat(keys_alike([each.labels for each in surveys]))
        self._read_truth = resolve_outcome(labels, self._data.positive, self._data.negative)
        self.weight_unit = max(each.weight_unit or 1 for each in surveys)
        samples = [pl.concat(scores_alike(own)) for own in zip(*(each.scores for each in surveys), strict=True)]
        self.scores = [Score.read(each, own.lower) for each, own in zip(samples, self.scores, strict=True)]
        self._examples = [each.head(1) for each in samples]
        self.score_dtype = _in_pandas(samples[0].dtype, [each.score_dtype for each in surveys])
        self._find_groups([each.keys for each in surveys])

    def _find_groups(self, parts: Sequence[pd.DataFrame]) -> None:
        """Keys are told apart by their meaning, and put in the order of their pandas type."""
        keys, read = _stacked(parts), [PandasSource(each).read({"match": self._by})["match"] for each in parts]
        meanings = [pl.concat(keys_alike(own)) for own in zip(*read, strict=True)]
        rows = group_rows(meanings, len(keys)).first_rows()
        rows = rows[group_rows(PandasSource(keys.iloc[rows]).read({"by": self._by})["by"], len(rows)).first_rows()]
        self._keys, self._key_meanings = keys.iloc[rows], [gather(each, rows) for each in meanings]

    def model(self, score: Score, complete_in: Sequence[Score]) -> Model:
        names, n_groups = [each.name for each in self.scores], len(self)
        place = names.index(score.name)
        keys = self._key_meanings
        others = [names.index(each.name) for each in complete_in]
        lenient = replace(self._data, missing="drop")  # so that an error counts the gaps of all partitions
        plan = Plan(
            lenient, self._read_truth, keys, self._examples, self.weight_unit, place, others, self._boundaries(place)
        )
        shared = dask.delayed(plan, traverse=False)
        pieces, counts = zip(
            *(dask.delayed(partitions.cut, nout=2)(part, shared) for part in self._frame.to_delayed()), strict=True
        )
        # Division i holds range i alone: the last division also takes its upper bound, which no range has.
        shuffled = dd.from_delayed(
            pieces, partitions.as_parcels({}, np.zeros(1, np.int64), plan.types()), verify_meta=False
        ).set_index("range", divisions=list(range(len(plan.boundaries) + 2)))
        ranges, counts = dask.persist(
            [dask.delayed(partitions.sort_range)(part, plan.types(), n_groups) for part in shuffled.to_delayed()],
            counts,
        )
        totals, self._counted_gaps, strays = np.zeros((3, n_groups), np.int64), Counter(), set()
        for each in dask.compute(*counts):
            totals[:, each.groups] += [*each.class_rows, each.n_missing]
            self._counted_gaps.update(each.gaps)
            strays.update(each.other_labels)
        self.other_labels = sorted(strays, key=lambda label: (isinstance(label, str), label))
        self._refuse_gaps(self._data)
        weights = None if self._data.weights is None else np.empty(0)
        empty = Sample(score.array[:0], np.empty(0, bool), Segments.equal(n_groups, 0), weights)
        return Model(score, None, empty, totals[:2], None, totals[2], None, None, remote=partial(RemoteTallies, ranges))

    def _boundaries(self, place: int) -> Array:
        """Quantiles of the sampled scores."""
        score, rows = self.scores[place], np.array([each.rows for each in self._surveys])
        sizes = np.array([len(each.scores[place]) for each in self._surveys])
        values, places = np.unique(score.orient(score.array), return_inverse=True)
        mass = np.bincount(places, np.repeat(rows / np.maximum(sizes, 1), sizes))
        count = max(-(-rows.sum() // RANGE_ROWS), min(len(rows), 4))
        cuts = np.searchsorted(mass.cumsum(), mass.sum() * np.arange(1, count) / count) if len(values) else []
        return np.unique(values[cuts])


def _in_pandas(dtype: pl.DataType, parts: Sequence[Any]) -> Any:
    """The pandas dtype of a column whose partitions have the dtypes `parts`. The frame's own meta may not know it."""
    if not isinstance(dtype, pl.Enum):
        return next((each for each in parts if isinstance(each, pd.DatetimeTZDtype)), parts[0])
    levels = {str(level): level for each in dict.fromkeys(parts) for level in getattr(each, "categories", ())}
    return pd.CategoricalDtype([levels.get(label, label) for label in dtype.categories], ordered=True)


def _stacked(keys: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The keys of all partitions. A categorical stays one, though the partitions know different categories."""
    stacked = pd.concat(keys, ignore_index=True)
    for name in stacked:
        types = [each[name].dtype for each in keys]
        if stacked[name].dtype != "category" and all(isinstance(each, pd.CategoricalDtype) for each in types):
            if all(each[name].cat.ordered for each in keys):
                grades = scores_alike([PandasSource(each).read({"score": [name]})["score"][0] for each in keys])
                stacked[name] = stacked[name].astype(_in_pandas(grades[0].dtype, types))
            else:
                levels = dict.fromkeys(level for each in keys for level in each[name].cat.categories)
                stacked[name] = pd.Categorical(stacked[name], list(levels))
    return stacked
