"""The words that readers see, in one catalogue for each language: notes, the words on charts, and reports."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType
from typing import Literal, TypeAlias

LanguageCode: TypeAlias = Literal["en", "zh"]
Note: TypeAlias = str | tuple[object, ...]
"""The code of a note, or that code followed by the values that its sentence mentions."""

_CATALOGUES = {"en": "english", "zh": "chinese"}
_spoken: ContextVar[LanguageCode] = ContextVar("language", default="en")
_own_words: ContextVar[Mapping[str, str] | None] = ContextVar("own words", default=None)


@contextmanager
def speaking(code: LanguageCode, words: Mapping[str, str] | None = None) -> Iterator[None]:
    """Within this block, notes and charts are worded in the given language. `words` replace some of its own."""
    token, of_words = _spoken.set(code), _own_words.set(words)
    try:
        yield
    finally:
        _spoken.reset(token)
        _own_words.reset(of_words)


def own_words() -> Mapping[str, str]:
    """The headings and the words on charts that a report's vocabulary replaces."""
    return _own_words.get() or {}


def catalogue(part: str, code: LanguageCode | None = None) -> ModuleType:
    """One part of a language's catalogue. By default the language is the one being spoken."""
    return import_module(f"rocframe.language.{_CATALOGUES[code or _spoken.get()]}.{part}")


def worded(note: Note) -> str:
    code, *values = (note,) if isinstance(note, str) else note
    sentence: str = catalogue("notes").NOTES[code]
    return sentence.format(*values)
