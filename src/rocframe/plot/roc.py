"""ROC curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from rocframe import formatting
from rocframe.errors import RocError
from rocframe.frames.tidy import AnyFrame, read_result
from rocframe.language.phrases import chart_words as say
from rocframe.options import as_list, is_number
from rocframe.plot import layout, style
from rocframe.plot.canvas import chart
from rocframe.plot.lines import Axis, Lines, wants_log
from rocframe.plot.panel import Panel, Points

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


@chart
def curve(
    result: AnyFrame,
    *,
    auc: AnyFrame | None = None,
    band: AnyFrame | None = None,
    marks: AnyFrame | None = None,
    members: AnyFrame | None = None,
    zoom: Sequence[float] | None = None,
    level: float | None = None,
    log: bool | None = None,
) -> style.Chart:
    """Draw the result of `roc.curve`: a panel for each group, or one panel for one model's few groups.

    Args:
        auc: The result of `roc.auc` on the same rows, for the legend's AUCs and intervals. Joining it to
            the curve does the same. Without it, the legend gives the area under the points drawn.
        band: The result of `roc.curve_band`, to shade.
        marks: The result of `roc.cutoff` or `roc.metrics`, whose thresholds are marked and labelled.
        members: The result of `roc.curve` with the folds among `by`, to draw faintly beneath their mean.
        zoom: `(max_fpr, min_tpr)`, to show the top left corner alone.
        level: The intervals' level, to name in the legend.
        log: Whether the false positive rate has a logarithmic axis, which shows the low rates that rare outcomes need.
    """
    table = layout.Table(result, "curve", ["fpr", "tpr"], ["threshold", "tp", "fp", *_AUC_COLUMNS])
    areas = None if auc is None else layout.Table(auc, "auc", ["auc"], _AUC_COLUMNS)
    bands = None if band is None else layout.Table(band, "curve_band", ["fpr", "tpr"])
    folds = None if members is None else layout.Table(members, "curve", ["fpr", "tpr"], ["threshold", "tp", "fp"])
    cutoffs, lines, charts = None if marks is None else _cutoffs(marks), _scaled(zoomed(zoom), table, log), []
    for panel in layout.panels(table, overlay=True):
        named, title = _with_areas(panel, areas, level)
        inside = [replace(line, rows=_near(line.rows, lines)) for line in named.lines]
        shaded = [line.rows.clear() if bands is None else bands.matching(line.rows) for line in panel.lines]
        drawn = lines.draw(replace(panel, lines=inside), title, shaded)
        if folds is not None:
            drawn.layer[:0] = [_faint(folds, line, lines) for line in panel.lines]
        if cutoffs is not None:
            _mark(drawn, [replace(line, rows=cutoffs.matching(line.rows)) for line in panel.lines], lines)
        charts.append(drawn)
    return style.arrange(charts)


@chart
def curve_band(result: AnyFrame, *, log: bool | None = None) -> style.Chart:
    """Draw the result of `roc.curve_band`. `log` is as in `curve`."""
    table = layout.Table(result, "curve_band", ["fpr", "tpr"])
    return style.arrange([_scaled(_ROC, table, log).draw(panel) for panel in layout.panels(table, overlay=True)])


@chart
def multiclass_curve(result: AnyFrame, *, log: bool | None = None) -> style.Chart:
    """Draw the result of `roc.multiclass_curve`, with the area under each curve in the legend."""
    table = layout.Table(result, "multiclass_curve", ["label", "fpr", "tpr"], ["threshold"])
    name = pl.when(pl.col("label").is_null()).then(pl.format(say("average", "{}"), "model")).otherwise("label")
    table.frame, lines = table.frame.with_columns(model=name), _scaled(_ROC, table, log)
    return style.arrange([lines.draw(*_with_areas(panel, None, None)) for panel in layout.panels(table, overlay=False)])


@chart
def cutoff(result: AnyFrame, *, log: bool | None = None) -> style.Chart:
    """Draw the result of `roc.cutoff`: each threshold's place in the ROC plane. `log` is as in `curve`."""
    table = _cutoffs(result)
    lines = _scaled(_ROC, table, log)
    return style.arrange([_mark(lines.draw(each), each.lines, lines) for each in layout.panels(table, overlay=True)])


def _scaled(lines: Lines, table: layout.Table, log: bool | None) -> Lines:
    if not wants_log(log):
        return lines
    rate = lines.x.logarithmic(table.frame["fpr"])
    return replace(lines, x=rate, along=rate.share() + pl.col("fpr") + pl.col("tpr"), corner="top-left")


