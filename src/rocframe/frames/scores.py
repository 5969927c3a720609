"""Reading a score column, and translating thresholds to and from its own type and direction."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any, cast

import numpy as np
import polars as pl

from rocframe.core import parallel
from rocframe.core.arrays import Array
from rocframe.core.ordering import reversed_scores
from rocframe.errors import RocError, listed
from rocframe.frames.values import as_numbers, to_values
from rocframe.metrics.binning import Binning, by_quantiles
from rocframe.metrics.confusion import Cuts
from rocframe.options import is_number, refuse


@dataclass(frozen=True)
class Score:
    name: str
    array: Array
    missing: Array | None
    dtype: pl.DataType
    """The type of its thresholds."""
    lower: bool
    _extremes: list[Array] = field(default_factory=list, init=False, repr=False, compare=False)

    @staticmethod
    def read(column: pl.Series, lower: bool) -> Score:
        is_coded = isinstance(dtype := column.dtype, pl.Enum) or dtype.is_temporal()
        column = column if is_coded else as_numbers(column, "score")
        values = to_values(column.to_physical() if is_coded else column)
        array = values.array.view(np.uint8) if values.array.dtype == bool else values.array
        return Score(column.name, array, values.missing, column.dtype, lower)

    @property
    def is_number(self) -> bool:
        return self.dtype.is_numeric() or self.dtype == pl.Boolean

    def orient(self, values: Array) -> Array:
        """To or from the form in which higher means positive."""
        return reversed_scores(values) if self.lower else values

    def require_probabilities(self, subject: str) -> None:
        if problem := self.why_not_probabilities():
            raise RocError(f"Column {self.name!r} must hold probabilities for {subject}, but {problem}")
        # A lazy query is refused before its rows are seen, when they may yet turn out to be points.
        is_risk = len(self.array) > 0 or self.dtype.is_float()
        refuse(self.lower, "lower" if is_risk else "lower points", subject)

    def why_not_probabilities(self) -> str | None:
        if not self.is_number:
            return f"it has type {self.dtype}. Give each level its risk, from 0 to 1, as recalibrate() does."
        low, high = self.extremes().tolist() or (0, 0)
        if low >= 0 and high <= 1:
            return None
        if low > -0.01 and high < 1.01:
            remedy = "If that is rounding, clip them to [0, 1]."
        elif low >= 0 and 2 < high <= 100:
            remedy = "If they are percentages, divide by 100. Otherwise convert them to risks with recalibrate()."
        else:
            remedy = "Convert them to risks with recalibrate()."
        return f"its values run from {_span(self.extremes())}, outside [0, 1]. {remedy}"

    def physical(self, thresholds: Sequence[Any]) -> list[float]:
        """Values of the score's own type, as the numbers that stand for them in `array`."""
        if self.is_number:
            numbers = [float(each) if isinstance(each, Decimal) else each for each in thresholds]
            kinds = Real if self.dtype == pl.Boolean else ()
            if wrong := [each for each in numbers if not (is_number(each) or isinstance(each, kinds))]:
                raise RocError(f"threshold= takes numbers for the column {self.name!r}, but got {listed(wrong)}.")
            return numbers
        codes = list(map(self._code, thresholds))
        if wrong := [each for each, code in zip(thresholds, codes, strict=True) if code is None]:
            kind = f"its levels, {listed(self.dtype.categories)}" if isinstance(self.dtype, pl.Enum) else "that type"
            raise RocError(
                f"Column {self.name!r} has type {self.dtype}, which cannot be compared with the thresholds "
                f"{listed(wrong)}. Pass one of {kind}, or cast it to a number first."
            )
        return cast(list[float], codes)

    def _code(self, value: Any) -> int | None:
        if isinstance(self.dtype, pl.Enum):
            levels, text = self.dtype.categories.to_list(), str(value)
            folded = [level.strip().casefold() for level in levels]
            among, text = (levels, text) if text in levels else (folded, text.strip().casefold())
            return among.index(text) if among.count(text) == 1 else None
        try:
            given = pl.Series(np.array([value]) if isinstance(value, np.generic) else [value])
            given = given.str.to_datetime() if given.dtype == pl.String else given
            own = given.cast(self.dtype)
            is_same = given.dtype.is_temporal() and (given.dtype == pl.Duration) == (self.dtype == pl.Duration)
            return int(own.to_physical()[0]) if is_same and own.cast(given.dtype).equals(given) else None
        except (pl.exceptions.PolarsError, TypeError):
            return None

    def cuts(self, thresholds: Sequence[Any]) -> Cuts:
        """The thresholds in the score's own precision, so that a Float32 0.7 meets 0.7."""
        thresholds = self.physical(thresholds)
        dtype = self.array.dtype
        if dtype.kind == "f":
            return Cuts(self.orient(np.array(thresholds).astype(dtype)), np.ones(len(thresholds), bool))
        least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        whole = [(math.floor if self.lower else math.ceil)(min(max(t, least - 1), most + 1)) for t in thresholds]
        reachable = np.array([t >= least if self.lower else t <= most for t in whole], bool)
        return Cuts(self.orient(np.array([min(max(t, least), most) for t in whole], dtype)), reachable)

    def binning(self, bins: int | Sequence[float]) -> Binning:
        """A count of quantile bins, or bins between edges: left-closed, the last closed, in the column's own terms."""
        if isinstance(bins, int):
            return by_quantiles(bins)
        place = self.edge_bins(bins)
        last = len(bins) - 2
        return Binning(
            last + 1, lambda tally: place(self.orient(tally.scores)) if self.lower else last - place(tally.scores), True
        )

    def edge_bins(self, edges: Sequence[float]) -> Callable[[Array], Array]:
        """From the column's values to their bins, counted from the lowest. No value may lie outside."""
        rising, falling = replace(self, lower=False), replace(self, lower=True)
        if len(ends := self.extremes()):
            fits = rising.cuts(edges[:1]).passed(ends) & falling.cuts(edges[-1:]).passed(falling.orient(ends))
            if not fits.all():
                raise RocError(
                    f"Column {self.name!r} runs from {_span(ends)}, beyond the edges of bins= "
                    f"({_span([edges[0], edges[-1]])}). Widen them; an edge may be infinite."
                )
        return rising.cuts(edges[1:-1]).passed

    def extremes(self) -> Array:
        """The least and the greatest value; nothing, if all are missing."""
        if not self._extremes:
            present = self.array if self.missing is None else self.array[~self.missing]
            self._extremes.append(parallel.extremes(present) if len(present) else present)
        return self._extremes[0]

    def thresholds(self, oriented: Array, null_rows: Array) -> pl.Series:
        """Observed scores, back in the column's own type."""
        values = self.orient(oriented)
        if isinstance(self.dtype, pl.Enum):
            levels = self.dtype.categories.cast(self.dtype).extend_constant(None, 1)
            codes = values.astype(np.int64)
            codes[null_rows] = -1
            return levels.gather(codes)
        if values.dtype.kind == "f":
            values[null_rows] = np.nan
            return pl.Series(values, nan_to_null=True)
        return pl.Series(values).scatter(null_rows, None).cast(self.dtype)


def _span(ends: Array | Sequence[float]) -> str:
    """With every digit, since the last may be the one that matters."""
    return " to ".join(str(each).removesuffix(".0") for each in ends)
