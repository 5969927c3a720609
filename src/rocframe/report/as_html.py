"""One page with its charts drawn in, which needs no script and no network."""

from importlib.resources import files
from pathlib import Path

from jinja2 import Environment

from rocframe.plot import pictures
from rocframe.report.document import Report, is_figures


def render(report: Report, path: Path) -> dict[Path, bytes]:
    template = Environment(autoescape=True, trim_blocks=True).from_string(
        (files(__package__) / "page.html").read_text("utf-8")
    )
    page = template.render(
        title=report.title,
        language=report.language,
        sections=report.sections(),
        svg=pictures.svg,
        is_figures=is_figures,
    )
    return {path: page.encode()}
