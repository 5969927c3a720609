"""`df.roc.plot`: run a verb and draw its result."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec

from rocframe import plot
from rocframe.accessor import Roc
from rocframe.options import AucCi, Column, Columns, Directions, Labels, Missing
from rocframe.verbs.driver import FrameT

if TYPE_CHECKING:
    from rocframe.plot.style import Chart

P = ParamSpec("P")

_CURVE_POINTS = 1000


def _drawn(
    verb: Callable[Concatenate[Any, P], Any], draw: Callable[..., Chart]
) -> Callable[Concatenate[Plots[Any], P], Chart]:
    """A method with the verb's signature that draws its result."""
    names_level = "level" in signature(draw).parameters

    @wraps(verb)
    def method(self: Plots[Any], /, *args: P.args, **kwargs: P.kwargs) -> Chart:
        result = verb(self._roc, *args, **kwargs)
        if names_level:
            return draw(result, level=kwargs.get("level", signature(verb).parameters["level"].default))
        return draw(result)

    method.__doc__ = (
        f"Run `roc.{verb.__name__}` with these arguments, and draw it with `rocframe.plot.{draw.__name__}`."
    )
    method.__signature__ = signature(verb).replace(return_annotation="Chart")  # type: ignore[attr-defined]
    return method


class Plots(Generic[FrameT]):
    """Charts in one step. Each takes the arguments of the verb that it is named after."""

    def __init__(self, roc: Roc[FrameT]) -> None:
        self._roc: Roc[FrameT] = roc

    auc = _drawn(Roc.auc, plot.auc)
    dca = _drawn(Roc.dca, plot.dca)

    def curve(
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
        missing: Missing = "warn",
        ci: AucCi = "auto",
        level: float = 0.95,
        n_boot: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Chart:
        """Draw ROC curves, with the AUC from all rows and its interval in the legend.

        The arguments are those of `roc.curve` and, for the legend, of `roc.auc`.
        """
        shared: dict[str, Any] = {
            "by": by,
            "positive": positive,
            "negative": negative,
            "direction": direction,
            "weights": weights,
            "counts": counts,
            "cluster": cluster,
            "missing": missing,
            "progress": progress,
        }
        points = self._roc.curve(truth, score, max_points=_CURVE_POINTS if max_points is None else max_points, **shared)
        areas = self._roc._quietly().auc(truth, score, ci=ci, level=level, n_boot=n_boot, seed=seed, **shared)
        return plot.curve(points, auc=areas, level=level)
