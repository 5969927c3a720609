"""ROC curves."""

from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import numpy as np
import polars as pl

from rocframe import formatting
from rocframe.errors import RocError
from rocframe.frames.tidy import AnyFrame, read_result
from rocframe.language.phrases import chart_words as say
from rocframe.options import as_list, is_number
from rocframe.plot import layout, style
from rocframe.plot.lines import Axis, Lines

_AUC_COLUMNS = ("auc", "se", "p_value")
_CUTOFF_COLUMNS = ("ppv", "npv", "tp", "fp", "fn", "tn", "n_optimal", "threshold_low", "threshold_high")
_ROC = Lines(
    Axis("fpr", "fpr", (0, 1)),
    Axis("tpr", "tpr", (0, 1)),
    pl.col("fpr") + pl.col("tpr"),
    "bottom-right",
    guide=[(0, 0), (1, 1)],
    tooltips=["threshold"],
)


def curve(
    result: AnyFrame,
    *,
    auc: AnyFrame | None = None,
    band: AnyFrame | None = None,
    marks: AnyFrame | None = None,
    zoom: Sequence[float] | None = None,
    level: float | None = None,
) -> style.Chart:
    """Draw the result of `roc.curve`: a panel for each group, or one panel for one model's few groups.

    Args:
        auc: The result of `roc.auc` on the same rows, for the legend's AUCs and intervals. Joining it to
            the curve does the same. Without it, the legend gives the area under the points drawn.
        band: The result of `roc.curve_band`, to shade.
        marks: The result of `roc.cutoff` or `roc.metrics`, whose thresholds are marked and labelled.
        zoom: `(max_fpr, min_tpr)`, to show the top left corner alone.
        level: The intervals' level, to name in the legend.
    """
    table = layout.Table(result, "curve", ["fpr", "tpr"], ["threshold", "tp", "fp", *_AUC_COLUMNS])
    areas = None if auc is None else layout.Table(auc, "auc", ["auc"], _AUC_COLUMNS)
    bands = None if band is None else layout.Table(band, "curve_band", ["fpr", "tpr"])
    cutoffs, lines, charts = None if marks is None else _cutoffs(marks), zoomed(zoom), []
    for panel in layout.panels(table, overlay=True):
        named, title = _with_areas(panel, areas, level)
        inside = [replace(line, rows=_near(line.rows, lines)) for line in named.lines]
        shaded = [line.rows.clear() if bands is None else bands.matching(line.rows) for line in panel.lines]
        chart = lines.draw(replace(panel, lines=inside), title, shaded)
        if cutoffs is not None:
            chart.layer += _marks([replace(line, rows=cutoffs.matching(line.rows)) for line in panel.lines], lines)
        charts.append(chart)
    return style.arrange(charts)


def curve_band(result: AnyFrame) -> style.Chart:
    """Draw the result of `roc.curve_band`."""
    table = layout.Table(result, "curve_band", ["fpr", "tpr"])
    return style.arrange([_ROC.draw(panel) for panel in layout.panels(table, overlay=True)])


def multiclass_curve(result: AnyFrame) -> style.Chart:
    """Draw the result of `roc.multiclass_curve`, with the area under each curve in the legend."""
    table = layout.Table(result, "multiclass_curve", ["label", "fpr", "tpr"], ["threshold"])
    name = pl.when(pl.col("label").is_null()).then(pl.format(say("average", "{}"), "model")).otherwise("label")
    table.frame = table.frame.with_columns(model=name)
    return style.arrange([_ROC.draw(*_with_areas(panel, None, None)) for panel in layout.panels(table, overlay=False)])


def cutoff(result: AnyFrame) -> style.Chart:
    """Draw the result of `roc.cutoff`: each threshold's place in the ROC plane."""
    charts = []
    for panel in layout.panels(_cutoffs(result), overlay=True):
        charts.append(_ROC.draw(panel))
        charts[-1].layer += _marks(panel.lines, _ROC)
    return style.arrange(charts)


def zoomed(zoom: Sequence[float] | None) -> Lines:
    if zoom is None:
        return _ROC
    ends = as_list(zoom)
    if not (len(ends) == 2 and all(map(is_number, ends)) and 0 < ends[0] <= 1 and 0 <= ends[1] < 1):
        raise RocError(f"zoom={zoom!r} must be (max_fpr, min_tpr), two rates such as (0.2, 0.5).")
    return replace(_ROC, x=replace(_ROC.x, span=(0, ends[0])), y=replace(_ROC.y, span=(ends[1], 1)))


