"""Charts with traffic lights: drift, back-tests and trends. A shape repeats what each light's colour says."""

import altair as alt
import polars as pl

from rocframe import formatting
from rocframe.frames.tidy import AnyFrame
from rocframe.language.phrases import chart_words as say
from rocframe.language.phrases import heading
from rocframe.plot import canvas, layout, style
from rocframe.plot.canvas import chart
from rocframe.plot.disparities import each_line
from rocframe.plot.lines import Axis, padded, wants_log
from rocframe.plot.periods import PeriodAxis

_LIGHTS = {"green": ("#1B7F5C", "circle"), "amber": ("#E69F00", "triangle-up"), "red": ("#C4271D", "square")}
_UNTESTED = style.Look(style.GUIDE, (1, 0), "diamond")
_PREDICTED = style.Look(style.INK, (1, 0), "M-0.22,-1.7H0.22V1.7H-0.22Z")
_MOST_PRINTED_PERIODS = 18
_DARKEST_PSI = 0.25


def _lights(rows: pl.DataFrame) -> tuple[pl.Series, dict[str, style.Look]]:
    """The name of each row's light, and the looks of those that it could be."""
    given = rows.get_column("status", default=pl.Series([None] * len(rows), dtype=pl.String))
    names = pl.Series([say(each if each in _LIGHTS else "untested") for each in given], dtype=pl.String)
    words = list(map(say, _LIGHTS))
    colours = canvas.current().colours(words, [colour for colour, _ in _LIGHTS.values()])
    looks = {
        word: style.Look(colour, (1, 0), shape)
        for word, colour, (_, shape) in zip(words, colours, _LIGHTS.values(), strict=True)
        if given.count()
    }
    return names, looks | ({say("untested"): _UNTESTED} if given.null_count() or not looks else {})


