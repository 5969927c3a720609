"""AUCs for several classes, as averages of binary ones (Hand and Till, Machine Learning 2001)."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory
from rocframe.core.sample import Sample
from rocframe.core.segments import Segments
from rocframe.core.tally import Tallies
from rocframe.inference import links
from rocframe.inference.design import Basis, bessel, effective_size
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric
from rocframe.metrics import newcombe
from rocframe.metrics.auc import Auc

Average: TypeAlias = Literal["macro", "weighted", "micro", "ovo"]


def stacked(sample: Sample, scores: Sequence[Array], positive: Array) -> Sample:
    """Each row once for each score, given where it is positive by row and score."""
    count = len(scores)
    weights, counts = (None if each is None else np.repeat(each, count) for each in (sample.weights, sample.counts))
    return Sample(
        np.stack(scores, axis=1).ravel(),
        positive.ravel(),
        Segments(sample.groups.offsets * count),
        weights,
        counts,
        columns={name: np.repeat(values, count) for name, values in sample.columns.items()},
    )


@dataclass(frozen=True)
class Classes:
    """Rows with a class each, and a score for each class. The sample's own score and outcome are unused."""

    sample: Sample
    codes: Array
    scores: Sequence[Array]

    def as_sample(self) -> Sample:
        """The rows with their scores and classes as columns, as `AverageAuc` takes them."""
        height = len(self.codes)
        columns: dict[Hashable, Array] = dict(enumerate(self.scores))
        columns["class"] = self.codes
        return replace(
            self.sample, score=np.broadcast_to(0, height), positive=np.broadcast_to(True, height)
        ).with_columns(columns)

    def against_rest(self, code: int) -> Sample:
        return replace(self.sample, score=self.scores[code], positive=self.codes == code)

    def stacked(self) -> Sample:
        """Each row once for each class: positive for its own."""
        return stacked(self.sample, self.scores, self.codes[:, None] == np.arange(len(self.scores)))

    def sums(self, values: Array | None) -> Array:
        """By class and group. None counts the rows."""
        groups, count = self.sample.groups, len(self.scores)
        cells = self.codes if len(groups) == 1 else groups.owners() * count + self.codes
        return np.bincount(cells, values, len(groups) * count).reshape(len(groups), count).T.astype(float)

    def weights(self) -> Array:
        return self.sums(None if self.sample.is_plain else self.sample.weight_power())

    def average(self, average: Average, is_traced: bool) -> tuple[Array, Array]:
        """The estimate, and each row's contribution to its error. A class that a group lacks is left out."""
        groups, weights = self.sample.groups, self.weights()
        total, contributions = np.zeros(len(groups)), np.zeros(groups.length if is_traced else 0)
        of_classes = []
        for sample, rows, weight in self._binary(average, weights):
            auc = Measured.of(Auc(), InMemory(sample), is_traced)
            of_classes.append(auc.value)
            total += np.where(weight > 0, weight * auc.value, 0)
            if is_traced:
                own = auc.contributions()
                own *= sample.groups.broadcast(weight)
                own[np.isnan(own)] = 0
                contributions[rows] += (
                    np.einsum("rc->r", own.reshape(-1, len(self.scores))) if average == "micro" else own
                )
                del own
            del auc, sample
        defined = np.count_nonzero(weights, axis=0) > 1
        estimate = np.where(defined, np.where(total > 1 - 1e-14, 1, total), np.nan)
        if is_traced and average == "weighted":  # the classes' shares of the rows are estimates too
            excess = (np.array(of_classes) - estimate) / weights.sum(axis=0)
            own = np.nan_to_num(excess)[self.codes, groups.owners()]
            contributions += own if self.sample.weights is None else own * self.sample.weights
        return estimate, contributions

    def _binary(self, average: Average, weights: Array) -> Iterator[tuple[Sample, slice | Array, Array]]:
        """The binary problems of an average: each one's sample, the rows that it has, and its weight."""
        present = weights > 0
        count = present.sum(axis=0)
        if average == "micro":
            yield self.stacked(), slice(None), np.ones(len(count))
        elif average == "ovo":
            members = [np.flatnonzero(self.codes == code) for code in range(len(self.scores))]
            for own, other in permutations(range(len(self.scores)), 2):
                rows = np.sort(np.concatenate([members[own], members[other]]))
                sample = replace(self.sample, score=self.scores[own], positive=self.codes, clusters=None)
                sample = sample.take(rows, sample.groups.select(rows))
                weight = (present[own] & present[other]) / (count * (count - 1))
                yield replace(sample, positive=sample.positive == own), rows, weight
        else:
            for code, weight in enumerate(present / count if average == "macro" else weights / weights.sum(axis=0)):
                yield self.against_rest(code), slice(None), weight

    def basis(self, average: Average) -> Basis:
        """As for one AUC. Both its classes get the size of a class that would give an average as uncertain."""
        sample, weights = self.sample, self.weights()
        sizes = effective_size(weights, weights if sample.weights is None else self.sums(sample.weight_power(2)))
        if average in ("macro", "ovo"):
            size = np.count_nonzero(weights, axis=0) ** 2 / np.nansum(1 / sizes, axis=0) / 2
            correction = sample.groups.fill(lambda at: bessel(sizes)[self.codes[at.rows], at.owners()])
        else:
            rows = effective_size(weights.sum(axis=0), sample.groups.sum(sample.weight_power(2)))
            size = rows * (1 - weights.max(axis=0) / weights.sum(axis=0))
            correction = np.broadcast_to(sample.groups.broadcast(bessel(rows)), len(self.codes))
        return Basis(np.array([size, size]), lambda rows: np.ones((2, 1)), correction)


class AverageAuc(Metric):
    reads_rows = ranks = True
    bounds = (0, 1)
    link = links.LOGIT

    def __init__(self, average: Average, n_classes: int) -> None:
        self._average, self._n_classes = average, n_classes
        self.fixes_classes = average in ("macro", "ovo")

    def fit(self, tallies: Tallies) -> Fit:
        sample, (codes, *scores) = tallies.sample.without(["class", *range(self._n_classes)])
        classes = Classes(sample, codes, scores)
        estimate, contributions = classes.average(self._average, tallies.is_traced)
        return Fit(estimate, None, lambda: contributions, basis=partial(classes.basis, self._average))

    def estimate(self, measured: Measured) -> Estimate:
        return newcombe.estimate(measured)
