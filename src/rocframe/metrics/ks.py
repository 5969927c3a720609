"""The Kolmogorov-Smirnov statistic of the two classes' scores."""

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.inference.statistic import Fit, Metric


class Ks(Metric):
    """The largest gap, either way, between the true and the false positive rate."""

    fixes_classes = merges_runs = True
    has_closed_form = False
    bounds = (0, 1)

    def fit(self, tallies: Tallies) -> Fit:
        def partial(tally: Tally) -> Array:
            positives, negatives = tally.groups.broadcast(tally.totals)
            gap = tally.tp() / positives - tally.fp() / negatives
            return np.array([tally.groups.reduce(np.maximum, gap, 0), -tally.groups.reduce(np.minimum, gap, 0)])

        ahead, behind = np.where(tallies.has_both, np.maximum(tallies.max(partial), 0), np.nan)
        return Fit(np.maximum(ahead, behind), None, remarks={"reversed_ranking": behind > ahead + 1e-12})
