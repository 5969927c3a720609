"""Making a score's probabilities right."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias, cast, get_args

import numpy as np
import polars as pl

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.engines.memory.cohort import MemoryCohort
from rocframe.errors import RocError, listed
from rocframe.frames.grouping import Grouping, group_like
from rocframe.frames.kinds import source_of
from rocframe.frames.meaning import scores_alike
from rocframe.frames.model import Model
from rocframe.frames.roles import STACKING, roles_of
from rocframe.frames.scores import Score
from rocframe.frames.source import Inputs, Roles, Source
from rocframe.frames.tidy import AnyFrame
from rocframe.frames.values import gather
from rocframe.inference import cross_fitting, links
from rocframe.metrics import recalibration
from rocframe.metrics.prevalence import reweighted
from rocframe.options import (
    NO_DESIGN,
    Column,
    Columns,
    Controls,
    Data,
    Directions,
    Horizons,
    Labels,
    Missing,
    check_choice,
    check_whole,
    refuse,
)
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import check_clip
from rocframe.verbs.prevalences import Prevalences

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
        prevalence: float | None = None,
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
        seed: int = 0,
        progress: bool | None = None,
    ) -> FrameT:
        """Turn any score into a probability. No row's value is fitted on its own outcome.

        Values from different folds are not in the scores' order, so judge discrimination on the original score.

        Args:
            method: `"platt"` is logistic regression on the logit of a probability, or on any other score as
                it is. `"isotonic"` is the best rising fit, kept within [1 / 2n, 1 - 1 / 2n].
            fit_on: A frame to fit on. This frame then needs only the scores and the `by` columns. Grades
                and keys are matched by their values, however each frame stores them.
            folds: Without `fit_on`, each row gets the fit from the other folds. Folds keep clusters whole.
                Under `design`, each repeat or imputation is fitted by itself.
                They depend on `seed` and on the order of rows with tied scores, but never on the outcomes.
            prevalence: The outcome's frequency in the population, where the rows fitted on were sampled by outcome.
            clip: For `"platt"`: move probabilities into [clip, 1 - clip] before their logit is taken.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            The input rows (in pandas, with their index), with a column `<score>_calibrated` for each score.

        Examples:
            >>> train = pl.DataFrame({"y": [0, 1, 0, 0, 1, 1, 1, 0], "s": [1, 1, 1, 1, 2, 2, 2, 2]})
            >>> pl.DataFrame({"s": [1, 2]}).roc.recalibrate("y", "s", method="isotonic", fit_on=train).rows()
            [(1, 0.25), (2, 0.75)]
        """
        data = Data.of(locals())
        check_choice("method", method, get_args(Method))
        check_whole("folds", folds, 2, 1000)
        check_whole("seed", seed, 0)
        check_clip(clip)
        if clip is not None and method != "platt":
            raise RocError("clip= belongs to method='platt', which takes a logit. Leave it out.")
        if Prevalences.of(prevalence, data).is_shown:
            raise RocError("A row gets one risk, so recalibrate takes one prevalence=. Call it once for each.")
        refuse(fit_on is not None and bool(data.design.given().keys() & STACKING), "stacked fit_on")
        data = _by_data_set(data)
        roles, training = {**roles_of(data), "match": data.by}, None if fit_on is None else source_of(fit_on)
        run = self._runner("recalibrate", data, progress)

        def compute(inputs: Inputs) -> Mapping[str, Array]:
            if training is not None and len(inputs["score"][0]) == 0:
                return {f"{column.name}_calibrated": np.empty(0) for column in inputs["score"]}
            fitted, inputs = (inputs, inputs) if training is None else _read_alike(training, roles, inputs)
            cohort = MemoryCohort(fitted, data)
            work = partial(_recalibrated, inputs, method, None if training else folds, seed, prevalence, clip)
            return dict(run(cohort, work))

        frame: FrameT = self._engine.source("recalibrate").extend(
            roles if training is None else {"score": score, "match": by}, compute
        )
        return frame


def _by_data_set(data: Data) -> Data:
    """Each repeat or imputation is fitted alone, or a person's outcome in one would enter their risk in another."""
    design = data.design

    def joined(*arguments: Columns) -> Columns:
        return [key for each in arguments if each is not None for key in (each if isinstance(each, list) else [each])]

    by = data.by if design.imputation is design.repeat is None else joined(data.by, design.imputation, design.repeat)
    cluster = data.cluster if design.strata is None or data.cluster is None else joined(design.strata, data.cluster)
    return replace(data, by=by, cluster=cluster, design=NO_DESIGN)


def _read_alike(training: Source, roles: Roles, target: Inputs) -> tuple[Inputs, Inputs]:
    """The columns of `fit_on=` and those of this frame, with each score in one type."""
    try:
        fitted = training.read(roles)
    except RocError as error:
        raise RocError(f"In fit_on=: {error}") from None
    for role, what in (("score", "score"), ("match", "by=")):
        if (names := [each.name for each in target[role]]) != [each.name for each in fitted[role]]:
            raise RocError(f"fit_on= must have the same {what} columns as this frame: {listed(names)}.")

    def alike(own: pl.Series, applied: pl.Series) -> list[pl.Series]:
        if isinstance(own.dtype, pl.Enum) and applied.dtype == pl.Enum and own.dtype != applied.dtype:
            labels = applied.cast(pl.String)
            if labels.is_in(own.dtype.categories.implode()).all():  # the fit's order then stands alone
                applied = labels
        return scores_alike([own, applied])

    pairs = list(map(alike, fitted["score"], target["score"]))
    return fitted | {"score": [own for own, _ in pairs]}, target | {"score": [applied for _, applied in pairs]}


