"""How well a score ranks, as one figure: the AUC, part of it, and average precision."""

from functools import partial

import numpy as np

from rocframe.frames.model import Model
from rocframe.frames.result import Rows
from rocframe.metrics.auc import CHANCE, Auc
from rocframe.metrics.average_precision import AveragePrecision
from rocframe.metrics.partial_auc import PartialAuc
from rocframe.metrics.prevalence import AtPrevalence
from rocframe.options import (
    AucCi,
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
    Range,
    refuse,
)
from rocframe.verbs import metric_choice, notes
from rocframe.verbs.driver import FrameT, Verbs, each_model
from rocframe.verbs.estimates import LIMITS, estimate, interval_columns
from rocframe.verbs.job import Job
from rocframe.verbs.prevalences import Prevalences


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
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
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
        data = Data.of(locals())
        inference = Inference.of(locals())

        def work(job: Job, model: Model) -> Rows:
            auc = estimate(job, model, Auc(), inference, CHANCE)
            interval = interval_columns(auc, "se", *LIMITS, "ci_method", "p_value")
            return model.rows({"auc": auc.value, **interval, **notes.closing_columns(model, auc.remarks)})

        return self._run("auc", data, progress, each_model(work, is_light=True), needs_only_order=True)

    def partial_auc(
        self,
        truth: Column,
        score: Columns,
        *,
        fpr: Range | None = None,
        tpr: Range | None = None,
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
        """The area under part of the ROC curve.

        Args:
            fpr: A range of false positive rates; by default `(0, 0.1)`.
            tpr: Instead, a range of true positive rates, such as `(0.9, 1)`. The area is then that to the
                right of the curve.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and model: `partial_auc` (the raw area), `standardized` (McClish's: 0.5 for
            chance and 1 at best), `ci_low, ci_high` (of the raw area), then `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.roc.partial_auc("y", "s", fpr=(0, 0.5))["partial_auc"].item()
            0.25
        """
        data = Data.of(locals())
        inference, metric = Inference.of(locals()), PartialAuc(*metric_choice.rate_range(fpr, tpr))
        refuse(inference.ci == "delong", "delong", "a partial AUC")

        def work(job: Job, model: Model) -> Rows:
            area = estimate(job, model, metric, inference)
            columns = {"partial_auc": area.value, "standardized": metric.standardized(area.value)}
            return model.rows(columns | interval_columns(area, *LIMITS) | notes.closing_columns(model, area.remarks))

        return self._run("partial_auc", data, progress, each_model(work, is_light=True), needs_only_order=True)

    def average_precision(
        self,
        truth: Column,
        score: Columns,
        *,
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
        ci: Ci = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The precision at each positive's score, averaged over the positives: a step sum, not a trapezoid.

        It suits rare outcomes. A useless score gets about the prevalence, so read the two together.

        Args:
            prevalence: The outcome's frequency in the population, or a list of them, for data sampled by outcome.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and model: `average_precision, prevalence, ci_low, ci_high`, then
            `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.roc.average_precision("y", "s")["average_precision"].round(3).item()
            0.833
        """
        data = Data.of(locals())
        inference = Inference.of(locals())
        refuse(inference.ci == "delong", "delong", "average precision")

        def work(own: float | None, job: Job, model: Model) -> Rows:
            metric = AveragePrecision() if own is None else AtPrevalence(AveragePrecision(), own)
            average = estimate(job, model, metric, inference)
            shares = average.details if own is None else np.full(len(average.value), own)
            columns = {"average_precision": average.value, "prevalence": shares}
            return model.rows(
                columns | interval_columns(average, *LIMITS) | notes.closing_columns(model, average.remarks)
            )

        run = partial(Prevalences.of(prevalence, data).each_model, work=work, is_light=True)
        return self._run("average_precision", data, progress, run)
