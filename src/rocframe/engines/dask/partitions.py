"""What runs on each partition: the ordinary reading of a pandas frame, and then a cut by score range."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from rocframe.core import ordering, parallel
from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking, sorted_rows
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tally
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError
from rocframe.frames.grouping import match_groups
from rocframe.frames.labels import Outcome
from rocframe.frames.meaning import scores_alike
from rocframe.frames.pandas_source import PandasSource, type_of
from rocframe.frames.roles import roles_of
from rocframe.frames.values import gather
from rocframe.options import Data

_SAMPLED = 1024
_MOST_LABELS = 100_000


@dataclass(frozen=True)
class Survey:
    """What must be known of all partitions before any can be tallied."""

    rows: int
    labels: pl.Series
    keys: pd.DataFrame
    scores: list[pl.Series]
    """For each score, a sample of its values and its extremes."""
    score_dtype: Any
    """Of the first score, in pandas."""
    weight_unit: float | None


@parallel.as_worker_task()
def survey(frame: pd.DataFrame, data: Data, by: list[Any], first_score: Any) -> Survey:
    def unresolved(column: pl.Series) -> Outcome:
        return Outcome(np.zeros(len(column), bool), None, [])

    cohort = MemoryCohort(PandasSource(frame).read(roles_of(data)), data, read_truth=unresolved)
    (truth,), scores = cohort.inputs["truth"], []
    for score in cohort.scores:
        present = score.array if score.missing is None else score.array[~score.missing]
        sampled = present[np.random.default_rng(0).integers(len(present), size=_SAMPLED)] if len(present) else present
        values = score.thresholds(score.orient(np.append(sampled, score.extremes())), np.empty(0, np.intp))
        scores.append(values.alias(score.name))
    labels, keys = truth.unique().drop_nulls().head(_MOST_LABELS), frame[by].iloc[cohort.key_rows(slice(None))]
    weight_unit = cohort.weight_unit if data.weights is not None and len(truth) else None
    return Survey(len(truth), labels, keys, scores, type_of(frame[first_score]), weight_unit)


@dataclass(frozen=True)
class Plan:
    """How to read and cut up one score."""

    data: Data
    read_truth: Callable[[pl.Series], Outcome]
    keys: list[pl.Series]
    examples: list[pl.Series]
    """A value of each score, in the type that all partitions are brought to."""
    weight_unit: float
    score: int
    complete_in: list[int]
    boundaries: Array
    """Rising oriented scores. Each is the lowest of a range, so that ties stay together."""

    def types(self) -> dict[str, Any]:
        """Of the columns that are shuffled. Counts travel only in the parcels that have them."""
        types = {
            "score": self.boundaries.dtype,
            "positive": bool,
            "counts": np.int64 if self.data.weights is None else float,
        }
        return (
            types
            | ({"group": np.uint32} if self.keys else {})
            | ({} if self.data.weights is None else {"weights": float})
        )


@dataclass(frozen=True)
class Counts:
    groups: Array
    class_rows: Array
    n_missing: Array
    gaps: dict[str, int]
    other_labels: list[Any]


def as_parcels(rows: dict[str, Array], offsets: Array, types: dict[str, Any]) -> pd.DataFrame:
    """What is shuffled: for each range, one row that holds each column's bytes. Dask would sort single rows again."""
    columns: dict[str, Any] = {"range": np.arange(len(offsets) - 1)}
    for name, dtype in types.items():
        values = np.ascontiguousarray(rows.get(name, ()), dtype)
        buffers = [None, pa.py_buffer(offsets * values.itemsize * (name in rows)), pa.py_buffer(values.view(np.uint8))]
        columns[name] = pd.arrays.ArrowExtensionArray(
            pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
        )
    return pd.DataFrame(columns, copy=False)


