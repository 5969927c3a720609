"""The usual figures of a model in one table."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from rocframe.core.text import Text
from rocframe.frames.model import Model
from rocframe.frames.result import Result, ResultColumn, Rows, concatenate
from rocframe.inference.infer import Quantity
from rocframe.inference.intervals import Interval
from rocframe.metrics.registry import SUMMARY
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
    as_list,
    check_choice,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, estimates, interval_columns
from rocframe.verbs.job import Job


class SummaryVerbs(Verbs[FrameT]):
    def summary(
        self,
        truth: Column,
        score: Columns,
        *,
        metrics: str | Iterable[str] | None = None,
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
                if asked for by name. `ks` and `ici` have an interval only from the bootstrap.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group, model and metric: `metric, estimate, se, ci_low, ci_high`, then
            `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"y": [1, 0, 1, 0], "p": [1.0, 0.5, 0.5, 0.0]})
            >>> df.roc.summary("y", "p", metrics=["auc", "brier"]).select("metric", "estimate").rows()
            [('auc', 0.875), ('brier', 0.125)]
        """
        data = Data.of(locals())
        inference = Inference.of(locals())
        refuse(inference.ci == "delong", "delong", "a summary")
        names = list(SUMMARY) if metrics is None else list(dict.fromkeys(as_list(metrics)))
        for name in names or [[]]:
            check_choice("metrics", name, tuple(SUMMARY))

        def work(job: Job) -> Result:
            for name in names if metrics is not None else ():
                if SUMMARY[name].needs_probabilities:
                    job.cohort.require_probabilities(name)
            return job.each_model(partial(_summary, names, inference))

        return self._run("summary", data, progress, work)


def _summary(names: list[str], inference: Inference, job: Job, model: Model) -> Rows:
    n_groups, problem = len(job.batch), job.cohort.why_no_risk(model.score)
    usable = [name for name in names if not (problem and SUMMARY[name].needs_probabilities)]
    found = dict(zip(usable, estimates(job, model, [SUMMARY[name] for name in usable], inference), strict=True))
    nothing = Interval.undefined((n_groups,))
    unusable = Quantity(
        nothing.se, remarks={("no_risk", problem): np.ones(n_groups, bool)}, interval=inference.ci and nothing
    )
    parts: list[dict[str, ResultColumn]] = []
    for name in names:
        own = found.get(name, unusable)
        figures = {"estimate": own.value, **interval_columns(own, "se", *LIMITS)}
        parts.append({"metric": Text.constant(name, n_groups), **figures, **notes.closing_columns(model, own.remarks)})
    return model.rows_by_member({name: concatenate([part[name] for part in parts]) for name in parts[0]}, len(parts))
