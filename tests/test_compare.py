from functools import partial

import numpy as np
import oracles
import polars as pl
import pytest
from oracles import assert_same, cohort, columns
from pytest import approx
from reference_cases import cases, check, classes, load
from scipy import special, stats

from rocframe import RocError
from rocframe.inference.multiplicity import adjusted


def one(result):
    assert len(result) == 1
    return result.row(0, named=True)


@cases("delong_paired", "auc_clustered_paired")
def test_reference(roc, case):
    args, expected = case["args"], dict(case["expected"])
    options = {"reference": args["scores"][1], "cluster": args.get("cluster"), "ci": "delong"}
    row = one(roc(load(case["data"])).compare(args["truth"], args["scores"], **options, **classes(case)))
    check(case, [row["estimate"], row["estimate_reference"]], expected.pop("auc"))
    row |= {"z": row["difference"] / row["se"], "variance": row["se"] ** 2}
    check(case, [row[name] for name in expected], list(expected.values()))


def test_ample_data_get_delongs_test():
    frame = cohort(1, n=1000)
    result = frame.roc.compare("y", ["s", "t"])
    assert_same(result, frame.roc.compare("y", ["s", "t"], ci="delong"))
    assert " ".join(result.columns) == (
        "model reference metric estimate estimate_reference difference se ci_low ci_high ci_method p_value "
        "p_adjusted p_joint n_pos n_neg n_missing note"
    )
    assert result["p_joint"][0] == result["p_adjusted"][0] == result["p_value"][0]


def test_mover_by_definition():
    frame = cohort(2, n=40)
    y, s, t, w = columns(frame, "y", "s", "t", None)
    m, n = y.sum(), (~y).sum()
    aucs = [oracles.auc(y, score) for score in (t, s)]
    shares = [oracles.influence(lambda w, score=score: oracles.auc(y, score, w), w) for score in (t, s)]
    terms = np.array([((shares[0] - shares[1])[rows] ** 2).sum() * k / (k - 1) for rows, k in ((y, m), (~y, n))])
    z = stats.t.ppf(0.975, terms.sum() ** 2 / (terms**2 / [m - 1, n - 1]).sum())
    variances, reaches = [oracles.class_variance(y, each, w) for each in shares], []
    for a, variance in zip(aucs, variances, strict=True):
        limits = [oracles.logit_limits(a, variance, z)] + [oracles.newcombe(a, m, n, z)] * int(
            min(m, n) * min(a, 1 - a) < 5
        )
        reaches += [a - np.min(limits), np.max(limits) - a]
    l1, u1, l2, u2 = reaches
    r = (sum(variances) - terms.sum()) / (2 * np.sqrt(np.prod(variances)))

    def f(x, y):
        return np.sqrt((1 - r) * (x**2 + y**2) + r * (np.sqrt(l1 * u1) - np.sqrt(l2 * u2)) ** 2)

    row = one(frame.roc.compare("y", ["s", "t"]))
    assert row["ci_method"] == "mover"
    assert (row["ci_low"], row["ci_high"]) == approx((aucs[0] - aucs[1] - f(l1, u2), aucs[0] - aucs[1] + f(u1, l2)))


def test_three_models():
    frame = cohort(3, n=150).with_columns(u=pl.col("s") + pl.col("w") / 4)
    y, w, *scores = columns(frame, "y", None, "s", "t", "u")
    result = frame.roc.compare("y", ["s", "t", "u"])
    assert result.select("model", "reference").rows() == [("t", "s"), ("u", "s"), ("u", "t")]
    assert result["p_adjusted"].min() == approx(3 * result["p_value"].min())
    shares = np.array([oracles.influence(lambda w, s=s: oracles.auc(y, s, w), w) for s in scores])
    gaps, shares = result["difference"].to_numpy()[:2], shares[1:] - shares[0]
    covariance = sum(shares[:, rows] @ shares[:, rows].T * rows.sum() / (rows.sum() - 1) for rows in (y, ~y))
    wald, size = gaps @ np.linalg.solve(covariance, gaps), min(y.sum(), (~y).sum())
    assert result["p_joint"].to_list() == approx([stats.f.sf(wald * (size - 2) / (2 * (size - 1)), 2, size - 2)] * 3)
    assert frame.roc.compare("y", ["s", "t", "u"], reference="t")["model"].to_list() == ["s", "u"]


@pytest.mark.parametrize("n", [12, 900])
def test_models_that_rank_alike_do_not_differ(n):
    frame = cohort(4, n=n).with_columns(u=pl.col("s") ** 2, v=pl.col("s") * 3)
    result = frame.roc.compare("y", ["s", "u", "v"], weights="w")
    assert result.select("difference", "p_value", "p_joint").rows() == [(0, 1, 1)] * 3


def test_adjustments():
    p = np.array([[0.01, 0.04, np.nan, 0.03, 0.5]]).T
    assert adjusted(p, "holm").ravel() == approx([0.04, 0.09, np.nan, 0.09, 0.5], nan_ok=True)
    assert adjusted(p, "bonferroni").ravel() == approx([0.04, 0.16, np.nan, 0.12, 1], nan_ok=True)
    assert np.delete(adjusted(p, "bh"), 2) == approx(stats.false_discovery_control(np.delete(p, 2)))


