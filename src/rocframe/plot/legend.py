"""Where a legend goes: in a corner if it covers nothing there, and otherwise outside the panel."""

from dataclasses import dataclass, field
from typing import Any

import altair as alt
import numpy as np
from numpy.typing import NDArray

from rocframe.plot import style
from rocframe.plot.panel import Panel, Points

_EDGE = 0.02
"""A line this close to the frame passes outside the legend."""


@dataclass(frozen=True)
class Placement:
    corner: str
    """Where it goes if there is room: a corner, or `"top"`."""
    names: list[str]
    title: str | None
    lines: Points = field(default_factory=lambda: np.empty((2, 0)))
    """What it must not cover."""

    def __call__(self, chart: Panel, taken: Points) -> Points:
        look = style.legend_place(self._place(chart.width, chart.height, np.hstack([self.lines, taken])))
        if style.legend_size(self.names, self.title)[0] > chart.width + 12 and chart.width < style.PANEL:
            look |= {"labelExpr": "split(replace(datum.label, /(:) |(：)/, '$1$2\\n'), '\\n')", "clipHeight": 34}
        for place, layer in enumerate(chart.layer):
            for name in ("color", "strokeDash"):
                channel: Any = getattr(layer.encoding, name, alt.Undefined)
                legend = getattr(channel, "_kwds", {}).get("legend")
                if isinstance(legend, alt.Legend) and legend.description == style.OWN_LEGEND:
                    chart.layer[place] = changed = chart.layer[place].copy(deep=["encoding"])
                    changed.encoding[name] = channel.copy(deep=False)
                    plain: dict[str, Any] = legend.to_dict(validate=False) | {
                        "labelExpr": alt.Undefined,
                        "clipHeight": 18,
                    }
                    changed.encoding[name]["legend"] = alt.Legend(**plain | look)
        return self.lines

    def _place(self, width: float, height: float, taken: Points) -> str:
        outside = "right" if width >= style.PANEL else "bottom"
        if self.corner == "top":
            in_a_row = sum(style.legend_size([name], None)[0] for name in self.names)
            return "top" if len(self.names) <= 4 and in_a_row <= width + 60 else outside
        (wide, tall), (side, end) = style.legend_size(self.names, self.title), self.corner.split("-")
        x, y = taken
        x, y = 1 - x if end == "right" else x, 1 - y if side == "top" else y
        covers = ((x >= _EDGE) & (x <= wide / width) & (y >= _EDGE) & (y <= tall / height)).any()
        return outside if covers or wide > 0.85 * width or tall > 0.45 * height else self.corner


def along(x: NDArray[Any], y: NDArray[Any]) -> Points:
    """Points close together on the line through these."""
    if len(x) < 2:
        return np.array([x, y])
    travelled = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    steps = np.linspace(0, travelled[-1], 300)
    return np.array([np.interp(steps, travelled, x), np.interp(steps, travelled, y)])
