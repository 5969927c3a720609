from datetime import timedelta

import numpy as np
import oracles
import polars as pl
import pytest
from oracles import TIMED, assert_same, cohort, columns
from pytest import approx
from reference_cases import cases, check, load

from rocframe import RocError, RocWarning


def timed(args):
    controls = "event_free" if args.get("controls") == "event_free" else "all"
    return {
        "truth": args["event"],
        "positive": 1,
        "time": args["time"],
        "horizon": args["horizon"],
        "controls": controls,
    }


@cases("td_auc", "td_auc_se")
def test_reference_auc(roc, case):
    ((name, expected),) = case["expected"].items()
    check(case, roc(load(case["data"])).auc(score=case["args"]["score"], **timed(case["args"]))[name][0], expected)


@cases("td_auc_paired")
def test_reference_comparison(roc, case):
    row = roc(load(case["data"])).compare(score=case["args"]["scores"][::-1], **timed(case["args"])).row(0, named=True)
    check(case, [row["difference"], row["se"], row["difference"] / row["se"]], list(case["expected"].values()))


@pytest.mark.filterwarnings("ignore:Part of the result.*followed to the horizon")
@cases("dca_survival")
def test_reference_dca(roc, case):
    args, expected = case["args"], case["expected"]
    result = roc(load(case["data"])).dca(score=args["score"], thresholds=args["thresholds"], **timed(args))
    for name in ("tp_rate", "fp_rate", "net_benefit", "interventions_avoided"):
        check(case, result.filter(strategy="model")[name].to_list(), expected[name])
    check(case, result.filter(strategy="all")["net_benefit"], expected["net_benefit_all"])


@cases("harrell_c", "uno_c")
def test_reference_concordance(roc, case):
    args, expected = case["args"], case["expected"]
    options = {"method": case["quantity"][:-2], "tau": args.get("tau"), "time": args["time"]}
    row = roc(load(case["data"])).concordance(args["event"], args["score"], **options).row(0, named=True)
    check(case, row["concordance"], expected["c"])
    check(case, row["se"], expected.get("se", row["se"]))


@pytest.mark.parametrize(
    ("time", "event", "score", "horizon", "expected", "counts"),
    [
        ([1, 2, 3, 5, 6], [1, 0, 1, 0, 0], [0.9, 0.5, 0.3, 0.4, 0.1], 4, 5 / 7, (2, 2, 1)),
        ([1, 2, 2, 5, 6], [1, 1, 0, 0, 0], [0.9, 0.3, 0.5, 0.4, 0.1], 4, 3 / 4, (2, 2, 1)),
        ([3, 10, 28, 28, 28], [1, 1, 0, 0, 0], [0.9, 0.3, 0.5, 0.2, 0.1], 28, 5 / 6, (2, 3, 0)),
        ([1, 2, 3, 5, 6], ["Yes", "No", "Yes", "No", "No"], [0.9, 0.5, 0.3, 0.4, 0.1], 4, 5 / 7, (2, 2, 1)),
        (pl.Series([0.1, 0.1, 0.2], dtype=pl.Float32), [1, 1, 0], [3, 1, 2], 0.1, 1 / 2, (2, 1, 0)),
    ],
)
def test_small_cases(roc, time, event, score, horizon, expected, counts):
    frame = roc({"t": time, "e": event, "s": score})
    result = frame.auc("e", "s", time="t", horizon=horizon, positive=event[0])
    assert result.select("horizon", "auc", "n_pos", "n_neg", "n_censored").row(0) == approx(
        (horizon, expected, *counts)
    )


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("auc", {}),
        ("curve", {}),
        ("compare", {}),
        ("cutoff", {}),
        ("metrics", {"threshold": 0.4}),
        ("summary", {}),
        ("subgroups", {"variables": "h"}),
        ("pooled", {"over": "h"}),
        ("calibration", {}),
        ("calibration", {"bins": 5}),
        ("dca", {}),
        ("dca_range", {}),
    ],
)
def test_with_no_censoring_each_estimate_is_the_binary_one(verb, options):
    frame = cohort(1).with_columns(time=pl.col("time") / 1000 + pl.when("y").then(0).otherwise(5))
    binary, censored = (
        getattr(frame.roc, verb)(
            "y", ["s", "t"], by="g", weights="w", **options, **more, **{"ci": None} if verb != "curve" else {}
        )
        for more in ({}, {"time": "time", "horizon": 2})
    )
    assert_same(censored.drop("horizon", "n_censored", strict=False), binary)


def test_horizons_come_after_the_model(roc):
    result = roc(cohort(2)).auc(score=["t", "s"], **TIMED | {"horizon": {"t": [9, 3], "s": 5}})
    assert result.select(result.columns[:2]).rows() == [("t", 9), ("t", 3), ("s", 5)]
    curves = roc(cohort(2)).dca(score=["t", "s"], thresholds=0.2, **TIMED | {"horizon": {"t": 9, "s": 5}})
    assert curves.select("horizon", "strategy").rows()[2:] == [(9, "all"), (9, "none"), (5, "all"), (5, "none")]


