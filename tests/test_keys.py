"""Grouping against polars' own sort, for every kind of key."""

from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from rocframe.frames.grouping import group_rows
from rocframe.frames.keys import read_levels

RNG = np.random.default_rng(0)
N = 6000
KEYS = {
    "text": pl.Series(["b", "", None, "B", "é", "a long key that polars cannot hold inline", "a"]),
    "more texts than slots": pl.Series([None, *(f"site {number}" for number in range(4000))]),
    "categorical": pl.Series(["z", None, "m", "a"], dtype=pl.Categorical),
    "enum": pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "unused", "a"])),
    "floats": pl.Series([0.0, -0.0, np.nan, -np.nan, None, np.inf, -1.5, 5e-324]),
    "decimal": pl.Series([Decimal("1.5"), None, Decimal("-2.25")]),
    "binary": pl.Series([b"b", None, b"", b"a"]),
    "boolean": pl.Series([True, None, False]),
    "dates": pl.Series([date(2020, 1, 1), None, date(1901, 5, 5)]),
    "all of int8": pl.Series([None, *range(-128, 128)], dtype=pl.Int8),
    "wide apart": pl.Series([-(2**61), None, 0, 2**61]),
    "the ends of int64": pl.Series([-(2**63), None, 0, 2**63 - 1]),
    "int128": pl.Series([2**100, None, -5], dtype=pl.Int128),
    "only null": pl.Series([None], dtype=pl.String),
}


def drawn(kind):
    return KEYS[kind].gather(RNG.integers(len(KEYS[kind]), size=N))


def assert_grouped_as_polars_does(keys):
    frame = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
    expected = frame.with_row_index().group_by(frame.columns).agg("index").sort(frame.columns, nulls_last=True)
    grouping = group_rows(keys, N)
    assert [
        rows.tolist()
        for rows in np.split(grouping.input_rows(np.arange(grouping.groups.length)), grouping.groups.ends[:-1])
    ] == expected["index"].to_list()


@pytest.mark.parametrize("kind", KEYS)
def test_one_key(blocks, kind):
    assert_grouped_as_polars_does([drawn(kind)])


@pytest.mark.parametrize(
    "kinds",
    [
        ("text", "boolean"),
        ("only null", "all of int8"),
        ("wide apart",) * 3,
        ("more texts than slots", "floats", "dates"),
    ],
)
def test_several_keys(kinds):
    assert_grouped_as_polars_does(list(map(drawn, kinds)))


@pytest.mark.parametrize("kind", KEYS)
def test_levels(blocks, kind):
    column = drawn(kind)
    codes, levels = read_levels(column.alias("^a$"))
    assert levels.name == "^a$"
    assert levels.alias("").equals(column.unique().sort(nulls_last=True))
    assert levels.alias("").gather(codes).equals(column)
