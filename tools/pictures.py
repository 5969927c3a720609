"""The manual's pictures. Pixels differ between machines, so each PNG carries a description of what it shows."""

import json
import re
from pathlib import Path
from statistics import fmean

import altair as alt
from agreement import agree
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import rocframe.plot

Drawing = alt.TopLevelMixin | rocframe.plot.Figure
_MOST_PIXELS = 1200


def write(drawing: Drawing, code: str, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    drawing.save(path, **({"scale_factor": 1.25} if isinstance(drawing, alt.TopLevelMixin) else {}))
    with Image.open(path) as opened:
        image = opened.convert("RGB")
    image.thumbnail((_MOST_PIXELS, 2 * _MOST_PIXELS), Image.Resampling.LANCZOS)
    notes = PngInfo()
    notes.add_itxt("Description", _described(drawing, code), zip=True)
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, pnginfo=notes, optimize=True)


def is_current(drawing: Drawing, code: str, path: Path) -> bool:
    if not path.exists():
        return False
    with Image.open(path) as image:
        return agree(image.info.get("Description", ""), _described(drawing, code), tolerance=0.01)


def _described(drawing: Drawing, code: str) -> str:
    """The code, then a figure's words and intervals, or the mean or the words of each column of a chart's data."""
    if isinstance(drawing, rocframe.plot.Figure):
        text = re.sub(r"<[^>]*>", " ", drawing._repr_svg_())
        return " ".join([code, *sorted(set(re.findall(r"\d\.\d+–\d\.\d+|[A-Za-z_]+", text)))])
    lines = [code]
    for rows in drawing.to_dict(validate=False).get("datasets", {}).values():
        for column in rows[0] if rows else ():
            values = [row[column] for row in rows if row.get(column) is not None]
            is_numeric = values and all(isinstance(value, int | float) for value in values)
            shown = f"{fmean(values):.4f}" if is_numeric else list(dict.fromkeys(map(str, values)))[:20]
            lines.append(f"{column}: {json.dumps(shown, ensure_ascii=False)}")
    return "\n".join(lines)
