"""Finding, for many estimates at once, the critical value at which a limit has come a given distance.

A limit's reach is about proportional to the critical value, so on logarithmic scales the secant method takes four or
five steps. A general solver takes twice as many, and on a small frame they are most of the time of a test.
"""

from collections.abc import Callable

import numpy as np

from rocframe.core.arrays import Array

LARGEST_Z = 1e4
_LOWEST, _HIGHEST = np.log(1e-12), np.log(LARGEST_Z)
_CLOSE = 1e-11
_FREE_STEPS = 8
"""After these, every second step halves the bracket, so that the search always ends."""


def solve(share_at: Callable[[Array], Array], rounding: Array) -> Array:
    """The critical values at which `share_at`, the share of the distance that each limit has come, reaches 1.

    They are 0 or infinite where it never crosses 1. `rounding` is the error in each share.
    """
    low, high = np.full((2, len(rounding)), [[_LOWEST - _CLOSE / 2], [_HIGHEST + _CLOSE / 2]])
    log_z, is_open, slope, before = np.full(len(low), np.log(2)), np.ones(len(low), bool), np.ones(len(low)), None
    for step in range(100):
        excess = np.log(np.clip(share_at(np.exp(log_z)), 1e-300, 1e300))
        low, high = np.where(excess < 0, log_z, low), np.where(excess > 0, log_z, high)
        is_open &= (np.abs(excess) > 1e-12 + rounding) & (high - low > _CLOSE)
        if not is_open.any():
            break
        if before is not None:
            slope = (excess - before[1]) / (log_z - before[0])
        trial, before = np.clip(log_z - excess / np.abs(slope), _LOWEST, _HIGHEST), (log_z, excess)
        is_useful = (trial > low) & (trial < high) & (step < _FREE_STEPS or step % 2 > 0)
        log_z = np.where(is_open, np.where(is_useful, trial, (low + high) / 2), log_z)
    return np.select([np.isnan(excess), low >= _HIGHEST, high <= _LOWEST], [np.nan, np.inf, 0], np.exp(log_z))
