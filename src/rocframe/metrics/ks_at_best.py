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
        """Wilson's limits for the balanced accuracy, moved down since the best threshold is partly a lucky one."""
        from scipy.special import log_ndtr

        ks, variance = measured.value, measured.variance
        inverse_size, (rows, events) = (1 / variance.sizes).sum(axis=0), rules.rows_and_events(variance)
        trials, by_size = (1 - ks**2) / variance.total, 4 / inverse_size
        is_ample = ((events * (1 - ks) / 2).round(9) >= small_sample.AMPLE_DATA) & (variance.total > 0)
        trials = np.where(is_ample, trials, np.where(trials > 0, np.minimum(trials, by_size), by_size))
        wilson, optimism = Wilson((1 + ks) / 2, trials), small_sample.ks_optimism(inverse_size)

        def moved(z: Array) -> Pair:
            low, high = 2 * np.array(wilson.at(z)) - 1
            shift = optimism * np.minimum(z / 2, 1)
            return np.maximum(low - shift, 0), high - np.minimum(shift, (high - ks) / 2)

        def alone(z: Array) -> Pair:
            """It reaches 0 unless Smirnov's test says that the classes differ, since near 0 most of it is luck."""
            low, high = moved(z)
            return low * (ks**2 > -inverse_size * log_ndtr(-z) / 2), high

        return rules.estimate_of(measured, Derived(ks, alone), rows, events, in_tests=Derived(ks, moved))
