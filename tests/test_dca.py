import numpy as np
import oracles
import polars as pl
import pytest
from oracles import cohort, columns
from pytest import approx
from reference_cases import cases, check, load

from rocframe import RocError, RocWarning
from rocframe.core.clusters import Clusters
from rocframe.core.ranking import Ranking
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.frames.scores import Score
from rocframe.metrics.cell_covariance import CellCovariance
from rocframe.metrics.confusion import EVERYONE, FP, TP, Confusion


@cases("dca")
def test_reference(roc, case):
    args, expected = case["args"], case["expected"]
    options = {name: args[name] for name in ("positive", "thresholds", "prevalence", "harm") if name in args}
    result = roc(load(case["data"])).dca(args["truth"], args["score"], **options)
    model = result.filter(strategy="model")
    for name in ("tp_rate", "fp_rate", "net_benefit", "interventions_avoided"):
        check(case, model[name], expected[name])
    check(case, result.filter(strategy="all")["net_benefit"], expected["net_benefit_all"])
    check(case, model["standardized_net_benefit"], np.array(expected["net_benefit"]) / expected["prevalence"])


def test_layout(roc):
    result = roc(cohort(0)).dca("y", ["t", "s"], by="h", thresholds=[0.4, 0.2])
    assert " ".join(result.columns) == (
        "h model strategy threshold net_benefit ci_low ci_high standardized_net_benefit "
        "interventions_avoided tp_rate fp_rate"
    )
    strategies = [("t", "model"), ("s", "model"), (None, "all"), (None, "none")]
    assert [row[:4] for row in result.rows()] == [(h, *s, t) for h in (0, 1) for s in strategies for t in (0.2, 0.4)]
    nobody = result.filter(strategy="none").select("net_benefit", "ci_low", "ci_high", "tp_rate", "fp_rate")
    assert not nobody.to_numpy().any()


@pytest.mark.parametrize(
    ("scores", "thresholds", "at"),
    [
        (pl.Series([0.5, 0.1]), 0.5, 0.5),
        (pl.Series([0.7, 0.1], dtype=pl.Float32), 0.7, 0.7),
        (pl.Series([0.35, 0.1]), None, 0.35),
        (pl.Series([0.15, 0.1]), np.arange(0.05, 1, 0.05), 0.15),
        (pl.Series([True, False]), 0.5, 0.5),
    ],
)
def test_a_score_on_the_threshold_tests_positive(roc, scores, thresholds, at):
    result = roc({"y": [1, 0], "p": scores}).dca("y", "p", thresholds=thresholds)
    assert result.filter(strategy="model", threshold=at).select("tp_rate", "fp_rate").row(0) == (0.5, 0)


def test_risk_zero_at_threshold_zero(roc):
    result = roc({"y": [1, 1, 0, 0], "p": [0.0, 0.8, 0.3, 0.1]}).dca("y", "p", thresholds=[0])
    assert result.select("net_benefit", "interventions_avoided").row(0) == (0.5, None)


def mover(first, second, n, first_value, second_value):
    """The lower and upper limits of first_value * first / n - second_value * second / n."""
    a, b = first / n, second / n
    (a_low, a_high), (b_low, b_high) = oracles.wilson(first, n), oracles.wilson(second, n)
    r = -np.sqrt(a * b / ((1 - a) * (1 - b)))

    def reach(x, y):
        return np.sqrt((first_value * x) ** 2 + (second_value * y) ** 2 - 2 * r * first_value * x * second_value * y)

    estimate = first_value * a - second_value * b
    return estimate - reach(a - a_low, b_high - b), estimate + reach(a_high - a, b - b_low)


def test_default_interval_by_definition(blocks):
    frame = cohort(1)
    for row in frame.roc.dca("y", "s", by="g").filter(pl.col("strategy") != "none").gather_every(7).to_dicts():
        y, s = columns(frame.filter(g=row["g"]), "y", "s")
        treated, t = (s >= row["threshold"]) | (row["strategy"] == "all"), row["threshold"]
        expected = mover((treated & y).sum(), (treated & ~y).sum(), len(y), 1, t / (1 - t))
        assert (row["ci_low"], row["ci_high"]) == approx(expected, abs=1e-10)


def test_equal_weights_give_the_unweighted_interval():
    frame = cohort(2).with_columns(w=0.3)
    for prevalence in (None, 0.1):
        weighted, plain = (frame.roc.dca("y", "s", weights=w, prevalence=prevalence) for w in ("w", None))
        oracles.assert_same(weighted, plain, 1e-7)


