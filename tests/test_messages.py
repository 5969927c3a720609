"""A mistake gets our own message, which names its true cause."""

import numpy as np
import polars as pl
import pytest
from oracles import TIMED, assert_same, cohort

import rocframe
from rocframe import RocError, RocWarning

FRAME = cohort(1).with_columns(points=(700 - 200 * pl.col("s")).cast(int))


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_a_risk_just_past_one(roc, dtype):
    frame = roc({"y": [0, 1], "s": pl.Series([0.2, 1.0000001], dtype=dtype)})
    with pytest.raises(RocError, match=r"from 0.2 to 1.0000001, outside \[0, 1\]. If that is rounding, clip"):
        frame.dca("y", "s")
    with pytest.raises(RocError, match=r"from 0.2 to 1.0000001, beyond the edges of bins= \(0 to 1\)"):
        frame.gains("y", "s", bins=[0, 0.5, 1])


@pytest.mark.parametrize("verb", ["dca", "calibration"])
def test_points_are_not_taken_for_the_probability_of_the_other_class(roc, verb):
    with pytest.raises(RocError, match=r"recalibrate\(\)") as caught:
        getattr(roc(FRAME), verb)("y", "points", direction="lower")
    assert "1 - p" not in str(caught.value)
    with pytest.raises(RocError, match="1 - p"):
        getattr(roc(FRAME), verb)("y", "s", direction="lower")
    notes = roc(FRAME).summary("y", ["points", "s"], direction="lower").filter(metric="brier")["note"]
    assert ["1 - p" in note for note in notes] == [False, True]


@pytest.mark.parametrize(
    ("verb", "name", "values", "more"),
    [
        ("auc", "horizon", [5, 9], TIMED),
        ("metrics", "threshold", [0.3, 0.5], {}),
        ("dca", "thresholds", [0.3, 0.5], {}),
        ("gains", "bins", [0, 0.5, 1], {}),
        ("partial_auc", "fpr", [0, 0.5], {}),
        ("auc", "positive", [True], {}),
        ("auc", "by", ["g", "h"], {}),
    ],
)
def test_generators(roc, verb, name, values, more):
    def call(given):
        return getattr(roc(FRAME), verb)(**{"truth": "y", "score": "s"} | more | {name: given})

    assert_same(call(each for each in values), call(values))


def test_arrays_of_no_dimension(roc):
    expected = FRAME.roc.metrics("y", "s", threshold=0.5, level=0.9)
    for threshold in (np.array(0.5), [np.array(0.5)], {"s": np.array(0.5)}, {"s": iter([0.5])}):
        assert_same(roc(FRAME).metrics("y", "s", threshold=threshold, level=np.array(0.9)), expected)
    assert rocframe.power(np.array(0.7), 30, 60) == rocframe.power(0.7, 30, 60)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FRAME.roc.auc("y", "s", sample_weight="w"), r"^auc\(\) has no argument sample_weight=.*mean weights="),
        (lambda: FRAME.roc.plot.auc("y", "s", sample_weight="w"), r"^auc\(\).*Did you mean weights="),
        (lambda: FRAME.roc.plot.curve("y", "s", pos_label=1), r"^curve\(\).*Did you mean positive="),
        (lambda: FRAME.roc.report("y", "s", subgroup="g"), r"^report\(\).*Did you mean subgroups="),
        (lambda: pl.col("s").roc.ks("y", sample_weight="w"), r"^ks\(\).*Did you mean weights="),
        (lambda: FRAME.roc.gains("y", "s", time="time"), r"^gains\(\).*Its arguments are 'truth', 'score', 'bins'"),
        (lambda: FRAME.roc.pooled("y", "s"), r"fit pooled\(\): missing.*'over'"),
        (lambda: FRAME.roc.auc("y", "s", "g"), r"fit auc\(\): too many.*takes truth, score, and then options by name"),
    ],
)
def test_calls_that_do_not_fit(call, message):
    with pytest.raises(RocError, match=message) as caught:
        call()
    assert isinstance(caught.value, TypeError)


def test_odd_values_of_options():
    for options in ({"threshold": 10**400}, {"threshold": 0.5, "positive": [[1]]}):
        with pytest.raises(RocError, match=r"threshold=|positive="):
            FRAME.roc.metrics("y", "s", **options)


def test_trouble_in_fit_on_is_said_to_be_there(roc):
    with pytest.raises(RocError, match="In fit_on=: truth='y' is not a column"):
        roc(FRAME).recalibrate("y", "s", fit_on=FRAME.drop("y"))
    with pytest.warns(RocWarning, match="their group is not in fit_on="):
        roc(FRAME).recalibrate("y", "s", by="g", fit_on=FRAME.filter(g="a"))


MANY = np.linspace(0.01, 0.9, 2001)


@pytest.mark.parametrize(
    ("verb", "options", "counted"),
    [
        ("metrics", {"fpr": MANY}, "2,001 values in fpr="),
        ("metrics", {"top": MANY[:50], "prevalence": MANY[:50]}, "2,500 combinations"),
        ("dca", {"prevalence": MANY}, "2,001 values in prevalence="),
        ("subgroups", {"variables": "y", "metric": ["ppv", "npv"], "threshold": MANY[:1001]}, "2,002 combinations"),
        ("fairness", {"variables": "y", "threshold": MANY}, "2,001 combinations"),
        ("summary", {"metrics": ["auc"] * 2001}, "2,001 metrics in metrics="),
        ("auc", {"time": "s", "horizon": range(1, 10_002)}, "10,001 times in horizon="),
        ("report", {"prevalence": MANY[:61]}, "61 combinations"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_too_many_settings_are_refused(verb, options, counted):
    with pytest.raises(rocframe.RocError, match=f"There are {counted}.*the limit is"):
        getattr(pl.DataFrame({"y": [1, 0], "s": [0.9, 0.1]}).roc, verb)("y", "s", **options)
