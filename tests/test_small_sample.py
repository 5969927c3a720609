"""Each tuned rule earns its place: with it the bar is met, and without it the same runs fall short."""

import numpy as np
import polars as pl
import pytest
from judging import COVERAGE_BAR, REJECTION_BAR, of_intervals
from populations import Population, calibrated, sparsely_sampled

from rocframe.inference import small_sample

pytestmark = [pytest.mark.simulation, pytest.mark.filterwarnings("ignore::rocframe.RocWarning")]
MISSES = 1 - COVERAGE_BAR


def auc_misses(population, **options):
    truth = population.census(300_000).roc.auc("y", "s", ci=None)["auc"][0]
    result = population.draw(1500, seed=11).roc.auc("y", "s", by="run", **population.options, **options)
    return of_intervals("", result, truth, estimate="auc").errors


def false_alarms(population, test="p_value", levels=2, runs=1500, **options):
    frame = population.draw(runs * levels, seed=12).with_columns(
        run=pl.col("run") // levels, side=pl.col("run") % levels
    )
    result = frame.roc.subgroups("y", "s", "side", by="run", **population.options, **options)
    return (result.filter(level="0")[test] < 0.05).mean()


def small_level_of_a_good_model():
    frame = (
        Population("binormal", 0.93, 120, 120).draw(1500, seed=13).with_columns(side=pl.int_range(pl.len()) % 10 > 0)
    )
    return (frame.roc.subgroups("y", "s", "side", by="run").filter(level="false")["p_value"] < 0.05).mean()


def few_clusters():
    frame = Population("binormal", 0.7, 100, 100).draw(1500, seed=22).with_columns(unit=pl.int_range(pl.len()) % 5)
    return of_intervals("", frame.roc.auc("y", "s", by="run", cluster="unit"), 0.7).errors


def similar_tests():
    """The second model finds slightly more positives, and the two often agree on all twelve."""
    population = Population("binormal", 0.75, 12, 12, correlation=0.995, gain=0.03)
    options = {"metric": "sensitivity", "threshold": 0.4}
    truth = population.census(300_000).roc.compare("y", ["s", "s2"], ci=None, **options)["difference"][0]
    return of_intervals("", population.draw(1000, 14).roc.compare("y", ["s", "s2"], by="run", **options), truth).errors


def rare_false_positives_in_a_ratio():
    rng, rows = np.random.default_rng(15), np.arange(2000 * 100)
    y = rows % 2 == 0
    frame = pl.DataFrame({"run": rows // 100, "y": y, "s": rng.random(len(y)) < np.where(y, 0.9, 0.0028)})
    return of_intervals(
        "", frame.roc.metrics("y", "s", threshold=1, by="run").filter(metric="lr_positive"), 0.9 / 0.0028
    ).errors


def weighted_sensitivity():
    population = Population("binormal", 0.9, 18, 20, weights=1.1)
    truth = population.census(300_000).roc.metrics("y", "s", threshold=0.4, ci=None)["estimate"][0]
    result = population.draw(1500, seed=16).roc.metrics("y", "s", threshold=0.4, weights="w", by="run")
    return of_intervals("", result.filter(metric="sensitivity"), truth).errors


def sparse_sampling():
    truth = calibrated(500_000, -3.8, 1, seed=17, slope=1.6).roc.auc("y", "s")["auc"][0]
    frame = sparsely_sampled(calibrated(1500, -3.8, 400, 18, slope=1.6), 0.3, 0.04, seed=19)
    return of_intervals("", frame.roc.auc("y", "s", weights="w", by="run"), truth).errors


def many_sites():
    frame = Population("binormal", 0.6, 20, 20, fixed_classes=False).draw(150 * 150, seed=20)
    frame = frame.with_columns(run=pl.col("run") // 150, site=pl.col("run"), s=0.5)
    return of_intervals(
        "", frame.roc.pooled("y", "s", "site", metric="oe_ratio", method="random_effects", by="run"), 1
    ).errors


def few_deciding_rows():
    frame = Population("binormal", 0.85, 24, 600, correlation=0.93).draw(600, seed=23)
    return (frame.roc.compare("y", ["s", "s3"], metric="specificity", tpr=0.92, by="run")["p_value"] < 0.05).mean()


def down_sampled_negatives():
    population = Population("binormal", 0.92, 150, 300)
    truth = population.census(1_000_000).roc.average_precision("y", "s", prevalence=0.02, ci=None)
    result = population.draw(600, seed=24).roc.average_precision("y", "s", prevalence=0.02, by="run")
    return of_intervals("", result, truth["average_precision"][0]).errors


RULES = [
    ("ROWS_AT_THRESHOLD", 0, REJECTION_BAR, few_deciding_rows),
    ("NEGATIVES_AT_TOP", 0, MISSES, down_sampled_negatives),
    ("LITTLE_DATA", 0, MISSES, lambda: auc_misses(Population("misses some", 0.95, 12, 150))),
    ("AMPLE_DATA", 0, REJECTION_BAR, small_level_of_a_good_model),
    ("POISSON_BOUND_BELOW", 0, MISSES, rare_false_positives_in_a_ratio),
    ("WEIGHT_TREND_Z", np.inf, MISSES, sparse_sampling),
    ("rarer_class_df", lambda units: 1e9 + 0 * units[0], MISSES, few_clusters),
    ("sizes_of_one_auc", lambda sizes: sizes, MISSES, lambda: auc_misses(Population("misses some", 0.999, 16, 600))),
    ("correlation_factor", np.ones_like, MISSES, similar_tests),
    ("capped_trials", lambda observed, cap: observed, MISSES, weighted_sensitivity),
    (
        "slope_df_factor",
        lambda evenness, has_clusters: 1,
        REJECTION_BAR,
        lambda: false_alarms(
            Population("wide positives", 0.88, 18, 70, weights=0.8),
            "p_heterogeneity",
            6,
            800,
            metric="calibration_slope",
        ),
    ),
    ("has_too_many_sites", lambda events, sites: sites < 0, MISSES, many_sites),
]


@pytest.mark.parametrize(("name", "switched_off", "bar", "errors"), RULES, ids=[each[0] for each in RULES])
def test_a_rule_is_needed(monkeypatch, name, switched_off, bar, errors):
    with_it = errors()
    monkeypatch.setattr(small_sample, name, switched_off)
    without_it = errors()
    print(f"{name}: {without_it:.1%} errors without it, {with_it:.1%} with it")  # quoted in docs/methods.md
    assert with_it <= bar < without_it


def test_the_bootstrap_is_too_narrow_where_its_note_says_so():
    population = Population("binormal", 0.92, 12, 60)
    assert auc_misses(population, ci="bootstrap", n_boot=199) > MISSES
    assert "too narrow" in population.draw(1, seed=21).roc.auc("y", "s", ci="bootstrap")["note"][0]


def test_every_rule_is_tried():
    rules = {
        name
        for name, value in vars(small_sample).items()
        if name.isupper() or getattr(value, "__module__", "") == small_sample.__name__
    }
    in_test_false_alarms = {"AMPLE_BIN", "ks_optimism", "CONDITION_PENALTY"}
    assert rules == {each[0] for each in RULES} | {"FEW_TO_RESAMPLE"} | in_test_false_alarms