def _recalibrated(
    target: Inputs, method: Method, folds: int | None, seed: int, prevalence: float | None, clip: float | None, job: Job
) -> dict[str, Array]:
    job.cohort.require_one_risk("recalibration")
    cohort, height, names = (
        cast(MemoryCohort, job.cohort),
        len(target["score"][0]),
        [each.name for each in target["score"]],
    )
    scores = {
        own.name: Score.read(column, own.lower) for own, column in zip(cohort.scores, target["score"], strict=True)
    }
    methods: dict[str, cross_fitting.Method] = {
        own.name: partial(recalibration.platt, _platt_scale(own, scores[own.name], clip))
        if method == "platt"
        else recalibration.monotone
        for own in cohort.scores
    }
    if prevalence is not None:  # within each fit, so that no row's own outcome enters its weights
        methods = {name: partial(_at_prevalence, each, prevalence) for name, each in methods.items()}

    def on_one_scale(fitted: Score, oriented: Array) -> Array:
        """Whole numbers are reversed by their bits, which shifts them."""
        is_shifted = method == "platt" and fitted.lower and oriented.dtype.kind != "f"
        return -fitted.orient(oriented).astype(float) if is_shifted else oriented

    def training(model: Model) -> Sample:
        return model.sample.with_score(on_one_scale(model.score, model.sample.score))

    # Untouched pages cost no memory, so the rows that get no risk are marked only at the end.
    risks, is_done = ({name: np.zeros(height, dtype) for name in names} for dtype in (float, bool))

    def out_of_fold(job: Job, model: Model) -> None:
        assert folds is not None
        name, places = model.score.name, partial(job.batch.rows_of, model)
        values = cross_fitting.out_of_fold(training(model), places, methods[name], folds, seed, job.progress.advance)
        rows = cohort.input_rows(places())
        parallel.over_blocks(lambda part: risks[name].__setitem__(rows[part], values(part)), len(rows))
        is_done[name][rows] = True

    def others(members: Grouping, job: Job, model: Model) -> None:
        """The rows whose outcome has no part in the fit."""
        own, own_risks, members = scores[model.score.name], risks[model.score.name], members[job.batch.place]
        is_left = ~members.arrange(is_done[own.name])
        if own.missing is not None:
            is_left &= ~members.arrange(own.missing)
        if not is_left.any():
            return
        calibrator = methods[own.name](training(model))

        def apply(part: slice) -> None:
            places = part.start + np.flatnonzero(is_left[part])
            rows, owners = members.input_rows(places), members.groups.select(places).owners()
            own_risks[rows], is_done[own.name][rows] = (
                calibrator(on_one_scale(model.score, own.orient(own.array[rows])), owners),
                True,
            )

        parallel.over_blocks(apply, len(is_left))

    if folds is not None:
        job.over_batches(lambda job: job.over_models(out_of_fold))
    if len(cohort) and not all(each.all() for each in is_done.values()):
        keys = [gather(key, cohort.grouping.first_rows()) for key in cohort.inputs["match"]]
        members = group_like(keys, target["match"], height)
        job.over_batches(lambda job: job.over_models(partial(others, members)))
    cause = "no_fit_for_group" if folds is None else "no_fit_from_folds"
    for name, own in scores.items():
        risks[name][~is_done[name]] = np.nan
        lacking = np.isnan(risks[name]) if own.missing is None else np.isnan(risks[name]) & ~own.missing
        job.remark({cause: np.array([lacking.any()])})
    return {f"{name}_calibrated": values for name, values in risks.items()}


def _at_prevalence(method: cross_fitting.Method, prevalence: float, sample: Sample) -> cross_fitting.Calibrator:
    return method(reweighted(sample, prevalence))


def _platt_scale(fitted: Score, applied: Score, clip: float | None) -> Callable[[Array], Array]:
    """From oriented scores to what Platt scaling is linear in."""
    if fitted.why_not_probabilities() is not None:
        if clip is not None:
            raise RocError(f"clip= is for probabilities, which the column {fitted.name!r} does not hold. Leave it out.")
        for score in (fitted, applied):
            if not np.isfinite(score.extremes()).all():
                raise RocError(f"Column {score.name!r} has infinite values. Clip them, or use method='isotonic'.")
        return lambda scores: scores.astype(float)
    if problem := applied.why_not_probabilities():
        raise RocError(f"Column {applied.name!r} holds probabilities in fit_on=, but here {problem}")

    def least_distance(rows: slice) -> float:
        distances = np.minimum(fitted.array[rows], 1 - fitted.array[rows].astype(float))
        return float(distances[distances > 0].min(initial=2e-6))

    # For risks of exactly 0 and 1.
    margin = clip or max(min(parallel.over_blocks(least_distance, len(fitted.array)), default=2e-6) / 2, 1e-16)
    return lambda scores: links.logit(np.clip((-1 if fitted.lower else 1) * scores.astype(float), margin, 1 - margin))
