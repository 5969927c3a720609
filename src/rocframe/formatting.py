"""Numbers as they are written in a paper."""

import math
import re

from rocframe.language import catalogue

_LONGEST_LABEL = 13


def number(value: float | None, digits: int) -> str:
    if value is None or math.isnan(value):
        return ""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:z,.{digits}f}".replace("-", "−")


def with_interval(estimate: float | None, low: float | None, high: float | None, digits: int) -> str:
    return joined(number(estimate, digits), number(low, digits), number(high, digits))


def joined(estimate: str, low: str, high: str) -> str:
    """`0.89 (0.86–0.92)`, with the dash of the language being spoken."""
    if not (estimate and low and high):
        return estimate
    words = catalogue("tables")
    return f"{estimate} ({low}{words.DASH_BY_MINUS if {'−', '-'} & set(low + high) else words.DASH}{high})"


def printable(text: str) -> str:
    """Without the control characters that XML, and so SVG and Word, cannot hold."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\N{REPLACEMENT CHARACTER}", text)


def interval_name(level: float | None) -> str:
    return "CI" if level is None else f"{100 * level:g}% CI"


def p_value(value: float | None, digits: int = 3) -> str:
    smallest = 10.0**-digits
    return f"<{number(smallest, digits)}" if value is not None and value < smallest else number(value, digits)


def score(value: object) -> str:
    """A threshold, with every digit that it needs to be read back: rounding one changes who tests positive."""
    if isinstance(value, float):
        return number(value, 0) if math.isinf(value) else repr(float(value) + 0).removesuffix(".0")
    return "" if value is None else str(value)


def brief(value: object) -> str:
    """A value on a chart. One that is too long for that is rounded, and marked as such."""
    return f"≈{value:.6g}" if isinstance(value, float) and len(score(value)) > _LONGEST_LABEL else score(value)
