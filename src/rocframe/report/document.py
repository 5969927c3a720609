"""A report: text, tables and charts, which can be shown in a notebook and saved."""

from __future__ import annotations

import html
import os
import re
from collections.abc import Collection, Mapping, Sequence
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

_FORMATS = {".html": "as_html", ".docx": "as_docx", ".xlsx": "as_xlsx", ".md": "as_markdown", ".tex": "as_latex"}
MAX_PRINTED_ROWS = 10_000


@dataclass(frozen=True)
class Exhibit:
    """A chart, or a table that holds text alone."""

    content: Any
    label: str = ""
    """Such as "Table 2.", if it has a caption."""
    caption: str = ""
    notes: Sequence[str] = ()

    @property
    def is_table(self) -> bool:
        return isinstance(self.content, pl.DataFrame)


@dataclass(frozen=True)
class Section:
    """Part of a report as it is printed: its paragraphs, then any list, then its charts and tables."""

    heading: str
    text: str = ""
    exhibits: Sequence[Exhibit] = ()
    items: Sequence[str] = ()
    is_numbered: bool = False
    """Whether the list is."""

    @property
    def paragraphs(self) -> list[str]:
        return [each for each in self.text.split("\n\n") if each]

    @property
    def tables(self) -> list[pl.DataFrame]:
        return [each.content for each in self.exhibits if each.is_table]

    @property
    def charts(self) -> list[Any]:
        return [each.content for each in self.exhibits if not each.is_table]


@dataclass
class Report:
    """Text, tables and charts that are shown and saved together. `roc.report` makes one, and so can you.

    Args:
        tables: Frames by name, such as the verbs' results.
        charts: Altair charts, or figures of `rocframe.plot.figure`, by name.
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
            if not hasattr(chart, "resolve_scale")
            and not hasattr(chart, "mark_line")
            and not hasattr(chart, "width_mm")
        ]:
            raise RocError(f"charts= takes Altair charts, and {listed(strays)} is not one.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report in the format of the path's suffix. If that fails, an existing file is left as it was.

        `.html` is one file that works offline. `.docx` has 300 dpi figures. `.xlsx` has a sheet for each table,
        with its numbers unrounded. `.md` and `.tex` have their figures in the folder `<name>_figures` beside them.
        """
        write_all(self._render(checked_target(path, _FORMATS)))

    def sections(self) -> list[Section]:
        """What is printed, in order."""
        tables = (Section(str(name), exhibits=[Exhibit(printed(name, table))]) for name, table in self.tables.items())
        charts = (Section(str(name), exhibits=[Exhibit(chart)]) for name, chart in self.charts.items())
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


def printed(name: object, table: AnyFrame, counts: Collection[str] = ()) -> pl.DataFrame:
    """A table as text. `counts` are further columns whose thousands are set apart."""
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
                cell(value, each.dtype.is_integer() and (each.name in ("n", *counts) or each.name.startswith("n_")))
                for value in each
            ],
            pl.String,
        )
        for each in format_table(frame)
    )


def is_figures(table: pl.DataFrame) -> list[bool]:
    """Which columns of a printed table hold figures, which are set flush right."""
    figure = re.compile(r"[<>≈]?[−-]?[\d∞]([\d\s.,%()∞–−～e+-]| to )*")
    return [
        any(column) and all(figure.fullmatch(cell) for cell in column if cell)
        for column in map(pl.Series.to_list, table)
    ]


def column_widths(table: pl.DataFrame, room: float, padding: float) -> list[float]:
    """In ems. Where they do not all fit, long text and headings wrap before figures do."""
    from rocframe.plot.style import text_width

    wanted, least = [], []
    for column, is_unbroken in zip(table, is_figures(table), strict=True):
        cells = max((text_width(cell) + 0.4 * cell.count("%") for cell in column), default=0)
        words = max(map(text_width, re.split(r"\s|(?<=[\u4e00-\u9fff])", column.name)))
        wanted.append(max(1.08 * cells, 1.2 * text_width(column.name)) + padding)
        least.append(max(cells if is_unbroken else min(1.08 * cells, 9), 1.1 * words) + padding)
    if sum(least) >= room:
        return [each * room / sum(least) for each in least]
    share = min(1, (room - sum(least)) / max(sum(wanted) - sum(least), 1e-9))
    return [low + share * max(high - low, 0) for low, high in zip(least, wanted, strict=True)]
