"""Whether one model is better than another."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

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
from rocframe.inference.statistic import Metric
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
    Pooling,
    Range,
    check_choice,
    check_not_negative,
    check_table_size,
    refuse,
    values_of,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, explained, interval_columns
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice
from rocframe.verbs.over import check_pooling, pooling_columns, refuse_dependent_groups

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
            over: Users, sites or readers. The mean over them is compared, paired by them. For readers, pass the cases
                as `cluster=`. For folds, use `design`.
            method: How the groups of `over` are put together, as in `pooled`.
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
        refuse(over is None and method != "mean", "method without over")
        if over is not None:
            check_pooling(method, data, inference)
        if alternative != "two-sided" and level <= 0.5:
            raise RocError(f"level={level} is too low for a one-sided interval. Use more than 0.5.")
        plan = _Plan(reference, choice, alternative, margin, adjust, method, inference)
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
    return MemoryCohort(wide, data, input_rows=rows)


@dataclass(frozen=True)
class _Plan:
    reference: Hashable
    choice: MetricChoice
    claim: Claim
    margin: float
    adjust: Adjustment
    method: Pooling
    inference: Inference

    def run(self, job: Job) -> Result:
        cohort, names = job.cohort, [score.name for score in job.cohort.scores]
        refuse_dependent_groups(cohort)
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
        names, parts = [score.name for score in job.cohort.scores], {}
        n_horizons, models = (
            len(job.cohort.horizons[names[0]]),
            list(job.models(on_shared_rows=True, counts_progress=False)),
        )
        hypotheses = [Hypothesis(*pair, *self._hypothesis(metrics[0])) for pair in pairs]
        if len(names) == 2 and self.claim != "two-sided":  # for the joint test
            hypotheses.append(Hypothesis(*pairs[0]))
        for at in range(n_horizons):
            rivals = models[at::n_horizons]
            figures, (*differences, together), closing = self._compared(job, rivals, metrics, hypotheses)
            if tests := [each.interval.p_value for each in differences if each.interval]:
                adjusted = multiplicity.adjusted(np.array(tests[: len(pairs)]), self.adjust)
                joint = tests[-1] if len(names) == 2 else multiplicity.joint_p(together)
            for number, ((own, other), found) in enumerate(zip(pairs, differences, strict=False)):
                columns: dict[str, ResultColumn] = {
                    "reference": Text.constant(names[other], len(found.value)),
                    "metric": Text.constant(self.choice.name, len(found.value)),
                    "estimate": figures[own].value,
                    "estimate_reference": figures[other].value,
                    "difference": found.value,
                    **interval_columns(found, "se", *LIMITS, "ci_method", "p_value"),
                    **({"p_adjusted": adjusted[number], "p_joint": joint} if tests else {}),
                }
                parts[own, at, other] = rivals[own].rows(columns | closing)
        return [parts[key] for key in sorted(parts)]

    def _compared(
        self, job: Job, models: list[Model], metrics: list[Metric], hypotheses: list[Hypothesis]
    ) -> tuple[list[Quantity], list[Quantity], dict[str, ResultColumn]]:
        """The models' figures; the differences, and then all figures together; and the closing columns."""
        rows, count, inference = (
            with_scores(models[0].sample, [each.sample.score for each in models]),
            len(models),
            self.inference,
        )
        if job.cohort.inputs["over"]:
            outer, method = job.batch.outer, self.method
            pooling: Contrast = (
                RandomDifferences(metrics, outer, hypotheses)
                if method == "random_effects"
                else Means(metrics, outer, method, hypotheses)
            )
            pooled, *found = job.infer(pooling, rows, inference, count)
            return found[:count], found[count:], pooling_columns(job, models[0], pooled.value, method, inference, {})
        wald_name = "delong" if self.choice.name in ("auc", "gini") else "wald"
        contrast = Paired(
            metrics, hypotheses, wald_name, lambda steps: job.progress.advance(steps * inference.is_analytic)
        )
        found, remarks = list(job.infer(contrast, rows, inference, count)), notes.of_resampling(models[0], inference)
        for model, figure in zip(models, found, strict=False):
            notes.add(remarks, explained(figure, model, inference))
        return found[:count], found[count:], notes.closing_columns(models[0], remarks)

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
