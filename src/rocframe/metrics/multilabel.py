"""The mean AUC over labels, of which a row may have several."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.observations import InMemory
from rocframe.core.sample import Sample
from rocframe.core.tally import Tallies
from rocframe.inference import links
from rocframe.inference.design import Basis, Design, bessel
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric
from rocframe.metrics import newcombe
from rocframe.metrics.auc import Auc
from rocframe.metrics.multiclass import stacked

Average: TypeAlias = Literal["macro", "weighted", "micro"]


def with_labels(samples: Sequence[Sample]) -> Sample:
    """The same rows' outcomes and scores for each label, as the columns that `LabelsAuc` takes."""
    height, columns = len(samples[0].score), dict[Hashable, Array]()
    for place, each in enumerate(samples):
        columns["has", place], columns["score", place] = each.positive, each.score
    blank = replace(samples[0], score=np.broadcast_to(0, height), positive=np.broadcast_to(True, height))
    return blank.with_columns(columns)


class LabelsAuc(Metric):
    """A label that a group has in all its rows or in none is left out, except from the micro average."""

    reads_rows = ranks = True
    bounds = (0, 1)
    link = links.LOGIT

    def __init__(self, average: Average, n_labels: int) -> None:
        self._average, self._count = average, n_labels

    def fit(self, tallies: Tallies) -> Fit:
        count, groups = self._count, tallies.sample.groups
        sample, truths = tallies.sample.without([("has", place) for place in range(count)])
        sample, scores = sample.without([("score", place) for place in range(count)])
        if self._average == "micro":
            labels = [stacked(sample, scores, np.stack(truths, axis=1))]
        else:
            labels = [replace(sample, score=score, positive=has) for score, has in zip(scores, truths, strict=True)]
        totals = np.array([each.class_moments()[0] for each in labels])
        weights = totals.all(axis=1) * (totals[:, 0] if self._average == "weighted" else 1)
        shares, values = weights / weights.sum(axis=0), np.zeros(weights.shape)
        contributions = np.zeros(groups.length * tallies.is_traced)
        for place, label in enumerate(labels):
            auc = Measured.of(Auc(), InMemory(label), tallies.is_traced)
            values[place] = np.nan_to_num(auc.value)
            if tallies.is_traced:
                corrections = np.sqrt(np.nan_to_num(bessel(Design(label).sizes), nan=1)) * shares[place]
                of_positives, of_negatives = label.groups.broadcast(corrections)
                own = np.nan_to_num(auc.contributions() * np.where(label.positive, of_positives, of_negatives))
                contributions += own.reshape(-1, count).sum(axis=1) if self._average == "micro" else own
        estimate = (shares * values).sum(axis=0)
        estimate[estimate > 1 - 1e-14] = 1
        if tallies.is_traced and self._average == "weighted":  # the labels' shares of the positives are estimates too
            for has, excess in zip(truths, (values - estimate) * (weights > 0) / weights.sum(axis=0), strict=True):
                contributions += has * groups.broadcast(excess) * sample.full_weights(slice(0, groups.length))
        return Fit(estimate, None, lambda: contributions, basis=partial(_basis, sample, labels, shares))

    def estimate(self, measured: Measured) -> Estimate:
        return newcombe.estimate(measured)


def _basis(sample: Sample, labels: list[Sample], shares: Array) -> Basis:
    """As for one AUC, with the class size that would give a mean as uncertain. Labels overlap, so two count as one."""
    smaller = np.array([Design(each).sizes.min(axis=0) for each in labels])
    one, independent = (1 / np.nansum(shares**power / smaller, axis=0) for power in (1, 2))
    size = np.fmin(np.maximum(one, independent / 2), Design(sample).effective_rows())
    return Basis(np.array([size, size]), lambda rows: np.ones((2, 1)), np.broadcast_to(1.0, len(sample.score)))
