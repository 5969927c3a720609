"""The options that every chart takes: `width=`, `height=` and `colors=`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from inspect import Parameter, Signature, cleandoc, signature
from typing import Any, TypeAlias, TypeVar

import altair as alt
from altair.utils.schemapi import debug_mode

from rocframe.arguments import public
from rocframe.errors import RocError, listed
from rocframe.options import as_list, is_number

R = TypeVar("R")
Colors: TypeAlias = str | Sequence[str] | Mapping[Any, str] | None

OPTIONS = {"width": "float | None", "height": "float | None", "colors": "Colors"}
_SIDES = (40, 5000)
_DESCRIPTION = (
    "`width` and `height` are those of each panel's plotting area, in pixels. `colors` is a list of colours, or a "
    "mapping from a model's or a group's name to its colour."
)


@dataclass(frozen=True)
class Canvas:
    """What the caller asked of the chart that is being drawn. None leaves the choice to the chart."""

    width: float | None = None
    height: float | None = None
    colors: Colors = None
    names: set[str] = field(default_factory=set)
    """Those of the lines drawn so far."""

    def __post_init__(self) -> None:
        for name, side in (("width", self.width), ("height", self.height)):
            if side is not None and not (is_number(side) and _SIDES[0] <= side <= _SIDES[1]):
                raise RocError(
                    f"{name}={side!r} must be a number of pixels from {_SIDES[0]} to {_SIDES[1]:,}. "
                    "For a size in print, use rocframe.plot.figure(width_mm=)."
                )
        if self.colors is not None:
            given = as_list(self.colors.values() if isinstance(self.colors, Mapping) else self.colors)
            if (wrong := [each for each in given if not _is_colour(each)]) or not given:
                raise RocError(f"colors= takes colours such as 'navy' or '#0072B2', but got {listed(wrong) or 'none'}.")

    def colours(self, names: Sequence[str], palette: Sequence[str]) -> list[str]:
        self.names.update(names)
        if isinstance(self.colors, Mapping):
            own = {" ".join(str(name).split()): colour for name, colour in self.colors.items()}
            return [own.get(name, palette[place % len(palette)]) for place, name in enumerate(names)]
        given = [] if self.colors is None else as_list(self.colors)
        palette = [*given, *(each for each in palette[len(given) :] if each not in given)]
        return [palette[place % len(palette)] for place in range(len(names))]


def _is_colour(value: object) -> bool:
    return isinstance(value, str) and bool(
        re.fullmatch(r"#([0-9a-f]{3}){1,2}|(rgb|hsl)\([\d.,% ]+\)", value.lower())
        or value.lower() in alt.ColorName.resolve_references()["enum"]
    )


_current: ContextVar[Canvas | None] = ContextVar("canvas", default=None)


def current() -> Canvas:
    return _current.get() or Canvas()


@contextmanager
def _drawing_on(canvas: Canvas) -> Iterator[None]:
    token = _current.set(canvas)
    try:
        yield
    finally:
        _current.reset(token)
    if (
        isinstance(canvas.colors, Mapping)
        and not {" ".join(str(each).split()) for each in canvas.colors} & canvas.names
    ):
        raise RocError(
            f"colors= names {listed(canvas.colors)}, but this chart has {listed(sorted(canvas.names))}. "
            "Use those names, or a list of colours."
        )


def with_keywords(form: Signature, options: Mapping[str, str]) -> Signature:
    """A signature with further options, each None by default. `options` maps their names to their types."""
    more = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in options.items()]
    return form.replace(parameters=[*form.parameters.values(), *more])


def chart(draw: Callable[..., R]) -> Callable[..., R]:
    """Give a function that draws a chart the shared options. `style.panel` and `style.looks` then follow them."""

    @wraps(draw)
    def drawn(*args: Any, **kwargs: Any) -> R:
        options = {name: kwargs.pop(name) for name in OPTIONS if name in kwargs}
        # Altair checks the whole chart when it is shown. Checking each part as it is made would double the time.
        with debug_mode(False), _drawing_on(Canvas(**options)) if options else nullcontext():
            return draw(*args, **kwargs)

    summary, _, rest = cleandoc(draw.__doc__ or "").partition("\n\n")
    drawn.__doc__ = "\n\n".join(filter(None, [summary, _DESCRIPTION, rest]))
    drawn.__signature__ = with_keywords(signature(draw), OPTIONS)  # type: ignore[attr-defined]
    return public(drawn)
