"""The ROC curve."""

import altair as alt
import numpy as np
import polars as pl

from rocframe.formatting import interval_name, with_interval
from rocframe.frames.tidy import AnyFrame
from rocframe.plot import layout, style

_AUC_COLUMNS = ("auc", "se", "p_value")


def curve(result: AnyFrame, *, auc: AnyFrame | None = None, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.curve`: a panel for each group, or one panel for one model's few groups.

    Args:
        auc: The result of `roc.auc` on the same rows, for the legend's AUCs and intervals. Joining it to
            the curve does the same. Without it, the legend gives the area under the points drawn.
        level: The intervals' level, to name in the legend.
    """
    table = layout.Table(result, "curve", ["threshold", "fpr", "tpr"], ["tp", "fp", *_AUC_COLUMNS])
    areas = None if auc is None else layout.Table(auc, "auc", ["auc"], _AUC_COLUMNS)
    return style.arrange([_panel(panel, areas, level) for panel in layout.panels(table, overlay=True)])


def _panel(panel: layout.Panel, areas: layout.Table | None, level: float | None) -> alt.LayerChart:
    series, tables = {}, []
    figures = [_area(line.rows, areas) for line in panel.lines]
    for line, figure in zip(panel.lines, figures, strict=True):
        rows = line.rows.drop_nulls(["fpr", "tpr"])
        area = with_interval(*figure, 3) if len(rows) else "undefined"
        label = ": ".join(filter(None, [line.name, area]))
        series[label] = line.look
        points = panel.thinned(rows, (pl.col("fpr") + pl.col("tpr")) / 2)
        tables.append(points.select("fpr", "tpr", threshold=threshold_text(points), series=pl.lit(label)))
    has_intervals = any(low is not None for _, low, _ in figures)
    has_areas = any(area is not None for area, _, _ in figures)
    title = f"AUC ({interval_name(level)})" if has_intervals else "AUC" if has_areas else None
    key = style.Key(series, "bottom-right", title)
    x = style.x("fpr", "False positive rate (1 - specificity)", (0, 1))
    y = style.y("tpr", "True positive rate (sensitivity)", (0, 1))
    chance = alt.Chart(pl.DataFrame({"fpr": [0.0, 1.0], "tpr": [0.0, 1.0]})).encode(x, y)
    base = alt.Chart().encode(x, y)
    tooltip = [
        alt.Tooltip("series:N", title="Curve"),
        alt.Tooltip("threshold:N", title="Threshold"),
        alt.Tooltip("tpr:Q", title="Sensitivity", format=".3f"),
        alt.Tooltip("fpr:Q", title="False positive rate", format=".3f"),
    ]
    return style.panel(
        pl.concat(tables).with_row_index("step"),
        [
            chance.mark_line(color=style.GUIDE, strokeWidth=1.2, strokeDash=[4, 4]),
            base.mark_line(strokeWidth=2.5, strokeJoin="round").encode(order="step:Q", **key.lines()),
            base.mark_circle(opacity=0, size=120, aria=False).encode(tooltip=tooltip),
        ],
        panel.title,
    )


def threshold_text(points: pl.DataFrame) -> pl.Series:
    words = [
        "none positive" if value is None else f"{value:.6g}" if isinstance(value, float) else style.as_text(str(value))
        for value in points["threshold"]
    ]
    return pl.Series(words, dtype=pl.String)


def _area(rows: pl.DataFrame, areas: layout.Table | None) -> tuple[float | None, float | None, float | None]:
    """A line's AUC and limits: those given, else the area under a whole curve."""
    given = rows if areas is None else areas.matching(rows)
    if "auc" in given.columns and len(given):
        row = given.row(0, named=True)
        return row["auc"], row.get("ci_low"), row.get("ci_high")
    fpr, tpr = rows.select("fpr", "tpr").drop_nulls().sort("fpr", "tpr").to_numpy().T
    is_whole = len(fpr) > 1 and fpr[0] + tpr[0] == 0 and fpr[-1] + tpr[-1] == 2
    return float(np.trapezoid(tpr, fpr)) if is_whole else None, None, None
