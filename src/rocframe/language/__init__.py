"""The words that readers see, in one catalogue for each language: notes, the words on charts, and reports."""

from collections.abc import Iterator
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


@contextmanager
def speaking(code: LanguageCode) -> Iterator[None]:
    """Within this block, notes and charts are worded in the given language."""
    token = _spoken.set(code)
    try:
        yield
    finally:
        _spoken.reset(token)


def catalogue(part: str, code: LanguageCode | None = None) -> ModuleType:
    """One part of a language's catalogue. By default the language is the one being spoken."""
    return import_module(f"rocframe.language.{_CATALOGUES[code or _spoken.get()]}.{part}")


def worded(note: Note) -> str:
    code, *values = (note,) if isinstance(note, str) else note
    sentence: str = catalogue("notes").NOTES[code]
    return sentence.format(*values)
