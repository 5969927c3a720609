"""Metrics at a false positive rate, a sensitivity or a number of alerts."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from reference_cases import cases, check, classes, load
from sklearn import metrics as sk

from rocframe import RocError

POINTS = [{"fpr": 0.1}, {"fpr": 0}, {"tpr": 0.8}, {"tpr": 1}, {"top": 0.25}]


def cohort(n=400, seed=0, digits=2):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.3
    columns = {name: (1 / (1 + np.exp(1 - rng.normal(size=n) - y))).round(digits) for name in "st"}
    columns |= {"w": rng.uniform(0.5, 2, n), "k": rng.integers(1, 4, n), "amount": rng.lognormal(3, 1, n)}
    return pl.DataFrame(columns | {"y": y, "g": rng.integers(0, 3, n), "unit": rng.integers(0, 50, n)})


FRAME = cohort()


def oracle(frame, score, point, weights=None):
    """The threshold and its cells, by trying every score."""
    ((kind, target),), y, s = point.items(), frame["y"].to_numpy(), frame[score].to_numpy()
    w = np.ones(len(y)) if weights is None else frame[weights].to_numpy()
    among = {"fpr": ~y, "tpr": y, "top": y | ~y}[kind]
    target = target / len(y) if kind == "top" and target >= 1 else target
    rates = {t: w[among & (s >= t)].sum() / w[among].sum() for t in np.unique(s)}
    if kind == "tpr":
        threshold = max(t for t, rate in rates.items() if rate >= target - 1e-12)
    else:
        threshold = min((t for t, rate in rates.items() if rate <= target + 1e-12), default=None)
    flagged = s >= (np.inf if threshold is None else threshold)
    return threshold, [w[side & truth].sum() for side in (flagged, ~flagged) for truth in (y, ~y)]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("point", POINTS)
def test_the_threshold_and_cells_are_those_of_a_full_search_in_each_group(roc, point, weights):
    result = roc(FRAME).metrics("y", "s", metrics="recall", by="g", weights=weights, **point)
    assert len(result) == 3
    for row in result.iter_rows(named=True):
        threshold, cells = oracle(FRAME.filter(g=row["g"]), "s", point, weights)
        assert row["threshold"] == threshold
        assert [row[name] for name in ("tp", "fp", "fn", "tn")] == pytest.approx(cells)
        assert row["ci_low"] <= row["estimate"] <= row["ci_high"]


@cases("sensitivity_at_specificity", "specificity_at_sensitivity")
def test_reference(roc, case):
    args, (metric, _, fixed) = case["args"], case["quantity"].split("_")
    point = {"tpr": args["minimum"]} if fixed == "sensitivity" else {"fpr": 1 - args["minimum"]}
    result = roc(load(case["data"])).metrics(args["truth"], args["score"], metrics=metric, **point, **classes(case))
    check(case, result["estimate"].item(), np.ravel(case["expected"][metric])[0])


def test_a_long_tally_in_many_parts_gives_the_same():
    frame = cohort(300_000, digits=12)
    row = frame.roc.metrics("y", "s", fpr=[0.001, 0.9], metrics="tpr", ci=None)
    fpr, tpr, thresholds = sk.roc_curve(frame["y"], frame["s"], drop_intermediate=False)
    places = np.searchsorted(fpr, [0.001, 0.9], "right") - 1
    assert row["threshold"].to_list() == thresholds[places].tolist()
    assert row["estimate"].to_list() == pytest.approx(tpr[places])


def test_estimates_equal_scikit_learns():
    frame = cohort(digits=12)
    result = frame.roc.metrics("y", "s", top=50, metrics=["precision", "recall", "f1", "mcc", "selection_rate", "fnr"])
    y, flagged = frame["y"], frame["s"].rank(descending=True) <= 50
    scores = (sk.precision_score, sk.recall_score, sk.f1_score, sk.matthews_corrcoef)
    expected = [each(y, flagged) for each in scores] + [50 / 400, 1 - sk.recall_score(y, flagged)]
    assert result["estimate"].to_list() == pytest.approx(expected)
    odds = frame.roc.metrics("y", "s", top=50, metrics="diagnostic_odds_ratio")["estimate"].item()
    assert odds == pytest.approx(np.divide(*sk.class_likelihood_ratios(y, flagged)))


def test_a_target_out_of_reach_shows_what_was_attained(roc):
    frame = pl.DataFrame({"y": [1, 1, 0, 1, 0, 0, 0], "s": [3, 3, 3, 2, 2, 1, 1]})
    result = roc(frame).metrics("y", "s", fpr=[0.1, 0.4], metrics=["sensitivity", "fpr"])
    assert result.select("at_fpr", "threshold", "estimate", "tp", "fp").rows() == [
        (0.1, None, 0, 0, 0),
        (0.1, None, 0, 0, 0),
        (0.4, 3, 2 / 3, 2, 1),
        (0.4, 3, 0.25, 2, 1),
    ]
    assert "nobody tests positive" in result["note"][0]
    assert result["note"][2] is None


def test_a_group_without_the_deciding_class_is_null():
    frame = pl.DataFrame({"g": [1, 1, 2, 2], "y": [1, 1, 1, 0], "s": [1, 2, 4, 3], "v": list("abab")})
    result = frame.roc.metrics("y", "s", fpr=0.1, metrics="recall", by="g")
    assert result.select("threshold", "estimate", "note").rows() == [(None, None, "no negative rows"), (4, 1, None)]
    levels = frame.roc.subgroups("y", "s", "v", metric="recall", fpr=0.1, by="g").filter(g=1)
    assert levels.select("estimate", "ci_low", "tp", "difference").null_count().row(0) == (3, 3, 3, 3)


@pytest.mark.parametrize("point", [{"fpr": 0.1}, {"tpr": 0.8}, {"top": 60}])
def test_direction_counts_and_the_scale_of_weights_change_nothing(point):
    figures = ["estimate", "ci_low", "ci_high"]
    repeated = FRAME.with_columns(k=pl.int_ranges("k")).explode("k")
    flipped = FRAME.with_columns(s=(-100 * pl.col("s")).round().cast(pl.Int32))
    expected = repeated.roc.metrics("y", "s", **point)[figures]
    assert_frame_equal(flipped.roc.metrics("y", "s", counts="k", direction="lower", **point)[figures], expected)
    if "top" not in point:
        light, heavy = (FRAME.roc.metrics("y", "s", weights=pl.col("w") * each, **point) for each in (1, 1e3))
        assert_frame_equal(light[figures], heavy[figures])


def test_subgroups_apply_the_threshold_of_all_rows(roc):
    threshold, _ = oracle(FRAME, "s", {"fpr": 0.1})
    found = roc(FRAME).subgroups("y", "s", "g", metric="recall", fpr=0.1)
    fixed = roc(FRAME).subgroups("y", "s", "g", metric="recall", threshold=threshold)
    assert found["threshold"].to_list() == [threshold] * 4
    assert_frame_equal(found["estimate", "difference"], fixed["estimate", "difference"])
    assert (found["se"] > fixed["se"]).all()
    assert found["tp"][1:].sum() == found["tp"][0]


def test_each_model_finds_its_own_threshold_in_a_comparison(roc):
    row = roc(FRAME).compare("y", ["s", "t"], metric="precision", top=40).row(0, named=True)
    for suffix, score in (("", "t"), ("_reference", "s")):
        threshold, (tp, fp, *_) = oracle(FRAME, score, {"top": 40})
        assert [row[name + suffix] for name in ("threshold", "tp", "fp")] == [threshold, tp, fp]
        assert row["estimate" + suffix] == pytest.approx(tp / (tp + fp))


def test_pooling_finds_it_in_each_group(roc):
    result = roc(FRAME).pooled("y", "s", "g", metric="precision", top=[10, 30])
    for top, estimate in result.select("at_top", "estimate").rows():
        cells = [oracle(part, "s", {"top": top})[1] for part in FRAME.partition_by("g")]
        assert estimate == pytest.approx(np.mean([tp / (tp + fp) for tp, fp, *_ in cells]))


@pytest.mark.parametrize("point", [{"fpr": 0.1}, {"tpr": 0.8}, {"top": 0.2}])
@pytest.mark.parametrize("design", [{}, {"weights": "w", "cluster": "unit"}])
def test_closed_forms_agree_with_the_bootstrap(point, design):
    frame, options = cohort(4000, digits=12), {"metric": "f1", **point, **design}
    for call in (
        lambda **more: frame.roc.compare("y", ["s", "t"], **options, **more),
        lambda **more: frame.roc.subgroups("y", "s", "g", **options, **more),
    ):
        closed, resampled = call(), call(ci="bootstrap", n_boot=300)
        assert closed["se"].to_list() == pytest.approx(resampled["se"].to_list(), rel=0.25)
        assert (closed["ci_high"] - closed["ci_low"]).to_list() == pytest.approx(
            (resampled["ci_high"] - resampled["ci_low"]).to_list(), rel=0.4
        )


def test_under_censoring_the_point_is_on_the_curve_at_the_horizon():
    timed = {"time": pl.col("w"), "horizon": 1.3}
    point = FRAME.roc.curve("y", "s", **timed).filter(pl.col("fpr") <= 0.2).row(-1, named=True)
    row = FRAME.roc.metrics("y", "s", fpr=0.2, metrics="recall", **timed).row(0, named=True)
    assert (row["threshold"], row["estimate"]) == pytest.approx((point["threshold"], point["tpr"]))
    assert 0 < row["ci_low"] < row["estimate"] < row["ci_high"] < 1


def test_under_a_design_each_data_set_finds_its_own_threshold():
    stacked = pl.concat(FRAME.with_columns(s=score, imp=pl.lit(score), fold=pl.col("g")) for score in "st")
    alone = FRAME.roc.metrics("y", ["s", "t"], top=60, metrics="recall")
    repeated = stacked.roc.design(fold="fold", repeat="imp").metrics("y", "s", top=60, metrics="recall")
    imputed = stacked.roc.design(imputation="imp").subgroups("y", "s", "g", top=60, metric="recall")
    assert repeated["estimate"].item() == pytest.approx(alone["estimate"].mean())
    assert repeated["tp"].item() == imputed["tp"][0] == pytest.approx(alone["tp"].mean())
    for result in (repeated, imputed):
        assert result["ci_high"][0] - result["ci_low"][0] > (alone["ci_high"] - alone["ci_low"]).mean()


def test_a_boolean_score_needs_no_operating_point(roc):
    frame = FRAME.with_columns(a=pl.col("s") >= 0.4, b=pl.col("t") >= 0.4, not_a=pl.col("s") < 0.4)
    expected = roc(frame).metrics("y", "s", threshold=0.4)["estimate"].to_list()
    assert roc(frame).metrics("y", "a")["estimate"].to_list() == expected
    assert roc(frame).metrics("y", "a", threshold=True)["estimate"].to_list() == expected
    assert roc(frame).metrics("y", "not_a", direction="lower")["estimate"].to_list() == expected
    assert roc(frame).compare("y", ["a", "b"], metric="recall")["estimate_reference"].item() == expected[0]


@pytest.mark.parametrize(
    ("scores", "threshold", "shown"),
    [
        (pl.Series(["low", "mid", "top", "mid"], dtype=pl.Enum(["low", "mid", "top"])), " Mid", "mid"),
        (pl.Series([dt.date(2020, 1, day) for day in (1, 2, 3, 2)]), dt.date(2020, 1, 2), dt.date(2020, 1, 2)),
        (pl.Series([dt.date(2020, 1, day) for day in (1, 2, 3, 2)]), "2020-01-02", dt.date(2020, 1, 2)),
        (pl.Series([dt.timedelta(day) for day in (1, 2, 3, 2)]), dt.timedelta(2), dt.timedelta(2)),
    ],
)
def test_a_threshold_may_be_any_value_of_the_scores_type(scores, threshold, shown):
    frame = pl.DataFrame({"y": [0, 1, 1, 0], "s": scores})
    for direction, cells in (("higher", (2, 1)), ("lower", (1, 2))):
        result = frame.roc.metrics("y", "s", threshold=threshold, metrics="recall", direction=direction)
        assert result.select("threshold", "tp", "fp").row(0) == (shown, *cells)
    with pytest.raises(RocError, match="cannot be compared with the thresholds 'other'"):
        frame.roc.metrics("y", "s", threshold="other")


@pytest.mark.parametrize("point", [{"threshold": 0.4}, {"fpr": 0.1}, {"top": 50}])
def test_value_recall_is_the_share_of_the_amount_that_is_flagged(roc, point):
    frame = FRAME.with_columns(amount=pl.when("y").then("amount"))
    result = roc(frame).metrics("y", "s", value="amount", by="g", **point)
    assert result["metric"].to_list()[9:11] == ["false_alarms_per_1000", "value_recall"]
    for row in result.filter(metric="value_recall").iter_rows(named=True):
        part = FRAME.filter(g=row["g"])
        assert row["estimate"] == pytest.approx(
            sk.recall_score(part["y"], part["s"] >= row["threshold"], sample_weight=part["amount"])
        )
        assert row["ci_low"] < row["estimate"] < row["ci_high"]


def test_costs_may_be_columns(roc):
    y, s, fp, fn = (FRAME[name].to_numpy() for name in ("y", "s", "k", "amount"))
    best = min(np.unique(s)[::-1], key=lambda t: (10 * fp)[~y & (s >= t)].sum() + fn[y & (s < t)].sum())
    frame = FRAME.with_columns(k=10 * pl.col("k"))
    row = roc(frame).cutoff("y", "s", rule="cost", cost_fp="k", cost_fn="amount", ci="bootstrap", n_boot=50)
    assert row.select("threshold", "tp", "fp").row(0) == (best, (y & (s >= best)).sum(), (~y & (s >= best)).sum())
    assert row["threshold_low"].item() <= best <= row["threshold_high"].item()
    constant = FRAME.roc.cutoff("y", "s", rule="cost", cost_fp=2, cost_fn=pl.lit(5), weights="w")
    assert_frame_equal(constant, FRAME.roc.cutoff("y", "s", rule="cost", cost_fp=2, cost_fn=5, weights="w"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs an operating point for 's'"),
        ({"fpr": 0.1, "top": 5}, "fpr= and top=. Keep one"),
        ({"fpr": 5}, "fpr= takes rates from 0 up to 1"),
        ({"fpr": (0, 0.1)}, "belong to metric='partial_auc'"),
        ({"top": 2.5}, "whole numbers of rows, or shares"),
        ({"top": 5, "weights": "w"}, "Pass the share of the population"),
        ({"top": 5, "prevalence": 0.1}, "Pass the share of the population"),
        ({"top": 0.1, "time": "w", "horizon": 1}, "use fpr= or tpr="),
        ({"fpr": 0.1, "ci": "exact"}, "takes the threshold as fixed"),
        ({"threshold": 0.1, "ci": "exact", "cluster": "unit"}, "cannot allow for cluster="),
        ({"threshold": "high"}, "takes numbers for the column 's'"),
        ({"threshold": 0.1, "metrics": "value_recall"}, "needs value="),
        ({"threshold": 0.1, "value": -pl.col("w")}, "negative or infinite amounts in positive rows"),
        ({"threshold": 0.1, "value": pl.when(g=0).then("w")}, r"missing in \d+ positive rows"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(RocError, match=message):
        FRAME.roc.metrics("y", "s", **options)
