"""Drawing with replacement, in cache-sized blocks of replicates."""

from collections.abc import Callable, Sequence
from typing import Self, TypeVar

import numpy as np

from rocframe.core import parallel
from rocframe.core.arrays import Array, count_type, index_type
from rocframe.core.segments import Segments

R = TypeVar("R")

_ROWS_PER_BINOMIAL = 16
"""Drawing a unit's count outright costs about as much as drawing this many rows."""
_BLOCKS_AT_ONCE = 16
"""Long replicates share this much room, or else go two at a time, so that further threads take no further memory."""


def most_drawn(rows: int) -> int:
    """A unit of so many rows is drawn more often than this with a chance below 1e-100, by Chernoff's bound."""
    return 4 * rows + 100


def _picks(rng: np.random.Generator, among: int, shape: int | tuple[int, int]) -> Array:
    """Like `rng.integers`, in about two thirds of the time."""
    uniform = rng.random(shape)
    uniform *= among
    return uniform.astype(np.intp)


class _Stratum:
    """Units from which as many rows are drawn, with replacement, as they hold."""

    def __init__(self, sizes: Array) -> None:
        self.sizes = sizes
        self.rows = int(sizes.sum())
        self._width = count_type(most_drawn(int(sizes.max(initial=0))))
        filled = int(np.count_nonzero(sizes))
        self.by_row = 0 < self.rows <= _ROWS_PER_BINOMIAL * filled
        self.cost = self.rows if self.by_row else _ROWS_PER_BINOMIAL * filled
        if self.by_row:
            self.unit_of_row = np.empty(self.rows, index_type(len(sizes)) if parallel.block() < self.rows else np.intp)
            start = 0
            for units in parallel.blocks(len(sizes)):
                own = np.arange(units.start, units.stop).repeat(sizes[units])
                self.unit_of_row[start : (start := start + len(own))] = own
        else:
            self.filled = np.flatnonzero(sizes)

    def draw(self, rng: np.random.Generator, replicates: int) -> Array:
        """How many rows each replicate draws from each unit."""
        width = len(self.sizes)
        if self.by_row and self.rows <= parallel.block():
            units = self.unit_of_row.take(_picks(rng, self.rows, (replicates, self.rows)))
            units += np.arange(0, replicates * width, width)[:, None]
            drawn = np.zeros((replicates, width), np.int64)
            np.add.at(drawn.ravel(), units.ravel(), 1)
            return drawn
        drawn = np.zeros((replicates, width), self._width)
        if self.by_row:
            for replicate in drawn:
                self._draw_in_pieces(rng, replicate)
        elif self.rows:
            drawn[:, self.filled] = rng.multinomial(self.rows, self.sizes[self.filled] / float(self.rows), replicates)
        return drawn

    def _draw_in_pieces(self, rng: np.random.Generator, drawn: Array) -> None:
        """Share the draws among cache-sized pieces first, which leaves their distribution as it is."""
        pieces = np.array_split(self.unit_of_row, -(-self.rows // parallel.block()))
        shares = rng.multinomial(self.rows, [len(piece) / self.rows for piece in pieces])
        for piece, share in zip(pieces, shares, strict=True):
            counts = np.bincount(np.subtract(piece, piece[0], dtype=np.intp).take(_picks(rng, len(piece), share)))
            drawn[piece[0] : piece[0] + len(counts)] += counts


class RaoWu:
    """Rao and Wu's (JASA 1988) draws: one cluster fewer than each stratum has, with weights scaled up to match."""

    def __init__(self, members: Segments, in_survey: Array) -> None:
        """`members` are each stratum's clusters that have rows here, and `in_survey` is how many it has in all."""
        self.sizes, self.cost = (
            np.ones(members.length, np.int64),
            2 * members.length + _ROWS_PER_BINOMIAL * len(members),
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
        self._cost = max(1, self.n_units, sum(stratum.cost for stratum in self._strata))
        self._elements = 1

    @property
    def n_units(self) -> int:
        return sum(len(stratum.sizes) for stratum in self._strata)

    def sum_powers(self, of_units: Array, power: int) -> Array:
        """The sum over all rows of a power of their units' values, which are on the last axis."""
        sizes = np.concatenate([stratum.sizes for stratum in self._strata])
        return np.asarray(np.einsum("...u," * power + "u->...", *[of_units] * power, sizes))

    def with_replicate_size(self, elements: int) -> Self:
        """Allow for a replicate's taking this many array elements, if that is more than its draws do."""
        self._cost = max(self._cost, elements)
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

        blocks = parallel.each(run_block, parallel.blocks(n_boot, max(1, parallel.block() // self._cost)), at_once)
        return [values for block in blocks for values in block]

    def left_out(self, drawn: list[Array]) -> list[Array]:
        """How many of each unit's rows are expected to be out of the bag, given how often it was drawn."""

        def of_stratum(sizes: Array, times: Array) -> Array:
            left = np.empty(times.shape)
            for units in parallel.blocks(len(sizes)):
                left[:, units] = sizes[units] * (1 - 1 / np.maximum(sizes[units], 1)) ** times[:, units]
            return left

        return [of_stratum(stratum.sizes, times) for stratum, times in zip(self._strata, drawn, strict=True)]
