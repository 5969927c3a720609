"""The library's error and warning, and the wording that their messages share."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice


class RocError(ValueError):
    """The input or the arguments cannot be used. The message names the cause and the remedy."""


class RocWarning(UserWarning):
    """Rows were left out, or part of a result is undefined."""


def listed(values: Iterable[object], most: int = 6) -> str:
    """The first few values, for a message."""
    shown = [text if len(text := repr(v)) <= 60 else text[:57] + "..." for v in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class CallSite:
    """The user's line. It is recorded at the call because a lazy query warns later, from another thread."""

    filename: str
    line: int
    module: str

    @staticmethod
    def here() -> "CallSite":
        frame = sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "rocframe":
            frame = frame.f_back
        return CallSite(frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__", ""))

    def warn(self, message: str) -> None:
        warnings.warn_explicit(message, RocWarning, self.filename, self.line, self.module)


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {error.name or 'more packages'}, from the extra 'rocframe[{extra}]'. "
            f"Install it with: pip install '.[{extra}]', in a clone of rocframe."
        ) from error