def cut(frame: pd.DataFrame, plan: Plan) -> tuple[pd.DataFrame, Counts]:
    """The complete rows, as parcels; and what was counted on the way."""
    with parallel.as_worker_task():
        inputs = PandasSource(frame).read({**roles_of(plan.data), "match": plan.data.by})
        inputs["score"] = [scores_alike(pair)[1] for pair in zip(plan.examples, inputs["score"], strict=True)]
        cohort = MemoryCohort(inputs, plan.data, read_truth=plan.read_truth)
        (model,) = cohort.batch().models(
            cohort.scores[plan.score], [cohort.scores[each] for each in plan.complete_in], [None]
        )
        own_keys = [gather(key, cohort.grouping.first_rows()) for key in cohort.inputs["match"]]
        groups = match_groups(plan.keys, own_keys, len(cohort))
        if len(np.unique(groups[groups >= 0])) < len(groups):
            raise RocError(
                "The by= columns mix types within a partition, or changed between two passes over the frame. "
                "Cast each to one type, or call persist() first."
            )
        sample = sorted_rows(model.sample, trace=False)[0]
        # Tied rows travel as one: a single score may have more rows than a worker can hold.
        is_tied = np.count_nonzero(sample.groups.changes(sample.score)) < len(sample.score) / 2
        rows = (
            _condensed(sample)
            if is_tied
            else _as_columns(sample) | ({"group": sample.groups.owners()} if plan.keys else {})
        )
    if plan.keys:
        rows["group"] = groups.astype(np.uint32)[rows["group"]]
    if "weights" in rows:
        rows["weights"] = rows["weights"] * (cohort.weight_unit / plan.weight_unit)
    if plan.keys or is_tied:
        order, _ = ordering.argsort(rows["score"], Segments.whole(len(rows["score"])))
        rows = {name: values.take(order) for name, values in rows.items()}
    above = len(rows["score"]) - np.searchsorted(rows["score"][::-1], plan.boundaries[::-1])
    parcels = as_parcels(rows, np.array([0, *above, len(rows["score"])], np.int64), plan.types())
    return parcels, Counts(groups, model.class_rows, model.n_missing, cohort.gaps(), cohort.other_labels)


def _as_columns(sample: Sample) -> dict[str, Array]:
    columns = {"score": sample.score, "positive": sample.positive, "weights": sample.weights, "counts": sample.counts}
    return {name: values for name, values in columns.items() if values is not None}


def _condensed(sample: Sample) -> dict[str, Array]:
    """A row for each class at each score, whose weight and count give the same sums of weights and of their squares."""

    def of_tally(tally: Tally) -> dict[str, Array]:
        mass, squares = np.concatenate([tally.pos, tally.neg]), np.concatenate(tally.power(2))
        columns = {
            "score": np.tile(tally.scores, 2),
            "positive": np.arange(len(mass)) < len(tally.pos),
            "group": np.tile(tally.groups.owners() + tally.which.start, 2),
            **(
                {"counts": mass}
                if tally.powers is None
                else {"weights": squares / mass, "counts": mass * (mass / squares)}
            ),
        }
        return {name: values[mass > 0] for name, values in columns.items()}

    parts = Ranking(sample).map(of_tally)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@parallel.as_worker_task()
def sort_range(parcels: pd.DataFrame, types: dict[str, Any], n_groups: int) -> dict[str, Array]:
    """One score range, sorted, as plain arrays whose size Dask can tell and which it can spill."""
    parts = {
        name: [np.frombuffer(each.as_buffer(), dtype) for each in pa.array(parcels[name])]
        for name, dtype in types.items()
    }
    if any(map(len, counts := parts.pop("counts"))):
        parts["counts"] = [
            own if len(own) else np.ones(len(scores), own.dtype)
            for own, scores in zip(counts, parts["score"], strict=True)
        ]
    rows = {name: np.concatenate(arrays) for name, arrays in parts.items()}
    sample = Sample(
        rows["score"], rows["positive"], Segments.whole(len(rows["score"])), rows.get("weights"), rows.get("counts")
    )
    if "group" in rows:
        sample = sample.regrouped(rows["group"].astype(np.int64), n_groups)
    sample = sorted_rows(sample, trace=False)[0]
    return _as_columns(sample) | {"offsets": sample.groups.offsets}


def rank_range(rows: dict[str, Array], merge: bool) -> Ranking:
    sample = Sample(rows["score"], rows["positive"], Segments(rows["offsets"]), rows.get("weights"), rows.get("counts"))
    return Ranking(sample, merge=merge)
