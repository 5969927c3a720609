"""Wording charts, headings, and the phrases and figures of a report, from the catalogues."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from rocframe import formatting
from rocframe.language import LanguageCode, catalogue, own_words
from rocframe.language.references import Citations
from rocframe.options import check_choice

Vocabulary: TypeAlias = Literal["clinical", "credit", "fraud", "general"]

DIGITS = 3
_OWN_SPACE = "\uffff"
"""Stands for a phrase's own spaces while it is filled in, so that those in the user's text are left alone."""


def heading(name: str) -> str:
    """Of a column, a metric or a severity. A name that the catalogue lacks stays as it is."""
    return str(own_words().get(name) or catalogue("tables").HEADINGS.get(name, name))


def chart_words(code: str, *values: object) -> str:
    text = str(own_words().get(code) or catalogue("charts").WORDS.get(code, heading(code)))
    return text.format(*values) if values else text


@dataclass(frozen=True)
class Language:
    """Calling it words a phrase. In that, `{t[units]}` is a term of the vocabulary, and `{cite[delong]}` a citation."""

    code: LanguageCode
    vocabulary: Vocabulary = "clinical"
    labels: Mapping[str, str] = field(default_factory=dict)
    """Readable names for columns and levels."""
    time_unit: str | None = None
    citations: Citations = field(default_factory=Citations)

    def __post_init__(self) -> None:
        check_choice("language", self.code, get_args(LanguageCode))
        check_choice("vocabulary", self.vocabulary, get_args(Vocabulary))

    def __call__(self, phrase: str, /, **values: object) -> str:
        words, own = catalogue("report", self.code), catalogue("vocabulary", self.code)
        text = own.PHRASES.get(self.vocabulary, {}).get(phrase) or words.PHRASES[phrase]
        text = text.replace(" ", _OWN_SPACE).format(t=own.TERMS[self.vocabulary], cite=self.citations, **values)
        if words.UNSPACED:
            marks, letters = words.UNSPACED
            text = re.sub(f"(?<={marks}){_OWN_SPACE}|{_OWN_SPACE}(?={marks})", "", text)
            text = re.sub(f"(?<={letters}){_OWN_SPACE}(?={letters})", "", text)
        return str(text.replace(_OWN_SPACE, " "))

    def words(self) -> dict[str, str]:
        """For `speaking`."""
        words = dict(catalogue("vocabulary", self.code).WORDS.get(self.vocabulary, {}))
        if self.time_unit:
            unit = self._unit(2)
            words["horizon"] = self("horizon in", unit=unit)
            words["at horizon"] = self("time in", time="{}", unit=unit.replace("{", "{{").replace("}", "}}"))
        return words

    def _unit(self, time: float) -> str:
        unit = " ".join(formatting.printable(self.time_unit or "").split())
        known = catalogue("vocabulary", self.code).TIME_UNITS.get(unit.lower().removesuffix("s"))
        return str(known[time != 1]) if known else unit

    def time(self, time: float) -> str:
        text = formatting.score(time)
        return self("time in", time=text, unit=self._unit(time)) if self.time_unit else self("time", time=text)

    def named(self, name: object) -> str:
        return self.labels.get(str(name), str(name))

    def p(self, value: float) -> str:
        text = formatting.p_value(value)
        return self("p", relation=text[0] if text[0] in "<>" else "=", value=text.lstrip("<>"))

    def span(self, low: float | None, high: float | None) -> str:
        _, first, last = formatting.figures([low, low, high], DIGITS)
        return self("span", low=first, high=last)

    def interval(self, row: Mapping[str, Any], column: str, level: float, p: str = "", percent: bool = False) -> str:
        estimate, low, high = formatting.figures([row[column], row.get("ci_low"), row.get("ci_high")], DIGITS, percent)
        more = p and self("semicolon") + p
        return (
            self("interval", estimate=estimate, low=low, high=high, level=f"{100 * level:g}%", p=more)
            if low
            else estimate
        )

    def listed(self, items: Sequence[str], last: str = "and") -> str:
        return self(last).join(filter(None, [self("comma").join(items[:-1]), items[-1]]))
