"""The forest plot: an estimate and its interval on each row, with its figures beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from rocframe import formatting
from rocframe.language.phrases import chart_words as say
from rocframe.plot import canvas, layout, style
from rocframe.plot.lines import padded


@dataclass(frozen=True)
class Forest:
    estimate: str
    """The column to draw."""
    title: str
    short_name: str
    level: float | None
    guide: float | None = None
    """Where to draw a line for reference."""
    bounds: Sequence[float] = (-np.inf, np.inf)
    p_values: Sequence[str] = ()
    """Further columns to print."""
    shared: pl.DataFrame | None = None
    """The rows of all the panels that share this one's axis."""

    def draw(
        self,
        table: layout.Table,
        rows: pl.DataFrame,
        names: Callable[[pl.DataFrame], list[str]],
        is_overall: pl.Expr | None = None,
        title: str = "",
    ) -> alt.LayerChart:
        total = len(rows)
        if total > style.MAX_ROWS:
            rows = rows[np.linspace(0, total - 1, style.MAX_ROWS).round().astype(int)]
        n_models = rows["model"].n_unique()
        is_coloured = n_models <= layout.MAX_LINES and (1 < n_models < len(rows) or bool(canvas.current().colors))
        limits = [
            rows.get_column(name, default=pl.Series([None] * len(rows))).cast(pl.Float64)
            for name in ("ci_low", "ci_high")
        ]
        ends = pl.selectors.by_name(self.estimate, "ci_low", "ci_high", require_all=False)
        in_view = (rows if self.shared is None else self.shared).select(ends)
        span = padded([*(value for column in in_view for value in column), self.guide], self.bounds)
        headings, texts = self._texts(rows, limits)
        data = pl.DataFrame(
            {
                "row": layout.distinct(names(rows)),
                "series": table.label(rows, ["model"] * is_coloured),
                "estimate": rows[self.estimate].set(rows[self.estimate].is_infinite().fill_null(False), None),
                "ci_low": limits[0].clip(*span),
                "ci_high": limits[1].clip(*span),
                "overall": rows.with_columns(overall=False if is_overall is None else is_overall)["overall"],
                **texts,
            }
        )
        is_named, series = len(data) <= layout.MAX_NAMED_ROWS, data["series"].unique(maintain_order=True).to_list()
        key = style.Key(
            dict(zip(series, style.looks(series), strict=True)), "top" if is_coloured and not is_named else None
        )
        base = alt.Chart().encode(
            style.row_names(data["row"].to_list(), is_named),
            tooltip=[
                alt.Tooltip(f"{name}:N", title=heading) for name, heading in {"row": say("row"), **headings}.items()
            ],
        )
        x, dots = (
            style.x("estimate", self.title, span),
            base.mark_point(filled=True, opacity=1, size=110 if is_named else 10),
        )
        whiskers = base.mark_rule(strokeWidth=2.5 if is_named else 0.5)
        layers = [
            whiskers.encode(style.x("ci_low", self.title, span), x2=alt.X2("ci_high"), color=key.unlisted()),
            dots.encode(x, **key.points()).transform_filter("!datum.overall"),
        ]
        if is_overall is not None:
            diamonds = base.mark_point(
                filled=True, opacity=1, size=330, shape="diamond", stroke=style.INK, strokeWidth=1
            )
            layers.append(diamonds.encode(x, color=key.unlisted()).transform_filter("datum.overall"))
        if self.guide is not None:
            guide = alt.Chart(pl.DataFrame({"estimate": [self.guide]})).encode(x)
            layers.insert(0, guide.mark_rule(color=style.GUIDE, strokeWidth=1.5, strokeDash=[4, 4]))
        if is_named:
            return style.panel(
                data, layers + _text_columns(base, data, headings), title, height=style.ROW * len(data) + 12
            )
        shown = say("some rows", len(data), total) if total > len(data) else say("rows", total)
        return style.panel(data, layers, say("colon").join(filter(None, [title, shown])), height=600)

    def _texts(self, rows: pl.DataFrame, limits: list[pl.Series]) -> tuple[dict[str, str], dict[str, list[str]]]:
        """The headings of the printed columns, and their text."""
        figures = zip(rows[self.estimate], *limits, strict=True)
        headings = {
            "figure": self.short_name + f" ({formatting.interval_name(self.level)})" * ("ci_low" in rows.columns)
        }
        texts = {
            "figure": [
                formatting.with_interval(value, low, high, 3) or say("undefined") for value, low, high in figures
            ]
        }
        if "weight" in rows.columns and rows["weight"].dtype.is_float():
            headings["weight"], texts["weight"] = (
                say("weight"),
                ["" if w is None else f"{w:.1%}" for w in rows["weight"]],
            )
        if {"n_pos", "n_neg"} <= set(rows.columns):
            headings["counts"] = say("timed counts" if "n_censored" in rows.columns else "counts")
            texts["counts"] = ["" if m is None else f"{m:,} / {n:,}" for m, n in rows.select("n_pos", "n_neg").rows()]
        for name in self.p_values:
            if name in rows.columns:
                headings[name], texts[name] = say(name), list(map(formatting.p_value, rows[name]))
        return headings, texts


def _text_columns(base: alt.Chart, data: pl.DataFrame, headings: dict[str, str]) -> list[alt.Chart]:
    """Columns of figures to the right of the panel."""
    layers, right = [], 0.0
    for name, heading in headings.items():
        right += 24 + style.LEGEND_TEXT * max(map(style.text_width, [heading, *data[name]]))
        look = {"align": "right", "fontSize": style.LEGEND_TEXT, "color": style.INK, "x": "width", "dx": round(right)}
        layers += [
            base.mark_text(**look).encode(text=alt.Text(f"{name}:N")),  # type: ignore[arg-type]
            alt.Chart(pl.DataFrame({"heading": [heading]}))
            .mark_text(y=-10, fontWeight="bold", **look)  # type: ignore[arg-type]
            .encode(text=alt.Text("heading:N")),
        ]
    return layers


def without_last_column(chart: Any) -> Any:
    """A forest plot without its rightmost column of figures, or None if it has none."""
    layers = chart.layer if isinstance(chart, alt.LayerChart) else []
    offsets = [each.mark.dx if getattr(getattr(each, "mark", None), "x", None) == "width" else None for each in layers]
    if not (found := [each for each in offsets if isinstance(each, int)]):
        return None
    narrower = chart.copy(deep=False)
    narrower.layer = [each for each, offset in zip(layers, offsets, strict=True) if offset != max(found)]
    return narrower
