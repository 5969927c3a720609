"""Where to cut, and how a test does there."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from rocframe.errors import RocError, listed
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn, Rows
from rocframe.inference.bootstrap import Bootstrap
from rocframe.language import Note
from rocframe.metrics import cutoffs
from rocframe.metrics.table_metrics import measures_of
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
    check_choice,
    check_numbers,
    check_positive,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.amounts import amounts
from rocframe.verbs.confusion_table import TablePlan
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import inference_of
from rocframe.verbs.operating_points import Threshold, cell_columns
from rocframe.verbs.prevalences import Prevalences

RuleName: TypeAlias = Literal["youden", "closest", "f1", "cost"]
_RATES = ("sensitivity", "specificity", "ppv", "npv")


class ThresholdVerbs(Verbs[FrameT]):
    def cutoff(
        self,
        truth: Column,
        score: Columns,
        *,
        rule: RuleName | None = None,
        cost_fp: float | Column = None,
        cost_fn: float | Column = None,
        min_specificity: float | None = None,
        min_sensitivity: float | None = None,
        min_precision: float | None = None,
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
        ci: Literal["bootstrap"] | None = None,
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """The best threshold, which is always an observed score. Of tied optima it is the strictest.

        Chosen and judged on the same rows, a cutoff looks better than it is: see the out-of-bag rates.

        Args:
            rule: `"youden"` (the default: most sensitivity plus specificity), `"closest"` (to the top left
                corner), `"f1"`, or `"cost"` (least `cost_fp * fp + cost_fn * fn`).
            cost_fp: With `cost_fn`, a number, or a column that holds each row's own cost.
            min_specificity: Instead of a rule, the most sensitivity with at least this specificity.
            min_sensitivity: The most specificity with at least this sensitivity.
            min_precision: The most sensitivity with at least this positive predictive value.
            prevalence: As in `metrics`. It changes the predictive values, and the rules that depend on it.
            ci: `"bootstrap"` adds `threshold_low, threshold_high`, and `sensitivity_oob, specificity_oob`: how
                each replicate's threshold does, on average, on the rows that it left out.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and model: `threshold, sensitivity, specificity, ppv, npv, tp, fp, fn, tn,
            n_optimal` (how many thresholds tie), then `n_pos, n_neg, n_missing, note`. Where no threshold beats
            testing nobody, `threshold` is null and the figures are those of testing nobody.

        Examples:
            >>> df = pl.DataFrame({"y": [0, 1, 0, 1, 0, 1], "s": [1, 2, 3, 4, 5, 6]})
            >>> df.roc.cutoff("y", "s").select("threshold", "specificity", "n_optimal").rows()
            [(6, 1.0, 3)]
        """
        data = Data.of(locals())
        inference = Inference.of(locals())
        refuse(inference.ci not in (None, "bootstrap"), "no closed form", "a cutoff")
        floors = {
            "min_specificity": min_specificity,
            "min_sensitivity": min_sensitivity,
            "min_precision": min_precision,
        }
        costs, prevalences = {"cost_fp": cost_fp, "cost_fn": cost_fn}, Prevalences.of(prevalence, data)
        columns = {name: cost for name, cost in costs.items() if not (cost is None or isinstance(cost, Real))}
        chosen, failure = _rule(rule, {**costs, **dict.fromkeys(columns, 1)}, floors)
        work = partial(_cutoff, chosen, failure, costs if columns else {}, inference)
        return self._run("cutoff", data, progress, partial(prevalences.each_model, work=work), columns)

    def metrics(
        self,
        truth: Column,
        score: Columns,
        *,
        threshold: Threshold = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        top: Numbers | None = None,
        metrics: str | Iterable[str] | None = None,
        value: Column = None,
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
        ci: Ci | Literal["exact"] = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """How a test does at an operating point. A row tests positive when `score >= threshold`.

        Give one of `threshold`, `fpr`, `tpr` and `top`, as a value or a list; a Boolean score needs none. The last
        three find a threshold in each group, and the intervals allow for that.

        Args:
            threshold: A value of the score's type, or a mapping from score column to its own.
            fpr: Use the lowest threshold whose false positive rate is at most this.
            tpr: Use the highest threshold whose sensitivity is at least this.
            top: Flag at most this many rows, or this share of them if it is below 1. Tied scores stay together.
            metrics: The rows wanted. Beside the default ones there are `selection_rate, fpr, fnr` and
                `diagnostic_odds_ratio`, and the synonyms `recall, tpr` and `precision`.
            value: A column of amounts. It adds `value_recall`, the share of the positives' amount that is flagged.
            prevalence: The outcome's frequency in the population, or a list of them, for case-control data. It
                changes what depends on prevalence, but not the cells.
            ci: `"exact"` gives the limits of Clopper and Pearson, at a given threshold.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group, model, threshold and metric: `threshold, metric, estimate, ci_low, ci_high,
            tp, fp, fn, tn`, then `n_pos, n_neg, n_missing, note`. The default metrics are `sensitivity, specificity,
            ppv, npv, accuracy, f1, mcc, lr_positive, lr_negative` and `false_alarms_per_1000` (people tested).
            A target comes first, as `at_fpr`, `at_tpr` or `at_top`. The threshold and the cells are those really
            attained, and `threshold` is null where nobody can be flagged.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.roc.metrics("y", "s", threshold=0.7).select("metric", "estimate").head(2).rows()
            [('sensitivity', 1.0), ('specificity', 0.5)]
        """
        data, inference = Data.of(locals()), inference_of(locals())
        refuse(inference.ci == "delong", "delong", "these metrics")
        plan, prevalences = TablePlan.of(locals(), inference), Prevalences.of(prevalence, data)
        more = None if value is None else {"value": value}
        return self._run("metrics", data, progress, partial(plan.run, prevalences), more)


def _rule(
    name: RuleName | None, costs: Mapping[str, Any], floors: dict[str, float | None]
) -> tuple[cutoffs.Rule, Note]:
    """The rule, and what to say where it finds no threshold."""
    cost_fp, cost_fn = costs.values()
    asked = {floor: least for floor, least in floors.items() if least is not None}
    if len(asked) + (name is not None) > 1:
        raise RocError(
            f"A cutoff follows one aim, but got {listed([*asked, *['rule'] * (name is not None)])}. Keep one."
        )
    if (name == "cost") != (cost_fp is not None) or (name == "cost") != (cost_fn is not None):
        raise RocError("rule='cost', cost_fp= and cost_fn= go together. Give all three, or none.")
    for floor, least in asked.items():
        check_numbers(floor, [least], "a rate from 0 to 1", lambda rate: 0 <= rate <= 1)
        rule = cutoffs.Rule(getattr(cutoffs, floor)(least), floor != "min_precision", floor == "min_sensitivity")
        return rule, ("floor_not_met", floor, least)
    check_choice("rule", name or "youden", get_args(RuleName))
    if cost_fp is not None and cost_fn is not None:
        check_positive("cost_fp", cost_fp)
        check_positive("cost_fn", cost_fn)
        merit = cutoffs.least_cost(cost_fp, cost_fn)
    else:
        merit = getattr(cutoffs, name or "youden")
    return cutoffs.Rule(merit, name not in ("f1", "cost")), "no_useful_threshold"


def _with_costs(job: Job, model: Model, costs: Mapping[str, Any]) -> Model:
    false_alarm, miss = (
        amounts(job, model, name, name == "cost_fn") if name in job.cohort.inputs else cost
        for name, cost in costs.items()
    )
    own = np.where(model.sample.positive, miss, false_alarm)
    return replace(model, sample=model.sample.with_columns({cutoffs.COST: own}))


def _cutoff(
    rule: cutoffs.Rule,
    failure: Note,
    row_costs: Mapping[str, Any],
    inference: Inference,
    prevalence: float | None,
    job: Job,
    model: Model,
) -> Rows:
    if row_costs:
        model = _with_costs(job, model, row_costs)
        rule = cutoffs.RowCosts(cutoffs.least_cost(1, 1), prevalence is not None, prevalence=prevalence)
    elif prevalence is not None:
        rule = replace(rule, merit=cutoffs.at_prevalence(rule.merit, prevalence), fixes_classes=True)
    tallies = model.tallies()
    choice, defined = rule.choose(tallies), tallies.has_both
    passing = np.where(defined, [choice.tp, choice.fp], np.nan)
    failing = tallies.totals - passing
    cells = np.vstack([passing, np.where(failing < 1e-13 * tallies.totals, 0, failing)])  # but for rounding
    columns: dict[str, ResultColumn] = {"threshold": model.thresholds(choice.thresholds, choice.n_optimal == 0)}
    columns |= dict(zip(_RATES, measures_of(cells, _RATES, prevalence), strict=True))
    columns |= cell_columns(cells, model, job.cohort) | {"n_optimal": choice.n_optimal}
    remarks = notes.absent_classes(model, tallies.totals) | {failure: defined & (choice.n_optimal == 0)}
    del tallies
    if inference.ci is not None:
        job.cohort.allow("resampling")
        refuse(job.batch.stacking is not None, "stacked cutoff")
        stability = cutoffs.stability(model.sample, rule, defined, Bootstrap(inference, job.progress.advance))
        for name, side in (("threshold_low", model.score.lower), ("threshold_high", not model.score.lower)):
            columns[name] = model.thresholds(stability.limits[int(side)], ~stability.has_limits[int(side)])
        columns["sensitivity_oob"], columns["specificity_oob"] = stability.rates
        remarks["reaches_nobody"] = stability.has_limits[0] & ~stability.has_limits[1]
    return model.rows(columns | notes.closing_columns(model, remarks))
