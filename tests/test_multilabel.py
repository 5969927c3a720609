import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from rocframe import RocError, RocWarning

SCORES = {"a": "pa", "b": "pb", "c": "pc"}
AVERAGES = ["macro", "weighted", "micro"]


def labelled(n, seed=0):
    rng = np.random.default_rng(seed)
    truths = rng.normal(size=(n, 1)) + rng.normal(size=(n, 3)) > [0, 0.7, 1.4]
    scores = (rng.normal(size=(n, 1)) + rng.normal(size=(n, 3)) + truths * [1, 1.5, 2.5]).round(1)
    columns = dict(zip([*SCORES, *SCORES.values()], [*truths.T, *scores.T], strict=True))
    return pl.DataFrame(columns | {"w": rng.uniform(0.5, 2, n), "g": np.arange(n) % 2})


FRAME = labelled(300)


@pytest.mark.parametrize("average", [None, *AVERAGES])
@pytest.mark.parametrize("weights", [None, "w"])
def test_against_scikit_learn(roc, average, weights):
    result = roc(FRAME).multilabel_auc(SCORES, average=average, weights=weights, by="g")
    for (g,), part in FRAME.partition_by("g", as_dict=True).items():
        truths, scores = part[list(SCORES)].to_numpy(), part[list(SCORES.values())].to_numpy()
        expected = roc_auc_score(truths, scores, average=average, sample_weight=weights and part[weights])
        assert result.filter(g=g)["auc"].to_list() == pytest.approx(np.ravel(expected))
    assert result["label"].to_list() == ([None] * 2 if average else list(SCORES) * 2)


@pytest.mark.parametrize("average", AVERAGES)
def test_intervals_cover_and_agree_with_the_bootstrap(average):
    runs = labelled(1000 * 150, seed=1).with_columns(run=pl.int_range(pl.len()) // 150)
    truth = runs.roc.multilabel_auc(SCORES, average=average, ci=None)["auc"].item()
    result = runs.roc.multilabel_auc(SCORES, average=average, by="run")
    assert 0.93 < ((result["ci_low"] < truth) & (truth < result["ci_high"])).mean() < 0.975
    closed, resampled = (FRAME.roc.multilabel_auc(SCORES, average=average, ci=ci, n_boot=500) for ci in ("auto", "bca"))
    assert closed["se"].item() == pytest.approx(resampled["se"].item(), rel=0.1)


def test_text_labels_directions_and_missing_outcomes(roc):
    typed = FRAME.with_columns(pl.when(name).then(pl.lit("Yes")).otherwise(pl.lit("no")).alias(name) for name in SCORES)
    typed = typed.with_columns(b=pl.when(g=0).then("b"), pa=-pl.col("pa"))
    with pytest.warns(RocWarning, match="missing in 150 rows of 'b'"):
        result = roc(typed).multilabel_auc(SCORES, positive="yes", direction={"pa": "lower"})
    assert_frame_equal(result.drop("n_missing"), roc(FRAME.filter(g=0)).multilabel_auc(SCORES).drop("n_missing"))


def test_a_label_that_nobody_has_is_left_out():
    result = FRAME.with_columns(c=False).roc.multilabel_auc(SCORES)
    assert_frame_equal(result.drop("note"), FRAME.roc.multilabel_auc({"a": "pa", "b": "pb"}).drop("note"))
    assert result["note"].item().endswith("were left out: 'c'")
    with pytest.raises(RocError, match="a mapping from each of up to"):
        FRAME.roc.multilabel_auc(["pa", "pb"])
