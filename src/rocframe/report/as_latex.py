"""A LaTeX document, with its figures as PDF files in a folder beside it."""

import re
import unicodedata
from pathlib import Path

import polars as pl

from rocframe.formatting import printable
from rocframe.plot import pictures
from rocframe.report.document import Exhibit, Report, Section, column_widths, is_figures

_PREAMBLE = r"""\usepackage[margin=20mm]{geometry}
\usepackage{lmodern, array, booktabs, caption, float, graphicx, longtable, parskip}
\captionsetup{font=small, labelfont=bf, labelsep=period, singlelinecheck=false}
\setlength{\LTleft}{0pt}
\setlength{\tabcolsep}{5pt}
\setlength{\LTcapwidth}{\textwidth}
\setlength{\emergencystretch}{3em}
\setcounter{secnumdepth}{0}"""
_TEXT_WIDTH, _TEXT_HEIGHT = 480, 600
"""Points."""
_MANY_COLUMNS = 8
_COMMANDS = {
    **{each: "\\" + each for each in "#$%&_{}"},
    # After a line break, a bracket or a star would be read as its option. The others would join in ligatures.
    **{each: "{" + each + "}" for each in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "×": r"$\times$",
    "～": r"$\sim$",
    "²": "$^2$",
    "\N{REPLACEMENT CHARACTER}": "?",
}


def render(report: Report, path: Path) -> dict[Path, bytes]:
    # TeX cannot read a file whose name has a character that means something to it.
    folder = re.sub(r"[^A-Za-z0-9_-]", lambda odd: f"-{ord(odd[0]):x}-", path.stem) + "_figures"
    files: dict[Path, bytes] = {}
    blocks = [rf"\title{{{_text(report.title)}}}\author{{}}\date{{}}\maketitle"] if report.title else []
    for section in report.sections():
        blocks += _opening(section)
        for exhibit in section.exhibits:
            if exhibit.is_table:
                blocks.append(_table(exhibit))
                continue
            name, drawing = f"{folder}/figure-{len(files) + 1}.pdf", pictures.svg(exhibit.content)
            files[path.parent / name] = pictures.pdf(pictures.flattened(drawing))
            blocks.append(_figure(exhibit, name, drawing))
    body = "\n\n".join(blocks)
    if any(unicodedata.east_asian_width(letter) in "WF" for letter in set(body)):
        scheme = "chinese" if report.language == "zh" else "plain"
        opening = rf"% !TEX program = xelatex{chr(10)}\documentclass[a4paper, scheme={scheme}]{{ctexart}}"
    else:
        opening = "\\documentclass[a4paper]{article}\n\\usepackage[T1]{fontenc}"
    return files | {path: f"{opening}\n{_PREAMBLE}\n\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n".encode()}


def _text(text: str) -> str:
    """One line in which nothing is a command."""
    letters = "".join(_COMMANDS.get(letter) or _greek(letter) for letter in " ".join(printable(text).split()))
    return re.sub(r"([-',])(?=\1)", r"\1{}", letters)


def _greek(letter: str) -> str:
    """TeX's usual fonts have Greek letters only as mathematics."""
    if "α" <= letter <= "ω" and letter not in "ςο":
        return "$\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda") + "$"
    if letter in "ΓΔΘΛΞΠΣΥΦΨΩ":
        return "$\\" + unicodedata.name(letter).split()[-1].title().replace("Lamda", "Lambda") + "$"
    return letter


def _opening(section: Section) -> list[str]:
    blocks = [rf"\section{{{_text(section.heading)}}}"] * bool(section.heading) + list(map(_text, section.paragraphs))
    if section.items:
        kind, items = (
            "enumerate" if section.is_numbered else "itemize",
            (rf"\item {_text(each)}" for each in section.items),
        )
        blocks.append("\n".join([rf"\begin{{{kind}}}", *items, rf"\end{{{kind}}}"]))
    return blocks


def _figure(exhibit: Exhibit, name: str, drawing: str) -> str:
    width, height = pictures.size(drawing)
    scale = min(pictures.PRINTED_SIZE, _TEXT_WIDTH / width, _TEXT_HEIGHT / height)
    caption = [rf"\caption{{{_text(exhibit.caption)}}}"] * bool(exhibit.label)
    picture = rf"\includegraphics[width={scale * width / _TEXT_WIDTH:.3f}\linewidth]{{{name}}}"
    return "\n".join([r"\begin{figure}[H]", r"\centering", picture, *caption, r"\end{figure}"])


def _table(exhibit: Exhibit) -> str:
    frame: pl.DataFrame = exhibit.content
    if not frame.width:
        return ""
    sides = (r"\raggedleft" if each else r"\raggedright" for each in is_figures(frame))
    size, em = (r"\small", 9.5) if frame.width < _MANY_COLUMNS else (r"\footnotesize", 8.5)
    widths = column_widths(frame, _TEXT_WIDTH / em, 1.3)
    columns = "".join(
        rf">{{{side}\arraybackslash}}p{{{max(em * ems - 10, 8):.0f}pt}}"
        for side, ems in zip(sides, widths, strict=True)
    )
    header = [r"\toprule", " & ".join(map(_text, frame.columns)) + r" \\", r"\midrule"]
    return "\n".join(
        [
            rf"{{{size}\begin{{longtable}}{{{columns}}}",
            *[rf"\caption{{{_text(exhibit.caption)}}} \\"] * bool(exhibit.label),
            *header,
            r"\endfirsthead",
            *header,
            r"\endhead",
            r"\bottomrule",
            r"\endlastfoot",
            *(
                " & ".join(map(_text, row)) + (r" \\*" if place < 14 else r" \\")
                for place, row in enumerate(frame.rows())
            ),
            r"\end{longtable}",
            *(_text(note) + r"\par" for note in exhibit.notes),
            "}",
        ]
    )
