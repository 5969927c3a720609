"""Calibration curves, and the spread of the scores."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rocframe.frames.tidy import AnyFrame
from rocframe.language.phrases import chart_words as say
from rocframe.plot import layout, style
from rocframe.plot.lines import Axis, Lines

_SPREAD_HEIGHT = 80
_SPREAD_BINS = 40
_BIN_COLUMNS = ("observed", "n", "bin_low", "bin_high")


def calibration(result: AnyFrame, *, spread: AnyFrame | None = None) -> style.Chart:
    """Draw the result of `roc.calibration` against the line of perfect calibration, with the risks' spread under it.

    Args:
        spread: Another result of that verb, from whose `n` to draw the spread instead.
    """
    table = layout.Table(result, "calibration", ["predicted", "observed", *["n"] * (spread is None)], _BIN_COLUMNS)
    counts = None if spread is None else layout.Table(spread, "calibration", ["predicted", "n"], _BIN_COLUMNS)
    return style.arrange([_panel(panel, counts) for panel in layout.panels(table, overlay=True)])


def _panel(panel: layout.Panel, counts: layout.Table | None) -> alt.VConcatChart:
    rows = pl.concat(line.rows for line in panel.lines)
    is_binned = "bin_low" in rows.columns
    highest = rows.select(
        pl.max_horizontal(pl.max("bin_high" if is_binned else "predicted"), pl.max("observed"), 0.001)
    ).item()
    top = 1 if highest > 0.7 else 1.1 * highest
    risk = Axis("predicted", "predicted", (0, top))
    lines = Lines(
        risk,
        Axis("observed", "observed", (0, top)),
        pl.col("predicted"),
        "top-left",
        guide=[(0, 0), (1, 1)],
        tooltips=["n"],
        shows_points=is_binned,
    )
    names = layout.distinct([line.name or say("model") for line in panel.lines])
    key = style.Key({name: line.look for name, line in zip(names, panel.lines, strict=True)}, None)
    edges = np.linspace(0, top, _SPREAD_BINS + 1)
    counted = (line.rows if counts is None else counts.matching(line.rows) for line in panel.lines)
    spread = pl.concat(
        _steps(edges, _shares(rows.drop_nulls("predicted"), edges), name).rename({"score": "predicted"})
        for name, rows in zip(names, counted, strict=True)
    )
    share = alt.Y("share:Q", axis=style.axis(say("share"), format="~%", tickCount=2))
    outlines = _outlined(alt.Chart().encode(risk.x(), share), key, len(names))
    return alt.vconcat(lines.draw(panel), style.panel(spread, outlines, height=_SPREAD_HEIGHT), spacing=12)


def _shares(rows: pl.DataFrame, edges: NDArray[Any]) -> NDArray[Any]:
    """The share of the rows between each pair of edges, as if each bin's rows were spread evenly over it."""
    centres, counts = rows["predicted"].to_numpy(), rows["n"].to_numpy()
    half_step = np.ptp(centres) / (len(rows) - 1) / 2 if len(rows) > 1 else 0
    low, high = (
        (rows["bin_low"].to_numpy(), rows["bin_high"].to_numpy())
        if "bin_low" in rows.columns
        else (centres - half_step, centres + half_step)
    )
    below = np.clip((edges[1:, None] - low) / np.maximum(high - low, 1e-12), 0, 1) @ counts / max(counts.sum(), 1)
    return np.asarray(np.diff(below, prepend=0))


def _steps(edges: NDArray[Any], shares: NDArray[Any], name: str) -> pl.DataFrame:
    return pl.DataFrame({"score": edges, "share": np.append(shares, shares[-1]), "series": name}, nan_to_null=True)


def _outlined(base: alt.Chart, key: style.Key, count: int) -> list[alt.Chart]:
    return [
        base.mark_area(interpolate="step-after", opacity=min(0.25, 0.6 / count)).encode(
            y2=alt.datum(0), color=key.unlisted()
        ),
        base.mark_line(interpolate="step-after", strokeWidth=2).encode(**key.lines()),
    ]


def distribution(result: AnyFrame) -> style.Chart:
    """Draw the result of `roc.distribution`: a panel for each group and model, with the histogram of each class."""
    table = layout.Table(result, "distribution", ["bin_low", "bin_high", "share_pos", "share_neg"])
    names = ("controls", "cases") if "horizon" in table.keys else ("negative", "positive")
    classes = dict(zip(map(say, names), style.looks(2), strict=True))
    charts = []
    for panel in layout.panels(table, overlay=False):
        for line in panel.lines:
            rows = line.rows.sort("bin_low")
            layout.check_count(len(rows), style.MAX_ROWS // 2 - 1, "bars", ["bins"])
            edges = np.append(rows["bin_low"], rows["bin_high"][-1])
            finite = edges[np.isfinite(edges)] if np.isfinite(edges).any() else np.zeros(1)
            step = np.diff(finite).min() if len(finite) > 1 else 1
            edges = np.clip(edges, finite[0] - step, finite[-1] + step)
            # Where bins differ in width, it is a bar's area that shows its share.
            heights = step / np.diff(edges)
            axis = say("class share") if np.allclose(heights, 1) else say("class density", f"{step:.6g}")
            data = pl.concat(
                _steps(edges, rows[share].to_numpy() * heights, name)
                for name, share in zip(classes, ("share_neg", "share_pos"), strict=True)
            )
            base = alt.Chart().encode(
                style.x("score", say("score"), edges[[0, -1]].tolist()),
                alt.Y("share:Q", axis=style.axis(axis, format="~%")),
                tooltip=[
                    alt.Tooltip("series:N", title=say("class")),
                    alt.Tooltip("score:Q", title=say("from")),
                    alt.Tooltip("share:Q", format=".1%"),
                ],
            )
            title = say("comma").join(filter(None, [panel.title, line.name]))
            charts.append(style.panel(data, _outlined(base, style.Key(classes, "top"), 2), title, height=260))
    layout.check_count(len(charts), layout.MAX_PANELS, "panels", [*table.keys, "model"])
    return style.arrange(charts)
