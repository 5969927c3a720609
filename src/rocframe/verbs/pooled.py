"""One figure over folds, users or sites."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.text import Text
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows
from rocframe.inference import bootstrap, influence, intervals, pooling
from rocframe.inference.intervals import Alternative, Interval
from rocframe.inference.metric import Metric
from rocframe.metrics import auc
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
    Range,
    check_choice,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs, each_model
from rocframe.verbs.estimates import estimate
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice

Pooling: TypeAlias = Literal["mean", "rows", "random_effects"]


class PoolingVerbs(Verbs[FrameT]):
    def pooled(
        self,
        truth: Column,
        score: Columns,
        over: Columns,
        *,
        metric: str = "auc",
        fpr: Range | None = None,
        tpr: Range | None = None,
        threshold: float | Mapping[Any, float] | None = None,
        method: Pooling = "mean",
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
        """One figure from those of each fold, user or site. Those for which it is undefined are left out.

        Folds with overlapping training sets are not independent, so their interval is too narrow.

        Args:
            over: The column, or columns, of the folds, users or sites.
            metric: As in `compare`.
            method: `"mean"`; `"rows"`, weighted by rows (the GAUC of recommenders); or `"random_effects"`, a
                meta-analysis by REML with Hartung and Knapp's interval, on the logit scale for the AUC and the
                log scale for O:E.
            cluster: For `"random_effects"`, whose weights come from each site's variance.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and model: `metric, estimate, ci_low, ci_high, n_groups` (those pooled),
            `n_undefined`; for random effects `tau2` (on the pooling scale), `i2` (from 0 to 1) and
            `prediction_low, prediction_high` (for a new site); then `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"fold": [1, 1, 2, 2], "y": [1, 0, 1, 0], "s": [2, 1, 3, 3]})
            >>> df.roc.pooled("y", "s", "fold").select("estimate", "n_groups").rows()
            [(0.75, 2)]
        """
        data = Data.of(locals())
        inference, choice = Inference.of(locals()), MetricChoice(metric, fpr, tpr, threshold)
        choice.check(inference)
        check_choice("method", method, get_args(Pooling))
        refuse(inference.ci == "delong", "delong", "a pooled figure")
        refuse(cluster is not None and method != "random_effects", "cluster with over")
        refuse(inference.resamples and method == "random_effects", "resampled random effects")
        if over is None or (isinstance(over, list) and not over):
            raise RocError("over= selects no column. Pass the column of the folds, users or sites.")

        def work(job: Job) -> Result:
            metrics = choice.for_scores(job.cohort)
            return job.each_model(
                lambda job, model: _pooled(job, model, metric, metrics[model.score.name], method, inference)
            )

        return self._run("pooled", data, progress, work, {"over": over})

    def _members(self, data: Data, over: Columns, choice: MetricChoice, inference: Inference) -> FrameT:
        """The figure of each fold, user or site, for a chart."""
        keys = [
            key
            for given in (data.by, over)
            if given is not None
            for key in (given if isinstance(given, list | tuple) else [given])
        ]

        def work(job: Job, model: Model) -> Rows:
            found = estimate(job, model, choice.for_scores(job.cohort)[model.score.name], inference)
            return model.rows(
                {"estimate": found.value, **found.columns("ci_low", "ci_high"), **notes.closing_columns(model, {})}
            )

        return self._run("pooled", replace(data, by=keys), False, each_model(work))


def mean_interval(
    job: Job,
    values: Array,
    weights: Array,
    groups: Segments,
    inference: Inference,
    null: float = 0,
    alternative: Alternative = "two-sided",
) -> Interval:
    """Of a weighted mean, from the spread between its members."""
    mean = pooling.mean(values, weights, groups)
    if inference.resamples:
        members = Sample(values, np.ones(len(values), bool), groups, weights)
        figure = np.where(groups.sizes > 1, mean.estimate, np.nan)
        plan = bootstrap.plan(members, pooling.MeanScore())
        return job.bootstrap(inference).interval(members, plan, figure, inference.level, null, alternative)
    low, high = intervals.open_ended(*mean.limits(intervals.two_sided_level(inference.level, alternative)), alternative)
    p_value = intervals.p_value(intervals.z_score(np.round(mean.estimate - null, 15), mean.se), mean.df, alternative)
    return Interval(mean.se, low, high, Text.constant("t", len(groups)).only(groups.sizes > 1), p_value)


def _pooled(job: Job, model: Model, name: str, metric: Metric, method: Pooling, inference: Inference) -> Rows:
    outer, is_random = job.batch.outer, method == "random_effects"
    tallies = model.tallies(merge=metric.merges_runs, for_variance=is_random)
    fit = metric.fit(tallies)
    values, is_defined, remarks = fit.estimate, np.isfinite(fit.estimate), {}
    if is_random:
        spread = influence.spread_of(tallies, fit, metric.fixes_classes)
        values, variances = metric.on_link(values, spread)
        is_defined &= np.isfinite(values) & (variances > 0)
        if name == "auc":
            thin = is_defined & auc.is_widened(fit.estimate, spread)
            remarks["some groups have too little data, which biases the estimate toward 0.5; prefer method='mean'"] = (
                outer.count(thin) > 0
            )
    defined = np.flatnonzero(is_defined)
    groups, values, limits, more = outer.select(defined), values[defined], [], {}
    if is_random:
        effects = pooling.random_effects(values, variances[defined], groups)
        figure, more = metric.from_link(effects.estimate), {"tau2": effects.tau2, "i2": effects.i2}
        # Members at a bound were moved off it, and the whole must not end up beyond them all.
        figure = np.clip(
            figure, *(groups.reduce(end, fit.estimate[defined], np.nan) for end in (np.minimum, np.maximum))
        )

        def around(ends: tuple[Array, Array]) -> list[Array]:
            return [np.minimum(metric.from_link(ends[0]), figure), np.maximum(metric.from_link(ends[1]), figure)]

        if inference.ci is not None:
            limits = around(effects.limits(inference.level))
            prediction = np.clip(around(effects.prediction(inference.level)), *metric.bounds)
            more["prediction_low"], more["prediction_high"] = prediction
    else:
        weights = model.sample.class_rows().sum(axis=0)[defined] * 1.0 if method == "rows" else np.ones(len(defined))
        figure = pooling.mean(values, weights, groups).estimate
        if inference.ci is not None:
            interval = mean_interval(job, values, weights, groups, inference)
            limits = [interval.low, interval.high]
            remarks["all groups have the same figure, so the interval has no width"] = interval.se < 1e-15
        if inference.resamples:
            remarks["under 30 groups, where a bootstrap interval is too narrow; prefer ci='auto'"] = (
                groups.sizes > 1
            ) & (groups.sizes < 30)
    remarks["the metric is undefined in every group"] = groups.sizes == 0
    remarks["one group, so there is no interval"] = (groups.sizes == 1) & (inference.ci is not None)
    columns: dict[str, ResultColumn] = {"metric": Text.constant(name, len(outer)), "estimate": figure}
    columns |= {
        name: np.clip(limit, *metric.bounds) for name, limit in zip(("ci_low", "ci_high"), limits, strict=False)
    }
    columns |= {"n_groups": groups.sizes, "n_undefined": outer.sizes - groups.sizes, **more}
    return model.rows(columns | notes.outer_closing_columns(model, outer, remarks))
