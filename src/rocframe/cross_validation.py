"""Out-of-fold predictions of scikit-learn estimators, in the table that `design(fold=, repeat=)` takes."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from rocframe.arguments import public
from rocframe.core.arrays import Array
from rocframe.errors import RocError, listed, needing

_COLUMNS = ("row", "repeat", "fold", "truth")


@public
def out_of_fold(
    estimators: Mapping[str, Any], X: Any, y: Any, *, cv: Any = 5, groups: Any = None, positive: Hashable = None
) -> Any:
    """Cross-validate some scikit-learn estimators on the same folds, and give each row's held-out scores.

    Args:
        estimators: A mapping from model name to a classifier or pipeline. Each is cloned for each fold.
        X: The features, as scikit-learn takes them.
        y: The outcome, with two labels.
        cv: A number of stratified folds, a scikit-learn splitter, or pairs of training and test rows. A new repeat
            begins where a row is held out again.
        groups: Each row's cluster. A number of folds then keeps clusters whole; a splitter must do so itself.
        positive: The label whose probability is wanted. Boolean, 0/1 and -1/1 outcomes need none.

    Returns:
        A pandas frame if `X` is one, and otherwise a polars frame: `row` (the position in `X`), `repeat` and `fold`
        (from 1), `truth`, and a column for each model. That holds its probability, or else its decision function.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[x] for x in range(8)], [0, 0, 0, 1, 0, 1, 1, 1]
        >>> held_out = rocframe.out_of_fold({"linear": LogisticRegression()}, X, y, cv=2)
        >>> held_out.roc.design(fold="fold", repeat="repeat").auc("truth", "linear")["auc"].item()
        1.0
    """
    with needing("sklearn", "out_of_fold"):
        from sklearn.base import clone
        from sklearn.model_selection import StratifiedGroupKFold, check_cv
        from sklearn.utils import _safe_indexing  # public, for all its name

    if not isinstance(estimators, Mapping) or not estimators or any(str(name) in _COLUMNS for name in estimators):
        raise RocError(
            "The estimators are a mapping from model name to estimator, such as {'linear': LogisticRegression()}. "
            f"No name may be one of {listed(_COLUMNS)}."
        )
    truth = np.asarray(y)
    positive = _positive_label(truth, positive)
    splitter = (
        StratifiedGroupKFold(cv)
        if groups is not None and isinstance(cv, Integral)
        else check_cv(cv, truth, classifier=True)
    )
    everyone = np.arange(len(truth))
    splits = [(everyone[train], everyone[test]) for train, test in splitter.split(X, truth, groups)]
    _check_held_out(everyone if groups is None else pd.factorize(np.asarray(groups))[0], splits)
    tests = [test for _, test in splits]
    rows, sizes = np.concatenate(tests), list(map(len, tests))
    repeats, folds = np.repeat(_numbered(tests, len(truth)), sizes, axis=0).T
    columns = {"row": rows, "repeat": repeats, "fold": folds, "truth": truth[rows]}
    for name, estimator in estimators.items():
        fits = ((clone(estimator).fit(_safe_indexing(X, train), truth[train]), test) for train, test in splits)
        columns[str(name)] = np.concatenate([_scores(fit, _safe_indexing(X, test), positive) for fit, test in fits])
    order = np.lexsort((rows, repeats))
    columns = {name: values[order] for name, values in columns.items()}
    return pd.DataFrame(columns) if isinstance(X, pd.DataFrame) else pl.DataFrame(columns)


def _positive_label(truth: Array, positive: Hashable) -> Hashable:
    labels = pd.unique(truth).tolist() if truth.ndim == 1 else []
    if len(labels) != 2 or pd.isna(labels).any():
        raise RocError(f"y must be one column with two labels and no gaps, but it has {listed(labels) or truth.shape}.")
    if positive is None and set(labels) in ({0, 1}, {-1, 1}):
        return 1
    if positive not in labels:
        raise RocError(f"y has the labels {listed(labels)}. Name one of them as positive=.")
    return positive


def _check_held_out(clusters: Array, splits: Iterable[tuple[Array, Array]]) -> None:
    if any(np.isin(clusters[test], clusters[train]).any() for train, test in splits):
        raise RocError(
            "cv= puts a row, or rows of one of the groups=, in both a training and a test set. "
            "Use a splitter that keeps them whole, such as StratifiedGroupKFold, or a number of folds."
        )


def _numbered(tests: list[Array], height: int) -> list[tuple[int, int]]:
    """The repeat and the fold of each test set."""
    numbers, repeat, fold, was_held_out = [], 1, 0, np.zeros(height, bool)
    for test in tests:
        if was_held_out[test].any():
            repeat, fold, was_held_out[:] = repeat + 1, 0, False
        fold, was_held_out[test] = fold + 1, True
        numbers.append((repeat, fold))
    sizes = np.bincount([repeat for repeat, _ in numbers], list(map(len, tests)))[1:]
    # Random splits that happen not to overlap are no folds of one repeat.
    return numbers if repeat == 1 or (sizes == height).all() else [(place + 1, 1) for place in range(len(tests))]


def _scores(fit: Any, features: Any, positive: Hashable) -> Array:
    if len(labels := list(getattr(fit, "classes_", ()))) != 2:
        raise RocError(
            f"{type(fit).__name__} did not learn two classes in some fold. Pass classifiers, and use stratified folds."
        )
    if hasattr(fit, "predict_proba"):
        return np.asarray(fit.predict_proba(features))[:, labels.index(positive)]
    return np.asarray(fit.decision_function(features) * (1 if labels.index(positive) else -1))
