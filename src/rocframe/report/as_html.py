"""One page with its charts drawn in, which needs no script and no network."""

from html import escape
from importlib.resources import files
from pathlib import Path

import polars as pl
from great_tables import GT, html
from jinja2 import Environment

from rocframe.plot import pictures
from rocframe.report.document import Report


def render(report: Report, path: Path) -> dict[Path, bytes]:
    sections = [
        {
            "heading": section.heading,
            "paragraphs": [each for each in section.text.split("\n\n") if each],
            "tables": [_table(table, f"table-{number}-{place}") for place, table in enumerate(section.tables)],
            "charts": [pictures.svg(chart, f"chart-{number}-{place}-") for place, chart in enumerate(section.charts)],
        }
        for number, section in enumerate(report.sections())
    ]
    template = Environment(autoescape=True).from_string((files(__package__) / "page.html").read_text("utf-8"))
    return {path: template.render(title=report.title, language=report.language, sections=sections).encode()}


def _table(table: pl.DataFrame, name: str) -> str:
    """Under plain column names, because great-tables makes ids of them. It would read {{this}} label as units."""
    labels = {f"c{place}": label for place, label in enumerate(table.columns)}
    plain = table.rename(dict(zip(table.columns, labels, strict=True)))
    headers = {name: html(escape(label).replace("{", "&#123;")) for name, label in labels.items()}
    styled = GT(plain, id=name).cols_label(dict(headers)).tab_options(table_font_size="14px", table_margin_left="0")
    return str(styled.as_raw_html())
