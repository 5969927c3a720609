"""Bins of columns that are on a cluster. Their quantiles are exact, from a sort of their own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import polars as pl

from rocframe.core.arrays import Array
from rocframe.core.observations import tally
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.engines.distributed.parts import Parts, Platform
from rocframe.engines.distributed.ranges import Ranges, range_count
from rocframe.engines.distributed.rows import Layout, RemoteColumn, Rows
from rocframe.engines.distributed.sample import RemoteSample
from rocframe.engines.distributed.survey import Reading, read_amounts, sampled_rows
from rocframe.frames import reference_bins
from rocframe.frames.meaning import keys_alike
from rocframe.frames.pandas_source import PandasSource
from rocframe.frames.reference_bins import ReferenceRows
from rocframe.frames.scores import Score
from rocframe.frames.values import as_numbers, is_text, read_counts, read_weights
from rocframe.metrics import binning


def tallied(parts: Parts, read: Callable[[Any], Sample | None], n_groups: int, platform: Platform) -> Tallies:
    """The tally of the rows that `read` finds in each part."""

    def sampled(part: Any) -> tuple[Array, Array, Array, Array, bool] | None:
        if (own := read(part)) is None:
            return None
        rows, mass = sampled_rows(len(own.score), None)
        return own.groups.ends.searchsorted(rows, "right"), own.score[rows], mass, own.class_rows(), own.weights is None

    if not (found := [each for each in parts.gather(sampled) if each]):
        return tally(Sample(np.empty(0), np.empty(0, bool), Segments.equal(n_groups, 0)))
    groups, values, mass = (np.concatenate([each[place] for each in found]) for place in range(3))
    ranges = Ranges.of(groups, values, mass, range_count(round(mass.sum()), len(found)), n_groups)

    def split(part: Any) -> list[Any]:
        return [None] * len(ranges) if (own := read(part)) is None else ranges.split(own)

    rows = Rows(Layout(parts.shuffle(split, ranges.merge, len(ranges)), ranges, "value"), {}, platform)
    return tally(RemoteSample.of(rows, "value", np.sum([each[3] for each in found], axis=0), not found[0][4], False))


def edges_of(source: Parts, reading: Reading, variable: str, count: int, platform: Platform) -> list[float]:
    """A variable's quantiles over all the rows, complete or not, as in memory."""

    def read(frame: pd.DataFrame) -> Sample:
        source = PandasSource(frame)
        given = source.columns({"variables": reading.keys["variables"]})["variables"]
        values = read_amounts(next(each for each in given if str(each.name) == variable))
        kept = np.ones(len(frame), bool) if values.missing is None else ~values.missing
        inputs, mass = source.read({role: reading.roles[role] for role in ("weights", "counts")}), None
        for column in inputs["weights"]:
            weights, unit = read_weights(column)
            mass = weights.array * unit
        for column in inputs["counts"]:
            counts = read_counts(column).array
            mass, kept = counts * (1.0 if mass is None else mass), kept & (counts > 0)
        rows = Sample(values.array.astype(float), np.zeros(len(frame), bool), Segments.whole(len(frame)), mass)
        return rows.filter(kept)

    return binning.quantile_edges(tallied(source, read, 1, platform), count)


class Watched:
    """A column whose drift is measured. It travels with the rows as its bins, or as amounts yet to be binned."""

    def __init__(self, example: pl.Series, bins: int | list[float]) -> None:
        """`example` has all the column's categories, or its extremes; and a gap, if it has any."""
        self.name, self._example, self._bins = ("watched", example.name), example, bins
        amounts = reference_bins.cut_at_quantiles(example, bins)
        self._are_amounts = amounts is not None
        self._has_gaps = amounts is not None and Score.read(amounts, lower=False).missing is not None
        self._count = 0 if self._are_amounts else reference_bins.fixed_bins(example, bins)[1]

    def read(self, part: pl.Series) -> Array:
        example, part = keys_alike([self._example, part])
        if not self._are_amounts:  # beside the example, a part's categories get the codes that they have in the whole
            example, part = (
                (self._example, part.cast(self._example.dtype)) if is_text(self._example) else (example, part)
            )
            return reference_bins.fixed_bins(pl.concat([example, part]), self._bins)[0][len(example) :]
        values = Score.read(as_numbers(part, "columns") if is_text(part) else part, lower=False)
        return values.array.astype(float) if values.missing is None else np.where(values.missing, np.nan, values.array)

    def __call__(self, arranged: Callable[[Array], Array], reference: ReferenceRows) -> tuple[Array, int]:
        if not isinstance(sample := reference.whole, RemoteSample):  # there are no rows
            return np.empty(0, np.int16), 1
        column = RemoteColumn.stored(sample.rows, self.name)
        if not self._are_amounts:
            return column, self._count

        def known(rows: Sample, values: Array, is_reference: Array) -> Sample:
            return replace(rows, score=values, columns={}).filter(is_reference & ~np.isnan(values))

        read = sample.on_part(known, [column, reference.is_reference])
        tallies = tallied(sample.rows.latest.parts, read, len(sample.groups), sample.rows.platform)
        edges = reference_bins.edges_of(tallies, cast(int, self._bins))

        def binned(rows: Sample, values: Array) -> Array:
            return np.where(
                np.isnan(values), np.int16(len(edges) + 1), reference_bins.bins_of(values, edges, rows.groups)
            )

        return sample.column(binned, column), len(edges) + 1 + self._has_gaps
