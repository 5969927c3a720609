"""Intervals, tests and pooled figures where events are few, or rest on a few heavy rows."""

import numpy as np
import polars as pl
import pytest
from judging import of_intervals
from oracles import assert_same, cohort
from populations import Population, calibrated, sparsely_sampled
from pytest import approx
from scipy import stats

from rocframe.inference.difference import Mover
from rocframe.inference.limits import Poisson, Wald
from rocframe.language import catalogue, speaking

pytestmark = pytest.mark.filterwarnings("ignore::rocframe.RocWarning")


@pytest.mark.parametrize("metric", ["ppv", "npv"])
def test_a_predictive_value_is_as_sure_as_its_own_denominator(roc, metric):
    cells = [("a", 1, 1, 2), ("b", 1, 1, 30), ("b", 0, 1, 20), *((level, y, 0, 500) for level in "ab" for y in (0, 1))]
    frame = pl.DataFrame(cells, ["level_of", "y", "s", "k"], orient="row")
    frame = frame if metric == "ppv" else frame.with_columns(y=1 - pl.col("y"), s=1 - pl.col("s"))
    options = {"metric": metric, "threshold": 1, "counts": "k"}
    row = roc(frame).subgroups("y", "s", "level_of", **options).row(1, named=True)
    assert min(row["p_heterogeneity"], row["p_value"]) > 0.2
    pooled = roc(frame).pooled("y", "s", "level_of", method="random_effects", **options)
    assert pooled["estimate"][0] < (2 / 2 + 30 / 50) / 2  # the site that flags 50 weighs more than the one that flags 2


@pytest.mark.parametrize(("events", "risk"), [(2, 0.0001), (0, 0.003), (7, 0.002)])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"cluster": "unit"}])
def test_observed_to_expected_has_exact_limits(roc, events, risk, options):
    frame = pl.DataFrame({"y": np.arange(2000) < events, "p": risk, "w": 3.0, "unit": np.arange(2000) % 500})
    row = roc(frame).summary("y", "p", metrics="oe_ratio", **options).row(0, named=True)
    exact = np.array([stats.gamma.ppf(0.025, events) if events else 0, stats.gamma.ppf(0.975, events + 1)])
    assert [row["ci_low"], row["ci_high"]] == approx(exact / (2000 * risk), rel=0.015)


@pytest.mark.parametrize("intercept", [-5.5, -4.3, 4.8])
@pytest.mark.parametrize("metric", ["oe_ratio", "brier", "log_loss", "calibration_intercept"])
def test_what_goes_with_a_small_count_is_covered(metric, intercept):
    truth = calibrated(1_000_000, intercept, 1, seed=1).roc.summary("y", "s", metrics=metric, ci=None)["estimate"][0]
    result = calibrated(250, intercept, 600, seed=2).roc.summary("y", "s", metrics=metric, by="run")
    outcome = of_intervals("", result, truth, estimate="estimate")
    assert outcome.errors < 0.08
    assert outcome.width < 6


@pytest.mark.parametrize("tau", [0, 0.35])
def test_random_effects_keep_the_sites_without_events(tau):
    frame = calibrated(80, -4.1, 1000, seed=3, sites=25, tau=tau)
    result = frame.roc.pooled("y", "s", "site", metric="oe_ratio", method="random_effects", by="run")
    assert result["n_groups"].min() == 25
    assert result["estimate"].mean() == approx(1, abs=0.05)
    assert of_intervals("", result, 1).errors < 0.08


def test_random_effects_of_sites_that_all_lack_events():
    frame = pl.DataFrame({"y": 0, "p": 0.01, "site": np.arange(600) % 6})
    row = frame.roc.pooled("y", "p", "site", metric="oe_ratio", method="random_effects").row(0, named=True)
    assert (row["estimate"], row["ci_low"]) == (0, 0)
    assert 3.69 / 6 < row["ci_high"] < 4


