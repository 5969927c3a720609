"""Calibration curves, and the spread of the scores."""

from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rocframe import formatting
from rocframe.errors import RocError
from rocframe.frames.tidy import AnyFrame
from rocframe.language.phrases import chart_words as say
from rocframe.plot import defaults, layout, legend, style
from rocframe.plot.canvas import chart
from rocframe.plot.lines import Axis, Lines, wants_log
from rocframe.plot.panel import Panel

_SPREAD_HEIGHT = 0.14
"""The strip under a calibration curve, as a share of the axis above it."""
_SPREAD_BINS = 40
_BIN_COLUMNS = ("observed", "n", "bin_low", "bin_high")


@chart
def calibration(
    result: AnyFrame, *, spread: AnyFrame | None = None, summary: AnyFrame | None = None, log: bool | None = None
) -> style.Chart:
    """Draw the result of `roc.calibration` against the line of perfect calibration, with the risks' spread under it.

    Args:
        spread: Another result of that verb, from whose `n` to draw the spread instead.
        summary: The result of `roc.summary` on the same rows, for the legend's calibration slope and O:E.
        log: Whether both axes are logarithmic. By default they are where the mean risk is under 1%.
    """
    table = layout.Table(result, "calibration", ["predicted", "observed", *["n"] * (spread is None)], _BIN_COLUMNS)
    counts = table if spread is None else layout.Table(spread, "calibration", ["predicted", "n"], _BIN_COLUMNS)
    figures = None if summary is None else layout.Table(summary, "summary", ["metric", "estimate"], ["se"])
    mean = counts.frame.select((pl.col("predicted") * pl.col("n")).sum() / pl.sum("n")).item()
    is_log = wants_log(log, 0 < (mean or 0) < defaults.RARE)
    return style.arrange([_panel(each, counts, figures, is_log) for each in layout.panels(table, overlay=True)])


def _panel(panel: layout.Panel, counts: layout.Table, figures: layout.Table | None, is_log: bool) -> Panel:
    rows = pl.concat(line.rows for line in panel.lines)
    is_binned = "bin_low" in rows.columns
    highest = pl.max("ci_high" if is_binned and "ci_high" in rows.columns else "observed")
    top = rows.select(pl.max_horizontal(pl.max("predicted"), pl.max("observed"), highest)).item() or 0.001
    risk = Axis("predicted", "predicted", (0, 1 if top > 0.7 else 1.1 * top))
    if is_log and not is_binned:  # the lowest hundredth of the risks may stretch over many powers of ten
        spread = pl.concat(counts.matching(line.rows) for line in panel.lines).drop_nulls("predicted").sort("predicted")
        least = spread.filter(pl.col("n").cum_sum() > pl.sum("n") / 100, pl.col("predicted") > 0)["predicted"]
        risk = risk.logarithmic(least)
        panel = panel.with_rows([line.rows.filter(pl.col("predicted") >= risk.span[0]) for line in panel.lines])
    else:
        risk = risk.logarithmic(0.7 * rows["predicted"]) if is_log else replace(risk, ticks=_ticks(risk.span[1]))
    observed = replace(risk, field="observed", title="observed")
    with_strip = replace(observed, span=(risk.at(-_SPREAD_HEIGHT), risk.span[1]))
    heights = [each for each in ("observed", "ci_low", "ci_high") if each in rows.columns]
    above_strip = panel.with_rows([line.rows.with_columns(pl.col(heights).clip(risk.span[0])) for line in panel.lines])
    lines = Lines(
        risk,
        with_strip,
        pl.col("predicted"),
        "top-left",
        guide=[(0, 0), (1, 1)],
        tooltips=["n"],
        shows_points=is_binned,
    )
    if figures is not None:
        above_strip = above_strip.annotated([_figures(figures.matching(line.rows)) for line in panel.lines])
    drawn = lines.draw(above_strip)
    edges = risk.at(np.linspace(0, 1, _SPREAD_BINS + 1))
    shares = [_shares(counts.matching(line.rows).drop_nulls("predicted"), edges) for line in panel.lines]
    tallest = max(each.max() for each in shares) or 1
    for line, own in zip(panel.lines, shares, strict=True):
        steps = _steps(edges, risk.at(_SPREAD_HEIGHT * (0.85 * own / tallest - 1)), "")
        bars = alt.Chart(steps.with_columns(base=pl.lit(with_strip.span[0]))).encode(
            risk.x("score"), with_strip.y("share")
        )
        look: dict[str, Any] = {"interpolate": "step-after", "color": line.look.colour}
        drawn.layer += [
            bars.mark_area(opacity=min(0.25, 0.6 / len(shares)), **look).encode(y2=alt.Y2("base")),
            bars.mark_line(strokeWidth=1.2, strokeDash=list(line.look.dash), **look),
        ]
    return drawn


