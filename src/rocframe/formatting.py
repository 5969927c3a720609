"""Numbers as they are written in a paper."""

import math
import re
from collections.abc import Sequence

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


def _decimals(pairs: Sequence[tuple[float, float]], digits: int) -> int:
    """Those at which the numbers of each pair look different, unless they differ only by rounding errors."""
    apart = [(one, other) for one, other in pairs if abs(one - other) > _ROUNDING_ERROR]
    while digits < _MOST_DIGITS and any(round(one, digits) == round(other, digits) for one, other in apart):
        digits += 1
    return digits


def _enough_digits(values: Sequence[float | None], digits: int) -> list[int]:
    """For an estimate and any limits, the decimals at which none looks like 0 or 1 unless it is, and limits differ.

    Where the limits are close together, or absent, all get the same number, and an estimate that needed more shows two
    digits of its distance from 0 or 1.
    """
    finite = [each if each is not None and math.isfinite(each) else None for each in values]
    needed = [digits if each is None else _decimals([(each, 0), (each, 1)], digits) for each in finite]
    estimate, *limits = finite
    low, high = limits or (estimate, estimate)
    if estimate is None or low is None or high is None or abs(high - low) > 10.0 ** (1 - digits):
        return needed
    if needed[0] > digits:
        needed.append(1 - math.floor(math.log10(min(abs(estimate), abs(estimate - 1)))))
    return [_decimals([(low, high)], max(needed))] * len(values)


def figures(values: Sequence[float | None], digits: int, percent: bool = False) -> list[str]:
    """An estimate and any limits, with as many more decimals as they need. A percentage has two fewer."""
    decimals = zip(values, _enough_digits(values, max(digits, 2 * percent)), strict=True)
    if not percent:
        return [number(each, own) for each, own in decimals]
    return [(text := number(each and 100 * each, own - 2)) and f"{text}%" for each, own in decimals]


def figure(value: float | None, digits: int = 3, percent: bool = False) -> str:
    return figures([value], digits, percent)[0]


def weighted_count(value: float | None) -> str:
    """Whole, if it is."""
    return (
        figure(value, 1)
        if value and math.isfinite(value) and abs(value - round(value)) > 1e-9 * value
        else number(value, 0)
    )


def with_interval(estimate: float | None, low: float | None, high: float | None, digits: int) -> str:
    return joined(*figures([estimate, low, high], digits))


def joined(estimate: str, low: str = "", high: str = "") -> str:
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
    if value is not None and round(value, digits) == 1 and value < 1 - _ROUNDING_ERROR:
        return f">{number(1 - smallest, digits)}"
    return f"<{number(smallest, digits)}" if value is not None and value < smallest else number(value, digits)


def score(value: object) -> str:
    """A threshold, with every digit that it needs to be read back: rounding one changes who tests positive."""
    if isinstance(value, float):
        return number(value, 0) if math.isinf(value) else repr(float(value) + 0).removesuffix(".0")
    return "" if value is None else str(value)


def brief(value: object) -> str:
    """A value on a chart. One that is too long for that is rounded, and marked as such."""
    return f"≈{value:.6g}" if isinstance(value, float) and len(score(value)) > _LONGEST_LABEL else score(value)
