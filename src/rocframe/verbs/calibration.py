"""Whether a model's probabilities are right."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory, Tallied, tally
from rocframe.core.sample import Sample
from rocframe.core.segments import Block, Segments
from rocframe.core.tally import Tallies, Tally
from rocframe.errors import RocError
from rocframe.frames.model import Model
from rocframe.frames.result import Result, Rows
from rocframe.inference import links
from rocframe.inference.design import Design
from rocframe.inference.single import Each
from rocframe.metrics import binning, isotonic
from rocframe.metrics.clipping import clipped
from rocframe.metrics.confusion import Cuts
from rocframe.metrics.smooth import SplineAt, safe_logit
from rocframe.metrics.table_metrics import TableMeasures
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
    Numbers,
    check_bins,
    check_choice,
    count_bins,
    refuse,
)
from rocframe.verbs import notes
from rocframe.verbs.driver import FrameT, Verbs
from rocframe.verbs.estimates import LIMITS, estimate, explained, interval_columns
from rocframe.verbs.job import Job
from rocframe.verbs.metric_choice import check_clip
from rocframe.verbs.prevalences import Prevalences, in_population

Method: TypeAlias = Literal["smooth", "bins", "isotonic"]
_SMOOTH_POINTS = 100
_CROWDED = 0.05


class CalibrationVerbs(Verbs[FrameT]):
    def calibration(
        self,
        truth: Column,
        score: Columns,
        *,
        method: Method | None = None,
        bins: Bins | None = None,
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
        """The observed risk against the predicted one. The scores must be probabilities.

        Args:
            method: `"smooth"` (the default, unless `bins` is given) is logistic regression on a spline of the
                risk's logit, at 100 even steps over the risks' range (even in the logit, where the mean risk lies in
                the lowest twentieth of it). `"bins"` gives the observed share in each bin.
                `"isotonic"` gives the blocks of the best rising fit, whose band needs `ci="bootstrap"`.
            bins: For `"bins"`: a count (by default 10) of bins of equal weight, or their edges.
            prevalence: The outcome's frequency in the population, or a list of them, for data sampled by outcome.
            clip: For `"smooth"`: move risks into [clip, 1 - clip] before their logit is taken.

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
        if clip is not None and method != "smooth":
            raise RocError(f"clip= belongs to method='smooth', which takes a logit, not to {method!r}. Leave it out.")
        check_clip(clip)
        prevalences = Prevalences.of(prevalence, data)
        cutting = check_bins(10 if bins is None else bins)
        of_models: dict[str, Callable[[Inference, Job, Model], Rows]] = {
            "smooth": _smooth,
            "isotonic": _isotonic,
            "bins": partial(_binned, cutting),
        }

        def of_model(own: float | None, job: Job, model: Model) -> Rows:
            if clip is not None:
                model = replace(
                    model, sample=model.sample.derived(lambda rows: rows.with_score(clipped(rows.score, clip)))
                )
            return of_models[method](inference, job, in_population(job, model, own))

        def work(job: Job) -> Result:
            job.cohort.require_probabilities("calibration")
            if method != "isotonic":
                count, rows_are = (_SMOOTH_POINTS, "points") if method == "smooth" else (count_bins(cutting), "bins")
                job.expect(count * len(prevalences.values), rows_are)
            return prevalences.each_model(job, of_model)

        return self._run("calibration", data, progress, work)


def _everyone(sample: Sample, trace: bool = False) -> Tallies:
    """All rows by their sampling weights: who was censored has no bearing on where the risks lie."""
    return tally(sample if sample.follow_up is None else replace(sample, follow_up=None), trace=trace)


def _smooth(inference: Inference, job: Job, model: Model) -> Rows:
    sample, tallied = model.sample, Tallied(model.sample, model.tallies())
    least, most = np.where(sample.groups.sizes > 0, sample.score_range(), 0).astype(float)
    everyone = tallied.tallies() if sample.follow_up is None else _everyone(sample)
    # Where the mean risk is near the least, as for a rare outcome, even steps would put most rows at the first.
    mean = everyone.sum(lambda tally: tally.groups.sum((tally.pos + tally.neg) * tally.scores))
    is_crowded = mean / everyone.totals.sum(axis=0) - least < _CROWDED * (most - least)
    start, end = (np.where(is_crowded, safe_logit(each), each) for each in (least, most))
    grid, step = np.linspace(start, end, _SMOOTH_POINTS), np.maximum(end - start, 1e-300) / (_SMOOTH_POINTS - 1)
    grid = np.where(is_crowded, np.clip(links.expit(grid), least, most), grid)

    def nearby(tally: Tally) -> Array:
        scores = tally.scores.astype(float, copy=False)
        places = np.where(tally.broadcast(is_crowded), safe_logit(scores), scores) if is_crowded.any() else scores
        nearest = np.rint((places - tally.broadcast(start)) / tally.broadcast(step)).astype(np.int64)
        return np.asarray(tally.binned(nearest, _SMOOTH_POINTS, [np.add(*tally.power(0))])[0])

    rows = everyone.sum(nearby).astype(np.int64)
    fitted = job.infer(Each([SplineAt(grid)]), tallied, inference)
    del tallied, everyone  # a bootstrap makes its own
    (found,) = fitted
    job.remark(explained(found, model, inference))
    tables = {
        "predicted": grid,
        "observed": found.value,
        **interval_columns(found, *LIMITS),
        "n": model.per_data_set(rows),
    }
    kept = (sample.groups.sizes > 0) & ((most > least) | (np.arange(_SMOOTH_POINTS) == 0)[:, None])
    return model.rows_by_member(tables, _SMOOTH_POINTS, kept)