def _near(rows: pl.DataFrame, lines: Lines) -> pl.DataFrame:
    """The points in view, and the one on either side to which the line runs."""
    if lines is _ROC:
        return rows
    rows = rows.sort("fpr", "tpr")
    return rows.filter(
        (pl.col("fpr").shift(1).fill_null(0) <= lines.x.span[1])
        & (pl.col("tpr").shift(-1).fill_null(1) >= lines.y.span[0])
    )


def _with_areas(
    panel: layout.Panel, areas: layout.Table | None, level: float | None
) -> tuple[layout.Panel, str | None]:
    """The lines with their AUCs in their names, and the legend's title."""
    figures = [_area(line.rows, areas) for line in panel.lines]
    texts = [
        formatting.with_interval(*figure, 3) if len(line.rows.drop_nulls(["fpr", "tpr"])) else say("undefined")
        for line, figure in zip(panel.lines, figures, strict=True)
    ]
    if any(low is not None for _, low, _ in figures):
        return panel.annotated(texts), f"AUC ({formatting.interval_name(level)})"
    return panel.annotated(texts), "AUC" if any(area is not None for area, _, _ in figures) else None


def _area(rows: pl.DataFrame, areas: layout.Table | None) -> tuple[float | None, float | None, float | None]:
    """A line's AUC and limits: those given, else the area under a whole curve."""
    given = rows if areas is None else areas.matching(rows)
    if "auc" in given.columns and len(given):
        row = given.row(0, named=True)
        return row["auc"], row.get("ci_low"), row.get("ci_high")
    fpr, tpr = rows.select("fpr", "tpr").drop_nulls().sort("fpr", "tpr").to_numpy().T
    is_whole = len(fpr) > 1 and fpr[0] + tpr[0] == 0 and fpr[-1] + tpr[-1] == 2
    return float(np.trapezoid(tpr, fpr)) if is_whole else None, None, None


def _cutoffs(result: AnyFrame) -> layout.Table:
    frame = read_result(result, "roc.cutoff", ["threshold"])
    if "metric" in frame.columns:
        sensitivity, specificity = (frame.filter(metric=name) for name in ("sensitivity", "specificity"))
        frame = sensitivity.drop("metric", "ci_low", "ci_high", strict=False).rename({"estimate": "sensitivity"})
        frame = frame.with_columns(specificity=specificity["estimate"])
    table = layout.Table(frame, "cutoff", ["threshold", "sensitivity", "specificity"], _CUTOFF_COLUMNS)
    if frame["threshold"].dtype == pl.Float32:  # so that 0.7 reads 0.7
        table.frame = table.frame.with_columns(pl.col("threshold").cast(pl.String).cast(pl.Float64))
    table.frame = table.frame.with_columns(fpr=1 - pl.col("specificity"), tpr="sensitivity")
    return table


def _marks(marked: Sequence[layout.Line], lines: Lines) -> list[alt.Chart]:
    """Dots, with labels that step down so that none covers another."""
    (_, right), (bottom, _) = lines.x.span, lines.y.span
    points = sorted(
        (
            (
                tpr,
                fpr,
                line.look.colour,
                say("mark", style.as_text(formatting.brief(threshold)), tpr, 1 - fpr),
            )
            for line in marked
            for threshold, fpr, tpr in line.rows.select("threshold", "fpr", "tpr").drop_nulls().rows()
            if fpr <= right and tpr >= bottom
        ),
        reverse=True,
    )
    if not points:
        return []
    step, height, rows = 1.3 * style.LEGEND_TEXT / style.PANEL * (1 - bottom), 2.0, []
    for tpr, fpr, colour, label in points:
        height = min(tpr - step, height - step)
        room = right * (1 - (style.text_width(label) * style.LEGEND_TEXT + 4) / style.PANEL)
        rows.append((fpr, tpr, min(fpr + 0.05 * right, room), max(height, bottom + step / 2), colour, label))
    chart = alt.Chart(pl.DataFrame(rows, ["fpr", "tpr", "left", "middle", "colour", "label"], orient="row"))
    dots, own_colour = chart.encode(lines.x.x(), lines.y.y()), alt.Color("colour:N", scale=None)
    labels = chart.encode(lines.x.x("left"), lines.y.y("middle"), text="label:N")
    return [
        dots.mark_rule().encode(x2="left:Q", y2="middle:Q", color=own_colour),
        dots.mark_circle(size=130, opacity=1, stroke="white").encode(
            color=own_colour, tooltip=alt.Tooltip("label:N", title=say("cutoff"))
        ),
        labels.mark_text(align="left", dx=2, fontSize=style.LEGEND_TEXT, stroke="white", strokeWidth=4, aria=False),
        labels.mark_text(align="left", dx=2, fontSize=style.LEGEND_TEXT, color=style.INK),
    ]
