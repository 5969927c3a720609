"""Markdown, with its figures in a folder beside it."""

import re
from pathlib import Path
from urllib.parse import quote

from rocframe.plot import pictures
from rocframe.report.document import Report


def render(report: Report, path: Path) -> dict[Path, bytes]:
    blocks = [f"# {_line(report.title)}"] if report.title else []
    files: dict[Path, bytes] = {}
    for section in report.sections():
        blocks += [f"## {_line(section.heading)}"] * bool(section.heading)
        blocks += [_line(paragraph) for paragraph in section.text.split("\n\n") if paragraph]
        for chart in section.charts:
            figure = Path(f"{path.stem}_figures", f"figure-{len(files) + 1}.png")
            files[path.parent / figure] = pictures.png(pictures.svg(chart))
            blocks.append(f"![{_line(section.heading)}]({quote(figure.as_posix())})")
        for table in section.tables:
            rows = [map(_line, table.columns), ["---"] * table.width, *(map(_line, row) for row in table.rows())]
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return files | {path: ("\n\n".join(blocks) + "\n").encode()}


def _line(text: str) -> str:
    """One line in which nothing is markup. An underscore inside a word, and < before a space or digit, are none."""
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    text = re.sub(r"<(?![ \d])", "&lt;", re.sub(r"&(?=\S)", "&amp;", text))
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", re.sub(r"^[->+]", r"\\\g<0>", text))
