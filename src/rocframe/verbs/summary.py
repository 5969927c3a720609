"""The usual figures of a model in one table."""

from functools import partial

import numpy as np

from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, concatenate
from rocframe.inference.infer import Quantity
from rocframe.inference.intervals import Interval
from rocframe.metrics.registry import OVER_TIME, SUMMARY
from rocframe.options import (
    Ci,
    Column,
    Columns,
    Controls,
    Directions,
    Horizons,
    Inference,
    Labels,
    Missing,
    Numbers,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, estimates, interval_columns
from rocframe.verbs.function_errors import naming_groups
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice, Metrics, as_asked, data_of, listed_metrics


class SummaryVerbs(Verbs[FrameT]):
    def summary(
        self,
        truth: Column,
        score: Columns,
        *,
        metrics: Metrics | None = None,
        prevalence: Numbers | None = None,
        clip: float | None = None,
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
        """The usual figures of discrimination and calibration, in one long table.

        Args:
            metrics: Some of `auc, gini, ks, average_precision, brier, scaled_brier, log_loss,
                calibration_intercept` (with the slope fixed at 1), `calibration_slope, oe_ratio, ici`; by default
                all. For a score that is no probability, those from `brier` on are null with a note, or an error
                if asked for by name. It also takes `concordance` and your own functions, as `compare` does. Those
                functions, `ks` and `ici` have an interval only from the bootstrap.
            prevalence: As in `compare`.
            clip: Move risks into [clip, 1 - clip] for the figures that take their logit or logarithm.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group, model and metric: `metric, estimate, se, ci_low, ci_high`, then
            `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "p": [1.0, 0.5, 0.5, 0.0]})
            >>> df.roc.summary("y", "p", metrics=["auc", "brier"]).select("metric", "estimate").rows()
            [('auc', 0.875), ('brier', 0.125)]
        """
        data, inference = data_of(locals(), "metrics"), Inference.of(locals())
        refuse(inference.ci == "delong", "delong", "a summary")
        named = listed_metrics("metrics", list(SUMMARY) if metrics is None else metrics, (*SUMMARY, *OVER_TIME))
        choices = MetricChoice.each(locals(), data, named)

        def work(job: Job) -> Result:
            for choice in choices if metrics is not None else ():
                if choice.needs_probabilities:
                    job.cohort.require_probabilities(choice.name)
            return job.each_model(partial(_summary, choices, inference))

        return self._run("summary", data, progress, as_asked(data, work))


def _summary(choices: list[MetricChoice], inference: Inference, job: Job, model: Model) -> Rows:
    n_groups, problem = len(job.batch), job.cohort.why_no_risk(model.score)
    usable = [place for place, each in enumerate(choices) if not (problem and each.needs_probabilities)]
    metrics = [choices[place].for_score(model.score, job.cohort) for place in usable]
    with naming_groups(job, model, choices) as named:
        found = dict(zip(usable, estimates(job, named, metrics, inference), strict=True))
    nothing = Interval.undefined((n_groups,))
    unusable = Quantity(
        nothing.se, remarks={("no_risk", problem): np.ones(n_groups, bool)}, interval=inference.ci and nothing
    )
    parts: list[dict[str, ResultColumn]] = []
    for place, choice in enumerate(choices):
        own, labels = found.get(place, unusable), choice.columns(model, n_groups)
        figures = {"estimate": own.value, **interval_columns(own, "se", *LIMITS)}
        parts.append(labels | figures | notes.closing_columns(model, own.remarks))
    return model.rows_by_member({name: concatenate([part[name] for part in parts]) for name in parts[0]}, len(parts))
