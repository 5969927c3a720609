"""A column's bins for the stability index. They are fixed on the reference rows of each group."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Block, Segments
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
    """The reference's rows, and their places in a sample."""

    sample: Sample
    places: Array

    @staticmethod
    def of(sample: Sample, is_reference: Array) -> "ReferenceRows":
        places = np.flatnonzero(is_reference)
        return ReferenceRows(replace(sample, clusters=None).take(places, sample.groups.select(places)), places)


Binner = Callable[[Callable[[Array], Array], Segments, ReferenceRows], tuple[Array, int]]
"""Gives each row's bin and the number of bins. Its first argument puts the input's rows in the sample's order."""


def binner(column: pl.Series, bins: int | list[float]) -> Binner:
    """Numbers and dates are cut at quantiles or edges. Each category is a bin, and so are the missing values."""
    if isinstance(bins, int) and is_text(column) and (amounts := typed_amounts(column)) is not None:
        column = amounts
    if isinstance(bins, int) and (is_text(column) or not (column.dtype.is_numeric() or column.dtype.is_temporal())):
        codes, levels = read_levels(column)
        if len(levels) > MAX_LEVELS:
            raise RocError(
                f"Column {column.name!r} has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. "
                "If it is an id, leave it out. Otherwise merge its rare categories, or cast it to numbers."
            )
        return lambda arranged, groups, reference: (arranged(codes).astype(np.int16), max(len(levels), 1))
    values = Score.read(column if isinstance(bins, int) else as_numbers(column, "bins"), lower=False)
    place = None if isinstance(bins, int) else values.edge_bins(bins)

    def of_rows(arranged: Callable[[Array], Array], groups: Segments, reference: ReferenceRows) -> tuple[Array, int]:
        own, missing = arranged(values.array), None if values.missing is None else arranged(values.missing)
        if isinstance(bins, int):
            known = reference.sample.with_score(own[reference.places])
            edges = _edges(known if missing is None else known.filter(~missing[reference.places]), bins)
            codes, count = groups.fill(lambda block: _passed(own, edges, block), np.int16), len(edges) + 1
        else:
            assert place is not None
            codes, count = place(own).astype(np.int16), len(bins) - 1
        return (codes, count) if missing is None else (np.where(missing, np.int16(count), codes), count + 1)

    return of_rows


def _edges(reference: Sample, count: int) -> Array:
    """By edge and group, rising, and padded with NaN. Each edge is the least value of the bin above it.

    Where the reference has only a few values, each often, those are bins, and so is all that lies between or beyond.
    """
    tallies = Ranking(reference)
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
