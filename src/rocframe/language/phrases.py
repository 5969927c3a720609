"""Phrases and figures in a report's language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from rocframe import formatting
from rocframe.language import LanguageCode
from rocframe.language.chinese import report as chinese
from rocframe.language.english import report as english
from rocframe.options import check_choice

DIGITS = 3


@dataclass(frozen=True)
class Language:
    code: LanguageCode

    def __post_init__(self) -> None:
        check_choice("language", self.code, get_args(LanguageCode))

    def __call__(self, phrase: str, /, **values: object) -> str:
        return (chinese.PHRASES if self.code == "zh" else english.PHRASES)[phrase].format(**values)

    def heading(self, name: str) -> str:
        """Of a column, a metric or a severity."""
        return (chinese if self.code == "zh" else english).HEADINGS.get(name) or formatting.NAMES.get(name, name)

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
