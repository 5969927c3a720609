"""Numbers as they are written in a paper."""

import math
import re

from rocframe.language import catalogue

_LONGEST_LABEL = 13
_ROUNDING_ERROR = 1e-12
_MOST_DIGITS = 13


def number(value: float | None, digits: int) -> str:
    if value is None or math.isnan(value):
        return ""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:z,.{digits}f}".replace("-", "−")


def enough_digits(digits: int, estimate: float | None, *limits: float | None, whole: float = 1) -> int:
    """The decimals at which no figure looks like 0 or like the `whole` unless it is, and limits differ if they do.

    The estimate then shows two digits of its distance from there. What is left of rounding errors counts as nothing.
    """
    values = [each for each in (estimate, *limits) if each is not None and math.isfinite(each)]
    pairs = [(each, end) for each in values for end in (0, whole)]
    pairs += [(values[-2], values[-1])] if len(values) > 2 else []
    apart = [pair for pair in pairs if abs(pair[0] - pair[1]) > _ROUNDING_ERROR * whole]
    needed = digits
    while needed < _MOST_DIGITS and any(round(one, needed) == round(other, needed) for one, other in apart):
        needed += 1
    for one, other in apart[:2] if values and values[0] is estimate else ():
        if one is estimate and round(one, digits) == round(other, digits):
            needed = max(needed, 1 - math.floor(math.log10(abs(one - other))))
    return needed


def figure(value: float | None, digits: int) -> str:
    return number(value, enough_digits(digits, value))


def with_interval(estimate: float | None, low: float | None, high: float | None, digits: int) -> str:
    digits = enough_digits(digits, estimate, low, high)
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
