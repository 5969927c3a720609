"""Charts of where a model fails: gaps between groups, and slices."""

from dataclasses import replace

import altair as alt
import polars as pl

from rocframe.frames.tidy import AnyFrame
from rocframe.language.phrases import chart_words as say
from rocframe.language.phrases import heading
from rocframe.plot import layout, style
from rocframe.plot.canvas import chart
from rocframe.plot.forest import Forest
from rocframe.plot.lines import Axis, padded


def each_line(table: layout.Table) -> list[tuple[str, pl.DataFrame]]:
    """The title and rows of each group and model."""
    keys = [*(key for key in table.keys if key != "metric"), "model"]
    lines = [line.rows for panel in layout.panels(table, overlay=False) for line in panel.lines]
    layout.check_count(len(lines), layout.MAX_PANELS, "panels", keys)
    return [(table.label(rows.head(1), keys)[0], rows) for rows in lines]


@chart
def fairness(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the gaps in the result of `roc.fairness` with their intervals, and name the levels at their two ends."""
    table = layout.Table(result, "fairness", ["variable", "criterion", "gap"], ["level_lowest", "level_highest"])

    def names(rows: pl.DataFrame) -> list[str]:
        return [
            style.as_text(
                str(row["variable"])
                + say("colon")
                + heading(row["criterion"])
                + (
                    say("between", row["level_highest"], row["level_lowest"])
                    if row.get("level_lowest") and "level_highest" in row
                    else ""
                )
            )
            for row in rows.iter_rows(named=True)
        ]

    forest = Forest("gap", say("largest gap"), say("gap"), level, 0, (-0.01, 1), ["p_value", "p_adjusted"], table.frame)
    forests = [
        forest.draw(table, rows.drop("n_pos", strict=False), names, None, title) for title, rows in each_line(table)
    ]
    return style.arrange(forests, columns=1)


@chart
def slices(result: AnyFrame, *, level: float | None = None) -> style.Chart:
    """Draw the result of `roc.slices`: each slice by its size and its harm, and under that a list of them by number."""
    table = layout.Table(
        result, "slices", ["slice", "share", "metric", "estimate", "difference"], ["rule", "tp", "fp", "fn", "tn"]
    )
    table.keys.append("metric")
    charts: list[style.Chart] = []
    for title, rows in each_line(table):
        name = style.as_text(heading(rows["metric"][0]))
        forest = Forest("estimate", name, name, level, p_values=["p_adjusted"])
        listing = forest.draw(
            table, rows, lambda own: [style.as_text(f"{n}. {each}") for n, each in enumerate(own["slice"], 1)]
        )
        charts += [_by_size_and_harm(rows, name, title, 1 - (level or 0.95)), listing]
    return style.arrange(charts, columns=1)


def _by_size_and_harm(rows: pl.DataFrame, metric: str, title: str, alpha: float) -> style.Chart:
    layout.check_count(len(rows), style.MAX_ROWS, "slices", ["slice"])
    limits = [rows.get_column(f"difference_{end}", default=rows["difference"]) for end in ("low", "high")]
    is_real = (
        rows.get_column("p_adjusted", default=pl.Series([None] * len(rows), dtype=pl.Float64)) < alpha
    ).fill_null(False)
    names = [say("beyond chance"), say("within chance")]
    harm = Axis("difference", "difference", padded([*rows["difference"], *limits[0], *limits[1], 0]))
    size = Axis("share", "share of rows", (0, min(1.3 * (rows.select(pl.max("share")).item() or 1), 1)), "~%")
    size = size.logarithmic(0.75 * rows["share"])
    data = pl.DataFrame(
        {
            "number": range(1, len(rows) + 1),
            "slice": [style.as_text(str(each)) for each in rows["slice"]],
            "share": rows["share"],
            "difference": rows["difference"],
            "low": limits[0].clip(*harm.span),
            "high": limits[1].clip(*harm.span),
            "series": [names[not each] for each in is_real],
        }
    ).filter(pl.col("difference").is_finite(), pl.col("share") > 0)
    first, second = style.looks(names)
    key = style.Key(
        dict(zip(names, (first, replace(second, colour=style.GUIDE)), strict=True)),
        "top" if "p_adjusted" in rows.columns else None,
    )
    y_title = say("against the rest", metric)
    base = alt.Chart().encode(
        size.x(),
        tooltip=[alt.Tooltip("slice:N", title=say("slice")), alt.Tooltip("share:Q", title=say("share"), format=".1%")],
    )
    y = style.y("difference", y_title, harm.span)
    layers = [
        alt.Chart(pl.DataFrame({"difference": [0.0]})).encode(y).mark_rule(color=style.GUIDE, strokeDash=[4, 4]),
        base.mark_rule(strokeWidth=2).encode(
            style.y("low", y_title, harm.span), y2=alt.Y2("high"), color=key.unlisted()
        ),
        base.mark_point(filled=True, opacity=1, size=120).encode(y, **key.points()),
        base.mark_text(align="left", dx=9, fontSize=style.LEGEND_TEXT, color=style.INK).encode(
            y, text=alt.Text("number:N")
        ),
    ]
    return style.panel(data, layers, title, height=280)
