"""`df.roc.plot`: run a verb and draw its result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any, Generic

import numpy as np
import polars as pl

from rocframe import plot
from rocframe.arguments import PublicMethods
from rocframe.frames.roles import roles_of
from rocframe.frames.tidy import read_result
from rocframe.options import (
    AucCi,
    Ci,
    Column,
    Columns,
    Controls,
    Data,
    Directions,
    Horizons,
    Labels,
    Missing,
    Numbers,
    Range,
)
from rocframe.plot import canvas, defaults
from rocframe.plot.canvas import chart
from rocframe.plot.lines import wants_log
from rocframe.plot.roc import zoomed
from rocframe.verbs import members
from rocframe.verbs.driver import FrameT
from rocframe.verbs.metric_choice import data_of
from rocframe.verbs.namespace import TidyVerbs
from rocframe.verbs.thresholds import RuleName

if TYPE_CHECKING:
    from rocframe.plot.style import Chart

_CURVE_POINTS = 1000


Arguments = dict[str, Any]
Preparation = Callable[[TidyVerbs[Any], Arguments, bool | None], Arguments]
"""From the verbs, a call's arguments by name and its `log=`, to the arguments of the function that draws."""


def _drawn(
    verb: Callable[..., Any], draw: Callable[..., Chart], prepare: Preparation | None = None
) -> Callable[..., Chart]:
    """A method that takes the verb's arguments and the chart's options, and draws the verb's result."""
    form, of_chart = signature(verb), signature(draw).parameters
    more = {"log": "bool | None"} if "log" in of_chart else {}
    more |= {name: kind for name, kind in canvas.OPTIONS.items() if name in of_chart}

    @wraps(verb)
    def method(self: Plots[Any], /, *args: Any, **kwargs: Any) -> Chart:
        options = {name: kwargs.pop(name) for name in more if name in kwargs}
        if "level" in form.parameters and "level" in of_chart:
            options["level"] = kwargs.get("level", form.parameters["level"].default)
        if prepare is None:
            return draw(verb(self._roc, *args, **kwargs), **options)
        given = dict(list(form.bind(self._roc, *args, **kwargs).arguments.items())[1:])
        data = data_of({"direction": "higher", "controls": "all", "self": self._roc} | given)
        roc = self._roc._collected({**roles_of(data), "over": given.get("over")})
        return draw(**options | prepare(roc, given, options.get("log")))

    method.__doc__ = (
        f"Run `roc.{verb.__name__}` with these arguments, and draw it with `rocframe.plot.{draw.__name__}`."
        + (f"\n\n{prepare.__doc__}" if prepare else "")
    )
    method.__signature__ = canvas.with_keywords(form, more).replace(return_annotation="Chart")  # type: ignore[attr-defined]
    return method


def _table(result: Any) -> pl.DataFrame:
    return read_result(result, "a verb", [])


def _calibration(roc: TidyVerbs[Any], given: Arguments, log: bool | None) -> Arguments:
    """The legend has the calibration slope and O:E. By default, under 20 events get three bins and no curve."""
    result, quiet = _table(roc.calibration(**given)), roc._quietly()
    shared = {name: value for name, value in given.items() if name not in ("method", "bins")}
    figures: Arguments = {"ci": None, "progress": False, "metrics": ["calibration_slope", "oe_ratio"]}
    summary = _table(quiet.summary(**shared | figures))
    events = summary.drop_nulls("estimate").select(pl.min_horizontal("n_pos", "n_neg").min()).item()
    if given.get("method") is None and given.get("bins") is None and (events or 0) < defaults.FEWEST_FOR_A_CURVE:
        return {"result": quiet.calibration(**shared, bins=defaults.FEW_BINS), "spread": result, "summary": summary}
    return {"result": result, "summary": summary}


