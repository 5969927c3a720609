"""A frame that is read once and kept on the workers, for the many steps of a report."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.engines.distributed import quantiles
from rocframe.engines.distributed.cohort import DistributedCohort
from rocframe.engines.distributed.parts import Parts, Platform, RemoteFrame, Task
from rocframe.engines.interface import Call, Engine, Recoding, ScannedRows
from rocframe.frames import pandas_source, polars_source
from rocframe.frames.pandas_source import PandasSource
from rocframe.frames.result import Result
from rocframe.frames.source import Inputs, Roles
from rocframe.frames.values import gather, read_counts
from rocframe.options import Data

R = TypeVar("R")


class RemoteScan:
    """See `Scan`."""

    def __init__(self, frame: RemoteFrame, data: Data, roles: Roles, engine: Callable[..., Engine]) -> None:
        self._roles, self._engine = roles, engine
        # Arguments are checked on no rows before any are read.
        call = Call("report", data, roles, lambda cohort: Result([], np.empty(0), None, {}))
        DistributedCohort(frame, call)
        self._frame = frame.kept()
        self.cohort = DistributedCohort(self._frame, call)
        self._parts = self._frame.parts()

    def some_values(self, count: int) -> list[pl.Series]:
        roles, counted = {"variables": self._roles["variables"]}, self.cohort.reading.counted

        def distinct(frame: pd.DataFrame) -> list[pl.Series]:
            return [each.unique().head(count) for each in PandasSource(counted(frame)).read(roles)["variables"]]

        found = self._parts.gather(distinct) if roles["variables"] is not None else []
        numbers = ([each for each in own if each.dtype.is_numeric()] for own in zip(*found, strict=True))
        return [pl.concat([each.cast(pl.Float64) for each in own]) for own in numbers if own]

    def kinds(self, bins: Mapping[str, int | list[float]]) -> tuple[Inputs, Mapping[str, int | list[float]]]:
        cohort = self.cohort
        cohort.settled_bins(bins)
        cohort.survey()
        if len(cohort) == 0:
            return cohort.inputs, bins
        self._keyed = keyed = _Keyed(cohort)
        found = self._parts.gather(keyed.sizes)
        self._keys, places = np.unique(np.concatenate([keys for keys, _ in found]), return_inverse=True)
        sizes = np.bincount(places, np.concatenate([size for _, size in found]))
        profiles, patterns = np.divmod(self._keys >> 1, 1 << len(cohort.scores))
        keys = cohort.profiles.inputs()
        inputs: Inputs = {role: [] for role in self._roles}
        inputs |= {role: [gather(each, profiles) for each in own] for role, own in keys.items()}
        inputs["score"] = [
            pl.Series(score.name, np.where(patterns >> bit & 1, 0, np.nan)) for bit, score in enumerate(cohort.scores)
        ]
        inputs |= {
            "truth": [pl.Series(patterns < 0)],
            "counts": [pl.Series(sizes)],
            "weights": [pl.Series(self._keys & 1)],
        }
        return inputs, cohort.settled_bins(bins)

    def _reader(self) -> Callable[[pd.DataFrame], ScannedRows]:
        keyed, known = self._keyed, self._keys

        def read(frame: pd.DataFrame) -> ScannedRows:
            rows = keyed.rows(frame)
            return replace(rows, kinds=known.searchsorted(rows.kinds))

        return read

    def gather(self, work: Callable[[ScannedRows], R]) -> list[R]:
        read = self._reader()
        return self._parts.gather(lambda frame: work(read(frame)))

    def tallies(self, score: str, is_used: Array) -> Tallies:
        read = self._reader()

        def used(frame: pd.DataFrame) -> Sample:
            rows = read(frame)
            values = rows.scores[score]
            everyone = Sample(values, np.zeros(len(values), bool), Segments.whole(len(values)), None, rows.counts)
            return everyone.filter(is_used[rows.kinds])

        return quantiles.tallied(self._parts, used, 1, self._frame.platform)

    def engine(self, recoding: Recoding) -> Engine:
        return _Recoded(self._frame, self._roles, self.cohort.reading.counted, self._reader(), recoding, self._engine)

    def build(self, result: Result) -> pd.DataFrame:
        return pandas_source.build(result, [], self.cohort.score_dtype)


class _Keyed:
    """Reads a partition's rows, and numbers each one's kind by its profile, its scores and its weight."""

    def __init__(self, cohort: DistributedCohort) -> None:
        self._reading, self._profiles_in = cohort.reading, cohort.profiles.matching()

    def rows(self, frame: pd.DataFrame) -> ScannedRows:
        cohort = self._reading.read(frame)[0]
        batch, counts = cohort.batch(), cohort.inputs["counts"]
        kinds = self._profiles_in(cohort)[cohort.grouping.codes()].astype(np.int64) << len(cohort.scores) + 1
        for bit, score in enumerate(cohort.scores):
            kinds[batch.rows_of(next(batch.models(score, [score], [None])))] |= 2 << bit
        kinds |= True if (weights := cohort.input_weights()) is None else weights > 0
        scores = {score.name: score.array for score in cohort.scores}
        return ScannedRows(kinds, read_counts(counts[0]).array if counts else None, scores)

    def sizes(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        rows = self.rows(frame)
        kinds, places = np.unique(rows.kinds, return_inverse=True)
        return kinds, np.bincount(places, rows.counts)


@dataclass(frozen=True)
class _Recoded:
    """As for columns that have been loaded, a call says only which roles it wants, and names its scores."""

    frame: RemoteFrame
    roles: Roles
    counted: Callable[[pd.DataFrame], pd.DataFrame]
    read: Callable[[pd.DataFrame], ScannedRows]
    recoding: Recoding
    engine: Callable[..., Engine]

    def run(self, call: Call) -> Any:
        recoding, given = self.recoding, PandasSource(self.frame.empty()).columns(self.roles)
        wanted = {role for role, value in call.roles.items() if value is not None}
        keys = {(role, each.name): each for role in wanted for each in recoding.keys.get(role, ())}
        scores = [str(each.name) for each in given["score"] if str(each.name) in call.roles["score"]]
        roles, counted, read = self.roles, self.counted, self.read

        def recoded(frame: pd.DataFrame) -> pd.DataFrame:
            frame = counted(frame).reset_index(drop=True)
            own = PandasSource(frame).columns({role: roles[role] for role in wanted - recoding.keys.keys()})
            columns: dict[Hashable, Any] = {(role, str(each.name)): each for role in own for each in own[role]}
            if keys or recoding.cells or not recoding.is_kept.all():
                nothing = ScannedRows(np.empty(0, int), None, dict.fromkeys(scores, np.empty(0)))
                rows = read(frame) if len(frame) else nothing
                columns |= {name: _as_pandas(gather(each, rows.kinds)) for name, each in keys.items()}
                for name in scores if recoding.cells else ():
                    cells = recoding.cells[name](rows)
                    columns["score", name] = np.where(cells > 0, cells, np.nan)
                for name in () if recoding.cells or recoding.is_kept.all() else scores:
                    column = columns["score", name]
                    column = column.convert_dtypes() if column.dtype.kind in "biu" else column
                    columns["score", name] = column.where(recoding.is_kept[rows.kinds])
            return pd.DataFrame({repr(name): each for name, each in columns.items()}, copy=False)

        names = {role: [str(each.name) for each in recoding.keys.get(role, given.get(role, ()))] for role in wanted}
        named = {role: {name: repr((role, name)) for name in own} for role, own in (names | {"score": scores}).items()}
        engine = self.engine(_MappedFrame(self.frame, recoded), _as_polars)
        return engine.run(replace(call, roles={role: named.get(role) or None for role in call.roles}))

    def source(self, verb: str) -> Any:
        raise self.frame.platform.refusal(verb)

    def scan(self, data: Data, roles: Roles) -> None:
        return None


def _as_pandas(key: pl.Series) -> Any:
    return (
        key.to_pandas(use_pyarrow_extension_array=True) if key.dtype.is_temporal() else pandas_source.from_polars(key)
    )


def _as_polars(result: Result, cohort: DistributedCohort) -> pl.DataFrame:
    return polars_source.build(result, cohort.inputs)


@dataclass(frozen=True)
class _MappedFrame:
    frame: RemoteFrame
    change: Callable[[pd.DataFrame], pd.DataFrame]

    @property
    def platform(self) -> Platform:
        return self.frame.platform

    @property
    def columns(self) -> Sequence[Hashable]:
        return list(self.empty().columns)

    def empty(self) -> pd.DataFrame:
        return self.change(self.frame.empty())

    def select(self, names: Sequence[Hashable]) -> RemoteFrame:
        return self

    def kept(self) -> RemoteFrame:
        return self

    def parts(self) -> Parts:
        return _MappedParts(self.frame.parts(), self.change)


class _MappedParts(Parts):
    def __init__(self, parts: Parts, change: Callable[[Any], Any]) -> None:
        self._parts, self._change = parts, change

    def _after_change(self, task: Task) -> Task:
        change = self._change
        return Task(lambda part: task.run(change(part)))

    def _gather(self, work: Task) -> list[Any]:
        return self._parts._gather(self._after_change(work))

    def _shuffle(self, split: Task, merge: Task, count: int) -> Parts:
        return self._parts._shuffle(self._after_change(split), merge, count)