def test_random_parts_of_a_sample_are_no_surer_than_the_whole():
    frame = Population("binormal", 0.75, 200, 600).draw(100, seed=4).with_columns(part=pl.int_range(pl.len()) % 5)
    width = pl.col("ci_high") - pl.col("ci_low")
    pooled = frame.roc.pooled("y", "s", "part", method="random_effects", by="run")
    assert (pooled.select(width).to_series() > frame.roc.auc("y", "s", by="run").select(width).to_series()).all()


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_low_scores_sampled_sparsely(direction):
    runs, sign = (300, 1) if direction == "higher" else (40, -1)
    everyone = calibrated(1_000_000, -4.4, 1, seed=5, slope=1.9)
    frame = sparsely_sampled(calibrated(2500, -4.4, runs, 6, 1.9), 0.8, 0.05, seed=7)
    frame, options = frame.with_columns(pl.col("x") * sign), {"weights": "w", "by": "run", "direction": direction}
    aucs = frame.roc.auc("y", "x", **options)
    assert aucs["ci_method"].str.ends_with("+heavy_rows").all()
    assert of_intervals("", aucs, everyone.roc.auc("y", "x")["auc"][0]).errors < 0.08
    assert ((aucs["p_value"] < 0.05) == (aucs["ci_low"] > 0.5)).all()
    truth = everyone.roc.metrics("y", "x", threshold=0.8)["estimate"][0]
    found = frame.roc.metrics("y", "x", threshold=0.8 * sign, **options).filter(metric="sensitivity")
    assert of_intervals("", found, truth).errors < 0.11


def test_heavy_rows_are_found_however_the_tally_is_cut(monkeypatch):
    frame = sparsely_sampled(calibrated(2500, -4.4, 3, 6, 1.9), 0.8, 0.05, seed=7).with_columns(pl.col("s").round(3))
    whole = frame.roc.summary("y", "s", weights="w", by="run")
    monkeypatch.setattr("rocframe.core.parallel.BLOCK", 16)
    assert_same(frame.roc.summary("y", "s", weights="w", by="run"), whole, 1e-6)


def test_ordinary_weights_are_left_alone():
    result = Population("binormal", 0.8, 40, 200, weights=1).draw(500, 8).roc.auc("y", "s", weights="w", by="run")
    assert result["ci_method"].str.contains("heavy").mean() < 0.01


def test_average_precision_in_clusters_rejects_as_often_as_it_should():
    frame = Population("binormal", 0.8, 170, 400, clusters=60, fixed_classes=False).draw(1000, seed=9)
    result = frame.with_columns(half=pl.col("unit") % 2).roc.subgroups(
        "y", "s", "half", metric="average_precision", cluster="unit", by="run"
    )
    for test in ("p_value", "p_heterogeneity"):
        assert 0.025 < (result.filter(level="0")[test] < 0.05).mean() < 0.065


@pytest.mark.parametrize("method", ["mean", "rows", "random_effects"])
def test_pooling_leaves_nothing_out_in_silence(roc, method):
    frame = cohort(1, n=600).with_columns(site=pl.int_range(600) % 6)
    certain = frame.with_columns(s=pl.when(pl.col("y") & (pl.col("site") == 0)).then(0).otherwise("s"))
    row = roc(certain).pooled("y", "s", "site", metric="log_loss", method=method).row(0, named=True)
    assert (row["estimate"], row["n_groups"], "infinite" in row["note"]) == (np.inf, 6, True)
    one_class = frame.with_columns(y=pl.col("y") & (pl.col("site") > 3))
    row = roc(one_class).pooled("y", "s", "site", metric="calibration_slope", method=method).row(0, named=True)
    assert row["note"].startswith("4 of the groups")
    assert roc(one_class).compare("y", ["s", "t"], over="site")["note"][0].startswith("4 of the groups")


def test_a_cluster_in_several_groups_counts_once(roc):
    frame = cohort(2, n=600)
    row = roc(frame).pooled("y", "s", "h", method="random_effects", cluster="unit").row(0, named=True)
    assert row["n_clusters"] == frame["unit"].n_unique()


def test_ks_is_the_largest_gap_either_way(roc):
    frame = cohort(3).with_columns(points=600 - 100 * pl.col("s"))
    expected = stats.ks_2samp(frame.filter("y")["s"], frame.filter(~pl.col("y"))["s"]).statistic
    result = roc(frame).summary("y", ["s", "points"], metrics="ks", ci=None)
    assert result["estimate"].to_list() == approx([expected] * 2)
    assert [note and "reversed" in note for note in result["note"]] == [None, True]
    assert frame.select(pl.col("points").roc.ks("y")).item() == approx(expected)


