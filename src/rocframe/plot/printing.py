"""Several charts as one figure, at the size at which it will be printed."""

import os
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import altair as alt
import polars as pl

from rocframe.arguments import public
from rocframe.errors import RocError, counted, listed
from rocframe.files import checked_target, write_all
from rocframe.formatting import printable
from rocframe.options import as_list, check_choice, check_whole, is_number
from rocframe.plot import layout, pictures, style
from rocframe.plot.forest import without_last_column

_POINTS_PER_MM = 72 / 25.4
_SMALLEST_TYPE = 7.2
"""Points. Journals ask for 7, and may shrink a figure a little."""
_TAG_TYPE, _GAP = 10, 6
_NARROWEST = 110
"""Pixels of plotting area."""
_AXIS_WIDTH = 76
_WIDTHS = (40, 1200)
_GREYS = dict(
    zip(style.COLOURS, ("#000000", "#555555", "#2b2b2b", "#707070", "#000000", "#555555", "#2b2b2b"), strict=True)
)
_GROUPS: dict[str, Any] = {"concat": alt.ConcatChart, "hconcat": alt.HConcatChart, "vconcat": alt.VConcatChart}


@dataclass(frozen=True, repr=False)
class Figure:
    """Panels laid out for print, by `rocframe.plot.figure`. It shows itself in a notebook."""

    width_mm: float
    height_mm: float
    _content: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.pdf`, an `.svg` or a 300 dpi `.png`. If that fails, an existing file is left as it was."""
        target = checked_target(path, (".pdf", ".svg", ".png"))
        write_all({target: self._as(target.suffix.lower())})

    def _as(self, suffix: str) -> bytes:
        if suffix == ".svg":
            return self._repr_svg_().encode()
        return pictures.pdf(self._svg("", 1)) if suffix == ".pdf" else pictures.png(self._svg("", 1), 1)

    def _svg(self, unit: str, points_each: float) -> str:
        width, height = self.width_mm * _POINTS_PER_MM, self.height_mm * _POINTS_PER_MM
        size = f'width="{width / points_each:.6g}{unit}" height="{height / points_each:.6g}{unit}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {size} '
            f'viewBox="0 0 {width:.6g} {height:.6g}"><rect width="{width:.6g}" height="{height:.6g}" fill="white"/>'
            f"{self._content}</svg>"
        )

    def _repr_svg_(self) -> str:
        return self._svg("mm", _POINTS_PER_MM)

    def __repr__(self) -> str:
        return f"Figure({self.width_mm:g} mm × {self.height_mm:.0f} mm)"


@public
def figure(
    charts: Any, columns: int = 2, width_mm: float = 180, tags: Sequence[str] | None = "ABCD", grey: bool = False
) -> Figure:
    """Lay out charts as the panels of one figure, at a printed width and with type of 7 pt or more.

    Each chart is resized to its column. A forest plot drops the columns of figures that do not fit, from the right.
    A chart that is still too wide, or has panels side by side, gets a whole row.

    Args:
        charts: One Altair chart, or a list of them.
        columns: How many panels stand side by side.
        width_mm: The printed width. Journals ask for about 85 mm for one column of text, and 180 mm for two.
        tags: The panels' letters, as a string or a list, or None. A run of letters is continued as far as needed.
        grey: Draw in shades of grey. Dashes and shapes tell the lines apart.

    Examples:
        >>> charts = rocframe.example_cohort(500).roc.plot
        >>> rocframe.plot.figure([charts.curve("died", "new_model"), charts.dca("died", "new_model")]).width_mm
        180
    """
    given = list(charts) if isinstance(charts, list | tuple) else [charts]
    if not (given and all(isinstance(each, alt.TopLevelMixin) for each in given)):
        raise RocError(f"figure() takes a list of Altair charts, such as those of rocframe.plot, not {charts!r:.60}.")
    layout.check_count(len(given), layout.MAX_PANELS, "panels", ["charts"])
    check_whole("columns", columns, 1)
    check_choice("grey", grey, (True, False))
    if not (is_number(width_mm) and _WIDTHS[0] <= width_mm <= _WIDTHS[1]):
        raise RocError(f"width_mm={width_mm!r} must be a number of millimetres from {_WIDTHS[0]} to {_WIDTHS[1]:,}.")
    columns, whole = min(columns, len(given)), width_mm * _POINTS_PER_MM - 1
    pitch, letters = (whole + _GAP) / columns, _tags(tags, len(given))
    rows: list[list[tuple[str, _Picture]]] = []
    is_full = True
    for place, (chart, letter) in enumerate(zip(given, letters, strict=True)):
        used = 0 if is_full else len(rows[-1])
        is_last_forest = place == len(given) - 1 and without_last_column(chart) is not None
        room = pitch * (columns - used if is_last_forest else 1) - _GAP
        picture = _fitted(chart, room) if _across(chart) == 1 else None
        is_wide = picture is None
        if (picture := picture or _fitted(chart, whole)) is None:
            raise RocError(
                f"Chart {place + 1} does not fit {width_mm:g} mm with type of 7 pt. Raise width_mm=, shorten its "
                "names, or draw fewer panels in it."
            )
        rows += [[]] if is_full or is_wide else []
        rows[-1].append((letter, picture))
        is_full = is_wide or len(rows[-1]) == columns
    content, height = _composed(list(map(_levelled, rows)), pitch, _TAG_TYPE + 2 if any(letters) else 0)
    return Figure(width_mm, height / _POINTS_PER_MM, _in_grey(content) if grey else content)


def _tags(tags: Sequence[str] | None, count: int) -> list[str]:
    letters = list(tags) if isinstance(tags, str) else list(map(str, as_list(tags or [])))
    if not letters or (count == 1 and tags == "ABCD"):
        return [""] * count
    for run in ("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"):
        if isinstance(tags, str) and tags in run:
            letters = list(run[run.index(tags) :])
    if len(letters) < count:
        raise RocError(f"tags= has {listed(letters)} for {counted(count, 'chart')}. Give one for each, or None.")
    return letters[:count]


@dataclass(frozen=True)
class _Picture:
    """A chart as SVG. Its lengths are in points."""

    chart: Any
    drawing: str
    scale: float
    """The points to a pixel that make its smallest type large enough."""
    width: float
    height: float
    top: float
    """Of its plotting area."""

    @staticmethod
    def of(chart: Any) -> "_Picture":
        spec = pictures.spec(chart)
        drawing = pictures.svg(_with_titles_wrapped(spec, {}) | {"background": "transparent"})
        sizes = map(float, re.findall(r'<text [^<>]*font-size="([\d.]+)px"', drawing))
        scale = _SMALLEST_TYPE / min([*sizes, style.LEGEND_TEXT])
        found = re.match(r'<svg [^<>]*width="([\d.]+)" height="([\d.]+)".*?translate\([^,]*,([^)]*)\)', drawing)
        assert found is not None
        return _Picture(chart, drawing, scale, *(scale * float(each) for each in found.groups()))


def _fitted(chart: Any, room: float) -> _Picture | None:
    """The chart at the size that fills so many points, if its plotting areas are then wide enough."""
    while True:
        if picture := _filling(chart, room):
            return picture
        across = _across(chart)
        if without_last_column(_panels(chart)[0]) is not None:
            chart = _each(chart, lambda panel: without_last_column(panel) or panel)
        elif isinstance(chart, alt.ConcatChart) and across > 1:
            chart = chart.properties(columns=across - 1)
        else:
            return None


def _filling(chart: Any, room: float) -> _Picture | None:
    """Draw it, and narrow its plotting areas by what is too much, until it fits."""

    def at(width: float) -> _Picture:
        return _Picture.of(_each(chart, lambda panel: _resized(panel, width)))

    across = _across(chart)
    width = max(room / _SMALLEST_TYPE * style.LEGEND_TEXT / across - _AXIS_WIDTH, _NARROWEST)
    for _ in range(6):
        if (picture := at(width)).width <= room:
            return picture
        narrower = width - (picture.width - room) / picture.scale / across - 1
        if narrower < _NARROWEST:  # either it cannot fit, or it has facets, which all narrow together
            if (least := at(_NARROWEST)).width > room:
                return None
            narrower = _NARROWEST + (width - _NARROWEST) * (room - least.width) / (picture.width - least.width) - 1
        width = max(narrower, _NARROWEST)
    return None


def _each(chart: Any, change: Callable[..., Any]) -> Any:
    """With a change made to each of its panels."""
    for name, kind in _GROUPS.items():
        if isinstance(chart, kind):
            changed = chart.copy(deep=False)
            changed[name] = [_each(each, change) for each in chart[name]]
            return changed
    if isinstance(chart, alt.FacetChart | alt.RepeatChart):
        changed = chart.copy(deep=False)
        changed.spec = _each(chart.spec, change)
        return changed
    return change(chart)


def _panels(chart: Any) -> list[Any]:
    found: list[Any] = []
    _each(chart, found.append)
    return found


def _across(chart: Any) -> int:
    """How many panels stand side by side, as far as can be told without drawing them."""
    if isinstance(chart, alt.ConcatChart):
        return min(len(chart.concat), chart.columns if isinstance(chart.columns, int) else len(chart.concat))
    return sum(map(_across, chart.hconcat)) if isinstance(chart, alt.HConcatChart) else 1


def _has_rows(chart: Any) -> bool:
    return isinstance(chart, alt.LayerChart) and isinstance(chart.data, pl.DataFrame) and "row" in chart.data.columns


def _levelled(row: list[tuple[str, _Picture]]) -> list[tuple[str, _Picture]]:
    """With forest plots as tall as the panels beside them, unless their rows would then be far apart."""
    heights = [getattr(each.chart, "height", None) for _, each in row]
    tallest = max((each for each in heights if isinstance(each, int)), default=0)
    return [
        (letter, _Picture.of(each.chart.properties(height=min(tallest, 2 * height))))
        if _has_rows(each.chart) and isinstance(height, int) and height < tallest
        else (letter, each)
        for (letter, each), height in zip(row, heights, strict=True)
    ]


def _resized(panel: Any, width: float) -> Any:
    """Rows of text keep their height. Other panels become square, unless they are much wider than tall."""
    shape = [side if isinstance(side, int | float) else None for side in (panel.width, panel.height)]
    if _has_rows(panel):
        return panel.properties(width=round(width))
    ratio = shape[1] / shape[0] if shape[0] and shape[1] else 1
    return panel.properties(width=round(width), height=round(width * (1 if 0.75 < ratio < 1 else ratio)))


def _with_titles_wrapped(spec: Any, sides: dict[str, Any]) -> Any:
    """Break each axis title that is longer than its axis."""
    if isinstance(spec, list):
        return [_with_titles_wrapped(each, sides) for each in spec]
    sides = sides | {name: spec[side] for name, side in (("x", "width"), ("y", "height")) if side in spec}
    for name, side in sides.items():
        axis = spec.get("encoding", {}).get(name, {}).get("axis") or {}
        if isinstance(title := axis.get("title"), str) and title and isinstance(side, int):
            length = style.text_width(title) * axis.get("titleFontSize", 11)
            if length > side + 50:
                most = max(int(len(title) * (side + 30) / length), 10)
                axis["title"] = [line for part in re.split(r" (?=\()", title) for line in textwrap.wrap(part, most)]
    for name in ("layer", "spec", *_GROUPS):
        _with_titles_wrapped(spec.get(name, []), sides)
    return spec


def _composed(rows: list[list[tuple[str, _Picture]]], pitch: float, tag_height: float) -> tuple[str, float]:
    """The panels in one drawing, with the plotting areas of each row level; and its height."""
    parts: list[str] = []
    y = 0.0
    for row in rows:
        top = max(picture.top for _, picture in row)
        for place, (letter, picture) in enumerate(row):
            x, inner = place * pitch, re.sub(r"^<svg [^<>]*>|</svg>$", "", picture.drawing)
            # Each drawing numbers its clip paths from 1.
            inner = pictures.with_own_ids(inner, f"panel{len(parts)}-")
            move = f"translate({x:.2f},{y + tag_height + top - picture.top:.2f}) scale({picture.scale:.5f})"
            parts.append(f'<g transform="{move}">{inner}</g>')
            if letter:
                look = f'font-family="sans-serif" font-size="{_TAG_TYPE}px" font-weight="bold"'
                parts.append(f'<text x="{x + 2:.2f}" y="{y + _TAG_TYPE:.2f}" {look}>{escape(printable(letter))}</text>')
        y += tag_height + top + max(picture.height - picture.top for _, picture in row) + _GAP
    return pictures.flattened("".join(parts)), y - _GAP


def _in_grey(content: str) -> str:
    def grey(found: re.Match[str]) -> str:
        return f'{found[1]}="{_GREYS.get(found[2]) or pictures.grey_of(found[2])}"'

    return re.sub(r"<[^<>]*>", lambda tag: re.sub(r'\b(fill|stroke|stop-color)="([^"]*)"', grey, tag[0]), content)
