"""The line chart that ROC, precision-recall, gains, calibration and decision curves all are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from rocframe import formatting
from rocframe.language.phrases import chart_words as say
from rocframe.plot import layout, style


@dataclass(frozen=True)
class Axis:
    field: str
    title: str
    """The code of its words."""
    span: Sequence[float]
    format: str = "~f"

    def x(self, field: str | None = None) -> alt.X:
        return style.x(field or self.field, say(self.title), self.span, format=self.format)

    def y(self, field: str | None = None) -> alt.Y:
        return style.y(field or self.field, say(self.title), self.span, format=self.format)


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
    ) -> alt.LayerChart:
        """A line's band is in its own rows, unless `bands` has it."""
        names = layout.distinct([line.name or say("model") for line in panel.lines])
        points = [panel.thinned(line.rows.drop_nulls([self.x.field, self.y.field]), self.along) for line in panel.lines]
        extras = [name for name in self.tooltips if name in points[0].columns]
        data = pl.concat(
            rows.select(self.x.field, self.y.field, *(_as_text(rows[extra]) for extra in extras), series=pl.lit(name))
            for name, rows in zip(names, points, strict=True)
        )
        key = style.Key(
            {name: line.look for name, line in zip(names, panel.lines, strict=True)},
            self._place(data, names, legend_title),
            legend_title,
        )
        tooltip = [
            alt.Tooltip("series:N", title=say("line")),
            *(alt.Tooltip(f"{name}:N", title=say(name)) for name in extras),
            *(alt.Tooltip(f"{axis.field}:Q", title=say(axis.title), format=".4~f") for axis in (self.x, self.y)),
        ]
        base, is_dotted = alt.Chart().encode(self.x.x(), self.y.y()), self.shows_points or max(map(len, points)) == 1
        clips = any(not data[axis.field].is_between(axis.span[0], axis.span[1]).all() for axis in (self.x, self.y))
        line = base.mark_line(strokeWidth=2.5, strokeJoin="round", interpolate=self.interpolate, clip=clips)
        dots = base.mark_circle(opacity=int(is_dotted), size=60 if is_dotted else 120, clip=clips, aria=False)
        layers = [line.encode(order="step:Q", **key.lines()), dots.encode(tooltip=tooltip, color=key.unlisted())]
        if self.guide:
            ends = pl.DataFrame(self.guide, {self.x.field: float, self.y.field: float}, orient="row")
            guide = alt.Chart(ends).mark_line(color=style.GUIDE, strokeWidth=1.2, strokeDash=[4, 4], clip=True)
            layers.insert(0, guide.encode(self.x.x(), self.y.y()))
        layers[:0] = self._bands(panel, names, points if bands is None else bands, key)
        return style.panel(data.with_row_index("step"), layers, panel.title, width=self.width)

    def _place(self, data: pl.DataFrame, names: list[str], title: str | None) -> str:
        """The legend's corner; or beside the panel, if there it would cover a line or most of the panel."""
        if "-" not in self.corner:
            return self.corner
        (width, height), (side, end) = style.legend_size(names, title), self.corner.split("-")
        x, y = ((pl.col(axis.field) - axis.span[0]) / (axis.span[1] - axis.span[0]) for axis in (self.x, self.y))
        covers = (1 - x if end == "right" else x).is_between(0.02, width / self.width) & (
            1 - y if side == "top" else y
        ).is_between(0.02, height / style.PANEL)
        is_large = width > 0.85 * self.width or height > 0.45 * style.PANEL
        return "right" if is_large or data.select(covers.any()).item() else self.corner

    def _bands(
        self, panel: layout.Panel, names: list[str], bands: Sequence[pl.DataFrame], key: style.Key
    ) -> list[alt.Chart]:
        limits = [
            panel.thinned(rows.drop_nulls(["ci_low", "ci_high"]), pl.col(self.x.field)).select(
                self.x.field, "ci_low", "ci_high", series=pl.lit(name)
            )
            for name, rows in zip(names, bands, strict=True)
            if {"ci_low", "ci_high"} <= set(rows.columns) and rows["ci_low"].count()
        ]
        if not limits:
            return []
        chart = alt.Chart(pl.concat(limits)).encode(
            self.x.x(), self.y.y("ci_low"), y2="ci_high:Q", color=key.unlisted()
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