@pytest.mark.parametrize(
    ("verb", "options"),
    [("auc", {}), ("summary", {}), ("metrics", {"threshold": 0.4}), ("cutoff", {}), ("curve", {}), ("dca", {})],
)
def test_tiny_weights_in_one_group(verb, options):
    frame = cohort(4).with_columns(side=pl.col("unit") % 2).with_columns(w=pl.col("w") * 1e-170 ** pl.col("side"))
    together = getattr(frame.roc, verb)("y", "s", weights="w", by="side", **options).filter(side=1).drop("side")
    alone = getattr(frame.filter(side=1).roc, verb)("y", "s", weights="w", **options)
    cells = pl.selectors.by_name("tp", "fp", "fn", "tn", require_all=False)
    assert_same(together.with_columns(cells * 1e170), alone.with_columns(cells * 1e170), 1e-7)
    if verb == "auc":
        assert frame.roc.subgroups("y", "s", "side", weights="w")["se"][2] == approx(alone["se"][0])


def test_every_note_is_in_both_languages():
    assert catalogue("notes", "en").NOTES.keys() == catalogue("notes", "zh").NOTES.keys()
    with speaking("zh"):
        assert pl.DataFrame({"y": [0], "s": [1]}).roc.auc("y", "s")["note"][0] == "没有阳性观测"


@pytest.mark.parametrize(("rows", "intercept"), [(30, -4.7), (80, -4.1), (25, -0.5)])
def test_random_effects_of_the_calibration_intercept_keep_the_sites_without_events(rows, intercept):
    frame = calibrated(rows, intercept, 400, seed=8, sites=25)
    result = frame.roc.pooled("y", "s", "site", metric="calibration_intercept", method="random_effects", by="run")
    assert result["n_groups"].min() == 25
    assert result["estimate"].median() == approx(0, abs=0.07)
    assert of_intervals("", result, 0).errors < 0.08


def test_light_positives_beside_the_sparse_scores_do_not_pass_for_heavy_ones():
    truth = calibrated(500_000, -3.6, 1, seed=9, slope=1.7).roc.auc("y", "s")["auc"][0]
    frame = sparsely_sampled(calibrated(2000, -3.6, 400, 10, slope=1.7), 0, 0.16, seed=11)
    assert of_intervals("", frame.roc.auc("y", "s", weights="w", by="run"), truth).errors < 0.06


@pytest.mark.parametrize("score", [pl.col("s"), pl.col("s") > 0.4])
def test_ordinary_weights_on_tied_scores_are_not_taken_for_heavy_ones(score):
    frame = Population("five-point", 0.75, 100, 300, weights=0.7).draw(200, seed=12)
    assert frame.roc.auc("y", score, weights="w", by="run")["ci_method"].str.contains("heavy").mean() < 0.03


def test_a_negative_correlation_widens_a_difference_with_lopsided_limits():
    one, z = np.ones(1), np.linspace(0.5, 8, 40)[:, None]
    sides = Poisson(one, one, one, False), Wald(0.5 * one, 0.01 * one)

    def reaches(r):
        limits = Mover(0.5 * one, *sides, r * one, one, one < 0, np.array([one, 0.01 * one]))
        return np.abs(np.array([limits.at(each) for each in z]) - 0.5)

    assert (reaches(-0.3) > reaches(0)).all()
    assert (np.diff(reaches(-0.3), axis=0) >= 0).all()


def test_the_p_value_of_an_infinite_ratio_agrees_with_its_interval():
    frame = pl.DataFrame({"y": [1] * 3 + [0] * 57, "s": 1, "v": ["a"] * 40 + ["b"] * 20})

    def row(level):
        return frame.roc.subgroups("y", "s", "v", metric="ppv", threshold=1, contrast="ratio", level=level).row(
            1, named=True
        )

    found = row(0.95)
    assert found["ratio"] == np.inf
    assert row(1 - found["p_value"])["ratio_low"] == pytest.approx(1)
