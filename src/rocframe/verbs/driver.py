"""The one driver: read the columns, run a verb's work on each model, and build the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import copy
from functools import partial
from itertools import chain, islice
from typing import Any, Generic, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import polars as pl

from rocframe.errors import CallSite, RocError, counted
from rocframe.frames.cohort import Cohort, roles_of
from rocframe.frames.model import Model
from rocframe.frames.pandas_source import PandasSource
from rocframe.frames.polars_source import EagerSource, LazySource
from rocframe.frames.result import Result, Rows, assemble
from rocframe.frames.source import Inputs, Roles, Runner, Source
from rocframe.options import Data, Inference, check_choice
from rocframe.progress import Progress
from rocframe.stats import parallel
from rocframe.stats.arrays import Array, undefined_as_nan
from rocframe.stats.bootstrap import Bootstrap
from rocframe.verbs import notes

R = TypeVar("R")
FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame, pd.DataFrame)


class Job:
    """One run of a verb: its input, its progress, and what it has to warn about."""

    def __init__(self, cohort: Cohort, verb: str, show_progress: bool | None) -> None:
        self.cohort = cohort
        self._steps = sum(map(len, cohort.horizons.values()))
        self.progress = Progress(verb, self._steps, len(cohort) > 0 and show_progress)
        self._remarks: dict[str, Array] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        with undefined_as_nan(), closing(self.progress):
            yield
            self.progress.reach(self._steps)

    def models(self, *, on_shared_rows: bool = False, counts_progress: bool = True) -> Iterator[Model]:
        """Each score at each of its horizons, on its own complete rows or on those complete for all."""
        scores = self.cohort.scores
        models = (model for each in scores for model in self.cohort.models(each, scores if on_shared_rows else [each]))
        for done, model in enumerate(models):
            if counts_progress:
                self.progress.reach(done)
            yield model

    def bootstrap(self, inference: Inference, steps: float = 1) -> Bootstrap:
        """`steps` is how much of the progress bar it makes up, where each model makes up 1."""
        self.cohort.allow("resampling")
        return Bootstrap(
            inference.ci == "bca", inference.n_boot, inference.seed, lambda done: self.progress.advance(done * steps)
        )

    def remark(self, remarks: Mapping[str, Array]) -> None:
        """Record what is true of some groups, where the result has no `note` column to say it in."""
        notes.add(self._remarks, remarks)

    def warnings(self, data: Data) -> Iterator[str]:
        if data.missing == "warn" and (gaps := self.cohort.describe_missing()):
            yield f"{gaps} Those rows were left out. Pass missing='drop' to do so without this warning."
        if self._remarks:
            remarks = (
                remark if len(groups) == 1 else f"{remark} (in {counted(int(np.count_nonzero(groups)), 'group')})"
                for remark, groups in self._remarks.items()
            )
            yield f"Part of the result is null or unreliable: {'; '.join(remarks)}."


def source_of(frame: object) -> Source:
    if isinstance(frame, pl.DataFrame):
        return EagerSource(frame)
    if isinstance(frame, pl.LazyFrame):
        return LazySource(frame)
    if isinstance(frame, pd.DataFrame):
        return PandasSource(frame)
    raise RocError(f"Expected a polars DataFrame or LazyFrame, or a pandas DataFrame, not {type(frame).__name__}.")


Work: TypeAlias = Callable[[Job], Sequence[Rows]]


def each_model(work: Callable[[Job, Model], Rows], *, is_quick: bool = False) -> Work:
    """`is_quick` promises work with no loop of its own. Models too small to share out then run side by side."""

    def run(job: Job) -> list[Rows]:
        models, rows = job.models(), len(job.cohort.inputs["truth"][0])
        at_once = parallel.threads() if is_quick and parallel.block() // 4 < rows <= 4 * parallel.block() else 1
        batches = iter(lambda: list(islice(models, at_once)), [])
        return list(chain.from_iterable(map(partial(parallel.each, partial(work, job)), batches)))

    return run


class Verbs(Generic[FrameT]):
    def __init__(self, frame: FrameT) -> None:
        self._source = source_of(frame)
        self._runs_on: Runner = self._source
        self._warns = True

    def _quietly(self) -> Self:
        """The same verbs without warnings, for the later steps of a call that has warned already."""
        quiet = copy(self)
        quiet._warns = False
        return quiet

    def _on(self, runner: Runner) -> Self:
        other = copy(self)
        other._runs_on = runner
        return other

    def _run(
        self,
        verb: str,
        data: Data,
        progress: bool | None,
        work: Work,
        more_roles: Roles | None = None,
        read: Callable[[Inputs, Data], Cohort] = Cohort,
    ) -> FrameT:
        finish = self._finisher(verb, data, progress, work)
        frame: FrameT = self._runs_on.run(
            {**roles_of(data), **(more_roles or {})}, lambda inputs: finish(read(inputs, data))
        )
        return frame

    def _finisher(self, verb: str, data: Data, progress: bool | None, work: Work) -> Callable[[Cohort], Result]:
        run = self._runner(verb, data, progress)

        def finish(cohort: Cohort) -> Result:
            keys = [key.name for key in cohort.inputs["by"]]
            return assemble(run(cohort, work), keys, cohort.key_rows(), len(cohort.scores))

        return finish

    def _runner(self, verb: str, data: Data, progress: bool | None) -> Callable[[Cohort, Callable[[Job], Any]], Any]:
        """Made at the call, and run when the rows are there."""
        check_choice("progress", progress, (None, True, False))
        site = CallSite.here()

        def run(cohort: Cohort, work: Callable[[Job], R]) -> R:
            job = Job(cohort, verb, progress)
            with job.running():
                outcome = work(job)
            for message in job.warnings(data) if self._warns else ():
                site.warn(message)
            return outcome

        return run
