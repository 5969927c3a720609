import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

import rocframe
from rocframe import RocError

Y, S, T = np.array([0, 1, 0, 1, 0, 1]), np.array([0.1, 0.9, 0.5, 0.4, 0.2, 0.8]), np.array([6, 5, 4, 3, 2, 1.0])
G = np.array(["b", "b", "a", "a", "a", "b"])
DATA = {"y": Y, "s": S, "t": T, "g": G}


@pytest.mark.parametrize("kind", [np.array, pl.Series, pd.Series, pd.array, np.ma.array, lambda v: v[:, None]])
def test_arrays_equal_columns(roc, kind):
    frame = roc(DATA)
    found = frame.auc(kind(Y), {"s": kind(S), "t": "t"}, by={"g": kind(G)}, weights=kind(T))
    assert_frame_equal(found, frame.auc("y", ["s", "t"], by="g", weights="t"))


def test_arrays_are_named_by_themselves_or_by_their_role(roc):
    found = roc(DATA).auc("y", [S, pl.Series("own", T), T], by=G, ci=None)
    assert found["model"].to_list() == ["score_1", "own", "score_3"] * 2
    assert found["by"].to_list() == ["a"] * 3 + ["b"] * 3


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (S[:5], "score= has 5 values, but the frame has 6 rows"),
        (S[:1], "score= has 1 values"),
        (np.c_[1 - S, S], r"predict_proba.*\[:, 1\]"),
        (np.c_[S, S, S], r"shape \(6, 3\)"),
        ({"a": "nowhere"}, "'nowhere' is not a column"),
    ],
)
def test_bad_arrays(roc, score, message):
    with pytest.raises(RocError, match=message):
        roc(DATA).auc("y", score)


def test_series_must_share_an_index():
    frame = pd.DataFrame(DATA, index=list("fedcba"))
    assert frame.roc.auc("y", frame["s"] * 2)["auc"].item() == approx(8 / 9)
    with pytest.raises(RocError, match="score= differs from the frame's"):
        frame.roc.auc("y", frame["s"].sort_index())
    with pytest.raises(RocError, match="score= differs from that of truth="):
        rocframe.roc.auc(frame["y"], pd.Series(S))


def test_masked_values_and_nan_keys_are_missing():
    found = rocframe.roc.auc(Y, np.ma.array(S, mask=S == 0.4), missing="drop")
    assert found.select("auc", "n_missing").row(0) == (1, 1)
    assert rocframe.roc.auc(Y, S, by=np.where(G == "a", np.nan, 1))["by"].to_list() == [1, None]


def test_keys_and_grades_keep_their_order(roc):
    order = ["b", "a"]
    for key in (pd.Categorical(G, order, ordered=True), pl.Series(G, dtype=pl.Enum(order))):
        assert roc(DATA).auc("y", "s", by=key)["by"].to_list() == order
        assert roc(DATA).auc("y", key)["auc"].item() == approx(1 / 3)


def test_plain_lists_need_no_frame():
    found = rocframe.roc.auc(["no", "yes", None, "no"], [[1, 2, 3, 0], [3, 2, 1, 0]], positive="yes", missing="drop")
    assert found.select("auc", "n_missing").rows() == [(1, 1), (0.5, 1)]
    with pytest.raises(RocError, match="has no frame, so truth= takes an array"):
        rocframe.roc.auc("y", S)
    with pytest.raises(RocError, match="score= has 5 values, but truth= has 6"):
        rocframe.roc.auc(Y, S[:5])