def _dca(roc: TidyVerbs[Any], given: Arguments, log: bool | None) -> Arguments:
    """For an outcome rarer than 10%, the default thresholds start at a tenth of its prevalence."""
    if given.get("thresholds") is None:
        treating_all: Arguments = {"thresholds": 0, "ci": None, "progress": False}
        at_zero = _table(roc._quietly().dca(**given | treating_all))
        rarest = at_zero.filter(pl.col("strategy") == "all", pl.col("tp_rate") > 0).select(pl.min("tp_rate")).item()
        given = given | {"thresholds": defaults.thresholds(rarest)}
    return {"result": roc.dca(**given)}


def _distribution(roc: TidyVerbs[Any], given: Arguments, log: bool | None) -> Arguments:
    """Where one of the default bins would hold most rows, positive scores get bins on a logarithmic axis."""
    result = _table(roc.distribution(**given))
    if "bins" in given or result.is_empty():
        return {"result": result}
    least, most, first = result.select(
        pl.min("bin_low"), pl.max("bin_high"), pl.col("share_neg").filter(pl.col("bin_low") == pl.min("bin_low")).max()
    ).row(0)
    if least < 0 or not wants_log(log, (first or 0) > 0.5):
        return {"result": result}
    quiet = roc._quietly()
    fine = _table(quiet.distribution(**given, bins=[0, *defaults.log_edges(0, most), np.inf]))
    counts = fine.group_by("bin_high").agg(n=(pl.col("n_pos") + pl.col("n_neg")).sum()).sort("bin_high")
    if log is None and counts.select(pl.max("n") > pl.sum("n") / 2).item():  # ties, which no axis spreads out
        return {"result": result}
    # The lowest thousandth of the scores may stretch over many powers of ten.
    edges = counts.filter(pl.col("n").cum_sum() > pl.sum("n") / 1000)["bin_high"]
    return {"result": quiet.distribution(**given, bins=[0, *edges]), "log": True}


def _pooled(roc: TidyVerbs[Any], given: Arguments, log: bool | None) -> Arguments:
    """Each user, site or reader is drawn above the pooled figure, with its weight among random effects."""
    result, arguments = roc.pooled(**given), signature(roc.pooled).bind(**given)
    arguments.apply_defaults()
    return {"result": result, "members": members.of_pooled(roc, arguments.arguments)}


