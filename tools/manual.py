"""Check that the README and the manual are true: their examples' outputs, their links and the reference."""

import argparse
import os
import re
import sys
from pathlib import Path

import reference

from examples import run_page

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "docs" / "reference.md"


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    problems = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            problems.append(f"{page}: The link to {path}#{anchor} leads nowhere.")
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="by default, all")
    parser.add_argument("--write", action="store_true", help="bring the outputs and the reference up to date")
    asked = parser.parse_args()
    pages = [page.resolve() for page in asked.pages] or sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    os.environ.update(COLUMNS="120", POLARS_TABLE_WIDTH="120")  # whatever this terminal's width

    problems = []
    if REFERENCE in pages and asked.write:
        REFERENCE.write_text(reference.page(), encoding="utf-8")
    elif REFERENCE in pages and REFERENCE.read_text(encoding="utf-8") != reference.page():
        problems.append(f"{REFERENCE}: The docstrings have changed.")
    for page in pages:
        problems += run_page(page, asked.write)
    for page in pages:
        problems += broken_links(page)
    if problems:
        sys.exit("\n".join([*problems, "`.ci/manual --write` renews outputs and the reference. Read what it changes."]))


if __name__ == "__main__":
    main()
