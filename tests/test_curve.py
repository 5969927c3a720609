import numpy as np
import polars as pl
import pytest
from oracles import assert_same, cohort, columns
from pytest import approx
from reference_cases import cases, check, classes, load

from rocframe import RocError, RocWarning


@cases("roc_curve")
def test_reference(roc, case):
    args, expected = case["args"], case["expected"]
    result = roc(load(case["data"])).curve(args["truth"], args["score"], **classes(case))
    check(case, result["threshold"].to_list(), expected["threshold"])
    check(case, result["tpr"], expected["sensitivity"])
    check(case, 1 - result["fpr"], expected["specificity"])


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_by_brute_force(blocks, direction, weights):
    frame = cohort(1).with_columns(pl.col("s") - 0.5)
    result = frame.roc.curve("y", "s", by="g", weights=weights, direction=direction)
    assert result.columns == ["g", "model", "threshold", "fpr", "tpr", "tp", "fp"]
    for (g,), curve in result.group_by("g"):
        y, s, w = columns(frame.filter(g=g), "y", "s", weights)
        thresholds = np.unique(s)[:: -1 if direction == "higher" else 1]
        passes = s >= thresholds[:, None] if direction == "higher" else s <= thresholds[:, None]
        assert curve["threshold"].to_list() == [None, *thresholds]
        assert curve["tp"].to_list() == approx([0, *passes @ (w * y)])
        assert curve["fpr"].to_list() == approx([0, *passes @ (w * ~y) / w[~y].sum()])
        assert curve.select("fpr", "tpr").row(-1) == (1, 1)
        assert curve["fpr"].is_sorted()
        assert curve["tpr"].is_sorted()


def test_a_groups_weights_do_not_round_anothers():
    frame = cohort(2)
    lopsided = frame.with_columns(pl.col("w") * pl.when(g="a").then(1e25).otherwise(1))
    left, right = (each.roc.curve("y", "s", by="g", weights="w").filter(g="b") for each in (frame, lopsided))
    assert left.equals(right)


def test_rows_of_no_weight_give_no_threshold(roc):
    frame = roc({"y": [1, 0, 1], "s": [3, 2, 1], "w": [1.0, 1.0, 0.0]})
    assert frame.curve("y", "s", weights="w")["threshold"].to_list() == [None, 3, 2]
    assert frame.auc("y", "s", weights="w").select("auc", "n_pos").row(0) == (1, 2)


@pytest.mark.parametrize("max_points", [2, 3, 20, 200])
def test_thinning_keeps_the_shape(blocks, max_points):
    frame = cohort(3, n=1500, ties=False).with_columns(pl.col("s").clip(0, 0.6))
    whole, thin = (frame.roc.curve("y", "s", by="g", max_points=most) for most in (None, max_points))
    assert_same(whole.join(thin, on=["g", "threshold"], how="semi", nulls_equal=True, maintain_order="left"), thin)
    for (g,), kept in thin.group_by("g"):
        along, kept_along = ((each["fpr"] + each["tpr"]).to_numpy() for each in (whole.filter(g=g), kept))
        assert len(kept) <= max_points
        assert (kept_along[0], kept_along[-1]) == (0, 2)
        assert np.abs(along[:, None] - kept_along).min(axis=1).max() <= 2 / (max_points - 1)


def test_a_curve_that_is_short_enough_is_not_thinned():
    whole = cohort(4).roc.curve("y", "s")
    assert cohort(4).roc.curve("y", "s", max_points=len(whole)).equals(whole)
    with pytest.raises(RocError, match="max_points=1"):
        cohort(4).roc.curve("y", "s", max_points=1)


def test_a_group_of_one_class_has_null_rates_and_one_warning(roc):
    frame = roc({"g": list("aabc"), "y": [1, 0, 0, 1], "s": [2, 1, 5, 6]})
    with pytest.warns(RocWarning, match=r"no positive rows \(in 1 group\); no negative rows") as caught:
        result = frame.curve("y", "s", by="g")
    assert len(caught) == 1
    assert result.filter(g="b").select("fpr", "tpr").rows() == [(0, None), (1, None)]