CALLS = {
    "auc": lambda roc, c: roc.auc(c("y"), c("s"), by=c("g"), cluster=c("unit")),
    "curve": lambda roc, c: roc.curve(c("y"), c("s"), weights=c("t")),
    "compare": lambda roc, c: roc.compare(c("y"), [c("s"), c("t")]),
    "subgroups": lambda roc, c: roc.subgroups(c("y"), c("s"), [c("g"), c("t")], bins={"t": 2}),
    "pooled": lambda roc, c: roc.pooled(c("y"), c("s"), c("g")),
    "censored": lambda roc, c: roc.auc(c("y"), c("s"), time=c("t"), horizon=0.5),
    "multiclass": lambda roc, c: roc.multiclass_auc(c("g"), {"a": c("s"), "b": c("t")}),
    "recalibrate": lambda roc, c: roc.recalibrate(c("y"), c("s")).select("s", "s_calibrated"),
    "check": lambda roc, c: roc.check(c("y"), c("s"), subgroups=c("g")),
    "report": lambda roc, c: roc.report(c("y"), c("s"), subgroups=c("g")).tables["subgroups"],
    "chart": lambda roc, c: pl.DataFrame(next(iter(roc.plot.curve(c("y"), c("s")).to_dict()["datasets"].values()))),
}


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    s = rng.random(200)
    columns = {"y": rng.random(200) < s, "s": s, "t": rng.random(200), "g": rng.choice(["a", "b"], 200)}
    return pl.DataFrame(columns | {"unit": np.arange(200) // 2})


@pytest.mark.parametrize("verb", CALLS)
def test_every_kind_of_verb_takes_arrays(cohort, verb):
    expected = CALLS[verb](cohort.roc, str)
    assert_frame_equal(CALLS[verb](rocframe.roc, cohort.get_column), expected)
    assert_frame_equal(CALLS[verb](cohort.lazy().roc, cohort.get_column).lazy().collect(), expected)


def as_table(kind, frame):
    arrow = pytest.importorskip("pyarrow").table(frame.to_arrow())
    if kind == "duckdb":
        return pytest.importorskip("duckdb").connect().from_arrow(arrow)
    if kind == "ibis":
        return pytest.importorskip("ibis").memtable(arrow)
    return arrow.to_reader() if kind == "stream" else arrow


@pytest.mark.parametrize("kind", ["arrow", "stream", "duckdb", "ibis"])
def test_every_kind_of_verb_takes_tables(cohort, kind):
    roc = rocframe.Roc(as_table(kind, cohort))
    for call in CALLS.values():
        assert_frame_equal(call(roc, str), call(cohort.roc, str))
    for score in (pl.selectors.float(), 1 - pl.col("s"), pl.col("s", "t") * 2, {"new": "s", "own": cohort["t"]}):
        assert_frame_equal(roc.auc("y", score), cohort.roc.auc("y", score))
    with pytest.raises(RocError, match="Did you mean 'unit'"):
        roc.auc("y", "units")


def test_a_query_computes_only_the_columns_needed():
    query = "select i % 2 as y, i as s, error('computed')::int as other from range(4) t(i)"
    assert rocframe.Roc(pytest.importorskip("duckdb").sql(query)).auc("y", "s")["auc"].item() == 0.75


def test_ordered_levels_of_a_table_stay_ordered():
    duckdb, pa = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow")
    relation = duckdb.sql("select y, g::enum('low', 'high') as g from (values (1, 'high'), (0, 'low')) t(y, g)")
    table = pa.table(pd.DataFrame({"y": [1, 0], "g": pd.Categorical(["high", "low"], ["low", "high"], ordered=True)}))
    assert [rocframe.Roc(each).auc("y", "g")["auc"].item() for each in (relation, table)] == [1, 1]


def test_what_is_no_frame_is_told_what_to_use():
    for grouped in (
        pl.DataFrame(DATA).group_by("g"),
        pl.LazyFrame(DATA).group_by("g"),
        pd.DataFrame(DATA).groupby("g"),
    ):
        with pytest.raises(RocError, match="by="):
            rocframe.Roc(grouped)
    for array in (S, pl.Series(S), pd.Series(S)):
        with pytest.raises(RocError, match=r"rocframe\.roc\.auc"):
            rocframe.Roc(array)
