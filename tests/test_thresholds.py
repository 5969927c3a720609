import numpy as np
import oracles
import polars as pl
import pytest
from oracles import cohort, columns
from pytest import approx
from reference_cases import cases, check, classes, load
from sklearn import metrics

from rocframe import RocError


@cases("best_threshold", "sensitivity_at_specificity", "specificity_at_sensitivity")
def test_reference(roc, case):
    args, expected = case["args"], case["expected"]
    if "method" in args:
        options = {"rule": args["method"].removesuffix("_topleft")}
    else:
        options = {"min_" + case["quantity"].rpartition("_")[2]: args["minimum"]}
    row = roc(load(case["data"])).cutoff(args["truth"], args["score"], **options, **classes(case)).row(0, named=True)
    check(case, [row[name] for name in expected], [np.ravel(value)[0] for value in expected.values()])


def test_tied_optima_give_the_strictest(roc):
    frame = roc({"y": [0, 1, 0, 1, 0, 1], "s": [1, 2, 3, 4, 5, 6], "w": [0.1] * 6})
    assert frame.cutoff("y", "s", weights="w").select("threshold", "n_optimal").row(0) == (6, 3)
    assert frame.cutoff("y", "s", positive=0, direction="lower").select("threshold", "n_optimal").row(0) == (1, 3)


def test_no_useful_cutoff_is_null_with_a_note(roc):
    frame = roc({"y": [1, 1, 0, 0], "s": [0.1, 0.2, 0.8, 0.9]})
    assert frame.cutoff("y", "s").select("threshold", "note").row(0) == (None, "no threshold beats testing nobody")
    for floor in ("min_precision", "min_specificity"):
        row = frame.cutoff("y", "s", **{floor: 0.9}).row(0, named=True)
        assert (row["threshold"], f"{floor}=0.9" in row["note"]) == (None, True)


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({}, lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn)),
        ({"rule": "closest"}, lambda tp, fp, fn, tn: -np.hypot(fn / (tp + fn), fp / (fp + tn))),
        ({"rule": "f1"}, lambda tp, fp, fn, tn: tp / (2 * tp + fp + fn)),
        ({"rule": "cost", "cost_fp": 1, "cost_fn": 3}, lambda tp, fp, fn, tn: -fp - 3 * fn),
        ({"min_specificity": 0.7}, lambda tp, fp, fn, tn: (tn / (fp + tn) >= 0.7, tp, tn)),
        ({"min_sensitivity": 0.7}, lambda tp, fp, fn, tn: (tp / (tp + fn) >= 0.7, tn, tp)),
        ({"min_precision": 0.6}, lambda tp, fp, fn, tn: (tp / (tp + fp) >= 0.6, tp, tn)),
    ],
)
def test_rules_by_brute_force(blocks, options, key):
    frame = cohort(1)
    for row in frame.roc.cutoff("y", "s", by="g", weights="w", **options).to_dicts():
        y, s, w = columns(frame.filter(g=row["g"]), "y", "s", "w")
        tables = {t: [w[a & b].sum() for a in (s >= t, s < t) for b in (y, ~y)] for t in np.unique(s)[::-1]}
        best = max(tables, key=lambda t: key(*tables[t]))
        assert [row[name] for name in ("threshold", "tp", "fp", "fn", "tn")] == approx([best, *tables[best]])


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_the_bootstrap_against_a_plain_loop(direction):
    frame = cohort(2, n=80).with_columns(pl.col("s").round(1))
    (y, s), rng, replicates = columns(frame, "y", "s"), np.random.default_rng(0), []
    thresholds = np.unique(s)[::-1]
    for _ in range(3000):
        times = np.bincount(
            np.concatenate([rng.choice(np.flatnonzero(rows), rows.sum()) for rows in (y, ~y)]), minlength=80
        )
        best = thresholds[
            np.argmax(np.round((s >= thresholds[:, None]) @ (times * (y / y.sum() - ~y / (~y).sum())), 12))
        ]
        replicates.append([best, np.mean(s[y & (times == 0)] >= best), np.mean(s[~y & (times == 0)] < best)])
    sign = 1 if direction == "higher" else -1
    row = frame.roc.cutoff("y", pl.col("s") * sign, direction=direction, ci="bootstrap").row(0, named=True)
    limits = np.sort(sign * np.quantile(np.array(replicates)[:, 0], [0.025, 0.975]))
    assert (row["threshold_low"], row["threshold_high"]) == approx(limits)
    assert (row["sensitivity_oob"], row["specificity_oob"]) == approx(np.mean(replicates, axis=0)[1:], abs=0.012)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "f1", "min_specificity": 0.9}, "one aim"),
        ({"rule": "cost", "cost_fp": 1}, "go together"),
        ({"cost_fp": 1, "cost_fn": 2}, "go together"),
        ({"min_specificity": 90}, "from 0 to 1"),
        ({"rule": "best"}, "not known"),
        ({"ci": "auto"}, "no closed-form interval"),
    ],
)
def test_impossible_cutoffs(options, message):
    with pytest.raises(RocError, match=message):
        cohort(0).lazy().roc.cutoff("y", "s", **options)


