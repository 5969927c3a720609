"""Whether a test treats groups of people alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Literal, cast

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.text import Text
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, concatenate
from rocframe.frames.variables import Variable
from rocframe.inference import multiplicity
from rocframe.inference.gaps import Gap, Rate, gap_limits
from rocframe.inference.level_pairs import LevelPairs
from rocframe.inference.levels import with_levels
from rocframe.inference.ratio import DIFFERENCE, RATIO
from rocframe.metrics.confusion import Cuts
from rocframe.metrics.operating_point import OperatingPoint
from rocframe.metrics.rates_at_point import RatesAtPoint
from rocframe.options import (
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
    Numbers,
)
from rocframe.verbs import notes, operating_points
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice
from rocframe.verbs.operating_points import Threshold
from rocframe.verbs.variable_choice import VariableChoice

MAX_COMPARED_LEVELS = 200

CRITERIA = {
    "demographic_parity": ("selection_rate",),
    "equal_opportunity": ("sensitivity",),
    "equalized_odds": ("sensitivity", "fpr"),
    "predictive_parity": ("ppv",),
}
"""The rates that each criterion asks to be equal."""
RATES = tuple(dict.fromkeys(chain.from_iterable(CRITERIA.values())))

_UNTESTED_SCALES = [replace(each, null=cast(float, None)) for each in (DIFFERENCE, RATIO)]
"""The pairs are tested as a family, so solving for each one's own p value would be wasted."""


class FairnessVerbs(Verbs[FrameT]):
    def fairness(
        self,
        truth: Column,
        score: Columns,
        variables: Columns,
        *,
        threshold: Threshold = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        top: Numbers | None = None,
        bins: Mapping[Any, Bins] | None = None,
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
        ci: Literal["auto"] | None = "auto",
        level: float = 0.95,
        progress: bool | None = None,
    ) -> FrameT:
        """The largest gap between the levels of each variable, by four criteria of fairness.

        The criteria compare the share who test positive (`demographic_parity`), the sensitivity
        (`equal_opportunity`), that and the false positive rate (`equalized_odds`), and the PPV (`predictive_parity`).
        The largest of many gaps is seldom 0 even where all levels are equal, and its interval and test allow for
        that. Rows with a null level stay out. For the rates themselves, use `subgroups`.

        Args:
            variables: A column or a list of them, each with up to 200 levels. A tuple in the list is an intersection.
            threshold: The threshold in use. Or give `fpr`, `tpr` or `top`, as in `metrics`, to find it on all the
                rows. A Boolean score needs none.
            bins: A mapping from numeric variable to a count of quantile bins, or to their edges.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group, model, variable and criterion: `variable, criterion, gap` (the highest rate minus the
            lowest), `ci_low, ci_high, ratio` (the lowest over the highest), `ratio_low, ratio_high, level_lowest,
            level_highest, p_value` (that all levels are equal), `p_adjusted` (Holm's, over the model's variables and
            criteria), then `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"sex": list("ffffmmmm"), "y": [1, 1, 0, 0] * 2, "s": [9, 2, 1, 1, 9, 8, 7, 1]})
            >>> df.roc.fairness("y", "s", "sex", threshold=5).select("criterion", "gap", "level_lowest").row(0)
            ('demographic_parity', 0.5, 'f')
        """
        data, inference = Data.of(locals()), Inference.of(locals())
        if not (ci is None or ci == "auto"):
            raise RocError(
                f"ci={ci!r} does not hold for the largest of several gaps, which is biased upward. Use ci='auto'."
            )
        choices = MetricChoice.each(locals(), data, RATES[:1])
        chosen = VariableChoice.of(variables, bins, self._engine)
        plans = [_FairnessPlan(choice, inference) for choice in choices]
        return self._run("fairness", data, progress, partial(_run, plans, chosen), {"variables": chosen.columns})