def _ticks(top: float) -> list[float]:
    """Round numbers from 0, so that the strip under the curve has none."""
    unit = 10.0 ** np.floor(np.log10(top / 6))
    step = next(each * unit for each in (1, 2, 5, 10) if top / (each * unit) <= 6.5)
    return [float(f"{step * each:.6g}") for each in range(int(top / step + 1e-9) + 1)]


def _figures(rows: pl.DataFrame) -> str:
    found = dict(rows.select("metric", "estimate").drop_nulls().rows())
    named = [
        say(f"{name} of", formatting.number(found[name], 2))
        for name in ("calibration_slope", "oe_ratio")
        if name in found
    ]
    return say("comma").join(named)


def _shares(rows: pl.DataFrame, edges: NDArray[Any]) -> NDArray[Any]:
    """The share of the rows between each pair of edges, as if each bin's rows were spread evenly over it."""
    rows = rows.sort("predicted")
    centres, counts = rows["predicted"].to_numpy(), rows["n"].to_numpy()
    between = np.concatenate([centres[:1], (centres[1:] + centres[:-1]) / 2, centres[-1:]])
    low, high = (
        rows.select("bin_low", "bin_high").to_numpy().T if "bin_low" in rows.columns else (between[:-1], between[1:])
    )
    below = np.clip((edges[1:, None] - low) / np.maximum(high - low, 1e-12), 0, 1) @ counts / max(counts.sum(), 1)
    return np.asarray(np.diff(below, prepend=0))


def _steps(edges: NDArray[Any], shares: NDArray[Any], name: str) -> pl.DataFrame:
    return pl.DataFrame({"score": edges, "share": np.append(shares, shares[-1]), "series": name}, nan_to_null=True)


@chart
def distribution(result: AnyFrame, *, log: bool | None = None) -> style.Chart:
    """Draw the result of `roc.distribution`: a panel for each group and model, with the histogram of each class.

    Args:
        log: Whether the scores' axis is logarithmic. By default it is where the bins are more even on such an axis.
    """
    table = layout.Table(result, "distribution", ["bin_low", "bin_high", "share_pos", "share_neg"])
    names = list(map(say, ("controls", "cases") if "horizon" in table.keys else ("negative", "positive")))
    classes = dict(zip(names, style.looks(names), strict=True))
    charts = [
        _histograms(line.rows.sort("bin_low"), classes, say("comma").join(filter(None, [panel.title, line.name])), log)
        for panel in layout.panels(table, overlay=False)
        for line in panel.lines
    ]
    layout.check_count(len(charts), layout.MAX_PANELS, "panels", [*table.keys, "model"])
    return style.arrange(charts)


def _histograms(rows: pl.DataFrame, classes: dict[str, style.Look], title: str, log: bool | None) -> Panel:
    layout.check_count(len(rows), style.MAX_ROWS // 2 - 1, "bars", ["bins"])
    edges = np.append(rows["bin_low"], rows["bin_high"][-1])
    inner, can_be_log = edges[1:-1], edges[1] > 0
    is_log = wants_log(log, bool(can_be_log and len(inner) > 5 and _unevenness(np.log(inner)) < _unevenness(inner) / 4))
    if is_log and not can_be_log:
        raise RocError("log=True needs scores above 0, and these bins reach below it. Leave it out.")
    places = np.log(edges, out=np.full(len(edges), -np.inf), where=edges > 0) if is_log else edges
    finite = places[np.isfinite(places)] if np.isfinite(places).any() else np.zeros(1)
    step = (np.median if is_log else np.min)(np.diff(finite)) if len(finite) > 1 else 1
    places = np.clip(places, finite[0] - step, finite[-1] + step)
    # Where bins differ in width, it is a bar's area that shows its share.
    heights, edges = step / np.diff(places), np.exp(places) if is_log else places
    axis = say("class share") if is_log or np.allclose(heights, 1) else say("class density", f"{step:.6g}")
    data = pl.concat(
        _steps(edges, rows[share].to_numpy() * heights, name)
        for name, share in zip(classes, ("share_neg", "share_pos"), strict=True)
    )
    score = Axis("score", "score", edges[[0, -1]].tolist(), ",.12~g")
    base, key = (
        alt.Chart().encode(
            (score.logarithmic(edges) if is_log else score).x(),
            alt.Y("share:Q", axis=style.axis(axis, format="~%")),
            tooltip=[
                alt.Tooltip("series:N", title=say("class")),
                alt.Tooltip("score:Q", title=say("from")),
                alt.Tooltip("share:Q", format=".1%"),
            ],
        ),
        style.Key(classes, "top"),
    )
    layers = [
        base.mark_area(interpolate="step-after", opacity=0.25).encode(y2=alt.Y2Datum(0), color=key.unlisted()),
        base.mark_line(interpolate="step-after", strokeWidth=2).encode(**key.lines()),
    ]
    return style.panel(data, layers, title, height=260).fitted_by(legend.Placement("top", list(classes), None))


def _unevenness(edges: NDArray[Any]) -> float:
    return float(np.diff(edges).max() / np.diff(edges).min())
