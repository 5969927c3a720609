"""A Word document."""

from io import BytesIO
from pathlib import Path
from typing import Any

import docx
import polars as pl
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Inches, Pt, RGBColor

from rocframe.formatting import printable
from rocframe.plot import pictures
from rocframe.report.document import Exhibit, Report, column_widths, is_figures

_WIDTH, _HEIGHT = Inches(6.9), Inches(8)
_TABLE_TYPE, _SMALL_TYPE = Pt(9), Pt(8)
_MANY_COLUMNS = 8


def render(report: Report, path: Path) -> dict[Path, bytes]:
    document = _blank()
    if report.title:
        document.add_heading(printable(report.title), 0)
    for section in report.sections():
        if section.heading:
            document.add_heading(printable(section.heading), 1)
        for text in section.paragraphs:
            document.add_paragraph(printable(text))
        for item in section.items:
            document.add_paragraph(printable(item), "List Number" if section.is_numbered else "List Bullet")
        for exhibit in section.exhibits:
            (_add_table if exhibit.is_table else _add_figure)(document, exhibit)
    content = BytesIO()
    document.save(content)
    return {path: content.getvalue()}


def _blank() -> Document:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(0.8)
    normal, caption, bullet = (document.styles[name] for name in ("Normal", "Caption", "List Bullet"))
    normal.font.size = Pt(10)
    normal.font.name = "Arial"
    normal.element.get_or_add_rPr().get_or_add_rFonts().set(qn("w:eastAsia"), "SimSun")
    caption.font.bold, caption.font.color.rgb = False, RGBColor(0, 0, 0)
    for tight in bullet.element.findall(f".//{qn('w:contextualSpacing')}"):
        tight.getparent().remove(tight)
    return document


def _add_caption(document: Document, exhibit: Exhibit) -> None:
    if exhibit.label:
        paragraph = document.add_paragraph(style="Caption")
        paragraph.add_run(exhibit.label).bold = True
        paragraph.add_run(" " + printable(exhibit.caption))
        paragraph.paragraph_format.keep_with_next, paragraph.paragraph_format.keep_together = exhibit.is_table, True


def _add_figure(document: Document, exhibit: Exhibit) -> None:
    picture = document.add_picture(BytesIO(pictures.png(pictures.svg(exhibit.content))))
    scale = min(1, _WIDTH / picture.width, _HEIGHT / picture.height)
    picture.width, picture.height = round(picture.width * scale), round(picture.height * scale)
    document.paragraphs[-1].paragraph_format.keep_with_next = bool(exhibit.label)
    _add_caption(document, exhibit)


def _add_table(document: Document, exhibit: Exhibit) -> None:
    frame: pl.DataFrame = exhibit.content
    _add_caption(document, exhibit)
    lines, aligned = [list(map(printable, frame.columns)), *frame.rows()], is_figures(frame)
    size = _TABLE_TYPE if frame.width < _MANY_COLUMNS else _SMALL_TYPE
    table = document.add_table(0, frame.width, "Light Shading")
    table.autofit = False
    look = table._tbl.tblPr.find(qn("w:tblLook"))  # rules above and below, as in a journal, and no shading
    for setting, value in (("noHBand", "1"), ("firstColumn", "0"), ("val", "0620")):
        look.set(qn(f"w:{setting}"), value)
    for column, ems in zip(table.columns, column_widths(frame, _WIDTH / size, 1.7), strict=True):
        column.width = Emu(round(ems * size))
    for number, line in enumerate(lines):
        row = table.add_row()
        _mark_row(row, "w:tblHeader" if number == 0 else "w:cantSplit")
        for cell, text, is_right in zip(row.cells, line, aligned, strict=True):
            paragraph = cell.paragraphs[0]
            run = paragraph.add_run(text)
            run.font.size, run.bold = size, number == 0
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_right else None
            paragraph.paragraph_format.keep_with_next = number < min(len(lines) - 1, 14)
    for note in exhibit.notes:
        document.add_paragraph().add_run(printable(note)).font.size = _TABLE_TYPE
    if not exhibit.notes:
        document.add_paragraph().paragraph_format.space_after = 0


def _mark_row(row: Any, setting: str) -> None:
    row._tr.get_or_add_trPr().append(OxmlElement(setting))
