"""What `pooled` and `compare` share: the groups of `over=`, and how their figures are put together."""

import re
from collections.abc import Mapping
from typing import get_args

import numpy as np

from rocframe.core.arrays import Array
from rocframe.engines.interface import Cohort
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn
from rocframe.frames.roles import STACKING
from rocframe.language import Note
from rocframe.options import Data, Inference, Pooling, check_choice, refuse
from rocframe.verbs import notes
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice

_FOLDS = (
    "folds, which share their training rows",
    "Use df.roc.design(fold={name!r}), with repeat= for a repeated cross-validation, and call the verb on that",
)
_REPEATS = (
    "repeats, which hold the same people",
    "Use df.roc.design(fold=..., repeat={name!r}), and call the verb on that",
)
_IMPUTATIONS = (
    "imputations, which hold the same people",
    "Use df.roc.design(imputation={name!r}), and call the verb on that",
)
_READERS = ("readers, who rate the same cases", "Pass the column of the cases as cluster= too")
_DEPENDENT = {
    **dict.fromkeys(("repeat", "rep", "resample"), _REPEATS),
    **dict.fromkeys(("fold", "kfold", "cv"), _FOLDS),
    **dict.fromkeys(("imputation", "imp"), _IMPUTATIONS),
    **dict.fromkeys(("reader", "rater"), _READERS),
}


def check_pooling(method: Pooling, data: Data, inference: Inference) -> None:
    check_choice("method", method, get_args(Pooling))
    refuse(inference.ci == "delong", "delong", "a pooled figure")
    refuse(inference.resamples and method not in ("mean", "rows"), "resampled pooling", method)
    refuse(
        inference.resamples and (data.cluster is not None or data.design.strata is not None), "resampled shared units"
    )


def needs_own_variances(method: Pooling, data: Data) -> bool:
    """Otherwise the interval comes from the spread between the groups alone, and any metric has one."""
    return method not in ("mean", "rows") or data.cluster is not None or data.design.strata is not None


def check_variances(choice: MetricChoice, method: Pooling) -> None:
    if method == "random_effects" and not choice.has_closed_form:
        raise RocError(
            f"Random effects weigh each site by its variance, for which {choice.name!r} has no closed form. "
            "Use method='mean'."
        )


def refuse_dependent_groups(cohort: Cohort) -> None:
    """`over=` takes its groups to be independent, so refuse a column whose name says that they are not."""
    for column in cohort.inputs["over"]:
        for role in ("fold", *STACKING):
            if any(key.name == column.name for key in cohort.inputs.get(role, ())):
                raise RocError(
                    f"{column.name!r} is the design's {role}=, which every verb allows for already. Leave over= out, "
                    "and use auc() or summary() in the place of pooled()."
                )
        words = {
            word.lower().removesuffix("s").removesuffix("id")
            for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column.name)
        }
        for kind in (kind for word, kind in _DEPENDENT.items() if word in words):
            if kind is not _READERS or not cohort.inputs["cluster"]:
                raise RocError(
                    f"over= takes its groups to be independent, but {column.name!r} sounds like {kind[0]}. "
                    f"{kind[1].format(name=column.name)}. If the groups are independent after all, rename the column."
                )


def pooling_columns(
    job: Job, model: Model, n_pooled: Array, method: Pooling, inference: Inference, remarks: Mapping[Note, Array]
) -> dict[str, ResultColumn]:
    """The closing columns over the users or sites of each group, of which `n_pooled` had a figure."""
    outer, closing = job.batch.outer, notes.closing_columns(model, {})
    counts: dict[str, ResultColumn] = {
        name: outer.sum(each) for name, each in closing.items() if isinstance(each, np.ndarray)
    }
    left_out = (outer.sizes - n_pooled) * (n_pooled > 0)
    said: notes.Remarks = {("groups_left_out", each): left_out == each for each in set(left_out.tolist()) - {0}}
    said["all_groups_undefined"] = n_pooled == 0
    said["one_group"] = (n_pooled == 1) & (inference.ci is not None and method != "positives")
    said |= notes.too_few("few_groups_to_resample", n_pooled * inference.resamples, 2)
    if "n_clusters" in counts and (clusters := model.sample.merged(outer).clusters):  # groups may share a cluster
        counts["n_clusters"] = clusters.groups.sizes
    else:
        most, least = (outer.reduce(end, model.class_rows, 0) for end in (np.maximum, np.minimum))
        said["equal_class_counts"] = (most == least).all(axis=0) & (n_pooled > 1)
    return counts | {"note": notes.text({**said, **remarks}, len(outer))}
