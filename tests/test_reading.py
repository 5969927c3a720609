"""Input as people really have it, and the errors that bad input gets."""

import inspect
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rocframe
from rocframe import RocError, RocWarning

S = [0.9, 0.8, 0.7, 0.1]
Y = [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("y", "options"),
    [
        ([True, False, True, False], {}),
        ([1, -1, 1, -1], {}),
        ([1.0, 0.0, 1.0, -0.0], {}),
        (["1", " 0", "1.0", "0"], {}),
        (["TRUE", "false", "True ", "FALSE"], {}),
        ([0, 1, 0, 1], {"positive": 0}),
        ([False, True, False, True], {"positive": False}),
        ([2, 1, 2, 1], {"positive": "2"}),
        (["2", "1", "2", "1"], {"positive": 2}),
        (["Case", "control", " case ", "CONTROL"], {"positive": "case"}),
        (["a", "c", "b", "d"], {"positive": ["a", "b"], "negative": ["c", "d", "e"]}),
        (pl.Series(["x", "o", "x", "o"], dtype=pl.Enum(["o", "x", "unused"])), {"positive": "X"}),
        (pl.Series(["x", "o", "x", "o"], dtype=pl.Categorical), {"positive": "x"}),
        (pl.Series([0.7, 0.1, 0.7, 0.1], dtype=pl.Float32), {"positive": 0.7}),
    ],
)
def test_labels(roc, y, options):
    assert roc({"y": y, "s": S}).auc("y", "s", **options)["auc"][0] == 0.75


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["case", "case", "control", "control"], {}, "'y' has the labels 'case', 'control'.*positive="),
        ([1, 1, 2, 2], {}, "'y' has the labels 1, 2.*positive="),
        ([1, 0, -1, 0], {}, "'y' has 3 labels.*negative="),
        (["yes", "no", "NA", "no"], {"positive": "yes"}, "'y' has 3 labels.*'NA'"),
        (["yes", "no", "yes", "no"], {"positive": "y"}, "positive='y' is not in column 'y'.*'no', 'yes'"),
        (["yes", "no", "yes", "no"], {"positive": "yes", "negative": "n"}, "negative='n' is not in"),
        (Y, {"positive": 1, "negative": [0, 1]}, "in both"),
        (Y, {"positive": " "}, "names no label"),
    ],
)
def test_unclear_labels(roc, y, options, message):
    with pytest.raises(RocError, match=message):
        roc({"y": y, "s": S}).auc("y", "s", **options)


def test_swapped_arguments():
    with pytest.raises(RocError, match=r"'s' has 5,000 labels.*outcome comes first"):
        pl.DataFrame({"s": np.arange(5000) / 5000, "y": [0, 1] * 2500}).roc.auc("s", "y")


def test_other_labels_and_blanks_are_missing(roc):
    frame = roc({"y": ["a", "b", "a", "b", "maybe", " ", None], "s": [*S, 0.0, 0.0, 0.0]})
    with pytest.warns(RocWarning, match="3 rows of 'y'.*'maybe'"):
        result = frame.auc("y", "s", positive="a", negative="b")
    assert result.select("auc", "n_missing").row(0) == (0.75, 3)


@pytest.mark.parametrize(
    "s",
    [
        [" 0.9", "8e-1", ".7 ", "-1"],
        [Decimal("0.9"), Decimal("0.8"), Decimal("0.7"), Decimal("0.1")],
        [np.inf, 1e308, -1e-308, -np.inf],
        pl.Series([2**64 - 1, 2**64 - 2, 2**63, 0], dtype=pl.UInt64),
        pl.Series(["high", "some", "low", "none"], dtype=pl.Enum(["none", "low", "some", "high"])),
        [datetime(2020, 1, day) for day in (9, 8, 7, 1)],
        [date(2020, 1, day) for day in (9, 8, 7, 1)],
        [timedelta(days) for days in (9, 8, 7, 1)],
    ],
)
def test_scores(roc, s):
    frame = roc({"y": Y, "s": s})
    assert frame.auc("y", "s")["auc"][0] == 0.75
    assert frame.auc("y", "s", direction="lower")["auc"][0] == 0.25


@pytest.mark.parametrize(
    "s",
    [
        pl.Series(S, dtype=pl.Float32),
        pl.Series([2**62 + 9, 2**62 + 8, 7, -(2**63)]),
        pl.Series([9, 8, 7, 0], dtype=pl.UInt8),
        pl.Series([9, 8, 7, 0], dtype=pl.Int128),
        pl.Series([True, True, False, False]),
        pl.Series(["b", "a", "c", "c"], dtype=pl.Enum(["c", "a", "b"])),
        pl.Series([datetime(2020, 1, day) for day in (9, 8, 7, 1)]).dt.replace_time_zone("Asia/Tokyo"),
    ],
)
def test_thresholds_are_observed_scores_in_their_own_type(s):
    frame = pl.DataFrame({"y": Y, "s": s, "same": s, "other": [1.0, 2, 3, 4]})
    for direction in ("higher", "lower"):
        result = frame.roc.curve("y", ["s", "same"], direction=direction).filter(model="same")["threshold"]
        assert result.dtype == s.dtype
        assert result.to_list() == [None, *s.unique().sort(descending=direction == "higher")]
    assert frame.roc.curve("y", ["s", "other"])["threshold"].dtype == pl.Float64


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (["0,83", "0.1", "0.2", "0.3"], {"score": "x"}, "'x'.*'0,83'.*decimal mark"),
        (["83%", "1%", "2%", "3%"], {"score": "x"}, "'x'.*'83%'.*divide by 100"),
        (["high", "0.1", "0.2", "0.3"], {"score": "x"}, "'x'.*'high'.*Enum"),
        ([1, -2, 1, 1], {"weights": "x"}, "'x' has negative or infinite weights: -2"),
        ([1, np.inf, 1, 1.0], {"weights": "x"}, "'x' has negative or infinite"),
        ([1.0, 1.5, 1, 1], {"counts": "x"}, "'x'.*1.5.*use weights="),
        ([2**62] * 4, {"counts": "x"}, "'x' add up"),
        ([date(2020, 1, 1)] * 4, {"weights": "x"}, "'x' has type Date"),
        (Y, {"score": "S"}, "score='S' is not a column.*Did you mean 's'"),
        (Y, {"by": "site"}, "by='site' is not a column"),
        (Y, {"score": []}, "selects no column"),
        (Y, {"score": ["s", "s"]}, "'s' twice"),
        (Y, {"weights": ["s", "x"]}, "takes one column"),
        (Y, {"weights": [1.0, 1, 1, 1]}, "takes column names|is not a column"),
        ([None, 1, 1, 1], {"cluster": "x", "missing": "raise"}, "1 row of 'x'.*missing='drop'"),
    ],
)
def test_bad_columns(roc, column, options, message):
    frame = roc({"y": Y, "s": S, "x": pl.Series(column, strict=False)})
    with pytest.raises(RocError, match=message):
        frame.auc("y", **{"score": "s"} | options)