def by_metric(result):
    return {row["metric"]: row for row in result.to_dicts()}


def test_metrics_against_scikit_learn(roc):
    y, s, w = columns(cohort(3), "y", "s", "w")
    rows, pair, weighted = (
        by_metric(roc(cohort(3)).metrics("y", "s", threshold=0.4, weights="w")),
        (y, s >= 0.4),
        {"sample_weight": w},
    )
    expected = [
        metrics.recall_score(*pair, **weighted),
        metrics.recall_score(*pair, pos_label=0, **weighted),
        metrics.precision_score(*pair, **weighted),
        metrics.precision_score(*pair, pos_label=0, **weighted),
        metrics.accuracy_score(*pair, **weighted),
        metrics.f1_score(*pair, **weighted),
        metrics.matthews_corrcoef(*pair, **weighted),
        *metrics.class_likelihood_ratios(*pair, **weighted),
        1000 * np.average(~y & pair[1], weights=w),
    ]
    assert [row["estimate"] for row in rows.values()] == approx(expected)
    assert [rows["f1"][cell] for cell in ("tn", "fp", "fn", "tp")] == approx(
        metrics.confusion_matrix(*pair, **weighted).ravel()
    )


def test_proportions_get_wilsons_interval():
    rows = by_metric(cohort(4).roc.metrics("y", "s", threshold=0.4))
    tp, fp, fn, tn = (rows["ppv"][cell] for cell in ("tp", "fp", "fn", "tn"))
    for name, right, wrong in (("sensitivity", tp, fn), ("specificity", tn, fp), ("ppv", tp, fp), ("npv", tn, fn)):
        assert (rows[name]["ci_low"], rows[name]["ci_high"]) == approx(oracles.wilson(right, right + wrong))


def test_a_given_prevalence_follows_bayes_rule():
    rows = by_metric(cohort(5).roc.metrics("y", "s", threshold=0.4, prevalence=0.02))
    for column in ("estimate", "ci_low", "ci_high"):
        odds = rows["lr_positive"][column] * 0.02 / 0.98
        assert rows["ppv"][column] == approx(odds / (1 + odds))


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_the_bootstrap_agrees_with_the_default_on_ample_data(prevalence):
    default, resampled = (
        cohort(6, n=5000).roc.metrics("y", "s", threshold=0.4, prevalence=prevalence, ci=ci) for ci in ("auto", "bca")
    )
    for limit in ("ci_low", "ci_high"):
        assert ((default[limit] - resampled[limit]).abs() < 0.08 * (default["ci_high"] - default["ci_low"])).all()


@pytest.mark.parametrize(
    ("scores", "threshold", "direction", "passing"),
    [
        (pl.Series([0.5, 0.1]), 0.5, "higher", 1),
        (pl.Series([0.7, 0.1], dtype=pl.Float32), 0.7, "higher", 1),
        (pl.Series([0.1, 0.7], dtype=pl.Float32), 0.1, "lower", 1),
        (pl.Series([2**62 + 1, 2**62]), 2**62 + 1, "higher", 1),
        (pl.Series([2, 1]), 1.5, "higher", 1),
        (pl.Series([1, 2]), 1.5, "lower", 1),
        (pl.Series([127, 0], dtype=pl.Int8), 128, "higher", 0),
        (pl.Series([0, 1], dtype=pl.UInt8), -1, "lower", 0),
        (pl.Series([0, 1], dtype=pl.UInt8), -np.inf, "higher", 2),
    ],
)
def test_thresholds_are_met_in_the_scores_own_precision(roc, scores, threshold, direction, passing):
    row = roc({"y": [1, 0], "s": scores}).metrics("y", "s", threshold=threshold, direction=direction).row(0, named=True)
    assert (row["tp"], row["tp"] + row["fp"]) == (min(passing, 1), passing)


def test_what_is_undefined_at_a_threshold_has_a_note():
    rows = by_metric(cohort(7).roc.metrics("y", "s", threshold=2))
    assert (rows["ppv"]["estimate"], rows["ppv"]["ci_low"], rows["npv"]["note"]) == (None, None, None)
    assert "one side" in rows["ppv"]["note"]
