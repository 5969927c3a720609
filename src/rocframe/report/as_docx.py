"""A Word document."""

from io import BytesIO
from pathlib import Path

import docx
import polars as pl
from docx.document import Document
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from rocframe.formatting import printable
from rocframe.plot import pictures
from rocframe.plot.style import text_width
from rocframe.report.document import Report

_WIDTH, _HEIGHT = Inches(6.9), Inches(8.5)


def render(report: Report, path: Path) -> dict[Path, bytes]:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(0.8)
    document.styles["Normal"].font.name = "Calibri"
    document.styles["Normal"].element.get_or_add_rPr().get_or_add_rFonts().set(qn("w:eastAsia"), "SimSun")
    if report.title:
        document.add_heading(printable(report.title), 0)
    for section in report.sections():
        if section.heading:
            document.add_heading(printable(section.heading), 1)
        for text in filter(None, section.text.split("\n\n")):
            document.add_paragraph(printable(text)).paragraph_format.keep_with_next = bool(
                section.tables or section.charts
            )
        for chart in section.charts:
            picture = document.add_picture(BytesIO(pictures.png(pictures.svg(chart))))
            scale = min(1, _WIDTH / picture.width, _HEIGHT / picture.height)
            picture.width, picture.height = round(picture.width * scale), round(picture.height * scale)
        for table in section.tables:
            _add_table(document, table)
    content = BytesIO()
    document.save(content)
    return {path: content.getvalue()}


def _add_table(document: Document, frame: pl.DataFrame) -> None:
    lines = [list(map(printable, frame.columns)), *frame.rows()]
    wanted = [min(max(map(text_width, column)), 45) * Pt(10) + Inches(0.25) for column in zip(*lines, strict=True)]
    widths = [Inches(each / Inches(1) * min(1, _WIDTH / sum(wanted))) for each in wanted]
    table = document.add_table(0, frame.width, "Light Shading")
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    for number, line in enumerate(lines):
        for cell, text in zip(table.add_row().cells, line, strict=True):
            run = cell.paragraphs[0].add_run(text)
            run.font.size, run.bold = Pt(9), number == 0
            cell.paragraphs[0].paragraph_format.keep_with_next = number < min(len(lines) - 1, 4)
    document.add_paragraph()
