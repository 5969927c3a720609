"""Outcomes with several classes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.engines.interface import Cohort
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError, listed
from rocframe.frames.labels import read_classes
from rocframe.frames.model import Model
from rocframe.frames.result import Rows, Thresholds
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs
from rocframe.inference.infer import Quantity
from rocframe.inference.single import Each
from rocframe.language import Note
from rocframe.metrics import auc, curve, mean_curve
from rocframe.metrics.multiclass import Average, AverageAuc, Classes
from rocframe.options import (
    Ci,
    Column,
    Columns,
    Data,
    Directions,
    Inference,
    Missing,
    check_choice,
    check_whole,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs, in_batches
from rocframe.verbs.estimates import LIMITS, estimate, interval_columns
from rocframe.verbs.job import Job

MAX_CLASSES = 1000


class MulticlassVerbs(Verbs[FrameT]):
    def multiclass_auc(
        self,
        truth: Column,
        scores: Mapping[Any, Column],
        *,
        average: Average | None = "macro",
        by: Columns = None,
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
        """The AUC for several classes, on the rows that have all their scores.

        Args:
            scores: A mapping from each label to its score column.
            average: `None` gives each class against the rest. `"macro"` is their mean, and `"weighted"` their
                mean by class size. `"micro"` pools every row's scores for all classes. `"ovo"` is Hand and Till's
                mean over pairs of classes. A class that a group lacks is left out, with a note.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            `model` (the kind of average; `"ovr"` for single classes), `label` (null for an average),
            `auc, se, ci_low, ci_high`, then `n_pos, n_neg` (for an average, summed over the classes),
            `n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"y": ["a", "b", "c"], "pa": [3, 2, 1], "pb": [1, 3, 2], "pc": [3, 1, 2]})
            >>> df.roc.multiclass_auc("y", {"a": "pa", "b": "pb", "c": "pc"}, average=None)["auc"].to_list()
            [1.0, 1.0, 0.5]
        """
        data = Data.of(locals() | {"score": _columns(scores)})
        inference, labels = Inference.of(locals()), list(map(str, scores))
        check_choice("average", average, (None, *get_args(Average)))
        refuse(inference.ci == "delong", "delong", "several classes")

        def work(job: Job) -> list[Rows]:
            classes, models = _classes(job)
            if average is not None:
                return [_average(job, classes, models, labels, average, inference)]
            return each_auc(job, labels, models, inference)

        return self._run("multiclass_auc", data, progress, in_batches(work), read=partial(_read, list(scores)))

    def multiclass_curve(
        self,
        truth: Column,
        scores: Mapping[Any, Column],
        *,
        max_points: int | None = None,
        by: Columns = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        progress: bool | None = None,
    ) -> FrameT:
        """The ROC curve of each class against the rest, then the macro and the micro curve.

        The area under each is the AUC of that name. The arguments are those of `multiclass_auc` and of `curve`.

        Returns:
            `model` (`"ovr"`, `"macro"` or `"micro"`), `label` (null for an average), `threshold` (null on the macro
            curve, which averages the classes' at each false positive rate), `fpr, tpr`.

        Examples:
            >>> df = pl.DataFrame({"y": ["a", "b"], "pa": [2, 1], "pb": [1, 2]})
            >>> df.roc.multiclass_curve("y", {"a": "pa", "b": "pb"}).filter(model="macro").select("fpr", "tpr").rows()
            [(0.0, 0.0), (0.0, 1.0), (1.0, 1.0)]
        """
        data = Data.of(locals() | {"score": _columns(scores)})
        if max_points is not None:
            check_whole("max_points", max_points, 2)
        work = partial(_curves, list(map(str, scores)), max_points)
        return self._run("multiclass_curve", data, progress, in_batches(work), read=partial(_read, list(scores)))


def _columns(scores: Mapping[Any, Column]) -> list[Column]:
    if not isinstance(scores, Mapping) or not 2 <= len(scores) <= MAX_CLASSES:
        raise RocError(
            f"The scores are a mapping from each of 2 to {MAX_CLASSES:,} labels to its column, "
            "such as {'cat': 'p_cat', 'dog': 'p_dog', 'fox': 'p_fox'}."
        )
    return list(scores.values())


def _read(labels: list[Hashable], inputs: Inputs, data: Data) -> Cohort:
    if len(inputs["score"]) != len(labels):
        raise RocError("Each label takes one score column, but an expression among them selects several or none.")
    return MemoryCohort(inputs, data, read_truth=lambda column: read_classes(column, labels))


def _classes(job: Job) -> tuple[Classes, list[Model]]:
    """The rows, and each class against the rest."""
    models = list(job.models(on_shared_rows=True, counts_progress=False))
    sample = models[0].sample
    classes = Classes(sample, sample.positive, [model.sample.score for model in models])
    rows = models[0].per_data_set(classes.sums(sample.counts).astype(np.int64))
    return classes, [
        replace(
            model, sample=classes.against_rest(code), class_rows=np.array([rows[code], rows.sum(axis=0) - rows[code]])
        )
        for code, model in enumerate(models)
    ]


def require_one_scale(scores: Sequence[Score]) -> None:
    if len({(score.lower, score.dtype.is_float() or score.dtype) for score in scores}) > 1:
        raise RocError(
            "The micro average pools the classes' scores, so they need one direction and one type. Convert them."
        )


def auc_rows(kind: str, label: str | None, found: Quantity, model: Model, remarks: Mapping[Note, Array]) -> Rows:
    columns = {
        "label": Text.constant(label, len(found.value)),
        "auc": found.value,
        **interval_columns(found, "se", *LIMITS),
    }
    return Rows(kind, columns | notes.closing_columns(model, remarks))


def each_auc(job: Job, labels: list[str], models: list[Model], inference: Inference) -> list[Rows]:
    figures = (estimate(job, model, auc.Auc(), inference) for model in models)
    return [
        auc_rows("ovr", label, found, model, found.remarks)
        for label, found, model in zip(labels, figures, models, strict=True)
    ]


def left_out(note: str, labels: list[str], is_out: Array) -> notes.Remarks:
    """A note that names the labels left out of each group's average."""
    patterns, codes = np.unique(is_out, axis=1, return_inverse=True)
    return {
        (note, listed(np.array(labels)[each].tolist())): codes.ravel() == code
        for code, each in enumerate(patterns.T)
        if each.any()
    }


def _average(
    job: Job, classes: Classes, models: list[Model], labels: list[str], average: Average, inference: Inference
) -> Rows:
    if average == "micro":
        require_one_scale(job.cohort.scores)
    (found,) = job.infer(
        Each([AverageAuc(average, len(labels))]), InMemory(classes.as_sample()), inference, len(models)
    )
    rows = np.array([model.class_rows for model in models])
    absent = rows[:, 0] == 0
    remarks = left_out("classes_left_out", labels, absent & (average != "micro"))
    smallest = replace(models[0], class_rows=np.array([np.where(absent, rows[:, 1], rows[:, 0]).min(axis=0)] * 2))
    remarks |= {"one_class": np.isnan(found.value), **notes.of_resampling(smallest, inference)}
    totals = replace(models[0], class_rows=(rows * ~absent[:, None] if average != "micro" else rows).sum(axis=0))
    return auc_rows(average, None, found, totals, remarks)


def _curves(labels: list[str], max_points: int | None, job: Job) -> list[Rows]:
    require_one_scale(job.cohort.scores)
    classes, models = _classes(job)

    count = len(job.batch)

    def rows(kind: str, label: str | None, thresholds: Thresholds, fpr: Array, tpr: Array, groups: Segments) -> Rows:
        return Rows(
            kind, {"label": Text.constant(label, len(fpr)), "threshold": thresholds, "fpr": fpr, "tpr": tpr}, groups
        )

    def averaged(kind: str, label: str | None, parts: list[mean_curve.Curves]) -> Rows:
        fpr, tpr, groups = mean_curve.mean_curve(parts, count)
        fpr, tpr, groups = mean_curve.thinned(fpr, tpr, (fpr + tpr) / 2, groups, max_points)
        return rows(kind, label, models[0].no_thresholds(len(fpr)), fpr, tpr, groups)

    def of_sample(kind: str, label: str | None, model: Model, sample: Sample) -> Rows:
        job.remark({("class_without_curve", label): ~sample.class_moments()[0].all(axis=0) & (label is not None)})
        if job.batch.stacking:
            return averaged(kind, label, mean_curve.of_design(sample)[0])
        points = curve.points(Ranking(sample), max_points, corners=True)
        thresholds = Thresholds(model.score.thresholds(points.thresholds, points.groups.starts))
        return rows(kind, label, thresholds, points.rate(points.fp), points.rate(points.tp), points.groups)

    present = classes.weights() > 0
    shares = np.where(present.sum(axis=0) > 1, present / present.sum(axis=0), 0)
    of_classes = [
        replace(part, shares=part.shares * share[part.owners])
        for model, share in zip(models, shares, strict=True)
        for part in mean_curve.of_design(model.sample)[0]
    ]
    return [
        *(of_sample("ovr", label, model, model.sample) for label, model in zip(labels, models, strict=True)),
        averaged("macro", None, of_classes),
        of_sample("micro", None, models[0], classes.stacked()),
    ]
