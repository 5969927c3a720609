"""A value is read by what it means, however it is stored."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from charts import Picture
from oracles import assert_same, cohort
from pytest import approx

import rocframe
from conftest import from_pandas, to_pandas
from rocframe import RocError, RocWarning

NAMES = ["none", "low", "some", "high", "top"]
GRADED = cohort(1, n=600).select("y", "h", "s", number=(pl.col("s") * 5).cast(int))
GRADED = GRADED.with_columns(grade=pl.col("number").replace_strict(dict(enumerate(NAMES))).cast(pl.Enum(NAMES)))
METHODS = pytest.mark.parametrize("method", ["platt", "isotonic"])


def risks(frame, train, score, **options):
    return list(frame.roc.recalibrate("y", score, fit_on=train, **options)[f"{score}_calibrated"])


@METHODS
@pytest.mark.parametrize("dtype", [pl.Enum(NAMES[1:]), pl.Enum(sorted(NAMES)), pl.Enum([*NAMES, "new"]), pl.String])
def test_grades_are_matched_by_label(roc, method, dtype):
    batch = GRADED.filter(pl.col("number") > 0)
    stored = roc(batch.with_columns(pl.col("grade").cast(pl.String).cast(dtype)))
    got = stored.recalibrate("y", "grade", fit_on=roc(GRADED).frame, method=method)
    assert got["grade_calibrated"].to_list() == approx(risks(batch, GRADED, "number", method=method))


@METHODS
def test_a_grade_that_the_fit_lacks_keeps_its_place(method):
    train = GRADED.filter(pl.col("number") > 0).with_columns(pl.col("grade").cast(pl.String).cast(pl.Enum(NAMES[1:])))
    assert risks(GRADED, train, "grade", method=method) == approx(risks(GRADED, train, "number", method=method))
    with pytest.raises(RocError, match=r"'grade' has 'none', but.*'low', 'some'"):
        risks(GRADED.cast({"grade": pl.String}), train, "grade", method=method)


STORAGES = [
    lambda x: x,
    lambda x: x.astype(float),
    lambda x: x.astype("category"),
    lambda x: x.astype("category").cat.as_ordered(),
    lambda x: x.astype(float).astype("category").cat.as_ordered(),
    lambda x: x.map(Decimal),
    lambda x: x.astype(str),
]


@pytest.mark.parametrize("fitted", STORAGES)
@pytest.mark.parametrize("applied", STORAGES)
def test_numbers_as_scores_and_keys_however_stored(fitted, applied):
    train = to_pandas(GRADED.with_columns(pl.col("number") + 1))
    batch = train[train["number"] > 1]
    own, other = (
        each.assign(number=store(each["number"]), h=store(each["h"]))
        for each, store in [(train, fitted), (batch, applied)]
    )
    assert risks(other, own, "number", by="h") == approx(risks(batch, train, "number", by="h"))


@pytest.mark.parametrize("ordered", [False, True])
def test_a_boolean_key_meets_a_categorical_one(ordered):
    plain = to_pandas(GRADED.with_columns(pl.col("h") == 1))
    categorical = plain.assign(h=pd.Categorical(plain["h"], [True, False], ordered=ordered))
    for batch, train in ((plain, categorical), (categorical, plain), (categorical, from_pandas(plain))):
        assert risks(batch, train, "s", by="h") == approx(risks(plain, plain, "s", by="h"))


@METHODS
def test_dates_meet_in_any_unit_and_zone(method):
    days = GRADED.with_columns(pl.col("number", "h").cast(pl.Int32).cast(pl.Date))
    moments = days.with_columns(pl.col("number", "h").cast(pl.Datetime("ns")))
    zoned = moments.with_columns(pl.col("number", "h").dt.replace_time_zone("UTC"))
    tokyo = to_pandas(moments)
    for name in ("number", "h"):
        tokyo[name] = tokyo[name].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").dt.as_unit("s")
    expected = risks(GRADED, GRADED, "number", by="h", method=method)
    for batch, train in ((days, moments), (moments, days), (zoned, tokyo), (tokyo, zoned)):
        assert risks(batch, train, "number", by="h", method=method) == approx(expected)
    for batch, train in ((days, GRADED), (zoned, moments)):
        with pytest.raises(RocError, match="'number' has types that cannot be compared"):
            risks(batch, train, "number")


@pytest.mark.parametrize("make", [lambda i: Decimal(10**17 + i), lambda i: 2**127 - 50 + i, lambda i: 10**50 + i])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_long_ids_stay_distinct(make, dtype):
    plain = to_pandas(cohort(2, n=400).with_columns(unit=pl.int_range(400) // 4))
    frame = plain.assign(unit=pd.Series([make(i) for i in plain["unit"].tolist()], dtype=object).astype(dtype))
    result = frame.roc.auc("y", "s", cluster="unit")
    assert result["n_clusters"][0] == 100
    pd.testing.assert_frame_equal(result, plain.roc.auc("y", "s", cluster="unit"))
    pd.testing.assert_frame_equal(frame.roc.pooled("y", "s", "unit"), plain.roc.pooled("y", "s", "unit"))
    long = frame[::4].melt(["y", "unit"], ["s", "t"], "model")
    got = long.roc.compare("y", "value", by="model", id="unit")
    assert got["p_value"][0] == approx(plain[::4].roc.compare("y", ["s", "t"])["p_value"][0])
    labelled = frame[:8].roc.auc("unit", "s", positive=make(1))
    assert labelled[["n_pos", "n_neg"]].to_numpy().tolist() == [[4, 4]]


def test_a_score_too_long_for_64_bits_is_refused():
    with pytest.raises(RocError, match="'s' has integers beyond 64 bits"):
        pd.DataFrame({"y": [0, 1], "s": [1, 2**130]}).roc.auc("y", "s")


def test_a_decimal_of_many_places_meets_its_threshold():
    scores = pl.Series([Decimal(i) / 1000 for i in range(1000)]).cast(pl.Decimal(38, 28))
    curve = pl.DataFrame({"y": [0, 1] * 500, "s": scores}).roc.curve("y", "s")
    assert curve["threshold"].drop_nulls().sort().to_list() == [i / 1000 for i in range(1000)]


@pytest.mark.parametrize("verb", ["cutoff", "curve", "pr_curve", "gains"])
def test_a_grade_beside_a_number_is_shown_by_name(roc, verb):
    name = "score_min" if verb == "gains" else "threshold"
    both = getattr(roc(GRADED), verb)("y", ["s", "grade"])
    numbers, grades = (getattr(GRADED.roc, verb)("y", score)[name] for score in ("s", "grade"))
    assert both[name].to_list() == [*numbers, *[None] * len(grades)]
    assert both[f"{name}_label"].to_list() == [*[None] * len(numbers), *grades]
    table = rocframe.format_table(getattr(roc(GRADED).frame.roc, verb)("y", ["s", "grade"]))
    table = table if isinstance(table, pd.DataFrame) else table.lazy().collect()
    assert list(table[name]) == ["" if each is None else str(each) for each in [*numbers, *grades]]
    assert f"{name}_label" not in table.columns


def test_charts_and_reports_name_a_grade_beside_a_number():
    grade = GRADED.roc.cutoff("y", "grade")["threshold"][0]
    chart = GRADED.roc.plot.curve("y", ["s", "grade"], mark="youden")
    assert any(text.startswith(f"{grade}: sens") for text in Picture(chart).texts)
    report = GRADED.roc.report("y", ["s", "grade"])
    assert rocframe.format_table(report.tables["cutoff"])["threshold"][1] == grade
    assert report.tables["metrics"]["tp"][0] == GRADED.roc.cutoff("y", "s", min_specificity=0.9)["tp"][0]


def test_a_date_beside_a_number_is_shown_as_a_date(roc):
    frame = roc({"y": [0, 1], "s": [1, 2], "when": [datetime(2020, 1, 1), datetime(2021, 1, 1)]})
    assert frame.cutoff("y", ["when", "s"])["threshold_label"].to_list() == ["2021-01-01 00:00:00", None]


def test_a_histogram_does_not_show_the_codes_of_grades(roc):
    with pytest.raises(RocError, match=r"'grade'.*gains\(\)"):
        roc(GRADED).distribution("y", "grade")


def test_codes_that_spell_one_number_stay_apart(roc):
    frame = roc({"y": ["250.0", "250.00", "401.9", " 250.0"], "s": [4, 3, 2, 1], "t": [1, 2, 3, 4], "u": [9] * 4})
    counts = ["n_pos", "n_neg", "n_missing"]
    assert frame.auc("y", "s", positive="250.0", negative="250.00", missing="drop")[counts].row(0) == (2, 1, 1)
    assert frame.auc("y", "s", positive=401.9, negative="250.00", missing="drop")[counts].row(0) == (1, 1, 2)
    assert frame.auc("y", "s", positive="250.0", censored="401.9", time="t", horizon=1)["n_pos"][0] == 1
    classes = frame.multiclass_auc("y", {"250.0": "s", "250.00": "t", "401.9": "u"}, average=None)
    assert classes["n_pos"].to_list() == [2, 1, 1]
    for options in ({"positive": 250, "negative": 401.9}, {"positive": "250.0"}):
        with pytest.raises(RocError, match=r"250.0'.*'250.00'"):
            frame.auc("y", "s", **options)
    with pytest.raises(RocError, match=r"level 250, but its levels are.*'250.0', '250.00'"):
        roc({"y": [0, 1], "s": [1, 2], "g": ["250.0", "250.00"]}).subgroups("y", "s", "g", reference={"g": 250})


@pytest.mark.parametrize("zone", ["+08:00", "+05:30", "Asia/Shanghai", "UTC"])
@pytest.mark.parametrize("dtype", [None, object, "category"])
def test_a_key_is_shown_in_its_own_zone(tmp_path, zone, dtype):
    frame = to_pandas(GRADED)
    days = pd.to_datetime(frame["h"].map({0: "2024-01-01", 1: "2024-02-01"})).dt.tz_localize(zone)
    result = frame.assign(day=days if dtype is None else days.astype(dtype)).roc.auc("y", "s", by="day")
    shown = str(result["day"][0])
    assert shown.startswith("2024-01-01 00:00:00+")
    assert {"2024-01", "2024-02"} <= set(Picture(rocframe.plot.auc(result)).texts)
    assert any(shown in text for text in Picture(rocframe.plot.auc(result[:1])).texts)
    rocframe.Report(tables={"auc": result}).save(tmp_path / "report.md")
    assert shown in (tmp_path / "report.md").read_text().replace("\\", "")


def test_arrow_types_that_polars_lacks():
    pa = pytest.importorskip("pyarrow")
    codes = [2, 1, 1, 0]
    for column, values in [
        (pa.array(map(Decimal, codes), pa.decimal256(50, 2)), [2, 1, 0]),
        (pa.DictionaryArray.from_arrays(codes, ["z", "a", "m"], ordered=True), ["m", "a", "z"]),
        (pa.array(codes, pa.timestamp("s", "+05:30")), [pd.Timestamp(each, unit="s", tz="UTC") for each in (2, 1, 0)]),
    ]:
        frame = pd.DataFrame({"y": [1, 0, 1, 0], "s": pd.arrays.ArrowExtensionArray(column)})
        assert frame.roc.auc("y", "s", cluster="s").loc[0, ["auc", "n_clusters"]].tolist() == [0.875, 3]
        assert frame.roc.curve("y", "s")["threshold"][1:].tolist() == values


@pytest.mark.parametrize("keys", [[[1], [2]], [{}, {1: 2}], [date(2020, 1, 1), 1], [b"a", 1.5j]])
def test_keys_that_cannot_be_sorted(keys):
    frame = pd.DataFrame({"y": [0, 1], "s": [1, 2], "g": pd.Series(keys, dtype=object)})
    for verb, role in (("auc", "by"), ("pooled", "over"), ("subgroups", "variables"), ("check", "split")):
        with pytest.raises(RocError, match=r"'g' holds values of type.*astype\(str\)"):
            getattr(frame.roc, verb)("y", "s", **{role: "g"})


def test_keys_that_are_bytes_or_print_alike(roc):
    frame = {"y": [0, 1, 0, 1], "s": [1, 2, 4, 3]}
    result = roc(frame | {"g": [b"\xff", b"\xff", b"a", b"a"]}).subgroups("y", "s", "g")
    assert result.select("level", "estimate").rows()[1:] == [("b'a'", 0), (r"b'\xff'", 1)]
    assert pd.DataFrame(frame | {"g": [1, 1, "1", "1"]}).roc.pooled("y", "s", "g")["n_groups"][0] == 2


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["North", "north", "North ", "South", "south"])])
@pytest.mark.parametrize(("verb", "role"), [("auc", "by"), ("pooled", "over"), ("subgroups", "variables")])
def test_keys_that_differ_in_case_or_spaces_get_one_warning(roc, dtype, verb, role):
    sites = pl.Series(["North", "north", "North ", "South"] * 150, dtype=dtype)
    with pytest.warns(RocWarning, match="'North', 'North ', 'north' in 'site'. If") as caught:
        result = getattr(roc(GRADED.with_columns(site=sites)), verb)("y", "s", **{role: "site"})
    assert len(caught) == 1
    assert (result["n_groups"][0] if verb == "pooled" else len(result) - (verb == "subgroups")) == 4


@pytest.mark.parametrize("role", ["subgroups", "over"])
def test_a_report_warns_of_lookalikes_too(role):
    with pytest.warns(RocWarning, match="'North', 'north' in 'site'") as caught:
        GRADED.with_columns(site=pl.Series(["North", "north"] * 300)).roc.report("y", "s", **{role: "site"})
    assert len(caught) == 1


def test_lookalikes_among_many_keys():
    users = [f"user {number}" for number in range(1500)]
    frame = pl.DataFrame({"y": [0, 1] * 1500, "s": np.arange(3000), "user": np.repeat(users, 2)})
    assert frame.roc.pooled("y", "s", "user")["n_groups"][0] == 1500
    with pytest.warns(RocWarning, match="'USER 0', 'user 0' in 'user'"):
        pl.concat([frame, frame[:2].with_columns(user=pl.lit("USER 0"))]).roc.auc("y", "s", by="user")


def test_whole_amounts_are_not_levels(roc):
    frame = cohort(3, n=1000).with_columns(amount=np.random.default_rng(0).integers(6000, size=1000), many=pl.lit(20))
    for subject in (roc(frame).subgroups, to_pandas(frame).astype({"amount": object}).roc.subgroups):
        with pytest.raises(RocError, match=r"'amount' has 9\d\d distinct values.*bins=\{'amount': 4\}"):
            subject("y", "s", "amount")
    codes = frame.with_columns(site=pl.int_range(1000) // 5)
    assert len(roc(codes).subgroups("y", "s", "site", counts="many")) == 201
    assert len(roc(codes.cast({"site": pl.String})).subgroups("y", "s", "site")) == 201


@pytest.mark.parametrize("bins", [7, 10])
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_gains_has_a_row_for_each_grade(roc, blocks, bins, direction):
    sizes = [300, 150, 80, 40, 15, 10, 5]
    grade = pl.Series(np.repeat(list("GFEDCBA"), sizes)).cast(pl.Enum(list("GFEDCBA")))
    frame = GRADED.with_columns(grade=grade, number=grade.to_physical())
    for score in ("grade", "number"):
        result = roc(frame).gains("y", score, bins=bins, direction=direction)
        assert result["n"].to_list() == (sizes if direction == "lower" else sizes[::-1])
    mixed = frame.with_columns(s=pl.when(h=0).then("number").otherwise("s"))
    filtered = pl.concat(mixed.filter(h=h).roc.gains("y", "s", bins=bins) for h in (0, 1))
    assert_same(roc(mixed).gains("y", "s", bins=bins, by="h").drop("h"), filtered)


def test_weighted_gains_has_the_sums_behind_its_rates(roc):
    frame = roc({"y": [1, 0, 1, 0], "s": [2, 2, 1, 1], "w": [1.0, 3, 0.5, 2], "k": [2, 1, 1, 1]})
    result = frame.gains("y", "s", weights="w", counts="k")
    assert result.select("n", "n_pos", "n_weighted", "n_pos_weighted", "rate").rows() == [
        (3, 2, 5, 2, 0.4),
        (2, 1, 2.5, 0.5, 0.2),
    ]
