"""Whether one model is better than another."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.frames.cohort import Cohort, check_arity
from rocframe.frames.long_table import widen
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows
from rocframe.frames.source import Inputs
from rocframe.inference import bootstrap, influence, multiplicity
from rocframe.inference.difference import Difference
from rocframe.inference.influence import Design, Spread
from rocframe.inference.intervals import Alternative, Interval
from rocframe.inference.metric import Metric
from rocframe.inference.multiplicity import Adjustment
from rocframe.inference.resampling import View
from rocframe.options import (
    AucCi,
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
    check_not_negative,
    check_table_size,
    refuse,
    values_of,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import interval_columns
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice
from rocframe.verbs.pooled import mean_interval

Claim: TypeAlias = Literal["two-sided", "better", "worse"]
_MAX_MODELS_IN_ALL_PAIRS = 1000
_Pair: TypeAlias = tuple[int, int]
"""The places of a model and of its reference."""


class ComparisonVerbs(Verbs[FrameT]):
    def compare(
        self,
        truth: Column,
        score: Columns,
        *,
        reference: Hashable = None,
        metric: str = "auc",
        fpr: Range | None = None,
        tpr: Range | None = None,
        threshold: float | Mapping[Any, float] | None = None,
        alternative: Claim = "two-sided",
        margin: float = 0,
        adjust: Adjustment = "holm",
        over: Columns = None,
        id: Columns = None,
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
        """Compare models on the same rows: those that are complete for all of them.

        Args:
            reference: The model that the others are compared with. Without it every pair is compared, the
                earlier column being the reference.
            metric: One of `summary`'s but `ks` and `ici`; `partial_auc` with `fpr=` or `tpr=`; or `sensitivity,
                specificity, ppv, npv, net_benefit` with `threshold=`.
            alternative: `"better"` or `"worse"`, in the metric's own sense, makes the test and the interval
                one-sided. The other limit is then infinite.
            margin: With `"better"`, tests non-inferiority: that the model is worse by less than this.
            adjust: `"holm"`, `"bonferroni"`, `"bh"` or `None`, over the comparisons of each group.
            over: Folds or users. The mean over them is compared, paired by them.
            id: For a long table, with one score column and `"model"` among `by`: what identifies a row.
            ci: `"auto"` is DeLong's test where data are ample, and MOVER where they are not. `"delong"` forces
                the former.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and pair: `reference, metric, estimate, estimate_reference, difference` (`model`
            minus `reference`), `se, ci_low, ci_high, ci_method, p_value, p_adjusted, p_joint` (that all models
            are equal), then `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "old": [4, 3, 2, 1], "new": [4, 2, 3, 1]})
            >>> df.roc.compare("y", ["old", "new"]).select("model", "reference", "difference").rows()
            [('new', 'old', 0.25)]
        """
        data = Data.of(locals())
        inference, choice = Inference.of(locals()), MetricChoice(metric, fpr, tpr, threshold)
        choice.check(inference)
        check_choice("alternative", alternative, get_args(Claim))
        check_choice("adjust", adjust, multiplicity.ADJUSTMENTS)
        check_not_negative("margin", margin)
        refuse(margin != 0 and alternative != "better", "margin")
        refuse(over is not None and cluster is not None, "cluster with over")
        refuse(over is not None and ci == "delong", "delong", "a mean over folds")
        if alternative != "two-sided" and level <= 0.5:
            raise RocError(f"level={level} is too low for a one-sided interval. Use more than 0.5.")
        plan = _Plan(reference, choice, alternative, margin, adjust, inference)
        return self._run("compare", data, progress, plan.run, {"over": over, "id": id}, _read)


def _read(inputs: Inputs, data: Data) -> Cohort:
    check_arity(inputs)
    wide, rows = widen(inputs)
    if len(wide["score"]) < 2:
        raise RocError(
            f"compare needs two or more models, but got only {wide['score'][0].name!r}. Pass a list of score columns, "
            "or a long table with by='model' and id=. To compare groups of rows, use subgroups."
        )
    if rows is not None and len(rows) == 0:  # there are no models yet for a mapping to name
        data = replace(data, direction="higher", timing=data.timing and replace(data.timing, horizon=1))
    return Cohort(wide, data, input_rows=rows)


@dataclass(frozen=True)
class _Compared:
    """All pairs at one horizon."""

    values: Array
    intervals: list[Interval]
    joint_p: Array
    closing: dict[str, ResultColumn]


@dataclass(frozen=True)
class _Plan:
    reference: Hashable
    choice: MetricChoice
    claim: Claim
    margin: float
    adjust: Adjustment
    inference: Inference

    def run(self, job: Job) -> Result:
        cohort, names = job.cohort, [score.name for score in job.cohort.scores]
        is_blank = names == ["", " "]  # a long table with no rows
        choice = replace(self.choice, threshold=values_of(self.choice.threshold)[0]) if is_blank else self.choice
        if self.reference is None and len(names) > _MAX_MODELS_IN_ALL_PAIRS:
            raise RocError(
                f"Every pair of {len(names):,} models is too many, and the limit is {_MAX_MODELS_IN_ALL_PAIRS:,}. "
                "Name one to compare the others with, as reference=."
            )
        check_table_size(len(cohort), len(names) ** 2, "pairs of models")  # each pair is a small table of its own
        metrics, pairs = list(choice.for_scores(cohort).values()), [(1, 0)] if is_blank else self._pairs(names)
        refuse(self.claim != "two-sided" and metrics[0].sense == 0, "no sense", choice.name)
        horizons = cohort.horizons[names[0]]
        if any(own != horizons for own in cohort.horizons.values()):
            raise RocError("Models are compared at the same horizons. Pass horizon= a number or a list.")
        return job.in_batches(partial(self._rows, metrics, pairs))

    def _rows(self, metrics: list[Metric], pairs: list[_Pair], job: Job) -> list[Rows]:
        cohort, choice, names = job.cohort, self.choice, [score.name for score in job.cohort.scores]
        horizons = cohort.horizons[names[0]]
        models = list(job.models(on_shared_rows=True, counts_progress=False))
        parts = {}
        for at in range(len(horizons)):
            rivals = models[at :: len(horizons)]
            compared = (self._over_folds if cohort.inputs["over"] else self._on_rows)(job, rivals, metrics, pairs)
            adjusted = multiplicity.adjusted(
                np.array([each.p_value for each in compared.intervals], ndmin=2), self.adjust
            )
            for number, (own, other) in enumerate(pairs):
                first, second = compared.values[own], compared.values[other]
                columns: dict[str, ResultColumn] = {
                    "reference": Text.constant(names[other], len(first)),
                    "metric": Text.constant(choice.name, len(first)),
                    "estimate": first,
                    "estimate_reference": second,
                    "difference": first - second,
                }
                if compared.intervals:
                    columns |= interval_columns(
                        compared.intervals[number], "se", "ci_low", "ci_high", "ci_method", "p_value"
                    )
                    columns |= {"p_adjusted": adjusted[number], "p_joint": compared.joint_p}
                parts[own, at, other] = rivals[own].rows(columns | compared.closing)
        return [parts[key] for key in sorted(parts)]

    def _pairs(self, names: list[str]) -> list[_Pair]:
        if self.reference is None:
            return [(later, earlier) for earlier, later in combinations(range(len(names)), 2)]
        if str(self.reference) not in names:
            raise RocError(f"reference={self.reference!r} is not among the models, which are {listed(names)}.")
        other = names.index(str(self.reference))
        return [(own, other) for own in range(len(names)) if own != other]

    def _hypothesis(self, metric: Metric) -> tuple[float, Alternative]:
        """The difference under the null, and which way the alternative lies."""
        if self.claim == "two-sided":
            return 0, "two-sided"
        return -metric.sense * self.margin, "greater" if (self.claim == "better") == (metric.sense > 0) else "less"

    def _on_rows(self, job: Job, models: list[Model], metrics: list[Metric], pairs: list[_Pair]) -> _Compared:
        inference, sample = self.inference, models[0].sample
        design = None if inference.ci is None else Design(sample, metrics[0].fixes_classes)
        values, estimates, shares = [], [], np.empty((0 if design is None else len(models), len(sample.score)))
        remarks = notes.bootstrap_remarks(models[0], inference)

        def measure(place: int, model: Model, metric: Metric) -> None:
            """A function, so that one model's tally is freed before the next is made."""
            ranking = Ranking(sample.with_score(model.sample.score), trace=design is not None, merge=metric.merges_runs)
            fit = metric.fit(ranking)
            values.append(fit.estimate)
            notes.add(remarks, notes.absent_classes(model, ranking.totals) | dict(fit.remarks))
            if design is not None:
                shares[place] = influence.row_shares(ranking, fit)
                estimates.append(metric.estimate(ranking, fit, design.spread(shares[place])))

        for place, (model, metric) in enumerate(zip(models, metrics, strict=True)):
            measure(place, model, metric)
            job.progress.advance(0 if inference.resamples else 1)
        if design is None:
            return _Compared(np.array(values), [], np.empty(0), notes.closing_columns(models[0], remarks))
        covariance, terms = design.covariances(shares)
        wald_name = "delong" if self.choice.name in ("auc", "gini") else "wald"

        def interval(own: int, other: int, null: float, alternative: Alternative) -> Interval:
            if inference.resamples:
                views = [View(models[own].sample.score), View(models[other].sample.score)]
                plan = bootstrap.plan(sample, [metrics[own], metrics[other]], views, bootstrap.difference)
                resampling = job.bootstrap(inference, len(models) / len(pairs))
                return resampling.interval(
                    sample, plan, values[own] - values[other], inference.level, null, alternative
                )
            first, second = estimates[own], estimates[other]
            sizes = np.minimum(first.spread.sizes, second.spread.sizes)
            spread = Spread(
                _of_difference(covariance, own, other), _of_difference(terms, own, other), sizes, first.spread.units
            )
            difference = Difference.paired(first, second, spread, textbook=inference.ci == "delong")
            return difference.interval(inference.level, alternative, null, wald_name, "mover")

        found = [interval(*pair, *self._hypothesis(metrics[0])) for pair in pairs]
        if len(models) > 2:
            joint = _joint_p(np.array(values), covariance, estimates[0].spread.independent.min(axis=0))
        else:
            joint = (found[0] if self.claim == "two-sided" else interval(*pairs[0], 0, "two-sided")).p_value
        return _Compared(np.array(values), found, joint, notes.closing_columns(models[0], remarks))

    def _over_folds(self, job: Job, models: list[Model], metrics: list[Metric], pairs: list[_Pair]) -> _Compared:
        values = np.array(
            [
                metric.fit(model.tallies(merge=metric.merges_runs)).estimate
                for model, metric in zip(models, metrics, strict=True)
            ]
        )
        defined = np.flatnonzero(np.isfinite(values).all(axis=0))
        folds, values, equal = job.batch.outer.select(defined), values[:, defined], np.ones(len(defined))
        means = folds.sum(values) / folds.sizes
        remarks = {
            "folds in which the metric is undefined were left out": folds.sizes < job.batch.outer.sizes,
            "under two folds, so there is no interval": (folds.sizes < 2) & (self.inference.ci is not None),
        }
        closing = notes.outer_closing_columns(models[0], job.batch.outer, remarks)
        if self.inference.ci is None:
            return _Compared(means, [], np.empty(0), closing)

        def interval(own: int, other: int, null: float, alternative: Alternative) -> Interval:
            return mean_interval(job, values[own] - values[other], equal, folds, self.inference, null, alternative)

        found = [interval(*pair, *self._hypothesis(metrics[0])) for pair in pairs]
        if len(models) == 2:
            return _Compared(means, found, interval(*pairs[0], 0, "two-sided").p_value, closing)
        centred = values - folds.broadcast(means)
        covariance = np.array([folds.dot(centred, one) for one in centred]) / (folds.sizes * (folds.sizes - 1))
        return _Compared(means, found, _joint_p(means, covariance, folds.sizes), closing)


def _of_difference(covariance: Array, own: int, other: int) -> Array:
    """The variance of a difference, from matrices on the two axes before the groups."""
    both = covariance[..., own, own, :] + covariance[..., other, other, :]
    variance = both - 2 * covariance[..., own, other, :]
    return np.where(variance < 1e-13 * both, 0, variance)  # models that rank alike, but for rounding


def _joint_p(values: Array, covariance: Array, size: Array) -> Array:
    of_differences = covariance[1:, 1:] - covariance[:1, 1:] - covariance[1:, :1] + covariance[0, 0]
    return multiplicity.joint_p(
        values[1:] - values[0], np.where(np.abs(of_differences) < 1e-13 * covariance[0, 0], 0, of_differences), size
    )
