"""How well a score ranks, threshold by threshold: ROC and precision-recall curves."""

from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn, Rows, Thresholds
from rocframe.inference.design import Design
from rocframe.metrics import curve, mean_curve
from rocframe.metrics.band import Heights, ResampledBand
from rocframe.options import (
    Ci,
    Column,
    Columns,
    Controls,
    Data,
    Directions,
    Horizons,
    Inference,
    Labels,
    Missing,
    Numbers,
    as_grid,
    check_choice,
    check_numbers,
    check_whole,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs, each_model
from rocframe.verbs.estimates import estimate
from rocframe.verbs.job import Job
from rocframe.verbs.prevalences import Prevalences, in_population


class CurveVerbs(Verbs[FrameT]):
    def curve(
        self,
        truth: Column,
        score: Columns,
        *,
        max_points: int | None = None,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
        missing: Missing = "warn",
        progress: bool | None = None,
    ) -> FrameT:
        """The ROC curve. A row tests positive when `score >= threshold` (`<=` under `direction="lower"`).

        Args:
            max_points: Thin each longer curve to at most this many of its own points, evenly spaced
                along it and with both ends.
            cluster: Leaves out the rows that lack one, so that the curve has the rows of `auc`.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, the corner where nobody tests positive (null threshold) and then
            every distinct score: `threshold, fpr, tpr, tp, fp`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1], "s": [0.9, 0.8, 0.7]})
            >>> df.roc.curve("y", "s").select("threshold", "fpr", "tpr").rows()
            [(None, 0.0, 0.0), (0.9, 0.0, 0.5), (0.8, 1.0, 0.5), (0.7, 1.0, 1.0)]
        """
        data = Data.of(locals())
        if max_points is not None:
            check_whole("max_points", max_points, 2)

        def work(job: Job, model: Model) -> Rows:
            if job.batch.stacking:
                return _mean_roc(job, model, max_points)
            points, unit = _points(job, model, max_points), job.cohort.weight_unit * model.weight_unit
            scale = points.groups.broadcast(np.broadcast_to(unit, len(points.groups))) if np.any(unit != 1) else None
            columns: dict[str, ResultColumn] = {
                "threshold": Thresholds(model.score.thresholds(points.thresholds, points.groups.starts)),
                "fpr": points.rate(points.fp),
                "tpr": points.rate(points.tp),
                "tp": points.tp if scale is None else points.tp * scale,
                "fp": points.fp if scale is None else points.fp * scale,
            }
            return model.rows(columns, points.groups)

        return self._run("curve", data, progress, each_model(work))

    def pr_curve(
        self,
        truth: Column,
        score: Columns,
        *,
        max_points: int | None = None,
        prevalence: Numbers | None = None,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
        missing: Missing = "warn",
        progress: bool | None = None,
    ) -> FrameT:
        """The precision-recall curve.

        Args:
            prevalence: The outcome's frequency in the population, or a list of them, for data sampled by outcome.

        The other arguments are those of `curve`.

        Returns:
            For each group and model, every distinct score from the strictest: `threshold, recall, precision`.
            There is no row for testing nobody, where precision is undefined.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0], "s": [0.9, 0.8]})
            >>> df.roc.pr_curve("y", "s").select("threshold", "recall", "precision").rows()
            [(0.9, 1.0, 1.0), (0.8, 1.0, 0.5)]
        """
        data = Data.of(locals())
        if max_points is not None:
            check_whole("max_points", max_points, 2)

        def work(own: float | None, job: Job, model: Model) -> Rows:
            if job.batch.stacking:
                return _mean_pr(job, in_population(job, model, own), max_points)
            points = _points(job, model, max_points, corners=False)
            recall = points.rate(points.tp)
            tp, fp = (points.tp, points.fp) if own is None else (own * recall, (1 - own) * points.rate(points.fp))
            columns: dict[str, ResultColumn] = {
                "threshold": model.thresholds(points.thresholds, np.zeros(0, bool)),
                "recall": recall,
                "precision": tp / (tp + fp),
            }
            return model.rows(columns, points.groups)

        return self._run("pr_curve", data, progress, partial(Prevalences.of(prevalence, data).each_model, work=work))

    def curve_band(
        self,
        truth: Column,
        score: Columns,
        *,
        fpr: Numbers | None = None,
        simultaneous: bool = False,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
        missing: Missing = "warn",
        ci: Ci = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The ROC curve's height at given false positive rates, with a confidence band.

        Tied scores are interpolated. The band allows for the error in both rates, and so it starts at 0 where
        the sample could well have had no negative to the left.

        Args:
            fpr: The rates. By default 0, 0.01, ..., 1.
            simultaneous: Hold the whole curve at once, and not just each point by itself.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, by rising rate: `fpr, tpr, ci_low, ci_high`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.roc.curve_band("y", "s", fpr=[0.25, 0.5], ci=None).select("fpr", "tpr").rows()
            [(0.25, 0.5), (0.5, 1.0)]
        """
        data = Data.of(locals())
        inference = Inference.of(locals())
        refuse(inference.ci == "delong", "delong", "a band")
        check_choice("simultaneous", simultaneous, (False, True))
        if simultaneous and inference.ci == "bca":
            raise RocError("A simultaneous band has no BCa form. Use ci='auto' or ci='bootstrap'.")
        rates = np.arange(101) / 100 if fpr is None else fpr
        grid = np.array(as_grid(check_numbers("fpr", rates, "rates from 0 to 1", lambda rate: 0 <= rate <= 1)))
        return self._run(
            "curve_band",
            data,
            progress,
            each_model(partial(_band, grid, simultaneous, inference), (len(grid), "rates")),
        )


def _points(job: Job, model: Model, max_points: int | None, corners: bool = True) -> curve.Points:
    if max_points is None:
        job.cohort.allow("whole curves")
    tallies = model.tallies()
    job.remark(notes.absent_classes(model, tallies.totals))
    return curve.points(tallies, max_points, corners)


def _to_average(job: Job, model: Model) -> tuple[list[mean_curve.Curves], Array]:
    """The curves of a model's folds, repeats or imputations, and each class's weight in one data set."""
    parts, lacks_class = mean_curve.of_design(model.sample)
    weights = model.sample.class_moments()[0] / (1 if model.n_data_sets is None else model.n_data_sets)
    job.remark({**notes.absent_classes(model, weights), "fold_lacks_class": lacks_class})
    return parts, weights * job.cohort.weight_unit * model.weight_unit


def _mean_roc(job: Job, model: Model, max_points: int | None) -> Rows:
    parts, weights = _to_average(job, model)
    fpr, tpr, groups = mean_curve.mean_curve(parts, len(job.batch))
    fpr, tpr, groups = mean_curve.thinned(fpr, tpr, (fpr + tpr) / 2, groups, max_points)
    tp, fp = groups.broadcast(weights) * [tpr, fpr]
    return model.rows({"threshold": model.no_thresholds(len(fpr)), "fpr": fpr, "tpr": tpr, "tp": tp, "fp": fp}, groups)


def _mean_pr(job: Job, model: Model, max_points: int | None) -> Rows:
    recall, precision, groups = mean_curve.mean_precision(_to_average(job, model)[0], len(job.batch))
    recall, precision, groups = mean_curve.thinned(recall, precision, recall, groups, max_points)
    return model.rows({"threshold": model.no_thresholds(len(recall)), "recall": recall, "precision": precision}, groups)


def _band(grid: Array, simultaneous: bool, inference: Inference, job: Job, model: Model) -> Rows:
    heights = Heights(grid, inference.level if simultaneous else None)
    if simultaneous and inference.resamples:
        if job.batch.stacking:
            raise RocError("Over folds, repeats or imputations, a simultaneous band needs ci='auto'.")
        (found,) = job.infer(ResampledBand(Heights(grid)), model, inference)
    else:
        found = estimate(job, model, heights, inference)
    job.remark(notes.absent_classes(model, found.class_weights))
    tables = {"fpr": np.broadcast_to(grid[:, None], found.value.shape), "tpr": found.value}
    if (band := found.interval) is not None:
        limits = band.low, band.high
        if inference.resamples and not simultaneous:
            limits = heights.widened(found.value, *limits, Design(model.sample, fixes_classes=True), inference.level)
        tables["ci_low"], tables["ci_high"] = limits
    return model.rows_by_member(tables, len(grid))
