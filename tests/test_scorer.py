import pickle

import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score, roc_curve
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.svm import LinearSVC

import rocframe
from rocframe import RocError

X, Y = make_classification(300, 5, weights=[0.7], flip_y=0.2, random_state=0)
MODEL = LogisticRegression().fit(X, Y)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("auc", "roc_auc"),
        ("average_precision", "average_precision"),
        ("brier", "neg_brier_score"),
        ("log_loss", "neg_log_loss"),
        ("sensitivity", "recall"),
        ("precision", "precision"),
        ("f1", "f1"),
        ("mcc", "matthews_corrcoef"),
    ],
)
def test_it_equals_scikit_learn_after_pickling(ours, theirs):
    scorer, weights = pickle.loads(pickle.dumps(rocframe.scorer(ours))), np.arange(1, 301)
    assert scorer(MODEL, X, Y) == approx(get_scorer(theirs)(MODEL, X, Y))
    assert scorer(MODEL, X, Y, sample_weight=weights) == approx(get_scorer(theirs)(MODEL, X, Y, sample_weight=weights))


def test_cross_validation_in_other_processes():
    found = cross_val_score(LinearSVC(), X, Y, scoring=rocframe.scorer("auc"), n_jobs=2, error_score="raise")
    assert found == approx(cross_val_score(LinearSVC(), X, Y, scoring="roc_auc"))


@pytest.mark.parametrize("metric", ["brier", "ici", "calibration_slope"])
def test_a_search_prefers_the_calibrated_model(metric):
    search = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, scoring=rocframe.scorer(metric), cv=3).fit(X, Y)
    assert search.best_params_ == {"C": 1}


@pytest.mark.parametrize(
    ("labels", "positive"), [([0, 1], None), (["well", "ill"], "ill"), ([2.0, 1.0], 1), ([1, 0], 0)]
)
def test_a_threshold_is_tuned_for_net_benefit(labels, positive):
    y, scorer = np.array(labels)[Y], rocframe.scorer("net_benefit", threshold=0.2, positive=positive)
    model, risk = LogisticRegression().fit(X, y), MODEL.predict_proba(X)[:, 1]
    tuned = TunedThresholdClassifierCV(model, scoring=scorer, cv="prefit", refit=False, thresholds=20).fit(X, y)

    def benefit(threshold):
        return np.mean((risk >= threshold) * np.where(Y, 1, -0.25))

    assert tuned.best_score_ == approx(max(map(benefit, np.linspace(risk.min(), risk.max(), 20))))
    assert scorer(model, X, y) == approx(benefit(0.2))


def test_a_partial_area_takes_its_range():
    area = rocframe.scorer("partial_auc", fpr=(0, 0.2))(MODEL, X, Y)
    assert (1 + (area - 0.02) / 0.18) / 2 == approx(roc_auc_score(Y, MODEL.decision_function(X), max_fpr=0.2))


def test_a_sensitivity_at_a_false_positive_rate():
    fpr, tpr, _ = roc_curve(Y, MODEL.decision_function(X), drop_intermediate=False)
    assert rocframe.scorer("sensitivity", fpr=0.1)(MODEL, X, Y) == approx(tpr[fpr <= 0.1].max())


def test_a_rate_of_errors_is_negated():
    assert rocframe.scorer("fnr")(MODEL, X, Y) == approx(get_scorer("recall")(MODEL, X, Y) - 1)


def test_the_positive_label_is_not_guessed():
    with pytest.raises(RocError, match="never guessed"):
        rocframe.scorer("auc")(LogisticRegression().fit(X, Y + 1), X, Y + 1)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("selection_rate", {}, "better and a worse"),
        ("fnr", {"fpr": [0.1, 0.2]}, "one figure"),
        ("auk", {}, "not known"),
        ("auc", {"by": "site"}, "no option 'by'"),
        ("auc", {"threshold": 0.5}, "threshold"),
    ],
)
def test_wrong_options_fail_before_any_fit(metric, options, message):
    with pytest.raises(RocError, match=message):
        rocframe.scorer(metric, **options)
