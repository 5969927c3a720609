"""From what inference found to the columns of a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn
from rocframe.inference.infer import Quantity
from rocframe.inference.single import Each
from rocframe.inference.statistic import Statistic
from rocframe.language import Note
from rocframe.options import Inference
from rocframe.verbs import notes
from rocframe.verbs.job import Job

LIMITS = ("ci_low", "ci_high")


def interval_columns(found: Quantity, *names: str) -> dict[str, ResultColumn]:
    """Those of `se, ci_low, ci_high, ci_method, p_value` that are named, if there is an interval."""
    if (interval := found.interval) is None:
        return {}
    columns: dict[str, ResultColumn] = {
        "se": np.where(np.isinf(interval.se), np.nan, interval.se),
        "ci_low": interval.low,
        "ci_high": interval.high,
        "ci_method": interval.method,
        "p_value": interval.p_value,
    }
    return {name: columns[name] for name in names}


def explained(found: Quantity, model: Model, inference: Inference) -> Mapping[Note, Array]:
    """All that needs saying about a figure: absent classes, its own remarks, and a bootstrap on too few rows."""
    return {
        **notes.absent_classes(model, found.class_weights),
        **found.remarks,
        **notes.of_resampling(model, inference),
    }


def estimates(
    job: Job, model: Model, statistics: Sequence[Statistic], inference: Inference, null: float | None = None
) -> list[Quantity]:
    """Each statistic of one model, with its interval and all its remarks."""
    found = job.infer(Each(statistics, null), model, inference)
    return [replace(each, remarks=own) if (own := explained(each, model, inference)) else each for each in found]


def estimate(job: Job, model: Model, statistic: Statistic, inference: Inference, null: float | None = None) -> Quantity:
    return estimates(job, model, [statistic], inference, null)[0]
