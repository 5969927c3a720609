"""Numbers as they are written in a paper."""

import math
import re


def number(value: float | None, digits: int) -> str:
    if value is None or math.isnan(value):
        return ""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:z,.{digits}f}".replace("-", "−")


def with_interval(estimate: float | None, low: float | None, high: float | None, digits: int) -> str:
    return joined(number(estimate, digits), number(low, digits), number(high, digits))


def joined(estimate: str, low: str, high: str) -> str:
    """`0.89 (0.86–0.92)`. A dash next to a minus sign is unreadable, so negative limits are joined by "to"."""
    if not (estimate and low and high):
        return estimate
    return f"{estimate} ({low}{' to ' if {'−', '-'} & set(low + high) else '–'}{high})"


def printable(text: str) -> str:
    """Without the control characters that XML, and so SVG and Word, cannot hold."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\N{REPLACEMENT CHARACTER}", text)


def interval_name(level: float | None) -> str:
    return "CI" if level is None else f"{100 * level:g}% CI"


def p_value(value: float | None, digits: int = 3) -> str:
    smallest = 10.0**-digits
    return f"<{number(smallest, digits)}" if value is not None and value < smallest else number(value, digits)


def score(value: object) -> str:
    """A threshold, in full where that is short: rounding one changes who tests positive."""
    if value is None:
        return ""
    return (f"{value:.7g}" if value % 1 else number(value, 0)) if isinstance(value, float) else str(value)


NAMES = {
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "partial_auc": "Partial AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "scaled_brier": "Scaled Brier score",
    "log_loss": "Log loss",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "oe_ratio": "Observed / expected",
    "ici": "ICI",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "f1": "F1",
    "mcc": "MCC",
    "lr_positive": "LR+",
    "lr_negative": "LR−",
    "false_alarms_per_1000": "False alarms per 1,000",
    "net_benefit": "Net benefit",
    "concordance": "Concordance",
}
"""The metrics, as a reader knows them."""
