"""The area under the ROC curve, with the influence values of DeLong, DeLong and Clarke-Pearson (Biometrics 1988).

A tally has each distinct score from high to low. `pos` and `neg` are each class's weight at a score, and `tp()` and
`fp()` its weight at or above it. `Design.covariance` squares and sums the influence values by class, which gives
DeLong's variance S10 / m + S01 / n.
"""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.sample import Sample
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import links
from rocframe.inference.estimate import Estimate
from rocframe.inference.levels import LevelKernel
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Metric
from rocframe.metrics import newcombe
from rocframe.metrics.kernels.auc_of_levels import AucOfLevels

CHANCE = 0.5


class Auc(Metric):
    """The chance that a positive outscores a negative, a tie counting one half. It is stretched to `bounds`."""

    fixes_classes = merges_runs = is_pairwise = True
    bounds = (0, 1)
    link = links.LOGIT

    def fit(self, tallies: Tallies) -> Fit:
        positives, negatives = tallies.totals
        pairs = positives * negatives
        auc = np.minimum(tallies.sum(_twice_the_wins) / (2 * pairs), 1)
        if np.count_nonzero(auc[auc > 1 - 1e-9] - 1):  # sums of weights round, but perfect separation is exactly 1
            not_won = tallies.sum(lambda tally: tally.groups.sum(tally.pos * tally.fp()))
            auc[(not_won == 0) & (pairs > 0)] = 1
        least, width = self.bounds[0], self.bounds[1] - self.bounds[0]

        def influence(tally: Tally) -> tuple[Array, Array]:
            """DeLong's components less the AUC: (V10 - auc) / positives, and (V01 - auc) / negatives.

            V10 is the share of the negatives below a positive, and V01 the share of the positives above a negative.
            In both, a tie counts one half.
            """
            scale = tally.broadcast(width / (2 * pairs))
            of_positive = tally.broadcast(2 * (1 - auc) * negatives) - _twice_above(tally.fp(), tally.neg)
            of_negative = _twice_above(tally.tp(), tally.pos) - tally.broadcast(2 * auc * positives)
            of_positive *= scale
            of_negative *= scale
            return of_positive, of_negative

        return Fit(least + width * auc, lambda: influence)

    def estimate(self, measured: Measured) -> Estimate:
        """Wald's limits on the logit scale, widened to Newcombe's score limits where there is little data."""
        return newcombe.estimate(measured)

    def level_kernel(self, sample: Sample) -> LevelKernel | None:
        return AucOfLevels(self, sample) if sample.weights is None and sample.has_independent_rows else None


class Gini(Auc):
    """Somers' D, as credit scoring calls it: 2 AUC - 1."""

    bounds = (-1, 1)
    link = links.logit_between(-1, 1)


def _twice_above(running: Array, tied: Array) -> Array:
    """Twice the weight above each score, plus that tied with it. Counts so stay whole. It overwrites `running`."""
    running += running
    running -= tied
    return running


def _twice_the_wins(tally: Tally) -> Array:
    wins = _twice_above(tally.tp(), tally.pos)
    wins *= tally.neg
    return tally.groups.sum(wins)
