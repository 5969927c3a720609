from itertools import permutations

import numpy as np
import oracles
import polars as pl
import pytest
from oracles import cohort, columns
from pytest import approx
from reference_cases import cases, check, load

from rocframe import RocError

SCORES = {"x": "s", "y": "t", "z": "u"}
FRAME = cohort(1, n=120).with_columns(u=(1 - pl.col("s") * pl.col("t")).round(1))


@cases("multiclass_auc")
def test_reference(roc, case):
    args, expected = case["args"], case["expected"]["auc"]
    average = {"ovr_per_class": None, "ovo_hand_till": "ovo"}.get(args["average"], args["average"][4:])
    result = roc(load(case["data"])).multiclass_auc(args["truth"], args["scores"], average=average)
    assert set(result["model"]) == {average or "ovr"}
    check(case, result["auc"], [expected[label] for label in result["label"]] if average is None else [expected])


def test_an_absent_class_is_left_out_and_named(roc):
    rows = [(0.8, 0.1, 0.1), (0.7, 0.2, 0.1), (0.1, 0.8, 0.1), (0.2, 0.7, 0.1)]
    frame, scores = (
        roc(pl.DataFrame(rows, list("abc"), orient="row").with_columns(y=pl.Series([0, 0, 1, 1]))),
        dict(enumerate("abc")),
    )
    assert frame.multiclass_auc("y", scores, average=None)["auc"].to_list() == [1, 1, None]
    for average in ("macro", "weighted", "ovo"):
        row = frame.multiclass_auc("y", scores, average=average).row(0, named=True)
        assert (row["auc"], row["note"]) == (1, "classes with no rows were left out: '2'")
        assert row["ci_low"] < 0.9


@pytest.mark.parametrize("cluster", [None, "unit"])
@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "ovo"])
def test_standard_errors_by_brute_force(average, cluster):
    label, w, unit, *scores = columns(FRAME, "class", "w", "unit", "s", "t", "u")
    members = [label == each for each in SCORES]

    def definition(w):
        if average == "micro":
            return oracles.auc(np.concatenate(members), np.concatenate(scores), np.tile(w, 3))
        if average == "ovo":
            return np.mean(
                [
                    oracles.auc(members[i], scores[i], w * (members[i] | members[j]))
                    for i, j in permutations(range(3), 2)
                ]
            )
        each = [oracles.auc(y, s, w) for y, s in zip(members, scores, strict=True)]
        return np.average(each, weights=[w @ y if average == "weighted" else 1 for y in members])

    shares = oracles.influence(definition, w)
    if cluster or average in ("micro", "weighted"):
        variance = oracles.metric_variance("", None, shares, w, unit if cluster else None)
    else:
        variance = sum(oracles.metric_variance("", None, shares[y], w[y]) for y in members)
    row = FRAME.roc.multiclass_auc("class", SCORES, average=average, weights="w", cluster=cluster).row(0, named=True)
    assert (row["auc"], row["se"] ** 2) == approx((definition(w), variance))


def test_the_area_under_each_curve_is_its_auc(roc):
    curves = roc(FRAME).multiclass_curve("class", SCORES, by="h", weights="w")
    aucs = pl.concat(
        FRAME.roc.multiclass_auc("class", SCORES, by="h", weights="w", average=each)
        for each in (None, "macro", "micro")
    )
    assert curves.select("model", "label").unique(maintain_order=True)["model"].to_list() == ["ovr"] * 3 + [
        "macro",
        "micro",
    ]
    for row in aucs.to_dicts():
        points = curves.filter(pl.col("label").eq_missing(row["label"]), h=row["h"], model=row["model"]).select(
            "fpr", "tpr"
        )
        assert (points.row(0), points.row(-1)) == ((0, 0), (1, 1))
        assert (np.diff(points.to_numpy(), axis=0) > -1e-12).all()
        assert np.trapezoid(points["tpr"], points["fpr"]) == approx(row["auc"])
    assert FRAME.roc.multiclass_curve("class", SCORES, max_points=5).group_by("model", "label").len()["len"].max() == 5


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ({"x": "s", "y": "t"}, {}, "'class' has 'z', but there are scores for 'x', 'y' only"),
        (["s", "t", "u"], {}, "a mapping"),
        (SCORES | {"X": "w"}, {}, "distinct labels"),
        (SCORES, {"average": "micro", "direction": {"s": "lower"}}, "one direction"),
    ],
)
def test_refusals(roc, scores, options, message):
    with pytest.raises(RocError, match=message):
        roc(FRAME).multiclass_auc("class", scores, **options)
