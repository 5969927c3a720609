"""Average precision: the precision at each positive's score, averaged over the positives."""

from dataclasses import replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Entries, Tallies, Tally
from rocframe.inference import links, rules, small_sample
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Derived, Pair
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Influence, Metric
from rocframe.metrics.changed_tallies import ChangedTallies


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
        """Negatives count the same if they are tied with the next positive below them."""
        has_pos = entries.pos > 0
        return np.asarray(has_pos.cumsum() - has_pos)

    def estimate(self, measured: Measured) -> Estimate:
        """Wald's limits on the logit scale, always widened to contain Wilson's on the positives."""
        positives = measured.variance.sizes[0]
        estimate = rules.proportion(measured, rules.logit_with_wilson(measured, positives), positives)
        return _with_heavy_negative(estimate, measured)


def _with_heavy_negative(estimate: Estimate, measured: Measured) -> Estimate:
    """Where a negative stands for more people than a positive does, a sample has too few false alarms at the top.

    Its precision there is 1 until the first, and then too high. So the lower limit allows for more above all.
    """
    tallies, (positives, negatives), details = measured.tallies, measured.variance.rows, measured.fit.details
    assert details is not None
    excess = np.nan_to_num(1 - details() / positives / ((1 - details()) / negatives)).round(9).clip(0)
    if not excess.any():
        return estimate
    added = np.outer([0, small_sample.NEGATIVES_AT_TOP], np.nan_to_num(excess * tallies.totals[1] / negatives))

    def with_negative(tally: Tally) -> Tally:
        own = added[:, tally.which]
        return replace(tally, neg=tally.neg * 1.0, above=tally.above + own, totals=tally.totals + own)

    lowered = measured.statistic.fit(ChangedTallies(tallies, with_negative, tallies.totals + added)).estimate
    factor, limits = lowered / measured.statistic.fit(tallies).estimate, estimate.limits

    def at(z: Array) -> Pair:
        low, high = limits.at(z)
        return low * factor, high

    return replace(estimate, limits=Derived(limits.value, at))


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