class Plots(PublicMethods, Generic[FrameT]):
    """Charts in one step. Each takes the arguments of the verb that it is named after."""

    def __init__(self, roc: TidyVerbs[FrameT]) -> None:
        self._roc: TidyVerbs[FrameT] = roc

    auc = _drawn(TidyVerbs.auc, plot.auc)
    average_precision = _drawn(TidyVerbs.average_precision, plot.average_precision)
    calibration = _drawn(TidyVerbs.calibration, plot.calibration, _calibration)
    compare = _drawn(TidyVerbs.compare, plot.compare)
    concordance = _drawn(TidyVerbs.concordance, plot.concordance)
    curve_band = _drawn(TidyVerbs.curve_band, plot.curve_band)
    cutoff = _drawn(TidyVerbs.cutoff, plot.cutoff)
    dca = _drawn(TidyVerbs.dca, plot.dca, _dca)
    dca_range = _drawn(TidyVerbs.dca_range, plot.dca_range)
    distribution = _drawn(TidyVerbs.distribution, plot.distribution, _distribution)
    gains = _drawn(TidyVerbs.gains, plot.gains)
    metrics = _drawn(TidyVerbs.metrics, plot.metrics)
    multiclass_auc = _drawn(TidyVerbs.multiclass_auc, plot.multiclass_auc)
    multiclass_curve = _drawn(TidyVerbs.multiclass_curve, plot.multiclass_curve)
    partial_auc = _drawn(TidyVerbs.partial_auc, plot.partial_auc)
    backtest = _drawn(TidyVerbs.backtest, plot.backtest)
    fairness = _drawn(TidyVerbs.fairness, plot.fairness)
    monitor = _drawn(TidyVerbs.monitor, plot.monitor)
    slices = _drawn(TidyVerbs.slices, plot.slices)
    stability = _drawn(TidyVerbs.stability, plot.stability)
    pooled = _drawn(TidyVerbs.pooled, plot.pooled, _pooled)
    subgroups = _drawn(TidyVerbs.subgroups, plot.subgroups)
    summary = _drawn(TidyVerbs.summary, plot.summary)

    @chart
    def curve(
        self,
        truth: Column,
        score: Columns,
        *,
        band: bool | None = None,
        mark: RuleName | Numbers | Mapping[str, Any] | None = None,
        zoom: Range | None = None,
        log: bool | None = None,
        max_points: int | None = None,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Columns = None,
        time: Column = None,
        horizon: Horizons = None,
        censored: Labels = None,
        controls: Controls = "all",
        missing: Missing = "warn",
        ci: AucCi = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Chart:
        """Draw ROC curves, with the AUC from all rows and its interval in the legend.

        Args:
            band: Shade the pointwise band of `roc.curve_band`. That is the default under `design(fold=)`, where the
                mean curve is drawn over the folds' own.
            mark: Cutoffs to mark and label: a rule such as `"youden"`; one threshold or several; or options of
                `roc.cutoff` or `roc.metrics`, such as `{"min_specificity": 0.9}` or `{"top": 100}`.
            zoom: `(max_fpr, min_tpr)`, to show the top left corner alone.
            log: Whether the false positive rate has a logarithmic axis.

        The other arguments are those of `roc.curve` and, for the legend, of `roc.auc`.
        """
        data = Data.of(locals()).under(self._roc._design)
        shared: dict[str, Any] = {**data.keywords(), "progress": progress}
        in_view, roc = zoomed(zoom), self._roc._collected(roles_of(data))
        quiet = roc._quietly()
        drawing: dict[str, Any] = {"level": level, "n_boot": n_boot, "seed": seed}
        points = roc.curve(
            max_points=_CURVE_POINTS * (200 if zoom is not None or wants_log(log) else 1)
            if max_points is None
            else max_points,
            **shared,
        )
        marks = None
        if isinstance(mark, str) or (
            isinstance(mark, Mapping) and set(mark) <= set(signature(TidyVerbs.cutoff).parameters)
        ):
            marks = quiet.cutoff(**shared | ({"rule": mark} if isinstance(mark, str) else dict(mark)))
        elif isinstance(mark, Mapping) and set(mark) <= {"threshold", "fpr", "tpr", "top"}:
            marks = quiet.metrics(ci=None, **mark, **shared)
        elif mark is not None:
            marks = quiet.metrics(threshold=mark, ci=None, **shared)
        has_folds = data.design.fold is not None
        wants_band = has_folds if band is None else band
        rates = in_view.x.span[1] * (np.geomspace(1e-5, 1, 101) if log else np.linspace(0, 1, 101))
        shaded = quiet.curve_band(fpr=rates, **shared, **drawing) if wants_band else None
        return plot.curve(
            points,
            auc=quiet.auc(ci=ci, **shared, **drawing),
            band=shaded,
            marks=marks,
            members=members.of_folds(roc, shared) if has_folds else None,
            zoom=zoom,
            level=level,
            log=log,
        )

    @chart
    def pr_curve(
        self,
        truth: Column,
        score: Columns,
        *,
        log: bool | None = None,
        max_points: int | None = None,
        prevalence: Numbers | None = None,
        by: Columns = None,
        positive: Labels = None,
        negative: Labels = None,
        direction: Directions = "higher",
        weights: Column = None,
        counts: Column = None,
        cluster: Columns = None,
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
    ) -> Chart:
        """Draw precision-recall curves, with the average precision from all rows and its interval in the legend."""
        data = Data.of(locals()).under(self._roc._design)
        shared: dict[str, Any] = {**data.keywords(), "prevalence": prevalence, "progress": progress}
        roc = self._roc._collected(roles_of(data))
        points = roc.pr_curve(max_points=_CURVE_POINTS if max_points is None else max_points, **shared)
        averages = roc._quietly().average_precision(ci=ci, level=level, n_boot=n_boot, seed=seed, **shared)
        return plot.pr_curve(points, average_precision=averages, level=level, log=log)
