import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import rocframe


def test_against_pmvalsampsize():
    """Its slope figure is simulated, and so varies a little."""
    result = rocframe.validation_size(0.018, 0.8, linear_predictor=(-5, 2.5), oe_width=1)
    oe_ratio, slope, auc = result["n"]
    assert (oe_ratio, auc) == (905, 4252)
    assert slope == pytest.approx(4550, rel=0.005)
    assert result["n_pos"].to_list() == np.ceil(result["n"].to_numpy() * 0.018).tolist()


def test_a_study_of_that_size_has_intervals_of_that_width():
    rng, size = np.random.default_rng(0), 400_000
    y = rng.random(size) < 0.2
    frame = pl.DataFrame({"y": y, "s": expit(np.log(0.25) + 1.19 * rng.normal(size=size) + (y - 0.5) * 1.19**2)})
    planned = dict(rocframe.validation_size(0.2, 0.8, threshold=0.15).select("criterion", "n").rows())
    slope = frame.roc.summary("y", "s", metrics="calibration_slope")["se"].item()
    assert 3.92 * slope * (size / planned["calibration_slope"]) ** 0.5 == pytest.approx(0.2, rel=0.02)
    runs = frame.with_columns(run=pl.int_range(pl.len()) // planned["net_benefit"])
    benefit = runs.roc.dca("y", "s", thresholds=0.15, by="run", ci=None).filter(strategy="model")
    assert 3.92 * benefit["standardized_net_benefit"].std() == pytest.approx(0.2, rel=0.07)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": 18}, "prevalence= takes a share"),
        ({"auc": 0.5}, "auc= takes an AUC"),
        ({"oe_width": 0}, "oe_width= takes a width"),
        ({"linear_predictor": (-5, 0)}, "the mean and the standard deviation"),
        ({"sensitivity": 0.5}, "Give all three"),
        ({"linear_predictor": (-50, 0.01)}, "No real study"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(rocframe.RocError, match=message):
        rocframe.validation_size(**{"prevalence": 0.1, "auc": 0.8, **options})
