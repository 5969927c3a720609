"""Decision curves."""

from dataclasses import replace

import altair as alt
import polars as pl

from rocframe.frames.tidy import AnyFrame
from rocframe.language.phrases import chart_words as say
from rocframe.plot import layout, style
from rocframe.plot.lines import Axis, Lines

_OTHER_COLUMNS = ("standardized_net_benefit", "interventions_avoided", "tp_rate", "fp_rate")
_DEFAULTS = {"all": style.Look(style.GUIDE, (6, 3), ""), "none": style.Look("#a0a0a0", (1, 0), "")}


def dca(result: AnyFrame) -> style.Chart:
    """Draw the result of `roc.dca`: a panel for each group, with each model's pointwise band."""
    table = layout.Table(result, "dca", ["strategy", "threshold", "net_benefit"], _OTHER_COLUMNS)
    # A long table has the default strategies once for each model. They are drawn once.
    table.frame = table.frame.with_columns(pl.when(pl.col("strategy") == "model").then("model"))
    table.frame = table.frame.unique(
        pl.selectors.by_name(*table.keys, "model", "strategy", "threshold"), keep="first", maintain_order=True
    ).sort(pl.col("model").is_null(), maintain_order=True)  # the models take the first colours
    return style.arrange([_panel(panel) for panel in layout.panels(table, overlay=False)])


def _panel(panel: layout.Panel) -> alt.LayerChart:
    models = [line for line in panel.lines if line.rows["strategy"][0] == "model"]
    defaults = [
        layout.Line(
            say(f"treat {rows['strategy'][0]}"), _DEFAULTS[rows["strategy"][0]], rows.drop("ci_low", strict=False)
        )
        for line in panel.lines
        for rows in line.rows.filter(pl.col("strategy") != "model").partition_by("strategy")
    ]
    rows = pl.concat(line.rows for line in panel.lines)
    highest = "ci_high" if "ci_high" in rows.columns else "net_benefit"
    least, most, best = rows.select(least=pl.min("threshold"), most=pl.max("threshold"), best=pl.max(highest)).row(0)
    top = 1.08 * max(best or 0, 0.001)
    lines = Lines(
        Axis("threshold", "threshold risk", (0 if least < most / 20 else least, 1 if most > 0.95 else most), "~%"),
        Axis("net_benefit", "net_benefit", (-0.2 * top, top)),
        pl.col("threshold"),
        "top-right",
        width=round(1.25 * style.PANEL),
    )
    return lines.draw(replace(panel, lines=models + defaults))


def dca_range(result: AnyFrame) -> style.Chart:
    """Draw the supported runs in the result of `roc.dca_range`; all runs, if it has no `supported` column."""
    table = layout.Table(result, "dca_range", ["threshold_low", "threshold_high"], ["supported"])
    rows = table.frame.with_columns(pl.Series("\0", table.label(table.frame, [*table.keys, "model"])))
    names = rows["\0"].unique(maintain_order=True).to_list()
    layout.check_count(len(names), layout.MAX_NAMED_ROWS, "rows", [*table.keys, "model"])
    runs = rows.filter("supported") if "supported" in rows.columns else rows
    bars = (
        alt.Chart()
        .mark_rule(strokeWidth=12, color=style.looks(1)[0].colour)
        .encode(
            Axis("threshold_low", "best thresholds", (0, 1), "~%").x(),
            style.row_names(names),
            x2="threshold_high:Q",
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
        runs.select("threshold_low", "threshold_high", row="\0"), [bars, ends], height=style.ROW * len(names) + 12
    )
