"""With nothing wrong, the verbs that look for trouble seldom find it. `benchmarks/false_alarms.py` has more runs."""

import numpy as np
import polars as pl
import pytest
from false_alarms import FEATURES, IS_LIT, PLANTED, draw, finds, share_of_runs, with_features
from judging import COVERAGE_BAR, REJECTION_BAR

from rocframe.inference import small_sample

pytestmark = pytest.mark.simulation

PERIODS = {"over": "level", "reference": 0, "by": "run"}
DESIGNS = {"plain": (0, {}), "weights": (0, {"weights": "w"}), "clusters": (25, {"cluster": "unit"})}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_whole_call_seldom_raises_an_alarm(design):
    clusters, options = DESIGNS[design]
    roc = draw(300, [150] * 4, 21, clusters).roc
    gaps = roc.fairness("y", "p", "level", threshold=0.3, by="run", **options)
    assert share_of_runs(gaps, (pl.col("p_adjusted") < 0.05).any()) <= REJECTION_BAR
    for result in (
        roc.stability("x", **PERIODS, **options),
        roc.monitor("y", "p", **PERIODS, **options),
        roc.backtest("y", "p", by="run", **options),
    ):
        assert share_of_runs(result, IS_LIT) <= REJECTION_BAR


def test_idle_features_seldom_give_a_slice_even_where_most_rows_are_alike():
    """Alike rows that went to one half together would seem far more evidence than they are."""
    frame = with_features(60_000, 22).with_columns(run=pl.int_range(pl.len()) % 60, p=pl.col("p") > 0.15)
    found = frame.roc.slices("y", "p", FEATURES[-4:], by="run")
    assert found["run"].n_unique() > 3
    assert found.filter(pl.col("p_adjusted") < 0.05)["run"].n_unique() <= 60 * REJECTION_BAR


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_slice_is_found(name):
    assert finds(with_features(40_000, 23), *PLANTED[name]) > 0.7


def test_thin_bins_need_the_likelihood_ratio_test(monkeypatch):
    frame = draw(2000, [1000, 50], 24).select("run", "level", "x")

    def false_alarms():
        return (frame.roc.stability("x", **PERIODS, bins=8)["p_value"] < 0.05).mean()

    assert false_alarms() <= REJECTION_BAR
    monkeypatch.setattr(small_sample, "AMPLE_BIN", 0)
    assert false_alarms() > REJECTION_BAR


def test_the_limits_of_ks_need_its_optimism(monkeypatch):
    truth = draw(1, [500_000], 25, intercept=0).roc.summary("y", "p", metrics="ks", ci=None)["estimate"].item()
    frame = draw(1500, [2, 200], 26, intercept=0)

    def coverage():
        found = frame.roc.monitor("y", "p", metrics="ks", **PERIODS)
        return ((found["ci_low"] <= truth) & (truth <= found["ci_high"])).mean()

    assert coverage() >= COVERAGE_BAR
    monkeypatch.setattr(small_sample, "ks_optimism", np.zeros_like)
    assert coverage() < COVERAGE_BAR


def test_the_limits_of_ks_reach_zero_for_a_useless_score():
    found = draw(400, [2, 1000], 27).with_columns(pl.col("p").shuffle(0)).roc.monitor("y", "p", metrics="ks", **PERIODS)
    assert (found["ci_low"] == 0).mean() >= COVERAGE_BAR


def test_a_further_condition_must_earn_its_place(monkeypatch):
    def with_idle_conditions():
        frames = (with_features(20_000, seed) for seed in range(4))
        spoilt = (
            each.with_columns(p=pl.when(pl.col("f0") > 1.2).then(pl.col("p").shuffle(0)).otherwise("p"))
            for each in frames
        )
        return sum(" and " in each.roc.slices("y", "p", FEATURES)["slice"][0] for each in spoilt)

    assert with_idle_conditions() <= 1
    monkeypatch.setattr(small_sample, "CONDITION_PENALTY", 0)
    assert with_idle_conditions() >= 3
