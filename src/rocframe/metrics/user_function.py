"""A metric of the user's own, which is called as scikit-learn's are."""

from collections.abc import Callable, Hashable
from inspect import Parameter, signature
from numbers import Real
from typing import Any

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.tally import Tallies
from rocframe.errors import RocError, listed
from rocframe.inference.statistic import Fit, Metric

_MOST_REPEATED = 20_000_000
"""Up to this many rows, counts are written out, so that a function need not heed its weights to be right."""


class FunctionError(RocError):
    """It has the further columns of the rows that the function failed on, from which a verb names their group."""

    def __init__(self, name: str, problem: str, columns: dict[Hashable, Array]) -> None:
        super().__init__(f"The metric function {name!r} {problem}")
        self.name, self.problem, self.columns = name, problem, columns


def name_of(function: Callable[..., Any]) -> str:
    return str(
        getattr(function, "__name__", None)
        or getattr(getattr(function, "func", None), "__name__", type(function).__name__)
    )


def takes_weights(function: Callable[..., Any]) -> bool:
    parameters = signature(function).parameters.values()
    return any(each.name == "sample_weight" or each.kind == Parameter.VAR_KEYWORD for each in parameters)


class UserFunction(Metric):
    """It gets 0 or 1 for the truth, and scores of which higher means positive."""

    reads_rows = True
    has_closed_form = False

    def __init__(self, function: Callable[..., Any], is_lower: bool, is_replicate: bool = False) -> None:
        self._function, self._is_lower, self._is_replicate = function, is_lower, is_replicate
        self._name, self._takes_weights = name_of(function), takes_weights(function)
        ending = self._name.rpartition("_")[2]  # scikit-learn's naming says which way is better
        self.sense = -1 if ending in ("loss", "error") or self._name.endswith("_loss") else int(ending == "score")

    def for_group(self, group: slice) -> "UserFunction":
        return UserFunction(self._function, self._is_lower, is_replicate=True)

    def fit(self, tallies: Tallies) -> Fit:
        sample = tallies.sample
        weights = sample.full_weights(slice(0, len(sample.score)))
        # A replicate that happens to lose a class is no fault of the function's.
        wanted = tallies.has_both if self._is_replicate else tallies.totals.any(axis=0)
        values = np.full(tallies.n_groups, np.nan)
        for group in np.flatnonzero(wanted).tolist():
            span = sample.groups.span(slice(group, group + 1))
            values[group] = self._called(sample, span.start + np.flatnonzero(weights[span]), weights)
        return Fit(values, None, remarks={"function_undefined": np.isnan(values) & tallies.has_both})

    def _called(self, sample: Sample, rows: Array, weights: Array) -> float:
        counts = 1 if sample.counts is None else sample.counts[rows]
        if np.asarray(counts).dtype.kind != "f" and (np.sum(counts) <= _MOST_REPEATED or not self._takes_weights):
            rows, counts = np.repeat(rows, counts), 1
        truth, scores = sample.positive[rows].astype(np.int64), sample.score[rows]
        if self._is_lower and scores.dtype.kind != "f":  # whole numbers were reversed bit by bit
            scores = -(~scores).astype(float)
        options = {"sample_weight": weights[rows] * counts} if self._takes_weights else {}

        def failure(problem: str) -> FunctionError:
            return FunctionError(self._name, problem, {name: each[rows] for name, each in sample.columns.items()})

        try:
            value = self._function(truth, scores, **options)
        except Exception as error:
            raise failure(f"raised {type(error).__name__}: {str(error).rstrip('.')}.") from error
        value = value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value
        if not isinstance(value, Real):
            raise failure(f"returned {listed([value])}, which is not one number.")
        return float(value)
