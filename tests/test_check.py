from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from oracles import assert_same
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from rocframe import RocError


def clean(n=1500, seed=0, intercept=-1.2):
    rng = np.random.default_rng(seed)
    x, row = rng.normal(size=n), np.arange(n)
    p = expit(intercept + 1.2 * x)
    columns = {
        "y": rng.random(n) < p,
        "p": p,
        "x": x,
        "site": rng.choice(list("abcd"), n),
        "age": rng.uniform(20, 90, n),
    }
    days = [date(2020, 1, 1) + timedelta(int(each)) for each in row % 1500]
    return pl.DataFrame(columns | {"id": row // 2, "split": np.where(row % 1500 < 1000, "train", "test"), "day": days})


EVERYTHING = {"subgroups": ["site", "age"], "features": ["x", "site"], "split": "split", "date": "day", "cluster": "id"}
NOISE = np.random.default_rng(1).random(1500)


def test_clean_cohorts_seldom_get_more_than_information():
    runs = clean(400 * 1500).with_columns(run=pl.int_range(pl.len()) // 1500)
    findings = runs.roc.check("y", "p", by="run", **EVERYTHING).filter(pl.col("severity") != "info")
    assert findings["run"].n_unique() <= 0.05 * 400


@pytest.mark.parametrize(
    ("change", "check", "words"),
    [
        ({"y": ~pl.col("y")}, "auc_below_half", "reversed"),
        ({"p": (pl.col("p") + pl.col("y")) / 2}, "auc_too_high", "leakage"),
        ({"x": -pl.col("y").cast(float) - NOISE / 5}, "feature_leakage", "x alone"),
        ({"x": pl.when("y").then("x")}, "feature_leakage", "x alone"),
        ({"site": pl.when("y").then(pl.lit("ward")).otherwise("site")}, "feature_leakage", "site alone"),
        ({"p": (pl.col("p") > 0.3).cast(int)}, "hard_predictions", "0/1"),
        ({"id": pl.col("id") % 740}, "cluster_overlap", "10 units of id"),
        ({"day": pl.col("day").shuffle(0).cast(pl.String)}, "date_overlap", "overlap in day"),
        ({"y": pl.col("y") & (NOISE < 0.05)}, "rare_positives", "per 1,000"),
        ({"y": pl.col("y") & (NOISE < 0.05)}, "few_events", "too few events"),
        ({"p": pl.col("p").sqrt()}, "miscalibration", "Recalibrate"),
        ({"p": pl.when(pl.Series(NOISE < 0.01)).then(0).otherwise("p")}, "miscalibration", "exactly 0 or 1"),
        ({"p": pl.when(site="c").then(pl.col("p").shuffle(0)).otherwise("p")}, "weak_subgroup", "site is c"),
        ({"p": pl.when(pl.Series(NOISE > 0.3)).then("p")}, "missing_data", "missing"),
        ({"y": False}, "undefined", "positive="),
    ],
)
def test_each_mistake_is_found(roc, change, check, words):
    findings = roc(clean().with_columns(**change)).check("y", "p", missing="drop", **EVERYTHING)
    assert findings.columns == ["model", "check", "severity", "value", "message"]
    row = findings.filter(check=check).row(0, named=True)
    assert row["severity"] in ("warning", "error")
    assert words in row["message"]


def test_a_finding_gives_its_figure():
    frame = clean().with_columns(y=~pl.col("y"))
    row, auc = frame.roc.check("y", "p").row(0, named=True), frame.roc.auc("y", "p")["auc"][0]
    assert (row["value"], f"{auc:.3f}" in row["message"]) == (auc, True)


def test_unclear_requests():
    with pytest.raises(RocError, match="Pass split="):
        clean().roc.check("y", "p", date="day")
    with pytest.raises(RocError, match="form is unclear"):
        clean().with_columns(pl.col("day").dt.strftime("%d/%m/%Y")).roc.check("y", "p", date="day", split="split")


def test_findings_in_chinese():
    assert "颠倒" in clean().roc.check("y", "p", direction="lower", language="zh")["message"][0]


def test_counts_equal_repeated_rows(roc):
    table = pl.DataFrame(
        {
            "y": [1, 0, 1, 0, 1, 0],
            "p": [0.2, 0.2, 0.7, 0.7, 0.2, 0.7],
            "ward": list("aabbcc"),
            "k": [1, 400, 300, 2, 90, 1],
            "split": list("xxxyyy"),
            "day": [1, 2, 4, 3, 5, 6],
        }
    )
    options = {"features": "ward", "split": "split", "date": "day"}
    findings = roc(table).check("y", "p", counts="k", **options)
    assert {"feature_leakage", "date_overlap"} <= set(findings["check"])
    assert_same(
        findings, table.select(pl.all().repeat_by("k").explode(empty_as_null=False)).roc.check("y", "p", **options)
    )
    two_rows = roc(table[1:3]).check("y", "p", counts="k")
    assert "hard_predictions" in two_rows["check"]


def test_a_category_is_judged_under_the_weights():
    frame = pl.DataFrame({"y": [1, 0, 1, 0] * 200, "p": NOISE[:800], "ward": list("aabb") * 200})
    weighted = frame.with_columns(w=pl.Series([99, 1, 1, 99] * 200)).roc.check("y", "p", features="ward", weights="w")
    assert weighted.filter(check="feature_leakage")["value"].to_list() == pytest.approx([0.99])
    assert "feature_leakage" not in frame.roc.check("y", "p", features="ward")["check"]


def test_a_category_needs_enough_rows_in_each_group():
    frame = clean(3000).with_columns(run=pl.int_range(3000) // 200, code=(pl.int_range(3000) % 200).cast(pl.String))
    assert "feature_leakage" not in frame.roc.check("y", "p", by="run", features="code")["check"]


def test_apparent_performance_is_noticed_and_out_of_fold_predictions_are_not():
    for seed in range(5):
        frame = clean(800, seed)
        features, learner = frame.select("x", pl.col("age") / 20).to_numpy(), LogisticRegression(C=1e9)
        frame = frame.with_columns(
            fitted=learner.fit(features, frame["y"]).predict_proba(features)[:, 1],
            held_out=cross_val_predict(learner, features, frame["y"].to_numpy(), method="predict_proba")[:, 1],
        )
        findings = frame.roc.check("y", ["fitted", "held_out"]).filter(check="apparent_performance")
        assert findings["model"].to_list() == ["fitted"]


@pytest.mark.parametrize("role", ["subgroups", "over"])
def test_sites_that_differ_in_calibration(role):
    shift = pl.col("site").replace_strict({"a": 0.7, "b": -0.7}, default=0)
    frame = clean(4000).with_columns(p=1 / (1 + (1 / pl.col("p") - 1) * (-shift).exp()))
    (row,) = frame.roc.check("y", "p", **{role: "site"}).filter(check="calibration_differs").to_dicts()
    ratios = frame.group_by("site").agg(pl.sum("y") / pl.sum("p")).sort("y")["y"]
    assert f"from {ratios[0]:.2f} (a) to {ratios[-1]:.2f} (b)" in row["message"]


def test_a_test_with_two_results_is_not_called_miscalibrated():
    frame = clean().with_columns(p=(pl.col("p") > 0.15).cast(int))
    assert frame.roc.check("y", "p", subgroups="site")["check"].to_list() == ["hard_predictions"]