def _faint(folds: layout.Table, line: layout.Line, lines: Lines) -> Any:
    """The curves of which a line is the mean."""
    rows = folds.matching(line.rows).drop_nulls(["fpr", "tpr"])
    curves = rows.partition_by(pl.selectors.by_name(*folds.keys, "model"))[: layout.MAX_PANELS]
    within = layout.Panel("", [line] * max(len(curves), 1))
    points = [
        within.thinned(each, lines.along).select("fpr", "tpr", fold=number) for number, each in enumerate(curves)
    ] or [rows.select("fpr", "tpr", fold=0)]
    faint = alt.Chart(pl.concat(points).with_columns(lines.x.drawable()).with_row_index("step"))
    return faint.mark_line(strokeWidth=0.8, opacity=0.3, color=line.look.colour, clip=True).encode(
        lines.x.x(), lines.y.y(), detail=alt.Detail("fold:N"), order=alt.Order("step:Q")
    )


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


def _mark(drawn: Panel, marked: Sequence[layout.Line], lines: Lines) -> Panel:
    """Add a labelled dot for each cutoff in view."""
    rows = []
    for line in marked:
        points = line.rows.select("threshold", "fpr", "tpr").drop_nulls()
        points = points.filter(pl.col("fpr") <= lines.x.span[1], pl.col("tpr") >= lines.y.span[0])
        for threshold, fpr, tpr in points.rows():
            rates = (formatting.figure(each, 2) for each in (tpr, 1 - fpr))
            rows.append((fpr, tpr, line.look.colour, say("mark", style.as_text(formatting.brief(threshold)), *rates)))
    if not rows:
        return drawn
    points = pl.DataFrame(rows, ["fpr", "tpr", "colour", "label"], orient="row").with_columns(lines.x.drawable())
    base, own_colour = alt.Chart(points.with_columns(middle=0)), alt.Color("colour:N", scale=None)
    dots, labels = (
        base.encode(lines.x.x(), lines.y.y()),
        base.encode(lines.x.x("left"), lines.y.y("middle"), text=alt.Text("label:N")),
    )
    assert isinstance(drawn.data, pl.DataFrame)
    curves = lines.obstacles(drawn.data.partition_by("series") or [drawn.data])
    drawn.layer += [
        dots.mark_rule().encode(x2=alt.X2("left"), y2=alt.Y2("middle"), color=own_colour),
        dots.mark_circle(size=130, opacity=1, stroke="white").encode(
            color=own_colour, tooltip=alt.Tooltip("label:N", title=say("cutoff"))
        ),
        labels.mark_text(align="left", dx=2, fontSize=style.LEGEND_TEXT, stroke="white", strokeWidth=4, aria=False),
        labels.mark_text(align="left", dx=2, fontSize=style.LEGEND_TEXT, color=style.INK),
    ]
    return drawn.fitted_by(_Labels(points.sort("tpr", "fpr", descending=True), lines.x, lines.y, curves))


@dataclass(frozen=True)
class _Labels:
    """Places the cutoffs' labels inside the panel, each as near to its dot as it can be without covering anything."""

    points: pl.DataFrame
    x: Axis
    y: Axis
    curves: Points

    def __call__(self, drawn: Panel, taken: Points) -> Points:
        step, places = 1.3 * style.LEGEND_TEXT / drawn.height, []
        taken = np.hstack([taken, self.curves])
        for x, y, label in self.points.select(self.x.share(), self.y.share(), "label").rows():
            length = (style.text_width(label) * style.LEGEND_TEXT + 4) / drawn.width
            lefts = np.clip(x + np.append(0.04 * np.arange(1, 8), -0.04 - length), 0, max(1 - length, 0))
            middles = np.clip(y - step * np.arange(-10, 16, 0.5), step / 2, 1 - step / 2)
            left, middle = (each.reshape(-1, 1) for each in np.meshgrid(lefts, middles))
            covered = (abs(taken[0] - left - length / 2) < length / 2 + 0.01) & (abs(taken[1] - middle) < 0.6 * step)
            best = np.argmin(covered.sum(axis=1) + np.hypot(left - x, middle - y + step).ravel())
            places.append((left[best, 0], middle[best, 0]))
            across = np.linspace(left[best, 0], left[best, 0] + length, 30)
            taken = np.hstack([taken, *([across, np.full(30, middle[best, 0] + each * step)] for each in (-0.4, 0.4))])
        left, middle = np.array(places).T
        data = self.points.with_columns(left=self.x.at(left), middle=self.y.at(middle))
        for place, layer in enumerate(drawn.layer):
            if isinstance(layer.data, pl.DataFrame) and {"middle", "colour", "label"} <= set(layer.data.columns):
                drawn.layer[place] = layer.properties(data=data)
        return taken
