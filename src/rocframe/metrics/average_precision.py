"""Average precision: the precision at each positive's score, averaged over the positives."""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference.influence import Spread
from rocframe.inference.metric import Metric
from rocframe.inference.statistic import Fit, Influence, runs_of_negatives


class AveragePrecision(Metric):
    bounds = (0, 1)
    link = "logit"

    def fit(self, tallies: Tallies) -> Fit:
        def partial(tally: Tally) -> Array:
            return tally.groups.sum(tally.pos * _precision(tally)[0])

        positives = tallies.totals[0]
        average = np.where(tallies.has_both, tallies.sum(partial) / positives, np.nan)
        average[average > 1 - 1e-14] = 1  # but for the rounding of weights

        def prepared() -> Influence:
            above, total = tallies.prefix_sum(lambda tally: tally.groups.sum(_pulls(tally)[1]))

            def influence(tally: Tally) -> tuple[Array, Array]:
                """A row changes the precision at its own score and at all lower ones."""
                precision, own = _pulls(tally)
                raised, lowered = (
                    tally.broadcast(total[side]) - tally.running(own[side], above[tally.number][side]) + own[side]
                    for side in (0, 1)
                )
                scale = tally.broadcast(1 / positives)
                return (precision + raised - tally.broadcast(average)) * scale, -lowered * scale

            return influence

        return Fit(average, prepared)

    def merge_keys(self, entries: Entries) -> Array:
        return runs_of_negatives(entries)

    def trials(self, spread: Spread) -> Array:
        return np.asarray(spread.sizes[0])

    def widening(self, tallies: Tallies, fit: Fit, spread: Spread) -> Array:
        """Always. Where the negatives weigh more, each of the few at the top counts for more."""
        if spread.units is not None:
            return self.trials(spread)
        positive_weight, negative_weight = tallies.totals / spread.sizes
        return np.asarray(
            self.trials(spread) * np.minimum(positive_weight / negative_weight, 1) ** 0.6
        )  # by simulation


def _precision(tally: Tally) -> tuple[Array, Array]:
    """The precision at each score (0 where nobody has any weight yet), and the weight that tests positive."""
    tp, passing = tally.tp().astype(float), tally.fp().astype(float)
    passing += tp
    np.maximum(passing, 1e-300, out=passing)
    return np.divide(tp, passing, out=tp), passing


def _pulls(tally: Tally) -> tuple[Array, Array]:
    """The precision; and how much a further positive raises each entry's term, and a negative lowers it."""
    precision, passing = _precision(tally)
    return precision, np.array([1 - precision, precision]) * (tally.pos / passing)
