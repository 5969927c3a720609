"""The decision curve."""

import altair as alt
import polars as pl

from rocframe.frames.tidy import AnyFrame
from rocframe.plot import layout, style

_OTHER_COLUMNS = ("standardized_net_benefit", "interventions_avoided", "tp_rate", "fp_rate")
_DEFAULTS = {
    "all": ("Treat all", style.Look(style.GUIDE, (6, 3), "")),
    "none": ("Treat none", style.Look("#a0a0a0", (1, 0), "")),
}


def dca(result: AnyFrame) -> style.Chart:
    """Draw the result of `roc.dca`: a panel for each group, with each model's pointwise band."""
    table = layout.Table(result, "dca", ["strategy", "threshold", "net_benefit"], _OTHER_COLUMNS)
    # A long table has the default strategies once for each model. They are drawn once.
    table.frame = table.frame.with_columns(pl.when(pl.col("strategy") == "model").then("model"))
    table.frame = table.frame.unique(
        pl.selectors.by_name(*table.keys, "model", "strategy", "threshold"), keep="first", maintain_order=True
    )
    return style.arrange([_panel(panel) for panel in layout.panels(table, overlay=False)])


def _panel(panel: layout.Panel) -> alt.LayerChart:
    models = [line for line in panel.lines if line.rows["strategy"][0] == "model"]
    defaults = [
        layout.Line(*_DEFAULTS[rows["strategy"][0]], rows)
        for line in panel.lines
        for rows in line.rows.filter(pl.col("strategy") != "model").partition_by("strategy")
    ]
    panel = layout.Panel(panel.title, models + defaults)
    names = layout.distinct([line.name or "Model" for line in panel.lines])
    limits = [name for name in ("ci_low", "ci_high") if name in panel.lines[0].rows.columns]
    data = pl.concat(
        panel.thinned(line.rows, pl.col("threshold")).select(
            "strategy", "threshold", "net_benefit", *limits, series=pl.lit(name)
        )
        for name, line in zip(names, panel.lines, strict=True)
    )
    key = style.Key({name: line.look for name, line in zip(names, panel.lines, strict=True)}, "top-right")
    least, most, best = data.select(
        least=pl.min("threshold"),
        most=pl.max("threshold"),
        best=pl.max(limits[-1] if limits else "net_benefit"),
    ).row(0)
    top = 1.08 * max(best or 0, 0.001)
    span = (0 if least < 0.05 else least, 1 if most > 0.95 else most)
    x = style.x("threshold", "Threshold probability", span, format="~%")
    y = style.y("net_benefit", "Net benefit", (-0.2 * top, top))
    tooltip = [
        alt.Tooltip("series:N", title="Strategy"),
        alt.Tooltip("threshold:Q", title="Threshold", format="~%"),
        alt.Tooltip("net_benefit:Q", title="Net benefit", format=".4f"),
        *(alt.Tooltip(f"{name}:Q", title=name, format=".4f") for name in limits),
    ]
    points = alt.Chart().encode(x, y)
    layers = [
        points.mark_line(strokeWidth=2.5, clip=True).encode(**key.lines()),
        points.mark_circle(opacity=int(least == most), size=120, clip=True, aria=False).encode(
            tooltip=tooltip, color=key.unlisted()
        ),
    ]
    if len(limits) == 2:
        band = points.mark_area(opacity=min(0.18, 0.5 / max(len(models), 1)), clip=True)
        band = band.encode(y=style.y("ci_low", "Net benefit", (-0.2 * top, top)), y2="ci_high:Q", color=key.unlisted())
        layers.insert(0, band.transform_filter(alt.datum.strategy == "model"))
    return style.panel(data, layers, panel.title, width=round(1.25 * style.PANEL))
