"""Where to cut, and how a test does there."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from rocframe.core.text import Text
from rocframe.errors import RocError, listed
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn, Rows
from rocframe.inference.bootstrap import Bootstrap
from rocframe.language import Note
from rocframe.metrics import cutoffs
from rocframe.metrics.table_metrics import FORMULAS, TableMeasures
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
    check_fraction,
    check_numbers,
    check_positive,
    for_each_score,
    refuse,
    values_of,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs, each_model
from rocframe.verbs.estimates import estimate
from rocframe.verbs.job import Job

RuleName: TypeAlias = Literal["youden", "closest", "f1", "cost"]
_CELLS = ("tp", "fp", "fn", "tn")


class ThresholdVerbs(Verbs[FrameT]):
    def cutoff(
        self,
        truth: Column,
        score: Columns,
        *,
        rule: RuleName | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        min_specificity: float | None = None,
        min_sensitivity: float | None = None,
        min_precision: float | None = None,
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
            min_specificity: Instead of a rule, the most sensitivity with at least this specificity.
            min_sensitivity: The most specificity with at least this sensitivity.
            min_precision: The most sensitivity with at least this positive predictive value.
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
        chosen, failure = _rule(rule, cost_fp, cost_fn, floors)
        return self._run("cutoff", data, progress, each_model(partial(_cutoff, chosen, failure, inference)))

    def metrics(
        self,
        truth: Column,
        score: Columns,
        *,
        threshold: Numbers | Mapping[Any, Numbers],
        prevalence: float | None = None,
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
        """How a test does at given thresholds. A row tests positive when `score >= threshold`.

        Args:
            threshold: A number, a list of them, or a mapping from score column to its own.
            prevalence: The outcome's frequency in the population, for case-control data. It changes what
                depends on prevalence, but not the cells.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group, model, threshold and metric: `threshold, metric, estimate, ci_low, ci_high,
            tp, fp, fn, tn`, then `n_pos, n_neg, n_missing, note`. The metrics are `sensitivity, specificity,
            ppv, npv, accuracy, f1, mcc, lr_positive, lr_negative` and `false_alarms_per_1000` (people tested).

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
            >>> df.roc.metrics("y", "s", threshold=0.7).select("metric", "estimate").head(2).rows()
            [('sensitivity', 1.0), ('specificity', 0.5)]
        """
        data = Data.of(locals())
        inference = Inference.of(locals())
        refuse(inference.ci == "delong", "delong", "these metrics")
        check_prevalence(prevalence, data)
        most = max((len(_thresholds(each)) for each in values_of(threshold)), default=0)

        def work(job: Job, model: Model) -> Rows:
            names = [each.name for each in job.cohort.scores]
            own: Any = for_each_score("threshold", threshold, names, None)[names.index(model.score.name)]
            return _metrics(_thresholds(own), prevalence, inference, job, model)

        return self._run(
            "metrics", data, progress, each_model(work, (len(FORMULAS) * most, "metrics (for all thresholds)"))
        )


def check_prevalence(prevalence: float | None, data: Data) -> None:
    if prevalence is not None:
        check_fraction("prevalence", prevalence)
        refuse(data.timing is not None, "prevalence with time")


def _thresholds(given: Numbers) -> list[float]:
    return check_numbers("threshold", given, "numbers", lambda value: True)


def _rule(
    name: RuleName | None, cost_fp: float | None, cost_fn: float | None, floors: dict[str, float | None]
) -> tuple[cutoffs.Rule, Note]:
    """The rule, and what to say where it finds no threshold."""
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


def _cutoff(rule: cutoffs.Rule, failure: Note, inference: Inference, job: Job, model: Model) -> Rows:
    tallies = model.tallies()
    choice, defined = rule.choose(tallies), tallies.has_both
    passing = np.where(defined, [choice.tp, choice.fp], np.nan)
    failing = tallies.totals - passing
    cells = np.vstack([passing, np.where(failing < 1e-13 * tallies.totals, 0, failing)])  # but for rounding
    columns: dict[str, ResultColumn] = {"threshold": model.thresholds(choice.thresholds, choice.n_optimal == 0)}
    columns |= {name: FORMULAS[name](*cells) for name in ("sensitivity", "specificity", "ppv", "npv")}
    columns |= dict(zip(_CELLS, cells * model.weight_unit * job.cohort.weight_unit, strict=True)) | {
        "n_optimal": choice.n_optimal
    }
    remarks = notes.absent_classes(model, tallies.totals) | {failure: defined & (choice.n_optimal == 0)}
    if inference.ci is not None:
        job.cohort.allow("resampling")
        refuse(job.batch.stacking is not None, "stacked cutoff")
        stability = cutoffs.stability(model.sample, rule, defined, Bootstrap(inference, job.progress.advance))
        for name, side in (("threshold_low", model.score.lower), ("threshold_high", not model.score.lower)):
            columns[name] = model.thresholds(stability.limits[int(side)], ~stability.has_limits[int(side)])
        columns["sensitivity_oob"], columns["specificity_oob"] = stability.rates
        remarks["reaches_nobody"] = stability.has_limits[0] & ~stability.has_limits[1]
    return model.rows(columns | notes.closing_columns(model, remarks))


def _metrics(thresholds: list[float], prevalence: float | None, inference: Inference, job: Job, model: Model) -> Rows:
    names, n_groups = tuple(FORMULAS), len(job.batch)
    found = estimate(job, model, TableMeasures(names, model.score.cuts(thresholds), prevalence), inference)
    values = found.value
    figures = {"estimate": values} | (
        {"ci_low": found.interval.low, "ci_high": found.interval.high} if found.interval else {}
    )
    shape, count = (len(thresholds), len(names), n_groups), len(thresholds) * len(names)
    tables: dict[str, ResultColumn] = {
        "threshold": np.broadcast_to(np.array(thresholds, float)[:, None, None], shape),
        "metric": Text(np.broadcast_to(np.arange(len(names))[:, None], shape), names),
        **{name: figure.swapaxes(0, 1) for name, figure in figures.items()},
        **{
            name: np.broadcast_to(cell[:, None] * model.weight_unit * job.cohort.weight_unit, shape)
            for name, cell in zip(_CELLS, found.details, strict=True)
        },
    }
    remarks = dict(found.remarks)
    if (clusters := model.sample.clusters) is not None and inference.ci == "auto":
        remarks["one_cluster"] = clusters.groups.sizes == 1
    remarks = {remark: np.tile(groups, count) for remark, groups in remarks.items()}
    remarks["one_side_of_threshold"] = (np.isnan(values.swapaxes(0, 1)) & found.class_weights.all(axis=0)).ravel()
    tables |= notes.repeated(notes.closing_columns(model, {}), count) | {"note": notes.text(remarks, count * n_groups)}
    return model.rows_by_member(tables, count)
