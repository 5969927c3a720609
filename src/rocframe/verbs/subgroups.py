"""For whom a model fails."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, concatenate
from rocframe.frames.variables import Variable, read_variable
from rocframe.inference import multiplicity
from rocframe.inference.design import Design
from rocframe.inference.infer import Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.levels import Factor, Levels, with_levels
from rocframe.inference.multiplicity import Adjustment
from rocframe.inference.statistic import Metric
from rocframe.options import (
    AucCi,
    Bins,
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
    check_bins,
    check_choice,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, explained, interval_columns
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice


class SubgroupVerbs(Verbs[FrameT]):
    def subgroups(
        self,
        truth: Column,
        score: Columns,
        variables: Columns,
        *,
        metric: str = "auc",
        fpr: Range | None = None,
        tpr: Range | None = None,
        threshold: float | Mapping[Any, float] | None = None,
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
        ci: AucCi = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """A metric in each level of some variables, each tested against the remaining rows.

        A level is never tested against the whole cohort, which contains it. Null is a level, but it stays out
        of the remaining rows and of the test of heterogeneity.

        Args:
            variables: A column or a list of them.
            metric: As in `compare`.
            reference: A mapping from variable to the level that its others are compared with instead.
            bins: A mapping from numeric variable to a count of quantile bins, or to their edges.
            adjust: `"holm"`, `"bonferroni"`, `"bh"` or `None`, over all levels of each model and group.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, an overall row (null `variable`) and then each level: `variable, level,
            metric, estimate, se, ci_low, ci_high, difference, difference_low, difference_high, p_value,
            p_adjusted, p_heterogeneity` (that the variable's levels are all equal), then
            `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"site": list("aabb"), "y": [1, 0, 1, 0], "s": [2, 1, 3, 3]})
            >>> df.roc.subgroups("y", "s", "site").select("level", "estimate", "difference").rows()
            [(None, 0.625, None), ('a', 1.0, 0.5), ('b', 0.5, -0.5)]
        """
        data = Data.of(locals())
        inference, choice = Inference.of(locals()), MetricChoice(metric, fpr, tpr, threshold)
        choice.check(inference)
        check_choice("adjust", adjust, multiplicity.ADJUSTMENTS)
        edges = {name: check_bins(each) for name, each in by_variable("bins", bins).items()}
        plan = SubgroupPlan(choice, by_variable("reference", reference), edges, adjust, inference)
        return self._run("subgroups", data, progress, plan.run, {"variables": variables})


def by_variable(name: str, option: Mapping[Any, Any] | None) -> dict[str, Any]:
    if option is not None and not isinstance(option, Mapping):
        raise RocError(f"{name}= is a mapping from variable to its own, such as {name}={{'age': {option!r}}}.")
    return {str(variable): value for variable, value in (option or {}).items()}


@dataclass(frozen=True)
class SubgroupPlan:
    choice: MetricChoice
    reference: dict[str, Hashable]
    bins: dict[str, int | list[float]]
    adjust: Adjustment
    inference: Inference

    def run(self, job: Job) -> Result:
        variables, metrics = self.variables(job), self.choice.for_scores(job.cohort)
        return job.each_model(lambda job, model: self.of_model(job, model, metrics[model.score.name], variables))

    def variables(self, job: Job) -> list[Variable]:
        cohort = job.cohort
        names = [column.name for column in cohort.inputs["variables"]]
        if not names:
            raise RocError("variables= selects no column. Pass the columns whose levels are the subgroups.")
        for option, given in (("reference", self.reference), ("bins", self.bins)):
            if unknown := [name for name in given if name not in names]:
                raise RocError(f"{option}= names {listed(unknown)}, but the variables are {listed(names)}.")
        mass = cohort.input_weights() if self.bins else None
        variables = parallel.each(
            lambda column: read_variable(column, self.bins.get(column.name), mass, cohort.n_rows),
            cohort.inputs["variables"],
        )
        job.expect(sum(len(each.levels) for each in variables), "levels")
        return variables

    def of_model(self, job: Job, model: Model, metric: Metric, variables: list[Variable]) -> Rows:
        variables = [variable for variable in variables if variable.levels]
        factors = [
            Factor(
                len(each.levels),
                each.n_named,
                None if (base := self.reference.get(each.name)) is None else each.place(base),
            )
            for each in variables
        ]
        rows = with_levels(model.sample, [job.batch.values_in(model, variable.codes) for variable in variables])
        found, n_groups = job.infer(Levels(metric, factors), rows, self.inference), len(job.batch)
        nothing = Interval.undefined((n_groups,))
        untested = Quantity(nothing.se, interval=self.inference.ci and nothing)
        parts = [self._columns(None, [None], model, next(found), untested, nothing.se, {})]
        kept, most_df = [np.ones(n_groups, bool)], Design(model.sample).df if model.sample.clusters else None
        for variable, factor, levels, difference in zip(variables, factors, found, found, strict=True):
            own = job.batch.split(model, variable.codes, factor.count, levels.sample)
            is_base = np.repeat(np.arange(factor.count) == factor.reference, n_groups)
            has_no_rival = ~is_base & np.isnan(difference.value) & ~np.isnan(levels.value)
            remarks: notes.Remarks = {"reference_level": is_base, "undefined_in_rivals": has_no_rival}
            heterogeneity = nothing.se
            if levels.estimate and (evidence := levels.estimate.evidence):
                heterogeneity = multiplicity.heterogeneity_p(evidence, factor.count, factor.n_named, most_df)
            parts.append(self._columns(variable.name, variable.levels, own, levels, difference, heterogeneity, remarks))
            kept.append(own.class_rows.sum(axis=0) + own.n_missing + own.sample.groups.sizes > 0)
            job.progress.advance((not self.inference.resamples) / len(variables))
            del own, levels, difference
        tables = {name: concatenate([part[name] for part in parts]) for name in parts[0]}
        count = 1 + sum(factor.count for factor in factors)
        if isinstance(p_values := tables.get("p_value"), np.ndarray):
            tables["p_adjusted"] = multiplicity.adjusted(p_values.reshape(count, n_groups), self.adjust)
        return model.rows_by_member(tables, count, np.concatenate(kept))

    def _columns(
        self,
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
            "metric": Text.constant(self.choice.name, size),
            "estimate": found.value,
            **interval_columns(found, "se", *LIMITS),
            "difference": difference.value,
        }
        if interval := difference.interval:
            columns |= {"difference_low": interval.low, "difference_high": interval.high, "p_value": interval.p_value}
            columns |= {"p_adjusted": interval.p_value, "p_heterogeneity": np.tile(heterogeneity, len(names))}
        return columns | notes.closing_columns(model, {**explained(found, model, self.inference), **remarks})
