"""Axes, bins and thresholds that suit how common the outcome is."""

import math

from rocframe.options import as_grid

RARE = 0.01
"""Where the outcome is rarer, risks span several powers of ten, and are drawn on logarithmic axes."""
FEWEST_FOR_A_CURVE = 20
"""A smooth calibration curve has four parameters. With fewer events than five for each, bins are drawn instead."""
FEW_BINS = 3
_UNCOMMON = 0.1
_THRESHOLD_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9)
_BIN_STEPS = (1, 1.5, 2.2, 3.3, 4.7, 6.8)


def _round_numbers(low: float, high: float, steps: tuple[float, ...]) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    return [each for each in as_grid(step * 10.0**power for power in powers for step in steps) if low <= each <= high]


def thresholds(prevalence: float | None) -> list[float]:
    """Of a decision curve: each per cent, and for an uncommon outcome finer steps from a tenth of its prevalence."""
    usual = [each / 100 for each in range(1, 100)]
    if not (prevalence and 0 < prevalence < _UNCOMMON):
        return usual
    return as_grid([*_round_numbers(max(prevalence / 10, 1e-9), 0.05, _THRESHOLD_STEPS), *usual])


def log_edges(low: float, high: float) -> list[float]:
    """Round numbers between two positive ones, about evenly spaced on a logarithmic axis."""
    return _round_numbers(max(low, high * 1e-9), high, _BIN_STEPS)