def _tooltips(**titles: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{field}:N", title=say(code)) for field, code in titles.items()]


@chart
def stability(result: AnyFrame) -> style.Chart:
    """Draw the result of `roc.stability` as a heat map of columns by periods. Amber and red cells have a mark."""
    table = layout.Table(result, "stability", ["column", "psi"], ["status", "n", "n_reference"])
    periods = PeriodAxis.of(table, "column")
    return style.arrange([_heat_map(rows, periods, title) for title, rows in each_line(table)], columns=1)


def _heat_map(rows: pl.DataFrame, periods: PeriodAxis, title: str) -> style.Chart:
    layout.check_count(len(rows), style.MAX_ROWS, "cells", [periods.name, "column"])
    lights, looks = _lights(rows)
    flagged = {name: looks[name] for name in (say("amber"), say("red")) if name in looks}
    key = style.Key(flagged or looks, "top" if flagged else None)
    count = (max(periods.places.values()) - min(periods.places.values())) / periods.step + 1
    is_printed = count <= _MOST_PRINTED_PERIODS + 2
    width = canvas.current().width or max(round(min(count * (62 if is_printed else 26), 1240)), 200)
    data = pl.DataFrame(
        {
            **periods.columns(rows),
            "row": [style.as_text(str(each)) for each in rows["column"]],
            "psi": rows["psi"].cast(float),
            "figure": [formatting.number(each, 2) for each in rows["psi"]],
            "series": lights,
        }
    ).with_columns(
        start=pl.col("at") - periods.step / 2,
        end=pl.col("at") + periods.step / 2,
        is_flagged=pl.col("series").is_in(list(flagged)),
    )
    names = data["row"].unique(maintain_order=True).to_list()
    base = alt.Chart().encode(
        style.row_names(names), tooltip=_tooltips(period="period", row="column", figure="psi", series="status")
    )
    x = periods.x("at", width, grid=False)
    # The scale is fixed, so that a shade means the same in every chart. It stays light enough for the marks to show.
    shade = alt.Fill(
        "psi:Q",
        scale=alt.Scale(domain=[0, _DARKEST_PSI], range=["#F7FAFD", "#7FB2DA"], clamp=True, interpolate="lab"),
        legend=alt.Legend(
            title=say("psi"),
            values=[0, 0.1, _DARKEST_PSI],
            labelExpr="datum.value + (datum.value > 0.2 ? '+' : '')",
            gradientLength=min(style.ROW * len(names) + 30, 160),
            labelFontSize=style.LEGEND_TEXT,
            titleFontSize=style.LEGEND_TEXT,
            titleFontWeight="normal",
        ),
    )
    cells = base.mark_rect(stroke="white").encode(periods.x("start", width, grid=False), x2=alt.X2("end"), fill=shade)
    marks = base.mark_point(filled=True, opacity=1, size=110, xOffset=-19 * is_printed).encode(x, **key.points())
    layers = [cells, marks.transform_filter("datum.is_flagged")]
    if is_printed:
        layers.append(
            base.mark_text(fontSize=style.LEGEND_TEXT, color=style.INK, dx=6).encode(x, text=alt.Text("figure:N"))
        )
    drawn = style.panel(data, layers, title, width=int(width), height=(style.ROW + 2) * len(names))
    drawn.resolve.scale["fill"] = "independent"
    return drawn


@chart
def backtest(result: AnyFrame, *, log: bool | None = None) -> style.Chart:
    """Draw the result of `roc.backtest`: each grade's observed rate, with its interval and status, beside its risk.

    Args:
        log: Whether the rates' axis is logarithmic. By default it is where the grades' risks span a factor of 30.
    """
    table = layout.Table(result, "backtest", ["grade", "predicted", "observed"], ["status"])
    risks = table.frame["predicted"].filter(table.frame["predicted"] > 0).to_list() or [1]
    rates = table.frame.select(pl.selectors.by_name("predicted", "observed", "ci_high", require_all=False))
    axis = Axis("observed", "event rate", (0, min(1.08 * (rates.max().max_horizontal().item() or 0.01), 1)), "~%")
    if wants_log(log, max(risks) > 30 * min(risks)):
        axis = axis.logarithmic([each / 2 for each in (*risks, *table.frame["observed"].drop_nulls())])
    return style.arrange([_grades(rows, axis, title) for title, rows in each_line(table)], columns=2)


def _grades(rows: pl.DataFrame, axis: Axis, title: str) -> style.Chart:
    layout.check_count(len(rows), layout.MAX_NAMED_ROWS, "grades", ["grade"])
    lights, looks = _lights(rows)
    key, unlisted = (style.Key({say("predicted"): _PREDICTED, **looks}, corner) for corner in ("top", None))
    low, high = (rows.get_column(name, default=rows["observed"]) for name in ("ci_low", "ci_high"))
    names = layout.distinct([say("overall") if each is None else style.as_text(str(each)) for each in rows["grade"]])
    data = pl.DataFrame(
        {
            "row": names,
            "predicted": rows["predicted"],
            "observed": rows["observed"],
            "low": low,
            "high": high,
            "series": lights,
            "risk": [formatting.number(each, 4) for each in rows["predicted"]],
            "figure": [formatting.with_interval(*each, 4) for each in zip(rows["observed"], low, high, strict=True)],
        }
    ).with_columns(
        pl.col("predicted", "observed", "low", "high").cast(float).clip(axis.span[0]), kind=pl.lit(say("predicted"))
    )
    base = alt.Chart().encode(
        style.row_names(names), tooltip=_tooltips(row="grade", risk="predicted", figure="observed", series="status")
    )
    dots = base.mark_point(filled=True, opacity=1, size=110)
    layers = [
        base.mark_rule(strokeWidth=2.5).encode(axis.x("low"), x2=alt.X2("high"), color=key.unlisted()),
        dots.encode(axis.x("predicted"), **unlisted.points()).transform_calculate(series="datum.kind"),
        dots.encode(axis.x(), **key.points()),
    ]
    return style.panel(data, layers, title, height=style.ROW * len(names) + 12)


@chart
def monitor(result: AnyFrame) -> style.Chart:
    """Draw the result of `roc.monitor`: each metric's trend and status, against the reference and its band."""
    table = layout.Table(result, "monitor", ["metric", "estimate", "estimate_reference"], ["status"])
    periods = PeriodAxis.of(table, "metric")
    trends = [_trend(own, periods, title) for title, rows in each_line(table) for own in rows.partition_by("metric")]
    layout.check_count(len(trends), layout.MAX_PANELS, "panels", [*table.keys, "model", "metric"])
    return style.arrange(trends, columns=2)


def _trend(rows: pl.DataFrame, periods: PeriodAxis, title: str) -> style.Chart:
    layout.check_count(len(rows), style.MAX_ROWS, "periods", [periods.name])
    metric, width = rows["metric"][0], canvas.current().width or style.PANEL
    rows = rows.filter(pl.col("estimate").cast(float).is_finite())
    lights, looks = _lights(rows)
    key = style.Key(looks, "top")
    low, high = (
        rows.get_column(name, default=pl.Series([None] * len(rows))).cast(float) for name in ("ci_low", "ci_high")
    )
    first = rows.drop_nulls("estimate_reference").head(1)
    centre = first["estimate_reference"].cast(float)
    ends = [
        first.get_column(f"reference_{end}", default=centre).cast(float).fill_null(centre) for end in ("low", "high")
    ]
    # An axis that fits a PSI of 0.01 would make noise look like drift.
    span = padded([*rows["estimate"], *low, *high, *ends[0], *ends[1], *[0.1] * (metric == "psi")])
    data = pl.DataFrame(
        {
            **periods.columns(rows),
            "estimate": rows["estimate"].cast(float),
            "low": low.clip(*span),
            "high": high.clip(*span),
            "series": lights,
            "figure": pl.Series(
                [formatting.with_interval(*each, 3) for each in zip(rows["estimate"], low, high, strict=True)],
                dtype=pl.String,
            ),
        }
    )

    def y(field: str) -> alt.Y:
        return style.y(field, style.as_text(heading(metric)), span)

    band = alt.Chart(pl.DataFrame({"estimate": centre, "low": ends[0].clip(*span), "high": ends[1].clip(*span)}))
    base = alt.Chart().encode(
        periods.x("at", width, grid=False), tooltip=_tooltips(period="period", figure="estimate", series="status")
    )
    label = {"align": "left", "x": "width", "dx": 5, "fontSize": style.LEGEND_TEXT, "color": style.GUIDE}
    layers = [
        band.mark_rect(color=style.GUIDE, opacity=0.18).encode(y("low"), y2=alt.Y2("high")),
        band.mark_rule(color=style.GUIDE, strokeWidth=1.5, strokeDash=[4, 4]).encode(y("estimate")),
        band.mark_text(text=say("baseline"), **label).encode(y("estimate")),  # type: ignore[arg-type]
        base.mark_line(color=style.GUIDE, strokeWidth=1.2).encode(y("estimate")),
        base.mark_rule(strokeWidth=1.5).encode(y("low"), y2=alt.Y2("high"), color=key.unlisted()),
        base.mark_point(filled=True, opacity=1, size=90 if len(rows) <= 40 else 30).encode(
            y("estimate"), **key.points()
        ),
    ]
    return style.panel(data, layers, title, height=200)
