"""Drawing with replacement, in cache-sized blocks of replicates."""

import math
from collections.abc import Callable, Sequence
from typing import Self, TypeVar

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, count_type, index_type
from rocframe.core.segments import Segments
from rocframe.inference.poisson_counts import MOST_ROWS, PoissonTable

R = TypeVar("R")

_ROWS_PER_BINOMIAL = 16
"""Where units are larger on average, and few or very large, their counts are drawn outright."""
_BINOMIAL_COST = 3
_FEW_ROWS = 128
"""Fewer are all drawn one by one."""
_SHORTFALL = 2.5
"""The Poisson total is aimed so many standard deviations too low. The few replicates that overshoot are drawn again."""
_BLOCKS_AT_ONCE = 16
"""Long replicates share this much room, or else go two at a time, so that further threads take no further memory."""


def most_drawn(rows: int) -> int:
    """A unit of so many rows is drawn more often than this with a chance below 1e-100, by Chernoff's bound."""
    return 4 * rows + 100


class _Stratum:
    """Units from which as many rows are drawn, with replacement, as they hold.

    Poisson counts with a given total are multinomial. So small units get Poisson counts whose total falls a little
    short, and only the rest is drawn row by row. The distribution is exactly that of drawing every row.
    """

    def __init__(self, sizes: Array) -> None:
        self.sizes, self.rows = sizes, int(sizes.sum())
        self._width = count_type(most_drawn(int(sizes.max(initial=0))))
        filled = int(np.count_nonzero(sizes))
        self._is_tabled = 0 < self.rows <= max(_ROWS_PER_BINOMIAL * filled, min(filled**2, parallel.block()))
        self.cost = len(sizes) // 4 + (min(self.rows, _FEW_ROWS) if self._is_tabled else _BINOMIAL_COST * filled)
        """The room that a replicate takes, in floats."""
        if not self._is_tabled:
            self._filled = np.flatnonzero(sizes)
            return
        self._unit_of_row, start = np.empty(self.rows, index_type(len(sizes))), 0
        for units in parallel.blocks(len(sizes)):
            own = np.arange(units.start, units.stop).repeat(sizes[units])
            self._unit_of_row[start : (start := start + len(own))] = own
        # In steps, so that strata of about one size share a table.
        self._rate = max(1 - 2 ** (math.ceil(4 * math.log2(_SHORTFALL / math.sqrt(self.rows))) / 4), 0)
        self._large = np.flatnonzero(sizes > MOST_ROWS)

    def draw(self, rng: np.random.Generator, replicates: int) -> Array:
        """How many rows each replicate draws from each unit."""
        if not self._is_tabled:
            drawn = np.zeros((replicates, len(self.sizes)), self._width)
            if self.rows:
                shares = self.sizes[self._filled] / float(self.rows)
                drawn[:, self._filled] = rng.multinomial(self.rows, shares, replicates)
            return drawn
        drawn, lacking = self._poisson(rng, replicates)
        while len(too_many := (lacking < 0).nonzero()[0]):
            drawn[too_many], lacking[too_many] = self._poisson(rng, len(too_many))
        firsts = np.arange(0, drawn.size, len(self.sizes)).repeat(lacking)
        firsts += self._unit_of_row.take((rng.random(len(firsts)) * self.rows).astype(np.intp))
        np.add.at(drawn.ravel(), firsts, self._width(1))
        return drawn

    def _poisson(self, rng: np.random.Generator, replicates: int) -> tuple[Array, Array]:
        """The counts, and how many rows each replicate lacks."""
        if self.rows < _FEW_ROWS:
            return np.zeros((replicates, len(self.sizes)), self._width), np.full(replicates, self.rows)
        drawn, table = np.empty((replicates, len(self.sizes)), self._width), PoissonTable.at(self._rate)
        for units in parallel.blocks(len(self.sizes)):
            drawn[:, units] = table.draw(rng, self.sizes[units], replicates)
        if len(self._large):
            drawn[:, self._large] = rng.poisson(self._rate * self.sizes[self._large], (replicates, len(self._large)))
        return drawn, self.rows - drawn.sum(axis=1, dtype=index_type(2 * self.rows))


