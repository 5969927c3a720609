"""What makes a chart fit to print. It is set on each channel, since `configure_*` forbids concatenation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, TypeAlias
from unicodedata import east_asian_width

import altair as alt
import polars as pl

from rocframe.formatting import printable
from rocframe.plot import canvas
from rocframe.plot.panel import Grid, Panel

Chart: TypeAlias = alt.LayerChart | alt.ConcatChart | alt.VConcatChart

PANEL = 420
ROW = 28
AXIS_TEXT = 16  # pixels: 12 pt
LEGEND_TEXT = 14  # 10.5 pt
MAX_ROWS = 5000
"""Altair refuses to display a larger table."""

INK, GUIDE, GRID = "#222222", "#6b6b6b", "#cfcfcf"
OWN_LEGEND = "Legend"
"""The description of our legends, by which they are told from those of layers that users add."""
# After the palettes of Okabe and Ito and of Tol, without their reds and greens, and dark enough to print in grey.
COLOURS = ("#0072B2", "#C26A00", "#222222", "#AA4499", "#3A94C8", "#663300", "#332288")
_DASHES = ((1, 0), (9, 4), (2, 3), (11, 3, 2, 3), (5, 5), (16, 5))
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")


def axis(title: str | None, **changes: Any) -> alt.Axis:
    settings: dict[str, Any] = {
        "labelFontSize": AXIS_TEXT,
        "titleFontSize": AXIS_TEXT,
        "titleFontWeight": "normal",
        "titlePadding": 10,
        "labelColor": INK,
        "titleColor": INK,
        "domainColor": INK,
        "tickColor": INK,
        "grid": True,
        "gridColor": GRID,
        "tickCount": 6,
        "labelOverlap": True,
        "labelSeparation": 6,
    }
    return alt.Axis(title=title, **settings | changes)


def _scale(domain: Sequence[float], is_log: bool) -> alt.Scale:
    return alt.Scale(domain=list(domain), nice=False, type="log" if is_log else alt.Undefined)


def x(field: str, title: str, domain: Sequence[float], is_log: bool = False, **changes: Any) -> alt.X:
    return alt.X(f"{field}:Q", axis=axis(title, **changes), scale=_scale(domain, is_log))


def y(field: str, title: str, domain: Sequence[float], is_log: bool = False, **changes: Any) -> alt.Y:
    return alt.Y(f"{field}:Q", axis=axis(title, **changes), scale=_scale(domain, is_log))


def row_names(names: list[str], shown: bool = True) -> alt.Y:
    """The field `row`, in this order."""
    labels = axis(
        None, grid=False, ticks=False, domain=False, labelLimit=0, labelPadding=10, maxExtent=2000, labelOverlap=False
    )
    return alt.Y("row:N", sort=None, axis=labels if shown else None, scale=alt.Scale(domain=names))


@dataclass(frozen=True)
class Look:
    colour: str
    dash: tuple[int, ...]
    shape: str


def looks(series: int | Sequence[str]) -> list[Look]:
    """Distinct looks for so many lines, or for these names, in which a dash or a shape repeats what the colour says."""
    names = [""] * series if isinstance(series, int) else series
    return list(map(Look, canvas.current().colours(names, COLOURS), cycle(_DASHES), cycle(_SHAPES)))


class Key:
    """The legend of the field `series`, and the channels that share it."""

    def __init__(self, series: dict[str, Look], corner: str | None, title: str | None = None) -> None:
        """`corner` may also be a side, outside the panel; or None for no legend."""
        self._series = series
        corner = "right" if corner == "top" and len(series) > 4 else corner
        self._legend = corner and alt.Legend(
            title=title,
            description=OWN_LEGEND,
            labelFontSize=LEGEND_TEXT,
            titleFontSize=LEGEND_TEXT,
            titleFontWeight="normal",
            labelColor=INK,
            titleColor=INK,
            labelLimit=0,
            titleLimit=0,
            symbolLimit=0,
            symbolOpacity=1,
            fillColor="white",
            **legend_place(corner),
        )

    def _channel(self, values: list[Any], **symbol: Any) -> dict[str, Any]:
        legend = self._legend and alt.Legend(**self._legend.to_dict(validate=False), **symbol)
        return {
            "shorthand": "series:N",
            "scale": alt.Scale(domain=list(self._series), range=values),
            "legend": legend,
        }

    def _colour(self, **symbol: Any) -> dict[str, Any]:
        return self._channel([look.colour for look in self._series.values()], **symbol)

    def lines(self) -> dict[str, Any]:
        symbol = {"symbolType": "stroke", "symbolSize": 900, "symbolStrokeWidth": 2.5, "clipHeight": 18}
        dashes = [list(look.dash) for look in self._series.values()]
        return {
            "color": alt.Color(**self._colour(**symbol)),
            "strokeDash": alt.StrokeDash(**self._channel(dashes, **symbol)),
        }

    def points(self) -> dict[str, Any]:
        shapes = [look.shape for look in self._series.values()]
        return {"color": alt.Color(**self._colour()), "shape": alt.Shape(**self._channel(shapes))}

    def unlisted(self) -> alt.Color:
        """The colours, for marks that stay out of the legend."""
        settings: dict[str, Any] = self._colour() | {"legend": None}
        return alt.Color(**settings)


def legend_place(orient: str) -> dict[str, Any]:
    is_inside = "-" in orient
    return {
        "orient": orient,
        "direction": "horizontal" if orient == "top" else "vertical",
        "strokeColor": GRID if is_inside else None,
        "padding": 8 if is_inside else 0,
        "offset": 8 if is_inside else 12,
    }


def legend_size(names: Sequence[str], title: str | None) -> tuple[float, float]:
    """Its width and height in pixels, with its margin."""
    return 62 + LEGEND_TEXT * max(map(text_width, names)), 24 + 20 * (len(names) + bool(title))


def text_width(text: str) -> float:
    """Roughly, in ems."""
    return sum(1 if east_asian_width(letter) in "WF" else 0.53 for letter in text)


def as_text(text: str) -> str:
    """Users' text on one line, and unable to end the script element into which Altair writes a chart."""
    return re.sub(r"<(?=/script|!--)", "<\N{WORD JOINER}", " ".join(printable(text).split()), flags=re.IGNORECASE)


def heading(title: str) -> Any:
    return alt.Title(title, fontSize=AXIS_TEXT, color=INK, frame="group") if title else alt.Undefined


def panel(
    data: pl.DataFrame, layers: Sequence[alt.Chart], title: str = "", width: int = PANEL, height: int = PANEL
) -> Panel:
    """Layers that draw `data` unless they have their own. The size is the one to use if the caller gave none."""
    asked = canvas.current()
    if width == height:  # a square stays one, unless both sides are given
        width = height = round(asked.width or asked.height or width)
    width, height = round(asked.width or width), round(asked.height or height)
    chart = Panel(data=data, layer=list(layers), title=heading(title), width=width, height=height)
    # Otherwise `a | b` would pool the two charts' series and give them the wrong colours.
    chart.resolve = alt.Resolve(scale={"color": "independent", "strokeDash": "independent", "shape": "independent"})
    return chart


def arrange(panels: Sequence[Chart], columns: int = 3) -> Chart:
    """One panel as it is; several in a grid."""
    if len(panels) == 1:
        return panels[0]
    return Grid(concat=list(panels), columns=min(columns, 2 if len(panels) == 4 else 3), spacing=30)
