"""A quick run of one setting of each design. `benchmarks/error_rates.py` has the whole grids."""

import designs
import numpy as np
import pytest
from judging import COVERAGE_BAR, REJECTION_BAR

pytestmark = [pytest.mark.simulation, pytest.mark.filterwarnings("ignore::rocframe.RocWarning")]
RUNS = 300


def assert_within_the_bar(outcomes):
    for name, outcome in outcomes.items():
        bar = 1 - COVERAGE_BAR if name in designs.FIGURES else REJECTION_BAR
        assert outcome.errors <= bar + 2 * np.sqrt(bar * (1 - bar) / RUNS), name


@pytest.mark.parametrize("setting", [(100, 40, 10, 0, 5, 2), (200, 14, 4, 1.5, 10, 1)], ids=["noise", "rare"])
def test_folds_need_their_factor(setting):
    frame, truth = designs.cross_validated(RUNS, *setting, seed=1)
    assert_within_the_bar(dict(zip(("auc", "difference"), designs.judge_folds("", frame, truth), strict=True)))
    assert designs.judge_folds("", frame, truth, "delong")[0].errors > 1 - COVERAGE_BAR


def test_imputations():
    frame, census = designs.imputed(RUNS, 200, 0.3, 0.4, 5, seed=2), designs.imputed(1, 200_000, 0.3, 0, 1, seed=3)
    assert_within_the_bar(designs.judge_design("", frame.roc.design(imputation="imputation"), census.roc))


def test_surveys():
    frame, census = designs.surveyed(RUNS, 10, 2, 25, 0.2, seed=4), designs.surveyed(1000, 10, 2, 25, 0.2, seed=5)
    study = frame.roc.design(weights="w", strata="stratum", cluster="psu")
    assert_within_the_bar(designs.judge_design("", study, census.roc.design(weights="w")))


def test_readers():
    frame = designs.rated(RUNS, 5, 80, 1, 0.15, seed=6)
    assert_within_the_bar(designs.judge_readers("", frame, cluster="case"))
    assert designs.judge_readers("", frame)["difference"].errors > 0.15


@pytest.mark.parametrize("method", ["positives", "random_effects"])
@pytest.mark.parametrize("cluster", [None, "case"])
def test_the_other_ways_to_pool(method, cluster):
    frame = designs.rated(RUNS, 6, 40, 1, 0, seed=7) if cluster else designs.rated(6 * RUNS, 1, 40, 1, 0, seed=7)
    frame = frame if cluster else frame.with_columns(run=frame["run"] // 6, site=frame["run"] % 6)
    assert_within_the_bar(designs.judge_readers("", frame, method=method, cluster=cluster))
