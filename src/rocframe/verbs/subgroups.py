"""For whom a model fails."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, concatenate
from rocframe.frames.variables import Variable
from rocframe.inference import multiplicity
from rocframe.inference.design import Design
from rocframe.inference.infer import Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.levels import Factor, with_levels
from rocframe.inference.multiplicity import Adjustment
from rocframe.inference.ratio import DIFFERENCE, SCALES, Scale
from rocframe.inference.statistic import Metric
from rocframe.options import (
    Bins,
    Column,
    Columns,
    Controls,
    Directions,
    Horizons,
    Inference,
    Labels,
    Missing,
    Numbers,
    check_choice,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, explained, interval_columns
from rocframe.verbs.function_errors import naming_groups
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import AnyCi, Comparison, MetricChoice, Metrics, as_asked, data_of, inference_of
from rocframe.verbs.operating_points import Threshold
from rocframe.verbs.variable_choice import VariableChoice


class SubgroupVerbs(Verbs[FrameT]):
    def subgroups(
        self,
        truth: Column,
        score: Columns,
        variables: Columns,
        *,
        metric: Metrics = "auc",
        threshold: Threshold = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        top: Numbers | None = None,
        prevalence: Numbers | None = None,
        clip: float | None = None,
        contrast: Comparison = "difference",
        reference: Mapping[Any, Hashable] | None = None,
        bins: Mapping[Any, Bins] | None = None,
        adjust: Adjustment = "holm",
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
        """A metric in each level of some variables, each tested against the remaining rows.

        A level is never tested against the whole cohort, which contains it. Null is a level, but it stays out
        of the remaining rows and of the test of heterogeneity.

        Args:
            variables: A column or a list of them. A tuple in the list is an intersection: `[("sex", "site")]` is the
                variable `"sex × site"`, with levels such as `"female × North"`.
            metric: As in `compare`, and so are `threshold`, `fpr`, `tpr`, `top`, `prevalence` and `clip`. A threshold
                is found on all the rows, as in deployment, and then applied to each level.
            contrast: `"ratio"` gives `ratio, ratio_low, ratio_high` in the place of the differences.
            reference: A mapping from variable to the level that its others are compared with instead.
            bins: A mapping from numeric variable to a count of quantile bins, or to their edges.
            adjust: `"holm"`, `"bonferroni"`, `"bh"` or `None`, over all levels of each model and group.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, an overall row (null `variable`) and then each level: `variable, level,
            metric, estimate, se, ci_low, ci_high, difference, difference_low, difference_high, p_value,
            p_adjusted, p_heterogeneity` (that the variable's levels are all equal), then
            `n_pos, n_neg, n_missing, note`. Settings add columns as in `compare`. A threshold that was found comes
            with each level's `tp, fp, fn, tn`.

        Examples:
            >>> df = pl.DataFrame({"site": list("aabb"), "y": [1, 0, 1, 0], "s": [2, 1, 3, 3]})
            >>> df.roc.subgroups("y", "s", "site").select("level", "estimate", "difference").rows()
            [(None, 0.625, None), ('a', 1.0, 0.5), ('b', 0.5, -0.5)]
        """
        data, inference = data_of(locals()), inference_of(locals())
        choices = MetricChoice.each(locals(), data)
        for choice in choices:
            choice.check(inference)
        check_choice("adjust", adjust, multiplicity.ADJUSTMENTS)
        check_choice("contrast", contrast, tuple(SCALES))
        chosen = VariableChoice.of(variables, bins, self._engine)
        plans = [
            SubgroupPlan(
                each, chosen.references(reference), chosen.bins, adjust, inference, SCALES[contrast], chosen.members
            )
            for each in choices
        ]
        return self._run(
            "subgroups", data, progress, as_asked(data, partial(_run, plans)), {"variables": chosen.columns}
        )


def _run(plans: list["SubgroupPlan"], job: Job) -> Result:
    variables, metrics = plans[0].variables(job, len(plans)), [plan.choice.for_scores(job.cohort) for plan in plans]

    def of_model(job: Job, model: Model) -> list[Rows]:
        return [
            plan.of_model(job, model, own[model.score.name], variables, 1 / len(plans))
            for plan, own in zip(plans, metrics, strict=True)
        ]

    return job.in_batches(lambda job: list(chain.from_iterable(job.over_models(of_model))))


@dataclass(frozen=True)
class SubgroupPlan:
    choice: MetricChoice
    reference: dict[str, Hashable]
    bins: dict[str, int | list[float]]
    adjust: Adjustment
    inference: Inference
    scale: Scale = DIFFERENCE
    members: list[list[int]] | None = None
    """As in `VariableChoice`."""

    def variables(self, job: Job, n_metrics: int = 1) -> list[Variable]:
        variables = VariableChoice(None, self.members, dict(self.bins)).read(job.cohort)
        names = [each.name for each in variables]
        if unknown := [name for name in self.reference if name not in names]:
            raise RocError(f"reference= names {listed(unknown)}, but the variables are {listed(names)}.")
        job.expect(n_metrics * sum(len(each.levels) for each in variables), "levels")
        return variables

    def of_model(self, job: Job, model: Model, metric: Metric, variables: list[Variable], share: float = 1) -> Rows:
        """`share` is this metric's part of the model's work."""
        variables = [variable for variable in variables if variable.levels]
        with naming_groups(job, model, [self.choice], variables) as named:
            return self._rows(job, named, metric, variables, share)

    def _rows(self, job: Job, model: Model, metric: Metric, variables: list[Variable], share: float) -> Rows:
        factors = [
            Factor(
                len(each.levels),
                each.n_named,
                None if (base := self.reference.get(each.name)) is None else each.place(base),
            )
            for each in variables
        ]
        rows = with_levels(model.sample, [job.batch.values_in(model, variable.codes) for variable in variables])
        found, n_groups = (
            job.infer(self.choice.in_levels(metric, factors, self.scale), rows, self.inference, share),
            len(job.batch),
        )
        nothing = Interval.undefined((n_groups,))
        untested = Quantity(nothing.se, interval=self.inference.ci and nothing)
        columns = partial(
            self._columns, job, {"threshold": self.choice.found(model)} if self.choice.shows_found else {}
        )
        parts = [columns(None, [None], model, next(found), untested, nothing.se, {})]
        kept, most_df = [np.ones(n_groups, bool)], Design(model.sample).df if model.sample.clusters else None
        for variable, factor, levels, difference in zip(variables, factors, found, found, strict=True):
            own = job.batch.split(model, variable.codes, factor.count, levels.sample)
            is_base = np.repeat(np.arange(factor.count) == factor.reference, n_groups)
            has_no_rival = ~is_base & np.isnan(difference.value) & ~np.isnan(levels.value)
            cause = "undefined_in_rivals" if self.scale is DIFFERENCE else "no_ratio"
            remarks: notes.Remarks = {"reference_level": is_base, cause: has_no_rival}
            heterogeneity = nothing.se
            if levels.estimate and (evidence := levels.estimate.evidence):
                heterogeneity = multiplicity.heterogeneity_p(evidence, factor.count, factor.n_named, most_df)
            parts.append(columns(variable.name, variable.levels, own, levels, difference, heterogeneity, remarks))
            kept.append(own.class_rows.sum(axis=0) + own.n_missing + own.sample.groups.sizes > 0)
            job.progress.advance(share * (not self.inference.resamples) / len(variables))
            del own, levels, difference
        tables = {name: concatenate([part[name] for part in parts]) for name in parts[0]}
        count = 1 + sum(factor.count for factor in factors)
        if isinstance(p_values := tables.get("p_value"), np.ndarray):
            tables["p_adjusted"] = multiplicity.adjusted(p_values.reshape(count, n_groups), self.adjust)
        return model.rows_by_member(tables, count, np.concatenate(kept))

    def _columns(
        self,
        job: Job,
        thresholds: dict[str, ResultColumn],
        variable: str | None,
        names: Sequence[str | None],
        model: Model,
        found: Quantity,
        difference: Quantity,
        heterogeneity: Array,
        remarks: notes.Remarks,
    ) -> dict[str, ResultColumn]:
        """The columns of one variable, with all groups for one level and then for the next."""
        size = len(found.value)
        columns: dict[str, ResultColumn] = {
            "variable": Text.constant(variable, size),
            "level": Text(np.repeat(np.arange(len(names)), size // len(names)), tuple(names)),
            **self.choice.columns(model, size, notes.repeated(thresholds, len(names))),
            "estimate": found.value,
            **interval_columns(found, "se", *LIMITS),
            self.scale.name: difference.value,
        }
        if interval := difference.interval:
            columns |= {
                f"{self.scale.name}_low": interval.low,
                f"{self.scale.name}_high": interval.high,
                "p_value": interval.p_value,
            }
            columns |= {"p_adjusted": interval.p_value, "p_heterogeneity": np.tile(heterogeneity, len(names))}
        if thresholds:
            columns |= self.choice.cells(found, model, job.cohort)
        return columns | notes.closing_columns(model, {**explained(found, model, self.inference), **remarks})
