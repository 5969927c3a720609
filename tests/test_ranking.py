"""Partial AUC, precision and recall, the band, gains, and study planning."""

import numpy as np
import oracles
import polars as pl
import pytest
from oracles import cohort, columns
from pytest import approx
from reference_cases import cases, check, classes, load
from scipy import stats
from sklearn import metrics

import rocframe
from rocframe import RocError


@cases("partial_auc")
def test_reference_partial_auc(roc, case):
    args, (low, high) = case["args"], case["args"]["range"]
    focus = {"tpr": (low, high)} if args["focus"] == "sensitivity" else {"fpr": (1 - high, 1 - low)}
    result = roc(load(case["data"])).partial_auc(args["truth"], args["score"], **focus, **classes(case))
    check(
        case,
        result.select("partial_auc", "standardized").row(0),
        [case["expected"]["raw"], case["expected"]["mcclish"]],
    )


def test_which_partial_auc(roc):
    frame = roc({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1]})
    assert frame.partial_auc("y", "s", fpr=(0, 0.5)).select("partial_auc", "standardized").row(0) == approx(
        (1 / 4, 2 / 3)
    )
    for options in ({"fpr": (0.5, 0.1)}, {"fpr": 0.1}, {"tpr": (90, 100)}, {"fpr": (0, 1), "tpr": (0, 1)}):
        with pytest.raises(RocError, match="pr="):
            frame.partial_auc("y", "s", **options)


def test_a_perfect_score_has_intervals_with_width():
    frame = cohort(0).with_columns(s=pl.col("s") + pl.col("y"))
    area, precision = frame.roc.partial_auc("y", "s", weights="w"), frame.roc.average_precision("y", "s", weights="w")
    assert area["ci_low"][0] < area["partial_auc"][0] == area["ci_high"][0] == 0.1
    assert precision["ci_low"][0] < precision["average_precision"][0] == precision["ci_high"][0] == 1


@cases("average_precision")
def test_reference_average_precision(roc, case):
    args, options = case["args"], {"weights": case["args"].get("weights"), **classes(case)}
    result = roc(load(case["data"])).average_precision(args["truth"], args["score"], **options)
    check(case, result["average_precision"][0], case["expected"]["average_precision"])
    expression = pl.col(args["score"]).roc.average_precision(args["truth"], **options)
    check(case, load(case["data"]).select(expression).item(), case["expected"]["average_precision"])


def test_average_precision_is_a_step_sum(roc):
    result = roc({"y": [1, 0, 0, 0, 0], "s": [0.3] * 5}).average_precision("y", "s")
    assert result.select("average_precision", "prevalence").row(0) == approx((0.2, 0.2))


def test_pr_curve_against_scikit_learn(blocks):
    y, s, w = columns(cohort(1), "y", "s", "w")
    precision, recall, thresholds = metrics.precision_recall_curve(y, s, sample_weight=w)
    result = cohort(1).roc.pr_curve("y", "s", weights="w")
    assert result.drop("model").to_numpy()[::-1] == approx(np.column_stack([thresholds, recall[:-1], precision[:-1]]))


def test_ks_against_scipy():
    y, s = columns(cohort(2), "y", "s")
    assert cohort(2).select(pl.col("s").roc.ks("y")).item() == approx(stats.ks_2samp(s[y], s[~y]).statistic)


def test_the_band_follows_the_curve(blocks):
    frame = cohort(3).with_columns(pl.col("s").round(1))
    for score in ("s", "t"):
        fpr, tpr = oracles.roc_points(*columns(frame, "y", score, "w"))
        band = frame.roc.curve_band("y", score, weights="w", n_boot=50)
        assert band["tpr"].to_list() == approx(np.interp(band["fpr"].to_numpy() + 1e-13, fpr, tpr))
        assert ((band["ci_low"] <= band["tpr"]) & (band["tpr"] <= band["ci_high"])).all()
        assert (band["ci_low"][0], band["ci_low"][-1]) == (0, 1)


def test_the_band_against_a_plain_loop():
    frame, rng, heights = cohort(4, n=600), np.random.default_rng(0), []
    y, s = columns(frame, "y", "s")
    for _ in range(2000):
        rows = np.concatenate([rng.choice(np.flatnonzero(each), each.sum()) for each in (y, ~y)])
        heights.append(np.interp(0.2 + 1e-13, *oracles.roc_points(y, s, np.bincount(rows, minlength=600))))
    limits = frame.roc.curve_band("y", "s", fpr=0.2).select("ci_low", "ci_high").row(0)
    assert limits == approx(np.quantile(heights, [0.025, 0.975]), abs=0.012)


def test_gains(roc):
    frame = roc({"y": [1, 1, 0, 1, 0, 0, 0, 0], "s": [8, 7, 6, 5, 4, 3, 2, 1], "tied": [9, 1, 1, 1, 1, 1, 1, 0]})
    assert frame.gains("y", "s", bins=4).drop("model").rows() == [
        approx(row)
        for row in [
            (1, 7, 8, 2, 0.25, 2, 1, 8 / 3, 2 / 3, 2 / 3),
            (2, 5, 6, 2, 0.25, 1, 0.5, 4 / 3, 1, 0.8),
            (3, 3, 4, 2, 0.25, 0, 0, 0, 1, 0.4),
            (4, 1, 2, 2, 0.25, 0, 0, 0, 1, 0),
        ]
    ]
    assert frame.gains("y", "tied", bins=4).select("bin", "n").rows() == [(1, 1), (2, 6), (3, 1)]
    by_edges = frame.gains("y", "s", bins=[0, 0.5, 3, 8], direction="lower")
    assert by_edges.select("score_min", "score_max", "n").rows() == [(None, None, 0), (1, 2, 2), (3, 8, 6)]


@cases("sample_size")
def test_reference_sample_size(case):
    args = dict(case["args"])
    args["alpha"] *= 2 if args.pop("alternative") == "one.sided" else 1
    assert rocframe.sample_size(**args) == tuple(np.ceil(list(case["expected"].values())))


@cases("power")
def test_reference_power(case):
    args = case["args"]
    check(
        case,
        rocframe.power(args["auc"], args["n_positive"], args["n_negative"], args["alpha"]),
        case["expected"]["power"],
    )


def test_the_sample_size_for_a_width_gives_about_that_width():
    n_pos, n_neg = rocframe.sample_size(0.8, ci_width=0.02, negatives_per_positive=3)
    y = np.arange(n_pos + n_neg) < n_pos
    s = np.random.default_rng(0).normal(size=len(y)) + y * np.sqrt(2) * stats.norm.ppf(0.8)
    low, high = pl.DataFrame({"y": y, "s": s}).roc.auc("y", "s").select("ci_low", "ci_high").row(0)
    assert 0.017 < high - low <= 0.02
    for options in ({}, {"power": 0.8, "ci_width": 0.1}, {"power": 80}):
        with pytest.raises(RocError, match="power="):
            rocframe.sample_size(0.8, **options)
