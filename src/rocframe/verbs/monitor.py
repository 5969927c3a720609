"""Whether a model still works as it did."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.text import Text
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.periods import Periods
from rocframe.frames.result import Result, ResultColumn, Rows, concatenate, take
from rocframe.frames.source import Inputs
from rocframe.frames.values import as_numbers
from rocframe.inference import multiplicity
from rocframe.inference.infer import Quantity
from rocframe.inference.intervals import Interval
from rocframe.inference.level_pairs import LevelPairs
from rocframe.inference.levels import with_levels
from rocframe.inference.statistic import Metric
from rocframe.metrics.ks_at_best import KsAtBest
from rocframe.metrics.psi import Drift
from rocframe.metrics.registry import NAMES, SUMMARY, SYNONYMS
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
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, explained, interval_columns
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice, Metrics, listed_metrics
from rocframe.verbs.operating_points import Threshold, is_several
from rocframe.verbs.stability import DEFAULT_BINS, drifts
from rocframe.verbs.status import StatusLimits, check_limits, limits_of, refuse_stacked, status, worsening
from rocframe.verbs.timeline import Reference, Timeline, period_rows

_DEFAULT_METRICS = ("auc", "ks", "psi", "oe_ratio")


class MonitorVerbs(Verbs[FrameT]):
    def monitor(
        self,
        truth: Column,
        score: Columns,
        *,
        over: Column,
        reference: Reference,
        metrics: Metrics | None = None,
        threshold: Threshold = None,
        every: str | None = None,
        limits: StatusLimits = None,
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
        """A model's figures in each period, each tested against a reference and given a traffic light.

        The status leaves green only where the change is for the worse, passes its limit, and has a `p_adjusted`
        below `1 - level`. For O:E and the calibration slope, worse is further from 1. A period whose outcomes are
        not known yet still gets its `psi`, which is that of `stability` for the score.

        Args:
            over: The column of periods.
            reference: A period, a list of periods, or a frame such as the development sample.
            metrics: `"psi"` and any of `compare`'s metrics. By default they are `auc, ks, psi` and, for
                probabilities, `oe_ratio`.
            threshold: The threshold in use, for metrics such as `"sensitivity"`.
            every: Cuts a column of dates into periods, such as `"1w"`, `"1mo"` or `"1q"`. Dates may be text.
            limits: A mapping from metric to how much worse it must be for amber and for red. The defaults are
                (0.1, 0.25) for `psi`; (0.025, 0.05) for `auc`; (0.05, 0.1) for `gini` and `ks`; (0.1, 0.2) for
                `oe_ratio` and the calibration slope and intercept; and otherwise 10% and 20% of the reference.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group, model, period but the reference, and metric: the `over` key, `metric, estimate, ci_low,
            ci_high, estimate_reference, reference_low, reference_high, difference, difference_low, difference_high,
            p_value` (two-sided), `p_adjusted` (Holm's, over the model's periods and metrics), `status`, then
            `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"year": [2023] * 4 + [2024] * 4, "y": [1, 1, 0, 0] * 2, "s": [2, 1, 2, 1] * 2,
            ...                    "loans": [80, 20, 200, 800, 55, 45, 225, 775]})
            >>> found = df.roc.monitor("y", "s", over="year", reference=2023, metrics=["auc", "psi"], counts="loans")
            >>> found.select("metric", pl.col("estimate").round(2), "status").rows()
            [('auc', 0.66, 'red'), ('psi', 0.0, 'green')]
        """
        data, inference = Data.of(locals()), Inference.of(locals())
        refuse_stacked(data, "monitor")
        refuse(inference.ci == "delong", "delong", "monitoring")
        given = listed_metrics("metrics", _DEFAULT_METRICS if metrics is None else metrics, ("psi", *NAMES, *SYNONYMS))
        names, chosen = [MetricChoice(each).name for each in given], [each for each in given if each != "psi"]
        if is_several(threshold):
            raise RocError("threshold= takes the one threshold in use here, or a mapping from score column to its own.")
        choices = {each.name: each for each in MetricChoice.each({"threshold": threshold}, data, chosen or ["auc"])}
        for choice in choices.values():
            choice.check(inference, needs_variance=choice.known_as != "ks")
        timeline = Timeline.of(reference, every, data, {"match": by})
        plan = _MonitorPlan(data, timeline, names, metrics is None, choices, check_limits(limits, names), inference)
        return self._run("monitor", data, progress, plan.run, {"match": by, "over": over}, plan.read)


@dataclass(frozen=True)
class _MonitorPlan:
    data: Data
    timeline: Timeline
    names: list[str]
    are_default: bool
    choices: dict[str, MetricChoice]
    limits: dict[str, tuple[float, float]]
    inference: Inference

    def read(self, inputs: Inputs, data: Data) -> MemoryCohort:
        return MemoryCohort(self.timeline.inputs(inputs), data)

    def run(self, job: Job) -> Result:
        cohort, periods = job.cohort, self.timeline.periods(job.cohort)
        job.expect(periods.count * len(self.names), "periods and metrics")
        metrics: dict[str, dict[str, Metric]] = {score.name: {} for score in cohort.scores}
        for name in self.names:
            for score in cohort.scores if name != "psi" else ():
                if name == "ks":
                    metrics[score.name][name] = KsAtBest()
                elif not self.are_default:
                    metrics[score.name][name] = self.choices[name].for_scores(cohort)[score.name]
                elif not (SUMMARY[name].needs_probabilities and cohort.why_no_risk(score)):
                    metrics[score.name][name] = SUMMARY[name]
        found = self._drifts(job, periods) if "psi" in self.names else {}
        return job.each_model(partial(self.of_model, periods, metrics, found))

    def _drifts(self, job: Job, periods: Periods) -> dict[str, tuple[Array, Drift]]:
        """For each score, the rows of each period and their drift. Rows that lack an outcome have their part."""
        inputs = job.cohort.inputs
        everyone = Job(job.cohort.without_outcome(replace(self.data, missing="drop")), lambda done: None)
        binners = [everyone.cohort.binner(_as_read(column), DEFAULT_BINS) for column in inputs["score"]]
        rows, found = drifts(everyone, next(everyone.models()), periods, binners, self.inference)
        return {column.name: (rows.rows, each) for column, each in zip(inputs["score"], found, strict=True)}

    def of_model(
        self,
        periods: Periods,
        metrics: Mapping[str, Mapping[str, Metric]],
        drifts: Mapping[str, tuple[Array, Drift]],
        job: Job,
        model: Model,
    ) -> Rows:
        chosen, n_groups, later = metrics[model.score.name], len(job.batch), np.arange(1, periods.count)
        rows = with_levels(model.sample, [job.batch.values_in(model, periods.codes)])
        contrast = LevelPairs(list(chosen.values()) or [SUMMARY["auc"]], periods.count, np.array([later, 0 * later]))
        found = list(job.infer(contrast, rows, self.inference))
        own, parts = job.batch.split(model, periods.codes, periods.count, found[0].sample), {}
        for (name, metric), levels, difference in zip(chosen.items(), found[::2], found[1::2], strict=False):
            parts[name] = self._of_metric(name, metric.sense, own, levels, difference, n_groups)
        if drifts:
            parts["psi"] = self._of_drift(own, *drifts[model.score.name], job.batch.place)
        ordered = [parts[name] for name in self.names if name in parts]
        # From metric by metric to period by period.
        order = (
            np.arange(len(ordered) * len(later) * n_groups)
            .reshape(len(ordered), len(later), n_groups)
            .swapaxes(0, 1)
            .ravel()
        )
        columns: dict[str, Any] = {
            name: take(concatenate([part[name] for part in ordered]), order) for name in ordered[0]
        }
        if self.inference.ci is not None:
            family = columns["p_value"].reshape(len(later) * len(ordered), n_groups)
            columns["p_adjusted"] = multiplicity.adjusted(family, "holm").ravel()
            limits = np.array([columns.pop("amber"), columns.pop("red")])
            columns["status"] = status(columns["status"], limits, columns["p_adjusted"], self.inference.level)
        is_filled = (own.class_rows.sum(axis=0) + own.n_missing + own.sample.groups.sizes > 0)[n_groups:]
        return period_rows(model, periods, columns, np.tile(is_filled, len(ordered))[order])

    def _of_metric(
        self, name: str, sense: int, own: Model, levels: Quantity, difference: Quantity, n_groups: int
    ) -> dict[str, ResultColumn]:
        """The columns of one metric, with all groups for one period and then for the next."""
        later = np.arange(n_groups, len(levels.value))
        value, reference = levels.value[later], levels.value[later % n_groups]
        columns: dict[str, ResultColumn] = {"metric": Text.constant(name, len(later)), "estimate": value}
        ends = interval_columns(levels, *LIMITS)
        columns |= {name: take(each, later) for name, each in ends.items()} | {"estimate_reference": reference}
        columns |= {name.replace("ci", "reference"): take(each, later % n_groups) for name, each in ends.items()}
        columns["difference"] = difference.value
        if self.inference.ci is not None:
            interval = difference.interval or Interval.undefined(value.shape)
            columns |= {"difference_low": interval.low, "difference_high": interval.high, "p_value": interval.p_value}
            # These three hold the makings of the status until the whole family of tests is known.
            columns |= {"p_adjusted": interval.p_value, "status": worsening(name, sense, value, reference)}
            columns["amber"], columns["red"] = limits_of(name, self.limits, reference)
        lacks_reference = np.isnan(np.resize(levels.value[:n_groups], len(levels.value))) & ~np.isnan(levels.value)
        closing = notes.closing_columns(
            own, {**explained(levels, own, self.inference), "no_reference": lacks_reference}
        )
        return columns | {name: take(each, later) for name, each in closing.items()}

    def _of_drift(self, own: Model, rows: Array, drift: Drift, place: slice) -> dict[str, ResultColumn]:
        """The index as a figure that is 0 in the reference, and has a test but no interval."""
        n_groups, psi = place.stop - place.start, drift.psi[:, place].ravel()
        value = np.append(np.where(rows[0, place] > 0, 0.0, np.nan), psi)
        is_tested = self.inference.ci is not None
        test = replace(Interval.undefined(psi.shape), p_value=drift.p_value[:, place].ravel())
        levels = Quantity(
            value,
            class_weights=np.ones((2, len(value))),
            interval=Interval.undefined(value.shape) if is_tested else None,
        )
        columns = self._of_metric("psi", -1, own, levels, Quantity(psi, interval=test), n_groups)
        remarks: notes.Remarks = {
            "no_reference": np.resize(rows[0, place] == 0, len(psi)),
            "one_cluster_in_period": np.isnan(test.p_value) & ~np.isnan(psi) & is_tested,
        }
        return columns | {"note": notes.text(remarks, len(psi))}


def _as_read(score: pl.Series) -> pl.Series:
    """A score's text is numbers, even where they are whole."""
    return as_numbers(score, "score") if score.dtype in (pl.String, pl.Categorical) else score
