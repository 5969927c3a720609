"""Charts as pictures, drawn offline."""

import re
from typing import Any

import vl_convert

_PPI = 300
_PRINTED_SIZE = 0.62
"""Points to a pixel, which prints the axes' text at 10 points."""


def _spec(chart: Any) -> dict[str, Any]:
    import altair as alt

    with alt.data_transformers.enable("default", max_rows=None):
        return dict(chart.to_dict())


def svg(chart: Any, prefix: str) -> str:
    """For a page with others, so its ids get a prefix. The unseen dots that carry tooltips are left out."""
    drawing = vl_convert.vegalite_to_svg(_spec(chart), allowed_base_urls=[])
    drawing = re.sub(r'<path [^<>]* opacity="0"/>', "", drawing)
    drawing = re.sub(r'(<(?:clipPath|linearGradient|radialGradient) id=")', rf"\1{prefix}", drawing)
    return re.sub(r"<[^<>]*url\(#[^<>]*>", lambda tag: tag[0].replace('="url(#', f'="url(#{prefix}'), drawing)


def png(chart: Any) -> bytes:
    return vl_convert.vegalite_to_png(_spec(chart), scale=_PRINTED_SIZE, ppi=_PPI, allowed_base_urls=[])
