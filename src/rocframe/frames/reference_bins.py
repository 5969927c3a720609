"""A column's bins for the stability index. They are fixed on the reference rows of each group."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Block, Segments
from rocframe.core.tally import Tallies
from rocframe.errors import RocError
from rocframe.frames.keys import read_levels
from rocframe.frames.scores import Score
from rocframe.frames.values import as_numbers, is_text
from rocframe.frames.variables import MAX_LEVELS, ROWS_PER_CODE, typed_amounts
from rocframe.metrics import binning

_FEW_EDGES = 32
"""Up to this many, a comparison with each edge is quicker than a bisection."""


@dataclass(frozen=True)
class ReferenceRows:
    """The reference among the rows of a sample."""

    whole: Sample
    is_reference: Array
    _taken: list[tuple[Sample, Array]] = field(default_factory=list)

    def taken(self) -> tuple[Sample, Array]:
        """Its rows, and their places."""
        if not self._taken:
            whole, places = replace(self.whole, clusters=None), np.flatnonzero(self.is_reference)
            self._taken.append((whole.take(places, whole.groups.select(places)), places))
        return self._taken[0]


Binner = Callable[[Callable[[Array], Array], ReferenceRows], tuple[Array, int]]
"""Gives each row's bin and the number of bins. Its first argument puts the input's rows in the sample's order."""


def cut_at_quantiles(column: pl.Series, bins: int | list[float]) -> pl.Series | None:
    """The column's numbers or dates, if its bins depend on the reference."""
    if not isinstance(bins, int):
        return None
    if is_text(column):
        return typed_amounts(column)
    return column if column.dtype.is_numeric() or column.dtype.is_temporal() else None


def fixed_bins(column: pl.Series, bins: int | list[float]) -> tuple[Array, int]:
    """Each row's category or its bin between edges, and the number of those."""
    if not isinstance(bins, int):
        values = Score.read(as_numbers(column, "bins"), lower=False)
        return _with_gaps(values.edge_bins(bins)(values.array).astype(np.int16), len(bins) - 1, values.missing)
    codes, levels = read_levels(column)
    if len(levels) > MAX_LEVELS:
        raise RocError(
            f"Column {column.name!r} has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. "
            "If it is an id, leave it out. Otherwise merge its rare categories, or cast it to numbers."
        )
    return codes.astype(np.int16), max(len(levels), 1)


def binner(column: pl.Series, bins: int | list[float]) -> Binner:
    """Numbers and dates are cut at quantiles or edges. Each category is a bin, and so are the missing values."""
    if (amounts := cut_at_quantiles(column, bins)) is None or not isinstance(bins, int):
        codes, count = fixed_bins(column, bins)
        return lambda arranged, reference: (arranged(codes), count)
    values = Score.read(amounts, lower=False)

    def of_rows(arranged: Callable[[Array], Array], reference: ReferenceRows) -> tuple[Array, int]:
        own, missing = arranged(values.array), None if values.missing is None else arranged(values.missing)
        rows, places = reference.taken()
        known = rows.with_score(own[places])
        edges = edges_of(Ranking(known if missing is None else known.filter(~missing[places])), bins)
        return _with_gaps(bins_of(own, edges, reference.whole.groups), len(edges) + 1, missing)

    return of_rows


def _with_gaps(codes: Array, count: int, missing: Array | None) -> tuple[Array, int]:
    return (codes, count) if missing is None else (np.where(missing, np.int16(count), codes), count + 1)


def bins_of(values: Array, edges: Array, groups: Segments) -> Array:
    return groups.fill(lambda block: _passed(values, edges, block), np.int16)


def edges_of(tallies: Tallies, count: int) -> Array:
    """By edge and group, rising, and padded with NaN. Each edge is the least value of the bin above it.

    Where the reference has only a few values, each often, those are bins, and so is all that lies between or beyond.
    """
    table, distinct = (
        binning.binned(tallies, binning.by_quantiles(count)),
        tallies.sum(lambda tally: tally.groups.sizes),
    )
    rows = table.rows.sum(axis=0)
    lowest = np.sort(np.where(rows > 0, table.lowest.astype(float), np.nan), axis=0)
    is_coded = (distinct <= count) & (rows.sum(axis=0) >= ROWS_PER_CODE * distinct)
    if not is_coded.any():
        return lowest[1:]
    lowest[0, ~is_coded] = np.nan
    return np.sort(np.vstack([lowest, np.where(is_coded, np.nextafter(lowest, np.inf), np.nan)]), axis=0)


def _passed(values: Array, edges: Array, block: Block) -> Array:
    """How many of its group's edges each value reaches."""
    own = values[block.rows].astype(float, copy=False)
    if len(edges) <= _FEW_EDGES:
        passed = np.zeros(len(own), np.uint8)
        for edge in edges:
            passed += (own >= block.broadcast(edge)).view(np.uint8)
        return passed
    pieces = np.split(own, block.groups.ends[:-1])
    return np.concatenate([np.searchsorted(*pair, "right") for pair in zip(edges.T[block.which], pieces, strict=True)])
