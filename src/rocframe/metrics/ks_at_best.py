"""The Kolmogorov-Smirnov statistic with a closed-form interval, from Youden's index at its best threshold."""

from dataclasses import replace

import numpy as np

from rocframe.core.arrays import Array
from rocframe.core.tally import Tallies, Tally
from rocframe.inference import rules, small_sample
from rocframe.inference.estimate import Estimate
from rocframe.inference.limits import Derived, Pair, Wilson
from rocframe.inference.measured import Measured
from rocframe.inference.statistic import Fit, Influence
from rocframe.metrics.ks import Ks


def _gaps(tally: Tally) -> Array:
    positives, negatives = tally.groups.broadcast(tally.totals)
    return np.asarray(tally.tp() / positives - tally.fp() / negatives)


class KsAtBest(Ks):
    has_closed_form = True

    def fit(self, tallies: Tallies) -> Fit:
        fit = super().fit(tallies)

        def best(tally: Tally) -> Array:
            """The rates, both of which rise with the depth, at the deepest of the best thresholds."""
            places = np.flatnonzero(np.abs(_gaps(tally)) >= tally.broadcast(fit.estimate) - 1e-12)
            rates = np.array([tally.tp()[places], tally.fp()[places]], float)
            return tally.groups.select(places).reduce(np.maximum, rates, 0)

        def prepared() -> Influence:
            flagged = tallies.max(best)
            rates = flagged / tallies.totals
            slopes = np.where(rates[0] < rates[1], -1, 1) * np.array([[1], [-1]]) / tallies.totals

            def influence(tally: Tally) -> tuple[Array, Array]:
                passes = tally.tp() + tally.fp() <= tally.broadcast(flagged.sum(axis=0))
                pos, neg = (passes - tally.broadcast(rates)) * tally.broadcast(slopes)
                return pos, neg

            return influence

        return replace(fit, influence=prepared)

    def estimate(self, measured: Measured) -> Estimate:
        """Wilson's limits for the balanced accuracy. The lower one allows for the best threshold being a lucky one."""
        ks, variance = measured.value, measured.variance
        inverse_size = (1 / variance.sizes).sum(axis=0)
        trials = np.fmin((1 - ks**2) / variance.total, 4 / inverse_size)
        trials = np.where(trials > 0, trials, 4 / inverse_size)
        wilson, optimism = Wilson((1 + ks) / 2, trials), small_sample.ks_optimism(inverse_size)

        def at(z: Array) -> Pair:
            low, high = wilson.at(z)
            return np.maximum(2 * low - 1 - optimism * np.minimum(z, 1), 0), 2 * high - 1

        return rules.estimate_of(measured, Derived(ks, at), *rules.rows_and_events(variance))
