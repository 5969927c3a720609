"""One figure over users, sites or readers."""

from itertools import chain

import numpy as np

from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import Result, Rows
from rocframe.inference.means import Means
from rocframe.inference.paired import with_scores
from rocframe.inference.random_effects import RandomEffects
from rocframe.inference.statistic import Metric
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
    Pooling,
)
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, interval_columns
from rocframe.verbs.function_errors import naming_groups
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import MetricChoice, Metrics, as_asked, data_of
from rocframe.verbs.operating_points import Threshold
from rocframe.verbs.over import (
    check_pooling,
    check_variances,
    needs_own_variances,
    pooling_columns,
    refuse_dependent_groups,
)


class PoolingVerbs(Verbs[FrameT]):
    def pooled(
        self,
        truth: Column,
        score: Columns,
        over: Columns,
        *,
        metric: Metrics = "auc",
        threshold: Threshold = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        top: Numbers | None = None,
        prevalence: Numbers | None = None,
        clip: float | None = None,
        method: Pooling = "mean",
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
        """One figure from those of each user, site or reader. Those for which it is undefined are left out.

        The groups are taken to be independent, unless `cluster=` names units that they share. For folds and
        imputations, use `design`.

        Args:
            over: The column, or columns, of the users, sites or readers.
            metric: As in `compare`, and so are `threshold`, `fpr`, `tpr`, `top`, `prevalence` and `clip`. A threshold
                is found within each user, site or reader, so `metric="precision", top=10` is precision at 10.
            method: `"mean"`; `"rows"`, weighted by rows (the GAUC of recommenders); `"positives"`, weighted by
                positives, with the groups taken as fixed (the covariate-adjusted AUC); or `"random_effects"`, a
                meta-analysis by REML with Hartung and Knapp's interval, on the logit scale for the AUC and the
                log scale for O:E.
            cluster: The unit that rows share, within a group or across groups, such as a case that all readers rate.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            A row for each group and model: `metric, estimate, ci_low, ci_high, n_groups` (those pooled),
            `n_undefined`; for random effects `tau2` (on the pooling scale), `i2` (from 0 to 1) and
            `prediction_low, prediction_high` (for a new site); then `n_pos, n_neg, n_missing, note`.

        Examples:
            >>> df = pl.DataFrame({"site": [1, 1, 2, 2], "y": [1, 0, 1, 0], "s": [2, 1, 3, 3]})
            >>> df.roc.pooled("y", "s", "site").select("estimate", "n_groups").rows()
            [(0.75, 2)]
        """
        data, inference = data_of(locals()), Inference.of(locals())
        choices = MetricChoice.each(locals(), data)
        for choice in choices:
            check_variances(choice, method)
            choice.check(inference, needs_own_variances(method, data.under(self._design)))
        check_pooling(method, data, inference)
        if over is None or (isinstance(over, list) and not over):
            raise RocError("over= selects no column. Pass the column of the users, sites or readers.")

        def work(job: Job) -> Result:
            refuse_dependent_groups(job.cohort)
            metrics = [choice.for_scores(job.cohort) for choice in choices]

            def of_model(job: Job, model: Model) -> list[Rows]:
                with naming_groups(job, model, choices) as named:
                    return [
                        _pooled(job, named, choice, own[model.score.name], method, inference)
                        for choice, own in zip(choices, metrics, strict=True)
                    ]

            return job.in_batches(lambda job: list(chain.from_iterable(job.over_models(of_model))))

        return self._run("pooled", data, progress, as_asked(data, work), {"over": over})


def _pooled(
    job: Job, model: Model, choice: MetricChoice, metric: Metric, method: Pooling, inference: Inference
) -> Rows:
    outer, more = job.batch.outer, {}
    if method == "random_effects":
        pooled, found, predicted, tau2, i2 = job.infer(RandomEffects(metric, outer), model, inference)
        more = {"tau2": tau2.value, "i2": i2.value}
        if predicted.interval:
            more |= {"prediction_low": predicted.interval.low, "prediction_high": predicted.interval.high}
    else:
        rows = with_scores(model.sample, [model.sample.score])
        pooled, found, _ = job.infer(Means([metric], outer, method), rows, inference)
    remarks = {**found.remarks, "infinite_in_group": np.isinf(found.value)}
    if found.interval and method in ("mean", "rows"):
        remarks["identical_groups"] = found.interval.se < 1e-15
    columns = {
        **choice.columns(model, len(outer)),
        "estimate": found.value,
        **interval_columns(found, *LIMITS),
        "n_groups": pooled.value,
        "n_undefined": outer.sizes - pooled.value,
        **more,
    }
    return model.rows(columns | pooling_columns(job, model, pooled.value, method, inference, remarks))
