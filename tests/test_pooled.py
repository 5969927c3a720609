import numpy as np
import oracles
import polars as pl
import pytest
from oracles import cohort, columns
from pytest import approx
from scipy import optimize, special, stats

from rocframe import RocError

SITES = cohort(1, n=3000).with_columns(site=pl.col("unit") % 9)
SITES = SITES.with_columns(
    s=(pl.col("s") + pl.col("site") * pl.col("y") / 40) / 1.2, y=pl.col("y") & (pl.col("site") > 0)
)


def test_means(roc):
    a, m, n = columns(SITES.roc.auc("y", "s", by="site").drop_nulls("auc"), "auc", "n_pos", "n_neg")
    mean, by_rows = (roc(SITES).pooled("y", "s", "site", method=each).row(0, named=True) for each in ("mean", "rows"))
    assert (mean["ci_low"], mean["ci_high"]) == approx(tuple(stats.ttest_1samp(a, 0).confidence_interval()))
    assert by_rows["estimate"] == approx(np.average(a, weights=m + n))
    assert (mean["n_groups"], mean["n_undefined"], mean["n_pos"] + mean["n_neg"]) == (8, 1, 3000)


@pytest.mark.parametrize("metric", ["auc", "oe_ratio", "calibration_slope"])
def test_random_effects_by_definition(roc, metric):
    sites = SITES.filter(pl.col("site") > 0)
    value, se = columns(sites.roc.summary("y", "s", by="site", metrics=metric), "estimate", "se")
    x, v, back = {
        "auc": lambda: (oracles.logit(value), (se / value / (1 - value)) ** 2, special.expit),
        "oe_ratio": lambda: (np.log(value), (se / value) ** 2, np.exp),
        "calibration_slope": lambda: (value, se**2, np.positive),
    }[metric]()

    def deviance(tau2):
        w = 1 / (v + tau2)
        return -np.log(w).sum() + np.log(w.sum()) + w @ (x - np.average(x, weights=w)) ** 2

    tau2 = optimize.minimize_scalar(deviance, bounds=(0, 5), options={"xatol": 1e-10}).x
    w = 1 / (v + tau2)
    centre = np.average(x, weights=w)
    variance = max(w @ (x - centre) ** 2 / 7, 1) / w.sum()
    typical = 7 * (1 / v).sum() / ((1 / v).sum() ** 2 - (1 / v**2).sum())
    row = roc(sites).pooled("y", "s", "site", metric=metric, method="random_effects").row(0, named=True)
    assert (row["estimate"], row["tau2"], row["i2"]) == approx((back(centre), tau2, tau2 / (tau2 + typical)), abs=1e-6)
    assert (row["ci_low"], row["ci_high"]) == approx(
        back(stats.t.interval(0.95, 7, centre, np.sqrt(variance))), abs=1e-6
    )
    predicted = back(stats.t.interval(0.95, 6, centre, np.sqrt(variance + tau2)))
    assert (row["prediction_low"], row["prediction_high"]) == approx(predicted, abs=1e-5)


def test_a_site_with_perfect_separation_is_pooled_with_a_note():
    frame = SITES.with_columns(s=pl.when(site=1).then("y").otherwise("s"))
    row = frame.roc.pooled("y", "s", "site", method="random_effects").row(0, named=True)
    assert (row["n_groups"], "too little data" in row["note"]) == (8, True)


def test_resampling_the_groups():
    frame = cohort(2, n=6000).with_columns(user=pl.col("unit") % 200)
    default, resampled = (frame.roc.pooled("y", "s", "user", method="rows", ci=ci) for ci in ("auto", "bca"))
    assert resampled.select("ci_low", "ci_high").row(0) == approx(default.select("ci_low", "ci_high").row(0), abs=0.002)


def test_one_group_and_refusals():
    row = SITES.roc.pooled("y", "s", pl.lit(1)).row(0, named=True)
    assert (row["ci_low"], row["note"]) == (None, "one group, so there is no interval")
    with pytest.raises(RocError, match="an interval of its own"):
        SITES.roc.pooled("y", "s", "site", method="random_effects", ci="bootstrap")
    with pytest.raises(RocError, match="over= selects no column"):
        SITES.roc.pooled("y", "s", [])


def test_groups_that_are_all_perfect():
    frame = pl.DataFrame({"y": [0, 0, 0, 1, 1, 1] * 50, "s": [1, 2, 3, 4, 5, 6] * 50, "g": np.arange(300) // 6})
    row = frame.roc.pooled("y", "s", "g", method="random_effects").row(0, named=True)
    assert 0.8 < row["ci_low"] < row["estimate"] == row["ci_high"] == 1
    assert "no width" in frame.roc.pooled("y", "s", "g")["note"][0]
