"""The first pass over a frame: what must be known of all its partitions before any can be tallied.

A row's *profile* is its combination of keys: the values of `by=`, `over=` and the variables of subgroups. The verbs
get a table with one row for each profile, and work out groups, levels and periods on that as on any frame.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from rocframe.core.arrays import Array
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError, listed
from rocframe.frames.grouping import group_rows, match_groups
from rocframe.frames.labels import Outcome
from rocframe.frames.meaning import keys_alike, scores_alike
from rocframe.frames.pandas_source import PandasSource, type_of
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs, Roles
from rocframe.frames.values import as_numbers, gather, read_counts
from rocframe.frames.variables import MAX_LEVELS
from rocframe.options import Data

MAX_PROFILES = 10_000_000
SAMPLED = 1024
_MOST_LABELS = 100_000


def unresolved(column: pl.Series) -> Outcome:
    return Outcome(np.zeros(len(column), bool), None, [])


@dataclass(frozen=True)
class Reading:
    """How each partition is read. Its groups are its profiles."""

    data: Data
    roles: Roles
    """Those that are no keys."""
    keys: Roles
    edges: Mapping[str, list[float]] = field(default_factory=dict)
    """For each variable with bins. Its values stand for their bin's lower edge, so that profiles stay few."""
    periods: Callable[[pl.Series], pl.Series] | None = None
    """Cuts `over=`, one of whose values then stands for each period."""
    read_truth: Callable[[pl.Series], Outcome] = unresolved
    examples: Mapping[str, list[pl.Series]] = field(default_factory=dict)
    """A value of each score and cluster column, in the type that all partitions are brought to."""

    def read(self, frame: pd.DataFrame) -> tuple[MemoryCohort, pd.DataFrame]:
        """The partition's cohort, and its keys."""
        frame = self.counted(frame)
        return self._cohort(frame, keys := self._key_table(frame)), keys

    def counted(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Without the rows that occur no times."""
        for column in PandasSource(frame).read({"counts": self.roles["counts"]})["counts"]:
            if not (counts := read_counts(column).array).all():
                return frame.loc[counts > 0]
        return frame

    def _key_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The key columns, numbered, since one may have several roles."""
        given = PandasSource(frame).columns(self.keys)
        coarser = {"variables": self._binned, "over": self._in_periods}
        columns = [coarser[role](each) if role in coarser else each for role, own in given.items() for each in own]
        return pd.DataFrame(dict(enumerate(each.reset_index(drop=True) for each in columns)), copy=False)

    def _binned(self, column: pd.Series[Any]) -> pd.Series[Any]:
        if not (edges := self.edges.get(str(column.name))):
            return column
        values = read_amounts(column)
        lows = np.array(edges, float)[values.edge_bins(edges)(values.array)]
        return pd.Series(lows if values.missing is None else np.where(values.missing, np.nan, lows))

    def _in_periods(self, column: pd.Series[Any]) -> pd.Series[Any]:
        if self.periods is None:
            return column
        (values,) = PandasSource(column.to_frame()).read({"match": [column.name]})["match"]
        periods = group_rows([self.periods(values)], len(column))
        return column.iloc[periods.first_rows()[periods.codes()]]

    def _cohort(self, frame: pd.DataFrame, keys: pd.DataFrame) -> MemoryCohort:
        inputs = PandasSource(frame).read(self.roles)
        if self.roles["truth"] is None:  # one score for all rows spreads them evenly over the ranges
            inputs["truth"] = inputs["score"] = [pl.Series("", np.zeros(len(frame), bool))]
        for role, examples in self.examples.items():
            alike = scores_alike if role == "score" else keys_alike
            inputs[role] = [alike(pair)[1] for pair in zip(examples, inputs[role], strict=True)]
        lenient = replace(self.data, missing="drop")  # so that an error counts the gaps of all partitions
        return MemoryCohort(inputs | {"by": meanings(keys)}, lenient, read_truth=self.read_truth)


def read_amounts(column: pd.Series[Any]) -> Score:
    (values,) = PandasSource(column.to_frame()).read({"score": [column.name]})["score"]
    return Score.read(as_numbers(values, "bins"), lower=False)


def meanings(keys: pd.DataFrame) -> list[pl.Series]:
    read = PandasSource(keys).read({"match": list(keys.columns)})["match"]
    return [each.fill_nan(None) if each.dtype.is_float() else each for each in read]


def sampled_rows(length: int, missing: Array | None) -> tuple[Array, Array]:
    """Some of the rows that have a value, and how many each stands for."""
    present = None if missing is None else np.flatnonzero(~missing)
    count = length if present is None else len(present)
    places = np.random.default_rng(0).integers(count, size=SAMPLED) if count > SAMPLED else np.arange(count)
    return places if present is None else present[places], np.full(len(places), count / max(len(places), 1))


@dataclass(frozen=True)
class Sampled:
    """Some rows of one score. The first values have a profile and a mass, and the rest are its extremes."""

    values: pl.Series
    profiles: Array
    mass: Array

    @staticmethod
    def of(score: Score, profiles: Array) -> Sampled:
        (rows, mass), ends = sampled_rows(len(score.array), score.missing), score.extremes()
        if not np.isfinite(ends).all() and len(finite := score.array[np.isfinite(score.array)]):
            ends = np.append(ends, [finite.min(), finite.max()])  # a histogram spans these
        values = score.thresholds(score.orient(np.append(score.array[rows], ends)), np.empty(0, np.intp))
        return Sampled(values.alias(score.name), profiles[rows], mass)


@dataclass(frozen=True)
class Survey:
    """Of one partition."""

    rows: int
    n_rows: int
    """The rows times their counts."""
    labels: pl.Series
    keys: pd.DataFrame
    scores: list[Sampled]
    clusters: list[pl.Series]
    watched: list[pl.Series]
    score_dtype: Any
    """Of the first score, in pandas."""
    weight_unit: float

    @staticmethod
    def of(reading: Reading, frame: pd.DataFrame) -> Survey:
        cohort, keys = reading.read(frame)
        (truth,) = cohort.inputs["truth"]
        profiles = cohort.grouping.codes() if len(cohort) > 1 else np.broadcast_to(0, len(truth))
        return Survey(
            len(truth),
            cohort.n_rows,
            truth.unique().drop_nulls().head(_MOST_LABELS),
            keys.iloc[cohort.key_rows(slice(None))] if len(keys.columns) else pd.DataFrame(index=range(len(cohort))),
            [Sampled.of(score, profiles) for score in cohort.scores],
            [each.drop_nulls().head(1) for each in cohort.inputs["cluster"]],
            list(map(_example, cohort.inputs.get("columns", ()))),
            next(map(type_of, PandasSource(frame).columns({"score": reading.roles["score"]})["score"]), None),
            cohort.weight_unit,
        )


def _example(column: pl.Series) -> pl.Series:
    """The extremes of numbers and dates, or the categories of anything else; and a gap, if there is any."""
    values = column.alias("").fill_nan(None) if column.dtype.is_float() else column.alias("")
    if not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        return values.unique().head(MAX_LEVELS + 1).alias(column.name)
    ends = [each for each in (values.arg_min(), values.arg_max(), values.is_null().arg_max()) if each is not None]
    return values.gather(ends).alias(column.name)


class Profiles:
    """Keys are told apart by their meaning, and put in the order of their pandas type."""

    def __init__(self, parts: Sequence[pd.DataFrame], names: Mapping[str, list[Any]]) -> None:
        """`parts` are the profiles of each partition, and `names` the key columns by role."""
        keys = _stacked(parts)
        alike = [pl.concat(keys_alike(own)) for own in zip(*map(meanings, parts), strict=True)]
        distinct = group_rows(alike, len(keys))
        rows, codes = distinct.first_rows(), distinct.codes()
        if len(rows) > MAX_PROFILES:
            raise RocError(
                f"{listed(name for own in names.values() for name in own)} have {len(rows):,} combinations of values, "
                f"and the limit on a cluster is {MAX_PROFILES:,}. Give amounts bins=, or take fewer columns at a time."
            )
        self.count, self._meanings = len(rows), [gather(each, rows) for each in alike]
        self.of_parts = np.split(codes, np.cumsum([len(each) for each in parts])[:-1])
        columns = (keys[place].iloc[rows].reset_index(drop=True) for place in keys)
        self.columns = {role: [next(columns).rename(name) for name in own] for role, own in names.items()}

    def inputs(self) -> Inputs:
        return PandasSource(pd.DataFrame(index=range(self.count))).read(
            {role: {each.name: each for each in own} for role, own in self.columns.items()}
        )

    def matching(self) -> Callable[[MemoryCohort], Array]:
        """From a partition's cohort to the profile of each of its groups."""
        known = self._meanings

        def places(cohort: MemoryCohort) -> Array:
            own = [gather(key, cohort.grouping.first_rows()) for key in cohort.inputs["by"]]
            found = match_groups(known, own, len(cohort))
            if len(np.unique(found[found >= 0])) < len(found):
                raise RocError(
                    "The key columns mix types within a partition, or changed between two passes over the frame. "
                    "Cast each to one type, or call persist() first."
                )
            return found

        return places


def in_pandas(dtype: pl.DataType, parts: Sequence[Any]) -> Any:
    """The pandas dtype of a column whose partitions have the dtypes `parts`. The frame itself may not know it."""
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
                stacked[name] = stacked[name].astype(in_pandas(grades[0].dtype, types))
            else:
                levels = dict.fromkeys(level for each in keys for level in each[name].cat.categories)
                stacked[name] = pd.Categorical(stacked[name], list(levels))
    return stacked
