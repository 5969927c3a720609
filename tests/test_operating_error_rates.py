"""A quick look at the error rates that `benchmarks/operating_points.py` studies in full."""

import numpy as np
import pytest
from judging import COVERAGE_BAR, REJECTION_BAR, of_intervals
from populations import Population

pytestmark = pytest.mark.simulation

RUNS = 500
ALLOWANCE = 2 * np.sqrt(0.08 * 0.92 / RUNS)


@pytest.mark.parametrize(("family", "positives", "negatives"), [("binormal", 25, 200), ("five-point", 90, 180)])
@pytest.mark.parametrize(
    ("metric", "point"), [("recall", {"fpr": 0.1}), ("specificity", {"tpr": 0.8}), ("f1", {"top": 0.25})]
)
def test_intervals_cover_and_paired_tests_hold_their_level(family, positives, negatives, metric, point):
    population = Population(family, 0.84, positives, negatives, fixed_classes=False)
    truth = population.census(300_000).roc.metrics("y", "s", metrics=metric, ci=None, **point)["estimate"].item()
    frame = population.draw(RUNS, seed=31)
    result = frame.roc.metrics("y", "s", metrics=metric, by="run", **point)
    assert 0.01 < of_intervals("", result, truth).errors <= 1 - COVERAGE_BAR + ALLOWANCE
    paired = frame.roc.compare("y", ["s", "s3"], metric=metric, by="run", **point)
    assert (paired["p_value"] < 0.05).mean() <= REJECTION_BAR + ALLOWANCE


@pytest.mark.parametrize(
    "population", [Population("exponential", 0.8, 40, 120), Population("five-point", 0.8, 200, 90)]
)
def test_the_simultaneous_band_holds_the_whole_curve_and_the_pointwise_band_each_point(population):
    rates, frame = np.arange(1, 100) / 100, population.draw(RUNS, seed=32)
    truth = population.census(600_000).roc.curve_band("y", "s", fpr=rates, ci=None)["tpr"].to_numpy()

    def misses(simultaneous):
        band = frame.roc.curve_band("y", "s", fpr=rates, simultaneous=simultaneous, by="run")
        low, high = (band[name].to_numpy().reshape(RUNS, -1) for name in ("ci_low", "ci_high"))
        return (truth < low - 1e-4) | (truth > high + 1e-4)

    pointwise = misses(False)
    assert 0.02 < pointwise.mean() < 1 - COVERAGE_BAR
    assert misses(True).any(axis=1).mean() <= 1 - COVERAGE_BAR < pointwise.any(axis=1).mean()


def test_the_resampled_simultaneous_band_is_about_as_wide():
    roc = Population("binormal", 0.8, 1000, 2000).draw(1, seed=33).roc
    closed, resampled = (roc.curve_band("y", "s", simultaneous=True, ci=ci) for ci in ("auto", "bootstrap"))
    widths = [(each["ci_high"] - each["ci_low"]).mean() for each in (closed, resampled)]
    assert widths[1] == pytest.approx(widths[0], rel=0.12)
