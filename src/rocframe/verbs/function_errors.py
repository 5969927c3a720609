"""Naming the group on which a user's metric function failed."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.variables import Variable
from rocframe.metrics.user_function import FunctionError
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice

_GROUP = "group"


@contextmanager
def naming_groups(
    job: Job, model: Model, choices: Sequence[MetricChoice], variables: Sequence[Variable] = ()
) -> Iterator[Model]:
    """It gives the model to work on. If a metric is a function, its rows carry their group and their levels."""
    if all(each.known_as for each in choices):
        yield model
        return
    job.cohort.allow("functions")
    groups = model.sample.groups
    levels: dict[Hashable, Array] = {(_GROUP, each.name): job.batch.values_in(model, each.codes) for each in variables}
    try:
        yield replace(model, sample=model.sample.with_columns({_GROUP: groups.owners(), **levels}))
    except FunctionError as error:
        row = int(job.batch.rows_of(model)[groups.starts[error.columns[_GROUP][0]]])
        keys = [f"{key.name}={key[row]!r}" for role in ("by", "over") for key in job.cohort.inputs.get(role, ())]
        for variable in variables:
            if len(codes := np.unique(error.columns[_GROUP, variable.name])) == 1:
                keys.append(f"{variable.name}={variable.levels[codes[0]]!r}")
        where = f"the group {', '.join(keys)}" if keys else "all the rows"
        raise RocError(
            f"On {where}, the metric function {error.name!r} {error.problem} It is called as "
            "f(y_true, y_score, sample_weight=), and must return one number, or NaN where it is undefined."
        ) from error.__cause__
