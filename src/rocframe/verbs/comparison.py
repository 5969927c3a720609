"""Whether one model is better than another."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from typing import Literal, TypeAlias, cast, get_args

import numpy as np

from rocframe.core.observations import InMemory
from rocframe.core.text import Text
from rocframe.engines.interface import Cohort
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError, listed
from rocframe.frames.long_table import widen
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows
from rocframe.frames.roles import check_arity
from rocframe.frames.source import Inputs
from rocframe.inference import multiplicity
from rocframe.inference.infer import Contrast, Quantity
from rocframe.inference.intervals import Alternative
from rocframe.inference.means import Means
from rocframe.inference.multiplicity import Adjustment
from rocframe.inference.paired import Hypothesis, Paired, with_scores
from rocframe.inference.random_effects import RandomDifferences
from rocframe.inference.ratio import SCALES, Scale
from rocframe.inference.statistic import Metric
from rocframe.metrics.mcnemar import PAIRED_PROPORTIONS, ExactlyPaired
from rocframe.metrics.table_metrics import TableMetric
from rocframe.options import (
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
    Pooling,
    check_choice,
    check_not_negative,
    check_table_size,
    refuse,
    values_of,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, explained, interval_columns
from rocframe.verbs.function_errors import naming_groups
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import AnyCi, Comparison, MetricChoice, Metrics, as_asked, data_of, inference_of
from rocframe.verbs.operating_points import Threshold
from rocframe.verbs.over import (
    check_pooling,
    check_variances,
    needs_own_variances,
    pooling_columns,
    refuse_dependent_groups,
)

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
        metric: Metrics = "auc",
        threshold: Threshold = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        top: Numbers | None = None,
        prevalence: Numbers | None = None,
        clip: float | None = None,
        contrast: Comparison = "difference",
        alternative: Claim = "two-sided",
        margin: float = 0,
        adjust: Adjustment = "holm",
        over: Columns = None,
        method: Pooling = "mean",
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
        ci: AnyCi = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """Compare models on the same rows: those that are complete for all of them.

        Args:
            reference: The model that the others are compared with. Without it every pair is compared, the
                earlier column being the reference.
            metric: A name, a function or a list of them. The names are those of `summary`; `concordance`;
                `partial_auc`, with a range such as `fpr=(0, 0.1)`; those of `metrics`, with an operating point; and
                `net_benefit`, with `threshold=`. A function is called as `f(y_true, y_score, sample_weight=)`. It,
                `ks` and `ici` need `ci="bootstrap"`.
            threshold: With `fpr`, `tpr` and `top`, the operating points, as in `metrics`. Each model finds its own
                threshold, and the test allows for that.
            prevalence: The outcome's frequency in the population, or a list of them, for data sampled by outcome.
            clip: Move risks into [clip, 1 - clip] for the metrics that take their logit or logarithm.
            contrast: `"ratio"` gives `ratio` (`model` over `reference`) in the place of `difference`. A `margin` is
                then a share of the reference's figure.
            alternative: `"better"` or `"worse"`, in the metric's own sense, makes the test and the interval
                one-sided. The other limit is then infinite.
            margin: With `"better"`, tests non-inferiority: that the model is worse by less than this.
            adjust: `"holm"`, `"bonferroni"`, `"bh"` or `None`, over the comparisons of each group and metric.
            over: Users, sites or readers. The mean over them is compared, paired by them. For readers, pass the cases
                as `cluster=`. For folds, use `design`.
            method: How the groups of `over` are put together, as in `pooled`.
            id: For a long table, with one score column and `"model"` among `by`: what identifies a row.
            ci: `"auto"` is DeLong's test where data are ample, and MOVER where they are not. `"delong"` forces
                the former. `"exact"` is McNemar's exact test, for a proportion at a given threshold.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and pair: `reference, metric, estimate, estimate_reference, difference` (`model`
            minus `reference`), `se, ci_low, ci_high, ci_method, p_value, p_adjusted, p_joint` (that all models
            are equal), then `n_pos, n_neg, n_missing, note`. A list as `threshold` or `prevalence` adds a column of
            that name. `fpr`, `tpr` and `top` add `at_fpr`, `at_tpr` or `at_top`; and, except under `over=`, what was
            attained: `threshold, tp, fp`, and the same with `_reference`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "old": [4, 3, 2, 1], "new": [4, 2, 3, 1]})
            >>> df.roc.compare("y", ["old", "new"]).select("model", "reference", "difference").rows()
            [('new', 'old', 0.25)]
        """
        data, inference = data_of(locals()), inference_of(locals())
        choices = MetricChoice.each(locals(), data)
        for choice in choices:
            check_variances(choice, method)
            choice.check(inference, over is None or needs_own_variances(method, data.under(self._design)))
        check_choice("contrast", contrast, tuple(SCALES))
        if ci == "exact":
            _check_exact(choices, over is None and contrast == "difference")
        if contrast == "ratio" and (method == "random_effects" or margin >= 1):
            raise RocError(
                "A ratio takes no random effects, and its margin= is a share below 1. Use contrast='difference'."
            )
        check_choice("alternative", alternative, get_args(Claim))
        check_choice("adjust", adjust, multiplicity.ADJUSTMENTS)
        check_not_negative("margin", margin)
        refuse(margin != 0 and alternative != "better", "margin")
        refuse(over is None and method != "mean", "method without over")
        if over is not None:
            check_pooling(method, data, inference)
        if alternative != "two-sided" and level <= 0.5:
            raise RocError(f"level={level} is too low for a one-sided interval. Use more than 0.5.")
        plan = _Plan(reference, choices, SCALES[contrast], alternative, margin, adjust, method, inference)
        return self._run("compare", data, progress, as_asked(data, plan.run), {"over": over, "id": id}, _read)


def _check_exact(choices: list[MetricChoice], is_plain_difference: bool) -> None:
    if not is_plain_difference:
        raise RocError("McNemar's exact test is of a difference on all rows, with no over= or ratio. Use ci='auto'.")
    if others := [each.name for each in choices if each.known_as not in PAIRED_PROPORTIONS]:
        raise RocError(
            f"McNemar's exact test needs the same trials under both models, which {listed(others)} has not. "
            f"Use ci='auto', or one of {listed(PAIRED_PROPORTIONS)}."
        )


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
    return MemoryCohort(wide, data, input_rows=rows)


@dataclass(frozen=True)
class _Plan:
    reference: Hashable
    choices: list[MetricChoice]
    scale: Scale
    claim: Claim
    margin: float
    adjust: Adjustment
    method: Pooling
    inference: Inference

    def run(self, job: Job) -> Result:
        cohort, names = job.cohort, [score.name for score in job.cohort.scores]
        refuse_dependent_groups(cohort)
        is_blank = names == ["", " "]  # a long table with no rows
        choices = [replace(each, threshold=values_of(each.threshold)[0]) if is_blank else each for each in self.choices]
        if self.reference is None and len(names) > _MAX_MODELS_IN_ALL_PAIRS:
            raise RocError(
                f"Every pair of {len(names):,} models is too many, and the limit is {_MAX_MODELS_IN_ALL_PAIRS:,}. "
                "Name one to compare the others with, as reference=."
            )
        # Each pair is a small table of its own.
        check_table_size(len(cohort), len(choices) * len(names) ** 2, "pairs of models")
        metrics = [(choice, list(choice.for_scores(cohort).values())) for choice in choices]
        pairs = [(1, 0)] if is_blank else self._pairs(names)
        for choice, own in metrics if self.claim != "two-sided" else ():
            if own[0].sense == 0 and not choice.known_as:
                raise RocError(
                    f"A one-sided test needs to know whether a higher {choice.name} is better. End the function's name "
                    "in _score if so, and otherwise in _loss or _error, as scikit-learn does."
                )
            refuse(own[0].sense == 0, "no sense", choice.name)
        horizons = cohort.horizons[names[0]]
        if any(own != horizons for own in cohort.horizons.values()):
            raise RocError("Models are compared at the same horizons. Pass horizon= a number or a list.")
        return job.in_batches(partial(self._rows, metrics, pairs))

    def _rows(self, metrics: list[tuple[MetricChoice, list[Metric]]], pairs: list[_Pair], job: Job) -> list[Rows]:
        n_horizons, parts = len(job.cohort.horizons[job.cohort.scores[0].name]), {}
        models = list(job.models(on_shared_rows=True, counts_progress=False))
        for at, (place, (choice, own_metrics)) in product(range(n_horizons), enumerate(metrics)):
            rivals = models[at::n_horizons]
            for (own, other), columns in zip(
                pairs, self._columns(job, rivals, choice, own_metrics, pairs), strict=True
            ):
                parts[own, at, other, place] = rivals[own].rows(columns)
        return [parts[key] for key in sorted(parts)]

    def _columns(
        self, job: Job, models: list[Model], choice: MetricChoice, metrics: list[Metric], pairs: list[_Pair]
    ) -> Iterator[dict[str, ResultColumn]]:
        """Those of each pair, for one metric."""
        hypotheses = [Hypothesis(*pair, *self._hypothesis(metrics[0])) for pair in pairs]
        if len(models) == 2 and self.claim != "two-sided":  # for the joint test
            hypotheses.append(Hypothesis(*pairs[0], self.scale.null))
        with naming_groups(job, models[0], [choice]) as named:
            rows = with_scores(named.sample, [each.sample.score for each in models])
            figures, (*differences, together), closing = self._compared(job, models, rows, choice, metrics, hypotheses)
        if tests := [each.interval.p_value for each in differences if each.interval]:
            adjusted = multiplicity.adjusted(np.array(tests[: len(pairs)]), self.adjust)
            joint = tests[-1] if len(models) == 2 else multiplicity.joint_p(together)
        attained: list[dict[str, ResultColumn]] = [{} for _ in models]
        for model, figure, columns in zip(models, figures, attained, strict=True):
            if choice.shows_found and not job.cohort.inputs["over"]:
                cells = choice.cells(figure, model, job.cohort)
                columns |= {"threshold": choice.found(model), "tp": cells["tp"], "fp": cells["fp"]}
        for number, ((own, other), found) in enumerate(zip(pairs, differences, strict=False)):
            yield {
                "reference": Text.constant(models[other].score.name, len(found.value)),
                **choice.columns(models[own], len(found.value)),
                "estimate": figures[own].value,
                "estimate_reference": figures[other].value,
                self.scale.name: found.value,
                **interval_columns(found, "se", *LIMITS, "ci_method", "p_value"),
                **({"p_adjusted": adjusted[number], "p_joint": joint} if tests else {}),
                **attained[own],
                **{f"{name}_reference": column for name, column in attained[other].items()},
                **closing({"no_ratio": np.isnan(found.value) & np.isfinite(figures[own].value - figures[other].value)}),
            }

    def _compared(
        self,
        job: Job,
        models: list[Model],
        rows: InMemory,
        choice: MetricChoice,
        metrics: list[Metric],
        hypotheses: list[Hypothesis],
    ) -> tuple[list[Quantity], list[Quantity], Callable[[notes.Remarks], dict[str, ResultColumn]]]:
        """The models' figures; the differences, and then all figures together; and the way to the closing columns."""
        count, inference, share = len(models), self.inference, 1 / len(self.choices)
        if job.cohort.inputs["over"]:
            outer, method = job.batch.outer, self.method
            pooling: Contrast = (
                RandomDifferences(metrics, outer, hypotheses)
                if method == "random_effects"
                else Means(metrics, outer, method, hypotheses, self.scale)
            )
            pooled, *found = job.infer(pooling, rows, inference, count * share)
            return (
                found[:count],
                found[count:],
                partial(pooling_columns, job, models[0], pooled.value, method, inference),
            )
        wald_name = "delong" if choice.known_as in ("auc", "gini") else "wald"
        paired = Paired(
            metrics,
            hypotheses,
            wald_name,
            lambda steps: job.progress.advance(steps * share * inference.is_analytic),
            self.scale,
        )
        contrast = ExactlyPaired(paired, cast(list[TableMetric], metrics)) if choice.exact else paired
        found, remarks = (
            list(job.infer(contrast, rows, inference, count * share)),
            notes.of_resampling(models[0], inference),
        )
        for model, figure in zip(models, found, strict=False):
            notes.add(remarks, explained(figure, model, inference))
        return found[:count], found[count:], lambda more: notes.closing_columns(models[0], remarks | more)

    def _pairs(self, names: list[str]) -> list[_Pair]:
        if self.reference is None:
            return [(later, earlier) for earlier, later in combinations(range(len(names)), 2)]
        if str(self.reference) not in names:
            raise RocError(f"reference={self.reference!r} is not among the models, which are {listed(names)}.")
        other = names.index(str(self.reference))
        return [(own, other) for own in range(len(names)) if own != other]

    def _hypothesis(self, metric: Metric) -> tuple[float, Alternative]:
        """The difference or ratio under the null, and which way the alternative lies."""
        if self.claim == "two-sided":
            return self.scale.null, "two-sided"
        null = self.scale.null - metric.sense * self.margin
        return null, "greater" if (self.claim == "better") == (metric.sense > 0) else "less"
