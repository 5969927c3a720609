"""Decision curves."""

from dataclasses import replace

import altair as alt
import polars as pl

from rocframe.frames.tidy import AnyFrame
from rocframe.language.phrases import chart_words as say
from rocframe.plot import defaults, layout, style
from rocframe.plot.canvas import chart
from rocframe.plot.lines import Axis, Lines, wants_log

_OTHER_COLUMNS = ("standardized_net_benefit", "interventions_avoided", "tp_rate", "fp_rate")
_DEFAULTS = {"all": style.Look("#8c8c8c", (1, 0), ""), "none": style.Look(style.GUIDE, (1, 4), "")}
_NEGLIGIBLE = 0.06
"""The share of the greatest net benefit below which a curve has all but ended."""


@chart
def dca(result: AnyFrame, *, log: bool | None = None) -> style.Chart:
    """Draw the result of `roc.dca`: a panel for each group, with each model's pointwise band.

    Where the thresholds run up to 0.99, as by default, the axis ends a little after the models' benefit does.

    Args:
        log: Whether the thresholds have a logarithmic axis. By default they do if they span two powers of ten and
            the outcome's prevalence is under 1%.
    """
    table = layout.Table(result, "dca", ["strategy", "threshold", "net_benefit"], _OTHER_COLUMNS)
    # A long table has the default strategies once for each model. They are drawn once.
    table.frame = table.frame.with_columns(pl.when(pl.col("strategy") == "model").then("model"))
    table.frame = table.frame.unique(
        pl.selectors.by_name(*table.keys, "model", "strategy", "threshold"), keep="first", maintain_order=True
    ).sort(pl.col("model").is_null(), maintain_order=True)  # the models take the first colours
    return style.arrange([_panel(panel, log) for panel in layout.panels(table, overlay=False)])


def _panel(panel: layout.Panel, log: bool | None) -> alt.LayerChart:
    models = [line for line in panel.lines if line.rows["strategy"][0] == "model"]
    others = [
        layout.Line(
            say(f"treat {rows['strategy'][0]}"), _DEFAULTS[rows["strategy"][0]], rows.drop("ci_low", strict=False)
        )
        for line in panel.lines
        for rows in line.rows.filter(pl.col("strategy") != "model").partition_by("strategy")
    ]
    rows = pl.concat(line.rows for line in panel.lines)
    highest = "ci_high" if "ci_high" in rows.columns else "net_benefit"
    least, most, best = rows.select(least=pl.min("threshold"), most=pl.max("threshold"), best=pl.max(highest)).row(0)
    top = 1.08 * (best if best and best > 0 else 0.001)
    useful = rows.filter(pl.col("net_benefit") > _NEGLIGIBLE * top)["threshold"].max()
    is_log = wants_log(log, top < 1.3 * defaults.RARE and least < min(most / 100, top))
    if most >= 0.99 and isinstance(useful, float):
        most = min(most, max(useful, least, 1e-6) * (3 if is_log else 1.3))
    risk = Axis("threshold", "threshold risk", (0 if least < most / 20 else least, 1 if most > 0.95 else most), "~%")
    lines = Lines(
        risk.logarithmic(rows["threshold"]) if is_log else risk,
        Axis("net_benefit", "net_benefit", (-0.2 * top, top)),
        pl.col("threshold"),
        "top-right",
        width=round(1.25 * style.PANEL),
    )
    # Far below the axis, a line would be too long for a renderer to dash.
    near = (pl.col("threshold").shift().fill_null(0) <= most) & pl.any_horizontal(
        pl.col("net_benefit").shift(step).fill_null(0) > -top for step in (-1, 0, 1)
    )
    panel = replace(panel, lines=models + others)
    return lines.draw(panel.with_rows([line.rows.sort("threshold").filter(near) for line in panel.lines]))


@chart
def dca_range(result: AnyFrame, *, log: bool | None = None) -> style.Chart:
    """Draw the supported runs in the result of `roc.dca_range`; all runs, if it has no `supported` column."""
    table = layout.Table(result, "dca_range", ["threshold_low", "threshold_high"], ["supported"])
    rows = table.frame.with_columns(pl.Series("\0", table.label(table.frame, [*table.keys, "model"])))
    names = rows["\0"].unique(maintain_order=True).to_list()
    layout.check_count(len(names), layout.MAX_NAMED_ROWS, "rows", [*table.keys, "model"])
    runs = rows.filter("supported") if "supported" in rows.columns else rows
    risk = Axis("threshold_low", "best thresholds", (0, 1), "~%")
    risk = risk.logarithmic(0.7 * runs["threshold_low"]) if wants_log(log) else risk
    bars = (
        alt.Chart()
        .mark_rule(strokeWidth=12, color=style.looks(1)[0].colour)
        .encode(
            risk.x(),
            style.row_names(names),
            x2=alt.X2("threshold_high"),
            tooltip=[
                alt.Tooltip(f"threshold_{end}:Q", title=say(title), format="~%")
                for end, title in (("low", "from"), ("high", "to"))
            ],
        )
    )
    ends = bars.mark_tick(size=12, thickness=2, opacity=1, color=style.looks(1)[0].colour).encode(
        x2=alt.Undefined
    )  # a run of one
    return style.panel(
        runs.select("threshold_low", "threshold_high", row="\0").with_columns(risk.drawable()),
        [bars, ends],
        height=style.ROW * len(names) + 12,
    )
