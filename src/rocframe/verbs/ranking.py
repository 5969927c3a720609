"""How well a score ranks: the AUC and the ROC curve."""

import numpy as np

from rocframe.frames.cohort import Model
from rocframe.frames.result import ResultColumn, Rows, Thresholds
from rocframe.options import AucCi, Column, Columns, Data, Directions, Inference, Labels, Missing, check_whole
from rocframe.stats import auc, curve, influence
from rocframe.stats.ranking import Ranking
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Job, Verbs


class RankingVerbs(Verbs[FrameT]):
    def auc(
        self,
        truth: Column,
        score: Columns,
        *,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Column = None,
        missing: Missing = "warn",
        ci: AucCi = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The area under the ROC curve: the chance that a positive outscores a negative, ties counting half.

        Args:
            ci: `"auto"` is DeLong's variance on the logit scale, widened where there is little data.
                `"delong"` is the plain Wald interval of pROC. `"bootstrap"` and `"bca"` resample within
                class, or whole clusters. `None` gives the estimate alone.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and model: `auc, se, ci_low, ci_high, ci_method, p_value` (two-sided,
            against 0.5), then `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.roc.auc("y", "s").select("model", "auc", "n_pos", "n_neg").rows()
            [('s', 0.75, 2, 2)]
        """
        data = Data(truth, score, by, positive, negative, direction, weights, counts, cluster, missing)
        inference = Inference(ci, level, n_boot, seed)
        return self._run("auc", data, progress, lambda job: [_auc(job, each, inference) for each in job.models()])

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
        data = Data(truth, score, by, positive, negative, direction, weights, counts, cluster, missing)
        if max_points is not None:
            check_whole("max_points", max_points, 2)
        return self._run("curve", data, progress, lambda job: [_curve(job, each, max_points) for each in job.models()])


def _auc(job: Job, model: Model, inference: Inference) -> Rows:
    sample, statistic = model.sample, auc.Auc()
    is_analytic = inference.ci is not None and not inference.resamples
    ranking = Ranking(sample, trace=is_analytic and sample.units is not None, merge=True)
    fit = statistic.fit(ranking)
    columns: dict[str, ResultColumn] = {"auc": fit.estimate}
    remarks = notes.absent_classes(model, ranking.totals) | notes.bootstrap_remarks(model, inference)
    if inference.ci is not None:
        defined = ~np.isnan(fit.estimate)
        if is_analytic:
            method = auc.delong_interval if inference.ci == "delong" else auc.default_interval
            interval = method(fit.estimate, influence.spread_of(ranking, fit, True), inference.level)
            unit = "row" if sample.units is None else "cluster"
            remarks[f"a class has one {unit}, so there is no standard error"] = defined & np.isnan(interval.se)
        else:
            interval = job.bootstrap(inference).interval(sample, statistic, fit.estimate, inference.level, auc.CHANCE)
        remarks["this interval has no width, which understates the uncertainty; prefer ci='auto'"] = (
            interval.low == interval.high
        )
        columns |= {
            "se": interval.se,
            "ci_low": interval.low,
            "ci_high": interval.high,
            "ci_method": interval.method.only(defined),
            "p_value": interval.p_value,
        }
    return Rows(model.score.name, columns | notes.closing_columns(model, remarks))


def _curve(job: Job, model: Model, max_points: int | None) -> Rows:
    ranking = Ranking(model.sample)
    job.remark(notes.absent_classes(model, ranking.totals))
    points = curve.points(ranking, max_points)
    unit = job.cohort.weight_unit
    columns: dict[str, ResultColumn] = {
        "threshold": Thresholds(model.score.thresholds(points.thresholds, points.groups.starts)),
        "fpr": points.rate(points.fp),
        "tpr": points.rate(points.tp),
        "tp": points.tp if unit == 1 else points.tp * unit,
        "fp": points.fp if unit == 1 else points.fp * unit,
    }
    return Rows(model.score.name, columns, points.groups)
