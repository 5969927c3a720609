"""Periods along the horizontal axis, and estimates over time."""

import json
from dataclasses import dataclass
from typing import Any

import altair as alt
import polars as pl

from rocframe import formatting
from rocframe.errors import RocError
from rocframe.frames.keys import as_texts
from rocframe.frames.periods import parse_dates
from rocframe.language.phrases import chart_words as say
from rocframe.plot import canvas, layout, style
from rocframe.plot.forest import Forest
from rocframe.plot.lines import padded

_DAY = 86_400_000
_WIDTH, _HEIGHT = 520, 280


@dataclass(frozen=True)
class PeriodAxis:
    """The horizontal axis. It is one of time if the periods are dates, and otherwise has them in their rows' order."""

    name: str
    places: dict[str, float]
    """By each period's text, in milliseconds or in steps."""
    is_time: bool

    @staticmethod
    def of(table: layout.Table, before: str) -> "PeriodAxis":
        """It takes the key of the periods out of the table's keys."""
        leading = [key for key in table.keys if table.frame.columns.index(key) < table.frame.columns.index(before)]
        if not leading:
            raise RocError(
                f"The frame lacks the column of periods. Keep it just before {before!r}, as the verb gives it."
            )
        table.keys.remove(name := leading[-1])
        return PeriodAxis._of_column(table.frame.get_column(name))

    @staticmethod
    def among(table: layout.Table) -> "PeriodAxis | None":
        """The first of the table's keys that holds several dates, if any. It is then taken out of the keys."""
        for key in map(table.frame.get_column, table.keys):
            if not key.dtype.is_numeric() and (axis := PeriodAxis._of_column(key)).is_time and len(axis.places) > 1:
                table.keys.remove(key.name)
                return axis
        return None

    @staticmethod
    def _of_column(column: pl.Series) -> "PeriodAxis":
        name, texts = column.name, list(dict.fromkeys(_texts(column)))
        moments = parse_dates(pl.Series(texts, dtype=pl.String)).dt.epoch("ms")
        is_time = not column.dtype.is_numeric() and moments.null_count() == 0 and moments.is_unique().all()
        is_time &= not any(map(str.isdigit, texts))  # they may be codes
        return PeriodAxis(name, dict(zip(texts, moments if is_time else range(len(texts)), strict=True)), is_time)

    @property
    def step(self) -> float:
        least = pl.Series(sorted(self.places.values())).diff().min()
        return float(least or (30 * _DAY if self.is_time else 1))  # type: ignore[arg-type]

    def columns(self, rows: pl.DataFrame) -> dict[str, pl.Series]:
        texts = _texts(rows[self.name])
        return {
            "period": pl.Series(texts, dtype=pl.String),
            "at": pl.Series([float(self.places[each]) for each in texts], dtype=pl.Float64),
        }

    def x(self, field: str, width: float, **changes: Any) -> alt.X:
        places, title = sorted(self.places.values()), style.as_text(self.name).replace('"', "”")
        span = [places[0] - self.step / 2, places[-1] + self.step / 2]
        form = (
            "%Y"
            if self.step >= 365 * _DAY
            else "%Y-%m"
            if self.step >= 28 * _DAY
            else "%Y-%m-%d" + " %H:%M" * (self.step < _DAY)
        )
        longest = 0.6 * (len(form) + 2) if self.is_time else max(map(style.text_width, self.places))
        ticks = places[:: -(-len(places) // max(int(width / (style.AXIS_TEXT * longest + 24)), 1))]
        if self.is_time:
            axis = style.axis(title, values=ticks, format=form, **changes)
            return alt.X(f"{field}:T", axis=axis, scale=alt.Scale(type="utc", domain=span))
        names = json.dumps(list(self.places))
        return style.x(field, title, span, values=ticks, labelExpr=f"{names}[datum.value]", **changes)


def _texts(periods: pl.Series) -> list[str]:
    return [
        say("missing") if each is None else style.as_text(each.removesuffix(" 00:00:00")) for each in as_texts(periods)
    ]


def over_time(panel: layout.Panel, periods: PeriodAxis, forest: Forest) -> style.Chart:
    """What a forest plot would show, as a line with a band for each of the panel's series."""
    names, parts = layout.distinct([line.name or say("model") for line in panel.lines]), []
    for name, line in zip(names, panel.lines, strict=True):
        rows = line.rows.filter(pl.col(forest.estimate).cast(float).is_finite())
        ends = (rows.get_column(each, default=pl.Series([None] * len(rows))) for each in ("ci_low", "ci_high"))
        figures = pl.DataFrame(dict(zip(("estimate", "low", "high"), (rows[forest.estimate], *ends), strict=True)))
        texts = pl.Series(
            [formatting.with_interval(value, low, high, 3) for value, low, high in figures.rows()], dtype=pl.String
        )
        figures = figures.cast(pl.Float64).with_columns(**periods.columns(rows), figure=texts, series=pl.lit(name))
        parts.append(panel.thinned(figures, pl.col("at")))
    data = pl.concat(parts)
    span = padded([*data["estimate"], *data["low"], *data["high"]], forest.bounds)
    key = style.Key({name: line.look for name, line in zip(names, panel.lines, strict=True)}, "top")
    tips = {"period": say("period"), "series": say("line"), "figure": forest.short_name}
    base = alt.Chart().encode(periods.x("at", canvas.current().width or _WIDTH))
    y = style.y("estimate", forest.short_name, span)
    layers = [
        base.mark_area(opacity=min(0.18, 0.5 / len(names)), clip=True).encode(
            style.y("low", forest.short_name, span), y2=alt.Y2("high"), color=key.unlisted()
        ),
        base.mark_line(strokeWidth=2.5).encode(y, **key.lines()),
        base.mark_circle(opacity=int(len(periods.places) <= 60), size=50).encode(
            y, color=key.unlisted(), tooltip=[alt.Tooltip(f"{field}:N", title=title) for field, title in tips.items()]
        ),
    ]
    return style.panel(data, layers, panel.title, width=_WIDTH, height=_HEIGHT)
