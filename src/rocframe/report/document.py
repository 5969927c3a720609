"""A report: text, tables and charts, which can be shown in a notebook and saved."""

from __future__ import annotations

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from rocframe import formatting
from rocframe.errors import RocError, listed, needing
from rocframe.files import checked_target, write_all
from rocframe.frames.tidy import AnyFrame, read_result
from rocframe.language import LanguageCode, speaking
from rocframe.language.phrases import Language
from rocframe.tables import format_table

_FORMATS = {".html": "as_html", ".docx": "as_docx", ".xlsx": "as_xlsx", ".md": "as_markdown"}
MAX_PRINTED_ROWS = 10_000


@dataclass(frozen=True)
class Section:
    """Part of a report as it is printed. Its tables hold text alone."""

    heading: str
    text: str = ""
    tables: Sequence[pl.DataFrame] = ()
    charts: Sequence[Any] = ()


@dataclass
class Report:
    """Text, tables and charts that are shown and saved together. `roc.report` makes one, and so can you.

    Args:
        tables: Frames by name, such as the verbs' results.
        charts: Altair charts by name.
        text: Plain text, with a blank line between paragraphs.
        title: The heading of the whole.
        language: `"en"` or `"zh"`.
    """

    tables: Mapping[str, AnyFrame] = field(default_factory=dict)
    charts: Mapping[str, Any] = field(default_factory=dict)
    text: str = ""
    title: str = ""
    language: LanguageCode = "en"

    def __post_init__(self) -> None:
        Language(self.language)
        for name in ("tables", "charts"):
            if not isinstance(getattr(self, name), Mapping):
                raise RocError(f"{name}= is a mapping from a name to each, such as {name}={{'AUC by site': ...}}.")
        if strays := [
            name
            for name, chart in self.charts.items()
            if not hasattr(chart, "resolve_scale") and not hasattr(chart, "mark_line")
        ]:
            raise RocError(f"charts= takes Altair charts, and {listed(strays)} is not one.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report in the format of the path's suffix. If that fails, an existing file is left as it was.

        `.html` is one file that works offline. `.docx` has 300 dpi figures. `.xlsx` has a sheet for each table,
        with its numbers unrounded. `.md` has its figures in the folder `<name>_figures` beside it.
        """
        write_all(self._render(checked_target(path, _FORMATS)))

    def sections(self) -> list[Section]:
        """What is printed, in order."""
        tables = (Section(str(name), tables=[printed(name, table)]) for name, table in self.tables.items())
        charts = (Section(str(name), charts=[chart]) for name, chart in self.charts.items())
        return [*([Section("", self.text)] if self.text else []), *tables, *charts]

    def _render(self, path: Path) -> dict[Path, bytes]:
        with needing("report", "Saving or showing a report"), speaking(self.language):
            files: dict[Path, bytes] = import_module(f"rocframe.report.{_FORMATS[path.suffix.lower()]}").render(
                self, path
            )
        return files

    def _repr_html_(self) -> str:
        """In a frame of its own, so that its styles and the notebook's stay apart."""
        (page,) = self._render(Path("report.html")).values()
        return (
            f'<iframe sandbox srcdoc="{html.escape(page.decode())}" style="width:100%;height:800px;border:0"></iframe>'
        )

    def __repr__(self) -> str:
        return f"Report(tables={list(self.tables)}, charts={list(self.charts)})\n{self.text}"


def printed(name: object, table: AnyFrame) -> pl.DataFrame:
    """A table as text."""
    frame = read_result(table, "a verb", [])
    if len(frame) > MAX_PRINTED_ROWS:
        raise RocError(
            f"The table {name!r} has {len(frame):,} rows, and the limit for printing is {MAX_PRINTED_ROWS:,}. "
            "Save the report as .xlsx, or thin the table."
        )

    def cell(value: object, is_count: bool) -> str:
        return "" if value is None else f"{value:,}" if is_count else formatting.printable(str(value))

    return pl.DataFrame(
        pl.Series(
            each.name,
            [
                cell(value, each.dtype.is_integer() and (each.name == "n" or each.name.startswith("n_")))
                for value in each
            ],
            pl.String,
        )
        for each in format_table(frame)
    )
