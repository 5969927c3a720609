"""Whether a model's probabilities are right."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Block, Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.core.text import Text
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import Result, Rows, concatenate
from rocframe.inference import bootstrap, intervals
from rocframe.inference.influence import Design
from rocframe.metrics import isotonic
from rocframe.metrics.confusion import EVERYONE, POSITIVES, Confusion, Cuts
from rocframe.metrics.smooth import Spline, SplineAt
from rocframe.metrics.table_metrics import Proportion
from rocframe.metrics.variation import Variation
from rocframe.options import (
    Bins,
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
    check_bins,
    check_choice,
    count_bins,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import Estimated, estimate
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import SUMMARY

Method: TypeAlias = Literal["smooth", "bins", "isotonic"]
_SMOOTH_POINTS = 100


class CalibrationVerbs(Verbs[FrameT]):
    def calibration(
        self,
        truth: Column,
        score: Columns,
        *,
        method: Method | None = None,
        bins: Bins | None = None,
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
        """The observed risk against the predicted one. The scores must be probabilities.

        Args:
            method: `"smooth"` (the default, unless `bins` is given) is logistic regression on a spline of the
                risk's logit, at 100 even steps over the risks' range. `"bins"` gives the observed share in each
                bin. `"isotonic"` gives the blocks of the best rising fit, whose band needs `ci="bootstrap"`.
            bins: For `"bins"`: a count (by default 10) of bins of equal weight, or their edges.

        The other arguments are described under `rocframe.Roc`.

        Returns:
            For each group and model, by rising risk: `predicted, observed, ci_low, ci_high, n` (the rows in the
            bin, or nearest to the point); for bins and blocks also `bin_low, bin_high`.

        Examples:
            >>> df = pl.DataFrame({"y": [0, 1, 1, 1], "p": [0.25, 0.25, 0.75, 0.75]})
            >>> df.roc.calibration("y", "p", method="bins", bins=2).select("predicted", "observed", "n").rows()
            [(0.25, 0.5, 2), (0.75, 1.0, 2)]
        """
        data = Data.of(locals())
        inference = Inference.of(locals())
        refuse(inference.ci == "delong", "delong", "calibration")
        method = method or ("smooth" if bins is None else "bins")
        check_choice("method", method, get_args(Method))
        if bins is not None and method != "bins":
            raise RocError(f"bins= belongs to method='bins', not to {method!r}. Leave it out.")
        cutting = check_bins(10 if bins is None else bins)
        of_models: dict[str, Callable[[Inference, Job, Model], Rows]] = {
            "smooth": _smooth,
            "isotonic": _isotonic,
            "bins": partial(_binned, cutting),
        }

        def work(job: Job) -> Result:
            job.cohort.require_probabilities("calibration")
            if method != "isotonic":
                job.expect(*((_SMOOTH_POINTS, "points") if method == "smooth" else (count_bins(cutting), "bins")))
            return job.each_model(partial(of_models[method], inference))

        return self._run("calibration", data, progress, work)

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
    metrics, n_groups = [SUMMARY[name] for name in names], len(job.batch)
    tallies = model.tallies(merge=all(each.merges_runs for each in metrics), for_variance=inference.is_analytic)
    problem, parts = job.cohort.why_no_risk(model.score), []
    for name, metric in zip(names, metrics, strict=True):
        if problem and metric.needs_probabilities:
            nothing = intervals.Interval.undefined(n_groups)
            found = Estimated(nothing.se, None if inference.ci is None else nothing, {problem: np.ones(n_groups, bool)})
        else:
            found = estimate(job, model, metric, inference, tallies, 1 / len(names))
        columns = {
            "metric": Text.constant(name, n_groups),
            "estimate": found.value,
            **found.columns("se", "ci_low", "ci_high"),
        }
        parts.append(columns | notes.closing_columns(model, found.remarks))
    return model.rows_by_member({name: concatenate([part[name] for part in parts]) for name in parts[0]}, len(parts))


def _everyone(sample: Sample, trace: bool = False) -> Ranking:
    """All rows by their sampling weights: who was censored has no bearing on where the risks lie."""
    return Ranking(replace(sample, follow_up=None), trace=trace)


def _smooth(inference: Inference, job: Job, model: Model) -> Rows:
    sample, tallies = model.sample, model.tallies()
    job.remark(notes.absent_classes(model, tallies.totals) | notes.bootstrap_remarks(model, inference))
    least, most = (sample.groups.reduce(end, sample.score, 0).astype(float) for end in (np.minimum, np.maximum))
    grid, step = np.linspace(least, most, _SMOOTH_POINTS), np.maximum(most - least, 1e-300) / (_SMOOTH_POINTS - 1)

    def nearby(tally: Tally) -> Array:
        nearest = np.rint((tally.scores - tally.broadcast(least)) / tally.broadcast(step)).astype(np.int64)
        return np.asarray(tally.binned(nearest, _SMOOTH_POINTS, [np.add(*tally.power(0))])[0])

    spline = Spline(tallies)
    tables = {"predicted": grid, "observed": intervals.expit(spline.logits(grid))}
    if inference.resamples:
        plan = bootstrap.plan(sample, lambda group: SplineAt(grid[:, group]))
        band = job.bootstrap(inference).interval(sample, plan, tables["observed"], inference.level)
        tables |= {"ci_low": band.low, "ci_high": band.high}
    elif inference.is_analytic:
        tables["ci_low"], tables["ci_high"] = spline.limits(grid, inference.level)
    tables["n"] = (tallies if sample.follow_up is None else _everyone(sample)).sum(nearby).astype(np.int64)
    kept = (sample.groups.sizes > 0) & ((most > least) | (np.arange(_SMOOTH_POINTS) == 0)[:, None])
    return model.rows_by_member(tables, _SMOOTH_POINTS, kept)


def _described(cells: Sample) -> dict[str, Array]:
    """Of a sample whose groups are bins."""
    groups = cells.groups
    low, high = (
        np.where(groups.sizes > 0, groups.reduce(end, cells.score, 0), np.nan).astype(float)
        for end in (np.minimum, np.maximum)
    )

    def sums(block: Block) -> Array:
        mass = cells.weight_power(1, block.rows)
        return np.array([block.groups.sum(mass * cells.score[block.rows]), block.groups.sum(mass)], float)

    predicted = np.clip(np.divide(*groups.sum_blocks(sums)), low, high)
    return {"predicted": predicted, "n": cells.class_rows().sum(axis=0), "bin_low": low, "bin_high": high}


def _binned(bins: int | list[float], inference: Inference, job: Job, model: Model) -> Rows:
    sample, cutting, n_groups = model.sample, model.score.binning(bins), len(job.batch)

    def cell(tally: Tally) -> tuple[Array, Array]:
        cells = (cutting.count - 1 - cutting.of_entries(tally)) * n_groups + tally.broadcast(np.arange(n_groups))
        return cells, cells

    cells = sample.regrouped(
        _everyone(sample, trace=True).at_rows(cell, np.min_scalar_type(cutting.count * n_groups)),
        cutting.count * n_groups,
    )
    figures = _described(cells)
    # The observed risk is the predictive value of a test that everyone passes. Each bin has its own censoring curve.
    cells, everyone = (
        replace(cells, score=np.zeros(len(cells.score), np.uint8)),
        Cuts(np.zeros(1, np.uint8), np.ones(1, bool)),
    )
    tallies = Ranking(cells)
    table = Confusion.of(tallies, everyone)
    tables = {"predicted": figures.pop("predicted"), "observed": table.share(POSITIVES, EVERYONE)[0]}
    if inference.resamples:
        plan = bootstrap.plan(cells, Proportion("ppv", everyone))
        band = job.bootstrap(inference).interval(cells, plan, tables["observed"], inference.level)
        tables |= {"ci_low": band.low, "ci_high": band.high}
    elif inference.is_analytic:
        df = Design(sample, False).df if sample.clusters is not None else None
        z = intervals.critical(inference.level, None if df is None else np.tile(df, cutting.count))
        (tables["ci_low"],), (tables["ci_high"],) = Variation.of(table, tallies, everyone).limits(POSITIVES, EVERYONE)(
            z
        )
    if not isinstance(bins, int):
        figures |= {"bin_low": np.repeat(bins[:-1], n_groups), "bin_high": np.repeat(bins[1:], n_groups)}
    unfollowed = ((figures["n"] > 0) & np.isnan(tables["observed"])).reshape(cutting.count, n_groups).any(axis=0)
    job.remark(
        notes.absent_classes(model, np.array([sample.groups.sizes] * 2)) | notes.bootstrap_remarks(model, inference)
    )
    job.remark({"nobody in some bin is followed to the horizon": unfollowed})
    return model.rows_by_member(tables | figures, cutting.count, (figures["n"] > 0) | cutting.keeps_empty)


def _of_blocks(blocks: isotonic.Blocks, tallies: Tallies) -> dict[str, Array]:
    """The same figures for the blocks of an isotonic fit, from the scores that fall in each."""

    def partial(tally: Tally) -> tuple[Array, Array]:
        owners = tally.groups.owners() + tally.which.start
        runs, _ = tally.groups.runs(found := blocks.containing(tally.scores, owners))
        scores, mass = tally.scores.astype(float), tally.pos + tally.neg
        sums = runs.sum(np.array([mass * scores, mass, np.add(*tally.power(0))]))
        is_fitted = blocks.groups.sizes[owners[runs.starts]] > 0
        return found[runs.starts][is_fitted], np.vstack([sums, runs.last(scores), scores[runs.starts]])[:, is_fitted]

    places, figures = map(np.hstack, zip(*tallies.map(partial), strict=True))
    pieces = Segments.of_sizes(np.bincount(places, minlength=blocks.groups.length))
    (weighted, mass, rows), low, high = pieces.sum(figures[:3]), pieces.last(figures[3]), figures[4, pieces.starts]
    return {
        "predicted": np.clip(weighted / mass, low, high),
        "n": rows.astype(np.int64),
        "bin_low": low,
        "bin_high": high,
    }


def _isotonic(inference: Inference, job: Job, model: Model) -> Rows:
    sample, tallies = model.sample, model.tallies()
    job.remark(
        notes.absent_classes(model, np.array([tallies.totals.sum(axis=0)] * 2))
        | notes.bootstrap_remarks(model, inference)
    )
    blocks = isotonic.blocks(tallies)
    groups = blocks.groups
    if sample.follow_up is not None:
        del tallies
        tallies = _everyone(sample)
    rising = groups.broadcast(groups.starts + groups.ends - 1) - np.arange(groups.length)

    figures = {name: values[rising] for name, values in _of_blocks(blocks, tallies).items()}
    columns = {"predicted": figures.pop("predicted"), "observed": blocks.risk[rising]}
    if inference.ci is not None:
        columns["ci_low"], columns["ci_high"] = np.full((2, groups.length), np.nan)
    if inference.resamples and groups.length:
        # Every group is given as many points as the one with most, by repeating its last.
        places = np.minimum(groups.starts + np.arange(groups.sizes.max())[:, None], groups.ends - 1)
        plan = bootstrap.plan(sample, lambda group: isotonic.IsotonicAt(columns["predicted"][places[:, group.start]]))
        observed = np.where(groups.sizes > 0, columns["observed"][places], np.nan)
        band = job.bootstrap(inference, figures=len(observed)).interval(sample, plan, observed, inference.level)
        own = (np.arange(groups.length) - groups.broadcast(groups.starts), groups.owners())
        columns["ci_low"], columns["ci_high"] = band.low[own], band.high[own]
    return model.rows(columns | figures, groups)
