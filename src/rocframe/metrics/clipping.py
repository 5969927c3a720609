"""Keeping risks off 0 and 1, for the metrics that take their logit or logarithm."""

from dataclasses import replace
from functools import partial

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Influence, Metric
from rocframe.metrics.changed_tallies import ChangedTallies


def clipped(risks: Array, clip: float) -> Array:
    return np.asarray(np.clip(risks.astype(float, copy=False), clip, 1 - clip))


def _of_tally(clip: float, tally: Tally) -> Tally:
    return replace(tally, scores=clipped(tally.scores, clip))


class Clipped(Metric):
    needs_probabilities = True

    def __init__(self, metric: Metric, clip: float) -> None:
        self._metric, self._clip = metric, clip
        self.sense, self.bounds, self.link = metric.sense, metric.bounds, metric.link
        self.has_closed_form = metric.has_closed_form

    def fit(self, tallies: Tallies) -> Fit:
        change = partial(_of_tally, self._clip)
        fit = self._metric.fit(ChangedTallies(tallies, change, tallies.totals))

        def prepared() -> Influence:
            assert fit.influence is not None
            own = fit.influence()
            return lambda tally: own(change(tally))

        return replace(fit, influence=fit.influence and prepared, can_condense=False)

    def estimate(self, measured: Measured) -> Estimate:
        return self._metric.estimate(measured)

    def as_count(self, measured: Measured) -> tuple[Array, Array] | None:
        return self._metric.as_count(measured)