@pytest.mark.parametrize("more", [[], [0.2, 0.4, 0.5]])
def test_clustered_covariance_by_brute_force(blocks, more):
    y, s, w, unit = columns(cohort(3).sort("h"), "y", "s", "w", "unit")
    groups, thresholds = Segments(np.array([0, 100, 240])), [0.6, 0.1, 0.3, 0.995, *more]
    sample, cuts = (
        Sample(s, y, groups, w, None, Clusters(unit, groups)),
        Score.read(pl.Series(s), False).cuts(thresholds),
    )
    table = Confusion.of(Ranking(sample), cuts)
    got = CellCovariance.of(table, sample, cuts).covariance(table.gradient(TP, EVERYONE), table.gradient(FP, EVERYONE))
    for group, rows in enumerate((slice(0, 100), slice(100, 240))):
        for place, t in enumerate(thresholds):
            cells = [((s >= t) & truth)[rows] for truth in (y, ~y)]
            weights, count = w[rows] / w[rows].sum(), len(set(unit[rows]))
            first, second = (np.bincount(unit[rows], weights * (cell - weights @ cell)) for cell in cells)
            assert got[place, group] == approx(first @ second * count / (count - 1), abs=1e-14)


@pytest.mark.parametrize("options", [{}, {"prevalence": 0.2}, {"weights": "w", "cluster": "unit"}])
@pytest.mark.parametrize("ci", ["bootstrap", "bca"])
def test_the_bootstrap_agrees_with_the_default_on_ample_data(options, ci):
    frame = cohort(4, n=8000)
    default, resampled = (frame.roc.dca("y", "s", thresholds=[0.2, 0.5], ci=each, **options) for each in ("auto", ci))
    for limit in ("ci_low", "ci_high"):
        assert resampled[limit].to_list() == approx(default[limit].to_list(), abs=0.003)


def test_all_models_use_the_rows_complete_for_all():
    frame = cohort(5).with_columns(t=pl.when(pl.col("k") > 0).then("t"))
    oracles.assert_same(frame.roc.dca("y", ["s", "t"], missing="drop"), frame.drop_nulls().roc.dca("y", ["s", "t"]))


def test_harm_by_model():
    plain, harmed = (cohort(5).roc.dca("y", ["s", "t"], thresholds=0.3, harm=harm) for harm in (0, {"t": 0.02}))
    assert (plain["net_benefit"] - harmed["net_benefit"]).to_list() == approx([0, 0.02, 0, 0])


def test_a_group_without_positives(roc):
    with pytest.warns(RocWarning, match="no positive rows"):
        result = roc({"y": [0, 0], "p": [0.6, 0.1]}).dca("y", "p", thresholds=0.5)
    assert result.select("net_benefit", "standardized_net_benefit").row(0) == (-0.5, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "percent"}, "'percent'.*divide by 100"),
        ({"direction": "lower"}, "1 - p"),
        ({"ci": "delong"}, "for the AUC"),
        ({"thresholds": [0.5, 1]}, "not including 1"),
        ({"thresholds": []}, "got none"),
        ({"prevalence": 20}, "write 0.2"),
        ({"harm": -1}, "harm=-1"),
    ],
)
def test_refusals(roc, options, message):
    frame = roc({"y": [1, 1, 0, 0], "p": [0.9, 0.8, 0.3, 0.1], "percent": [90, 80, 30, 10]})
    for verb in (frame.dca, frame.dca_range):
        with pytest.raises(RocError, match=message):
            verb("y", **{"score": "p"} | options)


def test_ranges_by_definition(roc):
    frame = cohort(6, n=600)
    expected = []
    for g in "abc":
        for model in "st":
            y, s = columns(frame.filter(g=g), "y", model)
            previous = False
            for percent in range(1, 100):
                treated, t = s >= percent / 100, percent / 100
                tp, fp, fn, tn = (int((a & b).sum()) for a in (treated, ~treated) for b in (y, ~y))
                wins = tp * (100 - percent) > fp * percent and tn * percent > fn * (100 - percent)
                if wins:
                    sure = min(mover(tp, fp, len(y), 1, t / (1 - t))[0], mover(tn, fn, len(y), t / (1 - t), 1)[0]) > 0
                    start, was_sure = expected.pop()[2::2] if previous else (t, False)
                    expected.append((g, model, start, t, sure or was_sure))
                previous = wins
    result = roc(frame).dca_range("y", ["s", "t"], by="g")
    assert [row[:5] for row in result.rows()] == expected
    assert {row[4] for row in expected} == {True, False}


def test_a_model_that_never_wins_has_no_range(roc):
    result = roc({"y": [1, 0, 1, 0], "p": [0.5] * 4}).dca_range("y", "p", ci=None)
    assert result.is_empty()
    assert result.columns == [
        "model",
        "threshold_low",
        "threshold_high",
        "n_pos",
        "n_neg",
        "n_missing",
        "note",
    ]
