"""Charts as pictures, drawn offline."""

import json
import re
from functools import cache
from types import ModuleType
from typing import Any

import altair as alt

from rocframe.errors import RocError, listed, needing

PPI = 300
PRINTED_SIZE = 0.62
"""Points to a pixel, which prints the axes' text at 10 points."""
_CJK = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]"
_WIDE = "[\u3000-\u9fff\uff00-\uffef]"
_CJK_FONTS = "Noto Sans CJK SC, Microsoft YaHei, PingFang SC, sans-serif"
_IN_NO_FONT = "\U0010fffd"


def _converter() -> ModuleType:
    with needing("report", "Saving a figure"):
        import vl_convert
    return vl_convert


def spec(chart: Any) -> dict[str, Any]:
    with alt.data_transformers.enable("default", max_rows=None):
        return dict(chart.to_dict())


def svg(chart: Any, prefix: str = "") -> str:
    """For a page with others, so its ids get a prefix. The unseen dots that carry tooltips are left out."""
    if hasattr(chart, "width_mm"):  # a figure, which is drawn already
        return with_own_ids(chart._svg("", PRINTED_SIZE), prefix)
    drawing = _converter().vegalite_to_svg(chart if isinstance(chart, dict) else spec(chart), allowed_base_urls=[])
    # A renderer would otherwise take any font that has the letters, however faint.
    drawing = re.sub(f'font-family="sans-serif"(?=[^<>]*>[^<]*{_WIDE})', f'font-family="{_CJK_FONTS}"', drawing)
    return with_own_ids(re.sub(r'<path [^<>]* opacity="0"/>', "", drawing), prefix)


def size(drawing: str) -> tuple[float, float]:
    found = re.match(r'<svg [^<>]*width="([\d.]+)" height="([\d.]+)"', drawing)
    assert found is not None
    return float(found[1]), float(found[2])


def with_own_ids(drawing: str, prefix: str) -> str:
    drawing = re.sub(r'(<(?:clipPath|linearGradient|radialGradient) id=")', rf"\1{prefix}", drawing)
    return re.sub(r"<[^<>]*url\(#[^<>]*>", lambda tag: tag[0].replace('="url(#', f'="url(#{prefix}'), drawing)


def flattened(content: str) -> str:
    """Without the groups that do nothing, since a PDF can nest only 28 deep."""
    kept: list[bool] = []

    def tag(found: re.Match[str]) -> str:
        if found[0] == "</g>":
            return found[0] * kept.pop()
        if found[0].endswith("/>"):
            return ""
        idle = r' (class|role|aria-[a-z]+|pointer-events)="[^"]*"| transform="translate\(0,0\)"'
        kept.append(re.sub(idle, "", found[0]) != "<g>")
        return found[0] * kept[-1]

    return re.sub(r"<g(?: [^<>]*)?>|</g>", tag, content)


@cache
def grey_of(colour: str) -> str:
    """The grey that is as light as a CSS colour. What is no colour, such as `none`, stays as it is."""
    if colour in ("none", "transparent", "white") or colour.startswith("url("):
        return colour
    # Vega knows every way of writing a colour.
    text = {"type": "text", "encode": {"enter": {"text": {"signal": f"lab({json.dumps(colour)}).l"}}}}
    found = re.search(r">([\d.]+)</text>", _converter().vega_to_svg({"marks": [text]}))
    return "#" + f"{round(2.55 * float(found[1])):02x}" * 3 if found else colour


def png(drawing: str, scale: float = PRINTED_SIZE) -> bytes:
    """At 300 dpi. `scale` is the points to each unit of the SVG."""
    check_font(drawing)
    return bytes(_converter().svg_to_png(drawing, scale=scale, ppi=PPI))


def pdf(drawing: str) -> bytes:
    """With a point to each unit of the SVG."""
    check_font(drawing)
    return bytes(_converter().svg_to_pdf(drawing))


def check_font(drawing: str) -> None:
    """Refuse to draw Chinese text as empty boxes. A letter has no font if it looks like one that no font has."""
    letters = list(dict.fromkeys(re.findall(_CJK, drawing)))
    if letters and (lacking := [each for each in letters[:20] if _glyph(each) == _glyph(_IN_NO_FONT)]):
        raise RocError(
            f"No font on this machine has {listed(lacking, 3)}, so the figure would show empty boxes. Install Noto "
            "Sans CJK (on Debian or Ubuntu: apt install fonts-noto-cjk) and restart Python, or save as .svg or .html."
        )


def _glyph(letter: str) -> bytes:
    text = f'<text y="16" font-size="16" font-family="sans-serif">{letter}</text>'
    return bytes(
        _converter().svg_to_png(f'<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">{text}</svg>')
    )