def test_each_model_uses_its_own_complete_rows(roc):
    frame = roc(
        {
            "y": [*Y, None, 1, 1, 1],
            "s": [*S, 0.5, 0.5, 0.5, None],
            "t": [*map(str, S), "1", "1", "1", "0"],
            "w": [1, 1, 1, 1, 1, None, 1, 1],
            "unit": ["a", "b", "c", "d", "e", "f", " ", "g"],
        }
    )
    result = frame.auc("y", ["s", "t"], weights="w", cluster="unit", missing="drop")
    assert result.select("auc", "n_pos", "n_clusters", "n_missing").rows() == [
        (0.75, 2, 4, 4),
        (0.5, 3, 5, 3),
    ]


def test_a_column_with_nothing_in_it(roc):
    result = roc({"y": Y, "s": [None] * 4}).auc("y", "s", missing="drop")
    assert result.select("auc", "n_missing", "note").row(0) == (None, 4, "no complete rows")


def test_warnings_point_at_the_call_even_when_lazy():
    frame = pl.LazyFrame({"y": Y, "s": [None, *S[1:]]})
    query, line = frame.roc.auc("y", "s"), inspect.currentframe().f_lineno
    with pytest.warns(RocWarning) as caught:
        query.collect()
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, line)]


@pytest.mark.parametrize(
    "s",
    [
        pd.array([2**62 + 3, 2**62 + 2, 2**62 + 1, 0, None], dtype="Int64"),
        pd.array([*S, None], dtype="Float32"),
        pd.array([*map(str, S), None], dtype=pd.StringDtype("python")),
        pd.Series([0.9, "0.8", Decimal("0.7"), 0, pd.NA], dtype=object),
        pd.Series([*S, None], dtype=object),
        pd.Categorical([*S, None]),
        pd.cut([*S, np.nan], [0, 0.5, 0.75, 0.85, 1]),
        pd.arrays.SparseArray([*S, np.nan]),
        pd.to_datetime([9, 8, 7, 1, None], unit="D", utc=True).tz_convert("Asia/Tokyo"),
        np.array([*S, np.nan], ">f8"),
    ],
)
def test_pandas_scores(s):
    frame = pd.DataFrame({"y": pd.array([*Y, 1], dtype="boolean"), "s": s}).set_axis([7, 7, 3, 2, 1])
    assert frame.roc.auc("y", "s", missing="drop").loc[0, ["auc", "n_missing"]].tolist() == [0.75, 1]
    thresholds = frame.roc.curve("y", "s", missing="drop")["threshold"]
    assert pd.isna(thresholds[0])
    assert str(thresholds[1]) == str(frame["s"].iloc[0])


def test_pandas_column_names():
    frame = pd.DataFrame({0: Y, 1: S, ("a", "b"): "g"})
    result = frame.roc.auc(0, [1], by=("a", "b"), direction={1: "lower"})
    assert (result.columns[0], *result.loc[0, ["model", "auc"]]) == (("a", "b"), "1", 0.25)
    with pytest.raises(RocError, match="names several columns"):
        frame.set_axis(["y", "s", "s"], axis=1).roc.auc("y", "s")
    with pytest.raises(RocError, match="reset_index"):
        frame.set_index(("a", "b")).roc.auc(0, 1, by=[("a", "b")])


def test_only_frames_are_taken():
    with pytest.raises(RocError, match="not dict"):
        rocframe.Roc({"y": Y})


def test_a_file_read_with_the_wrong_separator(roc):
    with pytest.raises(RocError, match="right separator"):
        roc({"y;s": ["1;0.5"]}).auc("y", "s")


@pytest.mark.parametrize("words", [[None], ["b", "a"], ["b", None, "a", "c"]])
def test_long_text_keys_group_in_order_with_null_last(words):
    rows = 400_000
    key = pl.Series(words * (rows // len(words)), dtype=pl.String)
    frame = pl.DataFrame({"y": np.arange(rows) % 5 == 0, "s": np.arange(rows) % 7, "k": key})
    expected = frame.group_by("k").agg(pl.col("y").sum()).sort("k", nulls_last=True)
    assert frame.roc.auc("y", "s", by="k").select("k", "n_pos").rows() == expected.rows()
