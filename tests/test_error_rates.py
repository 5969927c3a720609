"""A quick walk through every metric, test and design. `benchmarks/error_rates.py` does it with more runs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from judging import COVERAGE_BAR, LEAST_REJECTION, REJECTION_BAR
from populations import Population
from table import DESIGNS, TESTS, Setting, variants

pytestmark = [pytest.mark.simulation, pytest.mark.filterwarnings("ignore::rocframe.RocWarning")]
SIZES = {
    "few events": (Population("exponential", 0.72, 20, 45), 5),
    "ample": (Population("binormal", 0.74, 130, 130), 3),
}
RUNS = 200


@cache
def setting(size, design):
    population, levels = SIZES[size]
    return Setting.of(replace(population, **DESIGNS[design]), levels, RUNS, seed=7, census_rows=100_000)


def allowance(rate, runs):
    """Three Monte Carlo standard errors, since there are over a thousand cells."""
    return 3 * np.sqrt(rate * (1 - rate) / runs)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("metric", "kind"), list(variants()))
def test_true_nulls_are_rejected_neither_too_often_nor_too_seldom(metric, kind, size):
    designs = [design for design in DESIGNS if (kind, design) != ("at top", "censoring")]  # which is refused
    found = {design: setting(size, design).outcomes(metric, kind, with_power=False) for design in designs}
    for design, outcomes in found.items():
        for test, outcome in outcomes.items():
            bar = 1 - COVERAGE_BAR if test == TESTS[-1] else REJECTION_BAR
            assert outcome.runs > RUNS / (4 if kind else 2), (design, test)
            assert outcome.errors <= bar + allowance(bar, outcome.runs), (design, test)
    if size == "ample" and not kind:  # one cell's runs are too few to show a rate that is too low
        for outcomes in [
            *([own[test] for own in found.values()] for test in TESTS[:-1]),
            *([own[test] for test in TESTS[:-1]] for own in found.values()),
        ]:
            assert (
                np.mean([each.errors for each in outcomes])
                >= LEAST_REJECTION - allowance(LEAST_REJECTION, 4 * RUNS) * 2 / 3
            )
