"""Precision-recall curves and gains."""

from dataclasses import replace

import polars as pl

from rocframe import formatting
from rocframe.frames.tidy import AnyFrame
from rocframe.language.phrases import chart_words as say
from rocframe.plot import layout, style
from rocframe.plot.canvas import chart
from rocframe.plot.lines import Axis, Lines, wants_log


@chart
def pr_curve(
    result: AnyFrame, *, average_precision: AnyFrame | None = None, level: float | None = None, log: bool | None = None
) -> style.Chart:
    """Draw the result of `roc.pr_curve` in steps, with a line at the prevalence.

    Args:
        average_precision: The result of that verb, for the legend. Otherwise it gives the area under the steps.
        level: The intervals' level, to name in the legend.
        log: Whether precision has a logarithmic axis.
    """
    given = (
        None
        if average_precision is None
        else layout.Table(average_precision, "average_precision", ["average_precision"])
    )
    table = layout.Table(result, "pr_curve", ["recall", "precision"], ["threshold"])
    charts = []
    for panel in layout.panels(table, overlay=True):
        curves = [
            line.rows.drop_nulls("recall").sort("recall", "precision", descending=[False, True]) for line in panel.lines
        ]
        whole = [rows for rows in curves if len(rows) and rows["recall"][-1] == 1]
        area = (pl.col("recall").diff().fill_null(pl.col("recall")) * pl.col("precision")).sum()
        areas = [
            formatting.figure(rows.select(area).item(), 3) if any(rows is each for each in whole) else ""
            for rows in curves
        ]
        title = say("average_precision") if whole else None
        # A mean curve, which has no thresholds, ends before everyone is flagged.
        rates = [
            rows["precision"][-1] for rows in whole if "threshold" not in rows.columns or rows["threshold"].count()
        ]
        if given is not None:
            rows = [given.matching(line.rows).row(0, named=True) for line in panel.lines]
            rates = [row.get("prevalence") for row in rows]
            areas = [
                formatting.with_interval(row["average_precision"], row.get("ci_low"), row.get("ci_high"), 3)
                for row in rows
            ]
            title = say("average_precision") + f" ({formatting.interval_name(level)})" * ("ci_low" in rows[0])
        prevalences = {f"{each:.1e}": each for each in rates if each is not None}
        precision = Axis("precision", "precision", (0, 1))
        lines = Lines(
            Axis("recall", "recall", (0, 1)),
            precision.logarithmic(0.7 * table.frame["precision"]) if wants_log(log) else precision,
            pl.col("recall") + pl.col("precision").diff().abs().fill_null(0).cum_sum() / 4,
            "top-right" if max(areas) < "0.6" else "bottom-left",
            guide=[(x, each) for each in prevalences.values() for x in (0, 1)] if len(prevalences) == 1 else (),
            tooltips=["threshold"],
            interpolate="step-before",
        )
        started = [pl.concat([rows.head(1).with_columns(recall=0.0), rows]) for rows in curves]
        charts.append(lines.draw(panel.with_rows(started).annotated(areas), title))
    return style.arrange(charts)


@chart
def gains(result: AnyFrame, *, log: bool | None = None) -> style.Chart:
    """Draw the result of `roc.gains`: the share of the positives found against the share of rows taken.

    Args:
        log: Whether the share of rows has a logarithmic axis.
    """
    others = ["score_min", "score_max", "n", "rate", "lift", "ks"]
    table = layout.Table(result, "gains", ["bin", "share", "captured"], others)
    taken = Axis("taken", "taken", (0, 1), "~%")
    taken = taken.logarithmic(0.7 * table.frame["share"]) if wants_log(log) else taken
    lines = Lines(
        taken,
        Axis("captured", "captured", (0, 1), "~%"),
        pl.col("taken"),
        "bottom-right",
        guide=[(0, 0), (1, 1)],
        tooltips=["bin", "lift"],
    )

    def cumulative(rows: pl.DataFrame) -> pl.DataFrame:
        origin = pl.DataFrame({"taken": [0.0], "captured": [0.0]})
        return pl.concat(
            [
                origin.clear() if taken.is_log else origin,
                rows.sort("bin").with_columns(taken=pl.col("share").cum_sum().clip(0, 1)),
            ],
            how="diagonal",
        )

    panels = layout.panels(table, overlay=True)
    return style.arrange(
        [
            replace(lines, shows_points=len(each.lines[0].rows) <= 20).draw(
                each.with_rows([cumulative(line.rows) for line in each.lines])
            )
            for each in panels
        ]
    )