def _described(cells: Sample) -> dict[str, Array]:
    """Of a sample whose groups are bins."""
    low, high = cells.score_range()

    def sums(rows: Sample, block: Block) -> Array:
        mass = rows.weight_power(1, block.rows)
        return np.array([block.groups.sum(mass * rows.score[block.rows]), block.groups.sum(mass)], float)

    predicted = np.clip(np.divide(*cells.summed(lambda rows: rows.groups.sum_blocks(partial(sums, rows)))), low, high)
    return {"predicted": predicted, "n": cells.class_rows().sum(axis=0), "bin_low": low, "bin_high": high}


def _binned(bins: int | list[float], inference: Inference, job: Job, model: Model) -> Rows:
    sample, n_groups, ranking = model.sample, len(job.batch), _everyone(model.sample, trace=True)
    cutting = binning.suited(ranking, model.score.binning(bins))

    def cell(tally: Tally) -> tuple[Array, Array]:
        cells = (cutting.count - 1 - cutting.of_entries(tally)) * n_groups + tally.broadcast(np.arange(n_groups))
        return cells, cells

    cells = sample.regrouped(
        ranking.at_rows(cell, np.min_scalar_type(cutting.count * n_groups)),
        cutting.count * n_groups,
    )
    del ranking
    figures = _described(cells)
    # The observed risk is the predictive value of a test that everyone passes. Each bin has its own censoring curve.
    df, everyone = Design(sample).df if sample.clusters else None, Cuts(np.zeros(1, np.uint8), np.ones(1, bool))
    observed = TableMeasures(["ppv"], everyone, None, None if df is None else np.tile(df, cutting.count))
    alike = cells.coarsened(lambda rows: np.zeros(len(rows.score), np.uint8))
    (found,) = job.infer(Each([observed]), InMemory(alike), inference)
    tables = {"predicted": figures.pop("predicted"), "observed": found.value, **interval_columns(found, *LIMITS)}
    if not isinstance(bins, int):
        figures |= {"bin_low": np.repeat(bins[:-1], n_groups), "bin_high": np.repeat(bins[1:], n_groups)}
    unfollowed = np.asarray(
        ((figures["n"] > 0) & np.isnan(found.value.ravel())).reshape(cutting.count, n_groups).any(axis=0)
    )
    job.remark(notes.absent_classes(model, np.array([sample.groups.sizes] * 2)) | notes.of_resampling(model, inference))
    job.remark({"bin_unfollowed": unfollowed})
    figures["n"] = model.per_data_set(figures["n"].reshape(cutting.count, n_groups)).ravel()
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
        notes.absent_classes(model, np.array([tallies.totals.sum(axis=0)] * 2)) | notes.of_resampling(model, inference)
    )
    blocks = isotonic.blocks(tallies)
    groups = blocks.groups
    if sample.follow_up is not None:
        del tallies
        tallies = _everyone(sample)
    rising = groups.broadcast(groups.starts + groups.ends - 1) - np.arange(groups.length)

    figures = {name: values[rising] for name, values in _of_blocks(blocks, tallies).items()}
    del tallies
    figures["n"] = model.per_data_set(figures["n"], groups)
    columns = {"predicted": figures.pop("predicted"), "observed": blocks.risk[rising]}
    if inference.ci is not None:
        columns["ci_low"], columns["ci_high"] = np.full((2, groups.length), np.nan)
    if inference.resamples and groups.length:  # there is no closed form
        # Every group is given as many points as the one with most, by repeating its last.
        places = np.minimum(groups.starts + np.arange(groups.sizes.max())[:, None], groups.ends - 1)
        band = estimate(job, model, isotonic.IsotonicAt(columns["predicted"][places]), inference).interval
        assert band is not None
        own = (np.arange(groups.length) - groups.broadcast(groups.starts), groups.owners())
        columns["ci_low"], columns["ci_high"] = band.low[own], band.high[own]
    return model.rows(columns | figures, groups)
