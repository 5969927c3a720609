"""A workbook with a sheet for each table, in which numbers are numbers and text is never a formula."""

import math
import re
from datetime import date, datetime
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from typing import Any

import xlsxwriter

from rocframe.errors import RocError
from rocframe.formatting import printable
from rocframe.frames.tidy import read_result
from rocframe.language.phrases import Language
from rocframe.report.document import Report

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT, _MAX_NAME = 1_048_575, 16_384, 32_767, 31


def render(report: Report, path: Path) -> dict[Path, bytes]:
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold, day, moment = map(
            book.add_format, ({"bold": True}, {"num_format": "yyyy-mm-dd"}, {"num_format": "yyyy-mm-dd hh:mm:ss"})
        )
        for name, table in report.tables.items():
            frame = read_result(table, "a verb", [])
            if frame.height > _MAX_ROWS or frame.width > _MAX_COLUMNS:
                raise RocError(
                    f"The table {name!r} is too large for a sheet ({_MAX_ROWS:,} rows). Thin it, or write it as CSV."
                )
            sheet = _add_sheet(book, str(name))
            for place, column in enumerate(frame):
                _write_text(sheet, 0, place, column.name, bold)
                for row, value in enumerate(column, 1):
                    _write(sheet, row, place, value, moment if isinstance(value, datetime) else day)
            sheet.freeze_panes(1, 0)
            sheet.autofit(400)
        if report.text:
            sheet = _add_sheet(book, Language(report.language)("text"))
            sheet.set_column(0, 0, 120, book.add_format({"text_wrap": True, "valign": "top"}))
            for row, paragraph in enumerate(report.text.split("\n\n")):
                _write(sheet, row, 0, paragraph, None)
    return {path: content.getvalue()}


def _add_sheet(book: Any, name: str) -> Any:
    """Under the nearest name that Excel allows."""
    stem = re.sub(r"[\[\]:*?/\\]", "_", printable(name))
    stem = _shortened(stem, _MAX_NAME).strip("' ") or "table"
    taken, title, number = {"history", *(sheet.name.lower() for sheet in book.worksheets())}, stem, 1
    while title.lower() in taken:
        number += 1
        title = f"{_shortened(stem, _MAX_NAME - len(str(number)) - 1)} {number}"
    return book.add_worksheet(title)


def _shortened(text: str, most: int) -> str:
    """Excel counts in UTF-16, where an emoji takes two places."""
    return text.encode("utf-16-le")[: 2 * most].decode("utf-16-le", "ignore")


class _Exact(float):
    """xlsxwriter writes 16 digits, but a float may need 17, and a threshold that loses one flags other rows."""

    def __format__(self, spec: str) -> str:
        return repr(self).upper().removesuffix(".0")


def _write(sheet: Any, row: int, column: int, value: object, date_format: Any) -> None:
    """What a cell cannot hold exactly (infinity, a time zone, a very large integer) is written as text."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif (
        isinstance(value, int | float | Decimal)
        and math.isfinite(value)
        and not (isinstance(value, int) and abs(value) > 2**53)
    ):
        sheet.write_number(row, column, _Exact(value))
    elif isinstance(value, date) and getattr(value, "tzinfo", None) is None and value.year > 1900:
        sheet.write_datetime(row, column, value, date_format)
    else:
        _write_text(sheet, row, column, str(value))


def _write_text(sheet: Any, row: int, column: int, text: str, *cell_format: Any) -> None:
    if _shortened(text, _MAX_TEXT) != text:
        raise RocError(f"A text of {len(text):,} characters does not fit a cell ({_MAX_TEXT:,}). Shorten it.")
    if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would take it for its own markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *cell_format)
    else:
        sheet.write_string(row, column, text, *cell_format)
