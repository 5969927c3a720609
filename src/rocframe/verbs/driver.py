"""The one driver: read the columns, run a verb's work on each model, and build the result."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from copy import copy
from typing import Any, Generic, Self, TypeAlias, TypeVar

import pandas as pd
import polars as pl

from rocframe.arguments import PublicMethods
from rocframe.core.arrays import undefined_as_nan
from rocframe.engines.interface import Call, Cohort, Engine
from rocframe.engines.memory import MemoryEngine
from rocframe.errors import CallSite
from rocframe.frames.model import Model
from rocframe.frames.polars_source import LazySource
from rocframe.frames.result import Result, Rows
from rocframe.frames.roles import roles_of
from rocframe.frames.source import Inputs, Roles, Runner
from rocframe.frames.table_source import TableSource
from rocframe.options import NO_DESIGN, Data, check_choice
from rocframe.progress import Progress
from rocframe.verbs.job import Job

R = TypeVar("R")
FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame, pd.DataFrame)


Work: TypeAlias = Callable[[Job], Result]


def each_model(
    work: Callable[[Job, Model], Rows], table: tuple[int, str] | None = None, *, is_light: bool = False
) -> Work:
    """`table` is how many rows each group gives, and what they are."""

    def run(job: Job) -> Result:
        if table is not None:
            job.expect(*table)
        return job.each_model(work, is_light=is_light)

    return run


def in_batches(work: Callable[[Job], list[Rows]]) -> Work:
    return lambda job: job.in_batches(work)


class Verbs(PublicMethods, Generic[FrameT]):
    _warns = True
    _design = NO_DESIGN

    _engine: Engine

    def _quietly(self) -> Self:
        """The same verbs without warnings, for the later steps of a call that has warned already."""
        quiet = copy(self)
        quiet._warns = False
        return quiet

    def _on(self, runner: Runner) -> Self:
        other = copy(self)
        other._engine = MemoryEngine(self._engine.source("report"), runner)
        return other

    def _collected(self, roles: Roles) -> Self:
        """The same verbs on these columns, for which a query is scanned just once."""
        source = getattr(self._engine, "frame", None)
        return self._on(source.collected(roles)) if isinstance(source, LazySource | TableSource) else self

    def _run(
        self,
        verb: str,
        data: Data,
        progress: bool | None,
        work: Work,
        more_roles: Roles | None = None,
        read: Callable[[Inputs, Data], Cohort] | None = None,
        needs_only_order: bool = False,
    ) -> FrameT:
        data = data.under(self._design)
        run = self._runner(verb, data, progress)
        roles = {**roles_of(data), **(more_roles or {})}
        frame: FrameT = self._engine.run(
            Call(verb, data, roles, lambda cohort: run(cohort, work), read, needs_only_order)
        )
        return frame

    def _runner(self, verb: str, data: Data, progress: bool | None) -> Callable[[Cohort, Callable[[Job], Any]], Any]:
        """Made at the call, and run when the rows are there."""
        check_choice("progress", progress, (None, True, False))
        site = CallSite.here()

        def run(cohort: Cohort, work: Callable[[Job], R]) -> R:
            with undefined_as_nan(), closing(Progress(verb, len(cohort) > 0 and progress)) as bar:
                job: Job = Job(cohort, bar.advance)
                outcome = work(job)
                job.progress.finish()
            for message in (*job.warnings(data), cohort.describe_lookalikes()) if self._warns else ():
                if message:
                    site.warn(message)
            return outcome

        return run
