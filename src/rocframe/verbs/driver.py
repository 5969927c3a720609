"""The one driver: read the columns, run a verb's work on each model, and build the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy
from typing import Generic, Self, TypeVar

import numpy as np
import pandas as pd
import polars as pl

from rocframe.errors import CallSite, RocError, counted
from rocframe.frames.cohort import Cohort, Model, roles_of
from rocframe.frames.pandas_source import PandasSource
from rocframe.frames.polars_source import EagerSource, LazySource
from rocframe.frames.result import Result, Rows, assemble
from rocframe.frames.source import Inputs, Source
from rocframe.options import Data, Inference, check_choice
from rocframe.progress import Progress
from rocframe.stats.arrays import Array, undefined_as_nan
from rocframe.stats.bootstrap import Bootstrap

FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame, pd.DataFrame)


class Job:
    """One run of a verb: its input, its progress, and what it has to warn about."""

    def __init__(self, cohort: Cohort, progress: Progress) -> None:
        self.cohort = cohort
        self.progress = progress
        self._remarks: dict[str, Array] = {}

    def models(self, *, on_shared_rows: bool = False) -> Iterator[Model]:
        """Each model in turn, on its own complete rows or on those complete for all."""
        scores = self.cohort.scores
        for done, score in enumerate(scores):
            self.progress.reach(done)
            yield self.cohort.model(score, scores if on_shared_rows else [score])

    def bootstrap(self, inference: Inference) -> Bootstrap:
        return Bootstrap(inference.ci == "bca", inference.n_boot, inference.seed, self.progress.advance)

    def remark(self, remarks: Mapping[str, Array]) -> None:
        """Record what is true of some groups, where the result has no `note` column to say it in."""
        for remark, groups in remarks.items():
            if groups.any():
                self._remarks[remark] = groups | self._remarks.get(remark, False)

    def warnings(self, data: Data) -> Iterator[str]:
        if data.missing == "warn" and (gaps := self.cohort.describe_missing()):
            yield f"{gaps} Those rows were left out. Pass missing='drop' to do so without this warning."
        if self._remarks:
            remarks = (
                remark if len(groups) == 1 else f"{remark} (in {counted(int(np.count_nonzero(groups)), 'group')})"
                for remark, groups in self._remarks.items()
            )
            yield f"Part of the result is null or unreliable: {'; '.join(remarks)}."


class Verbs(Generic[FrameT]):
    def __init__(self, frame: FrameT) -> None:
        self._warns = True
        self._source: Source
        if isinstance(frame, pl.DataFrame):
            self._source = EagerSource(frame)
        elif isinstance(frame, pl.LazyFrame):
            self._source = LazySource(frame)
        elif isinstance(frame, pd.DataFrame):
            self._source = PandasSource(frame)
        else:
            raise RocError(
                f"Roc takes a polars DataFrame or LazyFrame, or a pandas DataFrame, not {type(frame).__name__}."
            )

    def _quietly(self) -> Self:
        """The same verbs without warnings, for the later steps of a call that has warned already."""
        quiet = copy(self)
        quiet._warns = False
        return quiet

    def _run(self, verb: str, data: Data, progress: bool | None, work: Callable[[Job], Sequence[Rows]]) -> FrameT:
        check_choice("progress", progress, (None, True, False))
        site = CallSite.here()

        def compute(inputs: Inputs) -> Result:
            has_rows = any(map(len, inputs["truth"]))
            with (
                undefined_as_nan(),
                closing(Progress(verb, len(inputs["score"]), has_rows and progress)) as bar,
            ):
                job = Job(Cohort(inputs, data), bar)
                parts = work(job)
                bar.reach(len(inputs["score"]))
            keys = [key.name for key in inputs["by"]]
            result = assemble(parts, keys, job.cohort.key_rows(), len(job.cohort.scores))
            for message in job.warnings(data) if self._warns else ():
                site.warn(message)
            return result

        frame: FrameT = self._source.run(roles_of(data), compute)
        return frame
