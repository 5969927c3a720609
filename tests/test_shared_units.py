"""`over=` with `cluster=`, and the ways to put its groups together."""

import numpy as np
import polars as pl
import pytest
from oracles import assert_same, cohort
from pytest import approx
from scipy import stats

from rocframe import RocError


def ratings(readers=5, cases=80):
    rng, y = np.random.default_rng(0), np.arange(cases) < 30
    difficulty, skill = rng.normal(size=(2, 1, cases)), rng.normal(1, 0.2, (2, readers, 1))
    a, b = (difficulty + rng.normal(size=(2, readers, cases)) + skill * y).round().reshape(2, -1)
    reader, case = np.divmod(np.arange(readers * cases), cases)
    return pl.DataFrame({"reader": reader, "case": case, "y": y[case], "a": a, "b": b})


def test_readers_by_obuchowski_rockette_and_hillis(roc):
    frame = ratings()
    scores = np.array([frame[name].to_numpy().reshape(5, -1) for name in "ab"])
    wins = (np.sign(scores[..., :30, None] - scores[..., None, 30:]) + 1) / 2
    gains = wins[1] - wins[0]
    covariance = np.cov(gains.mean(axis=2)) / 30 + np.cov(gains.mean(axis=1)) / 50
    between = gains.mean(axis=(1, 2)).var(ddof=1) / 5
    variance = between + (covariance.sum() - covariance.trace()) / 20
    df = min(variance**2 / (between**2 / 4), 29)
    row = roc(frame).compare("y", ["a", "b"], over="reader", cluster="case").row(0, named=True)
    assert (row["difference"], row["se"]) == approx((gains.mean(), np.sqrt(variance)))
    assert row["p_value"] == approx(2 * stats.t.sf(abs(gains.mean()) / np.sqrt(variance), df))
    assert (row["n_clusters"], row["note"], row["ci_method"]) == (80, None, "obuchowski_rockette")


@pytest.mark.parametrize("method", ["mean", "rows", "random_effects"])
def test_shared_units_widen_the_interval(method):
    frame = ratings().rename({"reader": "site"})
    shared, apart = (
        frame.roc.pooled("y", "a", "site", method=method, cluster=cluster).row(0, named=True)
        for cluster in ("case", ["site", "case"])
    )
    assert shared["ci_high"] - shared["ci_low"] > 1.1 * (apart["ci_high"] - apart["ci_low"])
    if method != "random_effects":
        plain = frame.roc.pooled("y", "a", "site", method=method).row(0, named=True)
        assert (apart["ci_low"], apart["ci_high"]) == approx((plain["ci_low"], plain["ci_high"]))
        assert "same class counts" in plain["note"]


def test_the_covariate_adjusted_auc():
    frame = cohort(1, n=900)
    groups = frame.roc.auc("y", "s", by="g")
    shares = groups["n_pos"] / groups["n_pos"].sum()
    row = frame.with_columns(flat=0).roc.compare("y", ["flat", "s"], over="g", method="positives").row(0, named=True)
    assert (row["estimate"], row["se"]) == approx(
        ((shares * groups["auc"]).sum(), ((shares * groups["se"]) ** 2).sum() ** 0.5)
    )


@pytest.mark.parametrize("method", ["mean", "rows", "positives", "random_effects"])
@pytest.mark.parametrize("options", [{}, {"metric": "brier", "weights": "w", "cluster": "unit"}])
def test_compare_agrees_with_pooled(method, options):
    frame = cohort(2, n=900).with_columns(site=pl.col("unit") % 7)
    options = {"over": "site", "method": method, "by": "g"} | options
    compared, pooled = frame.roc.compare("y", ["s", "t"], **options), frame.roc.pooled("y", "t", **options)
    assert_same(compared.select("estimate", "n_pos"), pooled.select("estimate", "n_pos"))
    assert ((compared["p_value"] < 0.05) == (compared["ci_low"] * compared["ci_high"] > 0)).all()
    assert_same(
        frame.roc.compare("y", ["s", "t"], ci=None, **options).select("difference"), compared.select("difference")
    )


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        *(
            (name, r"design\(fold=")
            for name in ("fold", "CVFold", "fold_id", "Fold1", "cv", "folds", "kfold", "foldid")
        ),
        *((name, "repeat=") for name in ("Repeat", "rep", "resample id")),
        *((name, r"design\(imputation=") for name in (".imp", "IMPUTATION")),
        *((name, "cluster=") for name in ("reader", "raterId")),
    ],
)
def test_groups_that_sound_dependent_are_refused(name, remedy):
    frame = cohort(3).rename({"g": name})
    for call in (frame.roc.pooled, frame.roc.compare):
        with pytest.raises(RocError, match=remedy):
            call("y", ["s", "t"], over=name)


@pytest.mark.parametrize("name", ["report_site", "import", "scaffold", "cvd"])
def test_other_names_pass(name):
    assert cohort(3).rename({"g": name}).roc.pooled("y", "s", name)["n_groups"][0] == 3


def test_the_designs_own_column_is_refused():
    with pytest.raises(RocError, match="'g' is the design's fold="):
        cohort(3).roc.design(fold="g").pooled("y", "s", "g")
