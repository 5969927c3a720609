"""Altair's own charts, which keep their legends and labels in place when they are resized."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeAlias

import altair as alt
import numpy as np
from numpy.typing import NDArray

from rocframe.plot import pictures

Points: TypeAlias = NDArray[Any]
"""Two rows, of x and of y, as shares of a panel's width and height."""
Fitting: TypeAlias = Callable[["Panel", Points], Points]
"""Suits a chart to its size by replacing layers. It is told which points are taken, and returns those that it takes."""


def _check_font(chart: Any, target: object, form: str | None) -> None:
    suffix = form or (Path(target).suffix[1:] if isinstance(target, str | Path) else "")
    if suffix in ("png", "pdf"):
        pictures.check_font(str(pictures.spec(chart)))


class Panel(alt.LayerChart):
    """Layers on one pair of axes."""

    _fittings: tuple[Fitting, ...] = ()

    def fitted_by(self, fitting: Fitting) -> Self:
        """Apply a fitting, ahead of the earlier ones, now and after each change of size."""
        object.__setattr__(self, "_fittings", (fitting, *self._fittings))
        return self._fitted()

    def _fitted(self) -> Self:
        if isinstance(self.width, int | float) and isinstance(self.height, int | float):
            self.layer: list[Any] = list(self.layer)
            taken = np.empty((2, 0))
            for fitting in self._fittings:
                taken = np.hstack([taken, fitting(self, taken)])
        return self

    def copy(self, *args: Any, **kwargs: Any) -> Self:
        other = super().copy(*args, **kwargs)
        object.__setattr__(other, "_fittings", self._fittings)
        return other

    def properties(self, **kwargs: Any) -> Self:
        other = super().properties(**kwargs)
        return other._fitted() if {"width", "height"} & set(kwargs) else other

    def save(self, fp: Any, format: Any = None, *args: Any, **kwargs: Any) -> None:
        _check_font(self, fp, format)
        super().save(fp, format, *args, **kwargs)


class Grid(alt.ConcatChart):
    """Several panels. A width or a height is that of each."""

    def properties(self, **kwargs: Any) -> Self:
        size = {name: kwargs.pop(name) for name in ("width", "height") if name in kwargs}
        other = super().properties(**kwargs)
        if size:
            other.concat = [each.properties(**size) for each in other.concat]
        return other

    def save(self, fp: Any, format: Any = None, *args: Any, **kwargs: Any) -> None:
        _check_font(self, fp, format)
        super().save(fp, format, *args, **kwargs)
