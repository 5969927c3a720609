"""The line chart that ROC, precision-recall, gains, calibration and decision curves all are."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import altair as alt
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rocframe import formatting
from rocframe.language.phrases import chart_words as say
from rocframe.options import check_choice
from rocframe.plot import layout, legend, style
from rocframe.plot.panel import Panel

_MOST_DECADES = 7


@dataclass(frozen=True)
class Axis:
    field: str
    title: str
    """The code of its words."""
    span: Sequence[float]
    format: str = "~f"
    is_log: bool = False
    ticks: Sequence[float] | None = None

    def x(self, field: str | None = None) -> alt.X:
        return style.x(field or self.field, say(self.title), self.span, self.is_log, **self._labels())

    def y(self, field: str | None = None) -> alt.Y:
        return style.y(field or self.field, say(self.title), self.span, self.is_log, **self._labels())

    def _labels(self) -> dict[str, Any]:
        form = {"~f": ".12~g", "~%": ".8~%"}.get(self.format, self.format) if self.is_log else self.format
        return {"format": form} | ({} if self.ticks is None else {"values": list(self.ticks)})

    def logarithmic(self, values: Iterable[float | None]) -> "Axis":
        """From the least of the values above 0."""
        top = self.span[1]
        least = min((each for each in values if each and each > 0), default=top)
        low = min(max(least, top * 10.0**-_MOST_DECADES), top / 10)
        powers = range(math.floor(math.log10(low)), math.floor(math.log10(top)) + 1)
        steps = (1,) if top / low > 300 else (1, 3) if top / low > 30 else (1, 2, 5)
        ticks = [tick for power in powers for step in steps if low <= (tick := float(f"{step}e{power}")) <= top]
        return replace(self, span=(low, top), is_log=True, ticks=ticks)

    def share(self, field: str | None = None) -> pl.Expr:
        """How far along the axis a column's values lie, from 0 to 1."""
        value, (low, high) = pl.col(field or self.field), self.span
        if self.is_log:
            return (value.clip(low) / low).log() / math.log(high / low)
        return (value - low) / ((high - low) or 1)

    def at(self, share: Any) -> Any:
        low, high = self.span
        return low * (high / low) ** share if self.is_log else low + share * (high - low)

    def drawable(self, *fields: str) -> list[pl.Expr]:
        """A logarithmic axis has no place for 0, which is drawn just off its end."""
        return [pl.col(each).clip(self.span[0] * 0.999) for each in fields or [self.field]] if self.is_log else []


def wants_log(log: bool | None, by_default: bool = False) -> bool:
    check_choice("log", log, (None, True, False))
    return by_default if log is None else log


