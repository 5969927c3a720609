"""The shape of results, and the kinds of frame."""

import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
from oracles import assert_same, cohort

import rocframe
from rocframe import RocError

Y, S = [0, 1, 0, 1], [0.1, 0.9, 0.8, 0.2]


def test_a_null_key_is_a_group_and_comes_last(roc):
    result = roc({"g": [None, None, "a", "a"], "y": Y, "s": S}).auc("y", "s", by="g")
    assert result.select("g", "auc").rows() == [("a", 0), (None, 1)]


def test_rows_follow_the_keys_and_then_the_models_as_given(roc):
    frame = cohort(0).with_columns(pl.col("g").cast(pl.Enum(["c", "unused", "a", "b"])))
    result = roc(frame).auc("y", ["t", "s"], by=["g", "h"])
    assert [row[:3] for row in result.rows()] == [(g, h, model) for g in "cab" for h in (0, 1) for model in "ts"]


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series([127, -128], dtype=pl.Int8),
        pl.Series([2**63 - 1, -(2**63)]),
        pl.Series([2**40, 2**40 - 200]),
        pl.Series([True, False]),
        pl.Series([date(2021, 1, 1), date(1960, 1, 1)]),
        pl.Series([float("nan"), 1.5]),
        pl.Series([" a", " A"]),
        pl.Series(["z", "b"], dtype=pl.Categorical),
    ],
)
@pytest.mark.filterwarnings("ignore:Some groups differ only in case")
def test_polars_keys_keep_their_type_and_value(keys):
    result = pl.DataFrame({"g": keys.gather([0, 0, 1, 1]), "y": Y, "s": S}).roc.auc("y", "s", by="g")
    assert result["g"].equals(keys.reverse(), check_dtypes=True)
    assert result["auc"].to_list() == [0, 1]


@pytest.mark.parametrize(
    "keys",
    [
        pd.array([None, 2**62 + 1], dtype="Int64"),
        pd.array([None, True], dtype="boolean"),
        pd.array([None, "a"], dtype="string"),
        np.array([np.nan, 1.5], np.float32),
        pd.Series(["b", "a"], dtype=object),
        pd.Series(["a", 1], dtype=object),
        pd.Categorical(["a", "b"], categories=["b", "x", "a"]),
        pd.cut([7, 1], [0, 5, 10]),
        pd.to_datetime(["2021-01-01", "2020-01-01"]).tz_localize("Europe/Oslo"),
        pd.period_range("2020", periods=2, freq="Y")[::-1],
    ],
)
def test_pandas_keys_keep_their_type_and_value(keys):
    keys = pd.Series(keys, name="g")
    frame = pd.DataFrame({"g": keys.take([0, 0, 1, 1]), "y": Y, "s": S})
    result = frame.roc.auc("y", "s", by="g")
    pd.testing.assert_series_equal(result["g"], keys[::-1].reset_index(drop=True))
    assert result["auc"].tolist() == [0, 1]


def test_a_long_table_gives_the_wide_result(roc):
    wide = cohort(1)
    long = wide.unpivot(["s", "t"], index=["y", "g"], variable_name="model")
    assert_same(roc(long).auc("y", "value", by=["g", "model"]), wide.roc.auc("y", ["s", "t"], by="g"))


@pytest.mark.parametrize(("key", "scores"), [("auc", "s"), ("note", "s"), ("model", ["s", "t"])])
def test_a_key_named_like_a_result_column_is_refused(roc, key, scores):
    with pytest.raises(RocError, match=f"'{key}', which is also a column of the result"):
        roc(cohort(0).rename({"g": key})).auc("y", scores, by=key)


@pytest.mark.parametrize("lazy", [False, True])
def test_expressions_and_selectors_as_columns(lazy):
    frame = cohort(2).rename({"t": "^s.*$", "g": "*"})
    roc = (frame.lazy() if lazy else frame).roc
    result = roc.auc(~pl.col("y"), [cs.by_name("s"), "^s.*$"], by=["*", pl.col("s") > 0.4], weights=pl.lit(2.0))
    expected = cohort(2).with_columns(high=pl.col("s") > 0.4).roc.auc("y", ["s", "t"], by=["g", "high"], positive=0)
    result = result.lazy().collect()
    assert result.columns[:3] == ["*", "s", "model"]
    assert result["auc"].to_list() == pytest.approx(expected["auc"].to_list())
    with pytest.raises(RocError, match=r"by=.*nothing"):
        roc.auc("y", "s", by=pl.col("nothing") > 1)
    with pytest.raises(RocError, match=r"one value for each row"):
        frame.roc.auc(pl.col("y").head(3), "s")


def test_a_lazy_frame_reads_only_the_needed_columns_and_only_at_collect(tmp_path):
    path = tmp_path / "cohort.parquet"
    cohort(3).write_parquet(path)
    heights = []

    def watched(column):
        heights.append(len(column))
        return column

    scan = pl.scan_parquet(path).with_columns(pl.col("s").map_batches(watched, pl.Float64))
    query = scan.roc.auc("y", "s", by="g")
    assert not heights
    assert "3/11 COLUMNS" in query.explain()
    expected = cohort(3).roc.auc("y", "s", by="g")
    assert query.collect_schema() == expected.schema
    assert query.filter(pl.col("n_pos") > 25).tail(1).collect().equals(expected.filter(pl.col("n_pos") > 25).tail(1))


def test_a_pandas_result_can_be_edited_and_the_input_is_untouched():
    frame = rocframe.example_cohort(300, kind="pandas")
    before = frame.copy()
    for verb in (frame.roc.auc, frame.roc.curve, frame.roc.dca):
        first = verb("died", "new_model", by="sex")
        edited = verb("died", "new_model", by="sex")
        for place, name in enumerate(edited.columns):
            edited.loc[0, name] = first.iloc[-1, place]
            pd.testing.assert_frame_equal(edited.iloc[:, place + 1 :], first.iloc[:, place + 1 :])
    pd.testing.assert_frame_equal(frame, before)


def test_slow_modules_wait_until_they_are_needed():
    code = "import sys, rocframe; print({'altair', 'scipy', 'tqdm'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_example_cohort():
    frame = rocframe.example_cohort()
    assert frame.equals(rocframe.example_cohort())
    assert rocframe.example_cohort(7, kind="pandas").shape == (7, frame.width)
    assert frame["old_model"].null_count() > 0
    assert frame["patient"].n_unique() < len(frame)
    assert frame.roc.auc("died", "new_model", by="site").sort("auc")["site"][0] == "South"
    assert frame["old_model"].mean() > 1.4 * frame["died"].mean()


def test_a_key_whose_name_looks_like_a_pattern(roc):
    frame = roc(cohort(0).rename({"g": "^a.*$"}))
    assert frame.pooled("y", ["s", "t"], "h", by="^a.*$").to_series().to_list() == list("aabbcc")
