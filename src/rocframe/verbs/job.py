"""One run of a verb, and how its work is shared out: by batches of groups, and by models."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.observations import Observations
from rocframe.engines.interface import Batch, Cohort
from rocframe.errors import counted
from rocframe.frames.model import Model
from rocframe.frames.result import Result, Rows, assemble, join
from rocframe.inference.infer import Contrast, Quantity, infer
from rocframe.language import Note, worded
from rocframe.options import Data, Inference, check_table_size
from rocframe.progress import Steps
from rocframe.verbs import notes

R = TypeVar("R")


class Job:
    """A verb's input, its progress, and what it has to warn about. Each share of its work is a job too."""

    def __init__(
        self, cohort: Cohort, advance: Callable[[float], None], batch: Batch | None = None, steps: int | None = None
    ) -> None:
        """`advance` is told of each share of this job as it is done."""
        self.cohort, self._batch = cohort, batch
        self.progress = Steps(steps or sum(map(len, cohort.horizons.values())), advance)
        """With a step for each model."""
        self._remarks: notes.Remarks = {}
        self._rows_each = 1

    def expect(self, rows_each: int, rows_are: str) -> None:
        """Declare how many rows each group will give for one model, for the limit and for the size of batches."""
        check_table_size(len(self.cohort), rows_each, rows_are)
        self._rows_each = rows_each

    @property
    def batch(self) -> Batch:
        """The rows at hand: all, unless the work has been shared out."""
        if self._batch is None:
            self._batch = self.cohort.batch()
        return self._batch

    def models(self, *, on_shared_rows: bool = False, counts_progress: bool = True) -> Iterator[Model]:
        """Each score at each of its horizons, on its own complete rows or on those complete for all."""
        scores, horizons, done = self.cohort.scores, self.cohort.horizons, 0
        for score in scores:
            for model in self.batch.models(score, scores if on_shared_rows else [score], horizons[score.name]):
                yield model
                del model
                done += counts_progress
                self.progress.reach(done)

    def over_batches(self, work: Callable[[Job], R], *, is_light: bool = False) -> list[R]:
        """`work` for each batch of groups. Small batches run side by side, and a large one has all the threads.

        For `is_light`, see `Cohort.places`.
        """
        places = self.cohort.places(self._rows_each, is_light)
        if len(places) == 1:
            return [work(self)]
        total = sum(rows for _, rows in places)

        def run(item: tuple[slice, int]) -> tuple[R, notes.Remarks]:
            job = Job(self.cohort, partial(self.progress.advance_by_share, item[1] / total), self.cohort.batch(item[0]))
            outcome = work(job)
            job.progress.finish()
            return outcome, job._remarks

        is_large = [rows > 4 * parallel.block() or len(places) < parallel.threads() for _, rows in places]
        outcomes, remarks = zip(*parallel.each_by_size(run, places, is_large), strict=True)
        for (place, _), own in zip(places, remarks, strict=True):
            for remark, groups in own.items():
                self._remarks.setdefault(remark, np.zeros(places[-1][0].stop, bool))[place] |= groups
        return list(outcomes)

    def in_batches(self, work: Callable[[Job], list[Rows]], *, is_light: bool = False) -> Result:
        return join(self.over_batches(lambda job: job.result(work(job)), is_light=is_light))

    def each_model(self, work: Callable[[Job, Model], Rows], *, is_light: bool = False) -> Result:
        return self.in_batches(lambda job: job.over_models(work), is_light=is_light)

    def over_models(self, work: Callable[[Job, Model], R]) -> list[R]:
        """`work` for each model. Those too small to share out among threads run side by side."""
        if self.progress.steps == 1:
            return [work(self, model) for model in self.models()]
        is_middling = parallel.block() // 8 < self.batch.height <= 4 * parallel.block()
        # Further horizons bring no further columns to justify the memory.
        at_once = parallel.threads() if is_middling and len(self.cohort.scores) > 1 else 1

        def run(model: Model) -> tuple[R, notes.Remarks]:
            job = Job(self.cohort, self.progress.advance, self.batch, steps=1)
            outcome = work(job, model)
            job.progress.finish()
            return outcome, job._remarks

        models, outcomes = self.models(counts_progress=False), []
        while some := list(islice(models, at_once)):
            for outcome, remarks in parallel.each_by_size(run, some, [len(some) < at_once] * len(some)):
                outcomes.append(outcome)
                self.remark(remarks)
            del some
        return outcomes

    def result(self, parts: list[Rows]) -> Result:
        keys = [key.name for key in self.cohort.inputs["by"]]
        return assemble(parts, keys, self.cohort.key_rows(self.batch.place), len(self.cohort.scores))

    def infer(
        self, contrast: Contrast, rows: Observations, inference: Inference, steps: float = 1
    ) -> Iterator[Quantity]:
        """A bootstrap makes up `steps` of the progress bar, where each model makes up 1."""
        if inference.resamples:
            self.cohort.allow("resampling")
        return infer(contrast, rows, inference, lambda done: self.progress.advance(done * steps), self.batch.stacking)

    def remark(self, remarks: Mapping[Note, Array]) -> None:
        """Record what is true of some groups, where the result has no `note` column to say it in."""
        notes.add(self._remarks, remarks)

    def warnings(self, data: Data) -> Iterator[str]:
        if data.missing == "warn" and (gaps := self.cohort.describe_missing()):
            yield f"{gaps} Those rows were left out. Pass missing='drop' to do so without this warning."
        if self._remarks:
            remarks = (
                worded(remark) + f" (in {counted(int(np.count_nonzero(groups)), 'group')})" * (len(groups) > 1)
                for remark, groups in self._remarks.items()
            )
            yield f"Part of the result is null or unreliable: {'; '.join(remarks)}."