def test_a_horizon_beyond_all_follow_up_is_never_a_number(roc):
    frame, options = roc(cohort(3)), TIMED | {"horizon": 1000, "score": "s"}
    for result, column in (
        (frame.auc(**options), "auc"),
        (frame.summary(**options), "estimate"),
        (frame.cutoff(**options), "tp"),
    ):
        assert result[column].is_null().all()
        assert result["note"].str.contains("beyond all follow-up").all()
    with pytest.warns(RocWarning, match="beyond all follow-up"):
        assert frame.dca(**options)["net_benefit"].is_null().all()


def test_one_risk_at_several_horizons(roc):
    frame, options = roc(cohort(4)), TIMED | {"horizon": [5, 9], "score": "s"}
    for verb in (frame.dca, frame.calibration, frame.recalibrate):
        with pytest.raises(RocError, match="one horizon only"):
            verb(**options)
    brier = frame.summary(**options).filter(metric="brier")
    assert (brier["estimate"].to_list(), "one horizon only" in brier["note"][0]) == ([None, None], True)


def test_labels_of_the_status(roc):
    frame = cohort(5).with_columns(word=pl.col("status").replace_strict({0: "Alive", 1: "cancer", 2: "other"}))
    named = TIMED | {"truth": "word", "positive": "cancer", "score": "s"}
    assert_same(roc(frame).auc(**named, censored="alive"), frame.roc.auc(score="s", **TIMED))
    for options, message in (
        ({}, "censored="),
        ({"censored": "dead"}, "censored='dead' is not in"),
        ({"negative": "other"}, "not negative="),
    ):
        with pytest.raises(RocError, match=message):
            roc(frame).auc(**named, **options)
    with pytest.raises(RocError, match="'NA', which would count as a competing event"):
        roc(frame.with_columns(pl.col("word").replace("other", "NA"))).auc(**named, censored="alive")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"time": pl.col("time") - 2}, {}, "'time' has negative times"),
        ({"time": timedelta(3)}, {}, "as a number"),
        ({}, {"horizon": None}, "time= needs horizon="),
        ({}, {"time": None}, "Pass its column as time="),
        ({}, {"horizon": -1}, "times above 0"),
        ({}, {"positive": None}, "Name the event"),
    ],
)
def test_bad_follow_up(roc, change, options, message):
    with pytest.raises(RocError, match=message):
        roc(cohort(0).with_columns(**change)).auc(score="s", **TIMED | options)


def test_the_bootstrap_estimates_the_censoring_curve_anew():
    frame = cohort(6, n=1500)
    for cluster in (None, "unit"):
        default, resampled = (
            frame.roc.summary(score="s", metrics="oe_ratio", cluster=cluster, ci=ci, **TIMED)
            for ci in ("auto", "bootstrap")
        )
        assert resampled["se"][0] == approx(default["se"][0], rel=0.06)


@pytest.mark.parametrize("controls", ["all", "event_free"])
@pytest.mark.parametrize("method", ["harrell", "uno"])
def test_concordance_by_brute_force(blocks, method, controls):
    frame = cohort(7, n=170).with_columns(pl.col("s").round(1))
    options = {"time": "time", "positive": 1, "method": method, "tau": 12, "weights": "w", "controls": controls}
    for row in frame.roc.concordance("status", "s", by="h", **options).to_dicts():
        s, time, status, w = columns(frame.filter(h=row["h"]), "s", "time", "status", "w")

        def definition(w, s=s, time=time, status=status):
            inverse = oracles.censoring_weights(time, status, 12, w) if method == "uno" else np.ones(len(s))
            later = (time[:, None] < time) | ((time[:, None] == time) & (status != 1))
            out_of_danger = ~later & (status == 2) & (controls == "all")
            pairs = (
                (w * inverse * (status == 1) * (time <= 12))[:, None]
                * w
                * (later * inverse[:, None] + out_of_danger * inverse)
            )
            return (pairs * ((s[:, None] > s) + 0.5 * (s[:, None] == s))).sum() / pairs.sum()

        assert (row["concordance"], row["se"]) == approx(
            (definition(w), np.linalg.norm(oracles.influence(definition, w)))
        )


def test_perfect_concordance_has_an_interval_with_width():
    row = (
        cohort(8)
        .roc.concordance(pl.col("status") > 0, -pl.col("time"), time="time", direction="higher")
        .row(0, named=True)
    )
    assert row["ci_low"] < row["concordance"] <= row["ci_high"]
    frame = pl.DataFrame({"t": range(20), "e": [1] * 20})
    row = frame.roc.concordance("e", "t", time="t", direction="lower").row(0, named=True)
    assert row["ci_low"] < row["concordance"] == row["ci_high"] == 1