class RaoWu:
    """Rao and Wu's (JASA 1988) draws: one cluster fewer than each stratum has, with weights scaled up to match."""

    def __init__(self, members: Segments, in_survey: Array) -> None:
        """`members` are each stratum's clusters that have rows here, and `in_survey` is how many it has in all."""
        self.sizes, self.cost = (
            np.ones(members.length, np.int64),
            2 * members.length + _BINOMIAL_COST * len(members),
        )
        self._members, self._in_survey = members, in_survey

    def draw(self, rng: np.random.Generator, replicates: int) -> Array:
        members, c = self._members, self._in_survey
        here = rng.binomial(c - 1, members.sizes / c, (replicates, len(c))).ravel()
        firsts = (members.starts + members.length * np.arange(replicates)[:, None]).ravel()
        among = np.repeat(np.tile(members.sizes, replicates), here)
        picks = np.repeat(firsts, here) + (rng.random(len(among)) * among).astype(np.intp)
        drawn = np.bincount(picks, minlength=replicates * members.length).reshape(replicates, -1)
        return np.asarray(drawn * members.broadcast(c / (c - 1)))


class Draws:
    """Strata, each given as the number of rows in each of its units."""

    def __init__(self, strata: Sequence[Array | RaoWu]) -> None:
        self._strata = [each if isinstance(each, RaoWu) else _Stratum(each) for each in strata]
        self._cost = max(1, sum(stratum.cost for stratum in self._strata))
        self._elements, self._one_at_a_time = max(self.n_units, 1), False

    @property
    def n_units(self) -> int:
        return sum(len(stratum.sizes) for stratum in self._strata)

    def sum_powers(self, of_units: Array, power: int) -> Array:
        """The sum over all rows of a power of their units' values, which are on the last axis."""
        sizes = np.concatenate([stratum.sizes for stratum in self._strata])
        return np.asarray(np.einsum("...u," * power + "u->...", *[of_units] * power, sizes))

    def with_replicate_size(self, elements: int) -> Self:
        """Allow for a replicate's taking this many array elements, if that is more than its draws do."""
        self._cost = self._elements = max(self._cost, elements)
        self._one_at_a_time = elements > 4 * parallel.block()  # it then has all the threads to itself
        return self

    def evaluated_on(self, elements: int) -> Self:
        """The same draws, handed over in portions. A few clusters can stand for a very long tally."""
        self._elements = max(elements, 1)
        return self

    def run(
        self, evaluate: Callable[[list[Array]], R], n_boot: int, seed: int, advance: Callable[[float], None]
    ) -> list[R]:
        """`evaluate` each block: for each stratum, how many rows each replicate draws from each unit."""
        parallel.keep_freed_blocks()
        portion = max(1, parallel.block() // self._elements)
        length = max(self._cost, self._elements)
        at_once = max(2, _BLOCKS_AT_ONCE * parallel.block() // length) if length > parallel.block() else None

        def run_block(block: slice) -> list[R]:
            rng = np.random.Generator(np.random.SFC64([seed, block.start]))
            drawn = [stratum.draw(rng, block.stop - block.start) for stratum in self._strata]

            def run_portion(part: slice) -> R:
                values = evaluate([each[part] for each in drawn])
                advance((part.stop - part.start) / n_boot)
                return values

            return parallel.each(run_portion, parallel.blocks(block.stop - block.start, portion), at_once)

        sizes = parallel.blocks(n_boot, max(1, parallel.block() // self._cost))
        blocks = list(map(run_block, sizes)) if self._one_at_a_time else parallel.each(run_block, sizes, at_once)
        return [values for block in blocks for values in block]

    def left_out(self, drawn: list[Array]) -> list[Array]:
        """How many of each unit's rows are expected to be out of the bag, given how often it was drawn."""

        def of_stratum(sizes: Array, times: Array) -> Array:
            left = np.empty(times.shape)
            for units in parallel.blocks(len(sizes)):
                left[:, units] = sizes[units] * (1 - 1 / np.maximum(sizes[units], 1)) ** times[:, units]
            return left

        return [of_stratum(stratum.sizes, times) for stratum, times in zip(self._strata, drawn, strict=True)]
