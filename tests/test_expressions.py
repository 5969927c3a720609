import polars as pl
import pytest
from oracles import assert_same, cohort
from pytest import approx

from rocframe import RocError, RocWarning

AUC = pl.col("s").roc.auc(truth="y")


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"counts": "k", "direction": "lower", "positive": False}])
def test_every_context_gives_the_verbs_result(options):
    frame, auc = cohort(0).with_row_index("i"), pl.col("s").roc.auc("y", **options)
    frame = frame.with_columns(pl.col("i").cast(pl.Int64), window=pl.col("i") // 80)
    expected = frame.roc.auc("y", "s", by="window", **options)["auc"].to_list()
    assert frame.select(auc).item() == approx(frame.roc.auc("y", "s", **options)["auc"][0])
    assert frame.lazy().group_by("window").agg(auc).sort("window").collect()["s"].to_list() == approx(expected)
    assert frame.select(auc.over("window"))["s"].gather_every(80).to_list() == approx(expected)
    assert frame.group_by_dynamic("i", every="80i").agg(auc)["s"].to_list() == approx(expected)


def test_several_scores():
    result = cohort(1).select(pl.col("s", "t").roc.auc(pl.col("y")))
    assert_same(result, cohort(1).roc.auc("y", ["s", "t"]).pivot("model", index="n_pos", values="auc").drop("n_pos"))


def test_undefined_groups_are_null_with_one_warning():
    frame = pl.DataFrame({"g": [1, 1, 2, 3], "y": [1, 0, 1, 1], "s": [2, 1, 1, 1]})
    with pytest.warns(RocWarning, match="no negative rows") as caught:
        result = frame.group_by("g").agg(AUC).sort("g")
    assert (result["s"].to_list(), len(caught)) == ([1, None, None], 1)


def test_missing_rows():
    frame = pl.DataFrame({"y": [1, 0, 0], "s": [2.0, 1.0, float("nan")]})
    with pytest.warns(RocWarning, match="1 row of 's'"):
        assert frame.select(AUC).item() == 1
    assert frame.select(pl.col("s").roc.auc("y", missing="drop")).item() == 1


def test_no_rows():
    assert cohort(0).clear().group_by("g").agg(AUC).schema["s"] == pl.Float64
    with pytest.warns(RocWarning, match="no complete rows"):
        assert cohort(0).clear().select(AUC).item() is None


def test_errors():
    with pytest.raises(RocError, match="differ in length"):
        cohort(0).select(pl.col("s").head(5).roc.auc("y"))
    with pytest.raises(RocError, match="'g' has 3 labels"):
        cohort(0).select(pl.col("s").roc.auc("g"))
