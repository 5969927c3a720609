"""Run a page's Python blocks in order, and compare what they print and draw with what the page shows."""

import ast
import contextlib
import io
import re
import tempfile
import warnings
from pathlib import Path

import pictures
import polars as pl
from agreement import agree

import rocframe

_EXAMPLE = re.compile(
    r"(?P<skipped>^<!-- not run: [^\n]+ -->\n)?"
    r"^```python(?P<options>[^\n]*)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<printed>.*?)^```\n)?"
    r"(?:\n(?P<picture>!\[[^\]]*\]\((?P<path>(?:[./a-z]+/)?pictures/[^)]+)\))\n)?",
    re.MULTILINE | re.DOTALL,
)
_PRIVATE_IMPORT = re.compile(r"^\s*(?:from|import) rocframe\.(?!(?:dask|plot)\s)", re.MULTILINE)


def run_page(page: Path, write: bool) -> list[str]:
    """The page's problems. With `write`, its printouts and pictures are brought up to date instead."""
    text, names, problems = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, []

    def renewed(example: re.Match[str]) -> str:
        if example["skipped"]:
            return example[0]
        code, line = example["code"], text.count("\n", 0, example.start()) + 1

        def complain(problem: str) -> None:
            problems.append(f"{page}:{line}: {problem}")

        if example["options"] or _PRIVATE_IMPORT.search(code):
            complain("An example is a plain `python` block that imports only public names.")
        printed, last = _run("\n" * line + code, str(page), names)
        if not write and not agree(example["printed"] or "", printed):
            complain(f"The example now prints:\n{printed}")
        if isinstance(last, pictures.Drawing) != bool(example["picture"]):
            complain(
                "A block that ends in a chart, and no other, is followed by `![what it shows](pictures/name.png)`."
            )
        elif example["picture"] and write:
            pictures.write(last, code, page.parent / example["path"])
        elif example["picture"] and not pictures.is_current(last, code, page.parent / example["path"]):
            complain(f"{example['path']} no longer shows what the example draws.")
        parts = [f"```python\n{code}```", printed and f"```text\n{printed}\n```", example["picture"]]
        return "\n\n".join(filter(None, parts)) + "\n"

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), pl.Config(), warnings.catch_warnings():
        warnings.simplefilter("error", rocframe.RocWarning)  # the page would not show it
        new_text = _EXAMPLE.sub(renewed, text)
    if write:
        page.write_text(new_text, encoding="utf-8")
    return problems


def _run(code: str, filename: str, names: dict[str, object]) -> tuple[str, object]:
    """What the code prints, and the value of its last line, as in a notebook."""
    tree = ast.parse(code, filename)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile(tree, filename, "exec"), names)
        value = last and eval(compile(ast.Expression(last), filename, "eval"), names)
    return "\n".join(line.rstrip() for line in output.getvalue().rstrip().splitlines()), value
