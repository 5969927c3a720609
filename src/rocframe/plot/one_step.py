"""`df.roc.plot`: run a verb and draw its result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec

import numpy as np
import polars as pl

from rocframe import plot
from rocframe.arguments import PublicMethods
from rocframe.frames.roles import roles_of
from rocframe.options import (
    AucCi,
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
    Range,
)
from rocframe.plot.roc import zoomed
from rocframe.verbs.driver import FrameT
from rocframe.verbs.metric_choice import MetricChoice
from rocframe.verbs.namespace import TidyVerbs
from rocframe.verbs.pooled import Pooling
from rocframe.verbs.thresholds import RuleName

if TYPE_CHECKING:
    from rocframe.plot.style import Chart

P = ParamSpec("P")

_CURVE_POINTS = 1000


def _drawn(
    verb: Callable[Concatenate[Any, P], Any], draw: Callable[..., Chart]
) -> Callable[Concatenate[Plots[Any], P], Chart]:
    """A method with the verb's signature that draws its result."""
    names_level = all("level" in signature(each).parameters for each in (verb, draw))

    @wraps(verb)
    def method(self: Plots[Any], /, *args: P.args, **kwargs: P.kwargs) -> Chart:
        result = verb(self._roc, *args, **kwargs)
        result = result.collect() if isinstance(result, pl.LazyFrame) else result
        if names_level:
            return draw(result, level=kwargs.get("level", signature(verb).parameters["level"].default))
        return draw(result)

    method.__doc__ = (
        f"Run `roc.{verb.__name__}` with these arguments, and draw it with `rocframe.plot.{draw.__name__}`."
    )
    method.__signature__ = signature(verb).replace(return_annotation="Chart")  # type: ignore[attr-defined]
    return method


class Plots(PublicMethods, Generic[FrameT]):
    """Charts in one step. Each takes the arguments of the verb that it is named after."""

    def __init__(self, roc: TidyVerbs[FrameT]) -> None:
        self._roc: TidyVerbs[FrameT] = roc

    auc = _drawn(TidyVerbs.auc, plot.auc)
    average_precision = _drawn(TidyVerbs.average_precision, plot.average_precision)
    calibration = _drawn(TidyVerbs.calibration, plot.calibration)
    compare = _drawn(TidyVerbs.compare, plot.compare)
    concordance = _drawn(TidyVerbs.concordance, plot.concordance)
    curve_band = _drawn(TidyVerbs.curve_band, plot.curve_band)
    cutoff = _drawn(TidyVerbs.cutoff, plot.cutoff)
    dca = _drawn(TidyVerbs.dca, plot.dca)
    dca_range = _drawn(TidyVerbs.dca_range, plot.dca_range)
    distribution = _drawn(TidyVerbs.distribution, plot.distribution)
    gains = _drawn(TidyVerbs.gains, plot.gains)
    metrics = _drawn(TidyVerbs.metrics, plot.metrics)
    multiclass_auc = _drawn(TidyVerbs.multiclass_auc, plot.multiclass_auc)
    multiclass_curve = _drawn(TidyVerbs.multiclass_curve, plot.multiclass_curve)
    partial_auc = _drawn(TidyVerbs.partial_auc, plot.partial_auc)
    subgroups = _drawn(TidyVerbs.subgroups, plot.subgroups)
    summary = _drawn(TidyVerbs.summary, plot.summary)

    def curve(
        self,
        truth: Column,
        score: Columns,
        *,
        band: bool = False,
        mark: RuleName | Numbers | Mapping[str, Any] | None = None,
        zoom: Range | None = None,
        max_points: int | None = None,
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
        ci: AucCi = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Chart:
        """Draw ROC curves, with the AUC from all rows and its interval in the legend.

        Args:
            band: Shade the pointwise band of `roc.curve_band`.
            mark: Cutoffs to mark and label: a rule such as `"youden"`; one threshold or several; or options of
                `roc.cutoff`, such as `{"min_specificity": 0.9}`.
            zoom: `(max_fpr, min_tpr)`, to show the top left corner alone.

        The other arguments are those of `roc.curve` and, for the legend, of `roc.auc`.
        """
        data = Data.of(locals())
        shared: dict[str, Any] = {**data.keywords(), "progress": progress}
        in_view, roc = zoomed(zoom), self._roc._collected(roles_of(data))
        quiet = roc._quietly()
        drawing: dict[str, Any] = {"level": level, "n_boot": n_boot, "seed": seed}
        points = roc.curve(
            max_points=_CURVE_POINTS * (1 if zoom is None else 200) if max_points is None else max_points, **shared
        )
        marks = None
        if isinstance(mark, str) or (
            isinstance(mark, Mapping) and set(mark) <= set(signature(TidyVerbs.cutoff).parameters)
        ):
            marks = quiet.cutoff(**shared | ({"rule": mark} if isinstance(mark, str) else dict(mark)))
        elif mark is not None:
            marks = quiet.metrics(threshold=mark, ci=None, **shared)
        rates = np.linspace(0, in_view.x.span[1], 101)
        shaded = quiet.curve_band(fpr=rates, **shared, **drawing) if band else None
        return plot.curve(
            points, auc=quiet.auc(ci=ci, **shared, **drawing), band=shaded, marks=marks, zoom=zoom, level=level
        )

    def pr_curve(
        self,
        truth: Column,
        score: Columns,
        *,
        max_points: int | None = None,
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
    ) -> Chart:
        """Draw precision-recall curves, with the average precision from all rows and its interval in the legend."""
        data = Data.of(locals())
        shared: dict[str, Any] = {**data.keywords(), "progress": progress}
        roc = self._roc._collected(roles_of(data))
        points = roc.pr_curve(max_points=_CURVE_POINTS if max_points is None else max_points, **shared)
        averages = roc._quietly().average_precision(ci=ci, level=level, n_boot=n_boot, seed=seed, **shared)
        return plot.pr_curve(points, average_precision=averages, level=level)

    def pooled(
        self,
        truth: Column,
        score: Columns,
        over: Columns,
        *,
        metric: str = "auc",
        fpr: Range | None = None,
        tpr: Range | None = None,
        threshold: float | Mapping[Any, float] | None = None,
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
    ) -> Chart:
        """Draw each fold, user or site, and the figure that `roc.pooled` makes of them with these arguments."""
        data = Data.of(locals())
        roc = self._roc._collected({**roles_of(data), "over": over})
        result = roc.pooled(
            over=over,
            metric=metric,
            fpr=fpr,
            tpr=tpr,
            threshold=threshold,
            method=method,
            ci=ci,
            level=level,
            n_boot=n_boot,
            seed=seed,
            progress=progress,
            **data.keywords(),
        )
        choice, inference = MetricChoice(metric, fpr, tpr, threshold), Inference(ci and "auto", level, n_boot, seed)
        return plot.pooled(result, members=roc._quietly()._members(data, over, choice, inference), level=level)
