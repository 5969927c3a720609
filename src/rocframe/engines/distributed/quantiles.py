"""Exact quantile bins of a column that is on a cluster."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rocframe.core.observations import tally
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.engines.distributed.parts import Parts, Platform
from rocframe.engines.distributed.ranges import Ranges, range_count
from rocframe.engines.distributed.rows import Layout, Rows
from rocframe.engines.distributed.sample import RemoteSample
from rocframe.engines.distributed.survey import Reading, read_amounts, sampled_rows
from rocframe.frames.pandas_source import PandasSource
from rocframe.frames.values import read_counts, read_weights
from rocframe.metrics import binning


def edges_of(source: Parts, reading: Reading, variable: str, count: int, platform: Platform) -> list[float]:
    """Over all the rows, complete or not, as in memory."""
    read = _reader(reading, variable)

    def sampled(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        values = read(frame).score
        rows, mass = sampled_rows(len(values), None)
        return values[rows], mass

    if not (found := source.gather(sampled)):
        return []
    values, mass = map(np.concatenate, zip(*found, strict=True))
    rows = round(mass.sum())
    ranges = Ranges.of(np.zeros(len(values), int), values, mass, range_count(rows, len(found)), 1)
    parts = source.shuffle(lambda frame: ranges.split(read(frame)), ranges.merge, len(ranges))
    stored = Rows(Layout(parts, ranges, variable), {}, platform)
    has_mass = any(reading.roles[role] is not None for role in ("weights", "counts"))
    return binning.quantile_edges(
        tally(RemoteSample.of(stored, variable, np.array([[0], [rows]]), has_mass, False)), count
    )


def _reader(reading: Reading, variable: str) -> Callable[[pd.DataFrame], Sample]:
    def read(frame: pd.DataFrame) -> Sample:
        source = PandasSource(frame)
        given = source._given({"variables": reading.keys["variables"]})["variables"]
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

    return read