@dataclass(frozen=True)
class Lines:
    x: Axis
    y: Axis
    along: pl.Expr
    """What a line's points are in the order of."""
    corner: str
    guide: Sequence[tuple[float, float]] = ()
    """The ends of a line for reference."""
    tooltips: Sequence[str] = ()
    """Further columns to show."""
    interpolate: Any = "linear"
    shows_points: bool = False
    width: int = style.PANEL

    def draw(
        self, panel: layout.Panel, legend_title: str | None = None, bands: Sequence[pl.DataFrame] | None = None
    ) -> Panel:
        """A line's band is in its own rows, unless `bands` has it."""
        names = layout.distinct([line.name or say("model") for line in panel.lines])
        points = [panel.thinned(line.rows.drop_nulls([self.x.field, self.y.field]), self.along) for line in panel.lines]
        extras = [name for name in self.tooltips if name in points[0].columns]
        drawn = [
            rows.select(
                self.x.field, self.y.field, *(_as_text(rows[extra]) for extra in extras), series=pl.lit(name)
            ).with_columns(*self.x.drawable(), *self.y.drawable())
            for name, rows in zip(names, points, strict=True)
        ]
        data = pl.concat(drawn)
        key = style.Key({name: line.look for name, line in zip(names, panel.lines, strict=True)}, "top", legend_title)
        tooltip = [
            alt.Tooltip("series:N", title=say("line")),
            *(alt.Tooltip(f"{name}:N", title=say(name)) for name in extras),
            *(alt.Tooltip(f"{axis.field}:Q", title=say(axis.title), format=".4~g") for axis in (self.x, self.y)),
        ]
        base, is_dotted = alt.Chart().encode(self.x.x(), self.y.y()), self.shows_points or max(map(len, points)) == 1
        clips = any(not data[axis.field].is_between(axis.span[0], axis.span[1]).all() for axis in (self.x, self.y))
        line = base.mark_line(strokeWidth=2.5, strokeJoin="round", interpolate=self.interpolate, clip=clips)
        dots = base.mark_circle(opacity=int(is_dotted), size=60 if is_dotted else 120, clip=clips, aria=False)
        layers = [
            line.encode(order=alt.Order("step:Q"), **key.lines()),
            dots.encode(tooltip=tooltip, color=key.unlisted()),
        ]
        if self.guide:
            guide = alt.Chart(self._guide()).mark_line(color=style.GUIDE, strokeWidth=1.2, strokeDash=[4, 4], clip=True)
            layers.insert(0, guide.encode(self.x.x(), self.y.y()))
        layers[:0] = self._bands(panel, names, points if bands is None else bands, key)
        chart = style.panel(data.with_row_index("step"), layers, panel.title, width=self.width)
        return chart.fitted_by(legend.Placement(self.corner, names, legend_title, self.obstacles(drawn)))

    def obstacles(self, lines: Sequence[pl.DataFrame]) -> NDArray[Any]:
        shares = (rows.select(x=self.x.share(), y=self.y.share()).to_numpy().T for rows in lines)
        return np.hstack([legend.along(*each.clip(-1, 2)) for each in shares])

    def _guide(self) -> pl.DataFrame:
        x, y = np.array(self.guide, float).T
        if self.x.is_log or self.y.is_log:  # on which a straight line may be a curve
            steps = self.x.at(np.linspace(0, 1, 80))
            x, y = steps, np.interp(steps, x, y)
        return pl.DataFrame({self.x.field: x, self.y.field: y}).with_columns(self.y.drawable())

    def _bands(
        self, panel: layout.Panel, names: list[str], bands: Sequence[pl.DataFrame], key: style.Key
    ) -> list[alt.Chart]:
        limits = [
            panel.thinned(rows.drop_nulls(["ci_low", "ci_high"]), self.x.share())
            .select(self.x.field, "ci_low", "ci_high", series=pl.lit(name))
            .with_columns(*self.x.drawable(), *self.y.drawable("ci_low", "ci_high"))
            for name, rows in zip(names, bands, strict=True)
            if {"ci_low", "ci_high"} <= set(rows.columns) and rows["ci_low"].count()
        ]
        if not limits:
            return []
        chart = alt.Chart(pl.concat(limits)).encode(
            self.x.x(), self.y.y("ci_low"), y2=alt.Y2("ci_high"), color=key.unlisted()
        )
        if self.shows_points:
            return [chart.mark_rule(strokeWidth=1.5, opacity=0.7, clip=True)]
        return [chart.mark_area(opacity=min(0.18, 0.5 / len(limits)), clip=True)]


def _as_text(column: pl.Series) -> pl.Series:
    return pl.Series(
        column.name, [style.as_text(formatting.brief(value)) or say("none") for value in column], pl.String
    )


def padded(
    values: Sequence[float | None], bounds: Sequence[float] = (-float("inf"), float("inf"))
) -> tuple[float, float]:
    """A span a little wider than the finite values, within bounds."""
    finite = [value for value in values if value is not None and abs(value) < float("inf")] or [0.0]
    margin = 0.06 * (max(finite) - min(finite)) or 0.1
    return max(min(finite) - margin, bounds[0]), min(max(finite) + margin, bounds[1])