def _run(plans: list["_FairnessPlan"], chosen: VariableChoice, job: Job) -> Result:
    variables = chosen.read(job.cohort)
    for each in variables:
        if each.n_named > MAX_COMPARED_LEVELS:
            raise RocError(
                f"{each.name!r} has {each.n_named:,} levels, and the limit for fairness is {MAX_COMPARED_LEVELS}. "
                "Merge its rare levels, or bin it with bins=."
            )
    job.expect((max(each.n_named for each in variables) ** 2 // 2 + 1) * len(plans), "pairs of levels")
    for plan in plans:
        if plan.choice.point is None:
            operating_points.of_each_score(plan.choice.threshold, job.cohort, "fairness")
        plan.choice.for_scores(job.cohort)

    def of_model(job: Job, model: Model) -> list[Rows]:
        return [plan.of_model(job, model, variables, 1 / len(plans)) for plan in plans]

    return job.in_batches(lambda job: list(chain.from_iterable(job.over_models(of_model))))


@dataclass(frozen=True)
class _FairnessPlan:
    choice: MetricChoice
    inference: Inference

    def of_model(self, job: Job, model: Model, variables: list[Variable], share: float) -> Rows:
        found = {"threshold": self.choice.found(model)} if self.choice.shows_found else {}
        settings = self.choice.columns(model, len(job.batch), found)
        del settings["metric"]
        parts = []
        for variable in variables:
            rates = self._rates(job, model, variable)
            own = job.batch.split(model, variable.codes, _count(variable), rates[1])
            is_present = own.class_rows.any(axis=0).reshape(_count(variable), -1)
            for criterion, names in CRITERIA.items():
                columns = self._columns(model, variable, [rates[0][name] for name in names], is_present)
                labels = {"variable": variable.name, "criterion": criterion}
                parts.append(
                    {name: Text.constant(each, len(job.batch)) for name, each in labels.items()} | settings | columns
                )
            job.progress.advance(share / len(variables))
        tables = {name: concatenate([part[name] for part in parts]) for name in parts[0]}
        if isinstance(p_values := tables.get("p_value"), np.ndarray):
            tables["p_adjusted"] = multiplicity.adjusted(p_values.reshape(len(parts), -1), "holm").ravel()
        return model.rows_by_member(tables, len(parts))

    def _rates(self, job: Job, model: Model, variable: Variable) -> tuple[dict[str, Rate], Sample | None]:
        """Each rate by level, and the rows by level."""
        count, n_named = _count(variable), max(variable.n_named, 1)
        pairs = LevelPairs([], count, np.array(np.triu_indices(n_named, 1)), _UNTESTED_SCALES)
        point: OperatingPoint | Cuts | None = self.choice.point
        if point is None:
            thresholds = operating_points.of_each_score(self.choice.threshold, job.cohort, "fairness")
            point = model.score.cuts([thresholds[model.score.name]])
        contrast = RatesAtPoint(point, RATES, pairs)
        found = list(
            job.infer(contrast, with_levels(model.sample, [job.batch.values_in(model, variable.codes)]), self.inference)
        )
        rates = {
            name: Rate(levels.value.reshape(count, -1)[:n_named], difference.estimate, ratio.estimate)
            for name, levels, difference, ratio in zip(RATES, found[::3], found[1::3], found[2::3], strict=True)
        }
        return rates, found[0].sample

    def _columns(
        self, model: Model, variable: Variable, rates: list[Rate], is_present: Array
    ) -> dict[str, ResultColumn]:
        found, named = Gap.of(rates), slice(0, len(rates[0].values))
        is_known = ~np.isnan(found.gap)
        columns: dict[str, ResultColumn] = {"gap": found.gap}
        ratio: dict[str, ResultColumn] = {"ratio": found.ratio}
        tests: dict[str, ResultColumn] = {}
        if self.inference.ci is not None:
            of_gap, of_ratio, p_value = gap_limits(rates, self.inference.level)
            columns["ci_low"], columns["ci_high"], tests["p_value"] = np.where(is_known, [*of_gap, p_value], np.nan)
            tests["p_adjusted"] = tests["p_value"]
            ratio["ratio_low"], ratio["ratio_high"] = np.where(np.isnan(found.ratio), np.nan, of_ratio)
        names = tuple(variable.levels[named] or [None])
        levels = {
            "level_lowest": Text(found.lowest, names).only(is_known),
            "level_highest": Text(found.highest, names).only(is_known),
        }
        is_undefined = np.any([np.isnan(each.values) for each in rates], axis=0)
        remarks: notes.Remarks = {
            "under_two_levels": ~is_known,
            "levels_without_rate": (is_undefined & is_present[named]).any(axis=0) & is_known,
            "null_level_left_out": is_present[variable.n_named :].sum(axis=0) > 0,
            "all_rates_zero": is_known & np.isnan(found.ratio),
        }
        return columns | ratio | levels | tests | notes.closing_columns(model, remarks)


def _count(variable: Variable) -> int:
    return max(len(variable.levels), 1)
