"""From a metric to its estimate and interval, by whichever method was asked for."""

from dataclasses import dataclass

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies
from rocframe.frames.model import Model
from rocframe.frames.result import ResultColumn
from rocframe.inference import bootstrap, influence
from rocframe.inference.influence import Spread
from rocframe.inference.intervals import Interval
from rocframe.inference.metric import Metric
from rocframe.inference.statistic import Fit
from rocframe.metrics import auc
from rocframe.options import Inference
from rocframe.verbs import notes
from rocframe.verbs.job import Job


@dataclass(frozen=True)
class Estimated:
    value: Array
    interval: Interval | None
    remarks: notes.Remarks

    def columns(self, *names: str) -> dict[str, ResultColumn]:
        return interval_columns(self.interval, *names)


def interval_columns(interval: Interval | None, *names: str) -> dict[str, ResultColumn]:
    """Those of `se, ci_low, ci_high, ci_method, p_value` that are named, if there is an interval."""
    if interval is None:
        return {}
    columns: dict[str, ResultColumn] = {
        "se": np.where(np.isinf(interval.se), np.nan, interval.se),
        "ci_low": interval.low,
        "ci_high": interval.high,
        "ci_method": interval.method,
        "p_value": interval.p_value,
    }
    return {name: columns[name] for name in names}


def estimate(
    job: Job,
    model: Model,
    metric: Metric,
    inference: Inference,
    tallies: Tallies | None = None,
    steps: float = 1,
    fit: Fit | None = None,
    spread: Spread | None = None,
) -> Estimated:
    """`tallies`, `fit` and `spread` save working out again what the caller has."""
    if tallies is None:
        tallies = model.tallies(merge=metric.merges_runs, for_variance=inference.is_analytic)
    fit = fit or metric.fit(tallies)
    value, interval = fit.estimate, None
    remarks = (
        notes.absent_classes(model, tallies.totals) | dict(fit.remarks) | notes.bootstrap_remarks(model, inference)
    )
    if inference.resamples:
        del tallies, fit  # the replicates make their own
        plan = bootstrap.plan(model.sample, metric)
        interval = job.bootstrap(inference, steps).interval(model.sample, plan, value, inference.level, auc.CHANCE)
    elif inference.is_analytic and not metric.has_influence:
        interval = Interval.undefined(len(value))
        remarks["no closed-form interval; use ci='bootstrap'"] = ~np.isnan(value)
    elif inference.is_analytic:
        spread = spread or influence.spread_of(tallies, fit, metric.fixes_classes)
        if inference.ci == "delong":
            interval = auc.delong_interval(value, spread, inference.level)
        else:
            interval = metric.interval(tallies, fit, spread, inference.level)
        unit = "row" if model.sample.clusters is None else "cluster"
        remarks[f"a class has one {unit}, so there is no standard error"] = np.isfinite(value) & np.isnan(interval.se)
    if interval is not None and inference.ci != "auto":
        remarks["this interval has no width, which understates the uncertainty; prefer ci='auto'"] = (
            interval.low == interval.high
        )
    return Estimated(value, interval, remarks)
