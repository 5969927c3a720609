"""`prevalence=`: figures for a population in which the outcome is more or less common than in the sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from rocframe.frames.model import Model
from rocframe.frames.result import Result, Rows, length
from rocframe.metrics.prevalence import reweighted
from rocframe.options import Data, Numbers, as_list, check_fraction, check_how_many, refuse
from rocframe.verbs import notes
from rocframe.verbs.job import Job
from rocframe.verbs.operating_points import is_several


@dataclass(frozen=True)
class Prevalences:
    values: Sequence[float | None]
    """Just None, for the sample's own."""
    is_shown: bool
    """Whether they came as a list, and so have a column in the result."""

    @staticmethod
    def of(given: Numbers | None, data: Data) -> "Prevalences":
        if given is None:
            return Prevalences([None], False)
        refuse(data.timing is not None, "prevalence with time")
        check_how_many("values in prevalence=", len(as_list(given)))
        for each in as_list(given) or [given]:
            check_fraction("prevalence", each)
        return Prevalences(list(dict.fromkeys(map(float, as_list(given)))), is_several(given))

    def labelled(self, rows: Rows, prevalence: float | None) -> Rows:
        if not self.is_shown or "prevalence" in rows.columns:
            return rows
        column = np.full(length(next(iter(rows.columns.values()))), prevalence)
        return replace(rows, columns={"prevalence": column, **rows.columns})

    def each_model(self, job: Job, work: Callable[[float | None, Job, Model], Rows], is_light: bool = False) -> Result:
        """`work` for each model at each prevalence."""

        def of_model(job: Job, model: Model) -> list[Rows]:
            return [self.labelled(work(each, job, model), each) for each in self.values]

        return job.in_batches(lambda job: list(chain.from_iterable(job.over_models(of_model))), is_light=is_light)


def in_population(job: Job, model: Model, prevalence: float | None) -> Model:
    """The model with its classes weighted to a prevalence. Groups that lack a class are left without rows."""
    if prevalence is None:
        return model
    job.remark(notes.absent_classes(model, model.sample.class_moments()[0]))
    return replace(model, sample=reweighted(model.sample, prevalence))
