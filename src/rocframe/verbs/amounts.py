"""Reading the amounts that belong to the rows of one class: what a fraud is worth, or what an error costs."""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.errors import RocError, counted, listed
from rocframe.frames.model import Model
from rocframe.frames.values import as_numbers, to_values
from rocframe.verbs.job import Job


def amounts(job: Job, model: Model, role: str, of_positives: bool) -> Array:
    """The column `role` in a model's rows of one class, and 1 in the others, where it may hold anything."""
    columns = job.cohort.inputs[role]
    if len(columns) != 1:
        raise RocError(f"{role}= takes one column, but got {listed(each.name for each in columns) or 'none'}.")
    values, kind = to_values(as_numbers(columns[0], role)), "positive" if of_positives else "negative"
    array = values.array.astype(float) if values.missing is None else np.where(values.missing, np.nan, values.array)
    own = np.where(model.sample.positive == of_positives, job.batch.values_in(model, array.astype(float)), 1)
    if lacking := int(np.count_nonzero(np.isnan(own))):
        raise RocError(
            f"Column {columns[0].name!r} ({role}=) is missing in {counted(lacking, f'{kind} row')}. "
            "Fill them in, or leave those rows out."
        )
    if (is_wrong := (own < 0) | (own > 1e100)).any():
        raise RocError(
            f"Column {columns[0].name!r} ({role}=) has negative or infinite amounts in {kind} rows: "
            f"{listed(np.unique(own[is_wrong]).tolist())}. Correct or remove those rows."
        )
    return own