@pytest.mark.parametrize("options", [{}, {"metric": "brier"}, {"ci": "bootstrap"}, {"over": "k"}])
@pytest.mark.parametrize("n", [60, 900])
def test_one_sided_tests_and_margins(options, n):
    def run(**more):
        return one(cohort(5, n=n).roc.compare("y", ["t", "s"], **options | more))

    both, better, worse = run(level=0.9), run(alternative="better"), run(alternative="worse")
    rising, falling = (worse, better) if "metric" in options else (better, worse)
    assert (rising["ci_low"], rising["ci_high"]) == (approx(both["ci_low"]), np.inf)
    assert (falling["ci_low"], falling["ci_high"]) == (-np.inf, approx(both["ci_high"]))
    assert better["p_value"] == approx(both["p_value"] / 2)
    assert better["p_joint"] == approx(both["p_value"])
    reverse = run(alternative="better", reference="s")
    margin = abs(reverse["ci_high" if "metric" in options else "ci_low"])
    assert run(alternative="better", reference="s", margin=margin)["p_value"] == approx(0.05, abs=0.002)


def test_over_sites_is_a_paired_t_test():
    frame = cohort(6, n=600).with_columns(y=pl.col("y") & (pl.col("k") > 0))
    folds = frame.roc.auc("y", ["s", "t"], by="k").drop_nulls("auc").pivot("model", index="k", values="auc")
    expected, row = stats.ttest_rel(folds["t"], folds["s"]), one(frame.roc.compare("y", ["s", "t"], over="k"))
    assert (row["estimate"], row["p_value"]) == approx((folds["t"].mean(), expected.pvalue))
    assert (row["ci_low"], row["ci_high"]) == approx(tuple(expected.confidence_interval()))
    assert "stayed out of the pooling" in row["note"]


def long_table(wide):
    long = wide.with_row_index("i").unpivot(["s", "t"], index=["i", "y", "g", "h", "w"], variable_name="model")
    return long.sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize("options", [{"weights": "w"}, {"over": "h", "direction": {"t": "lower"}, "reference": "t"}])
def test_a_long_table_gives_the_wide_result(roc, options):
    long = long_table(cohort(7)).filter((pl.col("i") > 4) | (pl.col("model") == "s"))
    wide = cohort(7).with_columns(pl.when(pl.int_range(pl.len()) > 4).then("t"))
    result = roc(long.with_columns(pl.col("model").cast(pl.Enum(["s", "t"])))).compare(
        "y", "value", by=["g", "model"], id="i", missing="drop", **options
    )
    assert_same(result, wide.roc.compare("y", ["s", "t"], by="g", missing="drop", **options))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"id": None}, "pass id="),
        ({"i": pl.col("i") // 2}, {}, "id= repeats within a model"),
        ({"y": pl.col("y") & (pl.col("model") == "s")}, {}, "'y' differs between the models"),
        ({"i": pl.when(pl.col("i") > 0).then("i")}, {}, "'i' has nulls"),
        ({"model": pl.lit("s"), "i": pl.int_range(pl.len())}, {}, "two or more models"),
        ({}, {"reference": "u"}, "reference='u' is not among the models"),
    ],
)
def test_long_tables_that_cannot_be_paired(roc, change, options, message):
    with pytest.raises(RocError, match=message):
        roc(long_table(cohort(8)).with_columns(**change)).compare("y", "value", **{"by": "model", "id": "i"} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "s"}, "two or more models"),
        ({"reference": "u"}, "not among the models, which are 's', 't'"),
        ({"id": "unit"}, "long table"),
        ({"metric": "ks"}, "no influence values"),
        ({"metric": "aucc"}, "not known"),
        ({"metric": "ppv"}, "needs an operating point"),
        ({"threshold": 0.5}, "has no threshold"),
        ({"fpr": (0, 0.1)}, "belong to metric='partial_auc'"),
        ({"metric": "brier", "ci": "delong"}, "for the AUC"),
        ({"metric": "oe_ratio", "alternative": "better"}, "Neither a higher nor a lower"),
        ({"metric": "brier", "score": ["s", "w"]}, "'w' must hold probabilities"),
        ({"margin": 0.01}, "alternative='better'"),
        ({"over": "k", "cluster": "unit", "ci": "bootstrap"}, "units that they share"),
    ],
)
def test_impossible_requests(roc, options, message):
    with pytest.raises(RocError, match=message):
        roc(cohort(0)).compare("y", **{"score": ["s", "t"]} | options)


def test_equal_weights_leave_the_test_of_slopes_as_it_is():
    compare = partial(cohort(2, n=80).with_columns(w=3.0).roc.compare, "y", ["s", "t"], metric="calibration_slope")
    assert_same(compare(weights="w"), compare())


def test_the_test_of_slopes_holds_its_level_under_unequal_weights():
    rng, runs = np.random.default_rng(0), 3000
    y = np.tile(np.arange(75) < 15, runs)
    common = rng.normal(size=len(y))
    scores = {name: special.expit(1.8 * y + 0.95 * common + 0.32 * rng.normal(size=len(y)) - 1) for name in "st"}
    weights = rng.lognormal(0, 0.5, len(y)) * np.where(y, 1, 3)
    frame = pl.DataFrame({"y": y, "w": weights, "run": np.arange(len(y)) // 75} | scores)
    p_values = frame.roc.compare("y", ["s", "t"], metric="calibration_slope", weights="w", by="run")["p_value"]
    assert (p_values < 0.05).mean() < 0.065
