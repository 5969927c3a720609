"""Markdown, with its figures in a folder beside it."""

import re
from pathlib import Path
from urllib.parse import quote

from rocframe.plot import pictures
from rocframe.report.document import Report, is_figures


def render(report: Report, path: Path) -> dict[Path, bytes]:
    blocks = [f"# {_line(report.title)}"] if report.title else []
    files: dict[Path, bytes] = {}
    for section in report.sections():
        blocks += [f"## {_line(section.heading)}"] * bool(section.heading)
        blocks += map(_line, section.paragraphs)
        marks = (f"{number}." if section.is_numbered else "-" for number in range(1, len(section.items) + 1))
        blocks += filter(
            None, ["\n".join(f"{mark} {_line(item)}" for mark, item in zip(marks, section.items, strict=True))]
        )
        for exhibit in section.exhibits:
            caption = [f"**{exhibit.label}** {_line(exhibit.caption)}"] * bool(exhibit.label)
            if exhibit.is_table:
                table, rules = exhibit.content, ("---:" if each else "---" for each in is_figures(exhibit.content))
                rows = [map(_line, table.columns), rules, *(map(_line, row) for row in table.rows())]
                blocks += [*caption, "\n".join(f"| {' | '.join(row)} |" for row in rows), *map(_line, exhibit.notes)]
            else:
                figure = Path(f"{path.stem}_figures", f"figure-{len(files) + 1}.png")
                files[path.parent / figure] = pictures.png(pictures.svg(exhibit.content))
                blocks += [f"![{_line(section.heading)}]({quote(figure.as_posix())})", *caption]
    return files | {path: ("\n\n".join(blocks) + "\n").encode()}


def _line(text: str) -> str:
    """One line in which nothing is markup. An underscore inside a word, and < before a space or digit, are none."""
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    text = re.sub(r"<(?![ \d])", "&lt;", re.sub(r"&(?=\S)", "&amp;", text))
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", re.sub(r"^[->+]", r"\\\g<0>", text))
