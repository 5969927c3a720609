"""Rows that have several labels."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np
import polars as pl

from rocframe.core.observations import InMemory
from rocframe.engines.interface import Cohort
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError
from rocframe.frames.labels import read_outcome
from rocframe.frames.model import Model
from rocframe.frames.result import Rows
from rocframe.frames.source import Inputs
from rocframe.inference.single import Each
from rocframe.metrics.multilabel import Average, LabelsAuc, with_labels
from rocframe.options import (
    Ci,
    Column,
    Columns,
    Data,
    Directions,
    Inference,
    Labels,
    Missing,
    check_choice,
    for_each_score,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs, in_batches
from rocframe.verbs.job import Job
from rocframe.verbs.multiclass import MAX_CLASSES, auc_rows, each_auc, left_out, require_one_scale


class MultilabelVerbs(Verbs[FrameT]):
    def multilabel_auc(
        self,
        scores: Mapping[Any, Column],
        *,
        average: Average | None = "macro",
        by: Columns = None,
        positive: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        ci: Ci = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The AUC for rows that may each have several labels, on the rows that are complete for all of them.

        Args:
            scores: A mapping from each label's outcome column to its score column.
            average: `None` gives each label's own AUC. `"macro"` is their mean, and `"weighted"` their mean by number
                of positives. `"micro"` pools every row's scores for all labels. A label that a group has in all its
                rows or in none is left out of a mean, with a note.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            The columns of `multiclass_auc`, with the outcome column's name as `label`.

        Examples:
            >>> df = pl.DataFrame({"cough": [1, 1, 0], "fever": [1, 0, 0], "p": [3, 2, 1], "q": [2, 3, 1]})
            >>> df.roc.multilabel_auc({"cough": "p", "fever": "q"})["auc"].item()
            0.75
        """
        if not isinstance(scores, Mapping) or not 1 <= len(scores) <= MAX_CLASSES:
            raise RocError(
                f"The scores are a mapping from each of up to {MAX_CLASSES:,} outcome columns to its score column, "
                "such as {'cough': 'p_cough', 'fever': 'p_fever'}."
            )
        data, inference = (
            Data.of(locals() | {"truth": list(scores), "score": list(scores.values())}),
            Inference.of(locals()),
        )
        check_choice("average", average, (None, *get_args(Average)))
        refuse(inference.ci == "delong", "delong", "several labels")
        return self._run("multilabel_auc", data, progress, in_batches(partial(_rows, average, inference)), read=_read)


def _read(inputs: Inputs, data: Data) -> Cohort:
    """The outcomes are read as further scores, so that a row is left out if it lacks any."""
    if len(inputs["score"]) != len(inputs["truth"]):
        raise RocError("Each label takes one score column, but an expression among them selects several or none.")
    truths = []
    for column in inputs["truth"]:
        outcome = read_outcome(column, data.positive, None)
        truth = pl.Series(column.name, outcome.codes)
        truths.append(truth if outcome.missing is None else truth.scatter(np.flatnonzero(outcome.missing), None))
    names = [column.name for column in inputs["score"]]
    ways: dict[str, Any] = dict(zip(names, for_each_score("direction", data.direction, names, "higher"), strict=True))
    columns = {**inputs, "truth": truths[:1], "score": [*inputs["score"], *truths]}
    return MemoryCohort(columns, replace(data, positive=None, direction=ways))


def _labelled(model: Model, truth: Model) -> Model:
    sample = replace(model.sample, positive=truth.sample.score > 0)
    return replace(model, sample=sample, class_rows=model.per_data_set(sample.class_rows()))


def _rows(average: Average | None, inference: Inference, job: Job) -> list[Rows]:
    everything = list(job.models(on_shared_rows=True, counts_progress=False))
    count = len(everything) // 2
    models = list(map(_labelled, everything[:count], everything[count:]))
    labels = [each.score.name for each in everything[count:]]
    if average is None:
        return each_auc(job, labels, models, inference)
    if average == "micro":
        require_one_scale(job.cohort.scores[:count])
    rows = InMemory(with_labels([each.sample for each in models]))
    (found,) = job.infer(Each([LabelsAuc(average, count)]), rows, inference, len(everything))
    class_rows = np.array([each.class_rows for each in models])
    is_out = np.asarray(~class_rows.all(axis=1) & (average != "micro"))
    smallest = np.where(is_out, class_rows.sum(axis=1), class_rows.min(axis=1)).min(axis=0)
    remarks = {
        **left_out("labels_left_out", labels, is_out),
        "one_class": np.isnan(found.value),
        **notes.of_resampling(replace(models[0], class_rows=np.array([smallest] * 2)), inference),
    }
    totals = replace(models[0], class_rows=(class_rows * ~is_out[:, None]).sum(axis=0))
    return [auc_rows(average, None, found, totals, remarks)]
