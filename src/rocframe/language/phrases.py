"""Wording charts, headings, and the phrases and figures of a report, from the catalogues."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from rocframe import formatting
from rocframe.language import LanguageCode, catalogue
from rocframe.options import check_choice

DIGITS = 3
_OWN_SPACE = "\uffff"
"""Stands for a phrase's own spaces while it is filled in, so that those in the user's text are left alone."""


def heading(name: str) -> str:
    """Of a column, a metric or a severity. A name that the catalogue lacks stays as it is."""
    return str(catalogue("tables").HEADINGS.get(name, name))


def chart_words(code: str, *values: object) -> str:
    return str(catalogue("charts").WORDS.get(code, heading(code)).format(*values))


@dataclass(frozen=True)
class Language:
    code: LanguageCode

    def __post_init__(self) -> None:
        check_choice("language", self.code, get_args(LanguageCode))

    def __call__(self, phrase: str, /, **values: object) -> str:
        words = catalogue("report", self.code)
        text = words.PHRASES[phrase].replace(" ", _OWN_SPACE).format(**values)
        if words.UNSPACED:
            marks, letters = words.UNSPACED
            text = re.sub(f"(?<={marks}){_OWN_SPACE}|{_OWN_SPACE}(?={marks})", "", text)
            text = re.sub(f"(?<={letters}){_OWN_SPACE}(?={letters})", "", text)
        return str(text.replace(_OWN_SPACE, " "))

    def p(self, value: float) -> str:
        text = formatting.p_value(value)
        return self("p", relation="<" if text.startswith("<") else "=", value=text.removeprefix("<"))

    def span(self, low: float | None, high: float | None) -> str:
        return self("span", low=formatting.number(low, DIGITS), high=formatting.number(high, DIGITS))

    def interval(self, row: Mapping[str, Any], column: str, level: float, p: str = "") -> str:
        estimate, low, high = (formatting.number(row[name], DIGITS) for name in (column, "ci_low", "ci_high"))
        return (
            self(
                "interval",
                estimate=estimate,
                low=low,
                high=high,
                level=f"{100 * level:g}%",
                p=p and self("semicolon") + p,
            )
            if low
            else estimate
        )

    def listed(self, items: Sequence[str], last: str = "and") -> str:
        return self(last).join(filter(None, [self("comma").join(items[:-1]), items[-1]]))
