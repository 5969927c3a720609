"""Any metric as a scikit-learn scorer."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rocframe.accessor import roc
from rocframe.arguments import public
from rocframe.errors import RocError, listed, needing
from rocframe.metrics.registry import SUMMARY, SYNONYMS
from rocframe.metrics.table_metrics import MEASURES

_OPERATING_POINTS = ("threshold", "fpr", "tpr", "top")
_OPTIONS = ("positive", *_OPERATING_POINTS, "prevalence", "clip")
_SENSES = {name: each.sense for name, each in SUMMARY.items()} | {name: each.sense for name, each in MEASURES.items()}
_DISTANCES: dict[str, Callable[[float], float]] = {
    "calibration_intercept": abs,
    "calibration_slope": lambda slope: abs(slope - 1),
    "oe_ratio": lambda ratio: abs(np.log(ratio)) if ratio else np.inf,
}
"""From the ideal, for the metrics that can be too high as well as too low."""


@public
def scorer(metric: str, **options: Any) -> Any:
    """A scikit-learn scorer, for `scoring=`. It pickles, and a higher score is always better.

    A loss such as `"brier"` is negated. The calibration slope, intercept and O:E ratio give minus their distance from
    the ideal, the ratio's on the log scale. A metric that is undefined on a fold gives NaN.

    Args:
        metric: Any name that `metric=` takes, or that `summary` gives.
        options: The metric's settings, such as `threshold=` or `fpr=`, and `positive=`. A `threshold=` is a
            probability. A metric of a yes-or-no test with no operating point judges the estimator's `predict`, which
            is what `TunedThresholdClassifierCV` tunes.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]
        >>> rocframe.scorer("auc")(LogisticRegression().fit(X, y), X, y)
        0.75
    """
    with needing("sklearn", "A scorer"):
        from sklearn.metrics import make_scorer

    if unknown := [name for name in options if name not in _OPTIONS]:
        raise RocError(
            f"A scorer has no option {listed(unknown)}. Its options are {listed(_OPTIONS, 12)}. "
            "Weights reach it as scikit-learn's sample_weight."
        )
    if not isinstance(metric, str) or (_SENSES.get(metric) == 0 and metric not in _DISTANCES):
        raise RocError(f"A scorer takes the name of a metric that has a better and a worse end, not {metric!r}.")
    positive = options.pop("positive", None)
    response: str | tuple[str, str] = ("decision_function", "predict_proba")
    if "threshold" in options or (metric in SUMMARY and SUMMARY[metric].needs_probabilities):
        response = "predict_proba"
    elif SYNONYMS.get(metric, metric) in MEASURES and not options.keys() & _OPERATING_POINTS:
        response, options["threshold"] = "predict", 0.5
    score = _Score(metric, options, response == "predict")
    # scikit-learn would turn a wrong option's error into a NaN for every fold.
    trial = score._figures(np.array([0, 1]), np.array([0.25, 0.75]), None, None)
    if len(trial) > 1:
        raise RocError(f"A scorer gives one figure, but these options give {len(trial)}. Pass one value for each.")
    return make_scorer(score, response_method=response, **({} if positive is None else {"pos_label": positive}))


@dataclass(frozen=True)
class _Score:
    metric: str
    options: dict[str, Any]
    judges_labels: bool

    @property
    def __name__(self) -> str:
        return self.metric

    def __call__(self, y_true: Any, y_score: Any, sample_weight: Any = None, pos_label: Hashable = None) -> float:
        truth, score = np.asarray(y_true), np.asarray(y_score)
        if self.judges_labels or _are_labels(score, truth, pos_label):
            score = score == (1 if pos_label is None else pos_label)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        (value,) = self._figures(truth, score, weights, pos_label)
        if self.metric in _DISTANCES:
            return -float(_DISTANCES[self.metric](value))
        return value * _SENSES.get(self.metric, 1)

    def _figures(self, truth: Any, score: Any, weights: Any, positive: Hashable) -> list[float]:
        options: dict[str, Any] = {"weights": weights, "positive": positive, "missing": "raise", "progress": False}
        options |= self.options
        if self.metric in SUMMARY and not options.keys() & _OPERATING_POINTS:
            found = roc.summary(truth, score, metrics=self.metric, ci=None, **options)
        else:
            everyone = np.zeros(len(truth), bool)
            found = roc.subgroups(truth, score, everyone, metric=self.metric, ci=None, **options)
            found = found.filter(found["variable"].is_null())
        return found["estimate"].fill_null(np.nan).to_list()


def _are_labels(score: Any, truth: Any, positive: Hashable) -> bool:
    """`TunedThresholdClassifierCV` hands every metric predicted labels in the place of scores."""
    if score.dtype.kind != "f":
        return True
    if truth.dtype.kind != "f" or not np.isin(score, np.unique(truth)).all():
        return False
    if positive == 0 and np.isin(score, (0, 1)).all():
        raise RocError(
            "With positive=0 and float labels, predictions of 0.0 and 1.0 could be labels or probabilities. "
            "Cast the labels to integers."
        )
    return True
