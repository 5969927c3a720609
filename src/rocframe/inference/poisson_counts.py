"""Exact Poisson counts of many small means at once, from a table. NumPy's own take ten times as long."""

from functools import cache

import numpy as np

from rocframe.core.arrays import Array

MOST_ROWS = 31
"""A unit with more rows has no place in the table."""
_BITS = 11
_MOST_COUNTS = 128


class PoissonTable:
    """The counts of units of 0 to `MOST_ROWS` rows, with a mean of `rate` for each row.

    A few random bits pick a cell of the distribution function. The rare cell that spans a step needs more bits.
    """

    def __init__(self, rate: float) -> None:
        rows = np.arange(MOST_ROWS + 1)[:, None]
        ratios = np.hstack([np.exp(-rate * rows), rate * rows / np.arange(1, _MOST_COUNTS)])
        below = np.minimum(ratios.cumprod(axis=1).cumsum(axis=1), 1)
        below[:, -1] = 1
        self._steps = ((rows + below) * 2**_BITS).ravel()
        ends = np.ceil(self._steps).astype(np.intp)
        self._counts = np.tile(np.arange(_MOST_COUNTS, dtype=np.int8), len(rows)).repeat(np.diff(ends, prepend=0))
        self._counts[ends[ends > self._steps] - 1] = -1

    @staticmethod
    @cache
    def at(rate: float) -> "PoissonTable":
        return PoissonTable(rate)

    def draw(self, rng: np.random.Generator, sizes: Array, replicates: int) -> Array:
        """By replicate and unit. Units that are too large get no counts."""
        size = replicates * len(sizes)
        cells = rng.bit_generator.random_raw(-(-size // 4)).view(np.uint16)[:size].reshape(replicates, -1)
        cells >>= 16 - _BITS
        cells |= (sizes * (sizes <= MOST_ROWS)).astype(np.uint16) << _BITS
        counts: Array = self._counts.take(cells)
        unsure = (counts.ravel() < 0).nonzero()[0]
        within = cells.take(unsure) + rng.random(len(unsure)) * (1 - 1e-10)  # rounding must not reach the next cell
        counts.put(unsure, self._steps.searchsorted(within, "right") % _MOST_COUNTS)
        return counts
