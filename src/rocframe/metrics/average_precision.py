"""Average precision: the precision at each positive's score, averaged over the positives."""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference import links, rules
from rocframe.inference.estimate import Estimate
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Influence, Metric, runs_of_negatives


class AveragePrecision(Metric):
    ranks = True
    bounds = (0, 1)
    link = links.LOGIT

    def fit(self, tallies: Tallies) -> Fit:
        def partial(tally: Tally) -> Array:
            return tally.groups.sum(tally.pos * _precision(tally)[0])

        positives = tallies.totals[0]
        average = np.where(tallies.has_both, tallies.sum(partial) / positives, np.nan)
        average[average > 1 - 1e-14] = 1  # but for the rounding of weights

        def prepared() -> Influence:
            above, total = tallies.prefix_sum(lambda tally: tally.groups.sum(_precision_and_slopes(tally)[1]))

            def influence(tally: Tally) -> tuple[Array, Array]:
                """A row changes the precision at its own score and at all lower ones."""
                precision, own = _precision_and_slopes(tally)
                raised, lowered = (
                    tally.broadcast(total[side]) - tally.running(own[side], above[tally.number][side]) + own[side]
                    for side in (0, 1)
                )
                scale = tally.broadcast(1 / positives)
                return (precision + raised - tally.broadcast(average)) * scale, -lowered * scale

            return influence

        return Fit(average, prepared, details=lambda: positives / tallies.totals.sum(axis=0))

    def merge_keys(self, entries: Entries) -> Array:
        return runs_of_negatives(entries)

    def estimate(self, measured: Measured) -> Estimate:
        """Wald's limits on the logit scale, always widened to contain Wilson's on the positives."""
        positives = measured.variance.sizes[0]
        return rules.proportion(measured, rules.logit_with_wilson(measured, positives), positives)


def _precision(tally: Tally) -> tuple[Array, Array]:
    """The precision at each score (0 where nobody has any weight yet), and the weight that tests positive."""
    tp, passing = tally.tp().astype(float), tally.fp().astype(float)
    passing += tp
    np.maximum(passing, 1e-300, out=passing)
    return np.divide(tp, passing, out=tp), passing


def _precision_and_slopes(tally: Tally) -> tuple[Array, Array]:
    """The precision; and how much a further positive raises each entry's term, and a negative lowers it."""
    precision, passing = _precision(tally)
    return precision, np.array([1 - precision, precision]) * (tally.pos / passing)
