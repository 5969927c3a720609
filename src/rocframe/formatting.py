"""Numbers as they are written in a paper."""

import math


def number(value: float | None, digits: int) -> str:
    if value is None or math.isnan(value):
        return ""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:z,.{digits}f}".replace("-", "−")


def with_interval(estimate: float | None, low: float | None, high: float | None, digits: int) -> str:
    """`0.89 (0.86–0.92)`. A dash next to a minus sign is unreadable, so negative limits are joined by "to"."""
    limits = number(low, digits), number(high, digits)
    if not all(limits):
        return number(estimate, digits)
    joint = " to " if "−" in "".join(limits) else "–"
    return f"{number(estimate, digits)} ({joint.join(limits)})"


def interval_name(level: float | None) -> str:
    return "CI" if level is None else f"{100 * level:g}% CI"
