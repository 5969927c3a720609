import numpy as np
import oracles
import polars as pl
import pytest
from oracles import assert_same, cohort, columns
from pytest import approx
from reference_cases import cases, check, classes, load
from scipy import stats

from rocframe import RocError, RocWarning


def one(result):
    assert len(result) == 1
    return result.row(0, named=True)


@cases("auc", "hanley_mcneil_se")
def test_reference_auc(roc, case):
    args = case["args"]
    result = roc(load(case["data"])).auc(args["truth"], args["score"], weights=args.get("weights"), **classes(case))
    check(case, one(result)["auc"], case["expected"]["auc"])


def check_delong(case, row, expected):
    got = row | {"variance": row["se"] ** 2, "n_positive": row["n_pos"], "n_negative": row["n_neg"]}
    check(case, [got[name] for name in expected], list(expected.values()))


@cases("auc_delong", "auc_clustered")
def test_reference_delong(roc, case):
    args = case["args"]
    options = {
        "level": args["level"],
        "counts": args.get("frequency_weights"),
        "cluster": args.get("cluster"),
    }
    result = roc(load(case["data"])).auc(args["truth"], args["score"], ci="delong", **options, **classes(case))
    check_delong(case, one(result), case["expected"])


@cases("auc_by_group")
def test_reference_by_group(roc, case):
    args, expected = case["args"], case["expected"]["groups"]
    result = roc(load(case["data"])).auc(args["truth"], args["score"], by=args["by"], ci="delong")
    rows = {str(row[args["by"]]): row for row in result.iter_rows(named=True)}
    for group, figures in expected.items():
        check_delong(case, rows[group], figures)


@cases("auc_bootstrap_ci")
def test_reference_bootstrap(roc, case):
    args = case["args"]
    row = one(roc(load(case["data"])).auc(args["truth"], args["score"], ci="bootstrap", **classes(case)))
    check(case, [row["ci_low"], row["ci_high"]], [case["expected"]["ci_low"], case["expected"]["ci_high"]])


@pytest.mark.parametrize(
    ("y", "s", "w", "expected"),
    [
        ([1, 1, 0, 0], [0.1, 0.6, 0.5, 0.9], None, 1 / 4),
        ([1, 0, 1, 0, 0], [0.9, 0.9, 0.4, 0.3, 0.1], None, 3 / 4),
        ([1, 0, 1, 0, 0], [0.3] * 5, None, 1 / 2),
        ([1, 0], [0.0, -0.0], None, 1 / 2),
        ([1] * 70_000 + [0] * 70_000, [1] * 70_000 + [0] * 70_000, None, 1),
        ([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], [5, 1, 5, 1], 3 / 4),
        ([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], [1, 3, 1, 1], 5 / 8),
        ([0, 1, 0, 1], [2**53, 2**53 + 1, 2**53 + 2, 2**53 + 3], None, 3 / 4),
        ([0, 1, 0, 1], [-np.inf, -1e-320, 5e-324, np.inf], None, 3 / 4),
    ],
)
def test_small_cases(roc, y, s, w, expected):
    frame = {"y": y, "s": s} | ({"w": w} if w else {})
    assert one(roc(frame).auc("y", "s", weights=w and "w"))["auc"] == expected


def test_perfect_separation_has_an_interval_with_width(roc):
    row = one(roc({"y": [0, 0, 0, 1, 1, 1], "s": [1, 2, 3, 4, 5, 6]}).auc("y", "s"))
    assert (row["auc"], row["ci_high"], row["ci_method"]) == (1, 1, "delong_logit+newcombe")
    assert row["ci_low"] == approx(oracles.newcombe(1, 3, 3)[0], abs=1e-12)


@pytest.mark.parametrize("ci", ["auto", "delong"])
def test_limits_stay_within_zero_and_one(roc, ci):
    row = one(roc({"y": [0, 0, 0, 1, 1, 1], "s": [1, 2, 4, 3, 5, 6]}).auc("y", "s", ci=ci))
    assert (row["auc"], row["se"] ** 2) == approx((8 / 9, 2 / 81))
    assert 0 <= row["ci_low"] < row["auc"] < row["ci_high"] <= 1


def test_one_positive_gets_newcombes_interval_alone(roc):
    row = one(roc({"y": [0, 0, 0, 1], "s": [1, 2, 4, 3]}).auc("y", "s"))
    assert (row["auc"], row["se"]) == (approx(2 / 3), None)
    assert (row["ci_low"], row["ci_high"]) == approx(oracles.newcombe(2 / 3, 1, 1), abs=1e-12)
    assert "one row" in row["note"]


def test_a_group_of_one_class_is_null_with_a_note(roc):
    frame = {"g": list("aabbcc"), "y": [0, 1, 0, 1, 0, 0], "s": [0.1, 0.9, 0.2, 0.8, 0.3, 0.4]}
    for ci in ("auto", "delong", "bootstrap", "bca"):
        result = roc(frame).auc("y", "s", by="g", ci=ci)
        assert result["auc"].to_list() == [1, 1, None]
        assert result.row(2) == ("c", "s", *[None] * 6, 0, 2, 0, "no positive rows")


def test_the_pooled_auc_can_exceed_every_group(roc):
    frame = roc({"g": [0] * 4 + [1] * 4, "y": [0, 0, 0, 1, 0, 1, 1, 1], "s": [1, 2, 4, 3, 6, 5, 7, 8]})
    assert frame.auc("y", "s", by="g")["auc"].to_list() == approx([2 / 3, 2 / 3])
    assert one(frame.auc("y", "s"))["auc"] == 13 / 16


