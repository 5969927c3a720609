"""Forest plots: an estimate and its interval on each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt
import numpy as np
import polars as pl

from rocframe.formatting import interval_name, with_interval
from rocframe.frames.tidy import AnyFrame
from rocframe.plot import layout, style

_ROW = 28
_NAMED_ROWS = 150
"""More rows than this are drawn close together, and named in their tooltips alone."""


def auc(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.auc` as a forest plot, with a line at chance.

    Args:
        level: The intervals' level, to name in the heading.
    """
    table = layout.Table(result, "auc", ["auc"], ["se", "p_value"])
    scale = Scale("Area under the ROC curve (AUC)", "AUC", guide=0.5, bounds=(0, 1))
    return forest(table, "auc", scale, level)


@dataclass(frozen=True)
class Scale:
    """What the estimates are."""

    title: str
    short_name: str
    guide: float | None
    """Where to draw a line for reference."""
    bounds: tuple[float, float] | None = None


def forest(table: layout.Table, estimate: str, scale: Scale, level: float | None) -> alt.LayerChart:
    rows, total = table.frame, len(table.frame)
    if total > style.MAX_ROWS:
        rows = rows[np.linspace(0, total - 1, style.MAX_ROWS).round().astype(int)]
    has_intervals = {"ci_low", "ci_high"} <= set(rows.columns)
    limits = [rows[name] if has_intervals else pl.Series([None] * len(rows)) for name in ("ci_low", "ci_high")]
    n_models = table.count(["model"])
    names = table.label(rows, [*table.keys, *["model"] * (n_models > 1 or not table.keys)])
    coloured = 1 < n_models <= layout.MAX_LINES and bool(table.keys)
    data = pl.DataFrame(
        {
            "row": layout.distinct(names),
            "series": table.label(rows, ["model"] * coloured),
            estimate: rows[estimate],
            "ci_low": limits[0].cast(pl.Float64),
            "ci_high": limits[1].cast(pl.Float64),
            "figure": [
                with_interval(value, low, high, 3) or "undefined"
                for value, low, high in zip(rows[estimate], *limits, strict=True)
            ],
        }
    )
    columns = {"figure": f"{scale.short_name} ({interval_name(level)})" if has_intervals else scale.short_name}
    if {"n_pos", "n_neg"} <= set(rows.columns):
        data = data.with_columns(counts=pl.Series([f"{m:,} / {n:,}" for m, n in rows.select("n_pos", "n_neg").rows()]))
        columns["counts"] = "Positive / negative"
    is_named = len(data) <= _NAMED_ROWS
    series = data["series"].unique(maintain_order=True).to_list()
    key = style.Key(
        dict(zip(series, style.looks(len(series)), strict=True)), "top" if coloured and not is_named else None
    )
    span = _span([*data[estimate], *data["ci_low"], *data["ci_high"], scale.guide], scale.bounds)
    row_axis = style.axis(None, grid=False, ticks=False, domain=False, labelLimit=0, labelPadding=10, maxExtent=2000)
    base = alt.Chart().encode(
        y=alt.Y(
            "row:N",
            sort=None,
            axis=row_axis if is_named else None,
            scale=alt.Scale(domain=data["row"].to_list()),
        ),
        tooltip=[alt.Tooltip(f"{field}:N", title=title) for field, title in {"row": "Row", **columns}.items()],
    )
    layers = [
        base.mark_rule(strokeWidth=2.5 if is_named else 0.5, clip=True).encode(
            style.x("ci_low", scale.title, span), x2="ci_high:Q", color=key.unlisted()
        ),
        base.mark_point(filled=True, opacity=1, size=110 if is_named else 10).encode(
            style.x(estimate, scale.title, span), **key.points()
        ),
    ]
    if scale.guide is not None:
        guide = alt.Chart(pl.DataFrame({estimate: [scale.guide]})).encode(style.x(estimate, scale.title, span))
        layers.insert(0, guide.mark_rule(color=style.GUIDE, strokeWidth=1.5, strokeDash=[4, 4]))
    if is_named:
        return style.panel(data, layers + _text_columns(base, data, columns), height=_ROW * len(data) + 12)
    shown = f"{len(data):,} evenly spaced rows of {total:,}" if total > len(data) else f"{total:,} rows"
    return style.panel(data, layers, shown, height=600)


def _span(values: Sequence[float | None], bounds: tuple[float, float] | None) -> tuple[float, float]:
    finite = [value for value in values if value is not None and np.isfinite(value)] or [0.0]
    margin = 0.06 * (max(finite) - min(finite)) or 0.1
    low, high = min(finite) - margin, max(finite) + margin
    return (low, high) if bounds is None else (max(low, bounds[0]), min(high, bounds[1]))


def _text_columns(base: alt.Chart, data: pl.DataFrame, headings: dict[str, str]) -> list[alt.Chart]:
    """Columns of figures to the right of the panel."""
    layers, right = [], float(style.PANEL)
    for field, heading in headings.items():
        right += 24 + style.LEGEND_TEXT * max(map(style.text_width, [heading, *data[field]]))
        look = {"align": "right", "fontSize": style.LEGEND_TEXT, "color": style.INK, "x": round(right)}
        layers += [
            base.mark_text(**look).encode(text=f"{field}:N"),  # type: ignore[arg-type]
            alt.Chart(pl.DataFrame({"heading": [heading]}))
            .mark_text(y=-10, fontWeight="bold", **look)  # type: ignore[arg-type]
            .encode(text="heading:N"),
        ]
    return layers
