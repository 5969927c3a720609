import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, RepeatedStratifiedKFold, ShuffleSplit, cross_val_predict, cross_val_score

from rocframe import RocError, out_of_fold

X, Y = make_classification(120, 6, random_state=0)
MODELS = {"logistic": LogisticRegression(), "ridge": RidgeClassifier()}


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_the_mean_over_folds_is_scikit_learns(kind):
    cv = RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0)
    table = out_of_fold(MODELS, kind(X), Y, cv=cv)
    assert isinstance(table, pd.DataFrame if kind is pd.DataFrame else pl.DataFrame)
    assert list(table.columns) == ["row", "repeat", "fold", "truth", *MODELS]
    assert (table["repeat"].max(), table["fold"].max(), len(table)) == (3, 4, 360)
    result = table.roc.design(fold="fold", repeat="repeat").auc("truth", list(MODELS))
    expected = [cross_val_score(model, X, Y, cv=cv, scoring="roc_auc").mean() for model in MODELS.values()]
    assert list(result["auc"]) == approx(expected)


def test_the_scores_are_those_of_the_positive_label():
    labels = np.where(Y, "ill", "well")
    table = out_of_fold(MODELS, X, labels, positive="ill")
    assert table["logistic"].to_numpy() == approx(
        cross_val_predict(MODELS["logistic"], X, labels, method="predict_proba")[:, 0]
    )
    assert table.roc.auc("truth", "ridge", positive="ill")["auc"][0] > 0.8


def test_a_number_of_folds_keeps_groups_whole():
    table = out_of_fold(MODELS, X, Y, cv=3, groups=np.arange(120) % 20)
    assert table.group_by(pl.col("row") % 20).agg(pl.col("fold").n_unique())["fold"].max() == 1


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimators": LogisticRegression()}, "mapping from model name"),
        ({"estimators": {"fold": LogisticRegression()}}, "No name may be"),
        ({"estimators": {"line": LinearRegression()}}, "Pass classifiers"),
        ({"y": np.where(Y, "ill", "well")}, "positive="),
        ({"cv": [(np.arange(120) < 80, np.arange(120) > 60)]}, "both a training and a test set"),
        ({"y": np.arange(120) % 3}, "two labels"),
        ({"cv": KFold(3), "groups": np.arange(120) % 20}, "StratifiedGroupKFold"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(RocError, match=message):
        out_of_fold(**{"estimators": MODELS, "X": X, "y": Y} | arguments)


def test_random_splits_are_repeats_even_where_they_do_not_overlap():
    table = out_of_fold(MODELS, X, Y, cv=ShuffleSplit(20, test_size=0.05, random_state=0))
    assert (table["repeat"].max(), table["fold"].max()) == (20, 1)