def test_nan_scores_are_dropped_counted_and_warned_of_once(roc):
    with pytest.warns(RocWarning, match="1 row of 's'") as caught:
        row = one(roc({"y": [0, 0, 1, 1, 0], "s": [0.1, 0.2, 0.8, 0.9, np.nan]}).auc("y", "s"))
    assert (row["auc"], row["n_missing"], len(caught)) == (1, 1, 1)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("ties", [True, False])
def test_estimate_and_variance_by_brute_force(blocks, weights, ties):
    frame = cohort(1, ties=ties)
    for row in frame.roc.auc("y", "s", by="g", weights=weights).iter_rows(named=True):
        y, s, w = columns(frame.filter(g=row["g"]), "y", "s", weights)
        a, shares = oracles.auc(y, s, w), oracles.influence(lambda w: oracles.auc(y, s, w), w)  # noqa: B023
        variance, size = oracles.class_variance(y, shares, w), min(oracles.kish(w[y]), oracles.kish(w[~y]))
        limits = [oracles.logit_limits(a, variance)]
        if size * min(a, 1 - a) < 5:
            limits.append(oracles.newcombe(a, size, size))
        assert (row["auc"], row["se"] ** 2) == approx((a, variance))
        assert (row["ci_low"], row["ci_high"]) == approx((np.min(limits), np.max(limits)))


@pytest.mark.parametrize("weights", [None, "w"])
def test_clustered_interval_by_brute_force(blocks, weights):
    frame = cohort(2, n=400)
    for row in frame.roc.auc("y", "s", by="h", weights=weights, cluster="unit").iter_rows(named=True):
        y, s, w, unit = columns(frame.filter(h=row["h"]), "y", "s", weights, "unit")
        shares = oracles.influence(lambda w: oracles.auc(y, s, w), w)  # noqa: B023
        variance = oracles.obuchowski_variance(y, shares, unit)
        df = min(oracles.kish(np.bincount(unit, w * rows)) for rows in (y, ~y)) - 1
        assert (row["se"] ** 2, row["n_clusters"]) == approx((variance, len(set(unit))))
        limits = oracles.logit_limits(row["auc"], variance, stats.t.ppf(0.975, df))
        assert (row["ci_low"], row["ci_high"]) == approx(limits)


def test_rounding_in_weights_hides_neither_separation_nor_a_constant_score():
    frame = cohort(3, n=5000).with_columns(separate=pl.col("s") + pl.col("y"), constant=1.0)
    for cluster in (None, "unit"):
        result = frame.roc.auc("y", ["separate", "constant"], by="g", weights="w", cluster=cluster)
        assert result.filter(model="separate")["auc"].to_list() == [1, 1, 1]
        assert (result["se"] == 0).all()
        assert (result["ci_high"] - result["ci_low"] > 1e-3).all()


def test_huge_counts_do_not_overflow():
    frame = pl.DataFrame({"y": [1, 0, 1, 0], "s": [0.9, 0.8, 0.7, 0.1], "k": [10**12] * 4})
    for ci in ("auto", "bootstrap"):
        row = one(frame.roc.auc("y", "s", counts="k", ci=ci))
        assert (row["auc"], row["n_pos"]) == (0.75, 2 * 10**12)
        assert row["se"] == approx(0.25 / 1e6, rel=0.1)


@pytest.mark.parametrize("options", [{}, {"cluster": "unit"}, *({"ci": ci} for ci in ("delong", "bootstrap", "bca"))])
def test_the_p_value_inverts_the_interval(options):
    frame = cohort(4, n=3000).with_columns(g=pl.int_range(pl.len()) % 100, unit=pl.col("unit") % 12)
    for level in (0.8, 0.95):
        result = frame.roc.auc("y", "t", by="g", level=level, n_boot=199, **options)
        excludes = (result["ci_low"] > 0.5) | (result["ci_high"] < 0.5)
        assert 5 < excludes.sum() < 95
        assert excludes.to_list() == (result["p_value"] <= 1 - level + 1e-12).to_list()


def test_ci_none_drops_the_interval_and_nothing_else(roc):
    frame = roc(cohort(5))
    full = frame.auc("y", "s", by="g", cluster="unit")
    assert full.columns[:3] + full.columns[-5:] == [
        "g",
        "model",
        "auc",
        "n_pos",
        "n_neg",
        "n_clusters",
        "n_missing",
        "note",
    ]
    dropped = full.drop("se", "ci_low", "ci_high", "ci_method", "p_value")
    assert_same(frame.auc("y", "s", by="g", cluster="unit", ci=None), dropped)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ci": "wald"}, "ci='wald' is not known"),
        ({"ci": True}, "ci=True is not known"),
        ({"level": 95}, "write 0.95"),
        ({"n_boot": 10**9}, "to 1,000,000"),
        ({"seed": None}, "seed=None"),
        ({"missing": "ignore"}, "'warn', 'drop', 'raise'"),
        ({"direction": ">"}, "'higher', 'lower'"),
        ({"direction": {"z": "lower"}}, "names 'z'"),
        ({"negative": 0}, "without positive="),
        ({"progress": "yes"}, "progress='yes'"),
    ],
)
def test_bad_options_are_refused_at_the_call(options, message):
    with pytest.raises(RocError, match=message):
        cohort(0).lazy().roc.auc("y", "s", **options)
