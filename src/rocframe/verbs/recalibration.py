"""Making a score's probabilities right."""

from collections.abc import Callable, Mapping
from typing import Literal, TypeAlias, get_args

import numpy as np

from rocframe.errors import RocError, listed
from rocframe.frames.cohort import Cohort, roles_of
from rocframe.frames.grouping import match_groups
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs
from rocframe.frames.tidy import AnyFrame
from rocframe.options import (
    Column,
    Columns,
    Controls,
    Data,
    Directions,
    Horizons,
    Labels,
    Missing,
    Timing,
    check_choice,
    check_whole,
)
from rocframe.stats import intervals, recalibration
from rocframe.stats.arrays import Array
from rocframe.verbs.driver import FrameT, Job, Verbs, source_of

Method: TypeAlias = Literal["platt", "isotonic"]


class RecalibrationVerbs(Verbs[FrameT]):
    def recalibrate(
        self,
        truth: Column,
        score: Columns,
        *,
        method: Method = "platt",
        fit_on: AnyFrame | None = None,
        folds: int = 5,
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
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """Turn any score into a probability. No row's value is fitted on its own outcome.

        Values from different folds are not in the scores' order, so judge discrimination on the original score.

        Args:
            method: `"platt"` is logistic regression on the logit of a probability, or on any other score as
                it is. `"isotonic"` is the best rising fit, kept within [1 / 2n, 1 - 1 / 2n].
            fit_on: A frame to fit on. This frame then needs only the scores and the `by` columns.
            folds: Without `fit_on`, each row gets the fit from the other folds. Folds are stratified, keep
                clusters whole, and depend on `seed` but not on the order of the rows.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            The input rows, with a column `<score>_calibrated` for each score.

        Examples:
            >>> train = pl.DataFrame({"y": [0, 1, 0, 0, 1, 1, 1, 0], "s": [1, 1, 1, 1, 2, 2, 2, 2]})
            >>> pl.DataFrame({"s": [1, 2]}).roc.recalibrate("y", "s", method="isotonic", fit_on=train).rows()
            [(1, 0.25), (2, 0.75)]
        """
        timing = Timing.of(time, horizon, censored, controls)
        data = Data(truth, score, by, positive, negative, direction, weights, counts, cluster, missing, timing)
        check_choice("method", method, get_args(Method))
        check_whole("folds", folds, 2, 1000)
        check_whole("seed", seed, 0)
        roles, training = {**roles_of(data), "match": by}, None if fit_on is None else source_of(fit_on)
        run = self._runner("recalibrate", data, progress)

        def compute(inputs: Inputs) -> Mapping[str, Array]:
            if training is not None and len(inputs["score"][0]) == 0:
                return {f"{column.name}_calibrated": np.empty(0) for column in inputs["score"]}
            cohort = Cohort(inputs if training is None else training.read(roles), data)
            return dict(run(cohort, lambda job: _recalibrated(job, inputs, method, None if training else folds, seed)))

        frame: FrameT = self._source.extend(roles if training is None else {"score": score, "match": by}, compute)
        return frame


def _recalibrated(job: Job, target: Inputs, method: Method, folds: int | None, seed: int) -> dict[str, Array]:
    job.cohort.require_one_risk("recalibration")
    if (names := [each.name for each in target["score"]]) != [each.name for each in job.cohort.scores]:
        raise RocError(f"fit_on= must have the same score columns as this frame: {listed(names)}.")
    fit = recalibration.platt if method == "platt" else recalibration.monotone
    columns = {}
    for model, column in zip(job.models(), target["score"], strict=True):
        own = Score.read(column, model.score.lower)
        transform = _platt_scale(model.score, own) if method == "platt" else lambda scores: scores
        sample, risks = model.sample.with_score(transform(model.sample.score)), np.full(len(column), np.nan)
        is_wanted = np.ones(len(column), bool) if own.missing is None else ~own.missing
        is_left = is_wanted.copy()
        if folds is not None:
            rows = job.cohort.input_rows(model)
            risks[rows], is_left[rows] = (
                recalibration.out_of_fold(sample, fit, folds, seed, job.progress.advance),
                False,
            )
        if is_left.any() and len(job.cohort):  # rows whose outcome had no part in the fit
            owners = match_groups(
                [key.gather(job.cohort.grouping.first_rows()) for key in job.cohort.inputs["match"]],
                target["match"],
                len(column),
            )
            rows = np.flatnonzero(is_left & (owners >= 0))
            risks[rows] = fit(sample)(transform(own.orient(own.array[rows])), owners[rows])
        job.remark(
            {
                "some rows have no fit, since their group or the other folds lack a class": np.array(
                    [np.isnan(risks[is_wanted]).any()]
                )
            }
        )
        columns[f"{own.name}_calibrated"] = risks
    return columns


def _platt_scale(fitted: Score, applied: Score) -> Callable[[Array], Array]:
    """From oriented scores to what Platt scaling is linear in."""
    if fitted.why_not_probabilities() is not None:
        for score in (fitted, applied):
            if not np.isfinite(score.extremes()).all():
                raise RocError(f"Column {score.name!r} has infinite values. Clip them, or use method='isotonic'.")
        return lambda scores: fitted.orient(scores).astype(float)
    if problem := applied.why_not_probabilities():
        raise RocError(f"Column {applied.name!r} holds probabilities in fit_on=, but here {problem}")
    distances = np.minimum(fitted.array, 1 - fitted.array.astype(float))
    margin = max(distances[distances > 0].min(initial=2e-6) / 2, 1e-16)  # for risks of exactly 0 and 1
    return lambda scores: intervals.logit(np.clip(fitted.orient(scores).astype(float), margin, 1 - margin))
